"""Rules as test cases, for JUnit XML and for pytest."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ..gate.review import Review
from ..gate.standing import label_of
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


def case_of(result: RuleResult, review: Review) -> RuleCase:
    label, rule = label_of(result), result.rule
    if label is None:
        return RuleCase("passed")
    lines = list(map(printable, rule_details(result, review)))
    text = "\n  ".join([printable(f"{rule.location}: {label}: {rule.text}"), *lines])
    if review.accepts(result):
        return RuleCase("tolerated", f"{label} accepted by the baseline", text)
    headline = f"{label}: {' | '.join(lines)}"
    if label == "note":
        return RuleCase("tolerated", headline, text)
    return RuleCase("undecided" if label in UNDECIDED else "failed", headline, text)
