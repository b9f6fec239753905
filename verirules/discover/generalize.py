"""From one proved rule to the most general rules that it is a case of."""

from ..rules.pattern import Rule
from ..synthesis.cheaper import fewest_flags
from ..synthesis.holding import Judge


def generalize(rule: Rule, seconds: float) -> list[Rule]:
    """Proved rules, the most general first. `rule` must hold. `seconds` is for the proof of one instance."""
    return [fewest_flags(rule, Judge(seconds))]
