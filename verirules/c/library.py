"""The types, constants, macros and helpers of C and of Mesa that need no tree to be known."""

import math
from collections.abc import Callable
from functools import partial

from ..terms import floats
from ..terms.counting import highest_bit, lowest_bit, popcount
from ..terms.formats import FORMATS
from ..terms.graph import const, eq, resize
from .float_library import CONVERSIONS, LIBM, SOFT_FLOAT
from .mode_queries import MODE_QUERIES
from .values import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    INT64,
    UINT64,
    UNSIGNED,
    CType,
    CValue,
    binary,
    convert,
    integer,
    select,
    typed_function,
    unary,
)

_WIDTHS = (8, 16, 32, 64)

TYPES = {
    **{f"{base}{bits}_t": CType(base, bits) for base in ("int", "uint") for bits in _WIDTHS},
    **{"bool": BOOL, "int": INT, "unsigned": UNSIGNED, "unsigned int": UNSIGNED},
    **{"long long": INT64, "unsigned long long": UINT64, "float": FLOAT, "double": DOUBLE},
    **{"long": INT64, "long int": INT64, "unsigned long": UINT64, "size_t": UINT64, "signed": INT},
    **{"short": CType("int", 16), "unsigned short": CType("uint", 16), "_Bool": BOOL},
    **{"signed char": CType("int", 8), "unsigned char": CType("uint", 8)},
}


def usual_spelling(words: list[str]) -> str:
    """`long unsigned int` is `unsigned long`."""
    if "long" in words or "short" in words:
        words = [word for word in words if word not in ("int", "signed")]
    elif "int" in words:
        words = [word for word in words if word != "signed"]
    return " ".join(sorted(words, key=lambda word: word not in ("signed", "unsigned")))


CONSTANTS = {
    "true": integer(1),
    "false": integer(0),
    "INFINITY": CValue(floats.number(math.inf, 32), "float"),
    "NAN": CValue(floats.number(math.nan, 32), "float"),
    "FLT_MIN": CValue(floats.number(2.0**-126, 32), "float"),
    "FLT_MAX": CValue(const(FORMATS[32].largest, 32), "float"),
    "DBL_MIN": CValue(floats.number(2.0**-1022, 64), "float"),
    "DBL_MAX": CValue(const(FORMATS[64].largest, 64), "float"),
    "M_PI": CValue(floats.number(math.pi, 64), "float"),
    "INT_MAX": integer((1 << 31) - 1),
    "INT_MIN": integer(-1 << 31),
    "UINT_MAX": integer(-1, UNSIGNED),
    **{f"INT{n}_MAX": integer((1 << (n - 1)) - 1, INT64 if n > 32 else INT) for n in _WIDTHS},
    **{f"INT{n}_MIN": integer(-1 << (n - 1), INT64 if n > 32 else INT) for n in _WIDTHS},
    **{f"UINT{n}_MAX": integer((1 << n) - 1, {32: UNSIGNED, 64: UINT64}.get(n, INT)) for n in _WIDTHS},
}


def _bit(kind: CType, index: CValue) -> CValue:
    return binary("<<", integer(1, kind), index)


def _mask(kind: CType, count: CValue) -> CValue:
    partial_mask = binary("-", _bit(kind, binary("&", count, integer(kind.width - 1))), integer(1))
    return select(binary("==", count, integer(kind.width)), integer(-1, kind), partial_mask)


def _range(kind: CType, start: CValue, count: CValue) -> CValue:
    return binary("&", _mask(kind, binary("+", start, count)), unary("~", _mask(kind, start)))


def _greatest(kind: CType, bits: CValue) -> CValue:
    every = integer((1 << (63 if kind == INT64 else 64)) - 1, kind)
    return binary(">>", every, binary("-", integer(64), convert(bits, UNSIGNED)))


def _count_zeros(kind: CType, from_top: bool, a: CValue) -> CValue:
    a = convert(a, kind)
    count = (kind.width - 1) - highest_bit(a.term, 32) if from_top else lowest_bit(a.term, 32)
    return CValue(count, "int", a.undefined | eq(a.term, 0))


def _built_in(kind: CType, tag: str) -> dict[str, Callable[..., CValue]]:
    first_set = typed_function([kind], INT, lambda a: lowest_bit(a, 32) + 1)
    return {
        f"ffs{tag}": first_set,
        f"__builtin_ffs{tag}": first_set,
        f"__builtin_popcount{tag}": typed_function([kind], INT, lambda a: resize(popcount(a), 32)),
        f"__builtin_clz{tag}": partial(_count_zeros, kind, True),
        f"__builtin_ctz{tag}": partial(_count_zeros, kind, False),
    }


def _absolute(kind: CType, a: CValue) -> CValue:
    a = convert(a, kind)
    return select(binary("<", a, integer(0)), unary("-", a), a)


def _clamp(a: CValue, least: CValue, greatest: CValue) -> CValue:
    return select(binary(">", a, least), select(binary(">", a, greatest), greatest, a), least)


def _for_width(kind: CType, tag: str) -> dict[str, Callable[..., CValue]]:
    of_bits = partial(typed_function, [kind])
    return {
        f"BITFIELD{tag}_BIT": partial(_bit, kind),
        f"BITFIELD{tag}_MASK": partial(_mask, kind),
        f"BITFIELD{tag}_RANGE": partial(_range, kind),
        f"util_bitcount{tag}": of_bits(UNSIGNED, lambda a: resize(popcount(a), 32)),
        f"util_last_bit{tag}": of_bits(UNSIGNED, lambda a: highest_bit(a, 32) + 1),
        f"util_logbase2{tag and '_64'}": of_bits(kind, lambda a: highest_bit(a | 1, a.width)),
        f"util_is_power_of_two_or_zero{tag}": of_bits(BOOL, lambda a: eq(a & (a - 1), 0)),
        f"util_is_power_of_two_nonzero{tag}": of_bits(BOOL, lambda a: ~eq(a, 0) & eq(a & (a - 1), 0)),
    }


FUNCTIONS: dict[str, Callable[..., CValue]] = {
    **LIBM,
    **_built_in(UNSIGNED, ""),
    **_built_in(UINT64, "l"),
    **_built_in(UINT64, "ll"),
    "INT64_C": lambda value: convert(value, INT64),
    "UINT64_C": lambda value: convert(value, UINT64),
    "abs": partial(_absolute, INT),
    "labs": partial(_absolute, INT64),
    "llabs": partial(_absolute, INT64),
    "__builtin_expect": lambda value, expected: convert(value, INT64),
    # Mesa's own. Where a tree is read, its definitions of the last ones outrank these.
    **MODE_QUERIES,
    **SOFT_FLOAT,
    **CONVERSIONS,
    **_for_width(UNSIGNED, ""),
    **_for_width(UINT64, "64"),
    "u_uintN_max": partial(_greatest, UINT64),
    "u_intN_max": partial(_greatest, INT64),
    "u_intN_min": lambda bits: unary("~", _greatest(INT64, bits)),
    "MIN2": lambda a, b: select(binary("<", a, b), a, b),
    "MAX2": lambda a, b: select(binary(">", a, b), a, b),
    "CLAMP": _clamp,
}
