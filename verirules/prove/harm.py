"""How harmful a counterexample is, and the search for the most harmful one. Neither bears on a verdict."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from ..rules.pattern import occurrences
from ..semantics.guarantees import float_nodes
from ..semantics.instances import Instance
from ..semantics.obligation import Obligation
from ..semantics.operation import Value
from ..solve import sampling
from ..solve.bits.abstraction import abstract
from ..solve.bits.stages import is_function, solve_for
from ..solve.budget import Budget
from ..solve.outcome import Model, Outcome, falsifies
from ..terms.evaluate import arrays_of, values_of
from ..terms.formats import FORMATS
from ..terms.graph import FALSE, TRUE, Term, any_of, const, eq, ult, var
from ..terms.walk import substitute, subterms, variables
from . import witness
from .refinement import Answer
from .results import Counterexample, Discrepancy, InstanceResult

_ORDINARY_INTEGER_BITS = 16
_ORDINARY_EXPONENT = 14  # in either direction, which is the normal range of a half
_CLOSE_BITS = 11
_SAMPLES = 512
_SOLVER_EFFORT = 1_000

Inputs = Iterable[tuple[str, Term]]  # each lane of each variable


def _magnitude(number: Term) -> Term:
    return number & (FORMATS[number.width].sign - 1)


def _is_finite(number: Term) -> Term:
    return ult(_magnitude(number), FORMATS[number.width].infinity)


def _is_nan(number: Term) -> Term:
    return ~ult(_magnitude(number), FORMATS[number.width].infinity + 1)


def _is_ordinary_float(number: Term) -> Term:
    form = FORMATS[number.width]
    least, limit = form.encode(2.0**-_ORDINARY_EXPONENT), form.encode(2.0**_ORDINARY_EXPONENT)
    return eq(number, 0) | ult(_magnitude(number) - least, limit - least)


def _is_ordinary_integer(number: Term) -> Term:
    """Near zero, on either side, and never the least of its size."""
    if number.width == 1:
        return TRUE
    limit = 1 << min(_ORDINARY_INTEGER_BITS, number.width - 1)
    return ult(number, limit) | ult(-number, limit)


def _is_close(a: Term, b: Term) -> Term:
    """The leading digits agree: half of those that the format has, or three decimal ones."""
    digits = FORMATS[a.width].fraction_bits
    units = 1 << (digits - min(digits // 2, _CLOSE_BITS))
    return _is_finite(a) & _is_finite(b) & (ult(a - b, units) | ult(b - a, units))


def _float_inputs(instance: Instance) -> set[str]:
    in_search = witness.floats_of_search(instance)
    return {node.name for node in occurrences(instance.rule.search) if node in in_search}


def _differences(
    instance: Instance, inputs: Inputs, lanes: Sequence[tuple[Value, Value]]
) -> dict[Discrepancy, Term]:
    """When each is there, worst first. An input is a float only if the search reads it as one."""
    rule, sizing = instance.rule, instance.sizing
    in_search, floats = witness.floats_of_search(instance), _float_inputs(instance)
    ordinary, finite = TRUE, TRUE
    for name, number in inputs:
        if name in floats and number.width in FORMATS:
            ordinary &= _is_ordinary_float(number)
            finite &= _is_finite(number)
        else:
            ordinary &= _is_ordinary_integer(number)
    gives_float = rule.search in float_nodes(rule, sizing) and sizing[rule.search] in FORMATS
    value = undefined = rounding = zero_sign = nan_bits = FALSE
    for search, built in lanes:
        a, b = search.bits, built.bits
        undefined |= ~search.poison & built.poison
        differs = ~search.poison & ~built.poison & ~eq(a, b)
        if gives_float:
            zeros, nans, close = eq(_magnitude(a | b), 0), _is_nan(a) & _is_nan(b), _is_close(a, b)
            zero_sign |= differs & zeros
            nan_bits |= differs & nans
            if rule.search not in in_search:
                close = FALSE  # the search may be moving an integer
            rounding |= differs & close
            differs &= ~zeros & ~nans & ~close
        value |= differs
    return {
        "ordinary value": value & ordinary,
        "value": value & finite,
        "undefined": undefined & finite,
        "rounding": rounding,
        "NaN or infinity": value | undefined,
        "zero sign": zero_sign,
        "NaN bits": nan_bits,
    }


def _sizes(instance: Instance) -> dict[str, int]:
    return {node.name: instance.sizing[node] for node in occurrences(instance.rule.search)}


def difference_of(instance: Instance, example: Counterexample) -> Discrepancy:
    sizes, size = _sizes(instance), instance.sizing[instance.rule.search]
    inputs = [(name, const(bits, sizes[name])) for name, lanes in example.inputs.items() for bits in lanes]
    search = [Value(const(bits, size)) for bits in example.search or []]
    if example.replace is None:
        built = [value._replace(poison=TRUE) for value in search]
    else:
        built = [Value(const(bits, size)) for bits in example.replace]
    found = _differences(instance, inputs, list(zip(search, built, strict=False)))
    return next((name for name, is_there in found.items() if is_there is TRUE), "other")


def _ladder(failure: Answer) -> list[Term]:
    """For each difference, worst first: when there is that one or a worse one."""
    obligation = failure.obligation
    instance, choices = obligation.instance, obligation.search.choices.values()
    first_picks = {choice.pick: choice.pick.like(0) for choice in choices}
    read = {x.param for x in variables(failure.goal)}
    inputs = [
        (name, var(lane, size))
        for name, size in _sizes(instance).items()
        for lane in sorted(read)
        if lane.rpartition(".")[0] == name
    ]
    rungs = list(_differences(instance, inputs, obligation.lanes).values())
    return [substitute(any_of(rungs[: at + 1]), first_picks) for at in range(len(rungs))]


def _rung_of(model: Model, ladder: list[Term]) -> int:
    reached = values_of(ladder, {x: model.get(x.param, 0) for x in variables(*ladder)})
    return [*reached, 1].index(1)


def _climbed(failure: Answer, refute: Callable[[Term], Outcome]) -> Answer:
    """The worst failure that `refute` finds, with a goal that keeps it so bad while it is shrunk."""
    ladder = _ladder(failure)
    rung = _rung_of(failure.outcome.model, ladder)
    while rung > 0:
        # The failure's goal may keep to inputs that no flag excuses. Any input says more than a NaN's bits.
        goal = failure.obligation.goal if rung == len(ladder) - 1 else failure.goal
        outcome = refute(goal | ~ladder[rung - 1])
        if not (outcome.refuted and witness.replays(failure.obligation, outcome.model)):
            break
        failure = failure._replace(outcome=outcome, goal=goal)
        rung = min(rung - 1, _rung_of(outcome.model, ladder))
    return failure._replace(goal=failure.goal | ~ladder[rung]) if rung < len(ladder) else failure


def _by_testing(goal: Term) -> Outcome:
    return sampling.test_thoroughly(goal, _SAMPLES)


def _by_any_means(budget: Budget, goal: Term) -> Outcome:
    tested = _by_testing(goal)
    return (
        tested
        if tested.refuted
        else solve_for(goal, abstract(goal, is_function), budget.with_effort(_SOLVER_EFFORT))
    )


def _with_small_integers(failure: Answer, model: Model) -> Model:
    """Shrinking takes an input for a float if either side does, and then leaves an integer at 0x8000."""
    instance, read_as_floats = failure.obligation.instance, sampling.read_as_floats(subterms(failure.goal))
    integers = _sizes(instance).keys() - _float_inputs(instance)
    for lane in (x.param for x in variables(failure.goal) if x in read_as_floats):
        if lane.rpartition(".")[0] in integers and model.get(lane, 0) > 1:
            trial = {**model, lane: 1}
            if falsifies(trial, failure.goal) and witness.replays(failure.obligation, trial):
                model = trial
    return model


def worst_example(failure: Answer, result: InstanceResult, budget: Budget) -> Counterexample:
    """For an error, a solver joins the search, briefly."""
    obligation = failure.obligation
    if obligation.over_reals or obligation.instance.guarantees.inexact:
        model = failure.shrunk().model  # another difference in the bits need not be a failure of this rule
    elif result.mode != "ieee" and result.holds_with:
        model = failure.shrunk().model  # these are many, and no witness would change their cause
    else:
        refute = partial(_by_any_means, budget) if result.severity == "error" else _by_testing
        failure = _climbed(failure, refute)
        model = _with_small_integers(failure, failure.shrunk().model)
    example = witness.describe(obligation, model)
    example.difference = difference_of(obligation.instance, example)
    return example


def failing_share(obligation: Obligation) -> float | None:
    """Of the sampled inputs on which the search matches and is defined. A slip of the pen fails on most."""
    if obligation.over_reals or obligation.instance.guarantees.inexact:
        return None
    goal, left_out = obligation.goal, obligation.never_defined
    columns = {x: sampling.sample_column(x.width, False, 0, _SAMPLES)[0] for x in variables(left_out)}
    holds, skipped = arrays_of([goal, left_out], columns | sampling.samples(goal, _SAMPLES), _SAMPLES)
    tried = int((skipped == 0).sum())
    return round(int(((holds == 0) & (skipped == 0)).sum()) / tried, 2) if tried else None
