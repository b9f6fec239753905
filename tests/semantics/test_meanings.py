"""What a marker, an assumption or a match does not give. Each kind has rules that are wrong and right."""

import pytest
from support.deciding import decide, rule_from

import verirules
from verirules.optimizer.export import exported_rules
from verirules.run.ledger import proofs_of

INF = "float('inf')"
NO_FLUSH = "!nir_is_denorm_flush_to_zero({}, 32)"

REFUTED = [
    # A marker waives nothing for a node that it does not cover.
    "('bcsel', ('fneu', 'c@32', c), 0.0, ('fadd(contract)', a, b)), ('fadd', a, b)",
    "('bcsel', ('fneu', 'b@32', b), ('~fmul', 'a@32', 1.0), c), c",
    f"('bcsel', c, ('fmin', 'a@32', {INF}), ('~fadd', a, b)), ('bcsel', c, 42.0, ('fadd', a, b))",
    "('fadd', ('fmax', ('fsqrt', 'a@32'), 0.0), ('~fmul', b, c)), ('fadd', ('fsqrt', a), ('fmul', b, c))",
    "('bcsel', c, ('fadd', 'a@32', 0.0), ('~fmul', a, b)), "
    "('bcsel', c, ('fcanonicalize', a), ('fmul', a, b))",
    "('fmul', ('fmul', 'c@32', 0.0), ('~fadd', a, b)), 0.0",
    "('frcp', ('fmul', 'c@32', ('fabs', ('~fadd', a, b)))), "
    "('frcp', ('fmul', ('fadd', c, 0.0), ('fadd', a, b)))",
    "('~fadd', ('fmin', 'a@32', b), c), ('fadd', ('bcsel', ('flt', a, b), a, b), c)",  # fmin can be exact
    "('ior', ('fneu', 'a@32', a), ('flt', ('~fadd', a, b), c)), ('flt', ('fadd', a, b), c)",
    "('iand', ('feq', 'a@32', a), ('fneu(nnan)', a, b)), ('fneu', a, b)",
    "('fmul', ('~fexp2', ('fmul', ('flog2', 'a@32'), b)), c), ('fmul', ('fpow', b, a), c)",
    # Nor for an input that reaches the result by another path.
    "('bcsel', c, 'a@32', ('~fadd', a, b)), ('bcsel', c, ('fsub', ('fadd', a, b), b), ('fadd', a, b))",
    "('fadd', 'x@32', ('~fmul', a, b)), ('fadd', ('fsub', ('fadd', x, a), a), ('fmul', a, b))",
    "('fadd', 'a@32', ('~fmul', a, b)), ('fadd', ('fsub', ('fadd', a, b), b), ('fmul', a, b))",
    "('bcsel', ('flt', 'a@32', b), ('~fadd', a, b), ('~fmul', a, b)), "
    "('bcsel', ('flt', ('f2fmp', a), ('f2fmp', b)), ('fadd', a, b), ('fmul', a, b))",
    "('iand', ('flt', 'a@32', b), ('flt', ('~fmul', a, b), 1.0)), "
    "('iand', ('flt', ('fadd', a, 1.0), ('fadd', b, 1.0)), ('flt', ('fmul', a, b), 1.0))",
    "('pack_64_2x32_split', a, ('~fadd', a, b)), "
    "('pack_64_2x32_split', ('fsub', ('fadd', a, b), b), ('fadd', a, b))",
    "('ffma', 'a@32', b, ('~fadd', a, b)), ('ffma', ('fmul', a, b), 1.0, ('fadd', a, b))",
    "('fmax', ('~fadd', 'a@32', b), a), ('fmax', ('fadd', a, b), ('fsub', ('fadd', a, b), b))",
    "('fadd', ('fdiv', 'a@32', 3.0), ('~fmul', b, c)), ('fadd', ('fmul', a, 1/3), ('fmul', b, c))",
    # `contract` drops roundings. It waives no NaN or zero sign, loses no precision and regroups nothing.
    "('fmul(contract)', a, 0.0), 0.0",
    "('fadd(contract)', 'a@32', 0.0), ('fcanonicalize', a)",
    "('fsub(contract,nsz)', 'a@32', a), 0.0",
    "('fmul(contract)', 'a@32', ('frcp', a)), 1.0",
    "('fpow(contract)', 'a@32', 0.5), ('fsqrt', a)",
    "('fadd(contract)', 'a@64', b), ('f2f64', ('fadd', ('f2f16', a), ('f2f16', b)))",
    "('fmul(contract)', 'a@64', b), ('f2f64', ('f2f32', ('fmul', a, b)))",
    "('fmul(contract)', 'a@32', b), ('fmul_rtz', a, b)",
    "('fadd(contract)', ('fadd', 'a@32', b), ('frcp', c)), ('fadd', a, ('fadd', b, ('frcp', c)))",
    "('fexp2(contract)', ('fadd', ('fadd', 'a@32', b), c)), ('fexp2', ('fadd', a, ('fadd', b, c)))",
    "('fmul(contract)', ('fmul', 'a@32', b), ('fsqrt', c)), ('fmul', a, ('fmul', b, ('fsqrt', c)))",
    "('ffma(contract)', 'a@32', b, c), ('fadd', ('fmul', a, b), c)",
    "('fdiv(contract)', 'a@32', 255.0), ('fmul', a, 1 / 255)",
    "('fmul(contract)', ('f2f32', 'a@16'), 4.0), ('f2f32', ('fmul', a, 4.0))",
    "('ldexp(contract)', ('f2f32', 'a@16'), b), ('f2f32', ('ldexp', a, b))",
    "('fmul(contract)', 'a@32', b), ('fmul', ('fmul', a, 2.0**90), ('fmul', b, 2.0**-90))",
    "('fmul(contract)', ('fmul', 'a@32', 0.5), ('fmul', b, 0.5)), ('fmul', ('fmul', a, b), 0.25)",
    "('fsqrt(contract,nsz)', 'a@32'), ('fexp2', ('fmul', ('flog2', a), 0.5))",
    "('flt', ('fadd(contract)', 'a@32', b), 0.0), ('flt', ('fmul', ('fadd', a, b), 2.0**-100), 0.0)",
    "('fmul(contract)', ('fadd', 'a@32', b), 2.0), ('fadd', ('fmul', a, 2.0), ('fmul', b, 2.0))",
    "('fadd(contract)', ('fadd', 'a@32', b), a), ('fadd', ('fadd', a, a), b)",
    "('fmul(contract)', ('fdiv', 'a@32', ('fsqrt', b)), c), ('fmul', a, ('fmul', c, ('frsq', b)))",
    "('fmul(contract)', ('flog2', 'a@32'), 2.0), ('flog2', ('fmul', a, a))",
    "('vec2', ('fadd(contract)', ('fadd', 'a@32', b), c), ('fadd(contract)', b, c)), "
    "('vec2', ('fadd', a, ('fadd', b, c)), ('fadd', b, c))",
    # `~` on one part lends nothing to a part under `contract`, or to an exact comparison.
    "('vec2', ('~fmul', 'a@32', b), ('fadd(contract)', ('fadd', c, d), e)), "
    "('vec2', ('fmul', a, b), ('fadd', c, ('fadd', d, e)))",
    "('vec2', ('~fmul', 'a@32', b), ('fdiv(contract)', c, 3.0)), ('vec2', ('fmul', a, b), ('fmul', c, 1/3))",
    "('~fmul', ('b2f32', ('flt', 'a@32', b)), c), ('fmul', ('slt', ('fadd', a, 1.0), ('fadd', b, 1.0)), c)",
    "('~fmul', ('b2f32', ('ieq', 'a@32', b)), c), ('fmul', ('seq', ('i2f32', a), ('i2f32', b)), c)",
    # A rounded constant must be the nearest one, and neither zero nor flushed.
    "('~fmul', ('fmul', 'a@16', 2.0**-14), 2.0**-14), ('fmul', a, 0.0)",
    "('~fdiv', 'a@16', 30000.0), ('fmul', a, 1 / 30000)",
    "('~fdiv', 'a@32', 255.0), ('fmul', a, 0.00392157)",
    # Only the search may assume: a mediump range, a wide boolean, the freedom to drop a narrowing.
    "('fge', 'a@32', 0.0), ('uge', ('f2ump', a), 0)",
    "('fneu', 'a@32', a), ('bcsel', True, False, ('ieq', ('f2imp', a), 0))",
    "('bcsel', ('ine', 'a@32', 0), 'b@32', c), ('b32csel', a, b, c)",
    "('ine', 'a@32', 0), ('b2b1', a)",
    "('i2i16', 'a@32'), ('i2imp', a)",
    "('f2f16', 'a@32'), ('f2fmp', a)",
    "('i2i16', 'a@32'), ('iadd', ('i2imp', a), 0)",
    "('bcsel', c, ('i2imp', a), ('i2i16', a)), ('i2imp', a)",
    "('ior', ('iand', ('i2imp', a), 0), ('i2i16', a)), ('i2imp', a)",
    "('i2imp', ('extract_u8', 'a@32', 1)), ('ushr', ('i2imp', a), 8)",
    "('f2fmp', ('fneg', ('f2f32', ('f2f16', 'a@32')))), ('fneg', ('f2fmp', a))",
    # An arm that is not selected promises nothing.
    "('bcsel', ('ieq', 'a@32', 0), 0, ('isub(no_unsigned_wrap)', a, 1)), ('isub', a, 1)",
    "('bcsel', c, ('iadd(no_signed_wrap)', 'a@8', 1), ('b2i8', ('ieq', a, 127))), "
    "('bcsel', c, ('iadd', a, 1), 0)",
    "('bcsel', c, ('b2i32', 'a@32'), ('iand', a, 2)), "
    "('bcsel', c, ('b2i32', a), ('iand', ('ishl', a, 1), 2))",
    # Subpatterns may match one instruction, which picks once.
    "('ine', ('fadd(nsz)', 'a@32', b), ('fadd(nsz)', a, b)), ('feq', ('fadd', a, b), 0.0)",
    "('ine', ('fadd(nsz)', 'a@32', b), ('fadd(nsz)', b, a)), ('feq', ('fadd', a, b), 0.0)",
    "('ine', ('fadd(nsz)', 'a@32', b), ('fadd', a, b)), ('feq', ('fadd', a, b), 0.0)",
    "('ine', ('fabs(nsz)', 'a@32'), ('fabs(nsz)', b)), "
    "('ior', ('feq', a, 0.0), ('ine', ('fabs', a), ('fabs', b)))",
    "('ixor', ('ffma_weak', 'a@32', b, c), ('ffma_weak', a, b, c)), "
    "('ixor', ('ffma', a, b, c), ('fmad', a, b, c))",
    # With no release named, a condition means what it does in 26.2.
    "('iabs', 'a@32(is_not_negative)'), a",
    # Conditions that say less than they seem to.
    "('fcanonicalize(r300_is_only_used_as_float)', a), a",
    f"('fmul', 'a@32', 1.0), a, '{NO_FLUSH.format(0)}'",
    "('fcopysign_pco', 'a@32', '#b(is_nan)'), ('fabs', a)",
    # An option may be a number.
    "('iadd', a, 1), a, 'options->n && options->n != true'",
    # Lowerings that are not merely inexact.
    "('fsqrt', 'a@32'), ('fmul', a, ('frsq', a)), 'options->lower_fsqrt'",
    "('fexp2', 'a@32'), ('fexp2', ('fmin', a, 4.0)), 'options->lower_fexp2'",
    "('flog2', 'a@32'), ('flog2', ('fmax', a, 1e-4)), 'options->lower_flog2'",
    "('fadd', 'a@64', b), ('f2f64', ('fadd', ('f2f16', a), ('f2f16', b))), 'options->lower_doubles'",
    "('fadd', 'a@64', b), ('f2f64', ('fadd', ('f2f32', a), ('f2f32', b))), 'options->lower_doubles'",
    "('fexp2', 'a@64'), ('fmul', ('fexp2', a), 1.001), 'options->lower_fexp2'",
    "('i2f32', 'a@32'), ('f2f32', ('i2f16', a)), 'options->lower_i2f'",
    "('frsq', 'a@32'), ('fadd', ('frsq', a), 0.003), 'options->lower_frsq'",
]

PROVED = [
    # Under `~`, a constant may be the correctly rounded one that the identity needs.
    "('~fdiv', 'a@32', 255.0), ('fmul', a, 1.0 / 255.0)",
    "('~fdiv', a, 3.0), ('fmul', a, 1 / 3)",
    "('~fdiv', ('fmul', 'a@32', 5.0), -7.0), ('fmul', a, -5 / 7)",
    "('~fdiv', ('fadd', 'a@32', 2.0), 3.0), ('ffma', a, 1 / 3, 2 / 3)",
    "('~fsqrt', ('fmul', 'a@32', 2.0)), ('fmul', ('fsqrt', a), 2**0.5)",
    # No-wrap flags hold on scalar opcodes too.
    "('s_add_u32_scc(no_unsigned_wrap)', a, b), 0",
    "('s_sub_i32_scc(no_signed_wrap)', a, b), 0",
    "('ult', ('s_add_u32(no_unsigned_wrap)', a, b), a), False",
    # A comparison may move a covered sum across.
    "('flt', ('~fadd', a, '#b(is_finite)'), '#c(is_finite)'), ('flt', a, ('fadd', c, ('fneg', b)))",
    "('feq', ('~fadd', a, '#b(is_finite)'), '#c(is_finite)'), ('feq', a, ('fadd', c, ('fneg', b)))",
    "('fge', '#c(is_finite)', ('~fadd', a, '#b(is_finite)')), ('fge', ('fadd', c, ('fneg', b)), a)",
    # What is not covered may stay as it is.
    "('fmul', ('~fexp2', ('fmul', ('flog2', 'a@32'), b)), c), ('fmul', ('fpow', a, b), c)",
    "('fadd', ('~fmul', ('fexp2', 'a@32'), ('fexp2', b)), c), ('fadd', ('fexp2', ('fadd', a, b)), c)",
    "('fmul', ('fabs', ('~fadd', ('fmul', 'a@32', b), ('fmul', a, c))), d), "
    "('fmul', ('fmul', ('fabs', a), ('fabs', ('fadd', b, c))), d)",
    "('iand', ('ult', b, 4), ('ieq', ('extract_u8', 'a@32', b), 0)), "
    "('iand', ('ieq', ('extract_u8', a, b), 0), ('ult', b, 4))",
    "('bcsel', ('fneu', 'c@32', c), 0.0, ('fadd(contract)', ('fmul', a, b), c)), "
    "('bcsel', ('fneu', c, c), 0.0, ('ffma', a, b, c))",
    "('fadd', ('fmax', ('fsqrt', 'a@32'), 0.0), ('~fmul', b, ('fmul', c, d))), "
    "('fadd', ('fmax', ('fsqrt', a), 0.0), ('fmul', ('fmul', b, c), d))",
    "('vec2', ('fadd(contract)', ('fmul', 'a@32', b), c), d), ('vec2', ('ffma', a, b, c), d)",
    "('bcsel', ('feq', d, 0.0), ('fadd(contract)', ('fmul', 'a@32', b), c), e), "
    "('bcsel', ('feq', d, 0.0), ('ffma', a, b, c), e)",
    "('fmax', ('~fadd', ('fmul', 'a@32', b), ('fmul', a, c)), 32.0), "
    "('fmax', ('fmul', a, ('fadd', b, c)), 32.0)",
    "('fsub', a, ('fadd(contract)', ('fmul', 'a@32', b), c)), ('fadd', a, ('fneg', ('ffma', a, b, c)))",
    "('fadd', ('~fadd', ('fadd', 'a@32', b), ('fneg', b)), a), ('fmul', a, 2.0)",
    "('fadd', ('~fdiv', 'a@32', 3.0), b), ('fadd', ('fmul', a, 1/3), b)",
    "('bcsel', c, ('~fadd', 'a@32', b), ('~fadd', a, d)), ('fadd', a, ('bcsel', c, b, d))",
    "('bcsel', ('flt', ('~fadd', 'a@32', 1.0), 2.0), x, y), ('bcsel', ('flt', a, ('fadd', 2.0, -1.0)), x, y)",
    "('iand', ('flt32', ('~fadd', 'a@32', b), c), 0x3f800000), ('b2f32', ('flt32', a, ('fsub', c, b)))",
    "('vec2', ('~fmul', ('fmul', 'a@32', b), c), ('fadd(contract)', ('fmul', c, d), e)), "
    "('vec2', ('fmul', a, ('fmul', b, c)), ('ffma', c, d, e))",
    # `contract`, as Mesa uses it.
    "('frsq(contract)', ('fexp2', 'a@32')), ('fexp2', ('fmul', -0.5, a))",
    "('fadd(contract)', ('fabs', ('fmulz', 'a@32', b)), c), ('ffmaz', ('fabs', a), ('fabs', b), c)",
    "('fadd(contract)', ('bcsel', d, ('fmul', 'a@32', b), e), c), "
    "('bcsel', d, ('ffma', a, b, c), ('fadd', e, c))",
    "('fexp2(contract)', ('flog2', a)), ('fcanonicalize', a)",
    "('fexp2(contract)', ('fmul', ('flog2', 'a@32'), 3.0)), ('fmul', ('fmul', a, a), a)",
    "('fmul(contract)', ('fsqrt', a), ('fsqrt', a)), ('fabs', a)",
    "('frcp(contract)', ('frcp', a)), ('fcanonicalize', a)",
    "('fadd(contract)', ('fmulz', a, b), c), ('ffmaz', a, b, c)",
    "('fadd(contract)', ('fmul', 'a@32', b), ('frcp', c)), ('ffma', a, b, ('frcp', c))",
    "('fmul(contract,nnan,nsz)', a, 0.0), 0.0",
    # What the replacement establishes, or the search left open.
    "('bcsel', c, 'a@32', b), ('b32csel', ('b2b32', c), a, b)",
    "('b32csel', ('inot', a), b, c), ('b32csel', a, c, b)",
    "('f2fmp', ('u2f32', 'a@32')), ('u2fmp', a)",
    "('i2imp', ('vec2', a, b)), ('vec2', ('i2imp', a), ('i2imp', b))",
    "('u2u16', ('iand', 'a@32', 0xFF)), ('i2imp', ('iand', a, 0xFF))",
    "('i2imp', ('iadd', 'a@32', b)), ('iadd', ('i2imp', a), ('i2imp', b))",
    # One pick for both, or a pick for each.
    "('bcsel', c, ('fabs(nsz)', 'a@32(is_a_number_not_negative)'), ('fabs', b)), "
    "('bcsel', c, ('fcanonicalize', a), ('fabs', b))",
    "('ieq', ('fadd(nsz,nnan)', 'a@32', b), ('fadd(nsz)', a, b)), True",
    f"('fmul', 'a@32', 1.0), a, '{NO_FLUSH.format('info->float_controls_execution_mode')}'",
    "('fdot2', a, b), ('fdot2_replicated', a, b)",
]


@pytest.mark.parametrize("text", REFUTED)
def test_refuted(text):
    result = decide(rule_from(text))
    assert result.verdict == "refuted" and result.severity in ("error", "warning")


@pytest.mark.parametrize("text", PROVED)
def test_proved(text):
    result = decide(rule_from(text))
    assert result.verdict == "proved" and result.severity in (None, "note")


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("('imul', ('imul', a, '#b'), '#c'), ('imul', a, ('imul', 'b.x', 'c.x'))", "scalars"),
        (
            "('ior', ('u2u32', 'a@16'), ('ishl', ('u2u32', 'b@16'), 16)), ('pack_32_2x16', ('vec2', a, b))",
            "scalars",
        ),
        ("('ineg', 'a@32'), ('ineg', 'a.xyz')", "scalars"),  # only a fourth lane goes wrong
        ("('iadd', ('unpack_64_2x32', a), 0), ('unpack_64_2x32_split_x', 'a.x')", "scalars"),
        ("('b2i32', a), ('u2u32', a)", "1-bit booleans"),
    ],
)
def test_right_only_for_some_programs(text, limit):
    result = decide(rule_from(text))
    assert (result.verdict, result.severity) == ("refuted", "warning")
    assert {x.holds_for for x in result.instances if x.verdict == "refuted" and not x.advisory} == {limit}
    assert f"right only for {limit}" in verirules.render(verirules.Report([result]), "text")
    assert exported_rules(result) == []


@pytest.mark.parametrize(
    ("text", "kind", "severity"),
    [
        (
            "('~fmul', 'a@32', b), ('fmul', ('fmul', a, 2.0**120), ('fmul', b, 2.0**-120))",
            "accuracy",
            "warning",
        ),
        ("('~fadd', 'a@32', b), ('fsub', ('fadd', ('fadd', a, 2.0**40), b), 2.0**40)", "accuracy", "warning"),
        ("('~fadd', 'a@64', b), ('f2f64', ('fadd', ('f2f16', a), ('f2f16', b)))", "accuracy", "warning"),
        (
            "('f2f32', ('fabs(ninf)', 'a@64')), ('fabs(ninf,preserve_nan_inf)', ('f2f32', a))",
            "idle marker",
            "warning",
        ),
        ("('~i2f32', 'a@32'), ('f2f32', ('i2f16', a))", "accuracy", "warning"),
        ("('~fmul', ('f2f32', 'a@16'), ('f2f32', 'b@16')), ('f2f32', ('fmul', a, b))", "accuracy", "warning"),
        ("('iadd', a, b), ('iadd(no_signed_wrap)', b, a)", "idle marker", "warning"),
        ("('fadd', a, b), ('fadd(contract)', b, a)", "idle marker", "warning"),
        ("('fadd(nnan)', a, b), ('fadd(nnan)', b, a)", "idle marker", "note"),
        ("('iadd', a, b), ('iadd(is_used_once)', b, a)", "idle marker", "note"),
        ("('bcsel', c, 1.0, 0.0), ('fabs', ('b2f', c))", "inherited flag", "note"),
    ],
)
def test_proved_with_a_caveat(text, kind, severity):
    result = decide(rule_from(text))
    assert (result.verdict, result.severity) == ("proved", severity)
    assert [caveat.kind for x in result.instances for caveat in x.caveats] == [kind]


@pytest.mark.parametrize(("release", "verdict"), [("25.1", "proved"), ("26.2", "refuted")])
def test_a_root_select_had_float_controls_before_26_1(release, verdict):
    (rule,) = verirules.parse("(('~bcsel', ('flt', 'b@32', a), b, a), ('fmin', a, b))", release=release)
    assert decide(rule).verdict == verdict


def test_an_overflow_that_contract_adds_is_the_witness():
    result = decide(rule_from("('fadd(contract)', 'a@32', ('fadd', a, b)), ('fadd', b, ('fmul', a, 2.0))"))
    example = result.instances[0].counterexample
    (wanted,), (got,) = example.search, example.replace
    assert wanted & 0x7FFFFFFF < 0x7F800000 <= got & 0x7FFFFFFF


def test_the_worst_input_is_shown():
    text = "('~fmul', 'a@32', b), ('fmul', ('fmul', a, 2.0**127), ('fmul', b, 2.0**-127))"
    result = decide(rule_from(text))
    assert exported_rules(result) == [] and not proofs_of(result)
    instance = result.instances[0]
    (caveat,) = instance.caveats
    (wanted,), (got,) = caveat.example.search, caveat.example.replace
    assert wanted & 0x7FFFFFFF < 0x7F800000 <= got & 0x7FFFFFFF


@pytest.mark.parametrize(
    "text",
    [
        "('fdiv', a, b), ('fmul', a, ('frcp', b)), 'options->lower_fdiv'",
        "('fpow', a, b), ('fexp2', ('fmul', ('flog2', a), b)), 'options->lower_fpow'",
        "('fexp2', 'a@32'), ('fmul', ('fexp2', a), 1.001), 'options->lower_fexp2'",
    ],
)
def test_a_close_lowering_is_a_note(text):
    result = decide(rule_from(text))
    assert (result.verdict, result.severity) == ("refuted", "note")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("('iadd', a, 0), ('iadd(no_such_thing)', a, 0)", "'no_such_thing' in the replacement"),
        ("('ineg', a), ('ineg.y', a)", "2 components of ineg are read, but it has 1"),
    ],
)
def test_invalid(text, message):
    result = decide(rule_from(text))
    assert result.verdict == "invalid" and message in result.reason
