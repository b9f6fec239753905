"""Decision diagrams against evaluation of every input."""

import os

from support.small_words import SmallWords

from verirules.solve.bits.diagrams import by_diagrams
from verirules.solve.budget import Budget
from verirules.solve.outcome import falsifies
from verirules.terms import graph as g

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


def test_diagrams_give_up_at_their_limit():
    x, y = g.var("x", 64), g.var("y", 64)
    goal = g.ult(x * 0x123456789ABCDEF, y) | ~g.ult(x * 0x123456789ABCDEF + 1, y)
    assert not by_diagrams(goal, 1 << 12, Budget(60)).decided
