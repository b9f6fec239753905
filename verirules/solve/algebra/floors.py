"""Integers as polynomials with bounds, and their quotients rounded down, in a normal form.

A quotient that cannot be simplified away is an atom. Since multiples of the divisor are taken out of it, and
a quotient of a quotient is made one, the carries of a long sum cancel in whatever order it was added up.
"""

from math import gcd
from typing import NamedTuple

from .. import ring
from ..ring import ONE, Polynomial
from .elimination import Range
from .facts import Facts, common_range, product_range

_FEW_VALUES = 4


class Number(NamedTuple):
    polynomial: Polynomial
    low: int
    high: int

    @property
    def range(self) -> Range:
        return self.low, self.high

    def plus(self, other: "Number", factor: int = 1) -> "Number":
        """self + factor * other"""
        low, high = sorted((factor * other.low, factor * other.high))
        return Number(ring.add(self.polynomial, other.polynomial, factor), self.low + low, self.high + high)

    def within(self, known: Range) -> "Number":
        low, high = common_range(self.range, known)
        value = ring.constant_of(self.polynomial)
        if value is not None:
            low, high = common_range((low, high), (value, value))
        return Number(self.polynomial, low, high)


def exactly(value: int) -> Number:
    return Number(ring.constant(value), value, value)


def _split(p: Polynomial, divisor: int) -> tuple[Polynomial, Polynomial]:
    """p as divisor * first + second, where the second has the terms that are no multiples."""
    multiples = {monomial: value // divisor for monomial, value in p.items() if value % divisor == 0}
    return multiples, {monomial: value for monomial, value in p.items() if monomial not in multiples}


def _reduced(p: Polynomial, divisor: int) -> tuple[Polynomial, Polynomial]:
    """p as divisor * first + second, where the second has the smallest coefficients."""
    nearest = {monomial: (value + (divisor - 1) // 2) // divisor for monomial, value in p.items()}
    whole = {monomial: value for monomial, value in nearest.items() if value}
    return whole, ring.add(p, whole, -divisor)


class Floors:
    def __init__(self, facts: Facts, thorough: bool) -> None:
        """`thorough` also bounds each quotient by elimination."""
        self.facts, self.thorough = facts, thorough
        self._quotients: dict[int, tuple[Polynomial, Polynomial]] = {}
        self._by_constant: dict[tuple[frozenset[object], int], Polynomial] = {}
        self._by_variable: list[int] = []
        self._examined: set[tuple[int, int]] = set()

    def number(self, p: Polynomial) -> Number:
        p = self.facts.current(p)
        return Number(p, *self.facts.range_of(p))

    def times(self, a: Number, b: Number) -> Number:
        product = ring.multiply(a.polynomial, b.polynomial, self.facts.bits)
        return Number(product, *product_range(a.range, b.range))

    def _range(self, p: Polynomial) -> Range:
        """Bounds that see through quotients: d * floor(n / d) is n, less something from 0 to d - 1."""
        known = self.facts.range_of(p)
        scale, slack = 1, exactly(0)  # the value, times `scale`, is p + slack
        while known[0] < known[1]:
            atoms = [m[0] for m in p if len(m) == 1 and m[0] in self._quotients]
            atom = max((atom for atom in atoms if atom not in self._by_variable), default=None)
            if atom is None:
                break
            dividend, divisor = self._quotients[atom][0], self._quotients[atom][1][ONE]
            coefficient = p[atom,]
            p = ring.add(ring.scaled(ring.add(p, {(atom,): -coefficient}), divisor), dividend, coefficient)
            slack = exactly(0).plus(slack, divisor).plus(Number({}, 0, divisor - 1), -coefficient)
            scale *= divisor
            low, high = self.facts.range_of(p)
            known = common_range(known, (-(-(low + slack.low) // scale), (high + slack.high) // scale))
        return known

    def floor(self, a: Number, divisor: int) -> Number:
        """a / divisor rounded down, for a positive divisor."""
        low, high = a.low // divisor, a.high // divisor
        if low == high:
            return exactly(low)
        if divisor == 1:
            return a
        if a.high - a.low == 1:  # the quotient steps when `a` does
            return a.plus(exactly(low - a.low))
        p = self.facts.current(self._floor(self.facts.current(a.polynomial), divisor))
        low, high = common_range((low, high), self._range(p))
        return exactly(low) if low == high else Number(p, low, high)

    def _floor(self, p: Polynomial, divisor: int) -> Polynomial:
        if divisor == 1:
            return p
        for take_out in (_split, _reduced):
            whole, rest = take_out(p, divisor)
            low, high = self._range(rest)
            if low // divisor == high // divisor:
                return ring.plus(whole, low // divisor)
        key = frozenset(rest.items()), divisor
        if key not in self._by_constant:
            simpler = self._in_lower_terms(rest, ring.constant(divisor))
            if simpler is None:
                known = low // divisor, high // divisor
                simpler = self._atom_for(rest, ring.constant(divisor), known)
            self._by_constant[key] = simpler
        for atom in ring.atoms_of(self._by_constant[key]):
            self._examine(atom)
        return ring.add(whole, self._by_constant[key])

    def _in_lower_terms(self, p: Polynomial, divisor: Polynomial) -> Polynomial | None:
        """floor(p / (f * g)) is floor(floor(p / f) / g), which helps where the inner one is plain."""
        common = gcd(*divisor.values())
        factors = {gcd(value, common) for monomial, value in p.items() if monomial}
        factors.add(gcd(common, *factors))
        for factor in sorted(factors - {1}, reverse=True):
            whole, rest = _split(p, factor)
            low, high = self._range(rest)
            if low // factor == high // factor:
                return self._quotient(ring.plus(whole, low // factor), _split(divisor, factor)[0])
        return self._merged(p, divisor)

    def _merged(self, p: Polynomial, divisor: Polynomial) -> Polynomial | None:
        """floor((r + floor(n / c)) / d) is floor((r * c + n) / (c * d)), and -floor(n / c) is a floor too."""
        atoms = list(ring.atoms_of(p))
        inner = [x for x in atoms if x in self._quotients and p.get((x,)) in (1, -1) and atoms.count(x) == 1]
        if not inner:
            return None
        atom = max(inner)
        dividend, inner_divisor = self._quotients[atom]
        if any(x in self.facts.solved for x in (*ring.atoms_of(dividend), *ring.atoms_of(inner_divisor))):
            return None  # a solution may lead back to this atom
        if p[atom,] == -1:
            dividend = ring.add(ring.plus(inner_divisor, -1), dividend, -1)
        rest = ring.multiply(ring.add(p, {(atom,): -p[atom,]}), inner_divisor, self.facts.bits)
        atom_count = len(self.facts.ranges)
        merged = self._quotient(
            ring.add(rest, dividend), ring.multiply(divisor, inner_divisor, self.facts.bits)
        )
        if atom in self._by_variable:  # elimination could not find the way back from products
            for new in set(ring.atoms_of(merged)) - set(range(atom_count)):
                self.facts.define(new, *self._definition(merged, p, divisor))
        return merged

    def quotient(self, a: Number, divisor: Number) -> Number:
        """a / divisor rounded down, for a divisor that is positive in this case."""
        if (value := ring.constant_of(divisor.polynomial)) is not None:
            return self.floor(a, value)
        p = self._quotient(self.facts.current(a.polynomial), self.facts.current(divisor.polynomial))
        return self.number(p).within((min(a.low, 0), max(a.high, 0) // max(divisor.low, 1)))

    def _quotient(self, p: Polynomial, divisor: Polynomial) -> Polynomial:
        if (value := ring.constant_of(divisor)) is not None:
            return self._floor(p, common_range((value, value), (1, value))[0])
        whole, rest = ring.divide(p, divisor)
        for guess in self._guesses(rest, divisor):
            if all(map(self.facts.shows, self._definition(guess, rest, divisor))):
                return ring.add(whole, guess)
        if (simpler := self._in_lower_terms(rest, divisor)) is not None:
            return ring.add(whole, simpler)
        low, high = self._range(rest)
        return ring.add(whole, self._atom_for(rest, divisor, (min(low, 0), max(high, 0))))

    def _guesses(self, p: Polynomial, divisor: Polynomial) -> list[Polynomial]:
        """Small numbers, and the neighbours of a quotient whose dividend is nearly p or -p."""
        centres: list[Polynomial] = [{}]
        for sign in (1, -1):
            centres += [{(atom,): sign} for atom in self._neighbours(ring.scaled(p, sign), divisor)]
        return [ring.plus(centre, step) for centre in centres for step in (0, -1, 1)]

    def _neighbours(self, p: Polynomial, divisor: Polynomial) -> list[int]:
        """The quotients by this divisor whose dividend differs from p by a constant at most."""
        current = self.facts.current
        return [
            atom
            for atom, (other, other_divisor) in self._quotients.items()
            if current(other_divisor) == current(divisor)
            and ring.constant_of(current(ring.add(p, other, -1))) is not None
        ]

    def _definition(self, quotient: Polynomial, p: Polynomial, divisor: Polynomial) -> list[Polynomial]:
        """The remainder is at least zero, and less than the divisor."""
        remainder = ring.add(p, ring.multiply(quotient, divisor, self.facts.bits), -1)
        return [remainder, ring.add(ring.plus(divisor, -1), remainder, -1)]

    def _atom_for(self, p: Polynomial, divisor: Polynomial, known: Range) -> Polynomial:
        is_variable = ring.constant_of(divisor) is None
        for atom in self._quotients if is_variable else self._by_variable:
            other, other_divisor = map(self.facts.current, self._quotients[atom])
            if ring.multiply(p, other_divisor) == ring.multiply(other, divisor):  # the same fraction
                return {(atom,): 1}
        atom = self.facts.new_atom(known)
        self._quotients[atom] = p, divisor
        self.facts.define(atom, *self._definition({(atom,): 1}, p, divisor))
        if is_variable:
            self._by_variable.append(atom)
        return {(atom,): 1}

    def _examine(self, atom: int) -> None:
        """Narrow the range of a quotient by elimination, once for each set of assumptions."""
        facts, monomial = self.facts, (atom,)
        if not self.thorough or atom not in self._quotients or (atom, len(facts.assumed)) in self._examined:
            return
        low, high = facts.ranges[atom]
        if facts.assumed and high - low >= _FEW_VALUES and atom not in facts.solved:
            system = facts.eliminated({monomial: 1, ONE: -low}, kept=monomial)
            low, high = system.ranges[monomial]
        if high - low < _FEW_VALUES and atom not in facts.solved:
            while low < high and facts.shows({monomial: 1, ONE: -low - 1}):
                low += 1
            while low < high and facts.shows({monomial: -1, ONE: high - 1}):
                high -= 1
        if atom not in facts.solved:
            facts.narrow(atom, (low, high))
        if high - low >= _FEW_VALUES and atom not in facts.solved and facts.assumed:
            for neighbour in sorted(set(self._neighbours(*self._quotients[atom])) - {atom}):
                for step in (0, -1, 1):
                    gap = ring.plus({monomial: 1, (neighbour,): -1}, step)
                    if atom not in facts.solved and facts.shows(gap) and facts.shows(ring.scaled(gap, -1)):
                        facts.assume_zero(gap)
        self._examined.add((atom, len(facts.assumed)))
