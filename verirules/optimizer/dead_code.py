"""Removing what nothing depends on."""

from ..ir.program import COPIES, FIXED, Function, Instruction


def remove(instruction: Instruction, function: Function) -> None:
    """It stays in its block's list until that is rebuilt."""
    function.changed |= instruction.opcode is not None and instruction.op not in COPIES
    instruction.detach()


def _is_removable(instruction: Instruction) -> bool:
    return instruction.op not in FIXED and instruction.block is not None and instruction.block.is_reachable


def _remove_unused(function: Function) -> None:
    stack = [x for block in function.order for x in block.instructions if not x.users and x.op not in FIXED]
    while stack:
        value = stack.pop()
        if not value.users and _is_removable(value):
            remove(value, function)
            stack += value.operands


def _remove_cycles(function: Function) -> None:
    """Round a loop, values can keep each other in use. What is left has a user that stays."""
    movable = {x for block in function.order for x in block.instructions if x.block and x.op not in FIXED}
    stack = [value for value in movable if not movable.issuperset(value.users)]
    movable.difference_update(stack)
    while stack:
        for operand in stack.pop().operands:
            if operand in movable:
                movable.remove(operand)
                stack.append(operand)
    for value in movable:
        remove(value, function)


def remove_dead(function: Function) -> None:
    """Drop all that nothing fixed depends on, cycles of phis included."""
    if any(successor.first <= block.first for block in function.order for successor in block.successors):
        _remove_cycles(function)
    else:
        _remove_unused(function)
    for block in function.order:
        block.instructions = [instruction for instruction in block.instructions if instruction.block]
