"""The instances of a rule: each way of sizing it, in each float mode."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..opcodes.context import MODES, FloatMode
from ..rules.conditions import FLOAT_USES
from ..rules.pattern import Rule, expressions
from ..rules.sizes import Shape, Sizing, signature_of
from .enabling import enabling


@dataclass(frozen=True)
class Instance:
    rule: Rule
    shape: Shape
    sizing: Sizing
    mode: str
    ways: tuple[FloatMode, ...]  # every way for the rule's float sizes to be in that mode
    advisory: bool


def float_sizes_of(rule: Rule, sizing: Sizing) -> frozenset[int]:
    sizes = {sizing[rule.search]} if rule.search.condition in FLOAT_USES else set()
    for node in expressions(rule.search) + expressions(rule.replace):
        sizes |= sizing.opcode(node).float_sizes(sizing.instruction_size(node))
    return frozenset(sizes)


def instances_of(
    rule: Rule, shape: Shape, modes: Collection[str] = MODES, sizes: Collection[int] | None = None
) -> Iterator[Instance]:
    """A rule without floats has the one mode ieee, which stands for all, so `modes` never removes it."""
    switch = enabling(rule.condition)
    only_logic = all(
        signature_of(node).logic for node in expressions(rule.search) + expressions(rule.replace)
    )
    off_when_root_flushes = rule.release.inexact_root_excludes_flush and "~" in rule.search.flags
    for sizing in shape.sizings(sizes):
        float_sizes = float_sizes_of(rule, sizing)
        for mode in [mode for mode in MODES if mode in modes] if float_sizes else ["ieee"]:
            ways = tuple(
                way
                for way in FloatMode.each_way(mode, float_sizes)
                if switch.allows(way, float_sizes)
                and not (off_when_root_flushes and sizing[rule.search] in way.flush)
            )
            if ways:
                yield Instance(rule, shape, sizing, mode, ways, sizing.has_free_bit and not only_logic)
