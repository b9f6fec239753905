"""Copying a function, so that rules can be tried on it."""

from dataclasses import replace

from ..ir.program import Block, Function, Instruction


def cloned(function: Function) -> Function:
    blocks = {block: Block(block.name) for block in function.blocks}
    values: dict[Instruction, Instruction] = {}
    for old in function.instructions():
        new = values[old] = Instruction(old.op, old.size, old.lanes, [], old.swizzles, old.flags, old.origin)
        new.value = old.value
    for block, twin in blocks.items():
        twin.predecessors = [blocks[other] for other in block.predecessors]
        twin.successors = [blocks[other] for other in block.successors]
        twin.dominator = block.dominator and blocks[block.dominator]
        twin.first, twin.last = block.first, block.last
        for old in block.instructions:
            values[old].operands = [values[operand] for operand in old.operands]
            twin.append(values[old])
    return replace(function, blocks=list(blocks.values()), order=[blocks[x] for x in function.order])
