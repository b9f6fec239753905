"""The kernel: what a match guarantees, and the formulas that say a rule is right."""

# Raise this when a rule that was proved may no longer be. Ledger entries of another revision go unused.
REVISION = 2
