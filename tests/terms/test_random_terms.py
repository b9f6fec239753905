"""On random terms, the simplifier, both evaluators, the normal forms and the solvers agree."""

import os

import numpy as np
import pytest
from support.random_terms import Terms

from verirules.solve import sampling
from verirules.solve.bits import reductions, splitting
from verirules.solve.budget import Budget
from verirules.solve.polynomials import merge_equal_integers
from verirules.solve.smt.bits import query_for
from verirules.solve.smt.integers import integer_query_for
from verirules.solve.smt.solvers import installed, solve
from verirules.terms import graph as g
from verirules.terms.evaluate import arrays_of, value_of
from verirules.terms.rewriting import as_written
from verirules.terms.walk import variables

SCALE = int(os.environ.get("VERIRULES_TEST_SCALE", "1"))


def both_forms(seed, depth=4, **options):
    with as_written():
        plain = Terms(seed, **options).any(depth)
    return plain, Terms(seed, **options).any(depth)


def assert_same_values(plain, other, note):
    columns = sampling.samples(plain, 128)
    expected, got = arrays_of([plain, other], columns, 128)
    assert np.array_equal(expected, got), (note, plain, other)
    return columns, expected


@pytest.mark.parametrize("batch", range(4 * SCALE))
def test_simplifier_and_normal_forms_keep_values(batch):
    changed = 0
    for seed in range(batch * 600, (batch + 1) * 600):
        plain, simplified = both_forms(seed, 2 + seed % 3)
        columns, expected = assert_same_values(plain, simplified, seed)
        assert value_of(plain, {name: int(bits[7]) for name, bits in columns.items()}) == expected[7], seed
        assert_same_values(plain, merge_equal_integers(simplified), seed)
        assert_same_values(plain, splitting.on_selected_operands(simplified, lambda term: True), seed)
        changed += plain is not simplified
    assert changed > 300


@pytest.mark.parametrize("solver", installed())
@pytest.mark.parametrize("batch", range(SCALE))
def test_solvers_agree_with_the_evaluator(solver, batch):
    for seed in range(batch * 300, (batch + 1) * 300):
        plain, _ = both_forms(seed, 3)
        inputs = {name: int(bits[seed % 64]) for name, bits in sampling.samples(plain, 64).items()}
        with as_written():
            given = g.all_of(g.eq(name, bits) for name, bits in inputs.items())
            query = query_for(g.implies(given, g.eq(plain, value_of(plain, inputs))))
        assert solve(query, Budget(60), solver).proved, seed


def test_integer_arithmetic_agrees_with_the_evaluator():
    pinned = refuted = 0
    for seed in range(400 * SCALE):
        term = both_forms(seed, 3, floats=False)[seed % 2]
        inputs = {name: int(bits[seed % 64]) for name, bits in sampling.samples(term, 64).items()}
        with as_written():
            given, right = (
                g.all_of(g.eq(name, bits) for name, bits in inputs.items()),
                g.eq(term, value_of(term, inputs)),
            )
            queries = [integer_query_for(g.implies(given, claim)) for claim in (right, ~right)]
        true_claim, false_claim = (solve(query, Budget(2)) for query in queries)
        assert not false_claim.proved, seed  # Z3 may give up on products, so it need not be refuted
        pinned += true_claim.proved
        refuted += false_claim.refuted
    assert pinned > 200 * SCALE and refuted > 395 * SCALE


def is_valid(goal):
    return sampling.exhaust(goal, Budget(60)).proved


def test_reductions_keep_validity():
    """Near-identities, so that a wrong reduction would have something to get wrong."""
    reduced = valid = 0
    for seed in range(1500 * SCALE):
        terms = Terms(seed, floats=False, widths=(1, 8))
        goal = g.eq(terms.integer(8, 2), terms.integer(8, 2)) | terms.integer(1, 2)
        small = reductions.without_unread_bits(reductions.Reduced(goal))
        small = reductions.on_zero_and_one(small)
        if small.steps and sampling.input_bits(goal) <= 18:
            outcome = small.lift(sampling.exhaust(small.goal, Budget(60)))
            assert outcome.proved == is_valid(goal), seed
            if outcome.refuted:
                assert not value_of(goal, {x: outcome.model.get(x.param, 0) for x in variables(goal)}), seed
            reduced, valid = reduced + 1, valid + outcome.proved
    assert reduced > 100 and valid > 5


@pytest.mark.parametrize(
    "goal",
    [
        lambda a: g.eq(a * a, a),  # true at 0 and 1, but not linear
        lambda a: g.eq(a & (a >> 1), 0),
        lambda a: g.eq(a, 0) | g.eq(a, 1),
        lambda a: ~g.eq(a, 3),
        lambda a: ~(g.extract(a, 0, 1) & g.extract(a, 1, 1)),
    ],
)
def test_reductions_leave_what_is_not_linear(goal):
    small = reductions.on_zero_and_one(reductions.Reduced(goal(g.var("a", 8))))
    assert not is_valid(small.goal)
