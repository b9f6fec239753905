"""The oracle alone, on rules whose truth follows from IEEE 754 and Mesa's source. No prover is asked."""

import ast
from pathlib import Path

import numpy as np
import pytest
from support.deciding import rule_from

from oracle.chains import run_chain
from oracle.checking import Check, sizings

NOT_FLUSHING = "'!nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, 32)'"

# Each wrong rule, and then a right one that is close to it.
PAIRS = {
    "a guard beside contract": (
        "('bcsel', ('fneu', 'c@32', c), 0.0, ('fadd(contract)', a, b)), ('fadd', a, b)",
        "('bcsel', ('fneu(nnan)', 'c@32', c), 0.0, ('fadd(contract)', a, b)), ('fadd', a, b)",
    ),
    "a guard beside ~": (
        "('bcsel', ('fneu', 'b@32', b), ('~fmul', 'a@32', 1.0), c), c",
        "('~bcsel', ('fneu', 'b@32', b), ('fmul', 'a@32', 1.0), c), c",
    ),
    "a guard that is joined by ior": (
        "('ior', ('fneu', 'a@32', a), ('flt', ('~fadd', a, b), c)), ('flt', ('fadd', a, b), c)",
        "('iand', ('feq', 'a@32', a), ('flt', ('~fadd', a, b), c)), ('flt', ('fadd', a, b), c)",
    ),
    "an infinity beside ~": (
        "('bcsel', c, ('fmin', 'a@32', float('inf')), ('~fadd', a, b)), ('bcsel', c, 42.0, ('fadd', a, b))",
        "('bcsel', c, ('fmin', 'a@32', float('inf')), ('~fadd', a, b)), "
        "('bcsel', c, ('fmin', a, float('inf')), ('fadd', b, a))",
    ),
    "a domain beside ~": (
        "('fadd', ('fmax', ('fsqrt', 'a@32'), 0.0), ('~fmul', b, c)), ('fadd', ('fsqrt', a), ('fmul', b, c))",
        "('~fadd', ('fmax', ('fsqrt', 'a@32'), 0.0), ('fmul', b, c)), ('fadd', ('fsqrt', a), ('fmul', b, c))",
    ),
    "a zero's sign beside ~": (
        "('bcsel', c, ('fadd', 'a@32', 0.0), ('~fmul', a, b)), "
        "('bcsel', c, ('fcanonicalize', a), ('fmul', a, b))",
        "('bcsel', c, ('fadd', 'a@32', -0.0), ('~fmul', a, b)), "
        "('bcsel', c, ('fcanonicalize', a), ('fmul', a, b))",
    ),
    "a rounding above ~": (
        "('fadd', ('fadd', a, b), ('~fmul', c, d)), ('fadd', a, ('ffma', c, d, b))",
        "('fadd', ('fadd', a, b), ('~fmul', c, d)), ('ffma', c, d, ('fadd', a, b))",
    ),
    "a rounding added on another path": (
        "('bcsel', c, ('fabs', 'a@32'), ('~fadd', a, b)), "
        "('bcsel', c, ('fabs', ('f2f32', ('f2f16', a))), ('fadd', a, b))",
        "('flt', ('~fadd', a, '#b(is_finite)'), '#c(is_finite)'), ('flt', a, ('fadd', c, ('fneg', b)))",
    ),
    "a rounding inside a packed integer": (
        "('pack_half_2x16_rtz_split', a, b), ('pack_32_2x16_split', ('f2f16_rtz', a), ('f2f16_rtz', b))",
        "('~pack_half_2x16_rtz_split', a, b), ('pack_32_2x16_split', ('f2f16_rtz', a), ('f2f16_rtz', b))",
    ),
    "a false identity": (
        "('~fsqrt', ('fmul', a, a)), ('fcanonicalize', a)",
        "('~ffloor', ('fmul', ('fsqrt', a), ('fsqrt', a))), ('ffloor', a)",
    ),
    "a constant that is not the nearest": (
        "('~fdiv', 'a@32', 255.0), ('fmul', a, 0.003921567)",
        "('~fdiv', 'a@32', 255.0), ('fmul', a, 1.0 / 255.0)",
    ),
    "contract and NaN": (
        "('fmul(contract)', a, 0.0), 0.0",
        "('fmul(contract,nnan,nsz)', a, 0.0), 0.0",
    ),
    "contract and a zero's sign": (
        "('flog2(contract)', ('frcp', a)), ('fneg', ('flog2', a))",
        "('fexp2(contract)', ('fmul', ('flog2', a), 3.0)), ('fmul', ('fmul', a, a), a)",
    ),
    "contract and coarser rounding": (
        "('fadd(contract)', 'a@64', b), ('f2f64', ('fadd', ('f2f16', a), ('f2f16', b)))",
        "('f2f64(contract)', ('fadd', ('f2f16', 'a@64'), ('f2f16', 'b@64'))), ('fadd', a, b)",
    ),
    "contract and a regrouped sum": (
        "('fadd(contract)', ('fadd', a, b), ('frcp', c)), ('fadd', a, ('fadd', b, ('frcp', c)))",
        "('fadd(contract)', ('fmul', a, b), ('frcp', c)), ('ffma', a, b, ('frcp', c))",
    ),
    "contract and a regrouped product": (
        "('fmul(contract)', ('fmul', a, b), c), ('fmul', a, ('fmul', b, c))",
        "('~fmul', ('fmul', a, b), c), ('fmul', a, ('fmul', b, c))",
    ),
    "a mediump range": (
        "('fge', 'a@32', 0.0), ('uge', ('f2ump', a), 0)",
        "('u2u32', ('f2ump', 'a@32')), ('f2u32', a)",
    ),
    "a mediump range in an arm that is not taken": (
        "('fneu', 'a@32', a), ('bcsel', True, False, ('ieq', ('f2imp', a), 0))",
        "('fneu', 'a@32', a), ('bcsel', True, ('fneu', a, a), ('ieq', ('f2imp', a), 0))",
    ),
    "a narrowing that may be dropped": (
        "('i2i16', 'a@32'), ('i2imp', a)",
        "('i2i32', ('i2imp', 'a@32')), a",
    ),
    "a wide boolean": (
        "('bcsel', ('ine', 'a@32', 0), 'b@32', c), ('b32csel', a, b, c)",
        "('b32csel', a, 'b@32', 0), ('iand', a, b)",
    ),
    "a wrap flag": (
        "('bcsel', ('ieq', 'a@32', 0), 0, ('isub(no_unsigned_wrap)', a, 1)), ('isub', a, 1)",
        "('ult', ('iadd(no_unsigned_wrap)', a, b), a), False",
    ),
    "equal subpatterns": (
        "('ine', ('fadd(nsz)', 'a@32', b), ('fadd(nsz)', a, b)), ('feq', ('fadd', a, b), 0.0)",
        "('ine', ('fadd(nsz)', 'a@32', b), ('fadd(nsz)', a, b)), False",
    ),
    "a swizzle": (
        "('imul', ('imul', a, '#b'), '#c'), ('imul', a, ('imul', 'b.x', 'c.x'))",
        "('pack_32_2x16', a), ('pack_32_2x16_split', 'a.x', 'a.y')",
    ),
    "a vector in the replacement": (
        "('ior', ('u2u32', 'a@16'), ('ishl', ('u2u32', 'b@16'), 16)), ('pack_32_2x16', ('vec2', a, b))",
        "('pack_32_2x16', ('vec2', a, b)), ('ior', ('u2u32', a), ('ishl', ('u2u32', b), 16))",
    ),
    "four halves": (
        "('pack_64_2x32_split', ('pack_32_2x16_split', a, b), ('pack_32_2x16_split', c, d)), "
        "('pack_64_4x16', ('vec4', a, b, c, d))",
        "('pack_64_2x32', ('vec2', ('pack_32_2x16_split', a, b), ('pack_32_2x16_split', c, d))), "
        "('pack_64_4x16', ('vec4', a, b, c, d))",
    ),
    "a float's range on an integer": (
        "('iabs', 'a@32(is_not_negative)'), a",
        "('iabs', 'a@32(is_a_number_not_negative)'), a",
    ),
    "a range test that is waived": (
        "('bcsel', c, ('fabs', 'a(is_a_number)'), ('b2f', ('feq', a, a))), ('bcsel', c, ('fabs', a), 1.0)",
        "('feq', 'a(is_a_number)', a), True",
    ),
    "uses that see the bits": (
        "('fcanonicalize(r300_is_only_used_as_float)', a), a",
        "('fcanonicalize(is_only_used_as_float)', a), a",
    ),
    "low bits": (
        "('iand(only_lower_16_bits_used)', 'a@32', 0xff), a",
        "('iand(only_lower_8_bits_used)', 'a@32', 0xff), a",
    ),
    "a query of no mode": (
        "('fmul(nnan)', 'a@32', 1.0), a, '!nir_is_denorm_flush_to_zero(0, 32)'",
        f"('fmul', 'a@32', 1.0), a, {NOT_FLUSHING}",
    ),
    "a NaN's sign": (
        "('fcopysign_pco', 'a@32', '#b(is_nan)'), ('fabs', a)",
        "('fadd', 'a@32', '#b(is_nan)'), float('nan')",
    ),
    "a NaN's payload": (
        "('iand', 'a@32', 0x7fffffff), ('fabs', a)",
        f"('fabs', 'a@32'), ('iand', a, 0x7fffffff), {NOT_FLUSHING}",
    ),
    "a root of zero": (
        "('fsqrt', 'a@32'), ('fmul', a, ('frsq', a)), 'options->lower_fsqrt'",
        "('frcp(contract)', ('frsq', a)), ('fsqrt', a)",
    ),
    "a size at which the replacement is invalid": (
        "('iand', a, 0), ('iand', ('fabs', a), 0)",
        "('iand', 'a@32', 0), ('iand', ('fabs', a), 0)",
    ),
}


def checked(text):
    rule, random = rule_from(text), np.random.default_rng(1)
    check = Check(rule, random)
    return check.difference(sizings(rule, 4, random)), check.programs


@pytest.mark.parametrize("name", PAIRS)
def test_a_wrong_rule_makes_a_difference(name):
    assert checked(PAIRS[name][0])[0]


@pytest.mark.parametrize("name", PAIRS)
def test_a_right_rule_makes_none(name):
    difference, programs = checked(PAIRS[name][1])
    assert not difference, str(difference)
    assert programs


@pytest.mark.parametrize(
    ("text", "is_wrong"),
    [
        ("('bcsel@32', ('flt', 'a@32', b), 1.0, 0.0), ('slt', a, b)", True),
        ("('bcsel@32', ('flt', 'a@32', b), 1.0, 0.0), ('slt(preserve_sz)', a, b)", False),
        ("('fadd(ninf)', 'a@32', a), ('fmin', ('fmul', a, 2.0), ('fmul', ('fabs', a), 1e30))", True),
    ],
)
def test_inherited_flags(text, is_wrong):
    rule, random = rule_from(text), np.random.default_rng(1)
    assert bool(Check(rule, random).inherited_difference(sizings(rule, 1, random))) == is_wrong


@pytest.mark.parametrize(
    ("first", "second", "is_wrong"),
    [
        ("('i2i16', 'a@32'), ('i2imp', a)", "('i2i32', ('i2imp', 'a@32')), a", True),
        (PAIRS["a wide boolean"][0], PAIRS["a wide boolean"][1], True),
        (
            "('i2imp', ('f2i32', a)), ('i2i16', ('f2i32', a))",
            "('i2i16', ('f2i32', a)), ('u2u16', ('f2i32', a))",
            False,
        ),
        (
            "('fsub', a, b), ('fadd', a, ('fneg', b))",
            "('~fadd', ('fmul', a, b), c), ('ffma', a, b, c)",
            False,
        ),
    ],
)
def test_chains(first, second, is_wrong):
    rules = rule_from(first), rule_from(second)
    claims, random = dict.fromkeys(rules, lambda *_: True), np.random.default_rng(1)
    outcomes = [run_chain(*rules, claims, random) for _ in range(6)]
    assert any(applied for applied, _ in outcomes)
    assert any(difference for _, difference in outcomes) == is_wrong


def test_a_conversion_put_on_a_narrowing_is_outside_the_claim():
    rules = (
        rule_from("('ushr', 'a@16', 8), ('u2u16', ('ushr', ('u2u32', a), 8))"),
        rule_from("('u2u32', ('i2imp', 'a@32')), a"),
    )
    applied, difference = run_chain(*rules, dict.fromkeys(rules, lambda *_: True), np.random.default_rng(1))
    assert applied and not difference.is_claimed


def test_the_oracle_takes_only_opcodes_terms_and_syntax_from_the_product():
    allowed = ("verirules.opcodes.", "verirules.terms", "verirules.rules.pattern", "verirules.rules.syntax")
    imported = {
        node.module
        for file in Path(__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("verirules")
    }
    assert imported
    assert [name for name in imported if not name.startswith(allowed)] == []
