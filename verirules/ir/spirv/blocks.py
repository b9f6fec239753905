"""A function's blocks and the edges between them."""

from ..program import Block, NotUnderstoodError
from .grammar import EXTENDED, NAMES, Op, Words, id_positions, positions_by_length
from .module import FunctionWords, Module

Contents = dict[
    Block, list[tuple[Words, Words]]
]  # each instruction, with the places of the ids that it reads

_ENDS = """Branch BranchConditional Switch Return ReturnValue Unreachable Kill TerminateInvocation
    IgnoreIntersectionKHR TerminateRayKHR EmitMeshTasksEXT AbortKHR"""
_TERMINATORS = frozenset(getattr(Op, name) for name in _ENDS.split())
_BETWEEN_BLOCKS = frozenset({Op.Line, Op.NoLine, Op.Nop, *EXTENDED})  # debug information


def read_blocks(module: Module, listed: FunctionWords, name: str) -> Contents:
    """Raises NotUnderstoodError if an instruction may read any value, since then none can be changed."""
    contents: Contents = {}
    used, ends = set(), []
    for label, *body in listed.blocks:
        placed = contents[Block(label[1])] = []
        end = None
        for words in body:
            positions = positions_by_length(words[0])
            if positions is None:
                positions = _positions_by_content(module, words)
            placed.append((words, positions))
            for place in positions:
                used.add(words[place])
            if end and words[0] & 0xFFFF not in _BETWEEN_BLOCKS:
                raise module.error(f"block %{label[1]} goes on after its end")
            if words[0] & 0xFFFF in _TERMINATORS:
                end = words
        if end is None:
            raise module.error(f"block %{label[1]} does not end in a branch or a return")
        ends.append(end)
    for missing in used - listed.ids - module.shared_ids:
        raise module.error(f"function {name} uses id %{missing}, which is not defined for it")
    labelled = {block.name: block for block in contents}
    for block, end in zip(contents, ends, strict=True):
        for target in dict.fromkeys(_targets(module, end)):
            block.branch_to(labelled[target])
    return contents


def _positions_by_content(module: Module, words: Words) -> Words:
    positions, opcode = id_positions(words, module.imports), words[0] & 0xFFFF
    if positions is not None:
        return positions
    if opcode in EXTENDED:
        raise NotUnderstoodError(f"instruction {words[4]} of {module.imports[words[3]]!r} is unknown")
    part = f"an operand of Op{NAMES[opcode]}" if opcode in NAMES else f"opcode {opcode}"
    raise NotUnderstoodError(f"{part} is unknown")


def _targets(module: Module, words: Words) -> Words:
    opcode = words[0] & 0xFFFF
    if opcode == Op.Switch:
        words_in_a_literal = -(-module.integer_sizes[module.type_of[words[1]]] // 32)
        return words[2 :: 1 + words_in_a_literal]
    if opcode == Op.BranchConditional:
        return words[2:4]
    return words[1:2] if opcode == Op.Branch else ()
