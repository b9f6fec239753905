"""The argument by which a proof over the extended reals holds for the bits, step by step.

A counterexample in bits gives each unknown of the solver a value: a word's class, sign and real number, and
each rounded result. Then each term's parts stand for its float, by an induction whose steps are proved here
on the solver's own text. The lemmas are true of those values, so the solver's query has a model.
"""

import random
from itertools import product

import pytest
from support.proofs.extended import BothReadings
from support.proofs.formulas import implies
from support.random_goals import about_a_half, holds

import verirules
from verirules.solve.budget import Budget
from verirules.solve.lemmas.cases import DIRECTIONS, MODES
from verirules.solve.reals.extended import EXACTLY_READ, prove_briefly
from verirules.solve.reals.stages import decide_over_reals
from verirules.terms import floats as f
from verirules.terms import graph as g
from verirules.terms import specials
from verirules.terms.formats import DOWN, FORMATS

INTEGER_WIDTHS = (8, 16, 32, 64)
# With their counts of operands. A relaxed rule has them rounded where no marker covers them.
ARITHMETIC = {"fadd": 2, "fmul": 2, "fdiv": 2, "ffma": 3, "fsqrt": 1}


def applications(op, width):
    a, b = g.var("a", width), g.var("b", width)
    if op in ARITHMETIC:
        return [g.node(op, width, (a, b, g.var("c", width))[: ARITHMETIC[op]], mode) for mode in MODES]
    if op == "fconvert":
        return [g.node(op, to, (a,), way) for to in FORMATS if to != width for way in DIRECTIONS]
    if op in ("from_int", "from_uint"):
        # A narrower integer is one of these: the widest that is taken as exact, and the widest of all.
        sources = [g.var("n", size) for size in (FORMATS[width].fraction_bits, 64)]
        return [g.node(op, width, (n,), way) for n in sources for way in DIRECTIONS]
    if op in ("to_int", "to_uint"):
        return [g.node(op, size, (a,)) for size in INTEGER_WIDTHS]
    params = {"fround": DIRECTIONS, "fits_int": INTEGER_WIDTHS, "fits_uint": INTEGER_WIDTHS}.get(op, [0])
    operands = (a, b) if op in ("fmin", "fmax", "flt", "feq") else (a,)
    return [g.node(op, 1 if op in f.FLOAT_TESTS else width, operands, param) for param in params]


def is_read_right(term, ordinary):
    both = BothReadings(term, ordinary)
    for operand in term.args:
        (both.assume_of_operand if f.float_operands(term) else both.assume_of_integer)(operand)
    if term.op in f.FLOAT_RESULT:
        return both.proves(both.stands_for(both.specials.parts(term), term))
    read = both.specials.bits(term)
    if term.width == 1:
        return both.proves(both.truth(read) == both.ieee.truth(term))
    whole = g.node("fround", term.args[0].width, term.args, "RTZ")
    fits = both.ieee.truth(g.node(term.op.replace("to", "fits"), 1, (whole,), term.width))
    unsigned, signed = (both.integer(read, signed) for signed in (False, True))
    return both.proves(
        implies(fits, (unsigned == both.ieee.number(term)) & (signed == both.ieee.signed(term)))
    )


@pytest.mark.parametrize("op", [*sorted(EXACTLY_READ), *ARITHMETIC])
def test_operation_is_read_as_ieee_754_does(op):
    for width, ordinary in product(FORMATS, (False, True)):
        for term in applications(op, width):
            assert is_read_right(term, ordinary), (term, ordinary)


@pytest.mark.parametrize(("width", "ordinary"), list(product(FORMATS, (False, True))))
def test_floats_and_bits_are_read_as_each_other(width, ordinary):
    word, condition = g.var("word", width), g.var("condition", 1)
    a, b = (g.node("canonical", width, (g.var(name, width),)) for name in "ab")  # any results of operations
    selected = g.ite(condition, a, word)

    def given(term):
        both = BothReadings(term, ordinary)
        both.assume_of_stored(word)
        both.assume_of_operand(a)
        both.assume_of_operand(b)
        both.printer.names[condition] = both.ieee.truth(condition).text
        return both

    form = FORMATS[width]
    edges = [g.const(sign | size, width) for sign in (0, form.sign) for size in (0, form.infinity, form.nan)]
    for number in (word, selected, *edges):
        both = given(number)
        assert both.proves(both.stands_for(both.specials.parts(number), number)), number
    for test in (g.eq(a, b), g.eq(a, word), g.eq(selected, b), g.sign_bit(a), g.sign_bit(selected)):
        both = given(test)
        assert both.proves(both.truth(both.specials.bits(test)) == both.ieee.truth(test)), test
    both = given(a)
    assert both.proves(both.spelt(both.specials.bits(a)).is_(*both.ieee.float(a)))


@pytest.mark.parametrize(
    ("name", "mistake", "op"),
    [
        (
            "_overflows",
            lambda exact, _: f.flt(exact.like(FORMATS[exact.width].largest), f.fabs(exact)),
            "fconvert",
        ),
        ("_equal", lambda a, b: a.finite & b.finite & f.feq(a.real, b.real), "feq"),
        ("_equal", lambda a, b: g.FALSE, "fmin"),
    ],
)
def test_a_wrong_reading_fails_its_proof(monkeypatch, name, mistake, op):
    monkeypatch.setattr(specials, name, mistake)
    assert not is_read_right(applications(op, 32)[0], ordinary=False)


def test_no_fact_over_the_reals_rules_out_a_nan():
    x = g.var("x", 32)
    is_rare = g.eq(x * 0x12345, 0x7FC12345 * 0x12345)
    goal = ~is_rare | ~f.is_nan(x) | f.flt(x, f.fround(x, DOWN))
    assert not decide_over_reals(goal, frozenset(), Budget(1)).proved


@pytest.mark.parametrize("width", FORMATS)
def test_a_word_that_is_rounded_may_be_a_nan(width):
    floor = f.fround(g.var("x", width) + g.var("y", width), DOWN)
    is_a_number = f.flt(floor, f.number(1, width)) | f.flt(f.number(0.5, width), floor)
    assert not prove_briefly(is_a_number, Budget(60)).proved
    assert prove_briefly(is_a_number | f.is_nan(floor), Budget(60)).proved


@pytest.mark.parametrize(
    ("opcode", "verdicts"), [("ffloor", {"refuted"}), ("ffloor(contract)", {"refuted", "unknown"})]
)
def test_a_rule_that_fails_only_on_a_rare_nan_is_not_proved(opcode, verdicts):
    floor = (opcode, ("iadd", "a", "b"))
    is_rare = ("ieq", ("ixor", ("imul", "a@32", 3), "b"), 0x12345)
    rule = (("iand", is_rare, ("inot", ("ior", ("flt", floor, 1.0), ("flt", 0.5, floor)))), False)
    (result,) = verirules.verify(verirules.parse(repr(rule)), modes=["ieee"], jobs=1, cache=False).results
    assert result.verdict in verdicts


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
