"""What `lint` finds."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..prove.results import Severity
from ..rules.pattern import Rule

KINDS = {
    "loop": "The rules rewrite some term for ever.",
    "undoes-lowering": "The rule forms an instruction that is lowered under the same options.",
    "duplicate": "Another rule makes the same rewrite.",
    "shadowed": "Earlier rules take everything that this one matches.",
    "dead": "The rule, or a part of its condition, can never apply.",
    "protected": "The rule is wrong, but an earlier rule takes its failing cases.",
    "invalid": "The rule is ill-formed.",
}


@dataclass(frozen=True)
class Fault:
    kind: str  # one of KINDS
    severity: Severity
    rule: Rule
    lines: tuple[str, ...]  # the explanation
    others: tuple[Rule, ...] = ()  # the other rules that are involved


def lines_of(rules: Iterable[Rule]) -> str:
    """Such as "line 3" or "lines 3 and 5"."""
    *first, last = map(str, sorted({rule.line for rule in rules}))
    return f"lines {', '.join(first)} and {last}" if first else f"line {last}"


def cited(rule: Rule) -> str:
    return f"line {rule.line}: {rule.text}" + (f" if {rule.condition}" if rule.condition != "true" else "")
