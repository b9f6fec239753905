"""What the proofs assume: the axioms against MPFR, and the readings against the evaluator."""

import inspect
import random
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations, product

import gmpy2
import numpy as np
import pytest
from gmpy2 import mpq
from support.proofs import axioms, remainders
from support.proofs.claims import COMPARISONS, SAME_WIDTH, Claim
from support.proofs.digits import DigitReading
from support.proofs.floats import FloatReading
from support.proofs.formats import PARAMETERS, proportions
from support.proofs.integers import BitReading, IntegerReading
from support.proofs.lemmas import every_lemma
from support.proofs.powers import PowerReading, asks_for_a_power_of_two
from support.proofs.reals import RealReading

from verirules.solve import sampling
from verirules.solve.lemmas.cases import DIRECTIONS, MODES, float_operation
from verirules.solve.lemmas.schema import general
from verirules.solve.reals.values import real_values
from verirules.terms import floats as f
from verirules.terms import graph as g
from verirules.terms.evaluate import value_of
from verirules.terms.formats import FORMATS, REAL
from verirules.terms.rewriting import as_written
from verirules.terms.walk import subterms, variables

MPFR_WAYS = dict(zip(axioms.WAYS, (gmpy2.RoundToZero, gmpy2.RoundToNearest, gmpy2.RoundUp), strict=True))
SMALL = [(2, 2), (2, 4), (3, 3)]


def on_arrays(function, kind):
    each = np.frompyfunc(cache(function), 1, 1)
    return lambda x: np.asarray(each(x), kind)


def has_digits(count, x):
    return x == 0 or (x > 0 and x.denominator.bit_count() == 1 and gmpy2.remove(x.numerator, 2)[0] < 2**count)


def digits(count, x):
    return on_arrays(lambda value: has_digits(count, mpq(value)), bool)(x)


class Mpfr:
    """A format whose floats are as IEEE 754 defines them, and that MPFR rounds into."""

    def __init__(self, precision, greatest):
        self.precision, self.greatest = precision, greatest
        vars(self).update({name: mpq(x) for name, x in proportions(precision, greatest).items()})
        self.infinity = 3 * self.largest
        self.holds = on_arrays(lambda x: self._holds(mpq(x)), bool)
        self._rounders = {way: on_arrays(lambda x, way=way: self._round(way, x), object) for way in MPFR_WAYS}

    def _holds(self, x):
        return has_digits(self.precision, x) and x <= self.largest and (x / self.tiny).denominator == 1

    def _round(self, way, x):
        least = 3 - self.greatest - self.precision
        context = gmpy2.context(
            precision=self.precision, emin=least, emax=self.greatest + 1, subnormalize=True
        )
        context.round = MPFR_WAYS[way]
        result = context.div(gmpy2.mpfr(x.numerator, 5000), gmpy2.mpfr(x.denominator, 5000))
        return self.infinity if gmpy2.is_infinite(result) else mpq(result)

    def round(self, way, x):
        return self._rounders[way](x)

    def after(self, x):
        """The next float, were there no largest one."""
        exponent = x.numerator.bit_length() - x.denominator.bit_length()
        return x + max(self.tiny, 2 * self.epsilon * mpq(2) ** exponent) if x else self.tiny

    def midpoint(self, x, y):
        return on_arrays(lambda low: (low + self.after(low)) / 2, object)(self.round(axioms.NEAREST, x))

    def floats(self):
        """All of a small format. Of another, the edges and some at random."""
        if (self.precision, self.greatest) in SMALL:
            return [
                n * self.tiny for n in range(int(self.largest / self.tiny) + 1) if self._holds(n * self.tiny)
            ]
        dice, top = random.Random(0), 1 / self.epsilon
        edges = [
            mpq(0),
            self.tiny,
            self.normal - self.tiny,
            self.normal,
            1 - self.epsilon,
            mpq(1),
            top - 1,
            top,
        ]
        scales = [self.tiny, 4 * self.tiny, self.epsilon, mpq(1, 4), mpq(8), self.reciprocal_of_normal / top]
        return [*edges, self.largest, *(dice.getrandbits(self.precision) * scale for scale in 2 * scales)]

    def numbers(self):
        """Floats, midpoints, numbers on each side of those, and some that overflow."""
        steps = (0, mpq(1, 3), mpq(1, 2), mpq(5, 8), 1)
        near = {x + (self.after(x) - x) * step for x in self.floats() for step in steps}
        return np.array(sorted(near | {2 * self.largest, self.infinity, 2 * self.infinity}), object)


def instances(form):
    """Each axiom about one format, on all its numbers and pairs of them."""
    x = form.numbers()
    column = x[:, np.newaxis]
    wholes = np.array(sorted({mpq(int(value) + step) for value in x for step in (0, 1)}), object)
    yield axioms.extent, (form, x)
    yield axioms.spacing, (form, column, x)
    yield axioms.whole_numbers, (form, wholes, column)
    yield axioms.rounding_direction, (form, x)
    yield axioms.nearest_overflows, (form, x)
    for way in axioms.WAYS:
        yield axioms.rounding_gives_a_float, (form, way, x)
        yield axioms.rounding_passes_no_float, (form, way, column, x)
        yield axioms.rounding_keeps_order, (form, way, column, x)
    yield axioms.significant_digits, (form, digits, x)
    yield axioms.nearest_is_close, (form, x)
    yield axioms.inward_is_close, (form, x)
    yield axioms.nearest_changes_at_midpoints, (form, digits, column, x)
    factors = [form.tiny, form.normal, *map(mpq, ("1/4", "1/2", 1, 2, 3, 8)), form.reciprocal_of_normal]
    k = np.array(factors, object)[:, np.newaxis]
    yield axioms.scaling_keeps_digits, (form, digits, np.multiply, k, x)
    for way in axioms.WAYS:
        yield axioms.scaling_keeps_rounding, (form, digits, np.multiply, way, k, x)
    yield axioms.small_sums_are_exact, (form, column, np.concatenate([x, -x]))
    yield axioms.small_multiples_are_exact, (form, np.multiply, column, wholes, True)


def other_instances():
    formats = [Mpfr(*PARAMETERS[width]) for width in FORMATS]
    for form in formats:
        yield axioms.landmarks, (form,)
    for narrow, wide in combinations(formats, 2):
        yield axioms.nesting, (narrow, wide, narrow.numbers())
    x = np.array([mpq(n, 4) for n in range(-18, 19)], object)
    a, b = x[:, np.newaxis], x[:, np.newaxis, np.newaxis]
    for m, n in product((1, 2, 3), repeat=2):
        yield axioms.more_digits, (digits, m, m + n - 1, abs(x))
        yield axioms.digits_of_a_product, (digits, m, abs(a), n, abs(x))
        yield axioms.short_numbers_cancel_or_leave_a_digit, (digits, [(m, a), (n, x)])
    yield axioms.short_numbers_cancel_or_leave_a_digit, (digits, [(2, a), (2, b), (3, x)])


@pytest.mark.parametrize("parameters", [*SMALL, *PARAMETERS.values()], ids=str)
def test_axioms_hold_for_mpfr(parameters):
    for axiom, arguments in instances(Mpfr(*parameters)):
        assert np.all(axiom(*arguments)), axiom.__name__


def test_axioms_about_digits_and_several_formats():
    for axiom, arguments in other_instances():
        assert np.all(axiom(*arguments)), axiom.__name__


def test_no_axiom_goes_unchecked():
    checked = {axiom for axiom, _ in [*instances(Mpfr(*SMALL[0])), *other_instances()]}
    assert checked == {x for x in vars(axioms).values() if getattr(x, "__module__", "") == axioms.__name__}


def test_the_check_notices_a_format_that_rounds_badly():
    form = Mpfr(3, 3)
    form._rounders[axioms.NEAREST] = form._rounders[axioms.OUTWARD]
    failed = {axiom.__name__ for axiom, arguments in instances(form) if not np.all(axiom(*arguments))}
    about_nearest = {"nearest_is_close", "nearest_changes_at_midpoints", "nearest_overflows"}
    assert failed == {"rounding_direction", *about_nearest}


@pytest.mark.parametrize("width", FORMATS)
def test_the_landmarks_are_those_of_the_format(width):
    form, expected = FORMATS[width], proportions(*PARAMETERS[width])
    for name, bits in (("tiny", 1), ("normal", form.smallest_normal), ("largest", form.largest)):
        assert Fraction(form.decode(bits)) == expected[name]


@pytest.mark.parametrize("theorem", [remainders.unique, *remainders.THEOREMS])
def test_theorems_about_remainders(theorem):
    reading = IntegerReading(Claim(g.TRUE))
    unknowns = [reading.script.declare("Int") for _ in list(inspect.signature(theorem).parameters)[1:]]
    statement, steps = (
        (theorem(reading, *unknowns), []) if theorem is remainders.unique else theorem(reading, *unknowns)
    )
    reading.script.assume(*[remainders.unique(reading, *step) for step in steps])
    assert reading.script.proves(statement, products=True)
    assert not reading.script.proves(~statement)


def admits(reading, conclusion, premises=(), **options):
    """Whether the reading lets the conclusion be true. It may leave more open than is so, and never less."""
    read = reading(Claim(conclusion, list(premises)), **options)
    return read.script.check(read.read(), options=":arith.nl false") != "unsat"


def float_terms(op, width):
    a, other = g.var("a", width), {16: 32, 32: 16, 64: 32}[width]
    if op in ("to_int", "to_uint"):
        return [g.node(op, 8, (a,))]
    if op in f.FLOAT_TESTS:
        return [
            g.node(op, 1, (a, g.var("b", width)) if op in ("flt", "feq") else (a,), 8 if "fits" in op else 0)
        ]
    if op in ("fmin", "fmax"):
        return [g.node(op, width, (a, g.var("b", width)))]
    if op in ("fconvert", "from_int", "from_uint"):
        return [g.node(op, width, (g.var("a", other),), rounding) for rounding in DIRECTIONS]
    roundings = DIRECTIONS if op == "fround" else MODES if op in f.ROUNDING | f.FUNCTIONS else [0]
    return [general(float_operation(op, width, rounding), "a") for rounding in roundings]


def rows(terms, count):
    for index in range(count):
        term = terms[index % len(terms)]
        model = list(sampling.models(term, count))[index]
        with as_written():
            yield (
                term,
                model,
                g.node(
                    term.op,
                    term.width,
                    tuple(g.const(model[x.param], x.width) for x in term.args),
                    term.param,
                ),
            )


@pytest.mark.parametrize("op", sorted(f.FLOAT_OPERATIONS))
def test_the_float_reading_admits_what_the_evaluator_computes(op):
    terms = [term for width in FORMATS for term in float_terms(op, width)]
    for term, model, applied in rows(terms, 12 * len(terms[0].args)):
        with as_written():
            is_right = g.eq(applied, value_of(applied, {}))
        reading = DigitReading if op == "fmul" and term.width == 16 else FloatReading
        assert admits(reading, is_right), (term, model)


@pytest.mark.parametrize(
    "name", [name for name in every_lemma() if "scaling." in name or "_through_wider" in name]
)
def test_the_readings_of_exact_results_admit_any_operands(name):
    lemma, dice = every_lemma()[name], random.Random(0)
    least = min(case[0].width for case in lemma.cases)
    narrowest = [case for case in lemma.cases if case[0].width == least]
    for _ in range(8):
        fact = dice.choice(lemma.statement(dice.choice(narrowest)).facts)
        reading = PowerReading if any(map(asks_for_a_power_of_two, subterms(fact))) else DigitReading
        values = [0, 2**-24, 2**-14, 0.5, -2, 2, 3, 1 / 3, 2**15, float("inf"), float("nan")]
        with as_written():
            given = [g.eq(x, f.number(dice.choice(values), x.width)) for x in variables(fact)]
        assert admits(reading, fact, given), given


@pytest.mark.parametrize("op", sorted(f.FLOAT_RESULT))
def test_the_real_reading_admits_what_the_evaluator_computes(op):
    terms = float_terms(op, 16)
    if op in f.ROUNDING | f.FUNCTIONS:
        terms.append(g.node(op, 16, terms[0].args, REAL))
    compared = 0
    for term, model, applied in rows(terms, 16):
        test = g.node("flt", 1, (applied, f.number(random.Random(compared).choice([0, 0.75, 1, 2]), 16)))
        if (expected := real_values([test], {})[0]) is not None:
            with as_written():
                assert admits(RealReading, g.eq(test, expected)), (term, model)
            compared += 1
    assert compared >= 3


@pytest.mark.parametrize("op", [*SAME_WIDTH, *COMPARISONS, "ite", "extract", "concat", "sext"])
def test_the_integer_readings_admit_what_the_evaluator_computes(op):
    def spelled(value, width):
        bits = [g.const(value >> bit, 1) for bit in reversed(range(width))]
        return reduce(lambda high, low: g.node("concat", high.width + 1, (high, low)), bits)

    dice = random.Random(0)
    widths = {"not": [3], "neg": [3], "extract": [4], "sext": [2], "concat": [1, 2], "ite": [1, 3, 3]}.get(
        op, [3, 3]
    )
    for _ in range(12):
        with as_written():
            operands = tuple(spelled(dice.getrandbits(width), width) for width in widths)
            term = g.node(op, 1 if op in COMPARISONS else 3, operands, 1 if op == "extract" else 0)
            is_right = g.eq(term, spelled(value_of(term, {}), term.width))
        for reading in (IntegerReading, remainders.WholeProductReading):
            assert admits(reading, is_right), (reading, term)
        if op not in ("neg", "add", "mul", "udiv", "urem", *COMPARISONS):  # of these it knows nothing
            read = BitReading(Claim(is_right))
            assert read.script.proves(read.read()) and admits(BitReading, is_right), term
