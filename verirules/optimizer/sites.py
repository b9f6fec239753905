"""Testing a rule's conditions on the values that it matched."""

from collections.abc import Callable
from functools import cache, lru_cache

from ..ir.facts import NOT_ZERO, UNIFORM_MASK, ZERO_OR_ONE
from ..ir.flags import WRAP_FLAGS
from ..ir.program import CONSTANT, UNDEFINED, Instruction, Swizzle, pick
from ..semantics.conditions import Condition
from ..semantics.site import LaneTest, OperandUse
from ..terms.evaluate import value_of
from ..terms.floats import flush
from ..terms.formats import FORMATS
from ..terms.graph import const
from . import lane_masks, uses
from .float_ranges import FRACTION, FloatRanges, intervals
from .known_bits import possible_bits

# Takes the value, the lanes of it that are read, and the instruction that reads them.
SiteTest = Callable[[Instruction, Swizzle, Instruction], bool]

_SIGN_STEPS = 4


@lru_cache(maxsize=1 << 16)
def _holds(test: LaneTest, at: OperandUse, also_flushed: bool, size: int, *lanes: int) -> bool:
    values = [const(bits, size) for bits in lanes]
    if also_flushed:
        values += [flush(value) for value in values]
    return all(value_of(test(value, at), {}) for value in values)


@cache
def classes_within(interval: LaneTest, at: OperandUse, size: int) -> int:
    """The classes of float, fractions included, at both ends of which the test holds."""
    ends = enumerate(intervals(size))
    return FRACTION | sum(1 << index for index, pair in ends if _holds(interval, at, True, size, *pair))


class _Matched:
    """The answers to `Site`."""

    __slots__ = ("at", "ranges", "reader", "swizzle", "value")

    def __init__(
        self,
        value: Instruction,
        swizzle: Swizzle,
        reader: Instruction,
        at: OperandUse | None,
        ranges: FloatRanges,
    ) -> None:
        self.value, self.swizzle, self.reader, self.at, self.ranges = value, swizzle, reader, at, ranges

    def is_constant(self) -> bool:
        return self.value.op == CONSTANT

    def is_undefined(self) -> bool:
        return self.value.op == UNDEFINED

    def is_float_result(self) -> bool:
        return self.value.opcode is not None and self.value.opcode.output.is_float

    def comes_from(self, *opcodes: str) -> bool:
        """Directly, or through negations."""
        value = self.value
        for _ in range(_SIGN_STEPS):
            value = value.operands[0] if value.op == "fneg" else value
        return value.op in opcodes

    def cannot_wrap(self, flag: str) -> bool:
        return bool(self.value.flags & WRAP_FLAGS[flag])

    def _has_only(self, allowed: Callable[[OperandUse], int]) -> bool:
        if self.at is None or self.at.base != "float":
            return False
        others = ~allowed(self.at)
        return not any(self.ranges.classes(self.value, lane) & others for lane in self.swizzle)

    def is_within(self, interval: LaneTest) -> bool:
        return self._has_only(lambda at: classes_within(interval, at, self.value.size))

    def is_whole(self) -> bool:
        return self._has_only(lambda at: ~FRACTION)

    def is_multiple_of(self, power_of_two: int) -> bool:
        return not possible_bits(self.value, self.swizzle) % power_of_two

    def is_zero_or_one(self) -> bool:
        return lane_masks.has(ZERO_OR_ONE, self.value)

    def is_uniform_mask(self) -> bool:
        return lane_masks.has(UNIFORM_MASK, self.value)

    def is_nonempty_mask(self) -> bool:
        return lane_masks.has(NOT_ZERO, self.value)

    def is_used_once(self) -> bool:
        return self.value.is_used_once

    def reader_is_used_once(self) -> bool:
        return self.reader.is_used_once

    def is_used_by_if(self) -> bool:
        return uses.used_by_if(self.value)

    def is_only_used_by_if(self) -> bool:
        return uses.only_used_by_if(self.value)

    def is_only_used_by(self, opcode: str) -> bool:
        return uses.only_used_by(opcode, self.value)

    def is_only_used_as_float(self, any_zero_sign: bool) -> bool:
        return uses.only_used_as_float(self.value, any_zero_sign)

    def only_low_bits_used(self, bits: int) -> bool:
        return uses.only_low_bits_used(self.value, bits)

    def lanes_unused(self, *lanes: int) -> bool:
        return uses.lanes_unused(self.value, lanes)

    def is_mask_unused(self) -> bool:
        return lane_masks.is_mask_unused(self.value)

    def is_read_as_scc(self) -> bool:
        return lane_masks.is_read_as_scc(self.value)


def can_test(condition: Condition | None) -> bool:
    return condition is not None and bool(
        condition.recognise or condition.each_lane or condition.whole_vector
    )


def site_test(condition: Condition, at: OperandUse | None, ranges: FloatRanges) -> SiteTest:
    """`at` is None on an instruction. Unlike in Mesa, a missing flag waives no part of a test."""
    each_lane, whole_vector, recognise = condition.each_lane, condition.whole_vector, condition.recognise
    also_flushed = condition.is_range and at is not None and at.base == "float"

    def test(value: Instruction, swizzle: Swizzle, reader: Instruction) -> bool:
        if value.op == CONSTANT and each_lane and at:
            return _holds(each_lane, at, also_flushed, value.size, *pick(value.value, swizzle))
        if value.op == CONSTANT and whole_vector and value.size in FORMATS:
            return bool(
                value_of(whole_vector([const(x, value.size) for x in pick(value.value, swizzle)]), {})
            )
        return recognise is not None and recognise(_Matched(value, swizzle, reader, at, ranges))

    return test
