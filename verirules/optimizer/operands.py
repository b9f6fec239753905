"""Conditions on a variable of a search: what is known of the value that it matched."""

from collections.abc import Callable
from functools import cache, lru_cache, partial

from ..ir.program import CONSTANT, UNDEFINED, Instruction, Swizzle, pick
from ..rules.conditions import VALUE_CONDITIONS, VECTOR_CONDITIONS, Operand
from ..terms.evaluate import value_of
from ..terms.floats import flush
from ..terms.formats import FORMATS
from ..terms.graph import const
from .float_ranges import FRACTION, FloatRanges, intervals
from .known_bits import possible_bits
from .lane_masks import FACT_CONDITIONS, has

# Takes the value, the lanes of it that are read, and the instruction that reads them.
OperandTest = Callable[[Instruction, Swizzle, Instruction], bool]

_MULTIPLE = "is_unsigned_multiple_of_"
_SIGN_STEPS = 4


def _comes_from(value: Instruction, *ops: str) -> bool:
    for _ in range(_SIGN_STEPS):
        value = value.operands[0] if value.op == "fneg" else value
    return value.op in ops


def _is_product(value: Instruction) -> bool:
    return _comes_from(value, "fmul", "fmulz", "fmul_rtz")


def _is_float(value: Instruction) -> bool:
    return value.opcode is not None and value.opcode.output.is_float


_ON_PRODUCER: dict[str, Callable[[Instruction], bool]] = {
    "is_not_const": lambda value: value.op != CONSTANT,
    "is_fmul": _is_product,
    "is_not_fmul": lambda value: not _is_product(value),
    "is_not_const_and_not_fsign": lambda value: value.op != CONSTANT and not _comes_from(value, "fsign"),
    "can_add_output_modifier": lambda value: _is_float(value) and value.is_used_once,
    "cannot_add_output_modifier": lambda value: not (_is_float(value) and value.is_used_once),
    "is_created_as_float": _is_float,
    "is_undef": lambda value: value.op == UNDEFINED,
}
OPERAND_CONDITIONS = frozenset({*_ON_PRODUCER, *VALUE_CONDITIONS, *VECTOR_CONDITIONS, "has_multiple_uses"})


@lru_cache(maxsize=1 << 16)
def _holds(name: str, at: Operand, size: int, *lanes: int) -> bool:
    condition, values = VALUE_CONDITIONS[name], [const(bits, size) for bits in lanes]
    if condition.is_range and at.base == "float":
        values += [flush(value) for value in values]
    return all(value_of(condition.test(value, at), {}) for value in values)


@cache
def classes_that_meet(name: str, at: Operand, size: int) -> int:
    """The classes of float, and whether also fractions, on which a range condition always holds."""
    if "integral" in name:
        bounds = (
            name.replace("integral_", "") if name.endswith("negative") else name.removesuffix("_integral")
        )
        return (classes_that_meet(bounds, at, size) if bounds != "is" else -1) & ~FRACTION
    ends = enumerate(intervals(size))
    return FRACTION | sum(1 << index for index, pair in ends if _holds(name, at, size, *pair))


def _value_test(
    name: str, at: Operand, ranges: FloatRanges, value: Instruction, swizzle: Swizzle, user: Instruction
) -> bool:
    if value.op == CONSTANT:
        return _holds(name, at, value.size, *pick(value.value, swizzle))
    if name in FACT_CONDITIONS:
        return has(FACT_CONDITIONS[name], value)
    if name.startswith(_MULTIPLE):
        return not possible_bits(value, swizzle) % int(name.removeprefix(_MULTIPLE))
    if VALUE_CONDITIONS[name].is_range and at.base == "float":
        allowed = classes_that_meet(name, at, value.size)
        return not any(ranges.classes(value, lane) & ~allowed for lane in swizzle)
    return name == "is_not_const_zero"


def _vector_test(name: str, value: Instruction, swizzle: Swizzle, user: Instruction) -> bool:
    if value.op != CONSTANT or value.size not in FORMATS:
        return False
    return bool(
        value_of(VECTOR_CONDITIONS[name]([const(b, value.size) for b in pick(value.value, swizzle)]), {})
    )


def operand_test(name: str, at: Operand, ranges: FloatRanges) -> OperandTest:
    """`name` is one of `OPERAND_CONDITIONS`. Unlike Mesa, no part of a test is waived by a missing flag."""
    if name in _ON_PRODUCER:
        test = _ON_PRODUCER[name]
        return lambda value, swizzle, user: test(value)
    if name in VALUE_CONDITIONS:
        return partial(_value_test, name, at, ranges)
    if name in VECTOR_CONDITIONS:
        return partial(_vector_test, name)
    return lambda value, swizzle, user: not user.is_used_once
