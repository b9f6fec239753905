"""The complete opcode table. Importing a family's module defines its opcodes."""

from difflib import SequenceMatcher, get_close_matches

from ..errors import InputError
from . import (  # noqa: F401
    bitwise,
    comparison,
    conversion,
    floating,
    integer,
    packing,
    retired,
    scalar,
    small_floats,
    vendor,
)
from .conversion import UNSIZED_CONVERSIONS
from .opcode import OPCODES, Opcode
from .unmodelled import UNMODELLED

__all__ = ["OPCODES", "UNSIZED_CONVERSIONS", "UnmodelledError", "find_opcode"]


class UnmodelledError(InputError):
    """Mesa has this opcode, but verirules has no meaning for it."""


def _likeness(name: str, other: str) -> float:
    """Among equally close names, the one with the longest run in common."""
    matcher = SequenceMatcher(None, name, other)
    return matcher.ratio() + matcher.find_longest_match().size / 100


def find_opcode(name: str) -> Opcode:
    if name in OPCODES:
        return OPCODES[name]
    if name in UNMODELLED:
        raise UnmodelledError(f"opcode {name!r} has no model")
    near = get_close_matches(name.lower(), [*OPCODES, *UNSIZED_CONVERSIONS], n=10)
    near.sort(key=lambda other: -_likeness(name.lower(), other))
    raise InputError(f"unknown opcode {name!r}" + (f"; did you mean {near[0]!r}?" if near else ""))
