"""What the prover says about a rule and about each of its instances."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..rules.pattern import Rule
from ..rules.python_text import as_python

Verdict = Literal["invalid", "refuted", "unsupported", "unknown", "proved", "vacuous"]
Severity = Literal["error", "warning", "note"]
# How the two sides of a counterexample differ, worst first. docs/findings.md defines each.
Discrepancy = Literal[
    "ordinary value", "value", "undefined", "rounding", "NaN or infinity", "zero sign", "NaN bits", "other"
]
VERDICTS: tuple[Verdict, ...] = ("invalid", "refuted", "unsupported", "unknown", "proved", "vacuous")
UNDECIDED = ("unknown", "unsupported")
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

EXIT_OK, EXIT_FINDINGS, EXIT_BAD_INPUT, EXIT_UNDECIDED = range(4)


@dataclass
class Counterexample:
    """Values are lists of bit patterns, one for each component. None is poison."""

    inputs: dict[str, list[int]]
    search: list[int] | None
    replace: list[int] | None
    # The same for people: each input, and each side with the value of every step.
    shown_inputs: dict[str, str]
    search_steps: str
    replace_steps: str
    mode_sizes: list[int]  # the float sizes that were in the instance's mode
    remark: str | None = None
    difference: Discrepancy = "other"


@dataclass
class Caveat:
    """Something that the verdict does not say."""

    kind: Literal["inherited flag", "idle marker", "accuracy"]
    severity: Severity
    message: str
    example: Counterexample | None = None
    opcodes: list[str] = field(default_factory=list)  # of the nodes that need `preserve_nan_inf`


@dataclass
class InstanceResult:
    sizes: dict[str, int]  # of each variable
    result_size: int
    class_sizes: list[int]  # `Sizing.sizes`: it also tells apart sizes that only inner nodes have
    mode: str
    # A free size is 1 bit in a rule that is not boolean logic. It never fires and leaves the verdict alone.
    advisory: bool
    verdict: Verdict = "unknown"
    semantics: Literal["exact", "relaxed"] = "exact"
    method: str = ""
    seconds: float = 0.0
    counterexample: Counterexample | None = None
    holds_with: list[str] | None = None
    licences_decided: bool = True  # false if the search for `holds_with` ran out of budget
    sampled_error: float | None = None  # the worst seen, for a lowering that approximates a function
    failing_share: float | None = None  # of sampled inputs, for an error
    severity: Severity | None = None
    holds_for: str | None = (
        None  # of a refuted instance: "scalars" or "1-bit booleans", if it is proved for those
    )
    caveats: list[Caveat] = field(default_factory=list)


@dataclass
class Decision:
    """The part of a result that depends only on what the rule says. This is what the cache holds."""

    instances: list[InstanceResult] = field(default_factory=list)
    verdict: Verdict = "unknown"
    reason: str | None = None  # why the rule is invalid, unsupported or vacuous

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Decision":
        instances = [InstanceResult(**fields) for fields in data["instances"]]
        for instance, fields in zip(instances, data["instances"], strict=True):
            if fields["counterexample"]:
                instance.counterexample = Counterexample(**fields["counterexample"])
            instance.caveats = [
                Caveat(**{**caveat, "example": caveat["example"] and Counterexample(**caveat["example"])})
                for caveat in fields["caveats"]
            ]
        return Decision(**{**data, "instances": instances})


RepairKind = Literal["replacement", "flag", "inexact", "condition", "size", "mode", "search"]


@dataclass(frozen=True)
class Repair:
    """A proved form of a refuted rule."""

    rules: tuple[Rule, ...]  # several only if they are one rule at each of several sizes
    kinds: tuple[RepairKind, ...]  # what it changes
    unattended: bool  # it keeps what the rule is for, so `--fix` may apply it

    @property
    def text(self) -> str:
        """As Python, to paste."""
        return as_python(*self.rules)


@dataclass
class RuleResult:
    rule: Rule
    verdict: Verdict
    instances: list[InstanceResult]
    reason: str | None = None
    proposals: list[Repair] = field(default_factory=list)  # for a refuted rule, best first
    # For a proved rule: what it could do without, each as (the part in words, the rule without it).
    needless: list[tuple[str, str]] = field(default_factory=list)

    @property
    def repairs(self) -> list[str]:
        return [repair.text for repair in self.proposals]

    @property
    def loses_accuracy(self) -> bool:
        """Proved over the reals, but not fit to be applied."""
        proved = (instance for instance in self.instances if instance.verdict == "proved")
        return any(caveat.kind == "accuracy" for instance in proved for caveat in instance.caveats)

    @property
    def severity(self) -> Severity | None:
        if self.verdict == "refuted" and self.rule.expected_to_fail and not self.rule.is_new:
            return "note"
        if self.verdict in ("invalid", "vacuous"):
            return "error" if self.verdict == "invalid" else "warning"
        found = {instance.severity for instance in self.instances}
        return next((severity for severity in SEVERITIES if severity in found), None)

    @property
    def is_accepted(self) -> bool:
        """By a comment in the source. No comment accepts a rule that was not checked."""
        has_reason = self.rule.accept is not None and self.rule.accept.reason != ""
        return has_reason and self.severity is not None and self.verdict in ("refuted", "proved", "vacuous")

    def without_findings(self) -> "RuleResult | None":
        """What is left once its findings are set aside: the instances that were not decided, if any."""
        left = [x for x in self.instances if x.verdict in UNDECIDED and not x.advisory]
        if not left or (self.verdict == "refuted" and self.severity == "note"):
            return None
        verdict = min((instance.verdict for instance in left), key=VERDICTS.index)
        reason = "at some sizes or modes, a counterexample may depend on a condition that has no model"
        return RuleResult(
            self.rule, verdict, left, self.reason or (reason if verdict == "unsupported" else None)
        )


def exit_status_of(results: Sequence[RuleResult]) -> int:
    if any(result.severity in ("error", "warning") for result in results):
        return EXIT_FINDINGS
    return EXIT_UNDECIDED if any(result.verdict in UNDECIDED for result in results) else EXIT_OK


class SecondOpinion(NamedTuple):
    status: str  # proved, refuted or unknown
    seconds: float


@dataclass
class Report:
    results: list[RuleResult]
    skipped: int = 0  # rules with no instance at the sizes and modes asked for

    @property
    def summary(self) -> dict[str, int]:
        counts = Counter(result.verdict for result in self.results)
        order: tuple[Verdict, ...] = ("proved", "refuted", "vacuous", "unknown", "unsupported", "invalid")
        return {"rules": len(self.results), **{verdict: counts[verdict] for verdict in order}}

    @property
    def releases(self) -> list[str]:
        return sorted({result.rule.release.name for result in self.results})

    @property
    def unaccepted(self) -> list[RuleResult]:
        """The results, less the findings that comments accept."""
        kept = (result.without_findings() if result.is_accepted else result for result in self.results)
        return list(filter(None, kept))

    @property
    def exit_status(self) -> int:
        return exit_status_of(self.unaccepted)
