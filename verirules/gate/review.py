"""Verifying as a gate does: only what changed, less what was accepted."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from string import digits
from typing import NamedTuple, Unpack

from ..errors import InputError
from ..lint.fault import Fault
from ..opcodes.extensions import Extension
from ..prove.results import EXIT_FINDINGS, SEVERITIES, Report, RuleResult, Severity, exit_status_of
from ..remembered import code_version
from ..rules.discovery import Candidate
from ..rules.loading import COMMAND_LINE
from ..rules.pattern import Rule
from ..rules.vocabulary import extended
from ..run.cache import Cache, rule_key
from ..run.verify import Interrupted, VerifyOptions, verify
from ..solve.budget import DEFAULT_TIMEOUT
from .baseline import Acceptance, Baseline
from .comments import misplaced_comments, stale_comments
from .drivers.reach import Reach, reaches
from .selection import RuleSelection, select
from .standing import at_least, is_worse, label_of


class TextEdit(NamedTuple):
    """Lines and columns count from 1, in characters. The end is the first place that is kept."""

    line: int
    column: int
    end_line: int
    end_column: int
    text: str


@dataclass
class Review(Report):
    since: str | None = None  # the revision that the rules differ from
    notes: list[str] = field(default_factory=list)  # about the run as a whole
    files_run: list[Candidate] = field(default_factory=list)
    complete: list[str] = field(default_factory=list)  # the files that were checked in full
    comparison: Acceptance | None = None  # with a baseline
    severity: Severity | None = None  # findings below it are left out
    comment_faults: list[Fault] = field(default_factory=list)  # accept comments that accept nothing
    context: list[Rule] = field(default_factory=list)  # every rule of the files that were loaded
    remarks: dict[Rule, str] = field(default_factory=dict)  # what earlier rules mean for a refuted one
    protected: set[Rule] = field(default_factory=set)  # proved earlier rules take all their failing cases
    reaches: dict[Rule, Reach] = field(default_factory=dict)  # of the rules with a finding and a condition
    edits: dict[Rule, list[TextEdit]] = field(default_factory=dict)  # that repair a rule in its file

    @staticmethod
    def of(report: Report) -> "Review":
        return report if isinstance(report, Review) else Review(**vars(report))

    def accepts(self, result: RuleResult) -> bool:
        """By a comment or by the baseline."""
        return result.is_accepted or self._is_in_baseline(result)

    def _is_in_baseline(self, result: RuleResult) -> bool:
        return self.comparison is not None and result.rule in self.comparison.accepted

    def open_part(self, result: RuleResult) -> RuleResult | None:
        """What a comment, the baseline and the severity leave of a result."""
        left = result.without_findings() if result.is_accepted else result
        return None if left is None or self._is_in_baseline(left) else at_least(left, self.severity)

    @property
    def open_results(self) -> list[RuleResult]:
        return list(filter(None, map(self.open_part, self.results)))

    @property
    def open_faults(self) -> list[Fault]:
        return [fault for fault in self.comment_faults if not is_worse(self.severity, than=fault.severity)]

    @property
    def exit_status(self) -> int:
        return EXIT_FINDINGS if self.open_faults else exit_status_of(self.open_results)


def _add_repairs(review: Review, settings: VerifyOptions) -> None:
    """Findings that are left out need none, and must not count when the search asks whether there are few."""
    refuted = {result.rule: result for result in review.open_results if result.verdict == "refuted"}
    if refuted and settings.get("repairs", False) is not False:
        settings = settings | {"extensions": (), "progress": None, "decided": None}
        for again in verify(refuted, **settings).results:
            refuted[again.rule].proposals = again.proposals


def _described(rule: Rule) -> object:
    return rule_key(rule), rule.location, rule.column, rule.pass_name, rule.expected_to_fail


def _drop_looping_repairs(review: Review, settings: VerifyOptions) -> None:
    repaired = [result for result in review.results if result.proposals]
    if not repaired:
        return
    extensions = [Extension.read(path) for path in settings.get("extensions", ())]
    offered = [(_described(result.rule), result.repairs) for result in repaired]
    neighbours = [_described(rule) for rule in review.context]
    question = "loops", code_version(), offered, neighbours, [extension.digest for extension in extensions]
    with closing(Cache(settings.get("cache", True))) as store:
        if (looping := store.get_answer(question)) is None:
            from .looping import looping_repairs

            looping = looping_repairs(repaired, extended(review.context, extensions))
            store.put_answer(question, looping)
    for result, numbers in zip(repaired, looping, strict=True):
        result.proposals = [repair for number, repair in enumerate(result.proposals) if number not in numbers]


def _add_remarks(review: Review, settings: VerifyOptions) -> None:
    """They are cached, since finding them takes as long as the rest of a warm run."""
    refuted = [result for result in review.open_results if result.verdict == "refuted"]
    if not refuted:
        return
    # Rules compete only if they share a root. A conversion may be written without its size.
    roots = {result.rule.search.opcode.rstrip(digits) for result in refuted}
    rivals = [rule for rule in review.context if rule.search.opcode.rstrip(digits) in roots]
    timeout = settings.get("timeout", DEFAULT_TIMEOUT)
    failures = [
        (_described(x.rule), [(y.class_sizes, y.mode, y.verdict) for y in x.instances]) for x in refuted
    ]
    meanings = [Extension.read(path).digest for path in settings.get("extensions", ())]
    question = "remarks", code_version(), failures, [*map(_described, rivals)], timeout, meanings
    with closing(Cache(settings.get("cache", True))) as store:
        if (remarks := store.get_answer(question)) is None:
            from ..lint.passes import Passes
            from ..lint.protection import protections

            found = protections(refuted, Passes(rivals), settings)
            remarks = [found.get(result.rule) or (None, False) for result in refuted]
            store.put_answer(question, remarks)
    for result, (remark, is_total) in zip(refuted, remarks, strict=True):
        if remark:
            review.remarks[result.rule] = remark
        if is_total:
            review.protected.add(result.rule)


def _unless_left_out(
    decided: Callable[[RuleResult], None],
    chosen: RuleSelection,
    baseline: Baseline | None,
    severity: Severity | None,
) -> Callable[[RuleResult], None]:
    """A provisional filter. Which of two equal rules has the entry is known only at the end."""
    entries = defaultdict(list)
    for entry in baseline.apart_from(chosen.unchanged).entries if baseline else ():
        entries[entry.rule.content].append(entry)

    def tell(result: RuleResult) -> None:
        left = Review([], severity=severity).open_part(result)
        if left and not any(entry.covers(left) for entry in entries.get(left.rule.content, ())):
            decided(left)

    return tell


def _reviewed(
    report: Report, chosen: RuleSelection, baseline: Baseline | None, severity: Severity | None, in_full: bool
) -> Review:
    review = Review.of(report)
    review.since, review.notes = chosen.since, chosen.notes
    review.files_run, review.context, review.severity = chosen.files_run, chosen.context, severity
    review.comment_faults = list(misplaced_comments(chosen))
    if in_full:
        review.comment_faults += stale_comments(review.results, chosen.context)
    if in_full and chosen.since is None and not chosen.narrowed:
        review.complete = sorted({rule.file for rule in chosen.rules} - {COMMAND_LINE})
    if baseline is not None:
        review.comparison = baseline.apart_from(chosen.unchanged).compare(review, review.complete)
    return review


def review_selection(
    chosen: RuleSelection,
    baseline: Baseline | None = None,
    severity: Severity | None = None,
    **settings: Unpack[VerifyOptions],
) -> Review:
    """After Ctrl-C, the report that `Interrupted` holds is a Review."""
    settings["context"] = chosen.context
    first = settings.copy()
    leaves_out = baseline is not None or severity == "error" or any(rule.accept for rule in chosen.rules)
    if leaves_out:
        first["repairs"] = False
    if decided := settings.get("decided"):
        first["decided"] = _unless_left_out(decided, chosen, baseline, severity)
    try:
        report = verify(chosen.rules, **first)
    except Interrupted as stop:
        raise Interrupted(
            _reviewed(stop.report, chosen, baseline, severity, in_full=False), stop.left
        ) from None
    if chosen.rules and not report.results:
        raise InputError("no rule has an instance at the sizes and modes asked for")
    in_full = settings.get("modes") is None and settings.get("sizes") is None
    review = _reviewed(report, chosen, baseline, severity, in_full)
    try:
        if leaves_out:
            _add_repairs(review, settings)
        _drop_looping_repairs(review, settings)
        _add_remarks(review, settings)
        reported = [result.rule for result in review.open_results if label_of(result)]
        review.reaches = reaches(reported, settings.get("cache", True))
    except KeyboardInterrupt:
        raise Interrupted(review, 0) from None
    return review


def review_rules(
    *paths: str | os.PathLike[str],
    texts: Sequence[str] = (),
    release: str | None = None,
    since: str | None = None,
    baseline: Baseline | None = None,
    severity: Severity | None = None,
    **settings: Unpack[VerifyOptions],
) -> Review:
    """What `verirules verify` does. `settings` are the keyword arguments of `verify`."""
    if severity not in (None, *SEVERITIES):
        raise InputError(f"unknown severity {severity!r}; choose from {', '.join(SEVERITIES)}")
    extensions = settings["extensions"] = list(settings.get("extensions", ()))
    chosen = select(paths, texts, release, since, extensions, settings.get("cache", True))
    return review_selection(chosen, baseline, severity, **settings)
