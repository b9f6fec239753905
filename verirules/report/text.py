"""The report for a terminal: findings, then a summary. click drops colours where they do not belong."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from textwrap import fill

from click import style

from ..gate.review import Review
from ..gate.standing import label_of
from ..prove.results import SEVERITIES, Report, RuleResult
from ..rules.pattern import Rule
from .findings import advice, counted, driver_lines, gist, printable, scope_lines
from .groups import COMMENTS_TITLE, CauseGroup, LineFinding, cause_groups

PROVISIONAL_LINES = 10  # that may come before the report in a log
MAX_LINES = 300 - PROVISIONAL_LINES  # a longer report is shortened, unless a severity is named
_ALWAYS_IN_FULL = 10  # findings
_BRIEF_RULE = 80  # characters
_BRIEF_DRIVERS = 3
_WIDTH = 110
_THE_REST = """\
This report is shortened. For one finding with its witness and repairs, run `verirules verify PATH:LINE`.
For all in full, add `--severity note` (or `warning`, or `error`), or `--report html=FILE`."""
_COLOURS = {
    "error": "red",
    "warning": "yellow",
    "unsupported": "magenta",
    "unknown": "magenta",
    "note": "cyan",
}


def _headline(label: str, rule: Rule, text: str) -> str:
    head = style(f"{label}:", fg=_COLOURS.get(label, "green"), bold=True)
    return f"{style(printable(rule.location) + ':', bold=True)} {head} {printable(text)}"


def block(label: str, rule: Rule, lines: Iterable[str]) -> str:
    """A rule under a label, and what there is to say about it."""
    return "\n  ".join([_headline(label, rule, rule.text), *map(printable, lines)])


def _one_line(label: str, result: RuleResult, more: Iterable[str] = ()) -> str:
    text = result.rule.text
    if len(text) > _BRIEF_RULE:
        text = f"{text[: _BRIEF_RULE - 3]}..."
    return _headline(label, result.rule, f"{text}: {'; '.join([*gist(result), *more])}")


def provisional_line(result: RuleResult) -> str:
    """A finding in one line, while other rules are still being decided."""
    return _one_line(result.severity or "note", result)


def _in_brief(finding: LineFinding) -> str:
    others = len(finding.results) - 1
    more = [f"and {counted(others, 'more rule')}"] if others else []
    drivers = driver_lines(finding.first.rule, finding.review, _BRIEF_DRIVERS)
    return _one_line(finding.label, finding.first, drivers + more)


def _in_full(finding: LineFinding) -> str:
    return block(finding.label, finding.first.rule, finding.lines)


def _heading(group: CauseGroup) -> str:
    return style(f"== {group.title} ({counted(len(group.results), 'rule')})", bold=True)


def _line_numbers(group: CauseGroup) -> list[str]:
    by_file: dict[str, set[int]] = defaultdict(set)
    for result in group.results:
        by_file[result.rule.file].add(result.rule.line)
    places = (f"notes in {printable(file)}: {', '.join(map(str, sorted(x)))}" for file, x in by_file.items())
    return [
        fill(x, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
        for x in places
    ]


def _height(paragraphs: list[str]) -> int:
    return sum(paragraph.count("\n") + 2 for paragraph in paragraphs) - 1


def _whole(groups: list[CauseGroup]) -> list[str]:
    paragraphs = []
    for group in groups:
        if len(groups) > 1 or len(group.findings) > 1:
            paragraphs.append(_heading(group))
        paragraphs += map(_in_full, group.findings)
    return paragraphs


def _shortened(groups: list[CauseGroup], room: int) -> list[str]:
    """The first findings are in full, as far as there is room. All but notes keep a line of their own."""
    listed = [group for group in groups if group.findings[0].label != "note"]
    notes = ["\n".join([_heading(x), *_line_numbers(x)]) for x in groups if x.findings[0].label == "note"]
    room -= _height(notes) + 1 + sum(len(group.findings) + 3 for group in listed)
    paragraphs, taken = [], 0
    for group in listed:
        paragraphs.append(_heading(group))
        brief = []
        for finding in group.findings:
            if room > 0 or taken < _ALWAYS_IN_FULL:
                room -= (text := _in_full(finding)).count("\n") + 1
                taken += 1
                if room >= 0 or taken <= _ALWAYS_IN_FULL:
                    paragraphs.append(text)
                    continue
            brief.append(_in_brief(finding))
        if brief:
            paragraphs.append("\n".join(brief))
    return paragraphs + notes


def _table(report: Report) -> str:
    from tabulate import tabulate

    by_pass: dict[str, list[RuleResult]] = defaultdict(list)
    for result in report.results:
        by_pass[result.rule.pass_name or result.rule.file].append(result)
    rows = [[printable(name), *Report(results).summary.values()] for name, results in by_pass.items()]
    if len(rows) > 1:
        rows.append(["total", *report.summary.values()])
    return tabulate(rows, ["pass", *report.summary], disable_numparse=[0])


def _closing_line(report: Review) -> str:
    counts = Counter(result.severity for result in report.open_results)
    counts.update(fault.severity for fault in report.open_faults)
    tally = ", ".join(counted(counts[severity], severity) for severity in SEVERITIES)
    instances = sum(len(result.instances) for result in report.results)
    skipped = f" {report.skipped} rules have no instance at these sizes and modes." if report.skipped else ""
    return (
        f"{style(tally, bold=True)} in {counted(instances, 'instance')}, "
        f"read as Mesa {', '.join(report.releases)}.{skipped}"
    )


def as_text(report: Report) -> str:
    review = Review.of(report)
    groups = cause_groups(review)
    ending = [block(fault.severity, fault.rule, fault.lines) for fault in review.open_faults]
    if ending and groups:
        ending.insert(0, style(f"== {COMMENTS_TITLE}", bold=True))
    ending += [block("hint", x.rule, advice(x)) for x in review.results if x.needless and not label_of(x)]
    if review.results:
        ending += [_table(review), _closing_line(review)]
    if scope := scope_lines(review):
        ending.append("\n".join(map(printable, scope)))
    paragraphs = _whole(groups) + ending
    count = sum(len(group.findings) for group in groups)
    if review.severity is None and count > _ALWAYS_IN_FULL and _height(paragraphs) > MAX_LINES:
        ending.append(_THE_REST)
        paragraphs = _shortened(groups, MAX_LINES - _height(ending) - 1) + ending
    return "\n\n".join(paragraphs)
