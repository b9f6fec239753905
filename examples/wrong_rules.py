"""Plausible rules that are wrong. `rulesets/` has the corrected form of each."""

a, b, c = "abc"

sign_of_a = ("iadd", ("b2i32", ("flt", 0.0, "a@32")), ("ineg", ("b2i32", ("flt", a, 0.0))))

optimizations = [
    # The divisor may be zero.
    (("idiv", ("imul(no_signed_wrap)", a, b), b), a),
    # -0.0 equals zero but has its sign bit set, and a NaN has no sign at all.
    (("bcsel", ("feq", a, 0.0), 1.0, ("i2f32", sign_of_a)), ("ior", 0x3F800000, ("iand", a, 0x80000000))),
    # The sum is never -0.0.
    (("fadd", ("b2f32", ("flt", 0.0, "a@32")), ("fneg", ("b2f32", ("flt", a, 0.0)))), ("fsign", a)),
    # The conversions flush a denormal in a shader that asks for it.
    (("f2f32", ("f2f64", "a@32")), a),
    # A comparison cannot be inexact, so `~` excuses nothing here; and a minimum ignores NaN.
    (("~iand", ("flt", 0.0, "a@32"), ("flt", "b@32", 0.0)), ("flt", 0.0, ("fmin", a, ("fneg", b)))),
    # There is no 64-bit boolean.
    (("ineg", ("b2i64", "a@64")), a),
    (("bcsel", a, ("b2f", "b@64"), ("b2f", "c@64")), ("b2f", ("bcsel", a, b, c))),
]
