"""Every fact that abstraction assumes is true of the real operations."""

import os
from itertools import combinations_with_replacement, product

import pytest

from verirules.solve import sampling
from verirules.solve.budget import Budget
from verirules.solve.lemmas import floats as lemmas
from verirules.solve.lemmas import integers as integer_lemmas
from verirules.solve.lemmas import reals as real_lemmas
from verirules.solve.lemmas import rounding as rounding_lemmas
from verirules.solve.reals.values import real_values
from verirules.solve.smt.bits import query_for
from verirules.solve.smt.solvers import solve
from verirules.terms import floats as f
from verirules.terms.formats import FORMATS
from verirules.terms.graph import all_of, node, resize, var
from verirules.terms.walk import conjuncts, subterms, variables

ROUNDINGS = ("RNE", "RTZ")
# Proving a fact about a half-precision product can take minutes, so that is left to a longer run.
SOLVER_SECONDS = float(os.environ.get("VERIRULES_LEMMA_SECONDS", "0"))


def operations(width, rounding, names="abc"):
    a, b, c = (var(name, width) for name in names)
    for op, operands in (
        ("fadd", (a, b)),
        ("fmul", (a, b)),
        ("fdiv", (a, b)),
        ("ffma", (a, b, c)),
        ("fsqrt", (a,)),
    ):
        yield node(op, width, operands, rounding)
    yield node("fdiv", width, (f.number(1, width), b), rounding)
    for op in sorted(f.FUNCTIONS):
        yield node(op, width, (a, b) if op == "pow" else (a,), rounding)
    for source in FORMATS.keys() - {width}:
        for direction in (rounding, "RTP" if rounding == "RNE" else "RTN"):
            yield node("fconvert", width, (var(names[0], source),), direction)
    for op, source in product(("from_int", "from_uint"), (1, 8, 64)):
        yield node(op, width, (var(names[0], source),), rounding)


def assert_always(facts):
    """Exhaustively where that is possible. Otherwise on many samples, and in a longer run by the solver."""
    claim = all_of(facts)
    if sampling.input_bits(claim) <= 16:
        assert sampling.exhaust(claim, Budget(600)).proved, claim
        return
    for outcome in (sampling.test(claim, 4096), sampling.test_thoroughly(claim, 4096)):
        assert not outcome.refuted, (outcome.model, claim)
    is_half = max(x.width for x in variables(claim)) <= 32 and any(x.width == 16 for x in subterms(claim))
    if SOLVER_SECONDS and is_half and not any(term.op in f.FUNCTIONS for term in subterms(claim)):
        for fact in conjuncts(claim):
            outcome = solve(query_for(fact), Budget(SOLVER_SECONDS))
            print(outcome.status, repr(fact)[:100])
            assert not outcome.refuted, fact


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("width", FORMATS)
def test_facts_about_one_operation(width, rounding):
    for term in operations(width, rounding):
        facts = list(lemmas.facts_about(term))
        assert facts
        assert_always(facts)


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("width", FORMATS)
def test_facts_between_two_operations(width, rounding):
    related = 0
    for r, s in product(operations(width, rounding), operations(width, rounding, "def")):
        if facts := list(lemmas.facts_between(r, s)):
            related += 1
            assert_always(facts)
            # Random operands are seldom equal, so also with shared ones, swapped and negated.
            if r.args[0].width == width and len(s.args) > 1:
                a, b = var("a", width), var("b", width)
                for operands in ((b, a), (f.fneg(a), b), (f.fneg(b), f.fneg(a))):
                    for rest in ([var("c", width)], [f.fneg(var("c", width))])[: len(s.args) - 1]:
                        other = node(s.op, width, (*operands, *rest)[: len(s.args)], rounding)
                        assert_always(lemmas.facts_between(r, other))
    assert related > 15


@pytest.mark.parametrize(("narrow", "wide"), [(16, 32), (16, 64), (32, 64)])
def test_rounding_twice(narrow, wide):
    operands = (var("a", narrow), var("b", narrow))
    widened = tuple(f.fconvert(x, wide, "RNE") for x in operands)
    for op, first, second in product(("fadd", "fmul"), ROUNDINGS, ROUNDINGS):
        assert_always(
            lemmas.facts_between(node(op, narrow, operands, second), node(op, wide, widened, first))
        )


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("width", FORMATS)
def test_facts_about_fractions_and_scaling(width, rounding):
    x = var("x", width)
    floor = f.fround(x, "RTN")
    fraction = f.fadd(x, f.fneg(floor), rounding)
    terms = [fraction, f.fadd(floor, f.number(1, width), rounding)]
    terms += [f.fmul(x, f.number(factor, width), rounding) for factor in (0.5, 2, 2**-14, 2**15)]
    if rounding == "RNE":
        terms += [f.fadd(x, f.fneg(fraction), rounding), f.fadd(f.fneg(x), f.flush(fraction), rounding)]
    for term in terms:
        facts = list(rounding_lemmas.facts_about(term))
        assert facts
        assert_always(facts)
        if SOLVER_SECONDS:
            assert solve(query_for(all_of(facts)), Budget(600)).proved


@pytest.mark.parametrize("width", [2, 4, 64])
def test_integer_facts(width):
    def terms(names):
        a, b = (var(name, width) for name in names)
        for op in sorted(integer_lemmas.OPERATIONS):
            yield node(op, width, (a, b))
            for signed in (False, True):
                yield node(op, 2 * width, (resize(a, 2 * width, signed), resize(b, 2 * width, signed)))

    for term in terms("ab"):
        assert_always(integer_lemmas.facts_about(term))
    for r, s in combinations_with_replacement([*terms("ab"), *terms("cd")], 2):
        assert_always(integer_lemmas.facts_between(r, s))


@pytest.mark.parametrize("width", FORMATS)
def test_facts_about_real_functions(width):
    a, b = var("a", width), var("b", width)
    unary = [
        f.function(name, x, rounding="real")
        for name in ("exp2", "log2", "sin", "tanh")
        for x in (a, f.fneg(b))
    ]
    others = [
        f.function("pow", a, b, rounding="real"),
        f.fsqrt(a, "real"),
        f.fadd(a, b, "RNE"),
        f.fmul(a, b, "RNE"),
    ]
    wholes = [f.fround(a, "RTN"), f.fround(f.fadd(a, b, "real"), "RNE")]
    facts = conjuncts(real_lemmas.facts(all_of(f.flt(term, b) for term in unary + others + wholes)))
    columns = sampling.samples(f.flt(a, b), 150)
    confirmed = set()
    for row in range(150):
        values = real_values(facts, {name.param: int(bits[row]) for name, bits in columns.items()})
        assert 0 not in values, facts[values.index(0)]
        confirmed.update(fact for fact, value in zip(facts, values, strict=True) if value)
    assert confirmed == set(facts)
