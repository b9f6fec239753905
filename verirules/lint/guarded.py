"""The workers' part of `protection`: whether a rule holds on the inputs that earlier rules leave to it."""

from collections.abc import Callable, Iterable

from ..prove import witness
from ..rules.pattern import Rule, Variable
from ..semantics.guarantees import shape_of
from ..semantics.instances import instances_of
from ..semantics.obligation import Obligation
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from ..terms.graph import Term, all_of, any_of
from .covering import Guard
from .taking import Failure, Guards, Taken


def taken_by(obligation: Obligation, earlier: Iterable[tuple[Guard, ...]]) -> Term:
    """When one of the earlier rules matches: each of its guards holds in every lane."""
    return any_of(
        all_of(
            guard.holds(value.number)
            for guard in guards
            for (node, _), value in obligation.search.values.items()
            if isinstance(node, Variable) and node.name == guard.variable.name
        )
        for guards in earlier
    )


def _suffice(earlier: list[tuple[Guard, ...]], obligations: list[Obligation], budget: Budget) -> bool:
    return all(decide(x.goal | taken_by(x, earlier), budget).proved for x in obligations)


def _failure(obligation: Obligation, excused: Term, budget: Budget) -> dict[str, str] | None:
    """The inputs of a counterexample that is not excused."""
    goal = obligation.goal | excused
    if not (outcome := decide(goal, budget)).refuted:
        return None
    model = witness.shrunk(obligation, goal, outcome.model)
    return witness.describe(obligation, model).shown_inputs if witness.replays(obligation, model) else None


def _escape(
    sizes: tuple[int, ...], earlier: list[tuple[Guard, ...]], obligation: Obligation, budget: Budget
) -> Taken | None:
    if obligation.instance.guarantees.inexact:
        return None  # a difference in the bits is no failure of a relaxed rule
    inputs = _failure(obligation, taken_by(obligation, earlier), budget)
    if inputs is None:
        return None
    catching = [
        at for at, x in enumerate(earlier) if _failure(obligation, ~taken_by(obligation, [x]), budget)
    ]
    return Taken({sizes: catching}, inputs)


def taken_failures(
    rule: Rule, failures: list[Failure], guards: Guards, timeout: float, starting: Callable[[int], None]
) -> Taken | None:
    """None if it cannot be told."""
    needed = {}
    instances = [x for x in instances_of(rule, shape_of(rule)) if (x.sizing.sizes, x.mode) in failures]
    for step, (sizes, earlier) in enumerate(guards.items()):
        starting(step)
        budget, kept = Budget(timeout), list(range(len(earlier)))
        obligations = [
            Obligation(instance, way)
            for instance in instances
            if instance.sizing.sizes == sizes
            for way in instance.ways
        ]
        if all(earlier):  # otherwise they take every match
            if not _suffice(earlier, obligations, budget):
                return _escape(sizes, earlier, obligations[0], budget)
            for spare in reversed(range(len(earlier))):
                fewer = [at for at in kept if at != spare]
                if _suffice([earlier[at] for at in fewer], obligations, budget):
                    kept = fewer
        needed[sizes] = kept
    return Taken(needed)
