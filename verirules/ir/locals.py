"""Turning variables that are only loaded and stored into SSA values, with phis where paths meet."""

from collections import defaultdict
from typing import Any, NamedTuple

from .dominance import frontiers
from .program import IDENTITY, PHI, UNDEFINED, Block, Function, Instruction

_SPARE_OPERANDS, _OPERANDS_PER_ACCESS = 64, 16  # together, the bound for one local


class Local(NamedTuple):
    name: int
    size: int
    lanes: int
    phi_origin: Any


class Access(NamedTuple):
    block: Block
    reads: bool  # a store to one lane does both
    writes: bool


def _scope(accesses: list[Access], entry: Block) -> Block:
    """A block that overwrites the local before any other access. Beyond its dominance the local is dead."""
    first = min(accesses, key=lambda access: access.block.first)
    if not first.reads and all(first.block.dominates(access.block) for access in accesses):
        return first.block
    return entry


def _joins(
    accesses: list[Access], scope: Block, frontier: dict[Block, list[Block]], patience: int
) -> list[Block] | None:
    """The blocks that need a phi; None if finding or writing them is out of proportion to the accesses."""
    allowance = patience * (_SPARE_OPERANDS + _OPERANDS_PER_ACCESS * len(accesses))
    found: dict[Block, None] = {}
    stack = list(dict.fromkeys(access.block for access in accesses if access.writes))
    while stack:
        for join in frontier[stack.pop()]:
            allowance -= 1
            if join not in found and join is not scope and scope.dominates(join):
                allowance -= len(join.predecessors)
                found[join] = None
                stack.append(join)
            if allowance < 0:
                return None
    return list(found)


def _lives_across_blocks(accesses: list[Access]) -> bool:
    written_in = None
    for block, reads, _ in accesses:
        if reads and block is not written_in:
            return True
        written_in = block
    return False


def place_phis(
    function: Function,
    accesses: dict[Local, list[Access]],
    most_operands: int,
    widest_phi: int,
    patience: int = 1,
) -> dict[Local, list[Block]]:
    """The locals to promote, each with the blocks where it needs a phi. Accesses come block by block.

    Phis get `most_operands` in all, and the cheapest locals come first. Without that bound, a switch with a
    local for each case would need as many operands as the square of its cases. `patience` multiplies the
    bound for one local.
    """
    frontier, offers = frontiers(function), []
    for local, listed in accesses.items():
        scope = _scope(listed, function.blocks[0]) if _lives_across_blocks(listed) else None
        joins = _joins(listed, scope, frontier, patience) if scope else []
        if joins is not None and all(len(join.predecessors) <= widest_phi for join in joins):
            offers.append((sum(len(join.predecessors) for join in joins), local, joins))
    placed = {}
    for operands, local, joins in sorted(offers, key=lambda offer: offer[0]):
        most_operands -= operands
        if most_operands < 0:
            break
        placed[local] = joins
    return placed


class Locals:
    """A reader reports each access to a promoted local in the order of its block, then calls `connect`."""

    def __init__(self, joins: dict[Local, list[Block]]) -> None:
        self._joins = joins
        self._latest: dict[Block, dict[Local, Instruction]] = defaultdict(dict)
        self._from_outside: dict[Block, dict[Local, Instruction]] = defaultdict(dict)

    def load(self, block: Block, local: Local) -> Instruction:
        latest = self._latest[block]
        if local not in latest:
            copy = Instruction("mov", local.size, local.lanes, [], [IDENTITY[local.lanes]])
            latest[local] = self._from_outside[block][local] = block.append(copy)
        return latest[local]

    def store(self, block: Block, local: Local, value: Instruction) -> None:
        self._latest[block][local] = value

    def connect(self, function: Function) -> None:
        """Give each load that comes before any store of its block the value that reaches it."""
        if not self._from_outside:
            return
        phis: dict[Block, dict[Local, Instruction]] = defaultdict(dict)
        for local, joins in self._joins.items():
            for join in joins:
                phis[join][local] = Instruction(PHI, local.size, local.lanes, [], (), 0, local.phi_origin)
        undefined: dict[Local, Instruction] = {}
        definitions: dict[Local, list[tuple[Block, Instruction]]] = defaultdict(list)
        incoming: dict[tuple[Instruction, Block], Instruction] = {}

        def unset(local: Local) -> Instruction:
            if local not in undefined:
                undefined[local] = Instruction(UNDEFINED, local.size, local.lanes, [])
            return undefined[local]

        def reaching(local: Local, block: Block) -> Instruction:
            stack = definitions[local]
            while stack and not stack[-1][0].dominates(block):
                stack.pop()
            return stack[-1][1] if stack else unset(local)

        for block in function.order:
            for local, phi in phis[block].items():
                definitions[local].append((block, phi))
            for local, copy in self._from_outside[block].items():
                copy.set_operands([reaching(local, block)])
            for local, value in self._latest[block].items():
                definitions[local].append((block, value))
            for successor in block.successors:
                for local, phi in phis[successor].items():
                    incoming[phi, block] = reaching(local, block)
        for block in function.order:
            for local, phi in phis[block].items():
                phi.operands = [incoming.get((phi, source)) or unset(local) for source in block.predecessors]
            block.prepend(list(phis[block].values()))
        function.blocks[0].prepend(list(undefined.values()))
