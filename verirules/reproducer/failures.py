"""Choosing the failures of a rule that are worth a reproducer.

The prover's counterexample is the smallest one. A reproducer needs one that shows: no earlier rule takes it
first, and the replacement has another value, where poison or a NaN's bits might go unnoticed.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..lint.guarded import taken_by
from ..opcodes.context import MODES
from ..prove import witness
from ..prove.refinement import check
from ..prove.results import SEVERITIES, InstanceResult, RuleResult
from ..rules.pattern import Variable
from ..semantics.guarantees import float_nodes, shape_of
from ..semantics.instances import instances_of
from ..semantics.obligation import Obligation
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from ..solve.outcome import Model
from ..terms.evaluate import value_of
from ..terms.floats import is_denormal, is_finite, is_nan, is_zero
from ..terms.formats import FORMATS
from ..terms.graph import TRUE, Term, all_of, any_of, eq
from ..terms.walk import variables
from .switches import Rival, Rivals, Switches, switches_for

_MAX_INSTANCES = 9
_WISH_SECONDS = 1.0


class FailingInput(NamedTuple):
    obligation: Obligation
    model: Model
    switches: Switches
    rivals: Sequence[Rival]  # those that the switches turn on

    @property
    def taken_at(self) -> int | None:
        """The line of the earlier rule that gets these inputs first."""
        replay = self.obligation.replayed(self.model)
        for rival in self.rivals:
            taken = taken_by(replay, [rival.guards])
            if value_of(taken, dict.fromkeys(variables(taken), 0)):
                return rival.line
        return None


def failing_instances(result: RuleResult) -> list[InstanceResult]:
    """Those that are refuted, or proved but inaccurate: the worst and most familiar first."""
    failing = [
        instance
        for instance in result.instances
        if instance.verdict == "refuted" or any(x.kind == "accuracy" and x.example for x in instance.caveats)
        if not instance.advisory
    ]
    return sorted(
        failing,
        key=lambda x: (
            MODES.index(x.mode),
            SEVERITIES.index(x.severity or "note"),
            sum(size not in (1, 32) for size in x.class_sizes),
        ),
    )


def _wishes(obligation: Obligation) -> Iterator[list[Term]]:
    """For each of a few failures, what it should be like, the most telling first."""
    instance = obligation.instance
    floats = float_nodes(instance.rule, instance.sizing)
    inputs = [
        value.number
        for (node, _), value in obligation.search.values.items()
        if isinstance(node, Variable) and node in floats and value.number.width in FORMATS
    ]

    def differ(wanted: Term, got: Term) -> Term:
        may_be_nan = instance.rule.search in floats and wanted.width in FORMATS
        return ~eq(wanted, got) & (~(is_nan(wanted) & is_nan(got)) if may_be_nan else TRUE)

    shows = any_of(~new.poison & differ(old.number, new.number) for old, new in obligation.lanes)
    results = [old.number for old, _ in obligation.lanes if instance.rule.search in floats]
    normal = all_of(~is_denormal(x) for x in (*inputs, *results) if x.width in FORMATS)
    # Hardware passes on the payload of a quiet NaN, but changes a signalling one.
    signalling = any_of(is_nan(x) & eq(x & (FORMATS[x.width].smallest_normal >> 1), 0) for x in inputs)
    wishes = [shows & normal & all_of(map(is_finite, inputs)), shows & normal, shows, signalling, TRUE]
    yield list(dict.fromkeys(wishes))
    # The smallest failure tends to turn on a zero's sign or a NaN, where Vulkan often allows either result.
    replaced = [new.number for _, new in obligation.lanes if results]
    numbers = [x for x in (*inputs, *results, *replaced) if x.width in FORMATS]
    if numbers and instance.mode == "ieee":
        yield [shows & normal & all_of(is_finite(x) & ~is_zero(x) for x in numbers)]


def _failure(obligation: Obligation, model: Model, rivals: Rivals) -> FailingInput:
    earlier = rivals.get(obligation.instance.sizing.sizes, ())
    switches = switches_for(obligation.instance.rule.condition, obligation.mode, earlier)
    return FailingInput(obligation, model, switches, [x for x in earlier if switches.turn_on(x.condition)])


def _wished_for(known: FailingInput, wishes: Sequence[Term], budget: Budget) -> Iterator[FailingInput]:
    obligation = known.obligation
    escapes = ~taken_by(obligation, [rival.guards for rival in known.rivals])
    for wish in wishes:
        goal = obligation.goal | ~(wish & escapes)
        outcome = decide(goal, budget.at_most(_WISH_SECONDS))
        if outcome.refuted:
            models = witness.shrunk(obligation, goal, outcome.model), outcome.model
            if replayed := [model for model in models if witness.replays(obligation, model)]:
                yield known._replace(model=replayed[0])
                return


def failures_of(result: RuleResult, rivals: Rivals, timeout: float) -> Iterator[FailingInput]:
    """For a rule that loses accuracy, its worst input comes first."""
    every = {(x.sizing.sizes, x.mode): x for x in instances_of(result.rule, shape_of(result.rule))}
    for failing in failing_instances(result)[:_MAX_INSTANCES]:
        instance, budget = every[tuple(failing.class_sizes), failing.mode], Budget(timeout)
        for caveat in failing.caveats:
            if caveat.kind == "accuracy" and caveat.example:
                lanes = caveat.example.inputs.items()
                model = {f"{name}.{lane}": bits for name, listed in lanes for lane, bits in enumerate(listed)}
                yield _failure(Obligation(instance, instance.ways[0]), model, rivals)
        if failing.verdict == "refuted" and (answer := check(instance, budget)).outcome.refuted:
            known = _failure(answer.obligation, answer.shrunk().model, rivals)
            # Where `~` or `contract` allows a difference in the bits, only the prover can tell a failure.
            if not instance.guarantees.inexact:
                for wishes in _wishes(known.obligation):
                    yield from _wished_for(known, wishes, budget)
            yield known
