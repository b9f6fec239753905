"""The markers that a refuted instance holds with."""

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

from ..opcodes.opcode import FLOAT_FLAGS, INEXACT
from ..semantics.instances import Instance
from ..semantics.obligation import Obligation
from ..solve import sampling
from ..solve.budget import Budget
from . import witness
from .refinement import Answer, check_alone, fails_alike


class Licence(NamedTuple):
    markers: list[str] | None  # the fewest that prove it; None if none do
    is_decided: bool
    shown: Answer  # if there is one, a failure that no flag excuses


def _changes(instance: Instance, marker: str) -> bool:
    before, after = instance.guarantees, instance.with_markers([marker]).guarantees
    return (before.flags, before.regroupable) != (after.flags, after.regroupable)


def fails_at_a_glance(instance: Instance) -> Answer | None:
    """What fails with every flag fails with fewer, which saves trying each set."""
    if instance.guarantees.inexact:
        return None
    obligation = Obligation(instance, instance.ways[0])
    outcome = sampling.test(obligation.goal, 256)
    if outcome.refuted and witness.replays(obligation, outcome.model):
        return Answer(outcome, obligation, obligation.goal, (obligation,))
    return None


def find_licence(failure: Answer, instance: Instance, budget: Budget) -> Licence:
    is_decided = True

    def attempt(markers: Collection[str]) -> Answer:
        nonlocal is_decided
        answer = check_alone(instance.with_markers(markers), budget.at_most(budget.left / 2))
        is_decided &= answer.outcome.decided
        return answer

    flags = [flag for flag in FLOAT_FLAGS if _changes(instance, flag)]
    if len(flags) > 1 and (unexcused := fails_at_a_glance(instance.with_markers(flags))):
        failure, flags = unexcused.shown_as_written() or failure, []
    failures = [failure]
    for count in range(1, len(flags) + 1):
        for some in combinations(flags, count):
            if count < len(flags) and any(fails_alike(instance.with_markers(some), x) for x in failures):
                continue
            answer = attempt(some)
            if answer.outcome.proved:
                return Licence(list(some), is_decided, failure)
            if answer.outcome.refuted:
                failures.append(answer)
                if count == len(flags):
                    failure = answer.shown_as_written() or failure
    holds = _changes(instance, INEXACT) and attempt([INEXACT]).outcome.proved
    return Licence([INEXACT] if holds else None, is_decided, failure)
