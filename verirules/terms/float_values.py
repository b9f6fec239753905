"""The value of each float operation that rounds, on NumPy arrays of bit patterns.

NumPy supplies rounding to nearest and every special case. Other roundings and the fused add are computed
exactly in integers.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .formats import FORMATS, NEAREST, TOWARD_ZERO
from .graph import Term

Bits = NDArray[np.uint64]
Doubles = NDArray[np.float64]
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


def _arithmetic(term: Term, operands: list[Doubles]) -> Bits:
    nearest, exact = _ARITHMETIC[term.op]
    doubles = nearest(*operands)
    bits = encode(doubles, term.width)
    if term.param == NEAREST and term.op != "ffma":
        return bits
    inexact = np.logical_and.reduce([np.isfinite(operand) for operand in operands])
    if term.param == TOWARD_ZERO and term.width < 64 and term.op != "ffma":
        # The double tells which way the nearest value lies, unless the two are equal.
        inexact &= decode(bits, term.width) == doubles
        bits = _toward_zero(bits, doubles, term.width)
        if term.op in ("fmul", "fconvert") or (term.op, term.width) == ("fadd", 16):
            return bits  # the double is exact
    for operand in operands[:2]:
        inexact &= operand > 0 if term.op == "fsqrt" else operand != 0
    round_, rounding, ratio = FORMATS[term.width].round, term.param, float.as_integer_ratio
    columns = [map(ratio, operand[inexact].tolist()) for operand in operands]
    bits[inexact] = [round_(top, bottom, rounding) for top, bottom in map(exact, *columns)]
    return bits


def _from_integer(term: Term, bits: Bits) -> Bits:
    spare = 64 - term.args[0].width
    values = (bits << spare).view(np.int64) >> spare if term.op == "from_int" else bits
    if term.param == NEAREST and (term.args[0].width <= 53 or term.width != 32):
        return encode(values.astype(np.float64), term.width)
    round_ = FORMATS[term.width].round
    return np.array([round_(value, 1, term.param) for value in values.tolist()], np.uint64)


def apply(term: Term, operands: list[Bits]) -> Bits:
    if term.op in ("from_int", "from_uint"):
        return _from_integer(term, operands[0])
    values = [decode(bits, arg.width) for bits, arg in zip(operands, term.args, strict=True)]
    if term.op in _FUNCTIONS:
        doubles = _FUNCTIONS[term.op](*values)
        bits = encode(doubles, term.width)
        return _toward_zero(bits, doubles, term.width) if term.param == TOWARD_ZERO else bits
    return _arithmetic(term, values)
