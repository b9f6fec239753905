"""The kernel: what a match guarantees, and the formulas that say a rule is right."""
