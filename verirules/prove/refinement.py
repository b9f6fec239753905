"""Does an instance hold under a given licence?"""

from collections.abc import Collection, Iterator
from itertools import combinations, islice
from typing import NamedTuple

from ..opcodes.context import FloatMode
from ..rules.pattern import Expression, expressions
from ..semantics.instances import Instance
from ..semantics.licences import Licence, finite_arithmetic, licence_of
from ..semantics.obligation import DenormalObligation, Obligation, RealObligation
from ..semantics.regrouping import regroups
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from ..solve.outcome import UNKNOWN, Outcome
from ..solve.reals.stages import decide_over_reals
from ..terms.graph import Term
from . import witness

MAX_READINGS = 32


class Finding(NamedTuple):
    outcome: Outcome
    obligation: Obligation
    goal: Term
    rests_on: tuple[Obligation, ...]  # all that the outcome needs: for a proof, each way of being in the mode

    def shown_as_written(self) -> "Finding | None":
        """This failure under extra markers, as a failure of the rule with only its own."""
        old = self.obligation
        licence = licence_of(old.instance.rule, old.instance.sizing)
        plain = type(old)(old.instance, old.mode, licence, None, old.unrounded)
        return self._replace(obligation=plain) if witness.replays(plain, self.outcome.model) else None

    def shrunk(self) -> Outcome:
        smaller = witness.shrunk(self.obligation, self.goal, self.outcome.model)
        return (
            self.outcome._replace(model=smaller)
            if witness.replays(self.obligation, smaller)
            else self.outcome
        )


def _decide(obligation: Obligation, goal: Term, budget: Budget) -> Outcome:
    if isinstance(obligation, RealObligation):
        return decide_over_reals(goal, obligation.real_inputs, budget)
    return decide(goal, budget)


def _settle(obligation: Obligation, budget: Budget) -> Finding:
    """A refutation stands only if it replays."""
    for attempt in range(2):
        goal = obligation.goal_without_nan_choices if attempt else obligation.goal
        outcome = _decide(obligation, goal, budget)
        if outcome.refuted and witness.replays(obligation, outcome.model):
            return Finding(outcome, obligation, goal, (obligation,))
        if not outcome.refuted:
            break
    return Finding(UNKNOWN if attempt else outcome, obligation, goal, (obligation,))


def _every_way(kind: type[Obligation], instance: Instance, licence: Licence, budget: Budget) -> Finding:
    findings = []
    for way in instance.ways:
        findings.append(_settle(kind(instance, way, licence), budget))
        if findings[-1].outcome.refuted:
            return findings[-1]
    hardest = min(findings, key=lambda x: (x.outcome.proved, x.outcome.method == "normal form"))
    return hardest._replace(rests_on=tuple(finding.obligation for finding in findings))


def _says_something(obligation: Obligation, budget: Budget) -> bool:
    """A proof over no inputs at all, as of `~fmul(a, inf)` over the reals, must not count."""
    return _decide(obligation, obligation.never_defined, budget).refuted


def _readings(instance: Instance, licence: Licence) -> Iterator[set[Expression]]:
    """Which nodes are read without rounding. The replacement may repeat what the search keeps rounded."""
    rule, opcode = instance.rule, instance.sizing.opcode
    kept = {opcode(node) for node in expressions(rule.search) if node not in licence.inexact}
    # An operation at the narrow size rounds just as a narrowing of its exact result does.
    kept_sizes = {x.output.size for x in kept if x.converts and x.output.is_float and "~" in x.carries}
    repeats = [
        node
        for node in expressions(rule.replace)
        if "~" in opcode(node).carries and (opcode(node) in kept or instance.sizing[node] in kept_sizes)
    ]
    for count in range(len(repeats), -1, -1):
        for rounded in combinations(repeats, count):
            yield {*licence.inexact, *expressions(rule.replace)} - set(rounded)


def _best_reading(instance: Instance, mode: FloatMode, licence: Licence, budget: Budget) -> Finding | None:
    findings = []
    for unrounded in islice(_readings(instance, licence), MAX_READINGS):
        obligation = RealObligation(instance, mode, licence, None, unrounded)
        findings.append(_settle(obligation, budget.at_most(budget.left / 2)))
        if findings[-1].outcome.proved:
            if _says_something(obligation, budget):
                return findings[-1]
            nowhere = _decide(obligation, obligation.never_defined, budget).proved
            return None if nowhere else findings[-1]._replace(outcome=UNKNOWN)
    return min(findings, key=lambda finding: finding.outcome.refuted)


def _over_reals(instance: Instance, licence: Licence, budget: Budget) -> Finding | None:
    """None if the search has no real value anywhere. The mode bears only on the nodes that stay rounded."""
    rests_on: tuple[Obligation, ...] = ()
    for sizes in dict.fromkeys(way.toward_zero for way in instance.ways):
        finding = _best_reading(instance, FloatMode(toward_zero=sizes), licence, budget)
        if finding is None or not finding.outcome.proved:
            return finding
        rests_on += finding.rests_on
    return finding and finding._replace(rests_on=rests_on)


def _relaxed(instance: Instance, licence: Licence, budget: Budget) -> Finding:
    real = _over_reals(instance, licence, budget)
    if real is not None and real.outcome.proved:
        if instance.mode == "ftz" and not instance.rule.release.inexact_root_excludes_flush:
            denormals = _every_way(DenormalObligation, instance, finite_arithmetic(instance.rule), budget)
            both = real._replace(rests_on=real.rests_on + denormals.rests_on)
            return both if denormals.outcome.proved else denormals
        return real
    exact = _every_way(Obligation, instance, finite_arithmetic(instance.rule), budget)
    if exact.outcome.proved and not _says_something(exact.obligation, budget):
        exact = _every_way(Obligation, instance, licence, budget)
    if real is None or exact.outcome.proved:
        return exact
    return real if exact.outcome.refuted else real._replace(outcome=UNKNOWN)


def check(instance: Instance, budget: Budget, extra: Collection[str] = ()) -> Finding:
    """Decide the instance as written, or with `extra` markers all over its search."""
    rule, sizing = instance.rule, instance.sizing
    licence = licence_of(rule, sizing, extra)
    if licence.inexact and not licence.may_regroup and regroups(instance):
        licence = licence_of(rule, sizing, extra, contract=False)
    if licence.inexact:
        return _relaxed(instance, licence, budget)
    return _every_way(Obligation, instance, licence, budget)


def can_match(instance: Instance, budget: Budget) -> Outcome:
    """Refuted, with an example, if the matcher can accept some input; proved if it cannot."""
    licence = licence_of(instance.rule, instance.sizing)
    outcomes = []
    for way in reversed(instance.ways):
        outcomes.append(decide(~Obligation(instance, way, licence).matchable, budget))
        if outcomes[-1].refuted:
            return outcomes[-1]
    return min(outcomes, key=lambda outcome: outcome.proved)
