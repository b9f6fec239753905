"""True rules that bit-blasting does not decide at the wide sizes, by kind."""

# ruff: noqa: E501  (a rule reads best on one line)

from functools import reduce

a, b, c, d = "abcd"
a32, b32, a64, b64 = "a@32", "b@32", "a@64", "b@64"
NSW, NUW = "(no_signed_wrap)", "(no_unsigned_wrap)"


def total(*parts):
    return reduce(lambda x, y: ("iadd", x, y), parts)


def low(x):
    return "unpack_64_2x32_split_x", x


def high(x):
    return "unpack_64_2x32_split_y", x


def pack(x, y):
    return "pack_64_2x32_split", x, y


def halves(x, size, shift="ushr"):
    return ("iand", x, (1 << size // 2) - 1), (shift, x, size // 2)


def high_by_halves(size, shift):
    """Hacker's Delight's multiply-high, in which no sum overflows."""
    (u0, u1), (v0, v1) = halves(a, size, shift), halves(b, size, shift)
    w1, w2 = halves(total(("imul", u1, v0), ("ushr", ("imul", u0, v0), size // 2)), size, shift)
    return total(("imul", u1, v1), w2, (shift, total(("imul", u0, v1), w1), size // 2))


def high_by_carries(size, x=a, y=b):
    (u0, u1), (v0, v1) = halves(x, size), halves(y, size)
    lowest, highest = ("imul", u0, v0), ("imul", u1, v1)
    for middle in (("imul", u0, v1), ("imul", u1, v0)):
        moved = ("ishl", middle, size // 2)
        highest = total(highest, ("uadd_carry", lowest, moved), ("ushr", middle, size // 2))
        lowest = total(lowest, moved)
    return highest


def high_by_columns(size):
    (u0, u1), (v0, v1) = halves(a, size), halves(b, size)
    (p0, p1), (q0, q1) = halves(("imul", u0, v1), size), halves(("imul", u1, v0), size)
    column = total(("ushr", ("imul", u0, v0), size // 2), p0, q0)
    return total(("imul", u1, v1), p1, q1, ("ushr", column, size // 2))


def signed_high_by_sizes(size):
    """The product of the sizes, negated as a double word."""
    x, y = ("iabs", a), ("iabs", b)
    upper = high_by_carries(size, x, y)
    negated = total(("inot", upper), ("uadd_carry", ("inot", ("imul", x, y)), 1))
    return "bcsel", ("ixor", ("ilt", a, 0), ("ilt", b, 0)), negated, upper


def high_by_words(signed):
    """Long multiplication of 32-bit words, of which a signed operand has four."""

    def words(x):
        return [low(x), high(x), *([("ishr", high(x), 31)] * 2 if signed else [])]

    result = {}
    for i, x in enumerate(words(a)):
        carry = []
        for j, y in enumerate(words(b)):
            before = [("u2u64", result[i + j])] if i + j in result else []
            step = total(("umul_2x32_64", x, y), *before, *carry)
            result[i + j], carry = ("u2u32", step), [("ushr", step, 32)]
        result[i + j + 1] = ("u2u32", carry[0])
    return pack(result[2], result[3])


def high_by_word_carries():
    first, second = ("imul", low(a), high(b)), ("imul", high(a), low(b))
    lowest = ("umul_high", low(a), low(b))
    carries = total(("uadd_carry", lowest, first), ("uadd_carry", total(lowest, first), second))
    addends = [("umul_high", low(a), high(b)), ("umul_high", high(a), low(b)), carries]
    third, fourth = ("imul", high(a), high(b)), ("umul_high", high(a), high(b))
    for addend in addends:
        third, fourth = total(third, addend), total(fourth, ("b2i32", ("ult", total(third, addend), addend)))
    return pack(third, fourth)


def product_by_quarters():
    def part(x, index):
        return "extract_u16", x, index

    pairs = [(i, j) for i in range(4) for j in range(4 - i)]
    return total(*[("ishl", ("imul", part(a, i), part(b, j)), 16 * (i + j)) for i, j in pairs])


def karatsuba():
    (u0, u1), (v0, v1) = halves(("u2u64", a), 32), halves(("u2u64", b), 32)
    lowest, highest = ("imul", u0, v0), ("imul", u1, v1)
    middle = ("isub", ("imul", total(u0, u1), total(v0, v1)), total(lowest, highest))
    return total(lowest, ("ishl", middle, 16), ("ishl", highest, 32))


def tenth_by_shifts():
    q = total(("ushr", a, 1), ("ushr", a, 2))
    for shift in (4, 8, 16):
        q = total(q, ("ushr", q, shift))
    q = ("ushr", q, 3)
    return total(q, ("b2i32", ("ult", 9, ("isub", a, ("imul", q, 10)))))


def count_by_fields(size):
    def every(byte):
        return int.from_bytes(bytes([byte]) * (size // 8))

    x = ("isub", a, ("iand", ("ushr", a, 1), every(0x55)))
    x = total(("iand", x, every(0x33)), ("iand", ("ushr", x, 2), every(0x33)))
    x = ("iand", total(x, ("ushr", x, 4)), every(0x0F))
    return "u2u32", ("ushr", ("imul", x, every(1)), size - 8)


def smeared(x):
    for shift in (1, 2, 4, 8, 16, 32):
        x = ("ior", x, ("ushr", x, shift))
    return x


def unless_zero(x, value, otherwise=0):
    return "bcsel", ("ieq", x, 0), otherwise, value


def ones(x):
    return "bit_count", x


SEVENTH = ("ishr", ("iadd", ("imul_high", a, 0x92492493), a), 2)
SIZE_OF_QUOTIENT = ("udiv", ("iabs", a), ("iabs", b))
SIGNS_DIFFER = ("ilt", ("ixor", a, b), 0)
CROSSED = total(("imul", low(a), high(b)), ("imul", high(a), low(b)))
REST = ("irem", a, b)

BY_CONSTANTS = [
    (("idiv", a32, 7), ("iadd", SEVENTH, ("ushr", SEVENTH, 31))),
    (("udiv", a32, 10), ("u2u32", ("ushr", ("imul", ("u2u64", a), 0xCCCCCCCD), 35))),
    (
        ("idiv", a32, 3),
        ("isub", ("i2i32", ("ishr", ("imul", ("i2i64", a), 0x55555556), 32)), ("ishr", a, 31)),
    ),
    (("udiv", ("iand", a32, 0xFFFF), 255), ("ushr", ("imul", ("iand", a, 0xFFFF), 0x8081), 23)),
    (("udiv", a32, 10), tenth_by_shifts()),
    (("umod", a32, 7), ("u2u32", ("umul_high", ("imul", ("u2u64", a), 2**64 // 7 + 1), 7))),
    (("ieq", ("umod", a32, 3), 0), ("uge", 0x55555555, ("imul", a, 0xAAAAAAAB))),
    (("ieq", ("umod", a64, 25), 0), ("uge", 2**64 // 25, ("imul", a, pow(25, -1, 2**64)))),
    (("ieq", ("umod", a32, 10), 0), ("uge", 2**32 // 10, ("uror", ("imul", a, 0xCCCCCCCD), 1))),
    (("ieq", ("irem", a32, 5), 0), ("uge", 0x33333332, ("iadd", ("imul", a, 0xCCCCCCCD), 0x19999999))),
    (("udiv", ("udiv", a, 3), 5), ("udiv", a, 15)),
    (("idiv", ("idiv", a, 3), -5), ("idiv", a, -15)),
    (("udiv", ("ushr", a, 2), 5), ("udiv", a, 20)),
    (("umod", ("umod", a, 30), 6), ("umod", a, 6)),
    (("irem", ("irem", a, 30), 6), ("irem", a, 6)),
    (("imod", ("imod", a, 30), 6), ("imod", a, 6)),
    (("umod", ("udiv", a, 10), 10), ("udiv", ("umod", a, 100), 10)),
    (
        ("umod", total(("umod", a, 7), ("umod", b, 7)), 7),
        ("umod", total(("umod", a, 21), ("umod", b, 14)), 7),
    ),
    (("umod", ("imul" + NUW, a, b), 7), ("umod", ("imul", ("umod", a, 7), ("umod", b, 7)), 7)),
    (("umod", a64, 3), ("u2u64", ("umod", total(("umod", low(a), 3), ("umod", high(a), 3)), 3))),
    (("idiv", ("imul" + NSW, a, 12), 3), ("imul", a, 4)),
    (("idiv", ("imul" + NSW, a, 6), 21), ("idiv", ("imul", a, 2), 7)),
    (("udiv", ("iadd" + NUW, ("imul" + NUW, a, 12), b), 12), ("iadd", a, ("udiv", b, 12))),
    (("ult", ("udiv", a, 10), 7), ("ult", a, 70)),
    (("ilt", ("idiv", a, 10), -7), ("ilt", a, -79)),
    (("imod", a, 7), ("irem", ("iadd", ("irem", a, 7), 7), 7)),
    (("idiv", ("i2i64", a32), 7), ("i2i64", ("idiv", a, 7))),
]

BY_VARIABLES = [
    (("imul", ("idiv", a, ("imax", b, 1)), ("imax", b, 1)), ("isub", a, ("irem", a, ("imax", b, 1)))),
    (("imod", ("imul" + NSW, a, 64), ("imul" + NSW, a, 31)), ("imul", a, 2)),
    (("irem", ("imul" + NSW, a, 23), ("imul" + NSW, a, -5)), ("imul", a, 3)),
    (("umod", ("imul" + NUW, a, 17), ("imul" + NUW, a, 5)), ("imul", a, 2)),
    (("idiv", ("imul" + NSW, a, 20), ("imul" + NSW, a, 3)), unless_zero(a, 6)),
    (("umod", a, b), unless_zero(b, ("isub", a, ("imul", ("udiv", a, b), b)))),
    (("idiv", a, b), ("bcsel", SIGNS_DIFFER, ("ineg", SIZE_OF_QUOTIENT), ("imax", SIZE_OF_QUOTIENT, 0))),
    (("imod", a, b), ("iadd", REST, ("bcsel", ("iand", ("ine", REST, 0), ("ilt", ("ixor", REST, b), 0)), b, 0))),
    (("udiv", ("imul" + NUW, a, b), b), unless_zero(b, a)),
    (("idiv", ("imul" + NSW, a, b), b), unless_zero(b, a)),
    (("irem", ("imul" + NSW, a, b), b), 0),
    (("imod", ("imul" + NSW, a, b), a), 0),
    (("umod", ("iadd" + NUW, ("imul" + NUW, a, b), c), b), ("umod", c, b)),
    (("imod", ("iadd" + NSW, a, b), b), ("imod", a, b)),
    (("udiv", ("iadd" + NUW, a, b), b), unless_zero(b, ("iadd", ("udiv", a, b), 1))),
    (("udiv", a, ("imul" + NUW, b, c)), ("udiv", ("udiv", a, b), c)),
    (("idiv", a, ("imul" + NSW, b, 3)), ("idiv", ("idiv", a, 3), b)),
    (("udiv", ("udiv", a, b), c), ("udiv", ("udiv", a, c), b)),
    (("udiv", ("imul" + NUW, a, c), ("imul" + NUW, b, c)), unless_zero(c, ("udiv", a, b))),
    (("umod", ("imul" + NUW, a, c), ("imul" + NUW, b, c)), ("imul", ("umod", a, b), c)),
    (("irem", ("imul" + NSW, a, 6), ("imul" + NSW, b, 6)), ("imul", REST, 6)),
    (("umod", ("umod", a, ("imul" + NUW, b, c)), b), unless_zero(c, ("umod", a, b))),
    (("irem", REST, b), REST),
    (("imod", REST, b), ("imod", a, b)),
    (("idiv", REST, b), 0),
    (("irem", a, ("ineg", b)), REST),
    (("irem", ("isub", a, REST), b), 0),
    (("idiv", ("isub", a, REST), b), ("idiv", a, b)),
    (("ieq", ("imod", a, b), 0), ("ieq", REST, 0)),
    (("uge", a, ("imul", ("udiv", a, b), b)), True),
    (("ult", ("udiv", a, b), c), unless_zero(b, ("ior", ("ult", a, ("imul", b, c)), ("ine", ("umul_high", b, c), 0)), ("ine", c, 0))),
    (("ine", ("umul_high", a, b), 0), ("iand", ("ine", b, 0), ("ult", ("udiv", -1, b), a))),
    (("udiv", ("u2u64", a32), ("u2u64", b32)), ("u2u64", ("udiv", a, b))),
    (("irem", ("i2i64", a32), ("i2i64", b32)), ("i2i64", REST)),
    (("udiv", ("ushr", a, c), b), ("ushr", ("udiv", a, b), c)),
    (("udiv", ("iadd" + NUW, a, ("isub", b, 1)), b), ("iadd", ("udiv", a, b), ("b2i", ("ine", ("umod", a, b), 0)))),
]  # fmt: skip

WIDE_PRODUCTS = [
    (("imul@64", a, b), pack(("imul", low(a), low(b)), total(("umul_high", low(a), low(b)), CROSSED))),
    (("imul@64", a, b), total(("umul_2x32_64", low(a), low(b)), ("ishl", ("u2u64", CROSSED), 32))),
    (("imul@64", a, b), pack(("imul", low(a), low(b)), total(high_by_carries(32, low(a), low(b)), CROSSED))),
    (("imul@64", a, b), product_by_quarters()),
    (("umul_2x32_64", a, b), karatsuba()),
    (("imul_2x32_64", a, b), pack(("imul", a, b), high_by_halves(32, "ishr"))),
    (("umul_high", a64, b), high_by_words(signed=False)),
    (("imul_high", a64, b), high_by_words(signed=True)),
    (("umul_high", a64, b), high_by_word_carries()),
    (("imul", a32, b), total(("umul24", a, b), ("ishl", total(("umul24", ("ushr", a, 24), b), ("umul24", a, ("ushr", b, 24))), 24))),
    (("imul", a32, b), total(("umul_32x16", a, b), ("ishl", ("imul_32x16", a, ("ushr", b, 16)), 16))),
    (("umul_high", a, ("iadd" + NUW, b, c)), total(("umul_high", a, b), ("umul_high", a, c), ("uadd_carry", ("imul", a, b), ("imul", a, c)))),
    (("umul_high", a, ("inot", b)), total(a, ("ineg", ("umul_high", a, b)), ("ineg", ("b2i", ("ine", ("ior", a, ("imul", a, b)), 0))), ("ineg", ("b2i", ("iand", ("ine", a, 0), ("ult", ("ineg", a), ("imul", a, b))))))),
]  # fmt: skip
for size in (16, 32, 64):
    x = f"a@{size}"
    fixes = [("iand", ("ishr", a, size - 1), b), ("iand", ("ishr", b, size - 1), a)]
    WIDE_PRODUCTS += [
        (("imul_high", x, b), ("isub", ("isub", ("umul_high", a, b), fixes[0]), fixes[1])),
        (("umul_high", x, b), total(("imul_high", a, b), ("bcsel", ("ilt", a, 0), b, 0), fixes[1])),
        (("umul_high", x, b), high_by_halves(size, "ushr")),
        (("imul_high", x, b), high_by_halves(size, "ishr")),
        (("umul_high", x, b), high_by_carries(size)),
        (("umul_high", x, b), high_by_columns(size)),
        (("imul_high", x, b), signed_high_by_sizes(size)),
    ]

BITWISE_PRODUCTS = [
    (total(("imul", ("iand", a, b), ("ior", a, b)), ("imul", ("iand", a, ("inot", b)), ("iand", ("inot", a), b))), ("imul", a, b)),
    (total(("imul", ("iand", a, b), c), ("imul", ("ior", a, b), c)), ("imul", total(a, b), c)),
    (("imul", total(("ixor", a, b), ("ishl", ("iand", a, b), 1)), c), total(("imul", a, c), ("imul", b, c))),
    (total(("imul", ("iand", a, c), b), ("imul", ("iand", a, ("inot", c)), b)), ("imul", a, b)),
    (total(("imul", ("iand", a, 0x55), b), ("imul", ("iand", a, ~0x55), b)), ("imul", a, b)),
    (("imul", ("ixor", a, b), ("ixor", a, b)), ("imul", ("isub", ("ior", a, b), ("iand", a, b)), ("isub", total(a, b), ("imul", ("iand", a, b), 2)))),
    (("imul", ("bitfield_select", c, a, b), d), total(("imul", ("iand", c, a), d), ("imul", ("iand", ("inot", c), b), d))),
    (("imul", ("ixor", total(a, c), b), d), ("imul", d, ("isub", ("ior", total(c, a), b), ("iand", b, total(a, c))))),
    (("umul_high", ("isub", ("ior", a, b), ("iand", a, b)), c), ("umul_high", ("ixor", a, b), c)),
    (("imul", ("imin", a, b), ("imax", a, b)), ("imul", a, b)),
    (("imul", ("iabs", a), ("isign", a)), a),
    (("imul", ("iand", a, 1), b), ("iand", ("ineg", ("iand", a, 1)), b)),
]  # fmt: skip

SHIFTS = [
    (("uror", ("urol", a, b), c), ("uror", a, ("isub", c, b))),
    (("urol", ("urol", ("urol", a, b), c), d), ("urol", a, total(b, c, d))),
    (("urol", ("uror", ("urol", ("uror", a, b), c), d), b), ("urol", a, ("isub", c, d))),
    (("urol", ("ixor", ("uror", a, c), b), c), ("ixor", a, ("urol", b, c))),
    (("uror", ("iand", ("urol", a, c), ("urol", b, d)), c), ("iand", a, ("urol", b, ("isub", d, c)))),
    (("ieq", ("urol", a, c), ("urol", b, c)), ("ieq", a, b)),
    (("ieq", ("urol", ("urol", a, b), c), 0), ("ieq", a, 0)),
    (("ishl", ("ishl", ("ishl", a, b), c), d), ("ishl", ("ishl", ("ishl", a, d), b), c)),
    (("ushr", ("ushr", ("ushr", a, b), c), d), ("ushr", ("ushr", ("ushr", a, d), b), c)),
    (("ishr", ("ishr", ("ishr", a, b), c), d), ("ishr", ("ishr", ("ishr", a, d), c), b)),
    (("ushr", ("ishl", ("ushr", a, b), c), d), ("iand", ("uror", a, total(b, d, ("ineg", c))), ("ushr", ("ishl", ("ushr", -1, b), c), d))),
    (("ushr", ("ushr", a64, ("iand", b, 31)), ("iand", c, 31)), ("ushr", a, total(("iand", b, 31), ("iand", c, 31)))),
    (("bitfield_reverse", ("urol", ("urol", a, b), c)), ("uror", ("bitfield_reverse", a), total(b, c))),
    (("ishl", total(("ishl", a, c), ("ishl", b, c)), d), ("ishl", ("ishl", total(a, b), d), c)),
]  # fmt: skip

COUNTS = [
    (ones(("urol", a, b)), ones(a)),
    (ones(("uror", ("urol", a, b), c)), ones(a)),
    (ones(("bitfield_reverse", a)), ones(a)),
    (total(ones(("iand", a, b)), ones(("ior", a, b))), total(ones(a), ones(b))),
    (ones(("ixor", a, b)), ("isub", ones(("ior", a, b)), ones(("iand", a, b)))),
    (ones(("inot", a64)), ("isub", 64, ones(a))),
    (ones(a64), total(ones(low(a)), ones(high(a)))),
    (ones(a32), count_by_fields(32)),
    (ones(a64), count_by_fields(64)),
    (("iand", ones(("ixor", a, b)), 1), ("iand", total(ones(a), ones(b)), 1)),
    (ones(("ishl", ("ushr", a, b), b)), ones(("ushr", a, b))),
    (total(ones(("ushr", a, b)), ones(("iand", a, ("inot", ("ishl", -1, b))))), ones(a)),
    (ones(("iand", a, ("isub", a, 1))), unless_zero(a, ("isub", ones(a), 1))),
    (("find_lsb", a), unless_zero(a, ones(("iand", ("inot", a), ("isub", a, 1))), -1)),
    (("ufind_msb", a64), ("isub", ones(smeared(a)), 1)),
    (("ufind_msb", ("ushr", a64, b)), ("imax", ("isub", ("ufind_msb", a), ("iand", b, 63)), -1)),
    (("find_lsb", ("bitfield_reverse", a64)), ("ufind_msb_rev", a)),
    (("ieq", ones(a), 1), ("iand", ("ine", a, 0), ("ieq", ("iand", a, ("isub", a, 1)), 0))),
    (("uge", ones(a), ones(("ishl", a, b))), True),
    (("uge", ones(a), ones(("iand", a, b))), True),
]


def twice_rounded(opcode, narrow, wide, *operands):
    widened = [(f"f2f{wide}", f"{x}@{narrow}") for x in operands]
    return (f"f2f{narrow}", (opcode, *widened)), (opcode, *operands)


def in_modes(*modes):
    """An enabling condition that rules out these float modes."""
    return " && ".join(
        f"!nir_is_{mode}(info->float_controls_execution_mode, {size})"
        for mode in modes
        for size in (16, 32, 64)
    )


PLAIN = in_modes("denorm_flush_to_zero", "rounding_mode_rtz")

DOUBLE_ROUNDING = [
    (*twice_rounded(opcode, narrow, wide, *operands), *([PLAIN] if opcode in ("fadd", "fsub") else []))
    for opcode, operands in (
        ("fadd", "ab"),
        ("fsub", "ab"),
        ("fmul", "ab"),
        ("fdiv", "ab"),
        ("fsqrt", "a"),
        ("frcp", "a"),
    )
    for narrow, wide in ((16, 32), (16, 64), (32, 64))
]

SCALING = [
    (("fsqrt", ("fmul(ninf)", a, 4.0)), ("fmul", ("fsqrt", a), 2.0), PLAIN),
    (("fdiv", ("fmul(ninf)", a, 2.0), 6.0), ("fdiv", a, 3.0), PLAIN),
    (("ffma", ("fmul(ninf)", a, 2.0), 3.0, b), ("ffma", a, 6.0, b), PLAIN),
    (("fadd", ("fmul", a, 2.0), a), ("fmul", a, 3.0)),
    (("fadd", ("fadd", a, a), a), ("fmul", a, 3.0)),
    (("fadd", ("fmul", a, 8.0), ("fmul", a, 2.0)), ("fmul", a, 10.0)),
    (("fsub", ("fmul", a, -4.0), a), ("fmul", a, -5.0)),
    (("ffma", a, 6.0, a), ("fmul", a, 7.0)),
    (("fmul", ("fmul", a, 2.0), 4.0), ("fmul", a, 8.0)),
    (("fmul", ("fmul", a, 4.0), 3.140625), ("fmul", a, 12.5625)),
    (("fmul", ("fmul", a, 3.0), 2.0), ("fmul", a, 6.0)),
    (("fdiv", ("fmul", a, 2.0), 0.25), ("fmul", a, 8.0)),
    (("ldexp", ("ldexp", a, 2), 3), ("fmul", a, 32.0)),
    (("fadd", ("fmul(ninf)", a, 2.0), b), ("ffma", a, 2.0, b), PLAIN),
    (("fmul(ninf)", ("fmul(ninf)", a, 4.0), 0.25), ("fcanonicalize", a), PLAIN),
    (("fdiv", ("fmul(ninf)", a, 2.0), ("fmul(ninf)", b, 2.0)), ("fdiv", a, b), PLAIN),
    (("fadd(ninf)", ("fmul(ninf)", a, 2.0), ("fmul(ninf)", b, 2.0)), ("fmul", ("fadd", a, b), 2.0), PLAIN),
]

KINDS = {
    "division by constants": BY_CONSTANTS,
    "division by variables": BY_VARIABLES,
    "wide products": WIDE_PRODUCTS,
    "products of bitwise terms": BITWISE_PRODUCTS,
    "shifts and rotates": SHIFTS,
    "bit counts": COUNTS,
    "double rounding": DOUBLE_ROUNDING,
    "exact scaling": SCALING,
}
