"""Deciding whether a one-bit term is always true. Nothing here knows of rules or opcodes."""
