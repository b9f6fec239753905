"""What `compare` found, in the terms of the files that it was given."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..prove.results import EXIT_FINDINGS, EXIT_OK, EXIT_UNDECIDED

Verdict = Literal["proved", "refuted", "unknown"]


@dataclass(frozen=True)
class Shown:
    """An instruction, and what it gives on the inputs that refute a step."""

    side: str  # before or after
    line: int | None  # a binary has none
    text: str
    value: str


@dataclass(frozen=True)
class Finding:
    """The verdict on one pair of dumps. It does not depend on the files' names."""

    verdict: Verdict
    reason: str | None = None  # what differs in the end, or what stopped the proof
    function: str | None = None
    inputs: list[Shown] = field(default_factory=list)
    first_difference: list[Shown] = field(default_factory=list)
    effects: list[Shown] = field(default_factory=list)
    rule: str | None = None  # the smallest that shows the change
    stopped_at: list[Shown] = field(default_factory=list)

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Finding":
        lists: dict[str, Any] = {
            name: [Shown(**x) for x in value] for name, value in data.items() if isinstance(value, list)
        }
        return Finding(**data | lists)


@dataclass(frozen=True)
class Step:
    pass_name: str | None
    shader: str
    before: str  # where each dump starts
    after: str
    files: dict[str, str]  # for each side
    finding: Finding

    @property
    def verdict(self) -> Verdict:
        return self.finding.verdict


@dataclass(frozen=True)
class Comparison:
    steps: list[Step]
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        verdicts = {step.verdict for step in self.steps}
        return "refuted" if "refuted" in verdicts else "unknown" if "unknown" in verdicts else "proved"

    @property
    def first_breaks(self) -> list[Step]:
        """The first refuted step of each shader."""
        found: dict[str, Step] = {}
        for step in self.steps:
            if step.verdict == "refuted":
                found.setdefault(step.shader, step)
        return list(found.values())

    @property
    def exit_status(self) -> int:
        return {"proved": EXIT_OK, "refuted": EXIT_FINDINGS, "unknown": EXIT_UNDECIDED}[self.verdict]
