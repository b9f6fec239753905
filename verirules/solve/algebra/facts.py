"""What is known about some unknown integers, the atoms, in one case of a proof."""

from collections.abc import Iterable
from math import gcd

from .. import ring
from ..budget import Steps
from ..ring import ONE, Monomial, Polynomial
from .elimination import ContradictionError, Range, System, narrowed, range_of


def product_range(a: Range, b: Range) -> Range:
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


def common_range(a: Range, b: Range) -> Range:
    low, high = max(a[0], b[0]), min(a[1], b[1])
    if low > high:
        raise ContradictionError
    return low, high


class Facts:
    """A fact is a polynomial that is at least zero. Any method may find that the case is impossible."""

    def __init__(self, steps: Steps) -> None:
        self.steps = steps
        self.ranges: list[Range] = []
        self.bits: set[int] = set()
        self.assumed: list[Polynomial] = []
        self.solved: dict[int, Polynomial] = {}
        self._definitions: list[list[Polynomial]] = []

    def new_atom(self, known: Range) -> int:
        atom = len(self.ranges)
        self.ranges.append(known)
        self._definitions.append([])
        if known == (0, 1):
            self.bits.add(atom)
        return atom

    def define(self, atom: int, *facts: Polynomial) -> None:
        """These facts matter only to questions in which the atom takes part."""
        self._definitions[atom] += facts

    def current(self, p: Polynomial) -> Polynomial:
        """The same value, without the atoms that have been solved for."""
        return ring.substitute(p, self.solved, self.bits) if self.solved else p

    def range_of_monomial(self, monomial: Monomial) -> Range:
        if len(monomial) == 1:
            return self.ranges[monomial[0]]
        least = greatest = 1
        for atom in monomial:
            low, high = self.ranges[atom]
            if least >= 0 and low >= 0:
                least, greatest = least * low, greatest * high
            else:
                least, greatest = product_range((least, greatest), (low, high))
        return least, greatest

    def range_of(self, p: Polynomial) -> Range:
        self.steps.take(len(p) + 2)
        return range_of(p, self.range_of_monomial)

    def narrow(self, atom: int, known: Range) -> None:
        low, high = self.ranges[atom] = common_range(self.ranges[atom], known)
        if low == high and atom not in self.solved:
            self._solve(atom, ring.constant(low))

    def _solve(self, atom: int, value: Polynomial) -> None:
        low, high = self.ranges[atom]
        self.solved = {x: ring.substitute(p, {atom: value}, self.bits) for x, p in self.solved.items()}
        self.solved[atom] = value
        for fact in (ring.plus(value, -low), ring.add(ring.constant(high), value, -1)):
            self.assume(fact)
        for fact in self._definitions[atom]:
            self.assume(fact)

    def assume(self, fact: Polynomial) -> None:
        fact = self.current(fact)
        least, greatest = self.range_of(fact)
        if greatest < 0:
            raise ContradictionError
        if least >= 0:
            return
        self.assumed.append(fact)
        for monomial, coefficient in fact.items():
            _, others = self.range_of(ring.add(fact, {monomial: -coefficient}))
            known = narrowed(self.range_of_monomial(monomial), coefficient, others)
            if len(monomial) == 1:
                self.narrow(monomial[0], known)
            elif known[0] > 0:  # no factor is zero
                for atom in monomial:
                    if self.ranges[atom][0] == 0:
                        self.assume({(atom,): 1, ONE: -1})

    def assume_zero(self, p: Polynomial) -> None:
        p = self.current(p)
        common = gcd(*p.values())
        p = {monomial: coefficient // common for monomial, coefficient in p.items()}
        atoms = list(ring.atoms_of(p))
        lone = [atom for atom in atoms if p.get((atom,)) in (1, -1) and atoms.count(atom) == 1]
        if lone:
            atom = max(lone)
            self._solve(atom, ring.add({(atom,): 1}, p, -p[atom,]))
        else:
            self.assume(p)
            self.assume(ring.scaled(p, -1))

    def bearing_on(self, facts: Iterable[Polynomial]) -> list[Polynomial]:
        """These facts, the assumed ones and the definitions of the atoms in them all."""
        rows = [self.current(fact) for fact in (*facts, *self.assumed)]
        seen: set[int] = set()
        for row in rows:  # grows as it goes
            for atom in ring.atoms_of(row):
                if atom not in seen:
                    seen.add(atom)
                    rows += map(self.current, self._definitions[atom])
        for monomial in dict.fromkeys(monomial for row in rows for monomial in row if len(monomial) == 2):
            x, y = (ring.plus({(atom,): 1}, -self.ranges[atom][0]) for atom in monomial)
            rows.append(ring.multiply(x, y))  # neither factor is below its least value
        return rows

    def eliminated(self, *facts: Polynomial, kept: Monomial = ONE) -> System:
        system = System(self.bearing_on(facts), self.range_of_monomial, self.steps)
        system.eliminate(kept)
        return system

    def shows(self, fact: Polynomial) -> bool:
        """Whether the polynomial is sure to be at least zero."""
        try:
            self.eliminated(ring.add({ONE: -1}, fact, -1))
        except ContradictionError:
            return True
        return False
