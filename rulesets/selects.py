"""Selects."""

a, b, c, d = "abcd"

optimizations = [
    (("bcsel", True, a, b), a),
    (("bcsel", False, a, b), b),
    (("bcsel", a, b, b), b),
    (("bcsel", ("inot", a), b, c), ("bcsel", a, c, b)),
    (("bcsel", a, ("bcsel", a, b, c), d), ("bcsel", a, b, d)),
    (("bcsel", a, b, ("bcsel", a, c, d)), ("bcsel", a, b, d)),
    (("bcsel", ("ieq", a, b), a, b), b),
    (("bcsel", ("ine", a, b), a, b), a),
    # A select between conditions is logic.
    (("bcsel", a, False, True), ("inot", a)),
    (("bcsel", a, "b@1", False), ("iand", a, b)),
    (("bcsel", a, True, "b@1"), ("ior", a, b)),
    (("bcsel", a, b, a), ("iand", a, b)),
    (("bcsel", a, a, b), ("ior", a, b)),
    (("bcsel", ("ilt", a, 0), ("ineg", a), a), ("iabs", a)),
]

for kind in "iu":
    for test, first, second in ((f"{kind}lt", "min", "max"), (f"{kind}ge", "max", "min")):
        optimizations += [
            (("bcsel", (test, a, b), a, b), (kind + first, a, b)),
            (("bcsel", (test, a, b), b, a), (kind + second, a, b)),
        ]

# An operation on a choice of constants folds into each of them. Folding does this for narrow scalars.
choice = ("bcsel(is_used_once)", a, "#b", "#c")
for op in ("iadd", "imul", "iand", "ior", "fadd", "fmul"):
    optimizations.append(((op, choice, "#d"), ("bcsel", a, (op, b, d), (op, c, d))))
