"""Deciding one rule: every instance, its counterexample, the licence that it lacks, and the verdict."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from time import process_time

from ..errors import InputError
from ..opcodes.opcode import INEXACT
from ..opcodes.table import UnmodelledError
from ..rules.pattern import Constant, Rule, nodes, occurrences
from ..rules.sizes import NeverMatchesError, Shape, Sizing
from ..semantics.condition_lookup import condition_of, why_unread
from ..semantics.enabling import enabling
from ..semantics.guarantees import shape_of
from ..semantics.instances import Instance, instances_of
from ..semantics.when import read_alone
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from . import accuracy, caveats, harm
from .licences import find_licence
from .refinement import Answer, can_match, check
from .results import SEVERITIES, VERDICTS, Decision, InstanceResult
from .settings import Settings


def _unmodelled_conditions(rule: Rule, sizing: Sizing) -> list[str]:
    written = (node for node in nodes(rule.search) if not isinstance(node, Constant))
    names = [str(node.condition) for node in written if condition_of(rule, node) is None]
    _, in_clause = read_alone(rule, sizing)
    return list(dict.fromkeys([*names, *enabling(rule.condition).unmodelled, *in_clause]))


def _check_strays(rule: Rule, shape: Shape, budget: Budget) -> None:
    for node, size, fault in shape.strays:
        may_hold, unmodelled = read_alone(rule, shape.with_size(node, size))
        if not decide(~may_hold, budget).proved:
            raise UnmodelledError(f"{unmodelled[0]} has no model") if unmodelled else InputError(fault)


def _judge_lowering(instance: Instance, result: InstanceResult) -> None:
    """A back end may ask for an approximation, but not for a wrong value."""
    needs_only_tilde = result.holds_with == [INEXACT]
    if not (needs_only_tilde or accuracy.uses_inexact_function(instance)):
        return
    worst = accuracy.worst_input(instance)
    if worst is None:
        if needs_only_tilde:
            result.severity = "note"
        return
    if worst.is_close:
        result.severity = "note"
    elif worst.error <= accuracy.tolerance(32):  # a formula that was made for single precision
        result.severity = "warning"
    result.sampled_error = worst.error if worst.error < float("inf") else None
    opening = "an inexact lowering;" if worst.is_close else "too inexact for a lowering:"
    result.caveats.append(caveats.inaccuracy(instance, worst, opening, result.severity or "warning"))


def _describe_failure(failure: Answer, result: InstanceResult, budget: Budget) -> None:
    instance = failure.obligation.instance
    result.verdict, result.holds_for, result.severity = "refuted", failure.holds_for, "warning"
    if failure.holds_for is None:
        result.holds_with, result.licences_decided, failure = find_licence(failure, instance, budget)
        if result.mode == "ieee" and result.holds_with is None and result.licences_decided:
            result.severity = "error"
        if enabling(instance.rule.condition).is_lowering:
            _judge_lowering(instance, result)
    if result.advisory:
        result.severity = "note"
    result.counterexample = harm.worst_example(failure, result, budget)
    if result.severity == "error":
        result.failing_share = harm.failing_share(failure.obligation)


def _blank_result(instance: Instance) -> InstanceResult:
    rule, sizing = instance.rule, instance.sizing
    sizes = {
        name: sizing[node] for name, node in sorted({v.name: v for v in occurrences(rule.search)}.items())
    }
    result = InstanceResult(sizes, sizing[rule.search], list(sizing.sizes), instance.mode, instance.advisory)
    result.semantics = "relaxed" if instance.guarantees.inexact else "exact"
    return result


def _decide_instance(instance: Instance, result: InstanceResult, timeout: float) -> None:
    budget = Budget(timeout)
    answer = check(instance, budget)
    result.method = answer.outcome.method
    if answer.outcome.proved:
        example = can_match(answer, budget)
        if example.decided:
            result.verdict = "proved" if example.refuted else "vacuous"
    elif answer.outcome.refuted and _unmodelled_conditions(instance.rule, instance.sizing):
        result.verdict = "unsupported"
    elif answer.outcome.refuted:
        _describe_failure(answer, result, Budget(timeout))


def _add_caveats(
    instances: list[Instance], results: list[InstanceResult], looks: Sequence[caveats.Look], budget: Budget
) -> None:
    """One of each kind serves the rule. Each sizing is tried in its plainest mode, 32 bits first."""
    plainest: dict[tuple[int, ...], tuple[Instance, InstanceResult]] = {}
    for instance, result in zip(instances, results, strict=True):
        if result.verdict == "proved" and not result.advisory:
            plainest.setdefault(instance.sizing.sizes, (instance, result))
    tried = [plainest[sizes] for sizes in sorted(plainest, key=lambda sizes: sum(x != 32 for x in sizes))]
    for look in looks:
        found = []
        for instance, result in tried:
            if caveat := look(instance, budget):
                found.append((caveat, result))
                if caveat.example:
                    break
        if found:
            caveat, result = min(found, key=lambda pair: SEVERITIES.index(pair[0].severity))
            result.caveats = [*result.caveats, caveat]
            result.severity = min((x.severity for x in result.caveats), key=SEVERITIES.index)


def decide_rule(
    rule: Rule,
    settings: Settings,
    abandoned: Collection[int] = (),
    starting: Callable[[int], None] = lambda index: None,
    settled: Collection[InstanceResult] = (),
) -> Decision | None:
    """None if the settings leave the rule no instance.

    `abandoned` instances have crashed a worker before. `settled` ones are from runs at other sizes or modes.
    """
    try:
        shape = shape_of(rule)
        _check_strays(rule, shape, Budget(settings.timeout))
        unmodelled = ", ".join(_unmodelled_conditions(rule, shape.widest))
    except NeverMatchesError as error:
        return Decision([], "vacuous", f"no instruction has these sizes: {error}")
    except InputError as error:
        return Decision([], "unsupported" if isinstance(error, UnmodelledError) else "invalid", str(error))
    results = []
    instances = list(instances_of(rule, shape, settings.modes, settings.sizes))
    known = {(tuple(result.class_sizes), result.mode): result for result in settled}
    for index, instance in enumerate(instances):
        if earlier := known.get((instance.sizing.sizes, instance.mode)):
            # A proved instance's caveats depend on which others are checked, and are set anew below.
            results.append(
                replace(earlier, severity=None, caveats=[]) if earlier.verdict == "proved" else earlier
            )
            continue
        results.append(result := _blank_result(instance))
        if index in abandoned:
            result.method = "crashed"
            continue
        starting(index)
        started = process_time()
        _decide_instance(instance, result, settings.timeout)
        result.seconds = round(process_time() - started, 6)
    if not results:
        if next(instances_of(rule, shape), None):
            return None
        if enabling(rule.condition).needs_both_modes:
            return Decision(
                [], "unsupported", "it is on only where ftz and rtz are both set, which has no model"
            )
        return Decision([], "vacuous", "its condition is false in every float mode")
    counted = [result.verdict for result in results if not result.advisory]
    if not counted:
        return None
    verdict = min(counted, key=VERDICTS.index)
    # The optimizer may use the proved instances of any rule, so it has to know if they lose accuracy.
    looks = caveats.EVERY_LOOK if verdict == "proved" else [caveats.lost_accuracy]
    _add_caveats(instances, results, looks, Budget(settings.timeout))
    reasons = {
        "vacuous": "its conditions contradict each other, or no operand can equal one of its literals",
        "unsupported": "; ".join(why_unread(rule))
        or f"a counterexample may depend on {unmodelled}, which has no model",
    }
    return Decision(results, verdict, reasons.get(verdict))
