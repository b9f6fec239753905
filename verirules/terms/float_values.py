"""The value of each float operation that rounds, on NumPy arrays of bit patterns.

NumPy supplies rounding to nearest and every special case. Other roundings and the fused add come from the
sign of a double's error where that is known, and are computed exactly in integers elsewhere.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .formats import FORMATS, NEAREST, TOWARD_ZERO
from .graph import Term
from .integers import mask

Bits = NDArray[np.uint64]
Doubles = NDArray[np.float64]
Rows = NDArray[np.bool_]
Ratio = tuple[int, int]

_TYPES: dict[int, tuple[Any, Any]] = {
    16: (np.uint16, np.float16),
    32: (np.uint32, np.float32),
    64: (np.uint64, np.float64),
}


def decode(bits: Bits, width: int) -> Doubles:
    integer, real = _TYPES[width]
    values: Doubles = bits.astype(integer).view(real).astype(np.float64)
    return values


def encode(values: Doubles, width: int) -> Bits:
    integer, real = _TYPES[width]
    bits: Bits = values.astype(real).view(integer).astype(np.uint64)
    bits[np.isnan(values)] = FORMATS[width].nan
    return bits


def _sum(a: Ratio, b: Ratio) -> Ratio:
    return a[0] * b[1] + b[0] * a[1], a[1] * b[1]


def _product(a: Ratio, b: Ratio) -> Ratio:
    return a[0] * b[0], a[1] * b[1]


def _root(a: Ratio) -> Ratio:
    """A ratio that rounds as the square root does: 64 extra bits, then one that says "and a little"."""
    scaled = (a[0] * a[1]) << 128
    root = math.isqrt(scaled)
    little = 0 if root * root == scaled else 1
    return 2 * root + little, a[1] << 65


def _fused_special_cases(a: Doubles, b: Doubles, c: Doubles) -> Doubles:
    # A finite product that overflows in doubles must not cancel an infinite addend.
    return np.where(np.isinf(c) & np.isfinite(a) & np.isfinite(b), c, a * b + c)


# Doubles hold more than twice the bits of the narrower formats, so rounding through them is harmless.
_ARITHMETIC: dict[str, tuple[Callable[..., Doubles], Callable[..., Ratio]]] = {
    "fadd": (np.add, _sum),
    "fmul": (np.multiply, _product),
    "fdiv": (np.divide, lambda a, b: (a[0] * b[1] * (1 if b[0] > 0 else -1), a[1] * abs(b[0]))),
    "fsqrt": (np.sqrt, _root),
    "ffma": (_fused_special_cases, lambda a, b, c: _sum(_product(a, b), c)),
    "fconvert": (lambda a: a, lambda a: a),
}
_FUNCTIONS: dict[str, Callable[..., Doubles]] = {
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "exp2": np.exp2,
    "log2": np.log2,
    "pow": lambda a, b: np.where((b == 0) | (a == 1), 1.0, np.power(a, b)),
}


def _toward_zero(nearest: Bits, doubles: Doubles, width: int) -> Bits:
    went_outward = np.abs(decode(nearest, width)) > np.abs(doubles)
    return np.where(went_outward, nearest - 1, nearest)


def _error_of_sum(a: Doubles, b: Doubles) -> Doubles:
    """What a + b is more than its nearest double (Dekker's sum)."""
    larger_first = np.abs(a) >= np.abs(b)
    large, small = np.where(larger_first, a, b), np.where(larger_first, b, a)
    error: Doubles = small - ((large + small) - large)
    return error


def _halves(a: Doubles) -> tuple[Doubles, Doubles]:
    """Two numbers of 26 digits that add up to `a` (Veltkamp's split)."""
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def _error_of_product(a: Doubles, b: Doubles) -> Doubles:
    """It has the sign of what a * b is more than its nearest double, if that is normal (Dekker's product)."""
    a, b = np.frexp(a)[0], np.frexp(b)[0]
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    error: Doubles = (a_high * b_high - a * b) + a_high * b_low + a_low * b_high + a_low * b_low
    return error


def _round(doubles: Doubles, error: Doubles, width: int, rounding: str) -> Bits:
    """A number that was rounded to a double, with an error of this sign, to the nearest or toward zero."""
    if (width, rounding) != (64, NEAREST):
        is_off = np.isfinite(doubles) & (error != 0)
        went_outward = is_off & (np.signbit(error) != np.signbit(doubles))
        inward = doubles.view(np.uint64) - went_outward
        # With its last bit set, an inexact double lies on the same side of each narrower float and midpoint.
        doubles = (inward if width == 64 else inward | is_off).view(np.float64)
    bits = encode(doubles, width)
    return _toward_zero(bits, doubles, width) if rounding == TOWARD_ZERO else bits


def _through_doubles(term: Term, operands: list[Doubles], doubles: Doubles) -> tuple[Bits, Rows | bool]:
    """The results, and the rows in which they are sure."""
    op, width, rounding = term.op, term.width, term.param
    if rounding not in (NEAREST, TOWARD_ZERO) or (op, width) == ("ffma", 64):
        return encode(doubles, width), False
    if op == "ffma":  # the product is exact
        return _round(doubles, _error_of_sum(operands[0] * operands[1], operands[2]), width, rounding), True
    if rounding == NEAREST:
        return encode(doubles, width), True
    if op == "fadd":
        return _round(doubles, _error_of_sum(*operands), width, rounding), np.isfinite(doubles)
    if (op, width) == ("fmul", 64):
        is_normal = np.isfinite(doubles) & (np.abs(doubles) > np.finfo(np.float64).smallest_normal)
        error = np.where(is_normal, _error_of_product(*operands), 0)
        return _round(doubles, error, width, rounding), is_normal
    # A double tells which way the nearest value lies, unless the two are equal. A product is exact.
    bits = encode(doubles, width)
    is_sure = op in ("fmul", "fconvert") or (width < 64 and decode(bits, width) != doubles)
    return _toward_zero(bits, doubles, width), is_sure


def _arithmetic(term: Term, operands: list[Doubles]) -> Bits:
    nearest, exact = _ARITHMETIC[term.op]
    bits, is_sure = _through_doubles(term, operands, nearest(*operands))
    if is_sure is True:
        return bits
    unsure = np.logical_not(is_sure) & np.logical_and.reduce([np.isfinite(operand) for operand in operands])
    for operand in operands[:2]:
        unsure &= operand > 0 if term.op == "fsqrt" else operand != 0
    round_, rounding, ratio = FORMATS[term.width].round, term.param, float.as_integer_ratio
    columns = [map(ratio, operand[unsure].tolist()) for operand in operands]
    bits[unsure] = [round_(top, bottom, rounding) for top, bottom in map(exact, *columns)]
    return bits


def _from_integer(term: Term, bits: Bits) -> Bits:
    spare = 64 - term.args[0].width
    values = (bits << spare).view(np.int64) >> spare if term.op == "from_int" else bits
    if term.param not in (NEAREST, TOWARD_ZERO):
        round_ = FORMATS[term.width].round
        return np.array([round_(value, 1, term.param) for value in values.tolist()], np.uint64)
    high, low = (values >> 32 << 32).astype(np.float64), (values & mask(32)).astype(np.float64)
    return _round(high + low, _error_of_sum(high, low), term.width, term.param)


def apply(term: Term, operands: list[Bits]) -> Bits:
    if term.op in ("from_int", "from_uint"):
        return _from_integer(term, operands[0])
    values = [decode(bits, arg.width) for bits, arg in zip(operands, term.args, strict=True)]
    if term.op in _FUNCTIONS:
        doubles = _FUNCTIONS[term.op](*values)
        bits = encode(doubles, term.width)
        return _toward_zero(bits, doubles, term.width) if term.param == TOWARD_ZERO else bits
    return _arithmetic(term, values)
