"""How badly a rule, or one instance of it, stands."""

from ..prove.results import InstanceResult, RuleResult

LABELS = ("error", "warning", "unsupported", "unknown", "note")
UNDECIDED = ("unknown", "unsupported")
_RANKS = {"error": 4, "warning": 3, "unsupported": 2, "unknown": 2, "note": 1, None: 0}


def label_of(result: RuleResult) -> str | None:
    """One of LABELS, or None for a clean rule."""
    return result.verdict if result.verdict in UNDECIDED else result.severity


def instance_label(result: RuleResult, instance: InstanceResult) -> str | None:
    if instance.verdict == "refuted":
        return "note" if result.severity == "note" else instance.severity
    return instance.verdict if instance.verdict in UNDECIDED and not instance.advisory else None


def is_worse(label: str | None, than: str | None) -> bool:
    return _RANKS[label] > _RANKS[than]
