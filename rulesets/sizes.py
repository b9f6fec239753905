"""Rules that are written once for each integer or float size."""

a, b, c = "abc"

optimizations = []
late_optimizations = []

for bits in (8, 16, 32, 64):
    x, y, top = f"a@{bits}", f"b@{bits}", bits - 1

    optimizations.append((("iand", x, ("inot", ("ishr", a, top))), ("imax", a, 0)))

    # Three ways to isolate the sign, each with the value that it has for a negative number.
    for sign, negative in ((("iand", x, 1 << top), 1 << top), (("ushr", x, top), 1), (("ishr", x, top), -1)):
        optimizations += [
            (("ieq", sign, 0), ("ige", a, 0)),
            (("ine", sign, 0), ("ilt", a, 0)),
            (("ieq", sign, negative), ("ilt", a, 0)),
            (("ine", sign, negative), ("ige", a, 0)),
        ]

    # Two tests against zero become one.
    for join, test, pick in (
        ("iand", "ieq", "umax"),
        ("ior", "ieq", "umin"),
        ("iand", "ine", "umin"),
        ("ior", "ine", "umax"),
    ):
        merged = (test, (pick, a, b), 0)
        optimizations.append(((join, (test, x, 0), (test, y, 0)), merged))
        if pick == "umin":
            late_optimizations.append(((join, (f"{test}(is_used_once)", x, 0), (test, y, 0)), merged))

    # A shift masks its count by itself.
    for shift in ("ishl", "ishr", "ushr"):
        optimizations.append(((shift, x, ("iand", b, top)), (shift, a, b)))

    for wider in (size for size in (16, 32, 64) if size > bits):
        for stem in ("i2i", "u2u"):
            optimizations += [
                ((f"{stem}{bits}", (f"{stem}{wider}", x)), a),
                ((f"{stem}{bits}", (f"b2i{wider}", "a@1")), (f"b2i{bits}", a)),
            ]

for bits in (16, 32, 64):
    x, y, b2f, b2i = f"a@{bits}", f"b@{bits}", f"b2f{bits}", f"b2i{bits}"

    # 0 < a and b < 0 become one comparison with -b. A minimum ignores NaN, which `iand` would not.
    for join, test, pick, flags in (
        ("ior", "flt", "fmax", []),
        ("ior", "fge", "fmin", []),
        ("iand", "flt", "fmin", ["nnan"]),
        ("iand", "fge", "fmax", ["nnan"]),
    ):
        once = f"{test}({','.join(['is_used_once', *flags])})"
        shared = f"{test}(nnan)" if flags else test
        merged = (test, 0.0, (pick, a, ("fneg", b)))
        optimizations += [
            ((join, (once, 0.0, x), (shared, y, 0.0)), merged),
            ((join, (shared, 0.0, x), (once, y, 0.0)), merged),
        ]

    # The sign function, written out.
    positive, negative = ("flt", 0.0, x), ("flt", x, 0.0)
    integer_sign = ("iadd", (b2i, positive), ("ineg", (b2i, negative)))
    optimizations += [
        (
            ("bcsel", ("feq(nnan)", a, 0.0), 1.0, (f"i2f{bits}", integer_sign)),
            ("bcsel", ("flt", a, 0.0), -1.0, 1.0),
        ),
        (("fadd(nsz)", (b2f, positive), ("fneg", (b2f, negative))), ("fsign", a), "!options->lower_fsign"),
        (integer_sign, (f"f2i{bits}", ("fsign", a)), "!options->lower_fsign"),
    ]

    # Round trips. A float that fits the integer comes back truncated, but a zero loses its sign.
    optimizations.append(((f"i2f{bits}(nsz)", ("f2i", x)), ("ftrunc", a)))
    for outer in ("f2i", "f2u"):
        for inner in ("i2f", "u2f"):
            optimizations.append(((f"~{outer}{bits}", (inner, x)), a))
    for wider in (size for size in (32, 64) if size > bits):
        optimizations += [
            ((f"f2f{bits}", (f"f2f{wider}", x)), ("fcanonicalize", a)),
            ((f"f2f{bits}", (f"b2f{wider}", "a@1")), (b2f, a)),
        ]

    late_optimizations += [
        (
            (f"~fadd@{bits}", 1.0, ("fmul(is_used_once)", c, ("fadd", b, -1.0))),
            ("fadd", ("fadd", 1.0, ("fneg", c)), ("fmul", b, c)),
            f"options->lower_flrp{bits}",
        ),
        (("bcsel", a, 0, (b2f, ("inot", "b@1"))), (b2f, ("inot", ("ior", a, b)))),
    ]

# Booleans have 1 bit, or 32 with all of them set for true.
for bits in (1, 32):
    optimizations.append(
        (("bcsel", a, ("b2f(is_used_once)", f"b@{bits}"), ("b2f", f"c@{bits}")), ("b2f", ("bcsel", a, b, c)))
    )

optimizations += [
    (("ineg", ("b2i32", "a@32")), a),
    (("f2fmp", ("f2f32", "a@16")), ("fcanonicalize", a)),
    (("i2imp", ("i2i32", "a@16")), a),
    (("i2imp", ("u2u32", "a@16")), a),
    (("f2fmp", ("b2f32", "a@1")), ("b2f16", a)),
    (("i2imp", ("b2i32", "a@1")), ("b2i16", a)),
]
