"""Refuted rules whose failing cases never reach them, because an earlier rule matches those first."""

from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from functools import partial
from typing import NamedTuple

from ..prove.results import RuleResult
from ..rules.pattern import Rule
from ..run.pool import run_jobs
from .covering import Cover, Order
from .fault import lines_of
from .passes import Passes
from .patterns import Pattern
from .shadowing import enough_of
from .switches import implies_one_of
from .taking import Failure, Guards, Taken


class Protection(NamedTuple):
    remark: str
    is_total: bool


def takers(pattern: Pattern, order: Order) -> dict[tuple[int, ...], list[Cover]]:
    """For each sizing, earlier rules that take all of its matches; or else those that take some constants."""
    found = {}
    for sizing in filter(pattern.can_match, pattern.proved_shape.sizings()):
        covers, condition = order.covers(pattern, sizing), pattern.rule.condition
        found[sizing.sizes] = enough_of(pattern.rule, covers) or [
            cover for cover in covers if cover.guards and implies_one_of(condition, [cover.rule.condition])
        ]
    return found


def _taken(
    rule: Rule,
    failures: list[Failure],
    guards: Guards,
    timeout: float,
    abandoned: Collection[int],
    starting: Callable[[int], None],
) -> Taken | None:
    from .guarded import taken_failures  # only workers pay for NumPy and the solvers

    return None if abandoned else taken_failures(rule, failures, guards, timeout, starting)


def _protection(pattern: Pattern, covers: list[Cover], escape: dict[str, str] | None = None) -> Protection:
    where = lines_of(cover.rule for cover in covers)
    if escape:
        inputs = ", ".join(f"{name} = {value}" for name, value in escape.items())
        return Protection(f"some failing cases are taken first at {where}, but not {inputs}", False)
    caveat = "so the rule depends on that order"
    if pattern.proved_shape.any_lane_count and any(cover.guards for cover in covers):
        caveat = "for scalars; a vector constant that has such a value in only some lanes gets here"
    return Protection(f"every failing case is taken first at {where}, {caveat}", True)


def protections(
    results: Iterable[RuleResult], passes: Passes, timeout: float, jobs: int | None = None
) -> dict[Rule, Protection]:
    """For each refuted rule of which earlier rules take failing cases."""
    remarks: dict[Rule, Protection] = {}
    open_cases, work = [], []
    for result in results:
        pattern = passes.pattern_of(result.rule) if result.verdict == "refuted" else None
        if pattern is None or any(instance.holds_for for instance in result.instances):
            continue
        # An undecided instance may fail too.
        unproved = [x for x in result.instances if x.verdict not in ("proved", "vacuous") and not x.advisory]
        failures = [(tuple(instance.class_sizes), instance.mode) for instance in unproved]
        every = takers(pattern, passes.order_of(pattern))
        covers = {sizes: every.get(sizes, []) for sizes, _ in failures}
        if not all(covers.values()):
            continue
        if any(cover.guards for listed in covers.values() for cover in listed):
            guards = {sizes: [cover.guards for cover in listed] for sizes, listed in covers.items()}
            open_cases.append((result.rule, pattern, covers))
            work.append(partial(_taken, result.rule, failures, guards, timeout))
        else:
            remarks[result.rule] = _protection(pattern, [x for listed in covers.values() for x in listed])
    with closing(run_jobs(work, jobs, timeout + 10)) as finished:
        for index, taken in finished:
            rule, pattern, covers = open_cases[index]
            if taken and (used := [covers[x][at] for x, listed in taken.positions.items() for at in listed]):
                remarks[rule] = _protection(pattern, used, taken.escape)
    return remarks
