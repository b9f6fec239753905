"""The weakest conditions of wrong rules. The expected ones follow from the arithmetic."""

import numpy as np
import pytest

import verirules
from verirules.synthesis.conditions import covering
from verirules.synthesis.conditions.weakest import weakest_conditions
from verirules.synthesis.holding import Judge


def offers(text, release=None):
    return [each.rule for each in weakest_conditions(*verirules.parse(text, release), Judge(60))]


@pytest.mark.parametrize(
    ("wrong", "search"),
    [
        ("(('udiv', 'a@8', '#b'), ('ushr', a, ('find_lsb', b)))", "udiv(a@8, #b(is_pos_power_of_two))"),
        ("(('flt', 'a@16', b), False)", "flt(a@16(is_not_negative), b(is_not_positive))"),
        ("(('ffloor', 'a@16'), ('fcanonicalize', a))", "ffloor(a@16(is_integral))"),
        ("(('iand', 'a@32', -4), a)", "iand(a@32(is_unsigned_multiple_of_4), -4)"),
        ("(('fneg', ('fneg', 'a@16')), a)", "fneg(is_only_used_as_float)(fneg(a@16))"),
        (
            "(('idiv', ('imul(no_signed_wrap)', 'a@8', b), b), a)",
            "idiv(imul(no_signed_wrap)(a@8, #b(is_not_uint_zero)), b)",
        ),
    ],
)
def test_named(wrong, search):
    assert str(offers(wrong, "26.2")[0].search) == search


@pytest.mark.parametrize(
    ("wrong", "clause"),
    [
        (
            "(('ishl', ('ishl', a, '#b'), '#c'), ('ishl', a, ('iadd', b, c)))",
            "(b & (a->bit_size - 1)) + (c & (a->bit_size - 1)) < a->bit_size",
        ),
        ("(('udiv', ('udiv', 'a@8', '#b'), '#c'), ('udiv', a, ('imul', b, c)))", "b * c <= 0xff"),
        ("(('imin', ('imax', a, '#b'), '#c'), c)", "b >= c"),
        ("(('iand', ('ior', a, '#b'), '#c'), c)", "(~b & c) == 0"),
    ],
)
def test_relations_between_constants(wrong, clause):
    assert offers(wrong, "26.3")[0].when == clause
    assert all(rule.when is None for rule in offers(wrong, "26.2"))


def test_clause_may_ask_for_trailing_zeros():
    clause = offers("(('iadd', 'a@16', '#b'), ('ior', a, b))", "26.3")[0].when
    assert clause.startswith("nir_def_num_lsb_zero(") and clause.endswith(">= util_last_bit64(b)")


@pytest.mark.parametrize(
    "hopeless",
    [
        "(('fsqrt', 'a@16'), ('frsq', a))",  # right for negative numbers
        "(('fmul', 'a@16', '#b'), ('fadd', a, b))",  # right if b is NaN
        "(('iadd', 'a@8', '#b'), ('imul', a, b))",
        # It is wrong only for b = 0x80, so is_odd would be proved, and would be no reason.
        "(('ilt', ('ineg', '#b@8'), ('iabs', a)), ('ilt', ('isub_sat', 0, b), ('iabs', a)))",
    ],
)
def test_no_condition_that_misses_the_point(hopeless):
    assert [rule.text for rule in offers(hopeless, "26.2") if "is_" in rule.text] == []


def test_conjunctions_reject_every_bad_point_and_keep_most():
    points = np.arange(200)
    passes = np.array([points % 2 == 0, points % 3 == 0, points % 12 == 0, points != 7, points < 150])
    tests = covering.Tests(passes, np.full(5, 0.99), np.arange(5))
    good = points % 6 == 0
    assert covering.conjunctions(tests, good, ~good, 3) == [(0, 1), (2,)]
    rivals = tests._replace(groups=np.array([0, 0, 2, 3, 4]))
    assert covering.conjunctions(rivals, good, ~good, 3) == [(2,)]
