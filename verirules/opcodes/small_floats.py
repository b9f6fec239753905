"""Floats that NIR carries inside integers: bfloat16 and the two 8-bit formats. They ignore the modes."""

from collections.abc import Callable
from functools import partial

from ..terms.floats import (
    fabs,
    fconvert,
    ffma,
    flt,
    fmul,
    from_integer,
    fround,
    is_inf,
    is_nan,
    number,
    to_integer,
)
from ..terms.formats import FORMATS, NEAREST
from ..terms.graph import Term, concat, const, eq, extract, ite, resize, sign_bit
from ..terms.ordering import minimum
from .context import Context
from .integer import pieces
from .opcode import EVERY_FLAG, define, same


def _round_off(a: Term, bits: int) -> Term:
    """Drop low bits, to nearest even."""
    return (a + ((a >> bits) & 1) + ((1 << (bits - 1)) - 1)) >> bits


def _widen(a: Term) -> Term:
    """A bfloat as a single, or a single as it is."""
    return concat(a, const(0, 16)) if a.width == 16 else a


def _to_bfloat(o: Context, a: Term) -> Term:
    # The upper half of a NaN need not be one, so the quiet bit is set.
    return ite(is_nan(a), extract(o.bits_of(a), 16, 16) | 0x40, resize(_round_off(a, 16), 16))


def _in_bfloat(operation: Callable[..., Term], o: Context, *operands: Term) -> Term:
    return _to_bfloat(o, operation(*map(_widen, operands), NEAREST))


def _accumulate(a: list[Term], b: list[Term], total: Term) -> Term:
    for x, y in zip(a, b, strict=True):
        total = ffma(x, y, total, NEAREST)
    return total


def _bfloat_dot(o: Context, a: list[Term], b: list[Term], total: Term) -> Term:
    result = _accumulate([*map(_widen, a)], [*map(_widen, b)], _widen(total))
    return result if total.width == 32 else _to_bfloat(o, result)


def _half_dot(o: Context, a: list[Term], b: list[Term], total: Term) -> Term:
    a, b, (start,) = ([fconvert(x, 32, NEAREST) for x in lanes] for lanes in (a, b, [total]))
    return o.convert(_accumulate(a, b, start), total.width)


def _magnitude(a: Term, fraction_bits: int, limit: int) -> Term:
    """The seven bits below the sign of the nearest 8-bit float, or `limit` if that is less."""
    bias = (1 << (6 - fraction_bits)) - 1
    steps = fmul(fabs(a), number(2 ** (bias - 1 + fraction_bits), 32), NEAREST)
    small = to_integer(fround(steps, NEAREST), 32, signed=False)
    normal = _round_off(a & 0x7FFFFFFF, 23 - fraction_bits) - ((127 - bias) << fraction_bits)
    is_small = flt(fabs(a), number(2 ** (1 - bias), 32))
    return resize(minimum(ite(is_small, small, normal), limit, signed=False), 7)


def _nan(o: Context, usual: int) -> Term:
    """As with any computed NaN, the sign is open."""
    return ite(o.choose(), const(usual ^ 0x80, 8), usual)


def _to_e4m3(limit: int, o: Context, a: Term) -> Term:
    """There is no infinity, and the greatest magnitude is the NaN."""
    magnitude = _magnitude(a, 3, limit)
    return ite(is_nan(a) | eq(magnitude, 0x7F), _nan(o, 0xFF), concat(sign_bit(a), magnitude))


def _to_e5m2(limit: int, o: Context, a: Term) -> Term:
    return ite(is_nan(a), _nan(o, 0xFE), concat(sign_bit(a), _magnitude(a, 2, limit)))


def _from_e4m3(a: Term) -> Term:
    small = fmul(from_integer(a & 7, 32, False, NEAREST), number(2**-9, 32), NEAREST)
    normal = (resize(a & 0x7F, 32) + ((127 - 7) << 3)) << 20
    value = ite(eq(a & 0x78, 0), small, normal) | resize(a & 0x80, 32) << 24
    return ite(~eq(a & 0x7F, 0x7F), value, FORMATS[32].nan)


def _from_e5m2(a: Term) -> Term:
    return fconvert(concat(a, const(0, 8)), 32, NEAREST)


def _define_byte_dot(name: str, first: Callable[[Term], Term], second: Callable[[Term], Term]) -> None:
    define(
        f"{name}_dot4_fadd",
        "uint32[1], uint32[1], float32[1] -> float32[1]",
        lambda o, a, b, total: _accumulate([*map(first, pieces(a, 8))], [*map(second, pieces(b, 8))], total),
        commutative=first is second,
    )


_packs = partial(define, sees_zero_sign=True, carries=EVERY_FLAG)
define("bf2f", "uint16 -> float32", lambda o, a: _widen(a))
_packs("f2bf", "float32 -> uint16", _to_bfloat)
_packs("bfmul", same("uint16", 2), partial(_in_bfloat, fmul), commutative=True)
_packs("bffma", same("uint16", 3), partial(_in_bfloat, ffma), commutative=True)
_packs("bfmul_mixed_intel", "uint16, float32 -> uint16", partial(_in_bfloat, fmul))
_packs("bffma_mixed_intel", "float32, uint16, uint16 -> uint16", partial(_in_bfloat, ffma))
_packs("bfdot2_bfadd", "int16[2], int16[2], int16[1] -> int16[1]", _bfloat_dot, commutative=True)
define("bfdot2_fadd", "int16[2], int16[2], float32[1] -> float32[1]", _bfloat_dot, commutative=True)
define("f16dot2_fadd", "float16[2], float16[2], float[1] -> float[1]", _half_dot, commutative=True)

define("e4m3fn2f", "uint8 -> float32", lambda o, a: _from_e4m3(a))
define("e5m22f", "uint8 -> float32", lambda o, a: _from_e5m2(a))
_packs("f2e4m3fn", "float32 -> uint8", partial(_to_e4m3, 0x7F))
_packs("f2e4m3fn_sat", "float32 -> uint8", partial(_to_e4m3, 0x7E))
_packs("f2e4m3fn_satfn", "float32 -> uint8", lambda o, a: ite(is_inf(a), _nan(o, 0x7F), _to_e4m3(0x7E, o, a)))
_packs("f2e5m2", "float32 -> uint8", partial(_to_e5m2, 0x7C))
_packs("f2e5m2_sat", "float32 -> uint8", partial(_to_e5m2, 0x7B))
_define_byte_dot("e4m3fn", _from_e4m3, _from_e4m3)
_define_byte_dot("e5m2", _from_e5m2, _from_e5m2)
_define_byte_dot("e4m3fn_e5m2", _from_e4m3, _from_e5m2)
