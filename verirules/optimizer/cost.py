"""How many ALU instructions a program has, and what they cost.

The weights are those of `synthesis/cost.py`. Copies are free and not counted.
Each of ACO's scalar instructions costs 1, however many of its results are used.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ..ir.pairs import pairs
from ..ir.program import COPIES, OPAQUE_ALU, Function
from ..opcodes.scalar import SCALAR
from ..synthesis.cost import SLOW, weight


class Size(NamedTuple):
    instructions: int
    cost: int
    selects: int = 0  # ACO's s_cselect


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
                cost += max(value.lanes, 1) * SLOW  # these are mostly exp, log, normalize and matrix products
        shared = len(pairs(function)) if has_scalars else 0
        count, cost = count - shared, cost - shared
    return Size(count, cost, selects)
