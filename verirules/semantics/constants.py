"""Under `~`, a constant of the replacement may be the correctly rounded value of the one that is needed."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice, product

from ..opcodes.context import FloatMode
from ..rules.pattern import expressions
from ..solve.reals.values import nearest_bits, real_values
from ..terms.floats import fadd, fconvert, fdiv, fmul, fneg, fsqrt, function, number
from ..terms.formats import FORMATS, REAL
from ..terms.graph import Term
from ..terms.specials import Specials
from ..terms.walk import substitute, variables
from .guarantees import built_bits
from .instances import Instance, float_nodes
from .lowering import Reading
from .search import SearchSide

_MAX_SEEDS, _MAX_PER_CONSTANT, _MAX_COMBINATIONS = 12, 3, 16


def _value(term: Term) -> object:
    (value,) = real_values([term], {})
    return Fraction(FORMATS[term.width].decode(value)) if isinstance(value, int) else value


def _seeds(instance: Instance, size: int) -> list[Term]:
    """The search's literals, and what its nodes come to when every input is one, or zero."""
    rule, floats = instance.rule, float_nodes(instance.rule, instance.sizing)
    search = SearchSide(instance, FloatMode(), None, Reading(frozenset(expressions(rule.search))))
    search.value(rule.search, 0)
    numbers = Specials(ordinary=True)
    found: dict[object, Term] = {Fraction(1): number(1, size)}
    for fill, ((node, _), value) in product((1, 0), search.values.items()):
        if node in floats and value.number.width in FORMATS:
            inputs = {
                x: number(fill, x.width) if x.width in FORMATS else x.like(0) for x in variables(value.number)
            }
            term = fconvert(numbers.parts(substitute(value.number, inputs)).real, size, REAL)
            if (real := _value(term)) is not None and real != 0:
                found.setdefault(real if isinstance(real, Fraction) else term, term)
    return list(found.values())[:_MAX_SEEDS]


def _derived(seeds: list[Term]) -> Iterator[Term]:
    one = seeds[0]
    for a in seeds:
        root = fsqrt(a, REAL)
        yield from (a, fdiv(one, a, REAL), root, fdiv(one, root, REAL))
        yield from (function(name, a, rounding=REAL) for name in ("log2", "exp2"))
        yield fdiv(one, function("log2", a, rounding=REAL), REAL)
    for a, b in product(seeds, repeat=2):
        yield from (fdiv(a, b, REAL), fmul(a, b, REAL), fadd(a, b, REAL), fadd(a, fneg(b), REAL))


def _rounded_to(bits: int, candidates: list[Term]) -> list[Term]:
    """Those of the candidates and their negations that are not this float, but round to it."""
    found: dict[str, Term] = {}
    for term in candidates:
        form, value = FORMATS[term.width], _value(term)
        if value is None or nearest_bits(value, term.width) & ~form.sign != bits & ~form.sign:
            continue
        signed = term if nearest_bits(value, term.width) == bits else fneg(term)
        if _value(signed) != Fraction(form.decode(bits)):
            found.setdefault(str(_value(signed)), signed)
    return list(found.values())[:_MAX_PER_CONSTANT]


def with_guesses(instance: Instance, reading: Reading) -> list[Reading]:
    """Guesses at the real numbers that the constants stand for. Any that makes the identity hold will do."""
    floats, offers = float_nodes(instance.rule, instance.sizing), {}
    for node in reading.constants:
        if node in floats and (size := instance.sizing[node]) in FORMATS:
            bits = built_bits(node, size)
            if FORMATS[size].is_finite(bits):
                offers[node] = [*_rounded_to(bits, list(_derived(_seeds(instance, size)))), None]
    guesses = (terms for terms in product(*offers.values()) if any(term is not None for term in terms))
    return [
        reading._replace(constants=dict(zip(offers, terms, strict=True)))
        for terms in islice(guesses, _MAX_COMBINATIONS)
    ]
