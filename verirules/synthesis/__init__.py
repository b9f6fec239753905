"""Searching for rules that hold. Repairs and discovery share it."""
