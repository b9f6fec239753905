"""Facts about real functions that Z3's arithmetic does not have: roots, powers, logarithms, rounding."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, product
from typing import Any

from ...terms.floats import (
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
    literal,
    number,
)
from ...terms.formats import FORMATS, REAL
from ...terms.graph import Term, all_of, implies, node
from ...terms.real_domain import undefined_at
from ...terms.walk import rebuild, subterms, transform

_MAX_WHOLES = 5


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


def _unrounded(term: Term) -> Term:
    return node(term.op, term.width, term.args, REAL)


def _facts_about(r: Term) -> Iterator[Term]:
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


def _between_whole_numbers(wholes: list[Term]) -> Iterator[Term]:
    """Z3 can search for ever among unbounded integers for what these say outright."""
    for m, n in product(wholes[:_MAX_WHOLES], repeat=2):
        for k in [n.like(0), *wholes[:_MAX_WHOLES]]:
            if m.width == n.width == k.width:
                total, one = fadd(n, k, REAL), number(1, m.width)
                yield feq(m, total) | fle(fadd(m, one, REAL), total) | fle(fadd(total, one, REAL), m)


def facts(goal: Term) -> Term:
    rounded = list(filter(is_rounded, subterms(goal)))
    functions = [
        term for term in subterms(goal, *map(_unrounded, rounded)) if term.op in FUNCTIONS | {"fsqrt"}
    ]
    functions = [term for term in functions if term.param == REAL]
    found = [fact for term in functions for fact in _facts_about(term)]
    for r, s in combinations(functions, 2):
        if r.op == s.op:
            found.append(implies(all_of(map(_equal, r.args, s.args)), _equal(r, s)))
        if r.op == s.op and r.op in ("exp2", "log2") and r.width == s.width:
            (x,), (y,) = r.args, s.args
            defined = ~(undefined_at(r) | undefined_at(s))
            found.append(implies(defined, ~(flt(x, y) ^ flt(r, s)) & ~(flt(y, x) ^ flt(s, r))))
        if r.op == s.op == "exp2" and r.width == s.width:
            opposite = feq(r.args[0], fneg(s.args[0]))
            found.append(implies(opposite, feq(fmul(r, s, REAL), number(1, r.width))))
    found += _between_whole_numbers([term for term in subterms(goal) if term.op == "fround"])
    for r, s in combinations([term for term in rounded if term.op in FUNCTIONS], 2):
        if (r.op, r.width) == (s.op, s.width):
            found.append(implies(all_of(map(feq, r.args, s.args)), feq(r, s)))
    rounded = [term for term in rounded if term.op not in FUNCTIONS]
    for r in rounded:  # rounding keeps order, whichever way it goes
        zero = number(0, r.width)
        same_way = [(s, _unrounded(s)) for s in rounded if (s.width, s.param) == (r.width, r.param)]
        for s, exact in [(zero, zero), *same_way]:
            found.append(
                implies(fle(_unrounded(r), exact), fle(r, s)) & implies(fle(exact, _unrounded(r)), fle(s, r))
            )
    return all_of(found)


class _Algebra:
    """Terms as SymPy expressions. What SymPy has no form for is a symbol."""

    def __init__(self, equation: Term) -> None:
        import sympy

        two = sympy.log(2)
        self.forms: dict[str, Any] = {
            "canonical": lambda a: a,
            "fconvert": lambda a: a,
            "fneg": lambda a: -a,
            "fabs": sympy.Abs,
            "fadd": sympy.Add,
            "fmul": sympy.Mul,
            "fdiv": lambda a, b: a / b,
            "ffma": lambda a, b, c: a * b + c,
            "fsqrt": sympy.sqrt,
            "exp2": lambda a: sympy.exp(a * two),
            "log2": lambda a: sympy.log(a) / two,
            "pow": lambda a, b: sympy.exp(b * sympy.log(a)),
            "sin": sympy.sin,
            "cos": sympy.cos,
            "tanh": sympy.tanh,
        }
        self.positive: dict[Term, None] = {}
        self.parts: dict[Term, Any] = {}
        for side in equation.args:
            self._find_positive(side, False)

    def _has_form(self, term: Term) -> bool:
        return term.op in self.forms and term.param in (0, REAL)

    def _find_positive(self, term: Term, under_logarithm: bool) -> None:
        if self._has_form(term):
            for index, arg in enumerate(term.args):
                is_base = term.op in ("log2", "fsqrt", "pow") and index == 0
                resets = term.op in FUNCTIONS or term.op == "fabs"
                self._find_positive(arg, is_base or (under_logarithm and not resets))
        elif under_logarithm and term.value is None:
            self.positive[term] = None

    def of(self, term: Term) -> Any:
        import sympy

        if term not in self.parts:
            if self._has_form(term):
                self.parts[term] = self.forms[term.op](*map(self.of, term.args))
            elif term.value is not None and FORMATS[term.width].is_finite(term.value):
                self.parts[term] = sympy.Rational(literal(term))
            else:
                kind = "positive" if term in self.positive else "real"
                self.parts[term] = sympy.Symbol(f"x{len(self.parts)}", **{kind: True})
        return self.parts[term]


@cache
def _is_zero(difference: Any) -> bool:
    import sympy

    return bool(sympy.expand(difference) == 0 or sympy.simplify(difference) == 0)


def identities(goal: Term) -> Term:
    """The goal's equations that SymPy shows, each under the conditions that it relied on."""
    found = []
    for equation in subterms(goal):
        if equation.op == "feq" and any(term.op in FUNCTIONS for term in subterms(equation)):
            algebra = _Algebra(equation)
            if _is_zero(algebra.of(equation.args[0]) - algebra.of(equation.args[1])):
                defined = all_of(~undefined_at(term) for term in algebra.parts)
                positive = all_of(flt(term.like(0), term) for term in algebra.positive)
                found.append(implies(defined & positive, equation))
    return all_of(found)
