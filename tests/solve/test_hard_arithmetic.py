"""Arithmetic that bit-blasting does not decide: the true rules are proved, and their near misses refuted."""

import random

import pytest
from support.deciding import decide, rule_of
from support.division import sequences
from support.hard_rules import KINDS


@pytest.mark.parametrize(
    ("kind", "index"), [(kind, index) for kind in KINDS for index in range(len(KINDS[kind]))]
)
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
