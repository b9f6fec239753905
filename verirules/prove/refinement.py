"""Does an instance hold? This chooses the obligations that would prove it, and has them decided."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ..opcodes.context import FloatMode
from ..rules.pattern import expressions
from ..semantics.constants import with_guesses
from ..semantics.instances import Instance
from ..semantics.lowering import Reading
from ..semantics.obligation import Obligation
from ..semantics.readings import readings
from ..solve import sampling
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from ..solve.outcome import UNKNOWN, Outcome
from ..solve.reals import extended
from ..terms.floats import is_finite
from ..terms.formats import FORMATS
from ..terms.graph import TRUE, Term
from ..terms.walk import variables
from . import witness

MAX_READINGS = 32
_OVERFLOW_SAMPLES = 2048


class Answer(NamedTuple):
    outcome: Outcome
    obligation: Obligation
    goal: Term
    rests_on: tuple[Obligation, ...]  # all that the outcome needs: for a proof, each way of being in the mode
    holds_for: str | None = None  # of a refutation: the programs for which the instance is proved

    def shown_as_written(self) -> "Answer | None":
        """This failure under extra markers, as a failure of the rule with only its own."""
        plain = replace(self.obligation, instance=self.obligation.instance.with_markers(()))
        return self._replace(obligation=plain) if witness.replays(plain, self.outcome.model) else None

    def shrunk(self) -> Outcome:
        smaller = witness.shrunk(self.obligation, self.goal, self.outcome.model)
        return (
            self.outcome._replace(model=smaller)
            if witness.replays(self.obligation, smaller)
            else self.outcome
        )


def _decide(obligation: Obligation, goal: Term, budget: Budget) -> Outcome:
    return (
        extended.decide_over_extended_reals(goal, budget) if obligation.over_reals else decide(goal, budget)
    )


def settle(obligation: Obligation, budget: Budget) -> Answer:
    """A refutation stands only if it replays."""
    goal = obligation.goal
    outcome = _decide(obligation, goal, budget)
    if outcome.refuted and not witness.replays(obligation, outcome.model):
        goal = obligation.goal_without_nan_choices
        outcome = _decide(obligation, goal, budget)
        if not (outcome.refuted and witness.replays(obligation, outcome.model)):
            outcome = UNKNOWN
    return Answer(outcome, obligation, goal, (obligation,))


def _all(answers: Iterable[Answer]) -> Answer:
    """The first refutation; or else the answer that took most, resting on all of them."""
    seen = []
    for answer in answers:
        if answer.outcome.refuted:
            return answer
        seen.append(answer)
    hardest = min(seen, key=lambda x: (x.outcome.proved, x.outcome.method == "normal form"))
    return hardest._replace(rests_on=tuple(part for answer in seen for part in answer.rests_on))


def _every_way(instance: Instance, budget: Budget) -> Answer:
    return _all(settle(Obligation(instance, way), budget) for way in instance.ways)


def _is_ever_defined(obligation: Obligation, budget: Budget) -> Outcome:
    """Refuted if so. A proof over no inputs at all, as of `~fmul(a, inf)`, must not count."""
    goal = obligation.never_defined
    if obligation.over_reals:
        ones = {x.param: FORMATS[x.width].one for x in variables(goal) if x.width in FORMATS}
        if extended.falsifies(ones, goal):
            return Outcome("refuted", "testing", ones)
    return _decide(obligation, goal, budget)


def _refutes(failure: Answer, instance: Instance, reading: Reading | None) -> bool:
    model = failure.outcome.model
    return witness.replays(Obligation(instance, failure.obligation.mode, reading, inputs=model), model)


def _best_reading(
    instance: Instance, mode: FloatMode, tried: list[Reading], budget: Budget, failure: Answer | None = None
) -> Answer:
    """Where there are several, each gets a short try first, so that a hard one does not hold up the rest.

    A reading that the latest failure refutes too needs no solver.
    """
    answers: dict[int, Answer] = {}
    for share in (1 / 20, 1 / 2) if len(tried) > 1 else (1 / 2,):
        for index, reading in enumerate(tried):
            if index in answers and answers[index].outcome.decided:
                continue
            if failure and _refutes(failure, instance, reading):
                answers[index] = failure
                continue
            answer = settle(Obligation(instance, mode, reading), budget.at_most(budget.left * share))
            if answer.outcome.proved:
                return answer
            answers[index] = answer
            if answer.outcome.refuted:
                failure = answer
    return min(answers.values(), key=lambda answer: answer.outcome.refuted)


def _over_reals(instance: Instance, tried: list[Reading], budget: Budget) -> Answer:
    def in_mode(mode: FloatMode) -> Answer:
        plain = _best_reading(instance, mode, tried, budget)
        if plain.outcome.proved:
            return plain
        guessed = [guess for reading in tried for guess in with_guesses(instance, reading)]
        if not guessed:
            return plain
        failure = plain if plain.outcome.refuted else None
        better = _best_reading(instance, mode, guessed[:MAX_READINGS], budget, failure)
        return plain if better.outcome.refuted else better

    return _all(map(in_mode, instance.ways))


def _fails_in_value(obligation: Obligation, outcome: Outcome) -> Answer | None:
    """The failure, if it remains when the replacement rounds nothing, and when it rounds everything."""
    instance = obligation.instance
    covered = instance.guarantees.inexact
    loosest = replace(obligation, reading=Reading(covered.union(expressions(instance.rule.replace))))
    strictest = replace(obligation, reading=Reading(covered))
    if witness.replays(loosest, outcome.model) and witness.replays(strictest, outcome.model):
        return Answer(outcome, loosest, loosest.goal | strictest.goal, (loosest,))
    return None


def _overflows(failure: Answer) -> Answer | None:
    """The failure on an input where only the replacement is not finite: more than a rounding."""
    search, built = (value.number for value in failure.obligation.lanes[0])
    instance = failure.obligation.instance
    if not instance.sizing.opcode(instance.rule.search).output.is_float:
        return None
    goal = failure.goal | ~is_finite(search) | is_finite(built)
    outcome = sampling.test_thoroughly(goal, _OVERFLOW_SAMPLES)
    if outcome.refuted and witness.replays(failure.obligation, outcome.model):
        return failure._replace(outcome=outcome, goal=goal)
    return None


def _relaxed(instance: Instance, budget: Budget) -> Answer:
    real = _over_reals(instance, list(islice(readings(instance), MAX_READINGS)), budget)
    if real.outcome.proved:
        defined = _is_ever_defined(real.obligation, budget)
        if defined.proved:
            return _every_way(instance.as_exact(), budget)
        return real if defined.refuted else real._replace(outcome=UNKNOWN)
    # Some rules need only the flags that come with the marker, such as those that read floats as bits.
    exact = _every_way(instance, budget)
    if exact.outcome.proved:
        is_defined = _is_ever_defined(exact.obligation, budget).refuted
        return exact if is_defined else _every_way(instance.as_exact(), budget)
    if not (exact.outcome.refuted and real.outcome.refuted):
        return real._replace(outcome=UNKNOWN)
    # A fault that is only a rounding shows best on the floats themselves.
    return _fails_in_value(real.obligation, real.outcome) or _overflows(exact) or exact


def fails_alike(instance: Instance, failure: Answer) -> bool:
    """Whether the inputs of a failure under other markers refute this instance too, however it is read."""

    def every_reading() -> Iterator[Reading | None]:
        yield None
        for reading in islice(readings(instance), MAX_READINGS if instance.guarantees.inexact else 0):
            yield reading
            yield from with_guesses(instance, reading)

    return all(_refutes(failure, instance, reading) for reading in every_reading())


def check_alone(instance: Instance, budget: Budget) -> Answer:
    """At the instance's own lane count and size of booleans."""
    if instance.guarantees.inexact:
        return _relaxed(instance, budget)
    return _every_way(instance, budget)


def check(instance: Instance, budget: Budget) -> Answer:
    """For all the programs that the instance stands for."""

    def answers() -> Iterator[Answer]:
        yield (own := check_alone(instance, budget))
        for limit, wider in instance.wider():
            yield check_alone(wider, budget)._replace(holds_for=limit if own.outcome.proved else None)

    return _all(answers())


def can_match(proof: Answer, budget: Budget) -> Outcome:
    """Refuted, with an example, if the matcher can accept some input; proved if it cannot."""
    outcomes = []
    for obligation in proof.rests_on:
        if obligation.over_reals and obligation.matchable is not TRUE:
            obligation = replace(obligation, reading=None)
        outcomes.append(decide(~obligation.matchable, budget))
        if outcomes[-1].refuted:
            return outcomes[-1]
    return min(outcomes, key=lambda outcome: outcome.proved)
