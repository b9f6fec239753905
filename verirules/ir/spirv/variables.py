"""Which function-local variables can live in SSA values."""

from ..locals import Local
from ..program import MAX_LANES, Block
from .grammar import Op, Words
from .module import Module

Pointers = dict[int, tuple[Local, int | None]]  # a pointer's variable, and its lane if it points to one
_CHAINS = (Op.AccessChain, Op.InBoundsAccessChain)


def is_plain_access(module: Module, words: Words) -> bool:
    """For a load or store: it has no memory operands and no decoration, such as Volatile or NonUniform."""
    if words[0] & 0xFFFF == Op.Store:
        return len(words) == 3 and words[1] not in module.decorations
    return len(words) == 4 and words[2] not in module.decorations and words[3] not in module.decorations


def find_locals(module: Module, contents: dict[Block, list[tuple[Words, Words]]]) -> Pointers:
    """Scalars and vectors that are only loaded and stored, whole or by a constant lane."""
    pointers: Pointers = {}
    for words, _ in next(iter(contents.values())):
        if words[0] & 0xFFFF == Op.Variable and len(words) == 4 and words[2] not in module.decorations:
            held = module.local_pointers.get(words[1], 0)
            if kind := module.types.get(held):
                pointers[words[2]] = Local(words[2], kind.size, kind.lanes, ((0, held, 0), None)), None
    if not pointers:
        return pointers
    for listed in contents.values():
        for words, _ in listed:
            if words[0] & 0xFFFF in _CHAINS and len(words) == 5 and words[3] in pointers:
                (local, lane), (index, *_) = pointers[words[3]], module.constants.get(words[4], (MAX_LANES,))
                if index < local.lanes > 1 and lane is None and words[2] not in module.decorations:
                    pointers[words[2]] = local, index
    escaped = {
        pointers[words[place]][0]
        for block, listed in contents.items()
        for words, positions in listed
        for place in positions
        if words[place] in pointers
        and not (block.is_reachable and _is_tracked(module, pointers, words, place))
    }
    return {name: pointer for name, pointer in pointers.items() if pointer[0] not in escaped}


def _is_tracked(module: Module, pointers: Pointers, words: Words, place: int) -> bool:
    (local, lane), opcode = pointers[words[place]], words[0] & 0xFFFF
    if (opcode, place) in ((Op.Load, 3), (Op.Store, 1)) and is_plain_access(module, words):
        kind = module.types.get(words[1] if opcode == Op.Load else module.type_of[words[2]])
        return kind is not None and kind[1:] == (local.size, local.lanes if lane is None else 1)
    return opcode in _CHAINS and words[2] in pointers
