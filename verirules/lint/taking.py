"""What `protection` asks a worker, and the answer."""

from typing import NamedTuple

from .covering import Guard

# For each sizing, the guards of each earlier rule.
Guards = dict[tuple[int, ...], list[tuple[Guard, ...]]]
Failure = tuple[tuple[int, ...], str]  # a sizing and a mode


class Taken(NamedTuple):
    positions: dict[tuple[int, ...], list[int]]  # in `Guards`: the earlier rules that take failing cases
    escape: dict[str, str] | None = None  # the inputs of a failing case that none of them takes
