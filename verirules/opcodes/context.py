"""What an opcode's meaning is written against: float modes, rounded arithmetic, poison and open choices."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import InputError
from ..terms import floats
from ..terms.formats import FORMATS, NEAREST, TOWARD_ZERO
from ..terms.graph import FALSE, Term
from .releases import Release

MODES = ("ieee", "ftz", "rtz")


class FloatMode(NamedTuple):
    """The float sizes that flush denormals, and those that round toward zero."""

    flush: frozenset[int] = frozenset()
    toward_zero: frozenset[int] = frozenset()

    @staticmethod
    def named(name: str, sizes: frozenset[int] = frozenset(FORMATS)) -> "FloatMode":
        if name not in MODES:
            raise InputError(f"unknown float mode {name!r}; choose from {', '.join(MODES)}")
        return FloatMode(sizes if name == "ftz" else frozenset(), sizes if name == "rtz" else frozenset())

    @staticmethod
    def each_way(name: str, sizes: frozenset[int]) -> Iterator["FloatMode"]:
        """Every way for some of the sizes to be in the mode, all of them first."""
        yield FloatMode.named(name, sizes)
        if name != "ieee":
            listed = sorted(sizes)
            for chosen in range(1, (1 << len(listed)) - 1):
                yield FloatMode.named(name, frozenset(s for i, s in enumerate(listed) if chosen >> i & 1))


@dataclass(slots=True)
class Context:
    """The surroundings of one application of an opcode. Meanings call it `o`."""

    release: Release
    mode: FloatMode = field(default_factory=FloatMode)
    # A one-bit term for a choice that NIR leaves open. Zero is what Mesa's constant folder does.
    choose: Callable[[], Term] = lambda: FALSE
    # The bits of a computed float that is packed into an integer, where a NaN's payload shows.
    bits_of: Callable[[Term], Term] = floats.canonical
    # Replaces the rounding of every step.
    forced_rounding: str | None = None
    poison: Term = FALSE

    def undefined_if(self, condition: Term) -> None:
        self.poison |= condition

    def rounding(self, size: int, fixed: str | None = None) -> str:
        return self.forced_rounding or fixed or (TOWARD_ZERO if size in self.mode.toward_zero else NEAREST)

    def flush(self, a: Term) -> Term:
        return floats.flush(a) if a.width in self.mode.flush else a

    def add(self, a: Term, b: Term) -> Term:
        return floats.fadd(a, b, self.rounding(a.width))

    def subtract(self, a: Term, b: Term) -> Term:
        return self.add(a, floats.fneg(b))

    def multiply(self, a: Term, b: Term, fixed: str | None = None) -> Term:
        return floats.fmul(a, b, self.rounding(a.width, fixed))

    def divide(self, a: Term, b: Term) -> Term:
        return floats.fdiv(a, b, self.rounding(a.width))

    def fused(self, a: Term, b: Term, c: Term) -> Term:
        return floats.ffma(a, b, c, self.rounding(a.width))

    def root(self, a: Term) -> Term:
        return floats.fsqrt(a, self.rounding(a.width))

    def convert(self, a: Term, size: int, fixed: str | None = None) -> Term:
        return floats.fconvert(a, size, self.rounding(size, fixed))

    def from_integer(self, a: Term, size: int, signed: bool) -> Term:
        return floats.from_integer(a, size, signed, self.rounding(size))

    def function(self, name: str, *args: Term) -> Term:
        return floats.function(name, *args, rounding=self.rounding(args[0].width))
