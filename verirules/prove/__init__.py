"""Deciding rules: obligations, the stages that settle them, workers and the cache."""
