"""Arithmetic that bit-blasting does not decide: the true rules are proved, and their near misses refuted."""

import random

import pytest
from support.deciding import decide, rule_of
from support.division import sequences
from support.hard_rules import KINDS, PLAIN
from support.mutation import check_without_testing

from verirules.semantics.guarantees import shape_of
from verirules.semantics.instances import instances_of

# Of the kinds that take longer, benchmarks/arithmetic.py has the rest.
STEPS = {"division by variables": 2, "bit counts": 3, "exact scaling": 3}
SLICE = [(kind, index) for kind, rules in KINDS.items() for index in range(0, len(rules), STEPS.get(kind, 1))]


@pytest.mark.parametrize(("kind", "index"), SLICE)
def test_a_true_rule_is_proved(kind, index):
    assert decide(rule_of(KINDS[kind][index])).verdict == "proved"


@pytest.mark.parametrize("size", [16, 32, 64])
def test_division_sequences_are_proved(size):
    for divisor in [2, 7, 641, *random.Random(size).sample(range(3, 1001), 5)]:
        for rule in sequences(divisor, size):
            assert decide(rule_of(rule)).verdict == "proved", rule


def first_wrong_dividend(divisor, multiplier, shift):
    """The error grows with the dividend, and shows first where the remainder is greatest."""
    least = -(-(1 << shift) // (multiplier * divisor - (1 << shift)))
    return least + (divisor - 1 - least) % divisor


@pytest.mark.parametrize("size", [32, 64])
@pytest.mark.parametrize("divisor", [7, 23, 107, 999])
@pytest.mark.parametrize("prefix", ["u", "i"])
def test_a_multiplier_is_proved_up_to_its_first_wrong_dividend_and_no_further(size, divisor, prefix):
    """Beyond that limit there is one counterexample, which no sample would hit."""
    multiplier = (1 << size) // divisor + 1
    wrong = first_wrong_dividend(divisor, multiplier, size)
    assert wrong * multiplier >> size != wrong // divisor and wrong < 1 << size - 1
    for limit, verdict in ((wrong - 1, "proved"), (wrong, "refuted")):
        x = ("umin", ("ixor", f"a@{size}", 0x1234), limit)
        rule = rule_of(((prefix + "div", x, divisor), (prefix + "mul_high", x, multiplier)))
        assert decide(rule).verdict == verdict


@pytest.mark.parametrize(
    "rule",
    [
        (("fadd", ("fmul", "a@64", 2.0), "a"), ("fmul", "a", 3.0000000000000004)),
        (("fsub", ("fmul", "a@64", 4.0), "a"), ("fmul", "a", 3.0)),  # 4a overflows first
        (("fmul", ("fmul", "a@64", 1.5), 2.0), ("fmul", "a", 3.0)),  # 1.5a is rounded as a denormal
        (("fmul", ("fmul", "a@64", 0.5), 3.0), ("fmul", "a", 1.5)),
    ],
)
def test_a_scaling_that_is_not_exact_is_refuted_without_testing(rule):
    rule = rule_of(rule)
    instance = next(x for x in instances_of(rule, shape_of(rule)) if x.mode == "ieee")
    assert check_without_testing(instance, 60).outcome.refuted


WIDE_A, WIDE_B = ("f2f64", "a@32"), ("f2f64", "b@32")
FOUR_A, FOUR_B = ("fmul(ninf)", "a", 4.0), ("fmul(ninf)", "b", 4.0)


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ((("f2f32", ("fneg", ("fdiv", WIDE_A, WIDE_B))), ("fdiv", ("fneg", "a"), "b")), "proved"),
        ((("f2f32", ("fdiv", WIDE_A, WIDE_B)), ("fdiv", ("fabs", "a"), "b")), "refuted"),
        ((("fsub(ninf)", FOUR_A, FOUR_B), ("fmul", ("fsub", "a", "b"), 4.0), PLAIN), "proved"),
        ((("fsub(ninf)", FOUR_A, FOUR_B), ("fmul", ("fadd", "a", "b"), 4.0), PLAIN), "refuted"),
        ((("fsub", "c", ("fmul", WIDE_A, WIDE_B)), ("ffma", ("fneg", WIDE_A), WIDE_B, "c")), "proved"),
        ((("fadd", ("fmul", WIDE_A, "b"), "c"), ("ffma", WIDE_A, "b", "c")), "refuted"),
    ],
)
def test_exact_steps_are_seen_through_signs_and_widening(rule, verdict):
    assert decide(rule_of(rule)).verdict == verdict
