"""Deciding goals whose floats are read as real numbers."""
