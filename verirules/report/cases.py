"""Rules as test cases, for JUnit XML and for pytest."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ..gate.review import Review
from ..gate.standing import label_of
from ..lint.fault import Fault
from ..prove.results import UNDECIDED, RuleResult
from ..rules.pattern import Rule
from .findings import printable, rule_details


class RuleCase(NamedTuple):
    outcome: Literal["passed", "failed", "undecided", "tolerated"]
    headline: str = ""
    text: str = ""


def case_names(rules: Iterable[Rule]) -> Iterator[str]:
    """Distinct within a file, and free of line numbers, so that a test keeps its history when it moves."""
    seen: Counter[tuple[str, str]] = Counter()
    for rule in rules:
        name = printable(rule.text + (f" if {rule.condition}" if rule.condition != "true" else ""))
        seen[rule.file, name] += 1
        yield name + (f" #{seen[rule.file, name]}" if seen[rule.file, name] > 1 else "")


def _text(label: str, rule: Rule, lines: Iterable[str]) -> str:
    return "\n  ".join(map(printable, [f"{rule.location}: {label}: {rule.text}", *lines]))


def comment_case(fault: Fault) -> RuleCase:
    """For an accept comment that accepts nothing."""
    headline = f"{fault.severity}: {' | '.join(fault.lines)}"
    return RuleCase("failed", headline, _text(fault.severity, fault.rule, fault.lines))


def case_of(result: RuleResult, review: Review) -> RuleCase:
    left = review.open_part(result)
    label = label_of(left or result)
    if label is None:
        return RuleCase("passed")
    lines = list(map(printable, rule_details(left or result, review)))
    text = _text(label, result.rule, lines)
    if left is None:
        if result.rule.accept and result.is_accepted:
            return RuleCase("tolerated", printable(f"{label} accepted: {result.rule.accept.reason}"), text)
        why = (
            "accepted by the baseline" if review.accepts(result) else f"below the severity {review.severity}"
        )
        return RuleCase("tolerated", f"{label} {why}", text)
    headline = f"{label}: {' | '.join(lines)}"
    if label == "note":
        return RuleCase("tolerated", headline, text)
    return RuleCase("undecided" if label in UNDECIDED else "failed", headline, text)
