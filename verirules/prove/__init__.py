"""Deciding rules: their instances and obligations, verdicts and repairs, workers and the cache."""
