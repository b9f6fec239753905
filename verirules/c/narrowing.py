"""C computes narrow floats in a wider type. Where rounding twice changes nothing, this rounds once."""

from collections.abc import Callable

from ..terms import floats
from ..terms.formats import FORMATS, NEAREST, TOWARD_ZERO
from ..terms.graph import Term

_OPERATIONS: dict[str, Callable[..., Term]] = {
    "fadd": floats.fadd,
    "fmul": floats.fmul,
    "fdiv": floats.fdiv,
    "fsqrt": floats.fsqrt,
    "ffma": floats.ffma,
}


def _fits(a: Term, width: int) -> bool:
    """Whether every value of `a` is a float of that width."""
    if a.op == "fneg":
        return _fits(a.args[0], width)
    if a.value is not None:
        return floats.fconvert(floats.fconvert(a, width, NEAREST), a.width, NEAREST) is a
    return a.op == "fconvert" and a.args[0].width <= width


def _once_is_enough(a: Term, width: int, rounding: str) -> bool:
    """For an operation whose operands fit the width."""
    if a.op == "fmul" or (a.op == "fadd" and (a.width, width) == (64, 16)):
        return True  # the wide result is exact
    if a.param == rounding == TOWARD_ZERO:
        return True
    # Figueroa, "When is double rounding innocuous?": twice the precision and two more bits suffice.
    has_room = FORMATS[a.width].fraction_bits + 1 >= 2 * (FORMATS[width].fraction_bits + 1) + 2
    return a.param == rounding == NEAREST and a.op != "ffma" and has_room


def converted(a: Term, width: int, rounding: str) -> Term:
    """The same value as `fconvert` gives."""
    if width < a.width and rounding in (NEAREST, TOWARD_ZERO):
        if a.op == "fneg":
            return floats.fneg(converted(a.args[0], width, rounding))
        if a.op == "fconvert" and a.param == rounding == TOWARD_ZERO:
            return converted(a.args[0], width, rounding)
        if (
            a.op in _OPERATIONS
            and all(_fits(x, width) for x in a.args)
            and _once_is_enough(a, width, rounding)
        ):
            return _OPERATIONS[a.op](*(floats.fconvert(x, width, NEAREST) for x in a.args), rounding)
    return floats.fconvert(a, width, rounding)
