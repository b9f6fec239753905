"""The instances of a rule: each way of sizing it, in each float mode."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from ..opcodes.context import MODES, FloatMode
from ..opcodes.opcode import INEXACT
from ..rules.pattern import Rule, expressions, signature_of
from ..rules.sizes import Shape, Sizing
from .enabling import enabling
from .guarantees import Guarantees, assumed

SCALARS, NARROW_BOOLEANS = "scalars", "1-bit booleans"


@dataclass(frozen=True)
class Instance:
    guarantees: Guarantees
    mode: str
    ways: tuple[FloatMode, ...]  # every way for the rule's float sizes to be in that mode
    advisory: bool
    lanes: int  # of the root

    @property
    def rule(self) -> Rule:
        return self.guarantees.rule

    @property
    def shape(self) -> Shape:
        return self.guarantees.shape

    @property
    def sizing(self) -> Sizing:
        return self.guarantees.sizing

    def with_markers(self, extra: Collection[str]) -> "Instance":
        """As if these stood on every node of the search."""
        return replace(self, guarantees=replace(self.guarantees, extra=extra))

    def as_exact(self) -> "Instance":
        """As if the search had no `~` and no `contract`."""
        return replace(self, guarantees=replace(self.guarantees, honours_inexact=False))

    def wider(self) -> Iterator[tuple[str | None, "Instance"]]:
        """The other programs that the instance stands for, each after the limit that would keep it out."""
        least, *others = self.guarantees.lane_counts
        for lanes in others:
            yield SCALARS if least == 1 else None, replace(self, lanes=lanes)
        for sizing in self.shape.with_wide_booleans(self.sizing):
            wide = replace(self, guarantees=replace(self.guarantees, sizing=sizing))
            for lanes in (least, *others):
                yield NARROW_BOOLEANS, replace(wide, lanes=lanes)


def float_sizes_of(rule: Rule, sizing: Sizing) -> frozenset[int]:
    sizes = {sizing[rule.search]} if assumed(rule, rule.search).hides_float_bits else set()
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
    off_when_root_flushes = rule.release.inexact_root_excludes_flush and INEXACT in rule.search.flags
    for sizing in shape.sizings(sizes):
        guarantees, float_sizes = Guarantees(rule, shape, sizing), float_sizes_of(rule, sizing)
        advisory = sizing.has_free_bit and not only_logic
        for mode in [mode for mode in MODES if mode in modes] if float_sizes else ["ieee"]:
            ways = tuple(
                way
                for way in FloatMode.each_way(mode, float_sizes)
                if switch.allows(way, float_sizes)
                and not (off_when_root_flushes and sizing[rule.search] in way.flush)
            )
            if ways:
                yield Instance(guarantees, mode, ways, advisory, guarantees.lane_counts[0])
