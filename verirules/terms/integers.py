"""The value of each bit-vector operation, for Python integers and NumPy arrays alike.

Branches are written as products with a truth value so that one formula serves both.
"""

from collections.abc import Callable
from typing import Any


def mask(width: int) -> int:
    return (1 << width) - 1


def signed(value: int, width: int) -> int:
    return value - ((value >> (width - 1)) << width)


def _sign_fill(value: Any, width: int, to_width: int) -> Any:
    return (value >> (width - 1)) * mask(to_width)


def _shift_right(width: int, value: Any, count: Any) -> Any:
    return (value >> (count % width)) * (count < width)


def _shift_right_signed(width: int, value: Any, count: Any) -> Any:
    fill = _sign_fill(value, width, width)
    return _shift_right(width, value ^ fill, count) ^ fill


# Each takes the width of the last operand, the result's width, the parameter and the operands.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "not": lambda w, r, p, a: a ^ mask(w),
    "neg": lambda w, r, p, a: ((a ^ mask(w)) + 1) & mask(w),
    "and": lambda w, r, p, a, b: a & b,
    "or": lambda w, r, p, a, b: a | b,
    "xor": lambda w, r, p, a, b: a ^ b,
    "add": lambda w, r, p, a, b: (a + b) & mask(w),
    "mul": lambda w, r, p, a, b: (a * b) & mask(w),
    "udiv": lambda w, r, p, a, b: a // (b + (b == 0)) * (b != 0),
    "urem": lambda w, r, p, a, b: a % (b + (b == 0)),
    "shl": lambda w, r, p, a, b: ((a << (b % w)) & mask(w)) * (b < w),
    "lshr": lambda w, r, p, a, b: _shift_right(w, a, b),
    "ashr": lambda w, r, p, a, b: _shift_right_signed(w, a, b),
    "eq": lambda w, r, p, a, b: a == b,
    "ult": lambda w, r, p, a, b: a < b,
    "slt": lambda w, r, p, a, b: (a ^ (1 << (w - 1))) < (b ^ (1 << (w - 1))),
    "ite": lambda w, r, p, c, a, b: b ^ ((a ^ b) * c),
    "extract": lambda w, r, p, a: (a >> p) & mask(r),
    "concat": lambda w, r, p, high, low: (high << w) | low,
    "sext": lambda w, r, p, a: a | (_sign_fill(a, w, r) & (mask(r) ^ mask(w))),
}
