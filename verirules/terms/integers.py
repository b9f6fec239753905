"""The value of each bit-vector operation, for Python integers and NumPy arrays alike."""

from collections.abc import Callable
from typing import Any


def mask(width: int) -> int:
    return (1 << width) - 1


def signed(value: int, width: int) -> int:
    return value - ((value >> (width - 1)) << width)


def _choose(width: int, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, row by row if the condition is an array."""
    if isinstance(condition, int):
        return yes if condition else no
    import numpy as np

    kind = np.uint64 if width <= 64 else object
    return np.where(condition, np.asarray(yes, kind), np.asarray(no, kind))


def _sign_fill(value: Any, width: int, to_width: int) -> Any:
    return _choose(to_width, value >> (width - 1), mask(to_width), 0)


def _divisor(width: int, value: Any) -> Any:
    return _choose(width, value == 0, 1, value)


def _shift_right(width: int, value: Any, count: Any) -> Any:
    return _choose(width, count < width, value >> (count % width), 0)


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
    "udiv": lambda w, r, p, a, b: _choose(w, b == 0, 0, a // _divisor(w, b)),
    "urem": lambda w, r, p, a, b: a % _divisor(w, b),
    "shl": lambda w, r, p, a, b: _choose(w, b < w, (a << (b % w)) & mask(w), 0),
    "lshr": lambda w, r, p, a, b: _shift_right(w, a, b),
    "ashr": lambda w, r, p, a, b: _shift_right_signed(w, a, b),
    "eq": lambda w, r, p, a, b: a == b,
    "ult": lambda w, r, p, a, b: a < b,
    "slt": lambda w, r, p, a, b: (a ^ (1 << (w - 1))) < (b ^ (1 << (w - 1))),
    "ite": lambda w, r, p, c, a, b: _choose(w, c, a, b),
    "extract": lambda w, r, p, a: (a >> p) & mask(r),
    "concat": lambda w, r, p, high, low: (high << w) | low,
    "sext": lambda w, r, p, a: a | (_sign_fill(a, w, r) & (mask(r) ^ mask(w))),
}
