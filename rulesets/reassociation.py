"""Regrouping chains of one operation."""

a, b, c = "abc"

optimizations = [
    # Bring the other addend next to one product, so that each product can fuse with an add.
    (
        ("~fadd", ("fadd(is_used_once)", "a(is_fmul)", "b(is_fmul)"), "c(is_not_fmul)"),
        ("fadd", ("fadd", a, c), b),
    ),
    # A product that does not wrap gives its factor back, unless the divisor is zero.
    (("idiv", ("imul(no_signed_wrap)", a, b), "#b(is_not_const_zero)"), a),
    (("udiv", ("imul(no_unsigned_wrap)", a, b), "#b(is_not_const_zero)"), a),
]

# Bring two constants together, so that they fold.
for op in ("iadd", "imul", "iand", "ior", "ixor"):
    optimizations.append(((op, "#a", (op, "b(is_not_const)", "#c")), (op, (op, a, c), b)))
for op in ("fadd", "fmul"):
    optimizations.append(((f"~{op}", "#a", (op, "b(is_not_const)", "#c")), (op, (op, a, c), b)))
