"""Verifying as a gate does: only what changed, less what was accepted."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from ..prove.results import Report, RuleResult
from ..prove.verify import verify
from ..rules.loading import COMMAND_LINE, load, parse
from ..rules.pattern import Rule
from .baseline import Baseline, Comparison
from .changes import Changes, changed_rules


@dataclass
class Review(Report):
    since: str | None = None  # the revision that the rules differ from
    notes: list[str] = field(default_factory=list)  # about the run as a whole
    complete: list[str] = field(default_factory=list)  # the files that were checked in full
    comparison: Comparison | None = None  # with a baseline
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


def select(
    paths: Sequence[str | os.PathLike[str]],
    texts: Sequence[str] = (),
    release: str | None = None,
    since: str | None = None,
) -> Changes:
    """The rules that paths and rule texts name. A rule given as text has no history, so it always counts."""
    chosen = Changes()
    if paths or not texts:
        if since is None:
            chosen.rules = load(*paths, release=release)
        else:
            chosen = changed_rules(since, *paths, release=release)
    chosen.rules += [rule for text in texts for rule in parse(text, release)]
    return chosen


def review_rules(
    *paths: str | os.PathLike[str],
    texts: Sequence[str] = (),
    release: str | None = None,
    since: str | None = None,
    baseline: Baseline | None = None,
    **settings: Any,
) -> Review:
    """What `verirules verify` does. `settings` are the keyword arguments of `verify`."""
    chosen = select(paths, texts, release, since)
    result = Review.of(verify(chosen.rules, **settings))
    if chosen.rules and not result.results:
        raise InputError("no rule has an instance at the sizes and modes asked for")
    result.since, result.notes = since, chosen.notes
    narrowed = since is not None or any(settings.get(name) is not None for name in ("modes", "sizes"))
    if not narrowed and all(map(os.path.exists, paths)):
        result.complete = sorted({rule.file for rule in chosen.rules} - {COMMAND_LINE})
    if baseline is not None:
        result.comparison = baseline.apart_from(chosen.unchanged).compare(result, result.complete)
    return result
