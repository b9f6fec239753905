"""Equations of real functions that SymPy shows. Unlike lemmas, these rest on SymPy's word alone."""

from functools import cache
from itertools import combinations, islice
from typing import Any

from ...terms.floats import FUNCTIONS, feq, flt, is_rounded, literal
from ...terms.formats import FORMATS, REAL
from ...terms.graph import Term, all_of, implies
from ...terms.real_domain import undefined_at
from ...terms.walk import subterms

_MAX_PAIRS = 40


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

    if sympy.expand(difference) == 0:
        return True
    # To simplify is slow, and one value shows that most differences are not zero.
    symbols = sorted(difference.free_symbols, key=str)
    sample = difference.evalf(subs={x: sympy.Rational(2 + index, 7) for index, x in enumerate(symbols)})
    if sample.is_Float and abs(sample) > 1e-9:
        return False
    return bool(sympy.simplify(difference) == 0)


def _equations(goal: Term) -> list[Term]:
    """The goal's own, and those that would make two roundings, or two multiples of functions, the same."""
    terms = subterms(goal)
    found = [term for term in terms if term.op == "feq"]
    users = [x for x in terms if is_rounded(x) or (x.op == "fmul" and any(y.op in FUNCTIONS for y in x.args))]
    for r, s in islice(combinations(users, 2), _MAX_PAIRS):
        if (r.op, r.param, r.width) == (s.op, s.param, s.width):
            only_r, only_s = ([x for x in a.args if x not in b.args] for a, b in ((r, s), (s, r)))
            if len(only_r) == len(only_s) == 1 and only_r[0].width == only_s[0].width == r.width:
                found.append(feq(*only_r, *only_s))
    return found


def identities(goal: Term) -> Term:
    """The goal's equations that SymPy shows, each under the conditions that it relied on."""
    found = []
    for equation in _equations(goal):
        if equation.op == "feq" and any(term.op in FUNCTIONS for term in subterms(equation)):
            algebra = _Algebra(equation)
            if _is_zero(algebra.of(equation.args[0]) - algebra.of(equation.args[1])):
                defined = all_of(~undefined_at(term) for term in algebra.parts)
                positive = all_of(flt(term.like(0), term) for term in algebra.positive)
                found.append(implies(defined & positive, equation))
    return all_of(found)
