"""Deciding many rules: the worker pool, the cache and the ledger."""
