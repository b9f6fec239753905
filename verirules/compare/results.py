"""What the comparison of two functions comes to."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..ir.program import Instruction


class Spot(NamedTuple):
    """One lane of an instruction of either function."""

    is_after: bool
    instruction: Instruction
    lane: int


class Observed(NamedTuple):
    """A value on the inputs of a counterexample."""

    spot: Spot | None  # None for one that no single instruction gives
    size: int
    bits: int | None  # None if it is undefined
    is_float: bool


@dataclass(frozen=True)
class ShaderCounterexample:
    inputs: list[Observed]  # the unmodelled results that the difference rests on
    summary: str  # what happens to the effect, such as "store_ssbo gets another value"
    effects: tuple[Spot | None, Spot | None]  # before and after; None on the side where it does not happen
    operands: tuple[Observed, Observed] | None  # those of the effect that differ
    first: tuple[Observed, Observed] | None  # the first values that differ on the way there
    rule: str | None  # the smallest that shows the change, as `verify -e` takes it


@dataclass(frozen=True)
class Conclusion:
    verdict: Literal["proved", "refuted", "unknown"]
    counterexample: ShaderCounterexample | None = None
    reason: str = ""  # what stopped an `unknown`
    spots: tuple[Spot, ...] = ()  # and where


class OutOfReachError(Exception):
    """The functions are beyond this method. The message is the reason."""
