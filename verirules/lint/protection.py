"""Refuted rules whose failing cases never reach them, because a proved earlier rule matches those first."""

from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from functools import partial
from typing import NamedTuple

from ..prove.results import RuleResult
from ..rules.pattern import Rule
from ..run.pool import run_jobs
from ..run.verify import VerifyOptions, verify
from ..solve.budget import DEFAULT_TIMEOUT
from .covering import Cover, Order
from .fault import lines_of
from .passes import Passes, place_of
from .patterns import Pattern
from .shadowing import enough_of
from .switches import implies_one_of
from .taking import Failure, Guards, Taken


class Protection(NamedTuple):
    remark: str
    is_total: bool


def takers(
    pattern: Pattern, order: Order, without: Collection[Rule] = ()
) -> dict[tuple[int, ...], list[Cover]]:
    """For each sizing, earlier rules that take all of its matches; or else those that take some constants."""
    found = {}
    for sizing in filter(pattern.can_match, pattern.proved_shape.sizings()):
        covers = [cover for cover in order.covers(pattern, sizing) if cover.rule not in without]
        condition = pattern.rule.condition
        found[sizing.sizes] = enough_of(pattern.rule, covers) or [
            cover for cover in covers if cover.guards and implies_one_of(condition, [cover.rule.condition])
        ]
    return found


def _proved_takers(
    patterns: list[Pattern], passes: Passes, settings: VerifyOptions
) -> list[dict[tuple[int, ...], list[Cover]]]:
    """A rule that is itself wrong, or not known to be right, protects nothing."""
    settings = settings | {"modes": None, "sizes": None, "progress": None, "decided": None}
    settings |= {"repairs": False, "needless": False}
    judged: set[Rule] = set()
    unproved: set[Rule] = set()
    while True:
        found = [takers(pattern, passes.order_of(pattern), unproved) for pattern in patterns]
        used = dict.fromkeys(cover.rule for every in found for covers in every.values() for cover in covers)
        fresh = [rule for rule in used if rule not in judged]
        proved = {place_of(x.rule) for x in verify(fresh, **settings).results if x.verdict == "proved"}
        wrong = {rule for rule in fresh if place_of(rule) not in proved}
        if not wrong:
            return found
        judged.update(fresh)
        unproved.update(wrong)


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
    results: Iterable[RuleResult], passes: Passes, settings: VerifyOptions
) -> dict[Rule, Protection]:
    """For each refuted rule of which earlier rules take failing cases."""
    remarks: dict[Rule, Protection] = {}
    open_cases, work = [], []
    timeout = settings.get("timeout", DEFAULT_TIMEOUT)
    refuted = (x for x in results if x.verdict == "refuted" and not any(y.holds_for for y in x.instances))
    asked = [(result, pattern) for result in refuted if (pattern := passes.pattern_of(result.rule))]
    found = _proved_takers([pattern for _, pattern in asked], passes, settings)
    for (result, pattern), every in zip(asked, found, strict=True):
        # An undecided instance may fail too.
        unproved = [x for x in result.instances if x.verdict not in ("proved", "vacuous") and not x.advisory]
        failures = [(tuple(instance.class_sizes), instance.mode) for instance in unproved]
        covers = {sizes: every.get(sizes, []) for sizes, _ in failures}
        if not all(covers.values()):
            continue
        if any(cover.guards for listed in covers.values() for cover in listed):
            guards = {sizes: [cover.guards for cover in listed] for sizes, listed in covers.items()}
            open_cases.append((result.rule, pattern, covers))
            work.append(partial(_taken, result.rule, failures, guards, timeout))
        else:
            remarks[result.rule] = _protection(pattern, [x for listed in covers.values() for x in listed])
    with closing(run_jobs(work, settings.get("jobs"), timeout + 10)) as finished:
        for index, taken in finished:
            rule, pattern, covers = open_cases[index]
            if taken and (used := [covers[x][at] for x, listed in taken.positions.items() for at in listed]):
                remarks[rule] = _protection(pattern, used, taken.escape)
    return remarks
