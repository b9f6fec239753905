"""The conditions of nir_search_helpers.h. One that is not here only judges profit, and may always hold."""

from typing import NamedTuple

import numpy as np

from .bits import as_floats, as_signed, is_denormal, is_nan, ones, sign_bit
from .program import FLOAT_SIZES, INFINITY, NAN, ZERO_SIGN, Source, is_constant, uses_of


def _signed_or_not(bits, size, kind):
    return as_signed(bits, size) if kind == "int" else bits


def _one_bit(bits):
    return np.bitwise_count(bits) == 1


def _positive_power(bits, size, kind):
    return _one_bit(bits) & (_signed_or_not(bits, size, kind) > 0) & (kind in ("int", "uint"))


def _negative_power(bits, size, kind):
    return _one_bit(-bits & ones(size)) & (bits > sign_bit(size)) & (kind == "int")


def _run_of_ones(bits, size, kind):
    filled = bits | (bits - 1)
    return (filled & (filled + 1) == 0) & (bits != 0) & (bits != ones(size))


def _fits_half(bits, size, kind):
    value = as_floats(bits, size)
    with np.errstate(over="ignore"):
        return (value.astype(np.float16) == value) & ((value == 0) | (abs(value) >= 2.0**-14))


def _not_zero(bits, size, kind):
    return as_floats(bits, size) != 0 if kind == "float" else bits != 0


# Each must hold in every lane of a constant.
OF_CONSTANTS = {
    "is_pos_power_of_two": _positive_power,
    "is_neg_power_of_two": _negative_power,
    "is_bitcount2": lambda bits, size, kind: np.bitwise_count(bits) == 2,
    "is_nan": lambda bits, size, kind: is_nan(bits, size),
    "is_odd": lambda bits, size, kind: (bits & 1 == 1) & (kind in ("int", "uint")),
    "is_ult_32": lambda bits, size, kind: bits < 32,
    "is_ult_0xfffc07fc": lambda bits, size, kind: bits < 0xFFFC07FC,
    "is_first_5_bits_uge_2": lambda bits, size, kind: bits & 31 >= 2,
    "is_5lsb_not_zero": lambda bits, size, kind: bits & 31 != 0,
    "is_representable_as_f16": _fits_half,
    "is_upper_half_zero": lambda bits, size, kind: (bits >> size // 2) & ones(size // 2) == 0,
    "is_lower_half_zero": lambda bits, size, kind: bits & ones(size // 2) == 0,
    "is_upper_half_negative_one": lambda bits, size, kind: (~bits >> size // 2) & ones(size // 2) == 0,
    "is_lower_half_negative_one": lambda bits, size, kind: ~bits & ones(size // 2) == 0,
    "is_const_bitmask": lambda bits, size, kind: (bits & (bits + 1) == 0) & (bits != ones(size)),
    "is_const_bfm": _run_of_ones,
    "is_not_uint_max": lambda bits, size, kind: bits != ones(size),
    "is_not_uint_zero": lambda bits, size, kind: bits != 0,
}
SIXTEEN_BIT_SCALES = {"is_16_bits": 1, "is_2x_16_bits": 2, "is_neg2x_16_bits": -2}
ZERO_LANES = {f"{letter}_is_zero": lane for lane, letter in enumerate("xyzw")}
# These hold of any value. The last three are ACO's, as docs/aco.md defines them.
OF_INTEGERS = {
    **{f"is_unsigned_multiple_of_{n}": lambda bits, size, n=n: bits % n == 0 for n in (2, 4, 8, 16, 32, 64)},
    "is_zero_or_one": lambda bits, size: bits <= 1,
    "is_uniform_mask": lambda bits, size: (bits == 0) | (bits == ones(size)),
    "is_nonempty_mask": lambda bits, size: bits != 0,
}
NEED_A_CONSTANT = {*OF_CONSTANTS, *SIXTEEN_BIT_SCALES, "is_any_comp_nan"}
NEVER_CONSTANT = {"is_not_const", "is_not_const_and_not_fsign", "is_created_as_float", "is_fmul", "is_undef"}

# The classes of floats that range analysis tells apart.
CLASSES = {
    "nan": np.isnan,
    "-inf": lambda x: x == -np.inf,
    "negative": lambda x: (x < 0) & (x > -np.inf),
    "-0": lambda x: (x == 0) & np.signbit(x),
    "+0": lambda x: (x == 0) & ~np.signbit(x),
    "below one": lambda x: (x > 0) & (x < 1),
    "one": lambda x: x == 1,
    "above one": lambda x: (x > 1) & (x < np.inf),
    "+inf": lambda x: x == np.inf,
    "fraction": lambda x: np.floor(np.nan_to_num(x)) != np.nan_to_num(x),
}
_NEGATIVE, _ZERO, _LARGE, _INFINITE = (
    {"-inf", "negative"},
    {"-0", "+0"},
    {"above one", "+inf"},
    {"-inf", "+inf"},
)
_POSITIVE = {"below one", "one", *_LARGE}
_RELATIONS = {
    "lt_zero": _POSITIVE | _ZERO,
    "not_positive": _POSITIVE,
    "gt_zero": _NEGATIVE | _ZERO,
    "not_negative": _NEGATIVE,
    "not_negative_or_negative_zero": _NEGATIVE | {"-0"},
    "not_zero": _ZERO,
    "zero_to_one": _NEGATIVE | _LARGE,
    "le_pos_one": _LARGE,
    "gt_0_and_lt_1": _NEGATIVE | _ZERO | _LARGE | {"one"},
    "ge_pos_one": _NEGATIVE | _ZERO | {"below one"},
}
EXCLUDED_CLASSES = {
    **{f"is_{name}": classes for name, classes in _RELATIONS.items()},
    **{f"is_a_number_{name}": classes | {"nan"} for name, classes in _RELATIONS.items()},
    "is_a_number": {"nan"},
    "is_finite": _INFINITE | {"nan"},
    "is_finite_not_zero": _INFINITE | _ZERO | {"nan"},
    "is_integral": {"fraction"},
    "is_integral_not_negative": _NEGATIVE | {"fraction"},
}
ON_FLOATS = {*EXCLUDED_CLASSES, *ZERO_LANES, "is_nan", "is_any_comp_nan", "is_representable_as_f16"}
ON_VALUES = {*NEED_A_CONSTANT, *ON_FLOATS, *OF_INTEGERS, "is_not_const_zero", "is_created_as_float"}


class Guard(NamedTuple):
    """A condition on values. The rule applies to a program only for the inputs that meet it."""

    name: str
    source: Source  # all 16 lanes of the swizzle
    lanes: int
    kind: str  # the type of the operand where the condition is written
    waives: frozenset[str]  # of the instruction there

    def holds(self, lanes, mode):
        """`lanes` has the bits of each lane of the source's value."""
        name, size = self.name, self.source.value.size
        read = [lanes[lane] for lane in self.source.swizzle[: self.lanes]]
        if name in ZERO_LANES:
            return as_floats(lanes[self.source.swizzle[ZERO_LANES[name]]], size) == 0
        if name == "is_any_comp_nan":
            return is_nan(np.array(read), size).any(0)
        if name in SIXTEEN_BIT_SCALES:
            scaled = np.array(read).view(np.int64) * SIXTEEN_BIT_SCALES[name]
            low, high = scaled.min(0), scaled.max(0)
            return ((low >= 0) & (high <= 0xFFFF)) | ((low >= -0x8000) & (high <= 0x7FFF))
        return np.all([self._holds_in_lane(bits, size, size in mode.flush) for bits in read], 0)

    def _holds_in_lane(self, bits, size, flushes):
        if self.name in OF_CONSTANTS:
            return OF_CONSTANTS[self.name](bits, size, self.kind)
        if self.name in OF_INTEGERS:
            return OF_INTEGERS[self.name](bits, size)
        if self.name == "is_not_const_zero":
            return _not_zero(bits, size, self.kind) | (not is_constant(self.source.value))
        flushed = np.where(is_denormal(bits, size), bits & sign_bit(size), bits) if flushes else bits
        if self.name == "is_created_as_float":
            return flushed == bits
        excluded = set(EXCLUDED_CLASSES[self.name])
        if self.kind == "float" and NAN in self.waives:
            excluded -= {"nan"}
        if self.kind == "float" and INFINITY in self.waives:
            excluded -= _INFINITE
        admitted = np.ones(len(bits), bool)
        for numbers in (as_floats(bits, size), as_floats(flushed, size)):
            for name in excluded:
                admitted &= ~CLASSES[name](numbers)
        return admitted


def may_hold(name, value):
    """The part of a variable's condition that does not depend on values."""
    if name in ON_FLOATS and value.size not in FLOAT_SIZES:
        return False
    if name == "is_undef":
        return getattr(value, "undefined", False)
    if name in NEED_A_CONSTANT:
        return is_constant(value)
    return name not in NEVER_CONSTANT or not is_constant(value)


LOW_BITS_USED = {"only_lower_8_bits_used": 8, "only_lower_16_bits_used": 16}
FLOAT_USES = {"is_only_used_as_float": frozenset(), "is_only_used_as_float_nsz": frozenset({ZERO_SIGN})}
WRAP_FLAGS = ("no_signed_wrap", "no_unsigned_wrap")


def _used_as_float(instruction, program, needless):
    def reads_float(user, index):
        if user.opcode.inputs[index].is_float:
            return not needless & user.keeps
        moves = user.opcode.name.startswith(("vec", "mov")) or (user.opcode.name == "bcsel" and index > 0)
        return moves and user is not program and _used_as_float(user, program, needless)

    return all(reads_float(*use) for use in uses_of(instruction, program))


def _masks(user, count):
    masks = [getattr(source.value, "bits", -1) for source in user.sources]
    return user.opcode.name == "iand" and any(0 <= mask <= ones(count) for mask in masks)


def instruction_meets(name, instruction, program):
    if name in WRAP_FLAGS:
        return name in instruction.no_wrap
    if name in FLOAT_USES:
        return _used_as_float(instruction, program, FLOAT_USES[name])
    if name in LOW_BITS_USED:
        count = LOW_BITS_USED[name]
        masked = all(_masks(user, count) for user, _ in uses_of(instruction, program))
        return instruction.lanes == 1 and (masked or instruction.size <= count)
    return name != "is_used_once" or len(uses_of(instruction, program)) == 1
