"""Turning variables that are only loaded and stored into SSA values, with phis where paths meet."""

from collections import defaultdict
from typing import Any, NamedTuple

from .dominance import frontiers
from .program import IDENTITY, PHI, UNDEFINED, Block, Function, Instruction


class Local(NamedTuple):
    name: int
    size: int
    lanes: int
    phi_origin: Any


class Locals:
    """A reader reports each access in the order of its block, then calls `connect`."""

    def __init__(self) -> None:
        self._latest: dict[Block, dict[Local, Instruction]] = defaultdict(dict)
        self._from_outside: dict[Block, dict[Local, Instruction]] = defaultdict(dict)
        self._stored_in: dict[Local, list[Block]] = defaultdict(list)

    def load(self, block: Block, local: Local) -> Instruction:
        latest = self._latest[block]
        if local not in latest:
            copy = Instruction("mov", local.size, local.lanes, [], [IDENTITY[local.lanes]])
            latest[local] = self._from_outside[block][local] = block.append(copy)
        return latest[local]

    def store(self, block: Block, local: Local, value: Instruction) -> None:
        self._latest[block][local] = value
        self._stored_in[local].append(block)

    def _place_phis(self, function: Function) -> dict[Block, dict[Local, Instruction]]:
        phis: dict[Block, dict[Local, Instruction]] = defaultdict(dict)
        frontier = frontiers(function)
        for local in dict.fromkeys(local for loads in self._from_outside.values() for local in loads):
            stack = list(dict.fromkeys(self._stored_in[local]))
            while stack:
                for join in frontier[stack.pop()]:
                    if local not in phis[join]:
                        phis[join][local] = Instruction(
                            PHI, local.size, local.lanes, [], (), 0, local.phi_origin
                        )
                        stack.append(join)
        return phis

    def connect(self, function: Function) -> None:
        """Give each load that comes before any store of its block the value that reaches it."""
        if not self._from_outside:
            return
        phis = self._place_phis(function)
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
