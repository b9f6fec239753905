"""Finding the values that one scalar instruction computes together: a result and its SCC."""

from ..opcodes.scalar import RESULT_OF, SCC_OF
from .program import Function, Instruction


def _computation(value: Instruction) -> tuple[object, ...]:
    assert value.opcode
    operands = value.operands
    if value.opcode.commutative:
        operands = [*sorted(operands[:2], key=id), *operands[2:]]
    return RESULT_OF.get(value.op, value.op), value.flags, *operands


def pairs(function: Function) -> dict[Instruction, Instruction]:
    """For each value that needs no instruction of its own, the earlier one that is computed with it."""
    found = {}
    leaders: dict[tuple[object, ...], Instruction] = {}
    for block in function.order:
        for value in block.instructions:
            if value.op in SCC_OF or value.op in RESULT_OF:
                key = _computation(value)
                first = leaders.get(key)
                fits = first and first.op != value.op and first.block and first.block.dominates(block)
                # An unchanged function is written as it was read, so nothing merges there.
                if first and fits and (function.changed or first.origin is value.origin):
                    found[value] = first
                else:
                    leaders[key] = value
    return found
