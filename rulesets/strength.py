"""Cheaper operations in place of multiplication, division and powers."""

a, b, c = "abc"
power_of_two = "#b(is_pos_power_of_two)"

optimizations = [
    (("imul", a, power_of_two), ("ishl", a, ("find_lsb", b))),
    (("udiv", a, power_of_two), ("ushr", a, ("find_lsb", b))),
    (("umod", a, power_of_two), ("iand", a, ("iadd", b, -1))),
    (("imod", a, power_of_two), ("iand", a, ("iadd", b, -1))),
    (("ieq", ("irem(is_used_once)", a, power_of_two), 0), ("ieq", ("iand", a, ("iadd", b, -1)), 0)),
    (("ine", ("irem(is_used_once)", a, power_of_two), 0), ("ine", ("iand", a, ("iadd", b, -1)), 0)),
    (("imul", ("ishl(is_used_once)", a, "#b"), "#c"), ("imul", a, ("ishl", c, b))),
    (("ishl", ("imul(is_used_once)", a, "#b"), "#c"), ("imul", a, ("ishl", b, c))),
    (("imul", ("b2i(is_used_once)", "a@1"), b), ("bcsel", a, b, 0)),
    (("fdiv(nnan)", a, a), 1.0),
    (("~fdiv", 1.0, ("fsqrt", a)), ("frsq", a)),
    (("~frcp", ("fsqrt", a)), ("frsq", a)),
    (("~fdiv", a, ("fsqrt(is_used_once)", b)), ("fmul", a, ("frsq", b))),
    (("~fpow", a, 1.0), ("fcanonicalize", a)),
    (("~fpow", a, 2.0), ("fmul", a, a)),
    (("~fpow(nnan,ninf,nsz)", a, 0.5), ("fsqrt", a)),
    (("~fpow", 2.0, a), ("fexp2", a)),
    (("~fexp2(nnan,nsz)", ("flog2", a)), ("fcanonicalize", a)),
]

# The reciprocal of a power of two is exact. That of any other constant is rounded.
for exponent in (-1, *range(1, 9)):
    optimizations.append((("fdiv", a, 2.0**exponent), ("fmul", a, 2.0**-exponent)))
optimizations.append((("~fdiv", a, "#b(is_finite_not_zero)"), ("fmul", a, ("frcp", b))))
