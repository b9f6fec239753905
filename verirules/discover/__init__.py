"""Finding rules that a rule set lacks."""
