"""The shapes that lemmas are stated for."""

from collections.abc import Iterable
from itertools import permutations, product

from ...terms.formats import DOWN, FORMATS, NEAREST, TOWARD_ZERO, UP
from .schema import ANY, Case, Operation

MODES = (NEAREST, TOWARD_ZERO)
DIRECTIONS = (*MODES, UP, DOWN)
_OPERAND_COUNTS = {"fadd": 2, "fmul": 2, "fdiv": 2, "pow": 2, "ffma": 3}


def float_operation(op: str, width: int, rounding: str) -> Operation:
    if op in ("from_int", "from_uint"):
        return Operation(op, width, (ANY,), rounding)
    if op == "fscale":
        return Operation(op, width, (width, 32), rounding)
    return Operation(op, width, (width,) * _OPERAND_COUNTS.get(op, 1), rounding)


def float_operations(*ops: str, roundings: Iterable[str] = MODES) -> list[Operation]:
    return [float_operation(*shape) for shape in product(ops, FORMATS, roundings)]


def conversions(roundings: Iterable[str] = DIRECTIONS) -> list[Operation]:
    return [
        Operation("fconvert", width, (source,), rounding)
        for (width, source), rounding in product(permutations(FORMATS, 2), roundings)
    ]


def integer_operation(op: str) -> Operation:
    return Operation(op, ANY, (ANY, ANY))


def one_of(shapes: Iterable[Operation]) -> list[Case]:
    return [(shape,) for shape in shapes]


def two_of(shapes: Iterable[Operation]) -> list[Case]:
    """Two operations of the same shape."""
    return [(shape, shape) for shape in shapes]
