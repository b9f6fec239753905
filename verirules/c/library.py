"""The types, constants, macros and helpers of C and of Mesa that a `when` clause may use."""

import math
from collections.abc import Callable
from functools import partial

from ..terms import floats
from ..terms.counting import highest_bit, lowest_bit, popcount
from ..terms.graph import Term, eq, resize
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
    unary,
)

_WIDTHS = (8, 16, 32, 64)

TYPES = {
    **{f"{base}{bits}_t": CType(base, bits) for base in ("int", "uint") for bits in _WIDTHS},
    **{"bool": BOOL, "int": INT, "unsigned": UNSIGNED, "unsigned int": UNSIGNED},
    **{"long long": INT64, "unsigned long long": UINT64, "float": FLOAT, "double": DOUBLE},
}

CONSTANTS = {
    "true": integer(1),
    "false": integer(0),
    "INFINITY": CValue(floats.number(math.inf, 32), "float"),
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


def _function(parameter: CType, result: CType, body: Callable[[Term], Term]) -> Callable[[CValue], CValue]:
    """A function of one argument. As in C, the argument is cut to the type of the parameter."""

    def call(argument: CValue) -> CValue:
        argument = convert(argument, parameter)
        return CValue(body(argument.term), result.base, argument.undefined)

    return call


def _for_width(kind: CType, tag: str) -> dict[str, Callable[..., CValue]]:
    of_bits = partial(_function, kind)
    return {
        f"BITFIELD{tag}_BIT": partial(_bit, kind),
        f"BITFIELD{tag}_MASK": partial(_mask, kind),
        f"BITFIELD{tag}_RANGE": partial(_range, kind),
        f"util_bitcount{tag}": of_bits(UNSIGNED, lambda a: resize(popcount(a), 32)),
        f"util_last_bit{tag}": of_bits(UNSIGNED, lambda a: highest_bit(a, 32) + 1),
        f"util_logbase2{tag and '_64'}": of_bits(kind, lambda a: highest_bit(a | 1, a.width)),
        f"util_is_power_of_two_or_zero{tag}": of_bits(BOOL, lambda a: eq(a & (a - 1), 0)),
        f"util_is_power_of_two_nonzero{tag}": of_bits(BOOL, lambda a: ~eq(a, 0) & eq(a & (a - 1), 0)),
        f"ffs{tag and 'll'}": of_bits(INT, lambda a: lowest_bit(a, 32) + 1),
    }


FUNCTIONS: dict[str, Callable[..., CValue]] = {
    **MODE_QUERIES,
    **_for_width(UNSIGNED, ""),
    **_for_width(UINT64, "64"),
    "u_uintN_max": partial(_greatest, UINT64),
    "u_intN_max": partial(_greatest, INT64),
    "u_intN_min": lambda bits: unary("~", _greatest(INT64, bits)),
    "MIN2": lambda a, b: select(binary("<", a, b), a, b),
    "MAX2": lambda a, b: select(binary(">", a, b), a, b),
    "fabs": _function(DOUBLE, DOUBLE, floats.fabs),
    "isnan": _function(DOUBLE, BOOL, floats.is_nan),
    "isfinite": _function(DOUBLE, BOOL, floats.is_finite),
}
