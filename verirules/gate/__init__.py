"""Reviewing a change to a rule set: what changed, what was accepted before, and how rules interact."""
