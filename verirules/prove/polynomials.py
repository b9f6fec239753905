"""Merging subterms that are the same polynomial: modulo 2^n for integers, over the reals for REAL floats."""

from fractions import Fraction

from ..terms.floats import is_rounded, literal
from ..terms.formats import FORMATS, REAL
from ..terms.graph import Term, const, node
from ..terms.walk import rebuild, transform

Coefficient = int | Fraction
# A monomial is a set of (atom, power). A one-bit atom stands for 0 or 1, so its power is always 1.
Monomial = frozenset[tuple[Term, int]]
Polynomial = dict[Monomial, Coefficient]

MAX_PRODUCT_SIZE = 4096
_ONE: Monomial = frozenset()


class _TooLarge(Exception):
    pass


def _atom(term: Term) -> Polynomial:
    return {frozenset([(term, 1)]): 1}


def _add(a: Polynomial, b: Polynomial, scale: int = 1) -> Polynomial:
    total = dict(a)
    for monomial, coefficient in b.items():
        total[monomial] = total.get(monomial, 0) + scale * coefficient
    return total


def _multiply(a: Polynomial, b: Polynomial) -> Polynomial:
    if len(a) * len(b) > MAX_PRODUCT_SIZE:
        raise _TooLarge
    product: Polynomial = {}
    for left, left_coefficient in a.items():
        for right, right_coefficient in b.items():
            powers = dict(left)
            for atom, power in right:
                powers[atom] = 1 if atom.width == 1 else powers.get(atom, 0) + power
            monomial = frozenset(powers.items())
            product[monomial] = product.get(monomial, 0) + left_coefficient * right_coefficient
    return product


class _Ring:
    """Polynomials of terms, and the first term seen for each polynomial."""

    def __init__(self) -> None:
        self.known: dict[Term, Polynomial] = {}
        self.first: dict[object, Term] = {}

    def combine(self, term: Term) -> Polynomial | None:
        raise NotImplementedError

    def reduce(self, polynomial: Polynomial, width: int) -> Polynomial:
        return {monomial: coefficient for monomial, coefficient in polynomial.items() if coefficient}

    def key(self, term: Term) -> object:
        return term.width, frozenset(self.of(term).items())

    def of(self, term: Term) -> Polynomial:
        if term not in self.known:
            try:
                polynomial = self.combine(term)
                if polynomial is None and term.op == "ite":
                    condition, yes, no = term.args
                    difference = self.reduce(_add(self.of(yes), self.of(no), -1), term.width)
                    polynomial = _add(self.of(no), _multiply(_atom(condition), difference))
            except _TooLarge:
                polynomial = None
            self.known[term] = self.reduce(_atom(term) if polynomial is None else polynomial, term.width)
        return self.known[term]

    def representative(self, term: Term) -> Term:
        return term if term.width == 1 else self.first.setdefault(self.key(term), term)


class _Integers(_Ring):
    def reduce(self, polynomial: Polynomial, width: int) -> Polynomial:
        return super().reduce(
            {monomial: value % (1 << width) for monomial, value in polynomial.items()}, width
        )

    def combine(self, term: Term) -> Polynomial | None:
        args = term.args
        match term.op:
            case "const":
                return {_ONE: term.param}
            case "add":
                return _add(self.of(args[0]), self.of(args[1]))
            case "mul":
                return _multiply(self.of(args[0]), self.of(args[1]))
            case "neg" | "not":
                return _add({_ONE: -(term.op == "not")}, self.of(args[0]), -1)
            case "shl" if args[0].value != 1:
                return _multiply(self.of(args[0]), self.of(const(1, term.width) << args[1]))
        return None

    def representative(self, term: Term) -> Term:
        if term.width > 1 and set(self.of(term)) <= {_ONE}:
            return const(int(self.of(term).get(_ONE, 0)), term.width)
        return super().representative(term)


class _Reals(_Ring):
    def combine(self, term: Term) -> Polynomial | None:
        if term.value is not None and term.width in FORMATS and FORMATS[term.width].is_finite(term.value):
            return {_ONE: Fraction(literal(term) or 0)}
        args = term.args
        match term.op, term.param == REAL:
            case ("canonical" | "fconvert", _) if not is_rounded(term):
                return self.of(args[0])
            case "fneg", _:
                return _add({}, self.of(args[0]), -1)
            case "fadd", True:
                return _add(self.of(args[0]), self.of(args[1]))
            case "fmul", True:
                return _multiply(self.of(args[0]), self.of(args[1]))
            case "ffma", True:
                return _add(_multiply(self.of(args[0]), self.of(args[1])), self.of(args[2]))
            case "fdiv", True:
                return _multiply(self.of(args[0]), _atom(node("reciprocal", term.width, args[1:])))
        return None


def merge_equal_integers(goal: Term) -> Term:
    ring = _Integers()
    return transform(goal, lambda term, args: ring.representative(rebuild(term, args)))


def merge_equal_reals(goal: Term) -> Term:
    """Float comparisons whose two sides are the same polynomial are settled."""
    ring = _Reals()

    def build(term: Term, args: tuple[Term, ...]) -> Term:
        if term.op in ("feq", "flt") and ring.of(args[0]) == ring.of(args[1]):
            return const(term.op == "feq", 1)
        term = rebuild(term, args)
        if term.param != REAL:
            return term
        if term.op == "fconvert" and term.args[0].op == "fconvert" and not is_rounded(term.args[0]):
            return build(term, term.args[0].args)
        return ring.representative(term)

    return transform(goal, build)


def real_polynomial_up_to_sign(term: Term) -> object:
    polynomial = _Reals().of(term)
    return frozenset(frozenset(_add({}, polynomial, sign).items()) for sign in (1, -1))
