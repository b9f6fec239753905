"""Merging subterms that are the same polynomial: modulo 2^n for integers, over the reals for REAL floats."""

from collections import defaultdict
from fractions import Fraction
from itertools import pairwise

from ..terms.floats import is_rounded, literal
from ..terms.formats import FORMATS, REAL
from ..terms.graph import Term, const, eq, node, udiv
from ..terms.walk import rebuild, subterms, transform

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
        self._known: dict[tuple[Term, int], Polynomial] = {}
        self._first: dict[object, Term] = {}

    def combine(self, term: Term, bits: int) -> Polynomial | None:
        raise NotImplementedError

    def atom(self, term: Term) -> Polynomial:
        return _atom(term)

    def of(self, term: Term, bits: int = 0) -> Polynomial:
        """The term's value, modulo 2^bits unless that is 0."""
        if (term, bits) not in self._known:
            try:
                if term.op == "ite":
                    condition, yes, no = term.args
                    change = {m: c for m, c in _add(self.of(yes, bits), self.of(no, bits), -1).items() if c}
                    found = _add(self.of(no, bits), _multiply(_atom(condition), change))
                else:
                    found = self.atom(term) if (combined := self.combine(term, bits)) is None else combined
            except _TooLarge:
                found = _atom(term)
            reduced = (
                (monomial, value % (1 << bits) if bits else value) for monomial, value in found.items()
            )
            self._known[term, bits] = {monomial: value for monomial, value in reduced if value}
        return self._known[term, bits]

    def representative(self, term: Term, bits: int = 0) -> Term:
        return self._first.setdefault((term.width, frozenset(self.of(term, bits).items())), term)


class _Integers(_Ring):
    """An atom stands for its unsigned value. One that is read in pieces is the sum of those pieces."""

    def __init__(self, goal: Term) -> None:
        super().__init__()
        self._cuts: dict[Term, set[int]] = defaultdict(set)
        for term in subterms(goal):
            if term.op == "extract":
                self._cuts[term.args[0]] |= {term.param, term.param + term.width}

    def atom(self, term: Term) -> Polynomial:
        whole, start = (term.args[0], term.param) if term.op == "extract" else (term, 0)
        end = start + term.width
        cuts = sorted({start, end} | {cut for cut in self._cuts.get(whole, ()) if start < cut < end})
        total: Polynomial = {}
        for low, high in pairwise(cuts):
            piece = whole if high - low == whole.width else node("extract", high - low, (whole,), low)
            total = _add(total, _atom(piece), 1 << (low - start))
        return total

    def _shifted(self, term: Term, count: int, bits: int) -> Polynomial:
        return _add({}, self.of(term, bits - count), 1 << count) if count < bits else {}

    def combine(self, term: Term, bits: int) -> Polynomial | None:
        args = term.args
        if term.value is not None:
            return {_ONE: term.value}
        if term.op == "concat":
            return _add(self.of(args[1], bits), self._shifted(args[0], args[1].width, bits))
        if bits > term.width:  # the wrapping would show
            return None
        match term.op:
            case "add":
                return _add(self.of(args[0], bits), self.of(args[1], bits))
            case "mul":
                return _multiply(self.of(args[0], bits), self.of(args[1], bits))
            case "neg" | "not":
                return _add({_ONE: -(term.op == "not")}, self.of(args[0], bits), -1)
            case "shl" if args[1].value is not None:
                return self._shifted(args[0], args[1].value, bits)
            case "shl" if args[0].value != 1:
                return _multiply(self.of(args[0], bits), self.of(const(1, term.width) << args[1], bits))
            case "urem":  # a - (a / b) * b, or 0 where b is
                quotient, by_zero = self.of(udiv(*args), bits), _atom(eq(args[1], 0))
                rest = _add(self.of(args[0], bits), _multiply(quotient, self.of(args[1], bits)), -1)
                return _add(rest, _multiply(by_zero, self.of(args[0], bits)), -1)
        return None


class _Reals(_Ring):
    def combine(self, term: Term, bits: int) -> Polynomial | None:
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
    ring = _Integers(goal)

    def build(term: Term, args: tuple[Term, ...]) -> Term:
        term = rebuild(term, args)
        if term.width == 1:
            return term
        polynomial = ring.of(term, term.width)
        if polynomial.keys() <= {_ONE}:
            return const(int(polynomial.get(_ONE, 0)), term.width)
        return ring.representative(term, term.width)

    return transform(goal, build)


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


def real_polynomials_up_to_sign(*roots: Term) -> dict[Term, object]:
    """A key for each subterm. It is shared by terms that are the same polynomial, or opposite ones."""
    ring = _Reals()
    merged: dict[Term, Term] = {}
    for term in subterms(*roots):
        rebuilt = rebuild(term, tuple(merged[arg] for arg in term.args)) if term.args else term
        merged[term] = ring.representative(rebuilt) if rebuilt.param == REAL else rebuilt
    return {
        term: frozenset(frozenset(_add({}, ring.of(same), sign).items()) for sign in (1, -1))
        for term, same in merged.items()
    }
