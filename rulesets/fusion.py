"""Multiply-add. Fusing comes late, since it hides the product from the other rules."""

a, b, c = "abc"
FUSE = "!options->avoid_ffma"

optimizations = []
for op in ("ffma", "ffma_weak"):
    optimizations += [
        ((op, a, 1.0, b), ("fadd", a, b)),
        ((op, a, -1.0, b), ("fsub", b, a)),
        ((f"{op}(nsz)", a, b, 0.0), ("fmul", a, b)),
        ((f"{op}(nsz,nnan)", a, 0.0, b), ("fcanonicalize", b)),
    ]

late_optimizations = [
    (("fadd(contract)", ("fmul(is_used_once)", a, b), c), ("ffma", a, b, c), FUSE),
    (("fsub(contract)", ("fmul(is_used_once)", a, b), "#c"), ("ffma", a, b, ("fneg", c)), FUSE),
    (("fsub(contract)", c, ("fmul(is_used_once)", a, "#b")), ("ffma", a, ("fneg", b), c), FUSE),
]
