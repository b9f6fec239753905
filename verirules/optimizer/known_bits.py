"""Which bits of an integer can be one.

The transfer functions use only operators that integers and terms share, so the tests prove these very ones.
"""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

from ..ir.program import CONSTANT, COPIES, Instruction, Swizzle, pick

DEPTH = 6


def _downward(bits: Any) -> Any:
    """The highest one and all bits beneath it."""
    for distance in (1, 2, 4, 8, 16, 32):
        bits |= bits >> distance
    return bits


def _upward(bits: Any) -> Any:
    """The lowest one and all bits above it."""
    return bits | -bits


# From the possible bits of both operands.
OF_TWO: dict[str, Callable[[Any, Any], Any]] = {
    "iand": lambda a, b: a & b,
    **dict.fromkeys(("ior", "ixor", "imin", "imax", "umax"), lambda a, b: a | b),
    "umin": lambda a, b: (a | b) & _downward(a) & _downward(b),
    "iadd": lambda a, b: _upward(a | b) & _downward((a + b) | a | b),
    "isub": lambda a, b: _upward(a | b),
    "imul": lambda a, b: _upward((a & -a) * (b & -b) | 64),  # no condition asks for more zeros
}
# From the possible bits of the first operand and a constant second one. They apply only where SPIR-V also
# defines the result: to a count below the size, and a divisor above zero.
BY_COUNT: dict[str, Callable[[Any, Any], Any]] = {"ishl": lambda a, n: a << n, "ushr": lambda a, n: a >> n}
BY_DIVISOR: dict[str, Callable[[Any, Any], Any]] = {
    "udiv": lambda a, n: _downward(a),
    "umod": lambda a, n: _downward(a) & _downward(n - 1),
}
OF_ONE: dict[str, Callable[[Any], Any]] = {
    "ineg": _upward,
    **{f"{stem}{size}": lambda a: a for stem in ("u2u", "b2i") for size in (8, 16, 32, 64)},
}


def possible_bits(value: Instruction, swizzle: Swizzle, depth: int = DEPTH) -> int:
    """A mask of the bits that are not always zero in the chosen lanes."""
    op, everything = value.op, (1 << value.size) - 1
    if op == CONSTANT:
        return reduce(or_, pick(value.value, swizzle))
    if not depth or value.opcode is None:
        return everything

    def operand(index: int, lanes: Swizzle = swizzle) -> int:
        return possible_bits(value.operands[index], pick(value.swizzles[index], lanes), depth - 1)

    found = everything
    if op in OF_TWO:
        found = OF_TWO[op](operand(0), operand(1))
    elif op in OF_ONE or op == "mov":
        found = OF_ONE[op](operand(0)) if op in OF_ONE else operand(0)
    elif op == "bcsel":
        found = operand(1) | operand(2)
    elif op in COPIES:
        found = reduce(or_, [operand(lane, (0,)) for lane in set(swizzle)])
    elif (op in BY_COUNT or op in BY_DIVISOR) and value.operands[1].op == CONSTANT:
        numbers = set(pick(value.operands[1].value, pick(value.swizzles[1], swizzle)))
        if max(numbers) < value.size if op in BY_COUNT else min(numbers) > 0:
            first, transfer = operand(0), BY_COUNT.get(op) or BY_DIVISOR[op]
            found = reduce(or_, [transfer(first, number) for number in numbers])
    return found & everything
