"""Fourier-Motzkin elimination, rounded to integers at each step. Each monomial counts as one unknown.

Each derived row follows from the given ones, so a contradiction is final. Finding none shows nothing.
"""

from collections.abc import Callable
from math import gcd

from ..budget import Steps
from ..ring import ONE, Monomial, Polynomial, add, scaled

Range = tuple[int, int]
_MAX_PAIRS = 150
_MAX_COEFFICIENT_BITS = 1024


class ContradictionError(Exception):
    """No integers meet the facts."""


def range_of(p: Polynomial, range_of_monomial: Callable[[Monomial], Range]) -> Range:
    least = greatest = 0
    for monomial, coefficient in p.items():
        low, high = range_of_monomial(monomial)
        least += coefficient * (low if coefficient > 0 else high)
        greatest += coefficient * (high if coefficient > 0 else low)
    return least, greatest


def narrowed(known: Range, coefficient: int, rest: int) -> Range:
    """The part of a range in which coefficient * x + rest >= 0."""
    low, high = known
    if coefficient > 0:
        return max(low, -(rest // coefficient)), high
    return low, min(high, rest // -coefficient)


class System:
    """Polynomials that are all at least zero."""

    def __init__(
        self, rows: list[Polynomial], range_of_monomial: Callable[[Monomial], Range], steps: Steps
    ) -> None:
        self._steps = steps
        self.ranges = {monomial: range_of_monomial(monomial) for row in rows for monomial in row}
        self.ranges[ONE] = 1, 1
        self._rows: dict[frozenset[tuple[Monomial, int]], Polynomial] = {}
        self._eliminated: list[tuple[Monomial, list[Polynomial]]] = []
        for row in rows:
            self._add(row)

    def _add(self, row: Polynomial) -> None:
        self._steps.take(len(row) + 2)
        least, greatest = range_of(row, self.ranges.__getitem__)
        if greatest < 0:
            raise ContradictionError
        if least >= 0:
            return
        unknowns = [(monomial, value) for monomial, value in row.items() if monomial]
        rest = row.get(ONE, 0)
        if len(unknowns) == 1:
            ((monomial, coefficient),) = unknowns
            self.ranges[monomial] = narrowed(self.ranges[monomial], coefficient, rest)
            return
        common = gcd(*[value for _, value in unknowns])
        unknowns = [(monomial, value // common) for monomial, value in unknowns]
        if any(value.bit_length() > _MAX_COEFFICIENT_BITS for _, value in unknowns):
            return
        direction, rest = frozenset(unknowns), rest // common
        if direction not in self._rows or rest < self._rows[direction][ONE]:
            self._rows[direction] = {**dict(unknowns), ONE: rest}

    def _cheapest(self, kept: Monomial) -> Monomial | None:
        """Over the integers, nothing is lost with an unknown whose coefficients on one side are all 1."""
        sides: dict[Monomial, tuple[list[int], list[int]]] = {}
        for row in self._rows.values():
            for monomial, coefficient in row.items():
                if monomial and monomial != kept:
                    lower, upper = sides.setdefault(monomial, ([1], [1]))
                    (lower if coefficient > 0 else upper).append(abs(coefficient))
        costs = []
        for monomial, (lower, upper) in sides.items():
            low, high = self.ranges[monomial]
            pairs = len(lower) * len(upper)
            if pairs <= _MAX_PAIRS:
                costs.append((low < high, min(max(lower), max(upper)) > 1, pairs, low - high, monomial))
        return min(costs)[-1] if costs else None

    def eliminate(self, kept: Monomial = ONE) -> None:
        """Remove the unknowns one by one, which narrows the range of the one that is kept."""
        while (unknown := self._cheapest(kept)) is not None and len(self._rows) <= _MAX_PAIRS:
            self._steps.take(len(self._rows))
            rows = [self._rows.pop(key) for key, row in list(self._rows.items()) if unknown in row]
            self._eliminated.append((unknown, rows))
            low, high = self.ranges[unknown]
            lower = [{unknown: 1, ONE: -low}, *[row for row in rows if row[unknown] > 0]]
            upper = [{unknown: -1, ONE: high}, *[row for row in rows if row[unknown] < 0]]
            for below in lower:
                for above in upper:
                    self._add(add(scaled(below, -above[unknown]), above, below[unknown]))

    def guess(self, pick: Callable[[Range], int]) -> dict[Monomial, int]:
        """After elimination: values that often meet the rows."""
        values = {monomial: pick(known) for monomial, known in self.ranges.items()}
        for unknown, rows in reversed(self._eliminated):
            known = self.ranges[unknown]
            for row in rows:
                rest = sum(values[monomial] * value for monomial, value in row.items() if monomial != unknown)
                known = narrowed(known, row[unknown], rest)
            values[unknown] = pick(known)
        return values
