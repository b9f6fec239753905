"""Finding the values that one scalar instruction computes together: a result and its SCC."""

from ..opcodes.scalar import RESULT_OF, SCC_OF
from .program import Function, Instruction


def _computation(value: Instruction) -> tuple[object, ...]:
    assert value.opcode
    operands = value.operands
    if value.opcode.commutative:
        operands = [*sorted(operands[:2], key=id), *operands[2:]]
    return RESULT_OF.get(value.op, value.op), *operands


def pairs(function: Function) -> dict[Instruction, Instruction]:
    """For each value that needs no instruction of its own, the earlier one that is computed with it."""
    found = {}
    single: dict[tuple[object, ...], Instruction] = {}
    for block in function.order:
        for value in block.instructions:
            if value.op in SCC_OF or value.op in RESULT_OF:
                key = _computation(value)
                first = single.pop(key, None)
                if first and first.op != value.op and first.block and first.block.dominates(block):
                    found[value] = first
                else:
                    single[key] = value
    return found
