"""What is worth saying about a proved instance: flags that mislead, and accuracy that is lost."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ..opcodes.opcode import CONTRACT, FLOAT_FLAGS, INEXACT, NINF, NNAN, NSZ
from ..rules.pattern import Expression, expressions
from ..semantics.guarantees import assumed
from ..semantics.instances import Instance
from ..semantics.obligation import Obligation
from ..semantics.unrounded import Unrounded
from ..solve import sampling
from ..solve.bits.stages import decide, falsifies
from ..solve.budget import Budget
from ..solve.shrinking import shrink_bits
from ..terms.graph import Term, any_of
from . import accuracy, witness
from .refinement import check_alone, settle
from .results import Caveat, Severity

_PRESERVING = frozenset({"preserve_nan_inf", "preserve_nan_inf_sz"})
_PRESERVING_ZEROS = frozenset({"preserve_sz", "preserve_nan_inf_sz"})


class _StaysDefined(Obligation):
    def holds(self, lane: int) -> Term:
        """An input on which a matched instruction is undefined does not count, even behind a guard."""
        reached = self.search.reached(self.instance.rule.search, lane)
        excluded = any_of(when & self.search.value(node, at).poison for node, at, when in reached)
        return excluded | ~self.lanes[lane][1].poison


def _inheriting(
    claim: type[Obligation], instance: Instance, flag: str, heirs: list[Expression]
) -> Obligation:
    """The claim, with the flag on all that is matched and on the heirs."""
    flags = {node: [flag] for node in heirs}
    return claim(instance.with_markers([flag]), instance.ways[0], new_flags=flags)


def missing_marker(instance: Instance, budget: Budget) -> Caveat | None:
    """New instructions inherit the fast-math flags of the matched ones, yet may meet other values."""
    rule, sizing = instance.rule, instance.sizing
    if instance.guarantees.inexact or not rule.release.markers_are_scoped:
        return None
    unmarked = [node for node in expressions(rule.replace) if _PRESERVING.isdisjoint(node.flags)]
    needy: set[Expression] = set()
    example = None
    for flag in (NNAN, NINF):
        stays_defined = partial(_inheriting, _StaysDefined, instance, flag)
        while heirs := [x for x in unmarked if flag in sizing.opcode(x).carries and x not in needy]:
            obligation = stays_defined(heirs)
            outcome = decide(obligation.goal, budget)
            if not outcome.refuted:
                break
            model = shrink_bits(obligation.goal, outcome.model)
            needy.update([x for x in heirs if falsifies(model, stays_defined([x]).goal)] or heirs)
            if example is None:
                example = witness.describe(obligation, model)
                example.remark = f"with {flag} on the matched instructions, and so on the new ones"
    if example is None:
        return None
    opcodes = [node.opcode for node in unmarked if node in needy]
    words = "proved, but the replacement can meet a NaN or infinity: add preserve_nan_inf to "
    return Caveat("inherited flag", "note", words + ", ".join(dict.fromkeys(opcodes)), example, opcodes)


def missing_zero_marker(instance: Instance, budget: Budget) -> Caveat | None:
    """They may also inherit nsz where the search's zero had a certain sign. Testing finds the usual cases."""
    rule, sizing = instance.rule, instance.sizing
    if instance.guarantees.inexact or not rule.release.markers_are_scoped:
        return None
    built = [node for node in expressions(rule.replace) if _PRESERVING_ZEROS.isdisjoint(node.flags)]
    heirs = [node for node in built if NSZ in sizing.opcode(node).carries]
    if not heirs:
        return None
    with_nsz = partial(_inheriting, Obligation, instance, NSZ)
    obligation = with_nsz(heirs)
    outcome = sampling.test(obligation.goal, 256)
    if not (outcome.refuted and witness.replays(obligation, outcome.model)):
        return None
    model = shrink_bits(obligation.goal, outcome.model)
    needy = [node for node in heirs if sampling.test(with_nsz([node]).goal, 256).refuted] or heirs
    example = witness.describe(obligation, model)
    example.remark = "with nsz on the matched instructions, and so on the new ones"
    words = "proved, but the replacement can lose a zero's sign: add preserve_sz to "
    return Caveat(
        "inherited flag", "note", words + ", ".join(dict.fromkeys(x.opcode for x in needy)), example
    )


def _idle_markers(instance: Instance) -> Iterator[tuple[Expression, str]]:
    for node in expressions(instance.rule.replace):
        for marker in (*FLOAT_FLAGS, INEXACT, CONTRACT):
            if marker in node.flags:
                yield node, marker
        if node.condition:
            yield node, node.condition


def _flags_meant(instance: Instance, node: Expression, marker: str) -> frozenset[str]:
    if marker == node.condition:
        return frozenset(filter(None, [assumed(instance.rule, node).no_wrap]))
    if marker == INEXACT and instance.rule.search in instance.guarantees.regroupable:
        return frozenset()  # every matched instruction allows it, and so the new ones do anyway
    return instance.sizing.opcode(node).carries.intersection(FLOAT_FLAGS if marker == INEXACT else [marker])


def _would_be_wrong(instance: Instance, node: Expression, marker: str, budget: Budget) -> Caveat | None:
    relaxes, is_relaxed = marker in (INEXACT, CONTRACT), bool(instance.guarantees.inexact)
    flags = {x: _flags_meant(instance, x, marker) for x in (expressions(node) if relaxes else [node])}
    words = f"{marker} on {node.opcode} has no effect in a replacement, and the rule would be wrong if it had"
    if any(flags.values()):
        answer = settle(replace(check_alone(instance, budget).obligation, new_flags=flags), budget)
        if answer.outcome.refuted:
            example = witness.describe(answer.obligation, answer.shrunk().model)
            return Caveat("idle marker", "warning", words, example)
    if relaxes and not is_relaxed and any(map(Unrounded(instance).steps, expressions(node))):
        return Caveat("idle marker", "warning", f"{words}: the search keeps its rounding")
    return None


def idle_marker(instance: Instance, budget: Budget) -> Caveat | None:
    """Mesa reads these markers only in a search. One that would make the rule wrong misleads its readers."""
    idle = list(_idle_markers(instance))
    if not idle:
        return None
    for node, marker in idle:
        if caveat := _would_be_wrong(instance, node, marker, budget):
            return caveat
    listed = ", ".join(dict.fromkeys(f"{marker} on {node.opcode}" for node, marker in idle))
    return Caveat("idle marker", "note", f"proved, but Mesa ignores this in a replacement: {listed}")


def inaccuracy(instance: Instance, worst: accuracy.Worst, opening: str, severity: Severity) -> Caveat:
    example = witness.describe(Obligation(instance, instance.ways[0]), worst.inputs)
    if worst.is_close:
        words = f"the worst error sampled is {worst.error:.2g}"
    elif worst.error < float("inf"):
        words = f"it is off by {worst.error:.2g} on an ordinary input, where the search is accurate"
    else:
        words = "it loses the value of an ordinary input, where the search is accurate"
    return Caveat("accuracy", severity, f"{opening} {words}", example)


def lost_accuracy(instance: Instance, budget: Budget) -> Caveat | None:
    worst = accuracy.worst_input(instance) if instance.guarantees.inexact else None
    if worst is None or worst.is_close:
        return None
    return inaccuracy(instance, worst, "proved over the real numbers, but", "warning")


Look = Callable[[Instance, Budget], Caveat | None]
EVERY_LOOK: list[Look] = [missing_marker, missing_zero_marker, idle_marker, lost_accuracy]
