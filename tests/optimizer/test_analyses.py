"""Proofs of the transfer functions. A wrong one would be as bad as a wrong rule."""

from functools import reduce
from operator import or_

import pytest

from verirules.ir.program import RELEASE
from verirules.opcodes.context import MODES, Context, FloatMode
from verirules.opcodes.table import OPCODES
from verirules.optimizer import float_ranges, known_bits
from verirules.optimizer.float_ranges import CLASSES, FRACTION, NAN, intervals, transfer_table
from verirules.optimizer.replacement import PROPAGATING
from verirules.optimizer.sites import classes_within
from verirules.semantics.conditions import CONDITIONS
from verirules.semantics.site import OperandUse
from verirules.solve.bits.stages import decide
from verirules.solve.budget import Budget
from verirules.terms.floats import canonical, feq, flush, fneg, fround, is_finite, is_nan, is_zero
from verirules.terms.formats import TOWARD_ZERO
from verirules.terms.graph import all_of, any_of, eq, implies, ite, resize, ult, var


def assert_proved(goal):
    outcome = decide(goal, Budget(120))
    assert outcome.proved, outcome


def applied(op, operands, mode="ieee"):
    context = Context(RELEASE, FloatMode.named(mode), choose=lambda: var("split", 1))
    (result,), _ = OPCODES[op].apply(context, [[operand] for operand in operands])
    return canonical(result) if OPCODES[op].output.is_float else result


def operands_of(op, size):
    return [var(name, kind.size or size) for name, kind in zip("abc", OPCODES[op].inputs, strict=False)]


def within(value, mask):
    return eq(value & ~resize(mask, value.width), 0)


@pytest.mark.parametrize("size", [8, 16, 32, 64])
def test_possible_bits(size):
    a, b, a_mask, b_mask = (var(name, size) for name in ("a", "b", "a_mask", "b_mask"))
    known = within(a, a_mask) & within(b, b_mask)
    for op, transfer in known_bits.OF_TWO.items():
        assert_proved(implies(known, within(applied(op, [a, b]), transfer(a_mask, b_mask))))
    for op, transfer in known_bits.OF_ONE.items():
        source, mask = (resize(x, 1) if op.startswith("b2i") else x for x in (a, a_mask))
        assert_proved(implies(known, within(applied(op, [source]), transfer(mask))))
    for op, transfer in known_bits.BY_COUNT.items():
        result = applied(op, [a, resize(b, 32)])
        assert_proved(implies(known & ult(b, size), within(result, transfer(a_mask, b))))
    for op, transfer in known_bits.BY_DIVISOR.items():
        assert_proved(implies(known & ~eq(b, 0), within(applied(op, [a, b]), transfer(a_mask, b))))


def in_class(value, index, base="float"):
    if base == "float" and index == NAN:
        return is_nan(value)
    low, high = intervals(value.width, base)[index]
    return ~ult(value, low) & ~ult(value.like(high), value)


def in_classes(value, mask):
    return any_of(in_class(value, index) for index in range(CLASSES) if mask >> index & 1)


def is_whole(value):
    return feq(fround(value, TOWARD_ZERO), value) | is_nan(value)


CASES = [
    (op, size) for op in sorted(float_ranges.MONOTONIC) for size in ([1] if "b2f" in op else [16, 32, 64])
]


@pytest.mark.parametrize(("op", "size"), CASES)
def test_float_classes(op, size):
    if size > 16 and op in ("fadd", "fsub", "fmul", "fsqrt"):
        pytest.importorskip("bitwuzla", reason="Z3 takes too long on wide arithmetic")
    opcode, operands = OPCODES[op], operands_of(op, size)
    for mode in MODES:
        result, table = applied(op, operands, mode), transfer_table(opcode, size, FloatMode.named(mode))
        claims = []
        for mask in set(table.values()):
            boxes = (zip(operands, box, opcode.inputs, strict=True) for box in table if table[box] == mask)
            inside = any_of(all_of(in_class(x, at, kind.base) for x, at, kind in box) for box in boxes)
            claims.append(implies(inside, in_classes(result, mask)))
        assert_proved(all_of(claims))
        if op in float_ranges.MAKES_WHOLE:
            assert_proved(is_whole(result))
        if op in float_ranges.KEEPS_WHOLE:
            assert_proved(implies(all_of(map(is_whole, operands)), is_whole(result)))


class AgreeableSite:
    """Says yes to every question, and keeps the classes for which the optimizer would."""

    def __init__(self, at, size):
        self.at, self.size, self.mask = at, size, 2 * FRACTION - 1

    def is_within(self, interval):
        self.mask &= classes_within(interval, self.at, self.size)
        return True

    def is_whole(self):
        self.mask &= ~FRACTION
        return True


@pytest.mark.parametrize("size", [16, 32, 64])
def test_classes_cover_every_float_and_imply_their_conditions(size):
    value, at = var("a", size), OperandUse("float", RELEASE)
    assert_proved(in_classes(value, FRACTION - 1))
    for name, condition in CONDITIONS.items():
        if condition.is_range:
            site = AgreeableSite(at, size)
            assert condition.recognise(site) and site.mask & (FRACTION - 1), name
            known = in_classes(value, site.mask) & (is_whole(value) | int(bool(site.mask & FRACTION)))
            assert_proved(
                implies(known, condition.each_lane(value, at) & condition.each_lane(flush(value), at))
            )


@pytest.mark.parametrize("op", sorted(PROPAGATING))
def test_special_values_propagate(op):
    operands = operands_of(op, 16)
    flipped = [ite(var(f"flip{x.param}", 1) & is_zero(x), fneg(x), x) for x in operands]
    for mode in MODES:
        result, other = applied(op, operands, mode), applied(op, flipped, mode)
        assert_proved(implies(reduce(or_, map(is_nan, operands)), is_nan(result)))
        assert_proved(implies(is_finite(result), all_of(map(is_finite, operands))))
        assert_proved(eq(result, other) | is_zero(result) & is_zero(other))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("op", sorted(float_ranges.DOT_PRODUCTS))
def test_a_sum_of_squares_is_not_negative(op, mode):
    lanes = [var(name, 16) for name in "abcd"[: int(op[-1])]]
    context = Context(RELEASE, FloatMode.named(mode), choose=lambda: var("split", 1))
    (result,), _ = OPCODES[op].apply(context, [lanes, lanes])
    assert_proved(in_classes(result, float_ranges.SUM_OF_SQUARES))
