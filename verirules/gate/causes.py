"""Why a rule has a finding, judged from its instances and never from which rule it is."""

from ..opcodes.context import MODES
from ..opcodes.opcode import INEXACT, NSZ
from ..prove.results import SEVERITIES, UNDECIDED, Discrepancy, InstanceResult, RuleResult

# The most harmful first.
CAUSES = {
    "wrong-value": "A wrong value on ordinary inputs",
    "extreme-input": "A wrong value on large, tiny or extreme inputs",
    "invalid": "Ill-formed",
    "undefined": "The replacement is undefined, or relies on more than the search promises",
    "inaccurate": "Too inexact on ordinary inputs",
    "vectors": "Right only for scalars or 1-bit booleans",
    "rounding": "Rounds differently, or is slightly off",
    "nan-or-infinity": "Wrong only for a NaN or an infinity",
    "zero-sign": "Wrong only through a zero's sign",
    "misleading-marker": "A marker in the replacement that has no effect, and would be wrong",
    "vacuous": "Can never match",
    "ftz": "A wrong value only when denormals are flushed",
    "rtz": "A wrong value only when rounding toward zero",
    "nan-bits": "Only the bits of a NaN differ",
    "protected": "Wrong, but earlier rules that are proved take the failing cases",
    "unsupported": "Not checked",
    "unknown": "Not decided",
    "xfail": "Wrong, and marked XFAIL",
    "approximation": "A lowering that approximates",
    "inherited-flag": "Proved, but the replacement cannot afford a flag that it inherits",
    "idle-marker": "Proved, with a marker that Mesa ignores",
    "one-bit": "Wrong only if its integers had one bit",
}
HARM = {cause: rank for rank, cause in enumerate(CAUSES)}
_OF_DIFFERENCE: dict[Discrepancy, str] = {
    "ordinary value": "wrong-value",
    "value": "extreme-input",
    "undefined": "undefined",
    "rounding": "rounding",
    "NaN or infinity": "nan-or-infinity",
    "zero sign": "zero-sign",
    "NaN bits": "nan-bits",
    "other": "undefined",
}


def instance_cause(instance: InstanceResult) -> str:
    """Of a refuted one. The markers that it holds with are proved, so they say more than its witness."""
    assert instance.counterexample is not None
    seen = _OF_DIFFERENCE[instance.counterexample.difference]
    if instance.holds_for:
        return "vectors"
    if seen == "nan-bits":
        return seen
    if instance.mode != "ieee":
        return instance.mode
    if any(caveat.kind == "accuracy" for caveat in instance.caveats):
        return "inaccurate"
    if not instance.holds_with:
        return seen
    if instance.holds_with == [INEXACT]:
        return "rounding"
    return "zero-sign" if instance.holds_with == [NSZ] else "nan-or-infinity"


def _interest(instance: InstanceResult) -> tuple[int, ...]:
    cause, severity = instance_cause(instance), instance.severity or "note"
    return (
        instance.advisory,
        severity == "note",
        cause == "nan-bits",
        SEVERITIES.index(severity),
        HARM[cause],
        MODES.index(instance.mode),
        sum(size != 32 for size in instance.class_sizes),
    )


def shown_instance(result: RuleResult) -> InstanceResult | None:
    """The refuted instance that says most: the worst, in the plainest mode, at the most familiar size."""
    return min(
        (instance for instance in result.instances if instance.counterexample), key=_interest, default=None
    )


def _caveat_cause(result: RuleResult) -> str:
    """Of a proved rule."""
    proved = (instance for instance in result.instances if instance.verdict == "proved")
    caveats = {(caveat.kind, caveat.severity) for instance in proved for caveat in instance.caveats}
    if ("accuracy", "warning") in caveats:
        return "inaccurate"
    if ("idle marker", "warning") in caveats:
        return "misleading-marker"
    if ("inherited flag", "note") in caveats:
        return "inherited-flag"
    return "idle-marker" if caveats else "one-bit"


def cause_of(result: RuleResult, is_protected: bool = False) -> str | None:
    """One of CAUSES, or None for a clean rule."""
    if result.verdict in (*UNDECIDED, "invalid", "vacuous"):
        return result.verdict
    if result.severity is None:
        return None
    shown = shown_instance(result)
    if shown is None or result.verdict == "proved":
        return _caveat_cause(result)
    if result.severity == "note":
        return "xfail" if result.rule.expected_to_fail else "approximation"
    if is_protected:
        return "protected"
    return "inaccurate" if shown.severity == "note" else instance_cause(shown)
