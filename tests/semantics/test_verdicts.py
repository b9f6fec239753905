"""What a proof means, on small rules whose verdicts follow from IEEE 754 and from NIR's definitions."""

import pytest
from support.deciding import TRUE_BUT_HARD, decide, rule_from

FLUSHES_32 = "nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, 32)"

PROVED = [
    "('iadd', a, 0), a",
    "('ishl', 'a@32', 32), a",
    "('udiv', a, 0), 0",
    "('iand', 'a@8', 0x1FF), a",  # a literal is cut to the operand's width
    "('fmul', 'a@32', 0x3F800000), ('fcanonicalize', a)",  # an integer literal is raw bits
    "('fadd', a, -0.0), ('fcanonicalize', a)",
    "('fadd(nsz)', a, 0.0), ('fcanonicalize', a)",
    "('fmul(nsz,nnan)', a, 0.0), 0.0",
    "('frcp(nsz)', ('fabs', 'a(is_not_negative)')), ('frcp', a)",  # a zero operand has either sign
    "('frcp', ('fabs(nsz)', 'a(is_not_negative)')), ('frcp', a)",
    f"('fneg', ('fneg', 'a@32')), a, '!{FLUSHES_32}'",  # a computed NaN matches any NaN
    "('bcsel', c, ('fneg', a), ('fneg', b)), ('fneg', ('bcsel', c, a, b))",
    "('ushr', ('pack_half_2x16_split', 0, a), 16), ('pack_half_2x16_split', a, 0)",
    "('ffma_weak', a, b, c), ('ffma', a, b, c)",
    "('ffma_weak', a, b, c), ('fadd', ('fmul', a, b), c)",
    "('f2u32', 'a(is_not_positive)'), 0",  # poison otherwise
    "('iand', 'a@32', 0), ('bcsel', ('ult', a, 4), ('extract_u8', 0, a), 0)",
    "('imul', a, '#b(is_pos_power_of_two)'), ('ishl', a, ('find_lsb', b))",
    "('idiv', a, '#b(is_pos_power_of_two)'), ('imul', ('isign', a), ('ushr', ('iabs', a), ('find_lsb', b)))",
    "('ilt', ('iadd(no_signed_wrap)', 'a@32', 1), a), False",
    "('iand(only_lower_8_bits_used)', a, 0xFF), a",
    "('fcanonicalize(is_only_used_as_float)', a), a",
    "('fcanonicalize', 'a(is_created_as_float)'), a",
    "('ixor(is_only_used_as_float)', 'a@32', 0x80000000), ('fneg', a)",
    "('bcsel(is_only_used_as_float_nsz)', ('feq', a, 0.0), 0.0, a), a",
    "('iadd', 'a(is_undef)', b), b",
    "('i2i32', ('i2imp', a)), a",
    "('ineg', ('b2i32', 'a@32')), a",
    "('fdot2', a, 1.0), ('fadd', 'a.x', 'a.y')",
    "('unpack_64_2x32.y', ('pack_64_2x32', a)), 'a.y'",
    "('fdot2', '#a(is_any_comp_nan)', b), float('nan')",
    "('fmul_rtz', a, b), ('fmul', a, b), 'nir_is_rounding_mode_rtz(info->float_controls_execution_mode, 32)'",
    "('f2f16', a), ('f2f16_rtz', a), 'options->force_f2f16_rtz'",
    "('fpow', a, 0.0), 1.0",
    "('ishl', ('ishl', 'a@64', b), c), ('ishl', ('ishl', a, c), b)",
    "('fadd(nnan)', 'a@64', ('fneg', ('ffract', a))), ('ffloor', a), "
    "'!nir_is_rounding_mode_rtz(info->float_controls_execution_mode, 64)'",
    # Over the reals.
    "('~fadd', ('fadd', a, b), c), ('fadd', a, ('fadd', b, c))",
    "('~fmul', a, 0.0), 0.0",
    "('~fdiv', ('fmul', a, b), b), ('fcanonicalize', a)",
    "('~fexp2', ('fmul', ('flog2', a), 2.0)), ('fmul', a, a)",
    "('~fmul', ('fsqrt', a), ('fsqrt', a)), ('fabs', a)",
    "('~fadd', ('fmul', ('fsin', a), ('fsin', a)), ('fmul', ('fcos', a), ('fcos', a))), 1.0",
    "('~f2i32', ('i2f', 'a@32')), a",
    "('~ffract', ('fadd', a, 'b(is_integral)')), ('ffract', a)",
    "('flt', ('~fadd', a, b), c), ('flt', a, ('fadd', c, ('fneg', b)))",
    "('fmul', ('~fadd', a, ('fadd', b, c)), d), ('fmul', ('fadd', ('fadd', a, b), c), d)",
    "('fadd(contract)', ('fmul', a, b), c), ('ffma', a, b, c)",
    "('f2f16', ('fadd(contract)', ('f2f32', 'a@16'), ('f2f32', 'b@16'))), ('fadd', a, b)",
    "('~fmul', ('iand', 'a@32', 0x7FFFFFFF), 1.0), ('fabs', a)",  # reads a float as bits
]

# Each with the severity, and what its worst instance holds with.
REFUTED = [
    ("('ushr', ('ishl', a, 24), 24), ('iand', a, 0xFF)", "error", None),
    ("('ieq', 'a@64', 0x1234567890ABCDEF), False", "error", None),
    ("('ieq', ('imul', 'a@32', 12345), 987654321), False", "error", None),  # no test finds this one
    ("('fadd', a, 0.0), ('fcanonicalize', a)", "warning", ["nsz"]),
    ("('fmul', a, 0.0), 0.0", "warning", ["nsz", "nnan"]),
    ("('feq', a, a), True", "warning", ["nnan"]),
    ("('flt', ('fabs', a), float('inf')), ('feq', a, a)", "warning", ["ninf"]),
    ("('fadd', ('fadd', a, b), c), ('fadd', a, ('fadd', b, c))", "warning", ["~"]),
    ("('fmul', a, 1.0), a", "warning", None),  # only under ftz
    ("('fmul_rtz', a, b), ('fmul', a, b)", "warning", ["~"]),
    ("('fge(nnan)', a, ('fmax', b, a)), ('fge', a, b)", "warning", ["nnan"]),  # flags are not inherited
    ("('bcsel(nnan)', ('feq', a, a), a, 0.0), a", "warning", ["nnan"]),  # bcsel carries no flag
    ("('~inot', ('flt', a, b)), ('fge', a, b)", "warning", ["nnan"]),  # nothing here can be inexact
    ("('fabs', 'a(is_not_negative)'), ('fcanonicalize', a)", "warning", ["nsz"]),
    ("('fge', 'a(is_not_negative)', 0.0), True", "warning", ["nnan"]),
    ("('mov', 'a@32'), ('fcanonicalize', a)", "error", None),  # a move keeps a NaN's bits
    ("('ffma', a, b, c), ('ffma_weak', a, b, c)", "warning", ["~"]),
    ("('ixor', ('fabs', 'a@32'), 0), ('ixor', ('fabs', a), 1)", "error", None),
    ("('iand', 'a@32', 0), ('ixor', ('fneg', a), ('fneg', a))", "error", None),  # two NaNs may differ
    ("('iand', 'a@32', 0), ('iand', ('f2i32', a), 0)", "error", None),  # poison spreads
    ("('udiv', 'a(is_not_const_zero)', a), 1", "error", None),  # any non-constant passes
    ("('idiv', a, '#b(is_neg_power_of_two)'), ('ineg', ('idiv', a, ('ineg', b)))", "error", None),
    ("('iand(only_lower_16_bits_used)', 'a@32', 0xFF), a", "error", None),
    ("('iadd(is_used_once)', a, 'b(is_not_const)'), a", "error", None),
    ("('fadd', '#a(is_any_comp_nan)', b), float('nan')", "error", None),  # another lane may be the NaN
    ("('i2i32', ('i2i16', 'a@32')), a", "error", None),
    ("('mov', 'a@32'), ('i2i32', ('i2imp', a))", "error", None),
    ("('fdot2', a, b), ('fmul', 'a.x', 'b.x')", "error", None),
    ("('fsin', a), ('fcanonicalize', a)", "error", None),
    ("('ieq', a, 2), False", "error", None),
    ("('ior', ('iand', a, 1), 0), ('iand', a, ('inot', -2))", "error", None),  # logic counts at 1 bit
    ("('fdiv', a, b), ('fmul', a, ('frcp', b)), 'options->lower_fdiv'", "note", ["~"]),
    ("('fdiv', a, b), ('fmul', a, ('frcp', b)), '!options->lower_fdiv'", "warning", ["~"]),
    ("('fdiv', a, b), ('fmul', a, b), '!options->has_fdiv'", "error", None),
    ("('fsqrt', a), ('frcp', ('frsq', a)), 'options->lower_fsqrt'", "note", ["~"]),
    ("('fsin', a), ('fmul', a, 1.0), 'options->lower_sincos'", "error", None),
    # Over the reals.
    ("('~fadd', a, b), ('fsub', a, b)", "error", None),
    ("('~fmul', ('fadd', a, 0.0), 1.0), ('fdiv', ('fmul', a, a), a)", "error", None),  # undefined at zero
    ("('~fsqrt', ('fmul', a, a)), ('fcanonicalize', a)", "error", None),
    ("('~fmul', a, a), ('fpow', a, 2.0)", "error", None),
    ("('~flog2', ('fmul', a, b)), ('fadd', ('flog2', a), ('flog2', b))", "error", None),
    ("('~fdiv', 'a@32', 3.0), ('fmul', a, 0.3333)", "error", None),
    ("('~fmul', a, float('inf')), 5.0", "warning", ["ninf"]),  # says nothing over the reals
    ("('~fadd', a, 0.0), a", "warning", None),  # passes a denormal on
    ("('~fsub', a, a), ('fmul', 0.0, ('ior', 'a@32', 0x7FC00000))", "error", None),
    ("('fadd', ('~fmul', a, b), ('fadd', c, d)), ('fadd', ('fadd', ('fmul', a, b), c), d)", "warning", ["~"]),
    ("('fadd(contract)', ('fadd', a, b), c), ('fadd', a, ('fadd', b, c))", "warning", ["~"]),
    ("('fadd(contract)', ('fmul', a, b), ('fmul', a, c)), ('fmul', a, ('fadd', b, c))", "warning", ["~"]),
]


@pytest.mark.parametrize("text", PROVED)
def test_proved(text):
    assert decide(rule_from(text)).verdict == "proved"


@pytest.mark.parametrize(("text", "severity", "holds_with"), REFUTED)
def test_refuted(text, severity, holds_with):
    result = decide(rule_from(text))
    assert (result.verdict, result.severity) == ("refuted", severity)
    worst = next(instance for instance in result.instances if instance.severity == severity)
    assert worst.holds_with == holds_with
    assert worst.counterexample.search is not None
    assert worst.counterexample.search != worst.counterexample.replace


@pytest.mark.parametrize(
    "text",
    [
        "('fmul', 'a@32', 2.2), a",  # no single equals the double 2.2
        "('iand', 'a@8', 1.0), a",
        "('fadd', a, float('nan')), a",
        "('flt', 'a(is_a_number_lt_zero)', 'a(is_gt_zero)'), True",
        "('iadd', '#a(is_odd)', 'a(is_unsigned_multiple_of_2)'), 7",
        "('iadd', a, 1), a, 'options->x && !options->x'",
        "('iadd', a, 1), a, 'false'",
    ],
)
def test_vacuous(text):
    result = decide(rule_from(text))
    assert (result.verdict, result.severity) == ("vacuous", "warning")


def test_arithmetic_that_fails_only_at_one_bit_is_a_note():
    result = decide(rule_from("('iadd', a, a), ('imul', a, 2)"))
    assert (result.verdict, result.severity) == ("proved", "note")


@pytest.mark.parametrize(
    ("replace", "opcodes"),
    [
        ("('flt', ('fabs', a), float('inf'))", ["flt"]),
        ("('flt(preserve_nan_inf)', ('fabs', a), float('inf'))", None),
    ],
)
def test_inherited_flags(replace, opcodes):
    """With ninf on the search, the literal infinity makes the new comparison undefined."""
    result = decide(rule_from(f"('fisfinite', a), {replace}"))
    assert (result.verdict, result.severity) == ("proved", opcodes and "note")
    assert [caveat.opcodes for x in result.instances for caveat in x.caveats] == (
        [opcodes] if opcodes else []
    )


def test_function_without_exact_definition_is_arbitrary():
    """True of the evaluator's exp2 on all 256 inputs, but NIR promises no precision."""
    result = decide(rule_from("('fexp2', ('i2f32', 'a@8')), ('ldexp', 1.0, ('i2i32', a))"))
    assert result.verdict == "unknown"


def test_unknown_condition_assumes_nothing():
    assert decide(rule_from("('iadd', 'a(is_blue)', 0), a")).verdict == "proved"
    result = decide(rule_from("('iadd', a, 'b(is_blue)'), a"))
    assert result.verdict == "unsupported"
    assert "is_blue" in result.reason
    masked = "('fmul', a, 1.0), a, '!(info->float_controls_execution_mode & FLUSH)'"
    assert decide(rule_from(masked)).verdict == "unsupported"


def test_instances_cover_every_size_class_and_mode():
    instances = decide(rule_from("('i2f', ('b2i', a)), ('b2f', a)")).instances
    assert len(instances) == 4 * 3 * 3
    integer = decide(rule_from("('iadd', a, 0), a")).instances
    assert [(x.sizes["a"], x.mode, x.advisory) for x in integer] == [
        (s, "ieee", s == 1) for s in (1, 8, 16, 32, 64)
    ]
    guarded = decide(rule_from(f"('fneg', ('fneg', 'a@32')), a, '!{FLUSHES_32}'")).instances
    assert [x.mode for x in guarded] == ["ieee", "rtz"]


def test_modes_are_set_for_each_size():
    """Right if both sizes round the same way, wrong if only the halves round toward zero."""
    result = decide(rule_from("('f2f16', ('fadd', ('f2f32', 'a@16'), ('f2f32', 'b@16'))), ('fadd', a, b)"))
    assert {x.mode: x.verdict for x in result.instances} == {
        "ieee": "proved",
        "ftz": "proved",
        "rtz": "refuted",
    }
    assert len(result.instances[2].counterexample.mode_sizes) == 1


@pytest.mark.parametrize(
    ("text", "older", "newer"),
    [
        ("('fmul', ('b2f', a), 0.0), 0.0", "refuted", "proved"),  # 0.0 matched -0.0 too
        ("('~inot', ('flt', a, b)), ('fge', a, b)", "proved", "refuted"),
        ("('~fadd', a, 0.0), a", "proved", "refuted"),
        ("('ffma', a, b, c), ('fadd', ('fmul', a, b), c)", "proved", "refuted"),
        ("('iand', 'a@bool32', 1), ('b2i', a)", "proved", "invalid"),
    ],
)
def test_releases_differ(text, older, newer):
    assert [decide(rule_from(text, release)).verdict for release in ("25.1", "26.2")] == [older, newer]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("('iaddd', a, 0), a", "unknown opcode 'iaddd'; did you mean 'iadd'?"),
        ("('FADD', a, 0), a", "did you mean 'fadd'?"),
        ("('iadd', a), a", "iadd takes 2 operands, not 1"),
        ("('iadd', a, 0), b", "variable 'b' of the replacement does not occur in the search"),
        ("('iadd', 'a@16', 'b@32'), a", "size clash in iadd: a@16 has 16 bits and b@32 has 32 bits"),
        ("('ishl', a, b), ('iadd', a, b)", "which the search does not make equal"),
        ("('ult', a, b), ('ubfe', a, b, b)", "ubfe needs 32 bits, but the search leaves the size of b free"),
        ("('ieq', a, 0), ('ieq', ('u2u', a), 0)", "is ambiguous"),
        ("('i2i@32', a), a", "takes no @bits"),
        ("('iadd', a, '1'), a", "malformed variable '1'"),
        ("('iadd(x,y)', a, 0), a", "more than one condition"),
        ("('iadd', a, 1 << 64), a", "does not fit in 64 bits"),
        ("('fdot4', ('vec2', a, b), c), a", "4 components of vec2 are read, but it has 2"),
        ("a, a", "the search must be an expression"),
    ],
)
def test_invalid(text, message):
    result = decide(rule_from(text))
    assert (result.verdict, result.severity) == ("invalid", "error")
    assert message in result.reason


def test_out_of_budget_is_unknown_and_never_a_pass():
    assert decide(rule_from(TRUE_BUT_HARD), timeout=0.05).verdict == "unknown"
