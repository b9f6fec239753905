"""The SSA form that the optimizer works on, and the formats that are read into it."""
