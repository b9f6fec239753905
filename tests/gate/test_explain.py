import pytest

from verirules import InputError, explain, parse
from verirules.report.assumptions import assumptions
from verirules.report.explanation import as_explanation
from verirules.semantics.conditions import CONDITIONS


def section(text, title):
    (found,) = [part for part in text.split("\n\n") if part.startswith(title + "\n")]
    return [line[2:] for line in found.splitlines()[1:]]


def assumed(text, release=None):
    (rule,) = parse(text, release)
    return assumptions(rule)


def test_a_refuted_rule(project, run_cli):
    project.rules("(('iadd', a, 0), a)", "(('ushr', ('ishl', a, 24), 24), ('iand', a, 0xff))")
    finished = run_cli("explain", "rules.py:4")
    assert finished.returncode == 1
    assert finished.stdout.startswith("rules.py:4: error: ushr(ishl(a, 24), 24) -> iand(a, 0xff)\n")
    verdicts = {row[0]: row[1] for row in map(str.split, section(finished.stdout, "Instances"))}
    assert [verdicts[size] for size in ("8", "16", "32", "64")] == ["proved"] * 3 + ["refuted"]
    assert section(finished.stdout, "Counterexample") == [
        "a = 0x100",
        "search   ishl(0x100, 24) = 0x100000000",
        "         ushr(0x100000000, 24) = 0x100",
        "replace  iand(0x100, 0xff) = 0x0",
    ]
    assert section(finished.stdout, "Advice")[0].startswith("repair   [(('ushr")


def test_the_steps_of_floats_and_vectors(run_cli):
    finished = run_cli(
        "explain", "-e", "(('fneg', ('fdot2', ('vec2', 'a@32', 2.0), ('vec2', 0.0, 1.0))), 2.0)"
    )
    assert section(finished.stdout, "Counterexample")[1:] == [
        "search   vec2(0.0, 2.0) = [0.0, 2.0]",
        "         vec2(0.0, 1.0) = [0.0, 1.0]",
        "         fdot2([0.0, 2.0], [0.0, 1.0]) = 2.0",
        "         fneg(2.0) = 0xc0000000 (-2.0)",
        "replace  0x40000000 (2.0)",
    ]


def test_a_relaxed_rule_shows_where_ieee_arithmetic_differs(run_cli):
    # Halves from 2048 to 4096 are 2 apart, so adding 2048 and taking it away again loses the fraction.
    rule = "(('~fadd@16', ('fadd', ('fabs', 1.25), 2048.0), -2048.0), 1.25)"
    finished = run_cli("explain", "-e", rule)
    assert finished.returncode == 0
    assert section(finished.stdout, "In IEEE arithmetic")[-3:] == [
        "         fadd(2.05e+03, -2048.0) = 0x4000 (2.0)",
        "replace  0x3d00 (1.25)",
        "the results differ by 0.75: 768 units in the last place, or 0.38 of the search's value",
    ]


def test_a_marker_that_ieee_arithmetic_does_not_need():
    text = as_explanation(explain(texts=["(('~fabs', ('fneg', a)), ('fabs', a))"], jobs=1))
    assert "the two sides never differ" in text


def test_assumptions_in_words():
    rule = "(('bcsel(nnan)', c, ('fadd(nsz)', 'a@32(is_gt_zero)', '#b'), 0.0), a, 'options->lower_x')"
    assert assumed(rule) == [
        "a has 32 bits",
        "a is above zero, or NaN (is_gt_zero)",
        "b is a constant",
        "nothing from nnan on bcsel(c, ..., 0.0): Mesa's matcher does not enforce it there",
        "fadd(a, b) may ignore the sign of a zero (nsz)",
        "a literal zero matches only the zero of its own sign",
        "the lowering is enabled: options->lower_x",
    ]
    assert assumed("(('fadd', a, 'a(is_finite)'), a)", "25.1") == [
        "nothing from a(is_finite): this release checks only a variable's first occurrence"
    ]


def test_every_value_condition_has_words():
    names = [name for name, x in CONDITIONS.items() if x.each_lane or x.whole_vector]
    rules = parse(str([(("fneg", f"a({name})"), "a") for name in names]))
    said = [line for rule in rules for line in assumptions(rule)]
    assert len(said) == len(names) and [line for line in said if "has a condition" in line] == []


def test_an_invalid_rule_and_a_missing_one(project, run_cli):
    finished = run_cli("explain", "-e", "(('iadd', a), a)")
    assert finished.returncode == 1 and "iadd takes 2 operands, not 1" in finished.stdout
    assert run_cli("explain").returncode == 2
    project.rules(*["(('iadd', a, 0), a)"] * 21)
    with pytest.raises(InputError, match="these are 21 rules; name one as PATH:LINE"):
        explain("rules.py")
