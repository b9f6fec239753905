"""Rule files as Python programs. These modules use the standard library only, so a child starts quickly."""
