"""Where Mesa's constant folder is known to be wrong. docs/trees.md lists the same faults.

Each fault is an exact meaning and not a region of inputs, so a change inside that region is still noticed.
"""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from ..c.float_library import sign_of
from ..c.narrowing import converted
from ..terms import floats
from ..terms.formats import DOWN, FORMATS, NEAREST, TOWARD_ZERO
from ..terms.graph import Term, const, eq, ite, resize, ult
from .bitwise import select_bits
from .context import Context
from .opcode import Opcode
from .reading import stored_float
from .releases import NEWEST, Release, Version

SIGNED_OVERFLOW = "signed overflow is undefined in C, and wraps in practice"


class FolderFault(NamedTuple):
    opcodes: str  # a regular expression
    says: str
    meaning: Callable[..., Any]  # takes the model, and then what the model's meaning takes
    before: Version = NEWEST


def _to_nearest(o: Context) -> Context:
    return replace(o, mode=o.mode._replace(toward_zero=frozenset()))


def _computed_in(widths: dict[int, int], model: Opcode, o: Context, *operands: Any) -> Any:
    """The model, rounding to nearest, with each float size in `widths` replaced by another."""

    def cast(operand: Any) -> Any:
        if isinstance(operand, list):
            return list(map(cast, operand))
        return converted(operand, widths.get(operand.width, operand.width), NEAREST)

    pairs = list(zip(model.inputs, operands, strict=True))
    result: Any = model.meaning(_to_nearest(o), *(cast(x) if kind.is_float else x for kind, x in pairs))
    if not model.output.is_float or model.output.size:
        return result
    first = operands[0][0] if isinstance(operands[0], list) else operands[0]
    return stored_float(result, first.width, o.mode)


def _fused_half(model: Opcode, o: Context, *operands: Term) -> Any:
    if operands[0].width > 16 or 16 in o.mode.toward_zero:
        return model.meaning(o, *operands)
    return _computed_in({16: 64}, model, o, *operands)


def _scaled_in_single(name: str, factor: float, model: Opcode, o: Context, a: Term) -> Term:
    product = floats.fmul(converted(a, 64, NEAREST), floats.number(factor, 64), NEAREST)
    return stored_float(
        floats.function(name, converted(product, 32, NEAREST), rounding=NEAREST), a.width, o.mode
    )


def _quotient_in_single(direction: str, model: Opcode, o: Context, a: Term, b: Term) -> Any:
    if a.width < 64:
        return model.meaning(o, a, b)
    o = _to_nearest(o)
    whole = floats.fround(o.convert(o.divide(a, b), 32), direction)
    return o.subtract(a, o.multiply(b, o.convert(whole, 64)))


def _sum_through_double(o: Context, a: Term, b: Term) -> Term:
    if a.width != 32 or 32 not in o.mode.toward_zero:
        return o.add(a, b)
    return o.convert(floats.fadd(converted(a, 64, NEAREST), converted(b, 64, NEAREST), NEAREST), 32)


def _product_and_sum(model: Opcode, o: Context, a: Term, b: Term, c: Term) -> Term:
    return _sum_through_double(o, o.flush(o.multiply(a, b)), c)


def _adds_twice(model: Opcode, o: Context, a: Term, b: Term, c: Term) -> Any:
    right: Any = model.meaning(o, a, b, c)
    if 32 not in o.mode.toward_zero:
        return right
    twice = floats.fadd(_product_and_sum(model, o, a, b, c), c, NEAREST)
    return ite(floats.is_zero(a) | floats.is_zero(b), right, twice)


def _only_normal(model: Opcode, o: Context, a: Term, count: Term) -> Term:
    wide = converted(a, max(a.width, 32), NEAREST)
    scaled = floats.fscale(wide, resize(count, 32, signed=True), NEAREST)
    is_normal = floats.is_finite(scaled) & ~floats.is_zero(scaled) & ~floats.is_denormal(scaled)
    zero = ite(sign_of(wide), const(FORMATS[wide.width].sign, wide.width), 0)
    return stored_float(ite(is_normal, scaled, zero), a.width, o.mode)


def _overflows_single(model: Opcode, o: Context, a: Term) -> Any:
    right: Any = model.meaning(o, a)
    if a.width < 64:
        return right
    return ite(floats.flt(floats.fabs(a), floats.number(2.0**128, 64)), right, converted(a, 16, NEAREST))


def _at_width(width: int, applies: Callable[[int], bool], model: Opcode, o: Context, *operands: Term) -> Any:
    """The model with its unsized integers at another width."""
    size = operands[0].width
    if not applies(size):
        return model.meaning(o, *operands)
    pairs = zip(model.inputs, operands, strict=True)
    result: Any = model.meaning(
        o, *(x if kind.size else resize(x, width, kind.base == "int") for kind, x in pairs)
    )
    return result if model.output.size else resize(result, size, model.output.base == "int")


def _low_word_field(model: Opcode, o: Context, a: Term, offset: Term, bits: Term) -> Any:
    if a.width == 64:
        o.undefined_if(~eq(bits, 0) & (~ult(offset, 32) | eq(bits, 64)))
    return model.meaning(o, a & 0xFFFFFFFF, offset, bits)


def _unchecked_field(model: Opcode, o: Context, base: Term, insert: Term, field: list[Term]) -> Term:
    offset, bits = field
    o.undefined_if(~ult(offset, 32) | ~ult(bits, 64))
    mask = ~(const(-1, 32) << bits) << offset
    return resize(select_bits(mask, resize(insert, 32) << offset, resize(base, 32)), base.width)


def _wrapped_index(piece: int, model: Opcode, o: Context, a: Term, index: Term) -> Any:
    return model.meaning(o, a, index if a.width < 32 else index * piece >> (piece.bit_length() - 1))


_STEPWISE = r"frcp|frsq|fsqrt|fdiv|ffract|fmod|frem|flrp|fsum\d|fdot\d+(_replicated)?|fdph(_replicated)?"
_FUNCTIONS = r"fsin|fcos|fpow|fexp2|flog2"
_CONVERSIONS = r"[iu]2f(32|64)|(un)?pack_[su]norm_\dx\d+|pack_half_2x16(_split)?"
_SINGLE = "uses single precision at 64 bits"
_SCALED = "rounds the scaled argument and the result to single precision"
_THROUGH_DOUBLE = "under rtz, rounds a 32-bit sum to the nearest double first"
_TEMPORARIES = "uses 32-bit temporaries"
_INDEX = "lets a huge index wrap into range"

FOLDER_FAULTS = [
    FolderFault(
        f"{_STEPWISE}|{_CONVERSIONS}", "rounds to nearest under rtz", partial(_computed_in, {16: 32})
    ),
    FolderFault(_FUNCTIONS, "rounds a half twice, and to nearest under rtz", partial(_computed_in, {16: 32})),
    FolderFault("fexp2|flog2", _SINGLE, partial(_computed_in, {64: 32})),
    FolderFault("fmod", _SINGLE, partial(_quotient_in_single, DOWN)),
    FolderFault("frem", _SINGLE, partial(_quotient_in_single, TOWARD_ZERO)),
    FolderFault("fsin_(normalized_2_pi|amd|r600)", _SCALED, partial(_scaled_in_single, "sin", 6.2831853)),
    FolderFault("fcos_(normalized_2_pi|amd|r600)", _SCALED, partial(_scaled_in_single, "cos", 6.2831853)),
    FolderFault("fsin_agx", _SCALED, partial(_scaled_in_single, "sin", 6.2831853 / 4)),
    FolderFault("fsin_mdg", _SCALED, partial(_scaled_in_single, "sin", math.pi)),
    FolderFault("fcos_mdg", _SCALED, partial(_scaled_in_single, "cos", math.pi)),
    FolderFault("ffma|ffma_weak", "rounds a half twice", _fused_half),
    FolderFault("fadd", _THROUGH_DOUBLE, lambda model, o, a, b: _sum_through_double(o, a, b)),
    FolderFault("fsub", _THROUGH_DOUBLE, lambda model, o, a, b: _sum_through_double(o, a, floats.fneg(b))),
    FolderFault("fmad", _THROUGH_DOUBLE, _product_and_sum),
    FolderFault("fmadz", "under rtz, adds its third operand twice", _adds_twice),
    FolderFault("ldexp|ldexp16_pan", "turns every result that is not normal into zero", _only_normal),
    FolderFault("fisnormal", "is true for a denormal half", partial(_computed_in, {16: 32})),
    FolderFault("f2f16|f2f16_rtz", "rounds a double of 2^128 or more to infinity", _overflows_single),
    FolderFault(
        "f2f16_r[ud]", "rounds a double to the nearest single first", partial(_computed_in, {64: 32})
    ),
    FolderFault(
        "ishl|ushr|urol|uror|sh[lr][gm]_ir3",
        "masks the count with 7 at 1 bit",
        partial(_at_width, 8, lambda size: size == 1),
    ),
    FolderFault("ufind_msb_rev", "sees only the low word", partial(_at_width, 32, lambda size: size == 64)),
    FolderFault("ibitfield_extract", _TEMPORARIES, partial(_at_width, 32, lambda size: size == 64)),
    FolderFault("ubitfield_extract", _TEMPORARIES, _low_word_field),
    FolderFault("bitfield_insert", _TEMPORARIES, partial(_at_width, 32, lambda size: True)),
    FolderFault("bitfield_insert_etna", f"{_TEMPORARIES}, and checks no range", _unchecked_field),
    FolderFault("(extract|insert)_[iu]8", _INDEX, partial(_wrapped_index, 8)),
    FolderFault("(extract|insert)_[iu]16", _INDEX, partial(_wrapped_index, 16)),
    FolderFault("imadsh_mix16", "loses the product", lambda model, o, a, b, c: c),
    FolderFault(
        "[iu]add_sat|isub_sat|uadd_carry",
        "never saturates or carries below 32 bits",
        partial(_at_width, 32, lambda size: size < 32),
        before=(26, 2),
    ),
    FolderFault(
        "unpack_[su]norm_2x16",
        "gives 0 for y",
        lambda model, o, a: model.meaning(_to_nearest(o), a & 0xFFFF),
        before=(26, 2),
    ),
]


def in_c_arithmetic(opcode: Opcode) -> Opcode:
    """The opcode as plain C would compute it: to nearest in every mode, and a half as a single."""
    return replace(opcode, meaning=partial(_computed_in, {16: 32}, opcode))


@cache
def faulty_forms(model: Opcode, release: Release) -> list[tuple[str, Opcode]]:
    """The opcode as each fault that the release may have makes it."""
    return [
        (fault.says, replace(model, meaning=partial(fault.meaning, model)))
        for fault in FOLDER_FAULTS
        if re.fullmatch(fault.opcodes, model.name) and not release.has_reached(fault.before)
    ]
