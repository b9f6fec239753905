"""Ranks and truth tables against every input, and the reals against halves."""

import random

import pytest

from verirules.solve import sampling
from verirules.solve.budget import Budget
from verirules.solve.outcome import falsifies
from verirules.solve.reals.extended import prove_briefly
from verirules.solve.smt.ranks import Ranked
from verirules.solve.smt.solvers import solve
from verirules.solve.tautologies import is_tautology
from verirules.terms import floats as f
from verirules.terms import graph as g
from verirules.terms.formats import DOWN, FORMATS, NEAREST, TOWARD_ZERO, UP


def holds(goal):
    return sampling.exhaust(goal, Budget(60)).proved


def ordered_words(dice, width, others=()):
    """That a few comparisons of three words and some constants are never all true."""

    def word(depth):
        if depth == 0:
            return dice.choice([g.const(dice.getrandbits(width), width), *(g.var(x, width) for x in "xyz")])
        a, b = word(depth - 1), word(0)
        joined = g.concat(truth(0), g.extract(a, 0, width - 1))
        return dice.choice([a, b, g.ite(truth(0), a, b), joined, *(other(a, b) for other in others)])

    def truth(depth):
        a, b = word(depth), word(depth)
        sizes = [g.extract(x, 0, width - 1) for x in (a, b)]
        found = dice.choice([g.ult(a, b), g.slt(a, b), g.eq(a, b), g.ult(*sizes), g.sign_bit(a)])
        return dice.choice([found, found, ~found])

    return g.any_of(~truth(dice.randrange(3)) for _ in range(dice.randrange(2, 9)))


@pytest.mark.parametrize(("width", "others"), [(4, ()), (6, ()), (4, (g.add, g.xor)), (5, ()), (2, ())])
def test_ranks_agree_with_every_input(width, others):
    seen = set()
    for seed in range(120):
        goal = ordered_words(random.Random(seed), width, others)
        ranked = Ranked(goal)
        outcome = solve(ranked.query, Budget(60), "z3" if seed % 8 == 0 else None)
        if outcome.proved:
            assert holds(goal), seed
        elif ranked.is_exact:
            assert falsifies(ranked.lift(outcome.model), goal), seed
        seen.add(outcome.status)
    assert seen == {"proved", "refuted"}


@pytest.mark.parametrize("count", range(1, 6))
def test_there_is_room_for_each_unknown_and_no_more(count):
    def rising(gap):
        chain = [g.const(7, 32), *(g.var(f"x{n}", 32) for n in range(count)), g.const(7 + gap, 32)]
        return solve(Ranked(~g.all_of(map(g.ult, chain, chain[1:]))).query, Budget(60)).status

    assert [rising(count), rising(count + 1), rising(1000)] == ["proved", "refuted", "refuted"]


def about_a_half(dice, wholes):
    def number(depth):
        if depth == 0:
            constant = dice.choice([0.0, -0.0, 0.5, 1, -1, 2.5, 127, 2**-14, float("inf"), float("nan")])
            return dice.choice([f.number(constant, 16), g.var("x", 16), g.var("x", 16)])
        a, b = number(depth - 1), number(depth - 1)
        made = [a, f.fneg(a), f.fabs(a), f.flush(a), f.fmin(a, b), f.fmax(a, b), g.ite(truth(0), a, b)]
        if wholes:
            made += [f.fround(a, direction) for direction in (NEAREST, TOWARD_ZERO, UP, DOWN)]
            whole = f.from_integer(f.to_integer(a, 32, True), 16, True, dice.choice([NEAREST, TOWARD_ZERO]))
            made += [g.ite(f.fits_integer(a, 32, True), whole, b), f.fconvert(f.fconvert(a, 32, UP), 16, UP)]
        return dice.choice(made)

    def truth(depth):
        a, b = number(depth), number(depth)
        found = [f.flt(a, b), f.feq(a, b), g.eq(a, b), g.sign_bit(a), f.is_denormal(a), f.is_inf(a)]
        return dice.choice([*found, f.is_nan(a), f.fits_integer(a, 8, dice.random() < 0.5)])

    return g.any_of(truth(2) ^ dice.getrandbits(1) for _ in range(3))


def test_ranks_read_floats_as_the_evaluator_does():
    for seed in range(100):
        goal = about_a_half(random.Random(seed), wholes=False)
        ranked = Ranked(goal)
        outcome = solve(ranked.query, Budget(60))
        assert ranked.is_exact
        assert holds(goal) if outcome.proved else falsifies(ranked.lift(outcome.model), goal), seed


def test_what_holds_over_the_reals_holds_for_every_half():
    proved = 0
    for seed in range(200):
        goal = about_a_half(random.Random(seed), wholes=True)
        if goal.value is None and prove_briefly(goal, Budget(60)).proved:
            assert holds(goal), seed
            proved += 1
    assert proved > 10


@pytest.mark.parametrize("width", FORMATS)
def test_a_floor_is_a_truncation_only_above_zero(width):
    x = g.var("x", width)
    same = g.eq(f.to_integer(f.fround(x, DOWN), 8, True), f.to_integer(x, 8, True))
    assert prove_briefly(g.implies(f.fits_integer(x, 7, False), same), Budget(60)).proved
    assert not prove_briefly(g.implies(f.fits_integer(x, 7, True), same), Budget(60)).proved


def test_truth_tables_agree_with_every_input():
    def formula(dice, depth):
        if depth == 0:
            return g.var(dice.choice("pqr"), 1)
        a, b, c = (formula(dice, depth - 1) for _ in range(3))
        return dice.choice([~a, a & b, a | b, a | ~b, a ^ b, g.ite(a, b, c)])

    goals = [goal for seed in range(400) if (goal := formula(random.Random(seed), 3)).value is None]
    assert list(map(is_tautology, goals)) == list(map(holds, goals))
    assert any(map(is_tautology, goals))
