"""Taking out a common operand. Both inner operations must have no other use, or nothing is saved."""

a, b, c, d = "abcd"

optimizations = []

for outer, inner in (("iadd", "imul"), ("isub", "imul"), ("ior", "iand"), ("ixor", "iand"), ("iand", "ior")):
    once = f"{inner}(is_used_once)"
    optimizations.append(((outer, (once, a, b), (once, a, c)), (inner, a, (outer, b, c))))

for outer in ("fadd", "fsub"):
    once = "fmul(is_used_once)"
    optimizations.append(
        ((f"~{outer}(nnan,ninf,nsz)", (once, a, b), (once, a, c)), ("fmul", a, (outer, b, c)))
    )

for outer, shifts in (("iadd", ["ishl"]), ("ior", ["ishl", "ushr"]), ("iand", ["ishl", "ushr"])):
    for shift in shifts:
        once = f"{shift}(is_used_once)"
        optimizations.append(((outer, (once, a, "#c"), (once, b, c)), (shift, (outer, a, b), c)))

# The same in a longer sum.
optimizations += [
    (
        ("iadd", ("iadd(is_used_once)", ("imul(is_used_once)", a, b), d), ("imul(is_used_once)", a, c)),
        ("iadd", ("imul", a, ("iadd", b, c)), d),
    ),
    (("iadd", ("imul(is_used_once)", a, "#b"), a), ("imul", a, ("iadd", b, 1))),
]
