"""Deciding one rule: every instance, its counterexample, the licence that it lacks, and the verdict."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import combinations
from time import process_time

from ..errors import InputError
from ..opcodes.opcode import INEXACT
from ..opcodes.table import UnmodelledError
from ..rules.conditions import is_modelled
from ..rules.pattern import Constant, Expression, Rule, Variable, nodes, occurrences
from ..rules.sizes import NeverMatchesError, Shape, Sizing, infer_shape
from ..semantics.enabling import enabling
from ..semantics.instances import Instance, instances_of
from ..semantics.licences import FLOAT_FLAGS, licence_of
from ..semantics.when import read_alone
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from . import approximation, inheritance, witness
from .refinement import Finding, can_match, check
from .results import VERDICTS, Decision, InstanceResult, Severity
from .settings import Settings


def _has_model(rule: Rule, node: Variable | Expression) -> bool:
    on_variable = isinstance(node, Variable)
    if own := rule.own_condition(node.condition):
        return on_variable or own.test is None
    return node.condition is None or is_modelled(node.condition, on_variable)


def _unmodelled_conditions(rule: Rule, sizing: Sizing) -> list[str]:
    names = [
        str(node.condition)
        for node in nodes(rule.search)
        if not isinstance(node, Constant) and not _has_model(rule, node)
    ]
    _, in_clause = read_alone(rule, sizing)
    return list(dict.fromkeys([*names, *enabling(rule.condition).unmodelled, *in_clause]))


def _check_strays(rule: Rule, shape: Shape, budget: Budget) -> None:
    for node, size, fault in shape.strays:
        may_hold, unmodelled = read_alone(rule, shape.with_size(node, size))
        if not decide(~may_hold, budget).proved:
            raise UnmodelledError(f"{unmodelled[0]} has no model") if unmodelled else InputError(fault)


def _find_licence(instance: Instance, result: InstanceResult, found: Finding, budget: Budget) -> Finding:
    """Fill in `holds_with`. Returns the finding to show: if there is one, a failure that no flag excuses."""
    rule, sizing = instance.rule, instance.sizing
    written = licence_of(rule, sizing)

    def attempt(extra: Collection[str]) -> Finding:
        finding = check(instance, budget.at_most(budget.left / 2), extra)
        result.licences_decided &= finding.outcome.decided
        if finding.outcome.proved:
            result.holds_with = list(extra)
        return finding

    flags = [flag for flag in FLOAT_FLAGS if licence_of(rule, sizing, [flag]) != written]
    for some in (some for count in range(1, len(flags) + 1) for some in combinations(flags, count)):
        finding = attempt(some)
        if finding.outcome.proved:
            return found
        if finding.outcome.refuted and len(some) == len(flags):
            found = finding.shown_as_written() or found
    if licence_of(rule, sizing, [INEXACT]) != written:
        attempt([INEXACT])
    return found


def _severity(result: InstanceResult, is_lowering: bool, approximates: bool) -> Severity:
    if result.advisory or (is_lowering and (approximates or result.holds_with == [INEXACT])):
        return "note"
    beyond_licence = result.holds_with is None and result.licences_decided
    return "error" if result.mode == "ieee" and beyond_licence else "warning"


def _grade(rule: Rule, refuted: list[InstanceResult]) -> None:
    is_lowering = bool(refuted) and enabling(rule.condition).is_lowering
    # Halves near 4 are as far apart as the tolerance, so a formula is judged at wider sizes if it has any.
    judged = [result for result in refuted if result.result_size > 16] or refuted
    errors = [result.sampled_error for result in judged]
    approximates = all(error is not None and error <= approximation.TOLERANCE for error in errors)
    for result in refuted:
        result.severity = _severity(result, is_lowering, approximates)


def _blank_result(instance: Instance) -> InstanceResult:
    rule, sizing = instance.rule, instance.sizing
    sizes = {
        name: sizing[node] for name, node in sorted({v.name: v for v in occurrences(rule.search)}.items())
    }
    result = InstanceResult(sizes, sizing[rule.search], list(sizing.sizes), instance.mode, instance.advisory)
    result.semantics = "relaxed" if licence_of(rule, sizing).inexact else "exact"
    return result


def _decide_instance(instance: Instance, result: InstanceResult, timeout: float) -> None:
    budget = Budget(timeout)
    finding = check(instance, budget)
    result.method = finding.outcome.method
    if finding.outcome.proved:
        example = can_match(instance, budget)
        result.verdict = "proved" if example.refuted else "vacuous" if example.proved else "unknown"
    elif finding.outcome.refuted and _unmodelled_conditions(instance.rule, instance.sizing):
        result.verdict = "unsupported"
    elif finding.outcome.refuted:
        result.verdict = "refuted"
        finding = _find_licence(instance, result, finding, Budget(timeout))
        result.counterexample = witness.describe(finding.obligation, finding.shrunk().model)
        if enabling(instance.rule.condition).is_lowering:
            result.sampled_error = approximation.sampled_error(instance)


def _note_missing_marker(instances: list[Instance], results: list[InstanceResult], budget: Budget) -> None:
    """One note serves the rule. Each sizing is tried in its plainest mode."""
    proved = [
        (x, y) for x, y in zip(instances, results, strict=True) if y.verdict == "proved" and not y.advisory
    ]
    proved.sort(key=lambda pair: sum(size != 32 for size in pair[1].class_sizes))
    seen = set()
    for instance, result in proved:
        if result.semantics == "exact" and instance.sizing.sizes not in seen:
            seen.add(instance.sizing.sizes)
            if marker := inheritance.missing_marker(instance, budget):
                result.missing_marker, result.severity = marker, "note"
                return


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
        shape = infer_shape(rule)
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
            # These fields depend on which other instances are checked, and are set anew below.
            results.append(replace(earlier, severity=None, missing_marker=None))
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
    _grade(rule, [result for result in results if result.verdict == "refuted"])
    counted = [result.verdict for result in results if not result.advisory]
    if not counted:
        return None
    verdict = min(counted, key=VERDICTS.index)
    if verdict == "proved" and rule.release.markers_are_scoped:
        _note_missing_marker(instances, results, Budget(settings.timeout))
    reasons = {
        "vacuous": "its conditions contradict each other, or no operand can equal one of its literals",
        "unsupported": f"a counterexample may depend on {unmodelled}, which has no model",
    }
    return Decision(results, verdict, reasons.get(verdict))
