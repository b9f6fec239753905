"""Proved forms of refuted rules, and restrictions that proved ones can do without."""
