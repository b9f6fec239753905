import pytest
from support.deciding import decide, rule_from

from verirules.errors import InputError
from verirules.synthesis.cheaper import cheaper
from verirules.synthesis.holding import Judge
from verirules.synthesis.replacements import QUICK, THOROUGH
from verirules.synthesis.vocabulary import EVERY_OPCODE, PORTABLE


def found(pattern, effort=QUICK, release="26.2", **options):
    rule = cheaper(rule_from(f"({pattern}, 0)", release), Judge(10), effort, **options)
    assert rule is None or decide(rule).verdict == "proved"
    return rule


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        ("('ior', ('iand', a, b), ('ior', a, c))", "ior(a, c)"),
        ("('ior', ('iand', a, b), ('iand', a, c))", "iand(a, ior(b, c))"),
        ("('bcsel', ('ilt', a, b), a, b)", "imin(a, b)"),
        ("('iadd', ('ishl', ('iadd', 'a@32', 3), 2), 20)", "iadd(ishl(a, 2), 32)"),
        ("('iadd', ('imul', ('iadd', 'a@32', 77), 1001), a)", "iadd(imul(a, 0x3ea), 0x12d15)"),
        ("('bcsel', a, ('ixor', b, c), ('ixor', b, d))", "ixor(bcsel(a, c, d), b)"),
        # No sample makes this true, so the constant is learned from a counterexample.
        ("('ieq', ('iadd', ('ixor', 'a@32', 77), 5), 1700)", "ieq(a, 0x6d2)"),
        ("('iadd', ('iadd', a, '#b'), '#c')", "iadd(a, iadd(b, c))"),
        ("('udiv', a, '#b(is_pos_power_of_two)')", "ushr(a, find_lsb(b))"),
        ("('iand', 'a@32(is_unsigned_multiple_of_4)', 3)", "0"),
        ("('iadd(only_lower_8_bits_used)', ('iand', 'a@32', 255), b)", "iadd(a, b)"),
        ("('ball_iequal3', ('feq', a, b), -1)", "ball_fequal3(a, b)"),
        ("('~f2f32', ('frsq', ('f2fmp', a)))", "frsq(a)"),
        ("('~f2u32', ('i2f', 'a@32'))", "a"),
        ("('unpack_64_2x32', ('pack_64_2x32_split', a, b))", "vec2(a, b)"),
        ("('fmul(contract)', ('fsqrt', a), ('fsqrt', a))", "fabs(a)"),
        ("('fmul(nnan,nsz)', a, 0.0)", "0.0"),
        ("('~fmul', ('fmul', a, 3.0), 5.0)", "fmul(a, 15.0)"),
    ],
)
def test_finds_the_replacement_and_leaves_the_search_alone(pattern, replacement):
    rule = found(pattern)
    assert str(rule.replace) == replacement
    assert str(rule.search) == str(rule_from(f"({pattern}, 0)").search)


@pytest.mark.parametrize(
    "pattern", ["('iadd', ('imul', 'a@32', b), c)", "('flt', ('fmul', 'a@32', b), ('fmax', c, 1.0))"]
)
def test_finds_nothing_where_there_is_nothing(pattern):
    assert found(pattern) is None


def test_an_arm_that_one_input_takes_is_kept():
    root = 0x7654321 * pow(12345, -1, 2**32) % 2**32
    rule = found("('bcsel', ('ieq', ('imul', 'a@32', 12345), 0x7654321), b, c)")
    assert str(rule.replace) == f"bcsel(ieq(a, {root:#x}), b, c)"


def test_flushing_keeps_a_float_operation():
    assert found("('fneg', ('fneg', 'a@32'))").text == "fneg(fneg(a@32)) -> fcanonicalize(a)"


def test_flags_are_added_only_where_needed_and_allowed():
    pattern = "('fmul', ('fadd', 'a@32', 0.0), b)"
    assert found(pattern, licence="exact") is None
    assert found(pattern).text == "fmul(fadd(nsz)(a@32, 0.0), b) -> fmul(a, b)"


def test_regrouping_needs_its_own_licence():
    pattern = "('fmul', ('fexp2', 'a@32'), ('fexp2', b))"
    assert found(pattern) is None
    rule = found(pattern, licence="inexact")
    assert str(rule.replace) == "fexp2(fadd(a, b))" and "~" in rule.search.flags


def test_limits_on_opcodes_cost_and_instructions():
    difference = "('iadd', 'a@32', ('ineg', b))"
    assert str(found(difference).replace) == "isub(a, b)"
    assert found(difference, opcodes=PORTABLE - {"isub"}) is None
    assert found(difference, below=1) is None
    assert found("('imul', 'a@32', 9)") is None
    assert str(found("('imul', 'a@32', 9)", may_grow=True).replace) == "iadd(ishl(a, 3), a)"


def test_an_optional_opcode_brings_its_option_and_needs_its_release():
    pattern = "('iadd', ('iadd', 'a@32', b), c)"
    assert found(pattern) is None
    assert found(pattern, opcodes=EVERY_OPCODE).condition == "options->has_iadd3"
    assert found(pattern, release="21.0", opcodes=EVERY_OPCODE) is None


def test_a_size_is_fixed_only_if_the_replacement_needs_it():
    assert found("('ine', ('iand', ('ushr', a, 31), 1), 0)").text == (
        "ine(iand(ushr(a@32, 31), 1), 0) -> ilt(a, 0)"
    )


def test_a_thorough_search_reaches_into_a_deep_pattern():
    pattern, wanted = "('bcsel', ('ilt', 'a@32', b), a, b)", "imin(a, b)"
    for opcode, name in zip(["ixor", "iadd", "ior", "iadd", "ixor"], "cdefg", strict=True):
        pattern, wanted = f"({opcode!r}, {pattern}, {name})", f"{opcode}({wanted}, {name})"
    assert (
        str(found(pattern, THOROUGH._replace(depth=3, growth=QUICK.growth, matching=QUICK.matching)).replace)
        == wanted
    )


def test_an_ill_formed_search_is_an_input_error():
    with pytest.raises(InputError, match="size clash"):
        found("('iadd', 'a@32', 'b@16')")


def test_an_opcode_that_the_prover_turns_down_does_not_hide_its_equal():
    assert (
        str(found("('fsqrt(contract)', ('fexp2', a))", opcodes=EVERY_OPCODE).replace) == "fexp2(fmul(a, 0.5))"
    )
