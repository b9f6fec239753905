"""Verifying as a gate does: only what changed, less what was accepted."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from string import digits
from typing import Unpack

from ..errors import InputError
from ..prove.results import Report, RuleResult
from ..remembered import code_version
from ..rules.discovery import Candidate
from ..rules.loading import COMMAND_LINE
from ..rules.pattern import Rule
from ..run.cache import Cache, rule_key
from ..run.verify import Interrupted, VerifyOptions, verify
from ..solve.budget import DEFAULT_TIMEOUT
from .baseline import Acceptance, Baseline
from .selection import Selection, select


@dataclass
class Review(Report):
    since: str | None = None  # the revision that the rules differ from
    notes: list[str] = field(default_factory=list)  # about the run as a whole
    files_run: list[Candidate] = field(default_factory=list)
    complete: list[str] = field(default_factory=list)  # the files that were checked in full
    comparison: Acceptance | None = None  # with a baseline
    remarks: dict[Rule, str] = field(default_factory=dict)  # what earlier rules mean for a refuted one

    @staticmethod
    def of(report: Report) -> "Review":
        return report if isinstance(report, Review) else Review(**vars(report))

    def accepts(self, result: RuleResult) -> bool:
        return self.comparison is not None and result.rule in self.comparison.accepted

    @property
    def open_results(self) -> list[RuleResult]:
        """All but those that the baseline accepts."""
        return [result for result in self.results if not self.accepts(result)]

    @property
    def exit_status(self) -> int:
        return Report(self.open_results).exit_status


def _add_repairs(review: Review, settings: VerifyOptions) -> None:
    """Accepted findings need none, and must not count when the search asks whether there are few."""
    refuted = {result.rule: result for result in review.open_results if result.verdict == "refuted"}
    if refuted and settings.get("repairs", False) is not False:
        settings = settings | {"extensions": (), "progress": None, "decided": None}
        for again in verify(refuted, **settings).results:
            refuted[again.rule].proposals = again.proposals


def _described(rule: Rule) -> object:
    return rule_key(rule), rule.location, rule.column, rule.pass_name, rule.expected_to_fail


def _remarks(review: Review, chosen: Selection, settings: VerifyOptions) -> dict[Rule, str]:
    """They are cached, since finding them takes as long as the rest of a warm run."""
    refuted = [result for result in review.open_results if result.verdict == "refuted"]
    if not refuted:
        return {}
    # Rules compete only if they share a root. A conversion may be written without its size.
    roots = {result.rule.search.opcode.rstrip(digits) for result in refuted}
    rivals = [rule for rule in chosen.context if rule.search.opcode.rstrip(digits) in roots]
    timeout = settings.get("timeout", DEFAULT_TIMEOUT)
    failures = [
        (_described(x.rule), [(y.class_sizes, y.mode, y.verdict) for y in x.instances]) for x in refuted
    ]
    question = "remarks", code_version(), failures, [*map(_described, rivals)], timeout
    with closing(Cache(settings.get("cache", True))) as store:
        if (remarks := store.get_answer(question)) is None:
            from ..lint.passes import Passes
            from ..lint.protection import protections

            found = protections(refuted, Passes(rivals), timeout, settings.get("jobs"))
            remarks = [found[x.rule].remark if x.rule in found else None for x in refuted]
            store.put_answer(question, remarks)
    return {result.rule: remark for result, remark in zip(refuted, remarks, strict=True) if remark}


def _unless_accepted(
    decided: Callable[[RuleResult], None], chosen: Selection, baseline: Baseline
) -> Callable[[RuleResult], None]:
    """A provisional filter. Which of two equal rules has the entry is known only at the end."""
    entries = defaultdict(list)
    for entry in baseline.apart_from(chosen.unchanged).entries:
        entries[entry.rule.content].append(entry)

    def tell(result: RuleResult) -> None:
        if not any(entry.covers(result) for entry in entries[result.rule.content]):
            decided(result)

    return tell


def _reviewed(report: Report, chosen: Selection, baseline: Baseline | None, in_full: bool) -> Review:
    review = Review.of(report)
    review.since, review.notes = chosen.since, chosen.notes
    review.files_run = chosen.files_run
    if in_full and chosen.since is None and not chosen.narrowed:
        review.complete = sorted({rule.file for rule in chosen.rules} - {COMMAND_LINE})
    if baseline is not None:
        review.comparison = baseline.apart_from(chosen.unchanged).compare(review, review.complete)
    return review


def review_selection(
    chosen: Selection, baseline: Baseline | None = None, **settings: Unpack[VerifyOptions]
) -> Review:
    """After Ctrl-C, the report that `Interrupted` holds is a Review."""
    first = settings.copy()
    if baseline is not None:
        first["repairs"] = False
        if decided := settings.get("decided"):
            first["decided"] = _unless_accepted(decided, chosen, baseline)
    try:
        report = verify(chosen.rules, **first)
    except Interrupted as stop:
        raise Interrupted(_reviewed(stop.report, chosen, baseline, in_full=False), stop.left) from None
    if chosen.rules and not report.results:
        raise InputError("no rule has an instance at the sizes and modes asked for")
    in_full = settings.get("modes") is None and settings.get("sizes") is None
    review = _reviewed(report, chosen, baseline, in_full)
    try:
        if baseline is not None:
            _add_repairs(review, settings)
        review.remarks = _remarks(review, chosen, settings)
    except KeyboardInterrupt:
        raise Interrupted(review, 0) from None
    return review


def review_rules(
    *paths: str | os.PathLike[str],
    texts: Sequence[str] = (),
    release: str | None = None,
    since: str | None = None,
    baseline: Baseline | None = None,
    **settings: Unpack[VerifyOptions],
) -> Review:
    """What `verirules verify` does. `settings` are the keyword arguments of `verify`."""
    extensions = settings["extensions"] = list(settings.get("extensions", ()))
    chosen = select(paths, texts, release, since, extensions, settings.get("cache", True))
    return review_selection(chosen, baseline, **settings)
