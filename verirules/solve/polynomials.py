"""Merging subterms that are the same polynomial: modulo 2^n for integers, over the reals for REAL floats."""

from collections import defaultdict
from fractions import Fraction
from itertools import pairwise
from typing import Any

from ..terms.floats import is_rounded, literal
from ..terms.formats import FORMATS, REAL
from ..terms.graph import Term, const, eq, node, udiv
from ..terms.walk import rebuild, subterms, transform
from .ring import ONE, Monomial, TooLargeError, add, constant, multiply, scaled

Polynomial = dict[Monomial, Any]  # coefficients are integers or fractions


class _Ring:
    """Polynomials of terms, and the first term seen for each polynomial."""

    def __init__(self) -> None:
        self._known: dict[tuple[Term, int], Polynomial] = {}
        self._first: dict[object, Term] = {}
        self._atoms: dict[Term, int] = {}
        self._bits: set[int] = set()

    def opaque(self, term: Term) -> Polynomial:
        atom = self._atoms.setdefault(term, len(self._atoms))
        if term.width == 1:
            self._bits.add(atom)
        return {(atom,): 1}

    def times(self, p: Polynomial, q: Polynomial) -> Polynomial:
        return multiply(p, q, self._bits)

    def combine(self, term: Term, bits: int) -> Polynomial | None:
        raise NotImplementedError

    def atom(self, term: Term) -> Polynomial:
        return self.opaque(term)

    def of(self, term: Term, bits: int = 0) -> Polynomial:
        """The term's value, modulo 2^bits unless that is 0."""
        if (term, bits) not in self._known:
            try:
                if term.op == "ite":
                    condition, yes, no = term.args
                    change = add(self.of(yes, bits), self.of(no, bits), -1)
                    found = add(self.of(no, bits), self.times(self.opaque(condition), change))
                else:
                    found = self.atom(term) if (combined := self.combine(term, bits)) is None else combined
            except TooLargeError:
                found = self.opaque(term)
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
            total = add(total, self.opaque(piece), 1 << (low - start))
        return total

    def _shifted(self, term: Term, count: int, bits: int) -> Polynomial:
        return scaled(self.of(term, bits - count), 1 << count) if count < bits else {}

    def combine(self, term: Term, bits: int) -> Polynomial | None:
        args = term.args
        if term.value is not None:
            return constant(term.value)
        if term.op == "concat":
            return add(self.of(args[1], bits), self._shifted(args[0], args[1].width, bits))
        if bits > term.width:  # the wrapping would show
            return None
        match term.op:
            case "add":
                return add(self.of(args[0], bits), self.of(args[1], bits))
            case "mul":
                return self.times(self.of(args[0], bits), self.of(args[1], bits))
            case "neg":
                return scaled(self.of(args[0], bits), -1)
            case "not":
                return add({ONE: -1}, self.of(args[0], bits), -1)
            case "shl" if args[1].value is not None:
                return self._shifted(args[0], args[1].value, bits)
            case "shl" if args[0].value != 1:
                return self.times(self.of(args[0], bits), self.of(const(1, term.width) << args[1], bits))
            case "urem":  # a - (a / b) * b, or 0 where b is
                quotient, by_zero = self.of(udiv(*args), bits), self.opaque(eq(args[1], 0))
                rest = add(self.of(args[0], bits), self.times(quotient, self.of(args[1], bits)), -1)
                return add(rest, self.times(by_zero, self.of(args[0], bits)), -1)
        return None


class _Reals(_Ring):
    def combine(self, term: Term, bits: int) -> Polynomial | None:
        if term.value is not None and term.width in FORMATS and FORMATS[term.width].is_finite(term.value):
            return constant(Fraction(literal(term) or 0))
        args = term.args
        match term.op, term.param == REAL:
            case ("canonical" | "fconvert", _) if not is_rounded(term):
                return self.of(args[0])
            case "fneg", _:
                return scaled(self.of(args[0]), -1)
            case "fadd", True:
                return add(self.of(args[0]), self.of(args[1]))
            case "fmul", True:
                return self.times(self.of(args[0]), self.of(args[1]))
            case "ffma", True:
                return add(self.times(self.of(args[0]), self.of(args[1])), self.of(args[2]))
            case "fdiv", True:
                return self.times(self.of(args[0]), self.opaque(node("reciprocal", term.width, args[1:])))
        return None


def merge_equal_integers(goal: Term) -> Term:
    ring = _Integers(goal)

    def build(term: Term, args: tuple[Term, ...]) -> Term:
        term = rebuild(term, args)
        if term.width == 1:
            return term
        polynomial = ring.of(term, term.width)
        if polynomial.keys() <= {ONE}:
            return const(int(polynomial.get(ONE, 0)), term.width)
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
        term: frozenset(frozenset(scaled(ring.of(same), sign).items()) for sign in (1, -1))
        for term, same in merged.items()
    }
