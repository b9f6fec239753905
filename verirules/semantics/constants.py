"""Under `~`, a constant of the replacement may be the correctly rounded value of the one that is needed."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, lru_cache, partial
from itertools import islice, product

from ..opcodes.context import FloatMode
from ..rules.pattern import expressions
from ..solve.reals.values import Real, nearest_bits, real_values
from ..terms.floats import fadd, fconvert, fdiv, fmul, fneg, fsqrt, function, number
from ..terms.formats import FORMATS, REAL
from ..terms.graph import Term
from ..terms.specials import Specials
from ..terms.walk import substitute, variables
from .guarantees import built_bits, float_nodes
from .instances import Instance
from .lowering import Reading
from .search import SearchSide

_MAX_SEEDS, _MAX_PER_CONSTANT, _MAX_COMBINATIONS = 12, 3, 16


def _value(term: Term) -> Real:
    (value,) = real_values([term], {})
    return Fraction(FORMATS[term.width].decode(value)) if isinstance(value, int) else value


def _seeds(instance: Instance, size: int) -> tuple[Term, ...]:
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
    return tuple(found.values())[:_MAX_SEEDS]


def _derived(seeds: tuple[Term, ...]) -> Iterator[Term]:
    one = seeds[0]
    for a in seeds:
        root = fsqrt(a, REAL)
        yield from (a, fdiv(one, a, REAL), root, fdiv(one, root, REAL))
        yield from (function(name, a, rounding=REAL) for name in ("log2", "exp2"))
        yield fdiv(one, function("log2", a, rounding=REAL), REAL)
    for a, b in product(seeds, repeat=2):
        yield from (fdiv(a, b, REAL), fmul(a, b, REAL), fadd(a, b, REAL), fadd(a, fneg(b), REAL))


@lru_cache(maxsize=64)
def _by_nearest_float(seeds: tuple[Term, ...]) -> dict[int, dict[str, Term]]:
    """The magnitudes derived from the seeds that are not floats, by the float nearest to each."""
    found: dict[int, dict[str, Term]] = defaultdict(dict)
    for term in _derived(seeds):
        form, value = FORMATS[term.width], _value(term)
        bits = form.nan if value is None else nearest_bits(value, term.width)
        if form.is_finite(bits) and not (isinstance(value, Fraction) and value == form.decode(bits)):
            found[bits & ~form.sign].setdefault(str(abs(value)), fneg(term) if bits & form.sign else term)
    return found


def _rounded_to(bits: int, seeds: tuple[Term, ...]) -> list[Term]:
    sign = FORMATS[seeds[0].width].sign
    positive = islice(_by_nearest_float(seeds).get(bits & ~sign, {}).values(), _MAX_PER_CONSTANT)
    return [fneg(term) if bits & sign else term for term in positive]


def with_guesses(instance: Instance, reading: Reading) -> list[Reading]:
    """Guesses at the real numbers that the constants stand for. Any that makes the identity hold will do."""
    floats, offers = float_nodes(instance.rule, instance.sizing), {}
    seeds = cache(partial(_seeds, instance))
    for node in reading.constants:
        if node in floats and (size := instance.sizing[node]) in FORMATS:
            bits = built_bits(node, size)
            if FORMATS[size].is_finite(bits):
                offers[node] = [*_rounded_to(bits, seeds(size)), None]
    guesses = (terms for terms in product(*offers.values()) if any(term is not None for term in terms))
    return [
        reading._replace(constants=dict(zip(offers, terms, strict=True)))
        for terms in islice(guesses, _MAX_COMBINATIONS)
    ]
