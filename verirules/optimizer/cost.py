"""How many ALU instructions a program has, and what they cost.

The weights are issue cycles for each lane on AMD's RDNA, from the table in Mesa's aco_statistics.cpp: 1 for
most instructions, 2 for 64-bit integers, 4 for 32-bit integer multiplies and transcendental functions, and 16
for doubles. What the hardware lacks costs as much as its usual expansion. Copies are free and not counted.
Each of ACO's scalar instructions costs 1, however many of its results are used.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from ..ir.pairs import pairs
from ..ir.program import COPIES, OPAQUE_ALU, Function
from ..opcodes.opcode import Opcode
from ..opcodes.scalar import SCALAR

_SLOW = 4
_DOUBLE = 16
_DIVISION = 34  # the sum over the sequence in nir_lower_idiv.c
_WEIGHTS = {
    **dict.fromkeys(("imul", "amul", "imul_high", "umul_high"), _SLOW),
    **dict.fromkeys(("frcp", "frsq", "fsqrt", "fexp2", "flog2", "fsin", "fcos"), _SLOW),
    "fdiv": _SLOW + 1,
    "fpow": 2 * _SLOW + 1,
    **dict.fromkeys(("fmod", "frem"), _SLOW + 3),
    "flrp": 2,
    "udiv": _DIVISION,
    "umod": _DIVISION - 2,
    **dict.fromkeys(("idiv", "irem", "imod"), _DIVISION + 6),
}


class Size(NamedTuple):
    instructions: int
    cost: int
    selects: int = 0  # ACO's s_cselect


@cache
def weight(opcode: Opcode, size: int) -> int:
    """For one lane. `size` is the largest among the first operand and the result."""
    plain = opcode.inputs[0].lanes if opcode.name.startswith("fdot") else _WEIGHTS.get(opcode.name, 1)
    if size < 64:
        return plain
    return _DOUBLE * -(-plain // _SLOW) if opcode.float_sizes(size) else plain * (2 if plain == 1 else _SLOW)


def measure(functions: Iterable[Function]) -> Size:
    count = cost = selects = 0
    for function in functions:
        has_scalars = False
        for value in function.instructions():
            if value.op in SCALAR:
                has_scalars = True
                count += 1
                cost += 1
                selects += value.op.startswith("s_cselect")
            elif value.opcode and value.op not in COPIES:
                count += 1
                cost += value.lanes * weight(value.opcode, max(value.size, value.operands[0].size))
            elif value.op == OPAQUE_ALU:
                count += 1
                cost += (
                    max(value.lanes, 1) * _SLOW
                )  # these are mostly exp, log, normalize and matrix products
        shared = len(pairs(function)) if has_scalars else 0
        count, cost = count - shared, cost - shared
    return Size(count, cost, selects)
