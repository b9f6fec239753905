"""Faults of a rule set that no single rule shows: loops, duplicates, and rules that can never fire."""
