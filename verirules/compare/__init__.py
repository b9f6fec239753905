"""Whether one shader refines another."""
