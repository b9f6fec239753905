"""Conversions between sizes and types."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..terms.floats import fabs, fits_integer, flt, fmul, fround, is_inf, is_nan, number, to_integer
from ..terms.formats import DOWN, FORMATS, NEAREST, TOWARD_ZERO, UP
from ..terms.graph import Term, concat, const, eq, extract, ite, resize, sign_bit
from .context import Context
from .integer import minimum
from .opcode import EVERY_FLAG, INEXACT, NINF, NSZ, OPCODES, define

INTEGER_SIZES = (1, 8, 16, 32, 64)
FLOAT_SIZES = tuple(FORMATS)

# In a rule, these stand for the conversions to each of the sizes.
UNSIZED_CONVERSIONS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("i2f", "u2f", "f2f", "b2f"), FLOAT_SIZES),
    **dict.fromkeys(("f2i", "f2u", "i2i", "u2u", "b2i"), INTEGER_SIZES[1:]),
}


def _truncate(size: int, signed: bool, o: Context, a: Term) -> Term:
    checked = a if o.release.conversion_range_is_strict else fround(a, TOWARD_ZERO)
    o.undefined_if(~fits_integer(checked, size, signed))
    return to_integer(a, size, signed)


def _nearest(signed: bool, o: Context, a: Term) -> Term:
    return _truncate(32, signed, o, fround(a, NEAREST))


def _saturate(size: int, signed: bool, o: Context, a: Term) -> Term:
    least, greatest = -(signed << (size - 1)), (1 << (size - signed)) - 1
    bound = ite(~is_nan(a), ite(flt(a, a.like(0)), const(least, size), greatest), 0)
    return ite(fits_integer(a, size, signed), to_integer(a, size, signed), bound)


def _quantize(o: Context, a: Term) -> Term:
    rounded = o.convert(o.convert(a, 16, NEAREST), 32)
    return ite(flt(fabs(a), number(2**-14, 32)), a & FORMATS[32].sign, rounded)


def _round_off(a: Term, bits: int) -> Term:
    """Drop low bits, to nearest even."""
    return (a + ((a >> bits) & 1) + ((1 << (bits - 1)) - 1)) >> bits


def _to_bfloat(o: Context, a: Term) -> Term:
    # The upper half of a NaN need not be one, so the quiet bit is set.
    return ite(is_nan(a), extract(o.bits_of(a), 16, 16) | 0x40, resize(_round_off(a, 16), 16))


def _to_e4m3(limit: int, o: Context, a: Term) -> Term:
    """Four exponent bits, three of fraction, no infinity. Magnitudes stop at `limit`; 0x7f is the NaN."""
    small = to_integer(fround(fmul(fabs(a), number(2**9, 32), NEAREST), NEAREST), 32, signed=False)
    normal = _round_off(a & 0x7FFFFFFF, 20) - ((127 - 7) << 3)
    magnitude = resize(minimum(ite(flt(fabs(a), number(2**-6, 32)), small, normal), limit, signed=False), 7)
    return ite(~(is_nan(a) | eq(magnitude, 0x7F)), concat(sign_bit(a), magnitude), 0xFF)


def _conversion(name: str, signature: str, meaning: Callable[..., Term], carries: object = None) -> None:
    define(name, signature, meaning, converts=True, **({} if carries is None else {"carries": carries}))


def _define_to_integer(prefix: str, kind: str, signed: bool, size: int) -> None:
    _conversion(f"{prefix}2{prefix}{size}", f"{kind} -> {kind}{size}", lambda o, a: resize(a, size, signed))
    _conversion(f"f2{prefix}{size}", f"float -> {kind}{size}", partial(_truncate, size, signed), {INEXACT})
    if size in (8, 16, 32):
        meaning = partial(_saturate, size, signed)
        _conversion(f"f2{prefix}{size}_sat", f"float -> {kind}{size}", meaning, EVERY_FLAG - {NSZ})
    if size == 32:
        _conversion(f"f2{prefix}32_rtne", f"float32 -> {kind}32", partial(_nearest, signed), {INEXACT})
    if signed:
        _conversion(f"b2i{size}", f"bool -> int{size}", lambda o, a: resize(~eq(a, 0), size))


def _define_to_float(size: int) -> None:
    result, never_nan = f"float{size}", {NSZ, NINF, INEXACT}
    _conversion(f"i2f{size}", f"int -> {result}", lambda o, a: o.from_integer(a, size, True), never_nan)
    _conversion(f"u2f{size}", f"uint -> {result}", lambda o, a: o.from_integer(a, size, False), never_nan)
    _conversion(f"f2f{size}", f"float -> {result}", lambda o, a: o.convert(a, size))
    _conversion(f"b2f{size}", f"bool -> {result}", lambda o, a: ite(~eq(a, 0), number(1, size), 0), {NSZ})


def define_boolean_conversion(size: int) -> None:
    _conversion(f"b2b{size}", f"bool -> bool{size}", lambda o, a: resize(~eq(a, 0), size, signed=True))


for _size in INTEGER_SIZES:
    _define_to_integer("i", "int", True, _size)
    _define_to_integer("u", "uint", False, _size)
for _size in FLOAT_SIZES:
    _define_to_float(_size)
for _size in (1, 32):
    define_boolean_conversion(_size)
for _suffix, _rounding in (("rtne", NEAREST), ("rtz", TOWARD_ZERO), ("ru", UP), ("rd", DOWN)):
    _conversion(f"f2f16_{_suffix}", "float -> float16", partial(Context.convert, size=16, fixed=_rounding))
for _stem in ("f2f", "i2i", "f2i", "f2u", "i2f", "u2f"):
    _narrow = OPCODES[_stem + "16"]
    _source = _narrow.inputs[0]._replace(size=32)
    OPCODES[_stem + "mp"] = replace(_narrow, name=_stem + "mp", inputs=(_source,), unnarrowed=_stem + "32")

define("fquantize2f16", "float32 -> float32", _quantize)
define("bf2f", "uint16 -> float32", lambda o, a: concat(a, const(0, 16)))
define("f2bf", "float32 -> uint16", _to_bfloat, sees_zero_sign=True)
define("f2e4m3fn", "float32 -> uint8", partial(_to_e4m3, 0x7F), sees_zero_sign=True)
define("f2e4m3fn_sat", "float32 -> uint8", partial(_to_e4m3, 0x7E), sees_zero_sign=True)
define(
    "f2e4m3fn_satfn",
    "float32 -> uint8",
    lambda o, a: ite(~is_inf(a), _to_e4m3(0x7E, o, a), 0xFF),
    sees_zero_sign=True,
)
