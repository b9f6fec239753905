"""A shader as read for comparing: all that bears on what it does is in its functions or its settings."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from .program import Function, Instruction


class Place(NamedTuple):
    line: int | None  # a binary has none
    text: str


@dataclass(eq=False)
class Program:
    identity: dict[str, str]  # two that differ here are different shaders
    settings: dict[str, Hashable]  # what else bears on its behaviour, outside its functions
    functions: dict[str, Function]
    entries: frozenset[str]  # the other functions only get the arguments that their callers pass
    place: Callable[[Instruction], Place | None]
