"""The report for a terminal: findings, then a summary. click drops colours where they do not belong."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from click import style

from ..prove.results import SEVERITIES, Report, RuleResult
from .findings import Finding, details, findings

_COLOURS = {
    "error": "red",
    "warning": "yellow",
    "unsupported": "magenta",
    "unknown": "magenta",
    "note": "cyan",
}
_MAX_LINE = 1000


def _printable(line: str) -> str:
    """Text from a rule file stays text: no escape sequence reaches the terminal."""
    if len(line) > _MAX_LINE:
        line = f"{line[: _MAX_LINE // 2]} ... {line[-_MAX_LINE // 2 :]}"
    return line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def finding_lines(finding: Finding) -> Iterator[str]:
    rule = finding.first.rule
    label = style(f"{finding.label}:", fg=_COLOURS[finding.label], bold=True)
    yield f"{label} {style(_printable(rule.location) + ':', bold=True)} {_printable(rule.text)}"
    lines = [f"if {rule.condition}"] * (rule.condition != "true") + details(finding.first)
    if more := len(finding.results) - 1:
        lines.append(f"and {more} more rule{'s' * (more > 1)} from this line")
    yield from (f"  {_printable(line)}" for line in lines)


def _table(report: Report) -> str:
    from tabulate import tabulate

    by_pass: dict[str, list[RuleResult]] = defaultdict(list)
    for result in report.results:
        by_pass[result.rule.pass_name or result.rule.file].append(result)
    rows = [[_printable(name), *Report(results).summary.values()] for name, results in by_pass.items()]
    if len(rows) > 1:
        rows.append(["total", *report.summary.values()])
    return tabulate(rows, ["pass", *report.summary], disable_numparse=[0])


def _closing_line(report: Report) -> str:
    counts = Counter(result.severity for result in report.results)
    tally = ", ".join(
        f"{counts[severity]} {severity}{'s' * (counts[severity] != 1)}" for severity in SEVERITIES
    )
    instances = sum(len(result.instances) for result in report.results)
    skipped = f" {report.skipped} rules have no instance at these sizes and modes." if report.skipped else ""
    return (
        f"{style(tally, bold=True)} in {instances} instance{'s' * (instances != 1)}, "
        f"read as Mesa {', '.join(report.releases)}.{skipped}"
    )


def as_text(report: Report) -> str:
    blocks = ["\n".join(finding_lines(finding)) for finding in findings(report)]
    return "\n\n".join([*blocks, _table(report), _closing_line(report)])
