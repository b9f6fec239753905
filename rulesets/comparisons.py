"""Comparisons."""

a, b, c = "abc"

optimizations = [
    (("ult", a, 0), False),
    (("uge", a, 0), True),
    (("ult", 0, a), ("ine", a, 0)),
    (("uge", 0, a), ("ieq", a, 0)),
    (("flt", a, a), False),
    (("flt", "a(is_not_negative)", 0.0), False),
    (("fge", "a(is_a_number_not_negative)", 0.0), True),
    (("inot", ("flt(is_used_once,nnan)", a, b)), ("fge", a, b)),
    (("inot", ("fge(is_used_once,nnan)", a, b)), ("flt", a, b)),
]

for false_on_equal, true_on_equal in (("ine", "ieq"), ("ilt", "ige"), ("ult", "uge")):
    optimizations += [((false_on_equal, a, a), False), ((true_on_equal, a, a), True)]

for pair in (("ine", "ieq"), ("ilt", "ige"), ("ult", "uge"), ("fneu", "feq")):
    for test, opposite in (pair, pair[::-1]):
        optimizations.append((("inot", (f"{test}(is_used_once)", a, b)), (opposite, a, b)))

for test in ("ieq", "ine"):
    optimizations += [
        ((test, ("isub", a, b), 0), (test, a, b)),
        ((test, ("ixor", a, b), 0), (test, a, b)),
        ((test, ("iadd", a, b), a), (test, b, 0)),
        ((test, ("iadd(is_used_once)", a, "#b"), "#c"), (test, a, ("isub", c, b))),
    ]

for test in ("flt", "fge", "feq", "fneu"):
    optimizations.append(((test, ("fneg", a), ("fneg", b)), (test, b, a)))

# Two bounds on one value become one.
for less, low, high in (("ilt", "imin", "imax"), ("ult", "umin", "umax")):
    optimizations += [
        (("iand", (less, a, "#b"), (less, a, "#c")), (less, a, (low, b, c))),
        (("ior", (less, a, "#b"), (less, a, "#c")), (less, a, (high, b, c))),
    ]
