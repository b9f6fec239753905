"""One self-contained HTML page. It loads nothing, and needs its script only to search and to pick a cell."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from ..gate.causes import shown_instance
from ..gate.review import Review
from ..gate.standing import LABELS, instance_label, label_of
from ..prove.results import Report, RuleResult
from ..prove.steps import witness_lines
from ..rules.pattern import Rule
from .annotations import repository_path
from .findings import counted, printable, rule_details, run_lines, scope_lines
from .grid import grid_of, how_decided
from .groups import COMMENTS_TITLE, LineFinding, cause_groups

_ORDER = (*LABELS, "accepted", "proved")
_OPEN_AT_FIRST = 10


class _Row(NamedTuple):
    label: str
    rule: Rule
    lines: Sequence[str]
    result: RuleResult | None = None
    alike: Sequence["_Row"] = ()  # the other rules of its line that fail in the same way


class _Section(NamedTuple):
    anchor: str
    title: str
    rows: list[_Row]

    @property
    def size(self) -> int:
        return sum(1 + len(row.alike) for row in self.rows)


def _row(label: str, result: RuleResult, review: Review) -> _Row:
    return _Row(label, result.rule, rule_details(result, review), result)


def _finding_row(finding: LineFinding) -> _Row:
    alike = [_row(finding.label, result, finding.review) for result in finding.results[1:]]
    return _Row(finding.label, finding.first.rule, finding.lines, finding.first, alike)


def _sections(review: Review) -> Iterator[_Section]:
    """The groups of the text report, and then the rules that it does not list."""
    for group in cause_groups(review):
        yield _Section(group.cause, group.title, list(map(_finding_row, group.findings)))
    comments = [_Row(fault.severity, fault.rule, fault.lines) for fault in review.open_faults]
    yield _Section("comments", COMMENTS_TITLE, comments)
    accepted = [_row("accepted", result, review) for result in review.results if review.accepts(result)]
    yield _Section("accepted", "Accepted", accepted)
    proved = [_row("proved", result, review) for result in review.results if not label_of(result)]
    yield _Section("proved", "Proved", proved)


def as_html(report: Report) -> str:
    review = Review.of(report)
    sections = [section for section in _sections(review) if section.rows]
    rows = [row for section in sections for row in section.rows]
    counts = Counter(x.label for row in rows for x in (row, *row.alike))
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,  # not a macro's markup
    )
    page = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8")).render(
        review=review,
        sections=sections,
        opened={row.rule for row in rows[:_OPEN_AT_FIRST] if row.label in ("error", "warning")},
        counts={label: counts[label] for label in _ORDER if counts[label]},
        scope=scope_lines(review),
        ran=run_lines(review.files_run),
        counted=counted,
        path_of=cache(repository_path),
        grid_of=grid_of,
        shown_instance=shown_instance,
        how_decided=how_decided,
        instance_label=instance_label,
        witness_lines=witness_lines,
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()
