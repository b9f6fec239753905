"""The same text on both sides of each change that Mesa made."""

import pytest

import verirules

P, R = "proved", "refuted"

# A rule; then the last release before the change, its -devel tree and the release, with their verdicts.
MEANINGS = {
    "saturating NaN": ("(('feq', ('fsat', 'a@16'), ('fsat', a)), True)", "20.1", "20.2", (R, P, P)),
    "negative powers": ("(('ieq', '#a@8(is_neg_power_of_two)', -128), False)", "21.2", "21.3", (R, R, P)),
    "order of zeros": ("(('fneg', ('b2f32', False)), ('fmin', 0.0, -0.0))", "24.1", "24.2", (R, R, P)),
    "mixed multiply": ("(('imadsh_mix16', 3, b, c), c)", "24.1", "24.2", (P, P, R)),
    "second occurrence": ("(('ieq', 'a@8', ('ior', '#a(is_odd)', 1)), True)", "25.1", "25.2", (R, R, P)),
    "zero literal": ("(('bcsel', a, 0.0, 'b@32'), ('bcsel', a, 0, b))", "25.3", "26.0", (R, R, P)),
    "inexact flush": ("(('~fmul', 'a@32', 1.0), a)", "25.3", "26.0", (P, R, R)),
    "division overflow": ("(('idiv', 'a@8', -1), ('ineg', a))", "25.3", "26.0", (P, P, R)),
    "negative to unsigned": ("(('ushr@32', 0, a), ('f2u32', ('fneg@32', 0.5)))", "25.3", "26.0", (P, P, R)),
    "unit range": ("(('feq', 'a@32(is_zero_to_one)', a), True)", "26.0", "26.1", (P, R, R)),
    "scope of inexact": ("(('~flt', 'a@32', b), ('inot', ('fge', a, b)))", "26.0", "26.1", (P, R, R)),
    "fusing": ("(('ffma', 'a@16', b, c), ('fadd', ('fmul', a, b), c))", "26.1", "26.2", (P, P, R)),
}  # fmt: skip


@pytest.mark.parametrize("change", MEANINGS)
def test_meaning_changes_with_the_release(decide, change):
    text, before, release, expected = MEANINGS[change]
    verdicts = tuple(
        decide(text, name).verdict for name in (before, f"{release}.0-devel", f"{release}.0-rc1")
    )
    assert verdicts == expected


@pytest.mark.parametrize(
    ("text", "has_it", "lacks_it", "message"),
    [
        ("(('fne', a, b), ('inot', ('feq', a, b)))", "20.2", "20.3", "no opcode 'fne': it went in 20.3"),
        ("(('i2b1', a), ('ine', a, 0))", "22.3", "23.0", "no opcode 'i2b1'"),
        ("(('imin3', a, b, b), ('imin', b, a))", "20.0", "21.0", "no opcode 'imin3'"),
        ("(('ilt16', a, a), 0)", "26.1", "26.2", "no opcode 'ilt16'"),
        ("(('fmul', a, 1.0), ('fcanonicalize', a))", "26.0", "25.3", "it came in 26.0"),
        ("(('fsat_signed', 1.0), 1.0)", "24.3", "22.0", "it went in 21.2"),
        ("(('fmul(nnan,nsz)', a, 0.0), 0.0)", "24.2", "24.1", "does not have the flag"),
        ("(('iand', 'a@bool', a), a)", "26.0", "26.1", "removed variable types"),
        ("(('iand', a, a), a, when('a->bit_size > 1'))", "26.3", "26.2", "does not have when"),
    ],
)
def test_a_release_accepts_only_what_it_has(decide, text, has_it, lacks_it, message):
    assert decide(text, has_it).verdict == decide(text).verdict == "proved"
    refusal = decide(text, lacks_it)
    assert refusal.verdict == "invalid"
    assert message in refusal.reason


def test_devel_tree_accepts_the_opcodes_of_both_neighbours(decide):
    assert decide("(('fne', a, b), ('fneu', a, b))", "20.3.0-devel").verdict == "proved"


def test_signature_follows_the_release(decide):
    text = "(('bitfield_reverse', 1), 0x80000000)"
    assert decide(text, "25.1").verdict == "proved"
    assert decide(text, "25.2").verdict == "refuted"
    assert verirules.evaluate("fquantize2f16", 64, [[0x3FF0000000000001]], release="25.2") == [0x3FF << 52]
    with pytest.raises(verirules.InputError, match=r"it came in 26\.2"):
        verirules.evaluate("fmad", 32, [[0], [0], [0]], release="25.2")


def test_mode_tests_were_the_flags_before_24_2(decide):
    test = "!nir_is_float_control_{}_preserve(info->float_controls_execution_mode, 32)"
    rule = "(('fadd', 'a@32', 0.0), ('fmul', a, 1.0), '{}')"
    assert decide(rule.format(test.format("signed_zero")), "24.0").verdict == "proved"
    assert decide(rule.format(test.format("nan")), "24.0").verdict == "refuted"


def test_sign_condition_on_a_moved_value_reads_a_float(decide):
    assert decide("(('bcsel', c, 'a@32(is_not_positive)', 0), 0)").verdict == "refuted"


@pytest.mark.parametrize("text", ["(('fadd@8', a, b), ('fadd', b, a))", "(('b2f32', 'a@64'), 0.0)"])
def test_search_with_impossible_sizes_is_dead_in_a_release(decide, text):
    assert decide(text, "25.0").verdict == "vacuous"
    assert decide(text).verdict == "invalid"


def test_replacement_must_exist_at_every_size_that_matches(decide):
    decision = decide("(('iand', a, a), ('fcanonicalize', a))", "26.2")
    assert decision.verdict == "invalid"
    assert "also matches at 8 bits" in decision.reason
