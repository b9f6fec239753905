"""Which function-local variables can live in SSA values."""

from ..locals import Local
from ..program import Block
from .grammar import Op, Words
from .module import Module

Pointers = dict[int, tuple[Local, int | None]]  # a pointer's variable, and its lane if it points to one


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
    escaped = set()
    for block, listed in contents.items():
        for words, positions in listed:
            for place in positions:
                if words[place] not in pointers:
                    continue
                (local, lane), opcode = pointers[words[place]], words[0] & 0xFFFF
                if not block.is_reachable:
                    escaped.add(local)
                elif (opcode, place) in ((Op.Load, 3), (Op.Store, 1)) and is_plain_access(module, words):
                    kind = module.types.get(words[1] if opcode == Op.Load else module.type_of[words[2]])
                    if kind is None or kind[1:] != (local.size, local.lanes if lane is None else 1):
                        raise module.error(f"an access to %{local.name} does not have its type")
                elif (
                    (index := _constant_lane(module, words)) < local.lanes > 1 and place == 3 and lane is None
                ):
                    pointers[words[2]] = local, index
                else:
                    escaped.add(local)
    return {name: pointer for name, pointer in pointers.items() if pointer[0] not in escaped}


def _constant_lane(module: Module, words: Words) -> int:
    """The index of an access chain with one constant index; otherwise more than any vector has lanes."""
    is_chain = words[0] & 0xFFFF in (Op.AccessChain, Op.InBoundsAccessChain) and len(words) == 5
    plain = is_chain and words[4] in module.constants and words[2] not in module.decorations
    return module.constants[words[4]][0] if plain else 1 << 32
