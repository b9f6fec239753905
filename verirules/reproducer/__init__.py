"""Turning a counterexample into NIR text, a Mesa test and a shader, and running that shader."""
