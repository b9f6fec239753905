"""Integer identities."""

a, b, c = "abc"

optimizations = [
    (("iadd", a, 0), a),
    (("isub", a, 0), a),
    (("isub", a, a), 0),
    (("isub", 0, a), ("ineg", a)),
    (("imul", a, 0), 0),
    (("imul", a, 1), a),
    (("imul", a, -1), ("ineg", a)),
    (("udiv", a, 1), a),
    (("idiv", a, 1), a),
    (("umod", a, 1), 0),
    (("irem", a, 1), 0),
    (("ineg", ("ineg", a)), a),
    (("ineg", ("isub(is_used_once)", a, b)), ("isub", b, a)),
    (("iabs", ("iabs", a)), ("iabs", a)),
    (("iabs", ("ineg", a)), ("iabs", a)),
    (("iadd", ("inot", a), 1), ("ineg", a)),
    (("iadd", a, ("ineg", a)), 0),
    (("isub", a, ("ineg", b)), ("iadd", a, b)),
    (("imul", ("ineg", a), ("ineg", b)), ("imul", a, b)),
    (("imul", ("ineg", a), "#b"), ("imul", a, ("ineg", b))),
    # Terms that cancel.
    (("isub", ("iadd", a, b), b), a),
    (("isub", a, ("iadd", a, b)), ("ineg", b)),
    (("isub", a, ("isub", a, b)), b),
    (("isub", ("isub", a, b), a), ("ineg", b)),
    (("iadd", ("isub", a, b), b), a),
    (("isub", ("iadd", a, b), ("iadd", a, c)), ("isub", b, c)),
    # Constants move outward, where they fold, and leave a sum that neighbouring addresses share.
    (("isub", a, "#b"), ("iadd", a, ("ineg", b))),
    (("isub", "#a", ("iadd", b, "#c")), ("isub", ("isub", a, c), b)),
    (("iadd", ("iadd(is_used_once)", a, "#b"), "c(is_not_const)"), ("iadd", ("iadd", a, c), b)),
    (("isub", ("iadd(is_used_once)", a, "#b"), c), ("iadd", ("isub", a, c), b)),
    (("imul", ("iadd(is_used_once)", a, "#b"), "#c"), ("iadd", ("imul", a, c), ("imul", b, c))),
    (("ishl", ("iadd(is_used_once)", a, "#b"), "#c"), ("iadd", ("ishl", a, c), ("ishl", b, c))),
    # Bounds that decide a minimum or maximum.
    (("umin", a, 0), 0),
    (("umax", a, 0), a),
    (("umin", a, -1), a),
    (("umax", a, -1), -1),
]

for op in ("imin", "imax", "umin", "umax"):
    optimizations += [((op, a, a), a), ((op, (op, a, "#b"), "#c"), (op, a, (op, b, c)))]

late_optimizations = [(("iadd", a, ("ineg", b)), ("isub", a, b))]
