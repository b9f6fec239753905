"""Rules at the edges of the model, where a shortcut would give a wrong "proved" or a false alarm."""

import pytest
from support.deciding import decide, rule_from

import verirules

MODE = "info->float_controls_execution_mode"
FTZ_32 = f"nir_is_denorm_flush_to_zero({MODE}, 32)"
RTZ_32 = f"nir_is_rounding_mode_rtz({MODE}, 32)"
CONTRACTED = "('fadd(contract)', ('fadd(contract)', a, b), c)"

CASES = [
    # Halves may round to nearest while singles round toward zero.
    (f"('f2f16', ('~fmul', 'a@32', 1.0)), ('f2f16_rtz', a), '{RTZ_32}'", "refuted"),
    # The replacement assumes nothing, and what the search assumes must be possible.
    ("('iadd', 'a@16', b), ('f2ump', -1.0)", "refuted"),
    (
        "('iadd(no_unsigned_wrap)', '#a@32(is_upper_half_negative_one)', a), 7",
        "vacuous",
    ),
    ("('iadd', 'b@32', ('iand', 'a(is_undef)', ('iand', 'a(is_not_zero)', 0))), 7", "refuted"),
    # A denormal must not get past a flush inside an integer.
    ("('pack_32_2x16_split', ('~fcanonicalize', a), b), ('pack_32_2x16_split', a, b)", "refuted"),
    ("('u2u64', ('~fcanonicalize', 'a@32')), ('u2u64', a)", "refuted"),
    ("('f2i32', ('~fmul', 'a@32', 1.0)), ('f2i32', a)", "proved"),
    ("('fisnormal', ('fadd', ('~fmul', 'a@32', 1.0), b)), ('fneu', ('fadd', a, b), 0.0)", "refuted"),
    # `contract` does not regroup, whatever opcode hides the sum.
    (f"{CONTRACTED}, ('fadd', a, ('fsum2', ('vec2', b, c)))", "refuted"),
    ("('fmul(contract)', ('fmul(contract)', 'a@32', b), c), ('fmul', a, ('fmul_rtz', b, c))", "refuted"),
    (
        "('fadd(contract)', ('fmul(contract)', ('fabs', ('fadd(contract)',"
        " ('fmul(contract)', a, b), c)), d), e), ('ffma', ('fabs', ('ffma', a, b, c)), d, e)",
        "proved",
    ),
    # A component of a per-component opcode ends up in the variable's own swizzle.
    ("('ineg', ('iadd.y', a, 0)), ('ineg', a)", "proved"),
    ("('ineg', ('iadd.y', a, 0)), ('ineg', 'a.y')", "refuted"),
    (f"('fadd', 'a@32', b), a, '{FTZ_32} && {RTZ_32}'", "unsupported"),
    (f"('fneg', ('fneg', 'a@32')), a, '{FTZ_32} == false'", "proved"),
    (f"('fneg', ('fneg', 'a@32')), a, '{FTZ_32} == true'", "refuted"),
]


@pytest.mark.parametrize(("text", "verdict"), CASES)
def test_verdict(text, verdict):
    assert decide(rule_from(text)).verdict == verdict


def test_waiver_for_one_size_does_not_cover_another():
    condition = f"!nir_is_float_control_signed_zero_inf_nan_preserve({MODE}, 32)"
    text = f"('f2f16', 'a@32'), ('fmin', ('f2f16', a), 65504.0), '{condition}'"
    assert decide(rule_from(text, "23.1")).verdict == "refuted"


def test_selects_had_flags_before_26_1():
    text = "('bcsel(nsz)', ('feq', 'a@32', 0.0), 0.0, a), a"
    verdicts = [decide(rule_from(text, release), modes=("ieee",)).verdict for release in ("25.2", "26.2")]
    assert verdicts == ["proved", "refuted"]


def test_every_lane_of_a_lowering_is_sampled():
    text = "('vec2', ('fsin', a), ('fneg', b)), ('vec2', ('fsin', a), 0.0), 'options->lower_x'"
    assert decide(rule_from(text)).severity == "error"


def test_variable_named_like_a_constant_is_another_rule():
    texts = (
        "('fmin(nnan)', a, float('inf')), ('fcanonicalize', a)",
        "('fmin(nnan)', a, 'inf'), ('fcanonicalize', a)",
    )
    report = verirules.verify(list(map(rule_from, texts)), cache=False)
    assert [result.verdict for result in report.results] == ["proved", "refuted"]
