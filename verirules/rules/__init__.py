"""Rules: their syntax, sizes and conditions, and loading them from files."""
