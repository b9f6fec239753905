"""Mesa's named conditions. One record has each one's meaning, wording, release and test in a program."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..opcodes.releases import OLDEST, Version
from ..opcodes.wrapping import NSW, NUW
from ..terms.floats import fconvert, feq, flt, fround, is_denormal, is_finite, is_nan, is_zero, number
from ..terms.formats import FORMATS, NEAREST, TOWARD_ZERO
from ..terms.graph import FALSE, TRUE, Term, all_of, any_of, eq, extract, resize, sign_bit, slt, ult
from .site import LaneTest, OperandUse, Site

_SAYS_NOTHING = "has a condition on the program around it, which says nothing about values"


@dataclass(frozen=True, eq=False)
class Condition:
    on_variable: bool  # or else on an instruction
    words: str = _SAYS_NOTHING  # for `explain`, after the name of the value
    since: Version = OLDEST  # the first release that is certain to have it
    # The optimizer's test. Where there is a test of lanes, a constant is given to that instead.
    recognise: Callable[[Site], bool] | None = None

    # What it says about a variable
    each_lane: LaneTest | None = None
    whole_vector: Callable[[list[Term]], Term] | None = None  # of floats; only where its length is fixed
    needs_constant: bool = False  # Mesa's helper passes nothing else
    is_range: bool = False  # answered by float range analysis
    is_undefined: bool = False

    # What it says about an instruction
    no_wrap: str | None = None
    only_scalars: bool = False
    holds_floats: bool = False  # the result has the size of a float

    # What the users of the root cannot see
    low_bits: int | None = None  # all but so many bits
    hides_float_bits: bool = False  # a NaN's bits, and whether a denormal was flushed
    hides_zero_sign: bool = False

    @property
    def assumes_something(self) -> bool:
        """If not, it is there to judge profit."""
        on_values = self.each_lane or self.whole_vector or self.is_undefined
        return bool(on_values or self.no_wrap or self.low_bits or self.hides_float_bits)


CONDITIONS: dict[str, Condition] = {}
NO_CONDITION = Condition(on_variable=False)


def _variable(name: str, words: str = _SAYS_NOTHING, **fields: Any) -> None:
    CONDITIONS[name] = Condition(True, words, **fields)


def _constant(name: str, words: str, test: LaneTest, since: Version = OLDEST) -> None:
    _variable(name, words, since=since, each_lane=test, needs_constant=True)


def _instruction(name: str, recognise: Callable[[Site], bool] | None = None, **fields: Any) -> None:
    CONDITIONS[name] = Condition(False, recognise=recognise, **fields)


# Integer constants


def _single_bit(v: Term) -> Term:
    return ~eq(v, 0) & eq(v & (v - 1), 0)


def _positive_power(v: Term, at: OperandUse) -> Term:
    if at.base == "int":
        return _single_bit(v) & ~sign_bit(v)
    return _single_bit(v) if at.base == "uint" else FALSE


def _negative_power(v: Term, at: OperandUse) -> Term:
    if at.base != "int":
        return FALSE
    return _single_bit(-v) & (TRUE if at.release.negative_power_admits_minimum else ~sign_bit(-v))


def _odd(v: Term, at: OperandUse) -> Term:
    return extract(v, 0, 1) if at.base in ("int", "uint") else FALSE


def _below(limit: int, v: Term, at: OperandUse) -> Term:
    return TRUE if limit >> v.width else ult(v, limit)


def _half_is(which: str, fill: int, v: Term, at: OperandUse) -> Term:
    half = v.width // 2
    return eq(extract(v, half if which == "upper" else 0, half), fill) if half else TRUE


def _low_ones(v: Term) -> Term:
    return eq(v & (v + 1), 0)


def _one_run(v: Term, at: OperandUse) -> Term:
    return _low_ones(v | (v - 1)) & ~eq(v, 0) & ~eq(v, -1)


def _fits_16_bits(scale: int, v: Term, at: OperandUse) -> Term:
    return ult(resize(v, 64, at.release.sixteen_bit_test_is_signed) * scale + 0x8000, 0x18000)


_constant("is_pos_power_of_two", "is a positive power of two", _positive_power)
_constant("is_neg_power_of_two", "is minus a power of two", _negative_power)
_constant("is_bitcount2", "has exactly two bits set", lambda v, at: _single_bit(v & (v - 1)), (22, 0))
_constant("is_odd", "is odd", _odd, (23, 2))
_constant("is_ult_32", "is below 32, unsigned", partial(_below, 32), (22, 3))
_constant("is_ult_0xfffc07fc", "is below 0xfffc07fc, unsigned", partial(_below, 0xFFFC07FC), (22, 0))
_constant("is_first_5_bits_uge_2", "is at least 2, modulo 32", lambda v, at: ~ult(resize(v, 5), 2), (22, 0))
_constant("is_5lsb_not_zero", "is not a multiple of 32", lambda v, at: ~eq(resize(v, 5), 0), (24, 3))
_constant("is_upper_half_zero", "has an upper half of zeros", partial(_half_is, "upper", 0))
_constant("is_lower_half_zero", "has a lower half of zeros", partial(_half_is, "lower", 0))
_constant("is_upper_half_negative_one", "has an upper half of ones", partial(_half_is, "upper", -1), (24, 0))
_constant("is_lower_half_negative_one", "has a lower half of ones", partial(_half_is, "lower", -1), (24, 0))
_constant(
    "is_const_bitmask",
    "is one less than a power of two, and not all ones",
    lambda v, at: _low_ones(v) & ~eq(v, -1),
    (25, 2),
)
_constant("is_const_bfm", "is one unbroken run of ones, and not all ones", _one_run, (25, 2))
_constant("is_not_uint_zero", "is not zero", lambda v, at: ~eq(v, 0), (26, 2))
_constant("is_not_uint_max", "is not all ones", lambda v, at: ~eq(v, -1), (26, 2))
_constant(
    "is_not_int_min", "is not the smallest signed integer", lambda v, at: ~eq(v, 1 << (v.width - 1)), (26, 3)
)
_constant("is_16_bits", "fits in 16 bits, signed or unsigned", partial(_fits_16_bits, 1), (24, 0))
_constant("is_2x_16_bits", "fits in 16 bits when it is doubled", partial(_fits_16_bits, 2), (25, 2))
_constant(
    "is_neg2x_16_bits", "fits in 16 bits when it is doubled and negated", partial(_fits_16_bits, -2), (25, 2)
)


# Float constants


def _on_floats(test: Callable[[Term], Term]) -> LaneTest:
    return lambda v, at: test(v) if v.width in FORMATS else FALSE


def _is_negative_zero(v: Term) -> Term:
    return eq(v, FORMATS[v.width].sign)


def _is_half(v: Term) -> Term:
    """The second rounding follows from the first, but a solver for the reals has to be told."""
    halves = [fconvert(v, 16, rounding) for rounding in (NEAREST, TOWARD_ZERO)]
    return all_of(feq(fconvert(half, v.width, NEAREST), v) for half in halves) & ~is_denormal(halves[0])


def _lane_is_zero(index: int, lanes: list[Term]) -> Term:
    return is_zero(lanes[index]) if index < len(lanes) else TRUE


_constant("is_nan", "is NaN", _on_floats(is_nan), (24, 0))
_constant("is_negative_zero", "is -0.0", _on_floats(_is_negative_zero))
_constant(
    "is_representable_as_f16",
    "is exactly a half float that is zero, normal or infinite",
    _on_floats(_is_half),
    (26, 2),
)
_variable(
    "is_any_comp_nan",
    "has a component that is NaN",
    since=(24, 0),
    whole_vector=lambda v: any_of(map(is_nan, v)),
)
for _index, _letter in enumerate("xyzw"):
    _words = f"has a zero as its {_letter} component"
    _variable(f"{_letter}_is_zero", _words, whole_vector=partial(_lane_is_zero, _index))


# Ranges of floats


def _above(v: Term, bound: float) -> Term:
    return flt(number(bound, v.width), v)


def _under(v: Term, bound: float) -> Term:
    return flt(v, number(bound, v.width))


def _float_range(
    name: str, words: str, test: LaneTest, since: Version, recognise: Callable[[Site], bool] | None = None
) -> None:
    recognise = recognise or (lambda site: site.is_within(test))
    _variable(name, words, since=since, each_lane=test, is_range=True, recognise=recognise)


def _range(
    name: str,
    words: str,
    inside: Callable[[Term], Term],
    on_integers: Callable[[Term, Term], Term] | None = None,
    *,
    number_since: Version = (26, 2),
    since: Version = OLDEST,
    was_for_constants: bool = False,
    recognise: Callable[[Site], bool] | None = None,
) -> None:
    """`is_NAME`, which admits NaN, and `is_a_number_NAME`, which does not.

    `on_integers` is what the first once meant there, given whether the value is negative and whether zero.
    """
    a_number = _on_floats(lambda v: inside(v) & ~is_nan(v))

    def or_nan(v: Term, at: OperandUse) -> Term:
        if on_integers and at.base != "float" and at.release.integer_sign_conditions:
            return on_integers(slt(v, 0) if at.base == "int" else FALSE, eq(v, 0))
        if was_for_constants and at.release.unit_range_needs_constant:
            return a_number(v, at)
        return inside(v) | is_nan(v) if v.width in FORMATS else FALSE

    def recognise_number(site: Site) -> bool:
        return recognise is not None and recognise(site) and site.is_within(_not_nan)

    _float_range(f"is_{name}", f"is {words}", or_nan, since, recognise)
    _float_range(
        f"is_a_number_{name}",
        f"is {words}, and not NaN",
        a_number,
        number_since,
        recognise and recognise_number,
    )


def _integral(v: Term) -> Term:
    return feq(fround(v, TOWARD_ZERO), v)


_not_nan = _on_floats(lambda v: ~is_nan(v))
_not_under_zero = _on_floats(lambda v: ~_under(v, 0))
_sign_range = partial(_range, number_since=(21, 2))

_sign_range("lt_zero", "below zero", lambda v: _under(v, 0), lambda negative, zero: negative)
_sign_range("gt_zero", "above zero", lambda v: _above(v, 0), lambda negative, zero: ~negative & ~zero)
_sign_range("not_zero", "not zero", lambda v: ~is_zero(v), lambda negative, zero: ~zero)
_sign_range(
    "not_negative",
    "not below zero (either zero passes)",
    lambda v: ~_under(v, 0),
    lambda negative, _: ~negative,
)
_sign_range(
    "not_positive",
    "not above zero (either zero passes)",
    lambda v: ~_above(v, 0),
    lambda negative, zero: negative | zero,
)
_range(
    "not_negative_or_negative_zero",
    "+0.0 or above",
    lambda v: ~_under(v, 0) & ~_is_negative_zero(v),
    since=(26, 2),
)
_range("zero_to_one", "in [0, 1]", lambda v: ~_under(v, 0) & ~_above(v, 1), was_for_constants=True)
_range(
    "gt_0_and_lt_1",
    "between 0 and 1, exclusive",
    lambda v: _above(v, 0) & _under(v, 1),
    was_for_constants=True,
)
_range("le_pos_one", "at most 1", lambda v: ~_above(v, 1), since=(26, 2))
_range("ge_pos_one", "at least 1", lambda v: ~_under(v, 1), since=(26, 2))
_range("integral", "whole or infinite", _integral, recognise=lambda site: site.is_whole())
_range(
    "integral_not_negative",
    "whole or infinite, and not below zero",
    lambda v: _integral(v) & ~_under(v, 0),
    since=(26, 2),
    recognise=lambda site: site.is_whole() and site.is_within(_not_under_zero),
)
_float_range("is_a_number", "is not NaN", _not_nan, (21, 1))
_float_range("is_finite", "is finite", _on_floats(is_finite), (21, 0))
_float_range(
    "is_finite_not_zero", "is finite and not zero", _on_floats(lambda v: is_finite(v) & ~is_zero(v)), (22, 0)
)
# Up to 26.0 these named the same ranges, but matched only if the analysis knew nothing narrower.
for _old, _name in (("ge_zero", "not_negative"), ("le_zero", "not_positive"), ("ne_zero", "not_zero")):
    for _prefix in ("is_", "is_a_number_"):
        CONDITIONS[_prefix + _old] = CONDITIONS[_prefix + _name]


# Other values


def is_wide_boolean(v: Term) -> Term:
    return eq(v, 0) | eq(v, -1)


def _multiple_of(factor: int) -> None:
    _variable(
        f"is_unsigned_multiple_of_{factor}",
        f"is a multiple of {factor}",
        each_lane=lambda v, at: eq(v & (factor - 1), 0),
        recognise=lambda site: site.is_multiple_of(factor),
    )


def _not_constant_zero(v: Term, at: OperandUse) -> Term:
    if not at.is_constant:
        return TRUE
    return ~(is_zero(v) if at.base == "float" else eq(v, 0))


def _already_flushed(v: Term, at: OperandUse) -> Term:
    if at.is_constant:
        return FALSE  # no operation made it
    return ~is_denormal(v) if at.flushes else TRUE


for _factor in (2, 4, 8, 16, 32, 64):
    _multiple_of(_factor)
_variable(
    "is_not_const_zero",
    "is not a constant zero; a value that is not constant may still be zero",
    each_lane=_not_constant_zero,
    recognise=lambda site: True,
)
_variable(
    "is_created_as_float",
    "comes from a float operation, so it is already flushed where that is required",
    since=(26, 2),
    each_lane=_already_flushed,
    recognise=lambda site: site.is_float_result(),
)
_variable(
    "is_undef",
    "is undefined, so it may be taken to be any value",
    is_undefined=True,
    recognise=lambda site: site.is_undefined(),
)
# Not Mesa's: these are for ACO's booleans and lane masks.
_variable("is_zero_or_one", "is 0 or 1", each_lane=partial(_below, 2), recognise=lambda s: s.is_zero_or_one())
_variable(
    "is_uniform_mask",
    "is all zeros or all ones",
    each_lane=lambda v, at: is_wide_boolean(v),
    recognise=lambda site: site.is_uniform_mask(),
)
_variable(
    "is_nonempty_mask",
    "is not zero",
    each_lane=lambda v, at: ~eq(v, 0),
    recognise=lambda s: s.is_nonempty_mask(),
)


# Instructions and their users


def _no_wrap(flag: str, kind: str) -> None:
    words = f"is undefined if it overflows as {kind} number"
    _instruction(flag, lambda site: site.cannot_wrap(flag), words=words, no_wrap=flag)


def _low_bits(bits: int) -> None:
    _instruction(
        f"only_lower_{bits}_bits_used",
        lambda site: site.only_low_bits_used(bits),
        words=f"is compared in its low {bits} bits only",
        since=(21, 1),
        low_bits=bits,
        only_scalars=True,
    )


_no_wrap(NSW, "a signed")
_no_wrap(NUW, "an unsigned")
_low_bits(8)
_low_bits(16)
_instruction(
    "is_only_used_as_float",
    lambda site: site.is_only_used_as_float(any_zero_sign=False),
    words="is read only as a float, so NaN bits and flushing may differ",
    since=(21, 1),
    holds_floats=True,
    hides_float_bits=True,
)
_instruction(
    "is_only_used_as_float_nsz",
    lambda site: site.is_only_used_as_float(any_zero_sign=True),
    words="is read only as a float, so NaN bits, flushing and a zero's sign may differ",
    since=(26, 2),
    holds_floats=True,
    hides_float_bits=True,
    hides_zero_sign=True,
)
_instruction(
    "r300_is_only_used_as_float",
    lambda site: site.is_only_used_as_float(any_zero_sign=False),
    words="has no integer operation among its users, but a store or a phi may still see all its bits",
    holds_floats=True,
)


# These describe the program around a match, and so assume nothing.


def _is_product(site: Site) -> bool:
    return site.comes_from("fmul", "fmulz", "fmul_rtz")


def _takes_modifier(site: Site) -> bool:
    return site.is_float_result() and site.is_used_once()


_variable("is_not_const", recognise=lambda site: not site.is_constant())
_variable("is_fmul", recognise=_is_product)
_variable("is_not_fmul", recognise=lambda site: not _is_product(site))
_variable("is_not_const_and_not_fsign", recognise=lambda s: not s.is_constant() and not s.comes_from("fsign"))
_variable("has_multiple_uses", recognise=lambda site: not site.reader_is_used_once())
_variable("can_add_output_modifier", recognise=_takes_modifier)
_variable("cannot_add_output_modifier", recognise=lambda site: not _takes_modifier(site))
_variable("is_ubo_or_input")
_variable("needs_vs_trig_input_fixup")
_variable("needs_fs_trig_input_fixup")

_instruction("is_used_once", lambda site: site.is_used_once())
_instruction("is_used_more_than_once", lambda site: not site.is_used_once())
_instruction("is_used_by_if", lambda site: site.is_used_by_if())
_instruction("is_not_used_by_if", lambda site: not site.is_used_by_if())
_instruction("is_only_used_by_if", lambda site: site.is_only_used_by_if())
_instruction("is_used_by_non_fsat", lambda site: not site.is_only_used_by("fsat"))
_instruction("is_used_by_non_ldc_nv", lambda site: True)
_instruction("is_only_used_by_fadd", lambda site: site.is_only_used_by("fadd"))
_instruction("is_not_only_used_by_fadd", lambda site: not site.is_only_used_by("fadd"))
_instruction("is_only_used_by_iadd", lambda site: site.is_only_used_by("iadd"))
_instruction("is_only_used_by_iand", lambda site: site.is_only_used_by("iand"))
_instruction("is_only_used_by_ior", lambda site: site.is_only_used_by("ior"))
_instruction("xz_components_unused", lambda site: site.lanes_unused(0, 2))
_instruction("is_mask_unused", lambda site: site.is_mask_unused())
_instruction("is_not_read_as_scc", lambda site: not site.is_read_as_scc())
_instruction("is_not_used_in_single_if")
_instruction("nak_is_only_used_by_iadd")
