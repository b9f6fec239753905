"""Minimum and maximum."""

a, b, c = "abc"

optimizations = [
    (("fmin", a, ("fneg", a)), ("fneg", ("fabs", a))),
    (("imin", a, ("ineg", a)), ("ineg", ("iabs", a))),
    (("fmin", a, ("fneg", ("fabs", a))), ("fneg", ("fabs", a))),
]

# An operand that the chain has already seen changes nothing.
for op in ("fmin", "fmax", "imin", "imax", "umin", "umax"):
    pair = (op, a, b)
    optimizations += [
        ((op, pair, b), pair),
        ((op, (op, pair, c), a), (op, pair, c)),
    ]
