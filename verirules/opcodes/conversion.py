"""Conversions between sizes and types."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..terms.floats import fabs, fits_integer, flt, fround, is_nan, number, to_integer
from ..terms.formats import DOWN, FORMATS, NEAREST, TOWARD_ZERO, UP
from ..terms.graph import Term, const, eq, ite, resize
from .context import Context
from .opcode import EVERY_FLAG, INEXACT, NINF, NSZ, OPCODES, define

INTEGER_SIZES = (1, 8, 16, 32, 64)
FLOAT_SIZES = tuple(FORMATS)

# In a rule, these stand for the conversions to each of the sizes.
UNSIZED_CONVERSIONS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("i2f", "u2f", "f2f", "b2f"), FLOAT_SIZES),
    **dict.fromkeys(("f2i", "f2u", "i2i", "u2u", "b2i"), INTEGER_SIZES[1:]),
    **dict.fromkeys(("i2b", "f2b"), (1, 32)),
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
    rounded = o.convert(o.convert(a, 16, NEAREST), a.width)
    return ite(flt(fabs(a), number(2**-14, a.width)), a & FORMATS[a.width].sign, rounded)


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
for _size in (1, 8, 16, 32):
    define_boolean_conversion(_size)
for _suffix, _rounding in (("rtne", NEAREST), ("rtz", TOWARD_ZERO), ("ru", UP), ("rd", DOWN)):
    _conversion(f"f2f16_{_suffix}", "float -> float16", partial(Context.convert, size=16, fixed=_rounding))
for _stem in ("f2f", "i2i", "f2i", "f2u", "i2f", "u2f"):
    _narrow = OPCODES[_stem + "16"]
    _source = _narrow.inputs[0]._replace(size=32)
    OPCODES[_stem + "mp"] = replace(_narrow, name=_stem + "mp", inputs=(_source,), unnarrowed=_stem + "32")

define("fquantize2f16", "float32 -> float32", _quantize)
