"""The report for a terminal: findings, then a summary. click drops colours where they do not belong."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from click import style

from ..gate.review import Review
from ..gate.standing import label_of
from ..prove.results import SEVERITIES, Report, RuleResult
from ..rules.pattern import Rule
from .findings import advice, counted, details, finding_details, findings, printable, scope_lines

_COLOURS = {
    "error": "red",
    "warning": "yellow",
    "unsupported": "magenta",
    "unknown": "magenta",
    "note": "cyan",
}


def block(label: str, rule: Rule, lines: Iterable[str]) -> str:
    """A rule under a label, and what there is to say about it."""
    head = style(f"{label}:", fg=_COLOURS.get(label, "green"), bold=True)
    first = f"{style(printable(rule.location) + ':', bold=True)} {head} {printable(rule.text)}"
    return "\n  ".join([first, *map(printable, lines)])


def provisional_line(result: RuleResult) -> str:
    """A finding in one line, while other rules are still being decided."""
    line = f"{result.rule.location}: {result.severity}: {result.rule.text}"
    return printable(": ".join([line, *details(result)[:1]]))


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
    tally = ", ".join(counted(counts[severity], severity) for severity in SEVERITIES)
    instances = sum(len(result.instances) for result in report.results)
    skipped = f" {report.skipped} rules have no instance at these sizes and modes." if report.skipped else ""
    return (
        f"{style(tally, bold=True)} in {counted(instances, 'instance')}, "
        f"read as Mesa {', '.join(report.releases)}.{skipped}"
    )


def as_text(report: Report) -> str:
    review = Review.of(report)
    blocks = [block(x.label, x.first.rule, finding_details(x, review)) for x in findings(review)]
    blocks += [block("hint", x.rule, advice(x)) for x in review.results if x.needless and not label_of(x)]
    if review.results:
        blocks += [_table(review), _closing_line(review)]
    scope = "\n".join(map(printable, scope_lines(review)))
    return "\n\n".join([*blocks, scope] if scope else blocks)
