"""How badly a rule, or one instance of it, stands."""

from ..prove.results import UNDECIDED, InstanceResult, RuleResult, Severity

LABELS = ("error", "warning", "unsupported", "unknown", "note")
_RANKS = {"error": 4, "warning": 3, "unsupported": 2, "unknown": 2, "note": 1, None: 0}


def label_of(result: RuleResult) -> str | None:
    """One of LABELS, or None for a clean rule."""
    return result.verdict if result.verdict in UNDECIDED else result.severity


def instance_label(result: RuleResult, instance: InstanceResult) -> str | None:
    if instance.verdict == "refuted":
        return "note" if result.severity == "note" else instance.severity
    return instance.verdict if instance.verdict in UNDECIDED and not instance.advisory else None


def at_least(result: RuleResult, least: Severity | None) -> RuleResult | None:
    """What `--severity` leaves of a result."""
    if result.severity is None or not is_worse(least, than=result.severity):
        return result
    # Such a failure is a warning only until it is shown that no marker excuses it.
    may_be_error = any(
        x.mode == "ieee" and not x.licences_decided and not x.advisory for x in result.instances
    )
    return result if may_be_error and result.severity == "warning" else result.without_findings()


def is_worse(label: str | None, than: str | None) -> bool:
    return _RANKS[label] > _RANKS[than]
