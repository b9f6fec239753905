"""Decision diagrams against evaluation of every input."""

import os

import pytest
from support.small_words import SmallWords

from verirules.solve.bits.diagrams import by_diagrams
from verirules.solve.budget import Budget
from verirules.solve.outcome import falsifies
from verirules.terms import graph as g
from verirules.terms.counting import lowest_bit, popcount

SCALE = int(os.environ.get("VERIRULES_TEST_SCALE", "1"))


def test_diagrams_decide_as_evaluation_does():
    decided = 0
    for seed in range(400 * SCALE):
        small = SmallWords(seed, divides=False)
        equations = g.eq(small.word(), small.word()) & g.eq(small.word(), small.word())
        for goal in (*small.tight_goals(), small.condition() | equations):
            outcome = by_diagrams(goal, 1 << 15, Budget(60))
            assert not outcome.proved or small.values(goal).all(), seed
            assert not outcome.refuted or falsifies(outcome.model, goal), seed
            decided += outcome.decided
    assert decided > 800 * SCALE


@pytest.mark.parametrize(("lowest", "status"), [(0, "proved"), (1, "refuted")])
def test_a_count_that_is_found_in_a_word_does_not_multiply_the_nodes(lowest, status):
    x, y = g.var("x", 32), g.var("y", 32)
    goal = g.implies(g.extract(x, lowest, 1), g.eq(y << (lowest_bit(x, 32) & 31), y))
    outcome = by_diagrams(goal, 1 << 15, Budget(60))
    assert outcome.status == status and falsifies(outcome.model, goal) == outcome.refuted


def test_sums_of_bit_counts_are_decided():
    """With complement edges, the library stalls on this in one step, which no budget can end."""
    x, y, z = (g.var(name, 32) for name in "xyz")
    first, second, direct = (g.resize(popcount(word), 32) for word in (x ^ y, y ^ z, x ^ z))
    assert by_diagrams(~g.ult(first + second, direct), 1 << 21, Budget(60)).proved


def test_diagrams_give_up_at_their_limit():
    x, y = g.var("x", 64), g.var("y", 64)
    goal = g.ult(x * 0x123456789ABCDEF, y) | ~g.ult(x * 0x123456789ABCDEF + 1, y)
    assert not by_diagrams(goal, 1 << 12, Budget(60)).decided
