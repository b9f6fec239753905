"""Lemmas about integer products, quotients and remainders. They hold at every width."""

from collections.abc import Iterator
from itertools import product

from ...terms.counting import lowest_bit
from ...terms.graph import Term, all_of, eq, extract, implies, resize, sign_bit, ult
from ...terms.ordering import absolute
from .cases import integer_operation, one_of, two_of
from .schema import ANY, Claims, Facts, Operand, lemma

OPERATIONS = frozenset({"mul", "udiv", "urem"})
_PRODUCT = integer_operation("mul")
_DIVISIONS = [integer_operation("udiv"), integer_operation("urem")]
_INTEGER = Operand(ANY)


def _size(a: Term, signed: bool) -> Term:
    return absolute(a) if signed else a


def _double_width_product(x: Term, y: Term, signed: bool) -> Term:
    return resize(x, 2 * x.width, signed) * resize(y, 2 * x.width, signed)


@lemma(one_of([_PRODUCT]))
def _product(r: Term) -> Claims:
    for x, y in (r.args, r.args[::-1]):
        yield implies(eq(x, 0), eq(r, 0)) & implies(eq(x, 1), eq(r, y))


@lemma((_INTEGER, _INTEGER, signed) for signed in (False, True))
def _whole_product(x: Term, y: Term, signed: bool) -> Claims:
    if x.width == y.width:
        r = _double_width_product(x, y, signed)
        yield eq(eq(r, 0), eq(x, 0) | eq(y, 0))
        if signed:
            yield eq(r, 0) | eq(sign_bit(r), sign_bit(x) ^ sign_bit(y))


@lemma(one_of(_DIVISIONS))
def _division(r: Term) -> Claims:
    a, b = r.args
    yield implies(eq(b, 0), eq(r, 0)) & ~ult(a, r)
    yield implies(ult(a, b), eq(r, 0 if r.op == "udiv" else a))
    if r.op == "urem":
        yield eq(b, 0) | ult(r, b)


@lemma((division, _INTEGER) for division in _DIVISIONS)
def _by_power_of_two(r: Term, exponent: Term) -> Claims:
    a, b = r.args
    if exponent.width == r.width:
        is_power = ~eq(b, 0) & eq(b, b.like(1) << exponent)
        yield implies(is_power, eq(r, a >> exponent if r.op == "udiv" else a & (b - 1)))


def _halves(r: Term) -> Iterator[tuple[Term, Term, bool]]:
    """A product's factors at half width, if they were extended from it, and whether with their signs."""
    if r.width % 2 == 0:
        x, y = (extract(arg, 0, r.width // 2) for arg in r.args)
        for signed in (False, True):
            if (resize(x, r.width, signed), resize(y, r.width, signed)) == r.args:
                yield x, y, signed


def facts_about(r: Term) -> Facts:
    if r.op == "mul":
        yield from _product(r)
        for x, y, signed in _halves(r):
            yield from _whole_product(x, y, signed)
        return
    yield from _division(r)
    if r.width.bit_count() == 1:
        yield from _by_power_of_two(r, lowest_bit(r.args[1], r.width))


@lemma(product(_DIVISIONS, [_INTEGER], [_INTEGER], (False, True)))
def _dividing_a_product(r: Term, x: Term, y: Term, signed: bool) -> Claims:
    if r.width == x.width == y.width:
        a, b = r.args
        is_dividend = eq(resize(a, 2 * r.width), _size(_double_width_product(x, y, signed), signed))
        exact = is_dividend & eq(b, _size(y, signed)) & ~eq(y, 0)
        yield implies(exact, eq(r, _size(x, signed) if r.op == "udiv" else 0))


@lemma(two_of([_PRODUCT]))
def _products(r: Term, s: Term) -> Claims:
    """The low bits of a product depend on the low bits of its factors only."""
    if r.width <= s.width:
        low = [resize(arg, r.width) for arg in s.args]
        alike = all_of(map(eq, r.args, low)) | all_of(map(eq, r.args, low[::-1]))
        # Said with a shift: the simplifier would turn the low bits of `s` into a product of their own.
        spare = s.width - r.width
        yield implies(alike, eq(resize(r, s.width) << spare, s << spare))


@lemma(two_of(_DIVISIONS))
def _divisions(r: Term, s: Term) -> Claims:
    if r.width <= s.width:
        widened = [resize(arg, s.width) for arg in r.args]
        yield implies(all_of(map(eq, widened, s.args)), eq(resize(r, s.width), s))


def facts_between(r: Term, s: Term) -> Facts:
    if r.op not in OPERATIONS or s.op not in OPERATIONS:
        return
    r, s = sorted((r, s), key=lambda term: (term.op == "mul", term.width))
    if r.op == s.op:
        yield from _products(r, s) if r.op == "mul" else _divisions(r, s)
    elif s.op == "mul":
        for x, y, signed in _halves(s):
            yield from _dividing_a_product(r, x, y, signed)
            yield from _dividing_a_product(r, y, x, signed)
