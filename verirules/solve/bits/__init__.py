"""Deciding bit-precise goals."""
