"""Integer algebra against evaluation of every input."""

import itertools
import os
import random
from collections import Counter

import pytest
from support.small_words import SmallWords

from verirules.solve import ring
from verirules.solve.algebra import cases
from verirules.solve.algebra.elimination import ContradictionError, System
from verirules.solve.algebra.words import Words, cuts_of
from verirules.solve.bits import reductions
from verirules.solve.budget import Budget, ExhaustedError, Steps
from verirules.solve.outcome import falsifies
from verirules.terms import graph as g
from verirules.terms.walk import subterms

SCALE = int(os.environ.get("VERIRULES_TEST_SCALE", "1"))
STEPS = 20_000


def value_at(p, point):
    return ring.substitute(p, dict(enumerate(map(ring.constant, point)))).get(ring.ONE, 0)


def test_long_division_is_exact():
    chooser = random.Random(1)
    monomials = [(), (0,), (1,), (2,), (0, 1), (1, 1), (0, 1, 2)]
    for _ in range(300):
        p, q = (
            {m: chooser.choice([-7, -2, -1, 1, 3, 12]) for m in chooser.sample(monomials, n)} for n in (4, 2)
        )
        quotient, rest = ring.divide(p, q)
        point = [chooser.randint(-9, 9) for _ in range(3)]
        assert value_at(p, point) == value_at(quotient, point) * value_at(q, point) + value_at(rest, point)
        assert ring.divide(ring.multiply(p, q), q) == (p, {})


def test_elimination_keeps_every_solution():
    chooser, contradictions = random.Random(2), 0
    points = list(itertools.product(range(-3, 5), repeat=3))
    for _ in range(300 * SCALE):
        weights = [[chooser.randint(-6, 6) for _ in range(4)] for _ in range(chooser.randint(2, 5))]
        rows = [{m: x for m, x in zip([(0,), (1,), (2,), ()], row, strict=True) if x} for row in weights]
        solutions = [
            (x, y, z) for x, y, z in points if all(a * x + b * y + c * z + d >= 0 for a, b, c, d in weights)
        ]
        try:
            system = System(rows, lambda m: (-3, 4) if m else (1, 1), Steps(STEPS, Budget(60)))
            system.eliminate(kept=(0,))
        except ContradictionError:
            assert not solutions, rows
            contradictions += 1
        else:
            low, high = system.ranges.get((0,), (-3, 4))
            assert all(low <= x <= high for x, _, _ in solutions), rows
    assert contradictions > 30 * SCALE


@pytest.mark.parametrize("batch", range(SCALE))
def test_what_holds_of_an_input_is_no_contradiction(batch):
    """Conditions and values of words, all true of one input, are assumed in any order."""
    for seed in range(batch * 300, (batch + 1) * 300):
        small = SmallWords(seed)
        chooser, row = small.random, small.random.randrange(small.count)
        conditions = [small.condition() for _ in range(4)]
        conditions += [term for term in subterms(*small.words) if term.width == 1]
        conditions += [g.eq(word, int(small.values(word)[row])) for word in small.words[-4:]]
        true = [x if small.values(x)[row] else ~x for x in conditions if x.value is None]
        chooser.shuffle(true)
        words = Words(cuts_of(g.all_of(true)), seed % 4 > 0, Steps(STEPS, Budget(60)))
        try:
            for condition in true:
                word = small.word()
                assert words.unsigned(word).low <= small.values(word)[row] <= words.unsigned(word).high, seed
                words.assume(condition)
            words.facts.eliminated()
        except (ExhaustedError, ring.TooLargeError):
            continue
        except ContradictionError:
            pytest.fail(f"seed {seed}")


@pytest.mark.parametrize("batch", range(SCALE))
def test_a_bound_is_proved_only_if_it_holds(batch, monkeypatch):
    """With no model accepted, the search cannot stop before a case that it would close wrongly."""
    monkeypatch.setattr(cases, "falsifies", lambda model, goal: False)
    proved = Counter()
    for seed in range(batch * 200, (batch + 1) * 200):
        for holds, goal in zip((True, False), SmallWords(seed).tight_goals(), strict=True):
            proved[holds, "normal form"] += cases.by_normal_form(goal, STEPS, Budget(60)).proved
            proved[holds, "cases"] += cases.by_cases(
                goal, STEPS, Budget(1), with_solver=seed % 32 == 0
            ).proved
        assert proved[False, "normal form"] == proved[False, "cases"] == 0, seed
    assert proved[True, "normal form"] > 50 and proved[True, "cases"] > 140


def test_a_change_to_the_inverse_keeps_the_counterexample():
    x = g.var("x", 32)
    goal = ~g.eq(x * 0xAAAAAAAB + 5, 1000)
    reduced = reductions.without_inverses(reductions.Reduced(goal))
    outcome = reduced.lift(cases.by_cases(reduced.goal, STEPS, Budget(60), with_solver=True))
    assert reduced.steps and outcome.model["x"] == 3 * 995 and falsifies(outcome.model, goal)
