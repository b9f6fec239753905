"""Which function-local variables can live in SSA values."""

from ..locals import Access, Local, Locals, place_phis
from ..program import MAX_LANES, Function
from .blocks import Contents
from .grammar import Op, Words
from .module import Module

Pointers = dict[int, tuple[Local, int | None]]  # a pointer's variable, and its lane if it points to one

_CHAINS = (Op.AccessChain, Op.InBoundsAccessChain)
_ALIGNED = 2
_WIDEST_PHI = (0xFFFF - 3) // 2  # an instruction's length has 16 bits


def is_plain_access(module: Module, words: Words) -> bool:
    """For a load or store: it has no decoration, and no memory operand but an alignment."""
    ids, operands = (words[1:2], words[3:]) if words[0] & 0xFFFF == Op.Store else (words[2:4], words[4:])
    return (not operands or operands[0] in (0, _ALIGNED)) and module.decorations.keys().isdisjoint(ids)


def find_locals(module: Module, function: Function, contents: Contents) -> tuple[Pointers, Locals]:
    """Scalars and vectors that are only loaded and stored, whole or by a constant lane."""
    pointers = _candidates(module, contents)
    if not pointers:
        return pointers, Locals({})
    accesses: dict[Local, list[Access]] = {local: [] for local, _ in pointers.values()}
    escaped = set()
    for block, listed in contents.items():
        for words, positions in listed:
            for place in positions:
                if words[place] in pointers:
                    (local, lane), opcode = pointers[words[place]], words[0] & 0xFFFF
                    if not (block.is_reachable and _is_tracked(module, pointers, words, place)):
                        escaped.add(local)
                    elif opcode not in _CHAINS:
                        writes = opcode == Op.Store
                        accesses[local].append(Access(block, not writes or lane is not None, writes))
    for local in escaped:
        del accesses[local]
    joins = place_phis(function, accesses, sum(map(len, contents.values())), _WIDEST_PHI)
    return {name: pointer for name, pointer in pointers.items() if pointer[0] in joins}, Locals(joins)


def _candidates(module: Module, contents: Contents) -> Pointers:
    pointers: Pointers = {}
    for words, _ in next(iter(contents.values())):
        if words[0] & 0xFFFF == Op.Variable and len(words) == 4 and words[2] not in module.decorations:
            held = module.local_pointers.get(words[1], 0)
            if kind := module.types.get(held):
                pointers[words[2]] = Local(words[2], kind.size, kind.lanes, ((0, held, 0), None)), None
    if not any(local.lanes > 1 for local, _ in pointers.values()):
        return pointers
    for listed in contents.values():
        for words, _ in listed:
            if words[0] & 0xFFFF in _CHAINS and len(words) == 5 and words[3] in pointers:
                (local, lane), (index, *_) = pointers[words[3]], module.constants.get(words[4], (MAX_LANES,))
                if index < local.lanes > 1 and lane is None and words[2] not in module.decorations:
                    pointers[words[2]] = local, index
    return pointers


def _is_tracked(module: Module, pointers: Pointers, words: Words, place: int) -> bool:
    (local, lane), opcode = pointers[words[place]], words[0] & 0xFFFF
    if (opcode, place) in ((Op.Load, 3), (Op.Store, 1)) and is_plain_access(module, words):
        kind = module.types.get(words[1] if opcode == Op.Load else module.type_of[words[2]])
        return kind is not None and kind[1:] == (local.size, local.lanes if lane is None else 1)
    return opcode in _CHAINS and words[2] in pointers
