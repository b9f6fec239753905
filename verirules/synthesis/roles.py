"""Which operands are not data, but say where in a value to work."""

import re

from ..rules.pattern import Expression, Node, Variable, expressions

_COUNTS_FROM = {  # the first operand that is a number of bits
    r"[iu]sh[lr]|uro[lr]|bitn?z|[iu]bfe|[iu]bitfield_extract": 1,
    "shfr|bitfield_insert": 2,
    "bfm": 0,
}
_PIECE = re.compile(r"(?:extract|insert)_[iu](8|16)")


def count_operands(node: Expression) -> tuple[Node, ...]:
    """Those that are numbers of bits: shifts, offsets and lengths."""
    first = next((at for names, at in _COUNTS_FROM.items() if re.fullmatch(names, node.opcode)), None)
    return () if first is None else node.operands[first:]


def counts_in(root: Node) -> tuple[set[str], dict[str, int]]:
    """The variables that are numbers of bits; and those that number pieces, with the bits of a piece."""
    counts: set[str] = set()
    indices: dict[str, int] = {}
    for node in expressions(root):
        counts.update(operand.name for operand in count_operands(node) if isinstance(operand, Variable))
        if (piece := _PIECE.fullmatch(node.opcode)) and isinstance(index := node.operands[1], Variable):
            indices[index.name] = int(piece[1])
    return counts, indices
