"""Lemmas about real functions that Z3's arithmetic does not have: roots, powers, logarithms, rounding."""

from itertools import combinations, product

from ...terms.floats import (
    FLOAT_RESULT,
    FUNCTIONS,
    fabs,
    fadd,
    fconvert,
    feq,
    flt,
    fmul,
    fneg,
    from_integer,
    function,
    is_rounded,
    number,
)
from ...terms.formats import FORMATS, REAL
from ...terms.graph import Term, all_of, implies, node, var
from ...terms.real_domain import undefined_at
from ...terms.walk import rebuild, substitute, subterms, transform
from .cases import DIRECTIONS, conversions, float_operation, float_operations, one_of, two_of
from .schema import Claims, Fact, Facts, Operation, lemma

_MAX_WHOLES = 5
_UNKNOWN_TO_Z3 = ("fsqrt", *sorted(FUNCTIONS))
_ROUNDED = [
    *float_operations("fadd", "fmul", "fdiv", "ffma", "fsqrt", "fscale", "from_int", "from_uint"),
    *(shape for shape in conversions() if shape.width < shape.operands[0]),
]


def fle(a: Term, b: Term) -> Term:
    return ~flt(b, a)  # no real number is a NaN


def _equal(a: Term, b: Term) -> Term:
    b = fconvert(b, a.width, REAL)
    return fle(a, b) & fle(b, a)


def without_scaling(goal: Term) -> Term:
    def build(term: Term, args: tuple[Term, ...]) -> Term:
        if term.op != "fscale" or term.param != REAL:
            return rebuild(term, args)
        exponent = from_integer(args[1], term.width, True, REAL)
        return fmul(args[0], function("exp2", exponent, rounding=REAL), REAL)

    return transform(goal, build)


def without_classes(goal: Term) -> Term:
    """Whether a word is a NaN or infinite becomes an unknown, of which no fact can speak.

    Facts over the reals take nothing for a NaN, and may say so: `feq(x, x)` simplifies to "x is no NaN".
    """
    tests = [x for x in subterms(goal) if x.op in ("is_nan", "is_inf") and x.args[0].op not in FLOAT_RESULT]
    return substitute(goal, {test: var(f"?class{index}", 1) for index, test in enumerate(tests)})


def _unrounded(term: Term) -> Term:
    return node(term.op, term.width, term.args, REAL)


def _real(*ops: str) -> list[Operation]:
    return float_operations(*ops, roundings=[REAL])


@lemma(one_of(_real(*_UNKNOWN_TO_Z3)), over_reals=True)
def _function(r: Term) -> Claims:
    x, zero, one = r.args[0], number(0, r.width), number(1, r.width)
    if r.op == "fsqrt":
        yield fle(zero, r) & implies(fle(zero, x), feq(fmul(r, r, REAL), x))
    elif r.op == "exp2":
        yield flt(zero, r) & implies(fle(x, zero), fle(r, one)) & implies(fle(zero, x), fle(one, r))
        form = FORMATS[r.width]
        largest, overflow = r.like(form.largest), form.bias + 1
        yield implies(fle(number(overflow, r.width), x), flt(largest, r))
        yield implies(fle(x, number(-overflow, r.width)), flt(fmul(r, largest, REAL), one))
    elif r.op == "log2":
        yield implies(flt(zero, x), ~(flt(x, one) ^ flt(r, zero)) & ~(flt(one, x) ^ flt(zero, r)))
    elif r.op == "pow":
        yield implies(flt(zero, x), flt(zero, r))
        yield implies(feq(x, zero) & flt(zero, r.args[1]), feq(r, zero))
    elif r.op in ("sin", "cos", "tanh"):
        yield fle(fabs(r), one)


@lemma(
    (
        (float_operation(op, first, REAL), float_operation(op, second, REAL))
        for op, first, second in product(_UNKNOWN_TO_Z3, FORMATS, FORMATS)
    ),
    over_reals=True,
)
def _functions(r: Term, s: Term) -> Claims:
    yield implies(all_of(map(_equal, r.args, s.args)), _equal(r, s))
    if r.op in ("exp2", "log2") and r.width == s.width:
        (x,), (y,) = r.args, s.args
        defined = ~(undefined_at(r) | undefined_at(s))
        yield implies(defined, ~(flt(x, y) ^ flt(r, s)) & ~(flt(y, x) ^ flt(s, r)))
        if r.op == "exp2":
            yield implies(feq(x, fneg(y)), feq(fmul(r, s, REAL), number(1, r.width)))


@lemma(two_of(float_operations(*sorted(FUNCTIONS))), over_reals=True)
def _rounded_functions(r: Term, s: Term) -> Claims:
    yield implies(all_of(map(feq, r.args, s.args)), feq(r, s))


def _wholes(width: int) -> list[Operation]:
    return [float_operation("fround", width, direction) for direction in DIRECTIONS]


def _equal_or_apart(a: Term, b: Term) -> Term:
    one = number(1, a.width)
    return feq(a, b) | fle(fadd(a, one, REAL), b) | fle(fadd(b, one, REAL), a)


@lemma((case for width in FORMATS for case in product(_wholes(width), repeat=2)), over_reals=True)
def _two_wholes(m: Term, n: Term) -> Claims:
    """Z3 can search for ever among unbounded integers for what this and the next say outright."""
    yield _equal_or_apart(m, n)


@lemma((case for width in FORMATS for case in product(_wholes(width), repeat=3)), over_reals=True)
def _three_wholes(m: Term, n: Term, k: Term) -> Claims:
    yield _equal_or_apart(m, fadd(n, k, REAL))


def _keeps_order(r: Term, exact: Term, rounded: Term) -> Term:
    return implies(fle(_unrounded(r), exact), fle(r, rounded)) & implies(
        fle(exact, _unrounded(r)), fle(rounded, r)
    )


@lemma(one_of(_ROUNDED), over_reals=True)
def _rounding_keeps_sign(r: Term) -> Claims:
    yield _keeps_order(r, r.like(0), r.like(0))


@lemma(
    ((r, s) for r, s in product(_ROUNDED, repeat=2) if (r.width, r.param) == (s.width, s.param)),
    over_reals=True,
)
def _rounding_keeps_order(r: Term, s: Term) -> Claims:
    yield _keeps_order(r, _unrounded(s), s)


def _about_functions(terms: list[Term]) -> Facts:
    functions = [term for term in terms if term.op in _UNKNOWN_TO_Z3]
    for r in functions:
        yield from _function(r)
    for r, s in combinations(functions, 2):
        yield from _functions(r, s)
        yield from _rounded_functions(r, s)


def _about_wholes(terms: list[Term]) -> Facts:
    wholes = [term for term in terms if term.op == "fround"][:_MAX_WHOLES]
    for m, n in product(wholes, repeat=2):
        yield from _two_wholes(m, n)
        for k in wholes:
            yield from _three_wholes(m, n, k)


def _about_rounding(rounded: list[Term]) -> Facts:
    for r in rounded:
        yield from _rounding_keeps_sign(r)
    for r, s in combinations(rounded, 2):
        yield from _rounding_keeps_order(r, s)


def facts(goal: Term) -> Term:
    """For a goal `without_classes`."""
    rounded = list(filter(is_rounded, subterms(goal)))
    terms = subterms(goal, *map(_unrounded, rounded))
    found: list[Fact] = [*_about_functions(terms), *_about_wholes(terms), *_about_rounding(rounded)]
    return all_of(found)
