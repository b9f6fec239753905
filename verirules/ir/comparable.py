"""A shader as read for comparing: all that bears on what it does is in its functions or its settings."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from .program import Function, Instruction


class Dump(NamedTuple):
    """One shader of a file, not yet read."""

    format: str
    file: str
    identity: dict[str, str]  # two that differ here are different shaders
    lines: tuple[str, ...] = ()
    start: int = 0  # how many lines of the file come before it
    made_by: str | None = None  # the pass that is named above it
    binary: bytes = b""

    @property
    def location(self) -> str:
        return self.file if self.binary else f"{self.file}:{self.start + 1}"


class Quote(NamedTuple):
    line: int | None  # a binary has none
    text: str


@dataclass(eq=False)
class Comparable:
    settings: dict[str, Hashable]  # what else bears on its behaviour, outside its functions
    functions: dict[str, Function]
    entries: frozenset[str]  # the other functions only get the arguments that their callers pass
    place: Callable[[Instruction], Quote | None]
    callees: frozenset[str] = frozenset()  # the functions whose calls were not inlined
