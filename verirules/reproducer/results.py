"""What `reproduce` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..prove.results import EXIT_FINDINGS, EXIT_OK, EXIT_UNDECIDED, Counterexample
from ..rules.pattern import Rule

if TYPE_CHECKING:
    from .shader import ComputeShader

# "allowed" is a result that is not NIR's, but that Vulkan does not forbid.
DriverVerdict = Literal["right", "allowed", "wrong", "not run"]


@dataclass
class DriverRun:
    verdict: DriverVerdict
    message: str
    result: list[int] | None = None


@dataclass
class Reproducer:
    name: str  # starts the name of each of its files
    rule: Rule
    example: Counterexample
    mode: str
    options: dict[str, str]  # that turn the rule on
    notes: list[str]  # why it may not show the fault
    contents: dict[str, bytes]  # by file name
    shader: "ComputeShader | None"  # None if SPIR-V cannot express the search
    wrong: list[int | None]  # the rule's result: bit patterns, with -1 for any NaN and None for poison
    run: DriverRun | None = None

    @property
    def leaves_driver_unjudged(self) -> bool:
        """An allowed result clears the driver only if the rule's result would not have been allowed."""
        verdict = self.run and self.run.verdict
        return verdict == "not run" or (
            verdict == "allowed" and not (self.shader and self.shader.is_decisive)
        )


@dataclass
class Reproduction:
    folder: Path
    reproducers: list[Reproducer] = field(default_factory=list)
    left_out: list[tuple[Rule, str]] = field(default_factory=list)  # rules that may be wrong, and why
    driver: str | None = None

    @property
    def exit_status(self) -> int:
        if any(x.run and x.run.verdict == "wrong" for x in self.reproducers):
            return EXIT_FINDINGS
        is_open = self.left_out or any(x.leaves_driver_unjudged for x in self.reproducers)
        return EXIT_UNDECIDED if is_open else EXIT_OK
