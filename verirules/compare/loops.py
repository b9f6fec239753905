"""The loops of a function, nested as they are."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from ..ir.behaviour import Behaviour, Kind
from ..ir.program import Block, Function, Instruction
from .results import OutOfReachError

MAX_NESTING = 64


@dataclass(eq=False)
class Loop:
    header: Block
    function: Function
    blocks: set[Block]  # with those of inner loops
    # Its own blocks and its inner loops. Each comes after all that reach it within one iteration.
    parts: list[Block | Loop] = field(default_factory=list)

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [x for block in sorted(self.blocks, key=lambda block: block.first) for x in block.instructions]

    @cached_property
    def escaping(self) -> list[Instruction]:
        """The values that are read after it."""
        return [x for x in self.instructions if any(user.block not in self.blocks for user in x.users)]

    @cached_property
    def effects(self) -> list[Behaviour]:
        found = map(self.function.behaviours.get, self.instructions)
        return [behaviour for behaviour in found if behaviour and behaviour.kind is Kind.EFFECT]

    @cached_property
    def exits(self) -> list[tuple[Block, Block]]:
        return [(block, to) for block in self.blocks for to in block.successors if to not in self.blocks]

    @property
    def is_dead(self) -> bool:
        """Whether it does nothing but end. One that reads memory may be waiting for another invocation."""
        found = map(self.function.behaviours.get, self.instructions)
        reads = any(behaviour and behaviour.kind is Kind.READ for behaviour in found)
        return len(self.exits) == 1 and not (self.effects or self.escaping or reads)


def _body(header: Block, latches: list[Block]) -> set[Block]:
    blocks, stack = {header}, list(latches)
    while stack:
        block = stack.pop()
        if block not in blocks:
            blocks.add(block)
            stack += (source for source in block.predecessors if source.is_reachable)
    return blocks


def nest(function: Function) -> tuple[list[Block | Loop], list[Loop]]:
    """The parts of the function's body, and all of its loops."""
    body: list[Block | Loop] = []
    loops: list[Loop] = []
    around: dict[Block, tuple[Loop, ...]] = {}
    for block in function.order:
        latches = [source for source in block.predecessors if source.first >= block.first]
        if not all(map(block.dominates, latches)):
            raise OutOfReachError("a loop has more than one entry")
        outer = around.get(block, ())
        parts = outer[-1].parts if outer else body
        if latches:
            if len(outer) == MAX_NESTING:
                raise OutOfReachError(f"loops are nested more than {MAX_NESTING} deep")
            loop = Loop(block, function, _body(block, latches))
            around.update(dict.fromkeys(loop.blocks, (*outer, loop)))
            loops.append(loop)
            parts.append(loop)
            parts = loop.parts
        parts.append(block)
    return body, loops
