"""Float identities. What is left of an operation is `fcanonicalize`, which flushes if the shader must."""

a, b, c = "abc"
just_a = ("fcanonicalize", a)

optimizations = [
    (("fcanonicalize", "a(is_created_as_float)"), a),
    (("fcanonicalize(is_only_used_as_float)", a), a),
    (("fadd", a, -0.0), just_a),
    (("fadd(nsz)", a, 0.0), just_a),
    (("fsub", a, 0.0), just_a),
    (("fsub(nsz)", 0.0, a), ("fneg", a)),
    (("fsub(nnan)", a, a), 0.0),
    (("fmul", a, 1.0), just_a),
    (("fmul", a, -1.0), ("fneg", a)),
    (("fmul(nsz,nnan)", a, 0.0), 0.0),
    (("fdiv", a, 1.0), just_a),
    # Signs.
    (("fneg", ("fneg", a)), just_a),
    (("fabs", ("fneg", a)), ("fabs", a)),
    (("fabs", "a(is_not_negative_or_negative_zero)"), just_a),
    (("fabs(nsz)", "a(is_not_negative)"), just_a),
    (("fsub", a, ("fneg", b)), ("fadd", a, b)),
    (("fmul", ("fneg", a), ("fneg", b)), ("fmul", a, b)),
    (("fmul", ("fneg", a), "#b"), ("fmul", a, ("fneg", b))),
    (("fmul", ("fabs", a), ("fabs", a)), ("fmul", a, a)),
    (("fneg", ("fmul(is_used_once)", a, "#b")), ("fmul", a, ("fneg", b))),
    (("fneg(nsz)", ("fsub(is_used_once)", a, b)), ("fsub", b, a)),
    # Clamping.
    (("fmin", a, a), just_a),
    (("fmax", a, a), just_a),
    (("fmin", ("fmax", a, 0.0), 1.0), ("fsat", a), "!options->lower_fsat"),
    (("fmax", ("fmin(nnan)", a, 1.0), 0.0), ("fsat", a), "!options->lower_fsat"),
    (("fsat", ("fsat", a)), ("fsat", a)),
    (("fsat", ("fmax", a, 0.0)), ("fsat", a)),
    (("fsat(nsz)", "a(is_a_number_zero_to_one)"), just_a),
    (("fmax(nsz)", "a(is_a_number_not_negative)", 0.0), just_a),
    (("ffract(nsz,nnan)", "a(is_integral)"), 0.0),
    # Identities of real numbers.
    (("~fsub(nnan,ninf,nsz)", ("fadd", a, b), b), just_a),
    (("~fadd(nnan,ninf,nsz)", ("fsub", a, b), b), just_a),
    (("~flrp(nnan,ninf,nsz)", a, b, 0.0), just_a),
    (("~flrp(nnan,ninf,nsz)", b, a, 1.0), just_a),
    (("~flrp(nnan,ninf,nsz)", 0.0, a, b), ("fmul", a, b)),
]

for rounding in ("ffloor", "fceil", "ftrunc", "fround_even"):
    optimizations.append(((rounding, "a(is_integral)"), just_a))

for bits in (16, 32, 64):
    keeps_denormals = f"!nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, {bits})"
    optimizations.append(((f"fcanonicalize@{bits}", a), a, keeps_denormals))

late_optimizations = [(("fadd", a, ("fneg", b)), ("fsub", a, b))]
