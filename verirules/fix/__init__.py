"""Writing repairs into the rule files that they are for."""
