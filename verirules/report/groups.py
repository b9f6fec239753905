"""Findings, grouped by cause and ordered by harm. Every format that lists findings has this order."""

from collections import defaultdict
from dataclasses import dataclass

from ..gate.causes import CAUSES, HARM, cause_of, shown_instance
from ..gate.drivers.reach import remoteness
from ..gate.review import Review
from ..gate.standing import LABELS, label_of
from ..prove.results import RuleResult
from .findings import advice, conditions_of, details, driver_lines, standing_lines
from .loops import Origins, by_origin, member_lines, origin_of

COMMENTS_TITLE = "Comments that accept nothing"


@dataclass
class LineFinding:
    """The rules that one line of a file made and that fail alike, the most harmful first."""

    label: str
    results: list[RuleResult]
    review: Review
    origins: Origins

    @property
    def first(self) -> RuleResult:
        return self.results[0]

    @property
    def lines(self) -> list[str]:
        """All that a report says under the first rule's text."""
        first, review = self.first, self.review
        members = member_lines([result.rule for result in self.results], self.origins)
        setting = members + conditions_of(first.rule) + driver_lines(first.rule, review)
        return setting + details(first) + standing_lines(first, review) + advice(first)


@dataclass
class CauseGroup:
    cause: str
    findings: list[LineFinding]

    @property
    def title(self) -> str:
        return CAUSES[self.cause]

    @property
    def results(self) -> list[RuleResult]:
        return [result for finding in self.findings for result in finding.results]


def _urgency(result: RuleResult, review: Review) -> tuple[float, ...]:
    """Within a cause: the severity, who meets the rule, whether it is wrong at 32 bits, and how often."""
    label = LABELS.index(label_of(result) or "note")
    shown = shown_instance(result)
    if shown is None or result.severity == "note":
        return (label,)
    is_usual_size = {shown.result_size, *shown.sizes.values()} <= {1, 32}
    return (
        label,
        remoteness(result.rule, review.reaches.get(result.rule)),
        not is_usual_size,
        -(shown.failing_share or 0),
    )


def cause_groups(review: Review) -> list[CauseGroup]:
    """Of the findings that are open. Those of equal harm keep the order of the files."""
    origins = by_origin(review.context or [result.rule for result in review.results])
    caused = [(x, cause) for x in review.open_results if (cause := cause_of(x, x.rule in review.protected))]
    caused.sort(key=lambda pair: (HARM[pair[1]], _urgency(pair[0], review)))
    found: dict[str, dict[object, LineFinding]] = defaultdict(dict)
    for result, cause in caused:
        rule, label = result.rule, label_of(result) or "note"
        key = label, result.verdict, result.reason, origin_of(rule), review.remarks.get(rule)
        found[cause].setdefault(key, LineFinding(label, [], review, origins)).results.append(result)
    return [CauseGroup(cause, list(findings.values())) for cause, findings in found.items()]
