"""The complete opcode table. Importing a family's module defines its opcodes."""

from difflib import get_close_matches
from os.path import commonprefix

from ..errors import InputError
from . import (  # noqa: F401
    bitwise,
    comparison,
    conversion,
    floating,
    integer,
    packing,
    retired,
    small_floats,
    vendor,
)
from .conversion import UNSIZED_CONVERSIONS
from .opcode import OPCODES, Opcode
from .unmodelled import UNMODELLED

__all__ = ["OPCODES", "UNSIZED_CONVERSIONS", "UnmodelledError", "find_opcode"]


class UnmodelledError(InputError):
    """Mesa has this opcode, but verirules has no meaning for it."""


def find_opcode(name: str) -> Opcode:
    if name in OPCODES:
        return OPCODES[name]
    if name in UNMODELLED:
        raise UnmodelledError(f"opcode {name!r} has no model")
    near = get_close_matches(name.lower(), [*OPCODES, *UNSIZED_CONVERSIONS])
    near.sort(key=lambda other: -len(commonprefix([other, name.lower()])))  # noqa: RUF071
    raise InputError(f"unknown opcode {name!r}" + (f"; did you mean {near[0]!r}?" if near else ""))
