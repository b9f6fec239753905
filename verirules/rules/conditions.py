"""What each of Mesa's named conditions says about values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..opcodes.releases import Release
from ..terms.floats import (
    fconvert,
    feq,
    flt,
    fround,
    is_denormal,
    is_finite,
    is_nan,
    is_zero,
    number,
)
from ..terms.formats import FORMATS, NEAREST, TOWARD_ZERO
from ..terms.graph import FALSE, TRUE, Term, any_of, const, eq, extract, resize, sign_bit, slt, ult


class Operand(NamedTuple):
    """Where a condition is written."""

    base: str  # the type with which that opcode reads the operand
    release: Release
    is_constant: bool = True  # known to be a literal
    flushes: bool = False
    is_moved: bool = False  # the opcode only passes it on


@dataclass(frozen=True)
class ValueCondition:
    """A test that holds for every lane read."""

    test: Callable[[Term, Operand], Term]
    needs_constant: bool = True  # Mesa's helper passes nothing else
    is_range: bool = False  # answered by float range analysis


def _single_bit(v: Term) -> Term:
    return ~eq(v, 0) & eq(v & (v - 1), 0)


def _positive_power(v: Term, at: Operand) -> Term:
    return {"uint": _single_bit(v), "int": _single_bit(v) & ~sign_bit(v)}.get(at.base, FALSE)


def _negative_power(v: Term, at: Operand) -> Term:
    if at.base != "int":
        return FALSE
    return _single_bit(-v) & (TRUE if at.release.negative_power_admits_minimum else ~sign_bit(-v))


def _below(limit: int, v: Term, at: Operand) -> Term:
    return TRUE if limit >> v.width else ult(v, limit)


def _half_is(upper: bool, fill: int, v: Term, at: Operand) -> Term:
    half = v.width // 2
    return eq(extract(v, upper * half, half), fill) if half else TRUE


def _low_ones(v: Term) -> Term:
    return eq(v & (v + 1), 0)


def _fits_16_bits(scale: int, v: Term, at: Operand) -> Term:
    return ult(resize(v, 64, at.release.sixteen_bit_test_is_signed) * scale + 0x8000, 0x18000)


def _on_floats(test: Callable[[Term], Term]) -> Callable[[Term, Operand], Term]:
    return lambda v, at: test(v) if v.width in FORMATS else FALSE


def _is_half(v: Term) -> Term:
    half = fconvert(v, 16, NEAREST)
    return feq(fconvert(half, v.width, NEAREST), v) & ~is_denormal(half)


def _not_constant_zero(v: Term, at: Operand) -> Term:
    if not at.is_constant:
        return TRUE
    return ~(is_zero(v) if at.base == "float" else eq(v, 0))


_ON_CONSTANTS: dict[str, Callable[[Term, Operand], Term]] = {
    "is_pos_power_of_two": _positive_power,
    "is_neg_power_of_two": _negative_power,
    "is_bitcount2": lambda v, at: _single_bit(v & (v - 1)),
    "is_odd": lambda v, at: extract(v, 0, 1) if at.base in ("int", "uint") else FALSE,
    "is_ult_32": partial(_below, 32),
    "is_ult_0xfffc07fc": partial(_below, 0xFFFC07FC),
    "is_first_5_bits_uge_2": lambda v, at: ~ult(resize(v, 5), 2),
    "is_5lsb_not_zero": lambda v, at: ~eq(resize(v, 5), 0),
    "is_upper_half_zero": partial(_half_is, True, 0),
    "is_lower_half_zero": partial(_half_is, False, 0),
    "is_upper_half_negative_one": partial(_half_is, True, -1),
    "is_lower_half_negative_one": partial(_half_is, False, -1),
    "is_const_bitmask": lambda v, at: _low_ones(v) & ~eq(v, -1),
    "is_const_bfm": lambda v, at: _low_ones(v | (v - 1)) & ~eq(v, 0) & ~eq(v, -1),
    "is_not_uint_zero": lambda v, at: ~eq(v, 0),
    "is_not_uint_max": lambda v, at: ~eq(v, -1),
    "is_not_int_min": lambda v, at: ~eq(v, 1 << (v.width - 1)),
    "is_16_bits": partial(_fits_16_bits, 1),
    "is_2x_16_bits": partial(_fits_16_bits, 2),
    "is_neg2x_16_bits": partial(_fits_16_bits, -2),
    "is_nan": _on_floats(is_nan),
    "is_negative_zero": _on_floats(lambda v: eq(v, FORMATS[v.width].sign)),
    "is_representable_as_f16": _on_floats(_is_half),
}


def is_wide_boolean(v: Term) -> Term:
    return eq(v, 0) | eq(v, -1)


def _above(v: Term, bound: float) -> Term:
    return flt(number(bound, v.width), v)


def _under(v: Term, bound: float) -> Term:
    return flt(v, number(bound, v.width))


def _integral(v: Term) -> Term:
    return feq(fround(v, TOWARD_ZERO), v)


# Each admits NaN, and has an `is_a_number_` form that does not.
_RANGES: dict[str, Callable[[Term], Term]] = {
    "lt_zero": lambda v: _under(v, 0),
    "gt_zero": lambda v: _above(v, 0),
    "not_negative": lambda v: ~_under(v, 0),
    "not_positive": lambda v: ~_above(v, 0),
    "not_negative_or_negative_zero": lambda v: ~_under(v, 0) & ~eq(v, FORMATS[v.width].sign),
    "not_zero": lambda v: ~is_zero(v),
    "zero_to_one": lambda v: ~_under(v, 0) & ~_above(v, 1),
    "gt_0_and_lt_1": lambda v: _above(v, 0) & _under(v, 1),
    "le_pos_one": lambda v: ~_above(v, 1),
    "ge_pos_one": lambda v: ~_under(v, 1),
    "integral": _integral,
    "integral_not_negative": lambda v: _integral(v) & ~_under(v, 0),
}
# The same names on an integer operand, given whether the value is negative and whether it is zero.
_INTEGER_RANGES: dict[str, Callable[[Term, Term], Term]] = {
    "lt_zero": lambda negative, zero: negative,
    "gt_zero": lambda negative, zero: ~negative & ~zero,
    "not_negative": lambda negative, zero: ~negative,
    "not_positive": lambda negative, zero: negative | zero,
    "not_zero": lambda negative, zero: ~zero,
}

# Up to 26.0 these named the same ranges, but matched only if the analysis knew nothing narrower.
_FORMER_RANGES = {"ge_zero": "not_negative", "le_zero": "not_positive", "ne_zero": "not_zero"}


def _in_range(name: str, admits_nan: bool, v: Term, at: Operand) -> Term:
    # With no release named, a value that is only passed on is read as 26.2 reads it.
    on_integers = at.release.integer_sign_conditions and (at.release.named or not at.is_moved)
    if at.base != "float" and admits_nan and name in _INTEGER_RANGES and on_integers:
        return _INTEGER_RANGES[name](slt(v, 0) if at.base == "int" else FALSE, eq(v, 0))
    if v.width not in FORMATS:
        return FALSE
    if not admits_nan or (name in ("zero_to_one", "gt_0_and_lt_1") and at.release.unit_range_needs_constant):
        return _RANGES[name](v) & ~is_nan(v)
    return _RANGES[name](v) | is_nan(v)


def _range(test: Callable[[Term, Operand], Term]) -> ValueCondition:
    return ValueCondition(test, needs_constant=False, is_range=True)


def _multiple_of(factor: int, v: Term, at: Operand) -> Term:
    return eq(v & (factor - 1), 0)


def _already_flushed(v: Term, at: Operand) -> Term:
    return ~is_denormal(v) if at.flushes else TRUE


VALUE_CONDITIONS: dict[str, ValueCondition] = {
    **{name: ValueCondition(test) for name, test in _ON_CONSTANTS.items()},
    **{f"is_{name}": _range(partial(_in_range, name, True)) for name in _RANGES},
    **{f"is_a_number_{name}": _range(partial(_in_range, name, False)) for name in _RANGES},
    **{f"is_{old}": _range(partial(_in_range, name, True)) for old, name in _FORMER_RANGES.items()},
    **{f"is_a_number_{old}": _range(partial(_in_range, name, False)) for old, name in _FORMER_RANGES.items()},
    "is_a_number": _range(_on_floats(lambda v: ~is_nan(v))),
    "is_finite": _range(_on_floats(is_finite)),
    "is_finite_not_zero": _range(_on_floats(lambda v: is_finite(v) & ~is_zero(v))),
    **{
        f"is_unsigned_multiple_of_{1 << bits}": ValueCondition(partial(_multiple_of, 1 << bits), False)
        for bits in range(1, 7)
    },
    # Not Mesa's: these are for ACO's booleans and lane masks.
    "is_zero_or_one": ValueCondition(partial(_below, 2), needs_constant=False),
    "is_uniform_mask": ValueCondition(lambda v, at: is_wide_boolean(v), needs_constant=False),
    "is_nonempty_mask": ValueCondition(lambda v, at: ~eq(v, 0), needs_constant=False),
    "is_not_const_zero": ValueCondition(_not_constant_zero, needs_constant=False),
    "is_created_as_float": ValueCondition(_already_flushed, needs_constant=False),
}


def _lane_is_zero(index: int, lanes: list[Term]) -> Term:
    return is_zero(lanes[index]) if index < len(lanes) else TRUE


# Tests of a whole float vector. They say nothing about one lane of a vector of unknown length.
VECTOR_CONDITIONS: dict[str, Callable[[list[Term]], Term]] = {
    "is_any_comp_nan": lambda lanes: any_of(map(is_nan, lanes)),
    **{f"{letter}_is_zero": partial(_lane_is_zero, index) for index, letter in enumerate("xyzw")},
}

UNDEFINED = "is_undef"

# Conditions on the root that narrow what its users can tell apart.
LOW_BIT_USES = {"only_lower_8_bits_used": 8, "only_lower_16_bits_used": 16}
FLOAT_USES = {
    "is_only_used_as_float": False,
    "is_only_used_as_float_nsz": True,
    "r300_is_only_used_as_float": False,
}  # whether zero signs are free

# Conditions that promise no overflow, and whether they mean the signed kind.
NO_WRAP = {"no_signed_wrap": True, "no_unsigned_wrap": False}
_UNWRAPPED: dict[str, Callable[..., Term]] = {
    "iadd": lambda wide, a, b: wide(a) + wide(b),
    "isub": lambda wide, a, b: wide(a) - wide(b),
    "imul": lambda wide, a, b: wide(a) * wide(b),
    "amul": lambda wide, a, b: wide(a) * wide(b),
    "ineg": lambda wide, a: -wide(a),
    "ishl": lambda wide, a, b: wide(a) << resize(b & const(a.width - 1, b.width), 2 * a.width),
}


def can_wrap(opcode: str) -> bool:
    return opcode in _UNWRAPPED


def does_not_wrap(opcode: str, signed: bool, operands: list[Term], result: Term) -> Term:
    wide = partial(resize, width=2 * result.width, signed=signed)
    return eq(_UNWRAPPED[opcode](wide, *operands), wide(result)) if can_wrap(opcode) else TRUE


# These describe the program around a match, and so assume nothing.
STRUCTURAL_ON_VARIABLES = frozenset(
    {"is_not_const", "is_fmul", "is_not_fmul", "is_not_const_and_not_fsign", "has_multiple_uses"}
    | {"can_add_output_modifier", "cannot_add_output_modifier", "is_ubo_or_input"}
    | {"needs_vs_trig_input_fixup", "needs_fs_trig_input_fixup"}
)
STRUCTURAL_ON_EXPRESSIONS = frozenset(
    {"is_used_once", "is_used_more_than_once", "is_used_by_if", "is_not_used_by_if", "is_only_used_by_if"}
    | {"is_used_by_non_fsat", "is_used_by_non_ldc_nv", "is_only_used_by_fadd", "is_not_only_used_by_fadd"}
    | {"is_only_used_by_iadd", "is_only_used_by_iand", "is_only_used_by_ior", "xz_components_unused"}
    | {"is_not_used_in_single_if", "nak_is_only_used_by_iadd", "is_mask_unused", "is_not_read_as_scc"}
)


def is_modelled(condition: str, on_variable: bool) -> bool:
    if on_variable:
        tables = (VALUE_CONDITIONS, VECTOR_CONDITIONS, STRUCTURAL_ON_VARIABLES, [UNDEFINED])
    else:
        tables = (LOW_BIT_USES, FLOAT_USES, STRUCTURAL_ON_EXPRESSIONS, NO_WRAP)  # type: ignore[assignment]
    return any(condition in table for table in tables)
