"""New instructions inherit the fast-math flags of the matched ones, yet may meet other values."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from ..opcodes.opcode import NINF, NNAN
from ..rules.pattern import Expression, expressions
from ..semantics.instances import Instance
from ..semantics.licences import licence_of
from ..semantics.lowering import Side
from ..semantics.obligation import Obligation
from ..solve.bits.stages import decide, falsifies
from ..solve.budget import Budget
from ..solve.outcome import Model
from ..solve.shrinking import shrink_bits
from ..terms.graph import Term, all_of
from . import witness
from .results import MissingMarker

_MARKERS = frozenset({"preserve_nan_inf", "preserve_nan_inf_sz"})


@dataclass
class _InheritingSide(Side):
    inherited: dict[Expression, str] = field(kw_only=True)

    def flags(self, node: Expression) -> Collection[str]:
        return [self.inherited[node]] if node in self.inherited else []


class _StaysDefined(Obligation):
    @cached_property
    def refines(self) -> Term:
        return self.assuming(all_of(search.poison | ~replace.poison for search, replace in self.lanes))


def _with_flag(
    instance: Instance, flag: str, heirs: list[Expression], inputs: Model | None = None
) -> Obligation:
    """With the flag on all that is matched and on the heirs: the replacement is defined if the search is."""
    mode, licence = instance.ways[0], licence_of(instance.rule, instance.sizing, [flag])
    replace = _InheritingSide(instance, mode, inputs, inherited=dict.fromkeys(heirs, flag))
    return _StaysDefined(instance, mode, licence, inputs, replace=replace)


def missing_marker(instance: Instance, budget: Budget) -> MissingMarker | None:
    """For a proved exact instance: the nodes of its replacement that need `preserve_nan_inf`."""
    rule, sizing = instance.rule, instance.sizing
    unmarked = [node for node in expressions(rule.replace) if _MARKERS.isdisjoint(node.flags)]
    needy: set[Expression] = set()
    example = None
    for flag in (NNAN, NINF):
        while heirs := [
            node for node in unmarked if flag in sizing.opcode(node).carries and node not in needy
        ]:
            goal = _with_flag(instance, flag, heirs).goal
            outcome = decide(goal, budget)
            if not outcome.refuted:
                break
            model = shrink_bits(goal, outcome.model)
            needy |= {
                node for node in heirs if falsifies(model, _with_flag(instance, flag, [node]).goal)
            } or {*heirs}
            if example is None:
                example = witness.describe_replay(_with_flag(instance, flag, heirs, model), model)
                example.remark = f"with {flag} on the matched instructions, and so on the new ones"
    opcodes = [node.opcode for node in unmarked if node in needy]
    return None if example is None else MissingMarker(opcodes, example)
