"""The argument by which a proof at half precision holds for wider formats, step by step.

A wide counterexample gives a float to each variable and each hidden result. Give each a half of the same
sign, such that all magnitudes and constants keep their order: there is room for that. Every operation keeps
that likeness, so the half goal is false too. Its lemmas are those of the wide one, so they are true.
"""

import random
from itertools import combinations, pairwise, product

import pytest
from support.proofs.claims import Claim
from support.proofs.lemmas import every_lemma
from support.proofs.prover import proof_of
from support.proofs.symbolic import explore

from verirules.solve import sampling
from verirules.solve.bits import orders
from verirules.solve.bits.abstraction import abstract
from verirules.solve.budget import Budget
from verirules.solve.lemmas import rounding
from verirules.solve.lemmas.schema import Operation, only_by_order
from verirules.solve.smt.ranks import Ranked
from verirules.solve.smt.solvers import solve
from verirules.terms import floats as f
from verirules.terms import graph as g
from verirules.terms.evaluate import value_of
from verirules.terms.expansion import magnitude
from verirules.terms.formats import FORMATS
from verirules.terms.rewriting import as_written
from verirules.terms.walk import subterms, variables

WIDER = (32, 64)


def landmarks(width):
    return [size for size in orders._landmarks(width) if size < FORMATS[width].sign]


def keep_order(pairs):
    """Of pairs of a wide float and a half."""
    conditions = [g.eq(g.sign_bit(wide), g.sign_bit(half)) for wide, half in pairs]
    for (a, x), (b, y) in combinations([tuple(map(magnitude, pair)) for pair in pairs], 2):
        conditions += [g.eq(g.ult(a, b), g.ult(x, y)), g.eq(g.eq(a, b), g.eq(x, y))]
    return g.all_of(conditions)


def keeps_likeness(op, width):
    def applied(a, b):
        if op == "ite":
            return g.ite(g.var("condition", 1), a, b)
        operands = (a, b) if op in ("eq", "fmin", "fmax", "flt", "feq") else (a,)
        return g.node(
            op, 1 if op == "eq" or op in f.FLOAT_TESTS else a.width, operands, "RTZ" if op == "fround" else 0
        )

    with as_written():
        a, b, other = ([g.var(name, size) for size in (width, 16)] for name in "abc")
        given = [a, b, other]
        given += [
            [g.const(x, width), g.const(y, 16)] for x, y in zip(landmarks(width), landmarks(16), strict=True)
        ]
        results = list(map(applied, a, b))
        alike = g.eq(*results) if results[0].width == 1 else keep_order([*given, results])
        # Only to have them read as floats.
        floats = [f.is_nan(x) | g.TRUE for pair in given for x in pair]
        return proof_of(None, Claim(alike, [keep_order(given), *floats]), unknown=())


@pytest.mark.parametrize("width", WIDER)
@pytest.mark.parametrize("op", sorted(orders.BY_ORDER - {"var", "const"}))
def test_operation_sees_only_signs_and_order(op, width):
    assert keeps_likeness(op, width)


def test_rounding_to_a_whole_number_sees_more():
    assert not keeps_likeness("fround", 32)


def test_there_is_room_for_every_counterexample():
    def run(path):
        wide_gap, half_gap = path.number(1), path.number(-(2**16))
        return orders._has_room(wide_gap, half_gap), wide_gap.formula, half_gap.formula

    accepted = 0
    for path, (has_room, wide_gap, half_gap) in explore(run):
        if has_room:
            between = path.script.declare("Int")  # how many distinct magnitudes lie strictly between
            path.script.assume(between >= 0, between < wide_gap, between < orders._ROOM)
            assert path.script.proves(between < half_gap)
            accepted += 1
    assert accepted


def test_too_many_values_are_refused():
    def chain(count):
        return g.any_of(f.flt(x, y) for x, y in pairwise(g.var(f"x{n}", 32) for n in range(count)))

    assert orders.at_half_precision(chain(orders._ROOM - 1)) is not None
    assert orders.at_half_precision(chain(orders._ROOM)) is None


def outline(statement, width):
    """A lemma's facts without their size and mode. Fails if they read more than signs and order."""

    def size(term):
        if term.op == "extract" and (term.param, term.args[0].width) == (0, width):
            return "size", number(term.args[0])
        return "size", landmarks(width).index(term.value)

    def number(term):
        assert term.width == width
        if term in statement.arguments:
            return term.op, statement.arguments.index(term)
        if term.op == "const":
            negative, rest = divmod(term.value, FORMATS[width].sign)
            return negative, landmarks(width).index(rest)
        return term.param if term.op == "var" else operation(term)

    def truth(term):
        if term.op == "const":
            return term.value
        if term.op == "extract" and term.param == width - 1:
            return "sign", number(term.args[0])
        if term.op in ("eq", "ult") and term.args[0].width == width - 1:
            return term.op, *map(size, term.args)
        return operation(term)

    def operation(term):
        assert term.op in orders.BY_ORDER or (term.width == 1 and term.op in ("not", "and", "or", "xor"))
        return term.op, *(truth(arg) if arg.width == 1 else number(arg) for arg in term.args)

    return list(map(truth, statement.facts))


def assert_the_same_at_every_size(lemma):
    assert all(isinstance(shape, Operation) for case in lemma.cases for shape in case)
    cases = [case for case in lemma.cases if all(shape.op in orders.BY_LEMMAS for shape in case)]
    halves = [case for case in cases if all(shape.width == 16 for shape in case)]
    assert halves
    for case, width in product(halves, FORMATS):
        wide = tuple(shape._replace(width=width, operands=(width,) * len(shape.operands)) for shape in case)
        counterparts = [wide]
        if all(shape.param == "RNE" for shape in case):  # which stands for whatever one mode a goal has
            counterparts.append(tuple(shape._replace(param="RTZ") for shape in wide))
        for other in counterparts:
            assert other in lemma.cases
            assert outline(lemma.statement(other), width) == outline(lemma.statement(case), 16)


@pytest.mark.parametrize("name", [name for name, lemma in every_lemma().items() if lemma.by_order])
def test_lemma_is_the_same_at_every_size(name):
    assert_the_same_at_every_size(every_lemma()[name])


def test_a_lemma_about_bits_is_kept_out():
    with pytest.raises((AssertionError, ValueError)):
        assert_the_same_at_every_size(rounding._scaling)
    doubled = f.fmul(g.var("x", 16), f.number(2, 16), "RNE")
    with only_by_order(True):
        assert not rounding._scaling(doubled)
    assert rounding._scaling(doubled)


def random_goal(dice, width):
    def number(depth):
        if depth == 0:
            constant = f.number(
                dice.choice([0.0, -0.0, 1, -1, 0.1, 3, -255, float("inf"), float("nan")]), width
            )
            return dice.choice([constant, *(g.var(name, width) for name in "xyz")])
        a, b = number(depth - 1), number(depth - 1)
        return dice.choice(
            [f.fneg(a), f.fabs(a), f.flush(a), f.fmin(a, b), f.fmax(a, b), g.ite(truth(0), a, b)]
        )

    def truth(depth):
        a, b = number(depth), number(depth)
        return dice.choice(
            [f.flt(a, b), f.feq(a, b), g.eq(a, b), g.sign_bit(a), f.is_denormal(a), f.is_inf(a)]
        )

    return truth(2) ^ truth(1)


@pytest.mark.parametrize("width", WIDER)
def test_the_half_goal_has_the_value_of_the_wide_one(width):
    sign, compared = FORMATS[width].sign, 0
    for seed in range(150):
        goal = random_goal(random.Random(seed), width)
        if (half := orders.at_half_precision(goal)) is None:
            continue
        constants = {
            term.value % sign for term in subterms(goal) if term.value is not None and term.width > 1
        }
        for model in sampling.models(goal, 16):
            sizes = orders._half_constants(width, constants)
            for size in sorted({bits % sign for bits in model.values()} - sizes.keys()):
                sizes[size] = sizes[max(lower for lower in sizes if lower < size)] + 1
            halves = {name: bits // sign << 15 | sizes[bits % sign] for name, bits in model.items()}
            expected = value_of(goal, {x: model[x.param] for x in variables(goal)})
            assert value_of(half, {x: halves[x.param] for x in variables(half)}) == expected, seed
            compared += 1
    assert compared > 1500


def proved_by_order(goal):
    half = orders.at_half_precision(goal)
    if half is None:
        return False
    stronger = abstract(half, lambda term: term.op in orders.BY_LEMMAS, by_order=True)
    return solve(Ranked(stronger).query, Budget(60)).proved


def test_order_proofs_do_not_borrow_from_half_precision():
    x, y = g.var("x", 32), g.var("y", 32)

    def between(low, high):
        return f.flt(f.number(low, 32), x) & f.flt(x, f.number(high, 32))

    assert proved_by_order(~(f.flt(x, y) & f.flt(y, x)))
    # Each of these holds for halves, and not for singles.
    assert not proved_by_order(~between(1, 1 + 2**-10))
    assert not proved_by_order(~between(65504, float("inf")))
    assert not proved_by_order(~between(0, 2**-24))
    assert not proved_by_order(~between(0, 2**-14) | f.is_denormal(x))
    assert not proved_by_order(~between(256, 1024) | f.is_inf(f.fmul(x, x, "RNE")))
