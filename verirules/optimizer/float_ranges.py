"""Which classes of number a float can be in.

The classes are intervals, on which each opcode listed here is monotonic in each operand. So its transfer
function comes from running its own meaning on their ends. The tests prove the resulting tables.
"""

from bisect import bisect_right
from functools import cache, lru_cache
from itertools import product

from ..ir.flags import KEEPS_ZERO_SIGN, LOOSE_ON_NAN
from ..ir.program import CONSTANT, COPIES, RELEASE, Instruction
from ..opcodes.concrete import template
from ..opcodes.context import FloatMode
from ..opcodes.opcode import Opcode
from ..terms.evaluate import arrays_of
from ..terms.formats import FORMATS

DEPTH = 5

# A set of classes is a mask. Bits 0 to 11 go from -infinity to +infinity, and mirror each other.
POSITIVE_ZERO, NEGATIVE_ZERO, NAN = 6, 5, 12
CLASSES = 13
FRACTION = 1 << CLASSES  # a further bit: the value may not be whole
ANYTHING = 2 * FRACTION - 1
_ZEROS = 1 << POSITIVE_ZERO | 1 << NEGATIVE_ZERO
_POSITIVE = 0b111111 << POSITIVE_ZERO
SUM_OF_SQUARES = _POSITIVE | _ZEROS | 1 << NAN | FRACTION

_CONVERSIONS = [f"{stem}{size}" for stem in ("i2f", "u2f", "b2f") for size in FORMATS]
MAKES_WHOLE = frozenset({"ffloor", "fceil", "ftrunc", "fround_even", *_CONVERSIONS})
KEEPS_WHOLE = frozenset({"fadd", "fsub", "fmul", "fmin", "fmax", "fneg", "fabs", "fsat", "fcanonicalize"})
MONOTONIC = MAKES_WHOLE | KEEPS_WHOLE | {"fsqrt", "f2f16", "f2f32", "f2f64"}
DOT_PRODUCTS = frozenset({"fdot2", "fdot3", "fdot4"})
# Little is known of these if nothing is of one operand, and making their tables takes longer than a shader.
_UNBOUNDED = frozenset({"fadd", "fsub", "fmul"})


@cache
def _starts(size: int) -> tuple[int, ...]:
    """The least magnitude of zero, denormals, fractions of one, one, larger numbers, infinity and NaN."""
    form = FORMATS[size]
    return 0, 1, form.smallest_normal, form.one, form.one + 1, form.infinity, form.infinity + 1


def class_of(bits: int, size: int) -> int:
    sign = FORMATS[size].sign
    rank = bisect_right(_starts(size), bits & (sign - 1)) - 1
    return NAN if rank == 6 else NEGATIVE_ZERO - rank if bits & sign else POSITIVE_ZERO + rank


@cache
def intervals(size: int, base: str = "float") -> list[tuple[int, int]]:
    """The least and greatest bit pattern of each class. An integer operand has classes of its own."""
    top = 1 << (size - 1)
    if base == "bool" or size == 1:
        return [(0, 0), (2 * top - 1, 2 * top - 1)]
    if base != "float":
        return [(0, 0), (1, top - 1), (top, 2 * top - 1)]
    starts = _starts(size)
    positive = [(starts[rank], starts[rank + 1] - 1) for rank in range(6)]
    return [(top | low, top | high) for low, high in positive[::-1]] + positive + [(starts[6], top - 1)]


def _with_flushed(mask: int) -> int:
    """Hardware may flush a denormal unless it is told not to."""
    return mask | (mask >> 1 & 1 << POSITIVE_ZERO) | (mask << 1 & 1 << NEGATIVE_ZERO)


@cache
def transfer_table(opcode: Opcode, size: int, mode: FloatMode) -> dict[tuple[int, ...], int]:
    """For one class of each operand, the classes of the result."""
    import numpy as np

    meaning = template(opcode, size, mode, RELEASE)
    names = [lanes[0] for lanes in meaning.operands]
    ends = [intervals(name.width, kind.base) for name, kind in zip(names, opcode.inputs, strict=True)]
    boxes = list(product(*(range(len(classes)) for classes in ends)))
    corners = [point for box in boxes for point in product(*(x[at] for x, at in zip(ends, box, strict=True)))]
    columns = dict(zip(names, np.array(corners, np.uint64).T.copy(), strict=True))
    (results,) = arrays_of(meaning.results, columns, len(corners))
    table = {}
    for box, row in zip(boxes, results.reshape(len(boxes), -1).tolist(), strict=True):
        found = {class_of(bits, meaning.results[0].width) for bits in row}
        numbers = found - {NAN}
        table[box] = (NAN in found) << NAN | ((2 << max(numbers)) - (1 << min(numbers)) if numbers else 0)
    return table


def _members(mask: int) -> list[int]:
    return [index for index in range(CLASSES) if mask >> index & 1]


@lru_cache(maxsize=1 << 14)
def _transfer(opcode: Opcode, size: int, mode: FloatMode, square: bool, *operands: int) -> int:
    table, result = transfer_table(opcode, size, mode), 0
    for box in product(*map(_members, operands)):
        if not square or box[0] == box[1]:
            result |= table.get(box, 0)
    if opcode.name == "fsqrt" and result & _POSITIVE:
        result |= _POSITIVE  # hardware only approximates it
    whole = opcode.name in KEEPS_WHOLE and not any(mask & FRACTION for mask in operands)
    return result | (0 if whole or opcode.name in MAKES_WHOLE else FRACTION)


class FloatRanges:
    def __init__(self, mode: FloatMode) -> None:
        self.mode = mode
        self.remembered: dict[tuple[Instruction, int], int] = {}  # to be cleared when any value changes

    def classes(self, value: Instruction, lane: int, depth: int = DEPTH) -> int:
        if value.op == CONSTANT:
            bits = value.value[lane]
            whole = FORMATS[value.size].decode(bits).is_integer()
            return _with_flushed(1 << class_of(bits, value.size)) | (0 if whole else FRACTION)
        if not depth or value.opcode is None:
            return ANYTHING
        if (value, lane) not in self.remembered:
            self.remembered[value, lane] = self._computed(value, value.opcode, lane, depth - 1)
        return self.remembered[value, lane]

    def _computed(self, value: Instruction, opcode: Opcode, lane: int, depth: int) -> int:
        def operand(index: int, at: int = lane) -> int:
            return self.classes(value.operands[index], value.swizzles[index][at], depth)

        if value.op == "bcsel":
            return operand(1) | operand(2)
        if value.op in COPIES:
            return operand(0) if value.op == "mov" else operand(lane, 0)
        if value.op in DOT_PRODUCTS and len(set(zip(value.operands, value.swizzles, strict=True))) == 1:
            return SUM_OF_SQUARES
        if value.op not in MONOTONIC:
            return ANYTHING
        sources = [(x, swizzle[lane]) for x, swizzle in zip(value.operands, value.swizzles, strict=True)]
        square = len(sources) > 1 and sources[0] == sources[1]
        unbounded = value.op in _UNBOUNDED and not square
        if unbounded and any(x.opcode is None and x.op != CONSTANT for x in value.operands):
            return ANYTHING
        operands = [operand(index) if kind.is_float else ANYTHING for index, kind in enumerate(opcode.inputs)]
        if unbounded and ANYTHING in operands:
            return ANYTHING
        if value.flags & LOOSE_ON_NAN and any(mask >> NAN & 1 for mask in operands):
            return ANYTHING
        result = 0
        # A device that must flush results may still read a denormal operand as it is.
        for mode in {self.mode, self.mode._replace(flush=frozenset())}:
            result |= _with_flushed(_transfer(opcode, value.working_size, mode, square, *operands))
        either_zero = result & _ZEROS and (not value.flags & KEEPS_ZERO_SIGN or value.flags & LOOSE_ON_NAN)
        return result | _ZEROS if either_zero else result
