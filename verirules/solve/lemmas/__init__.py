"""Facts that stand in for operations which are too costly to hand to a solver."""
