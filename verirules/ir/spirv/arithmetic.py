"""What an arithmetic instruction means, given its types. A module repeats a few dozen such forms."""

from functools import reduce
from operator import or_
from typing import NamedTuple

from ...opcodes.opcode import Opcode
from ...opcodes.table import OPCODES
from ..flags import EXACT, LOOSE_ON_NAN
from ..program import IDENTITY, Swizzle, signature_fits
from .float_rules import FloatRules
from .module import ValueType
from .operations import KEEP_SPECIAL_VALUES, family, opcode_name


class Arithmetic(NamedTuple):
    op: str
    swizzles: tuple[Swizzle, ...]
    flags: int  # when it has no decorations


def arithmetic_of(
    stem: str, result: ValueType, operands: list[ValueType], rules: FloatRules
) -> Arithmetic | None:
    """None if NIR has no such opcode at these sizes."""
    opcode = OPCODES.get(opcode_name(stem, result, operands[0]))
    sizes = [operand.size for operand in operands]
    if opcode is None or not signature_fits(opcode, result.size, result.lanes, *sizes):
        return None
    swizzles = tuple(
        IDENTITY[operand.lanes] if operand.lanes > 1 or read.lanes else (0,) * result.lanes
        for operand, read in zip(operands, opcode.inputs, strict=True)
    )
    flags = _default_flags(opcode, {result.size, sizes[0]}, rules) if opcode.carries else 0
    return Arithmetic(opcode.name, swizzles, flags)


def _default_flags(opcode: Opcode, sizes: set[int], rules: FloatRules) -> int:
    float_sizes = {size for given in sizes for size in opcode.float_sizes(given)}
    flags = reduce(or_, (rules.by_size.get(size, 0) for size in float_sizes), 0)
    if float_sizes & rules.preserved_sizes and family(opcode.name) not in KEEP_SPECIAL_VALUES:
        flags |= LOOSE_ON_NAN
    # Precise calls of fma() must all round alike, and glslang does not mark which ones are precise.
    return flags | EXACT if opcode.name == "ffma_weak" else flags
