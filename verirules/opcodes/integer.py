"""Integer arithmetic."""

from collections.abc import Callable
from functools import partial, reduce

from ..terms.graph import Term, add, ashr, concat, eq, extract, ite, resize, sign_bit, udiv, ult, urem
from ..terms.ordering import absolute, less, maximum, minimum
from .context import Context
from .opcode import define, same


def saturate(a: Term, width: int, signed: bool) -> Term:
    """The nearest value to `a` that has `width` bits."""
    if signed:
        a = maximum(a, -(1 << (width - 1)), signed)
    return resize(minimum(a, (1 << (width - signed)) - 1, signed), width)


def low_bits(a: Term, count: int, signed: bool) -> Term:
    return resize(extract(a, 0, count), a.width, signed)


def wide_product(a: Term, b: Term, signed: bool) -> Term:
    return resize(a, 2 * a.width, signed) * resize(b, 2 * a.width, signed)


def _widened(signed: bool, finish: Callable[[Term, Term, int], Term]) -> Callable[..., Term]:
    """Compute with one more bit, so that nothing wraps."""
    return lambda o, a, b: finish(resize(a, a.width + 1, signed), resize(b, a.width + 1, signed), a.width)


def _quotient(o: Context, a: Term, b: Term) -> Term:
    magnitude = udiv(absolute(a), absolute(b))
    quotient = ite(sign_bit(a) ^ sign_bit(b), -magnitude, magnitude)
    if o.release.division_overflow_is_zero:
        return ite(~(eq(a, 1 << (a.width - 1)) & eq(b, -1)), quotient, 0)
    return quotient


def _remainder(o: Context, a: Term, b: Term) -> Term:
    magnitude = urem(absolute(a), absolute(b))
    return ite(sign_bit(a), -magnitude, magnitude)


def _modulus(o: Context, a: Term, b: Term) -> Term:
    remainder = _remainder(o, a, b)
    return ite(eq(remainder, 0) | eq(sign_bit(a), sign_bit(b)), remainder, remainder + b)


def _quarter(o: Context, a: Term) -> Term:
    o.undefined_if(~eq(a & 3, 0))
    return a >> min(2, a.width)


def _product_24(signed: bool, o: Context, a: Term, b: Term) -> Term:
    return low_bits(a, 24, signed) * low_bits(b, 24, signed)


def _product_24_relaxed(signed: bool, o: Context, a: Term, b: Term) -> Term:
    o.undefined_if(~(eq(a, low_bits(a, 24, signed)) & eq(b, low_bits(b, 24, signed))))
    return a * b


def pieces(a: Term, width: int) -> list[Term]:
    """`a` cut into pieces of `width` bits, lowest first."""
    return [extract(a, low, width) for low in range(0, a.width, width)]


def _dot(piece: int, a_signed: bool, b_signed: bool, a: Term, b: Term, width: int) -> Term:
    pairs = zip(pieces(a, piece), pieces(b, piece), strict=True)
    return reduce(add, (resize(x, width, a_signed) * resize(y, width, b_signed) for x, y in pairs))


def _dot_add(piece: int, a_signed: bool, b_signed: bool, o: Context, a: Term, b: Term, c: Term) -> Term:
    return _dot(piece, a_signed, b_signed, a, b, 32) + c


def _dot_add_saturated(
    piece: int, signed: bool, b_signed: bool, o: Context, a: Term, b: Term, c: Term
) -> Term:
    if piece == 8:  # four byte products cannot overflow 32 bits
        dot = resize(_dot(piece, signed, b_signed, a, b, 32), 33, signed)
    else:
        dot = _dot(piece, signed, b_signed, a, b, 34)
        if not signed:
            o.undefined_if(~ult(dot, 1 << 32))
    return saturate(dot + resize(c, dot.width, signed), 32, signed)


def _mixed_product(o: Context, a: Term, b: Term, c: Term) -> Term:
    low, high = (a, b) if o.release.mix16_reads_low_first else (b, a)
    return (((low & 0xFFFF) * (high >> 16)) << 16) + c


def _sliding_differences(o: Context, reference: Term, source: list[Term], totals: list[Term]) -> list[Term]:
    window = concat(source[1], source[0])
    return [_masked_differences(o, reference, extract(window, 8 * n, 32), x) for n, x in enumerate(totals)]


def _carry(a: Term, b: Term) -> Term:
    return resize(ult(a + b, a), a.width)


def _borrow(a: Term, b: Term) -> Term:
    return resize(ult(a, b), a.width)


def _masked_differences(o: Context, reference: Term, source: Term, total: Term) -> Term:
    for x, y in zip(pieces(reference, 8), pieces(source, 8), strict=True):
        total += resize(ite(~eq(x, 0), ite(ult(x, y), y - x, x - y), 0), 32)
    return total


def _define_for(prefix: str, kind: str, signed: bool) -> None:
    def binary(name: str, meaning: Callable[..., Term], operands: str = kind) -> None:
        define(prefix + name, same(operands, 2), meaning, commutative=True)

    binary("min", lambda o, a, b: minimum(a, b, signed))
    binary("max", lambda o, a, b: maximum(a, b, signed))
    binary("add_sat", _widened(signed, lambda a, b, width: saturate(a + b, width, signed)))
    binary("hadd", _widened(signed, lambda a, b, width: extract(a + b, 1, width)))
    binary("rhadd", _widened(signed, lambda a, b, width: extract(a + b + 1, 1, width)))
    binary("mul_high", lambda o, a, b: extract(wide_product(a, b, signed), a.width, a.width))
    binary("mul24", partial(_product_24, signed), "int32")
    binary("mul24_relaxed", partial(_product_24_relaxed, signed), kind + "32")
    define(
        prefix + "mul_2x32_64",
        f"{kind}32, {kind}32 -> {kind}64",
        lambda o, a, b: wide_product(a, b, signed),
        commutative=True,
    )
    define(prefix + "mul_32x16", same(kind + "32", 2), lambda o, a, b: a * low_bits(b, 16, signed))
    define(
        f"uabs_{prefix}sub",
        f"{kind}, {kind} -> uint",
        lambda o, a, b: ite(less(a, b, signed), b - a, a - b),
    )


_define_for("i", "int", signed=True)
_define_for("u", "uint", signed=False)

define("ineg", same("int", 1), lambda o, a: -a)
define("iabs", same("int", 1), lambda o, a: absolute(a))
define("isign", same("int", 1), lambda o, a: ashr(a, a.like(a.width - 1)) | resize(~eq(a, 0), a.width))
define("iadd", same("int", 2), lambda o, a, b: a + b, commutative=True)
define("isub", same("int", 2), lambda o, a, b: a - b)
define("imul", same("int", 2), lambda o, a, b: a * b, commutative=True)
define("amul", same("int", 2), lambda o, a, b: a * b, commutative=True)
define("iadd3", same("int", 3), lambda o, a, b, c: a + b + c, commutative=True)
define("imad", same("int", 3), lambda o, a, b, c: a * b + c, commutative=True)
define("isub_sat", same("int", 2), _widened(True, lambda a, b, width: saturate(a - b, width, True)))
define("usub_sat", same("uint", 2), lambda o, a, b: ite(~ult(a, b), a - b, 0))
define("uadd_carry", same("uint", 2), lambda o, a, b: _carry(a, b), commutative=True)
define("usub_borrow", same("uint", 2), lambda o, a, b: _borrow(a, b))
_WITH_FLAG = "uint[1], uint[1] -> uint[2]"
define("uadd_with_carry_out", _WITH_FLAG, lambda o, a, b: [a + b, _carry(a, b)], commutative=True)
define("usub_with_borrow_out", _WITH_FLAG, lambda o, a, b: [a - b, _borrow(a, b)])
define(
    "uadd64_32",
    "uint32[1], uint32[1], uint32[1] -> uint32[2]",
    lambda o, low, high, a: pieces(concat(high, low) + resize(a, 64), 32),
)
define(
    "umad64_32",
    "uint32[1], uint32[1], uint32[1], uint32[1] -> uint32[2]",
    lambda o, a, b, low, high: pieces(wide_product(a, b, False) + concat(high, low), 32),
)
define(
    "umad_2x32_64",
    "uint32, uint32, uint64 -> uint64",
    lambda o, a, b, c: wide_product(a, b, False) + c,
    commutative=True,
)
define("udiv", same("uint", 2), lambda o, a, b: udiv(a, b))
define("umod", same("uint", 2), lambda o, a, b: urem(a, b))
define("idiv", same("int", 2), _quotient)
define("irem", same("int", 2), _remainder)
define("imod", same("int", 2), _modulus)
define("udiv_aligned_4", same("uint", 1), _quarter)
define(
    "umul_16x16",
    same("uint32", 2),
    lambda o, a, b: low_bits(a, 16, False) * low_bits(b, 16, False),
    commutative=True,
)
define("umad24", same("uint32", 3), lambda o, a, b, c: _product_24(False, o, a, b) + c, commutative=True)
define("imad24_ir3", same("int32", 3), lambda o, a, b, c: _product_24(True, o, a, b) + c, commutative=True)
define(
    "umad24_relaxed",
    same("uint32", 3),
    lambda o, a, b, c: _product_24_relaxed(False, o, a, b) + c,
    commutative=True,
)
define("imadsh_mix16", same("int32", 3), _mixed_product)
define("msad_4x8", same("uint32", 3), _masked_differences)
define("mqsad_4x8", "uint32[1], uint32[2], uint32[4] -> uint32[4]", _sliding_differences)

for _name, _shape, _accumulator, _result in (
    ("sdot_4x8_iadd", (8, True, True), "int32", "int32"),
    ("udot_4x8_uadd", (8, False, False), "uint32", "int32"),
    ("sudot_4x8_iadd", (8, True, False), "int32", "int32"),
    ("sdot_2x16_iadd", (16, True, True), "int32", "int32"),
    ("udot_2x16_uadd", (16, False, False), "uint32", "uint32"),
):
    _operands, _symmetric = f"uint32, uint32, {_accumulator}", _shape[1] == _shape[2]
    define(_name, f"{_operands} -> {_accumulator}", partial(_dot_add, *_shape), commutative=_symmetric)
    define(
        _name + "_sat",
        f"{_operands} -> {_result}",
        partial(_dot_add_saturated, *_shape),
        commutative=_symmetric,
    )
