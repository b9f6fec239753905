"""Choosing a formula for each constant of a replacement, so that it is right in as many cases as can be."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...synthesis.bank import Role, Tree
from ...synthesis.vocabulary import SizeKind
from ...terms.float_values import Bits
from .formulas import Formulas
from .table import CASES, CaseTable, Shares

_CANDIDATES, _FIRST_CASES, _FINALISTS = 1200, 24, 40
_JOINT, _SWEEPS = 200, 3
_LITERAL_RARITY = 4
_ODD = 11  # a rarer formula that is not always right is an accident
# A formula that is not always right must win so many cases for each bit of rarity. The plainest is wanted
# first, since one that wins odd cases by chance leaves no simple condition.
_CASES_PER_BIT = (5.0, 0.6)


class Filling(NamedTuple):
    trees: tuple[Tree, ...]
    right: NDArray[np.bool_]  # in each case
    merit: float
    options: Sequence[int]
    values: Sequence[Bits]  # of each hole, in each case


class _Options(NamedTuple):
    """For one hole: its own literal, and then the formulas that equal it in the concrete rule."""

    entries: list[int]
    values: Bits  # by case and option
    rarity: NDArray[np.intp]


class Fitter:
    def __init__(self, table: CaseTable, formulas: Formulas, literals: Sequence[Tree]) -> None:
        self._table, self._literals = table, literals
        self._thrift = _CASES_PER_BIT[0]
        self._known: dict[tuple[float, ...], Filling] = {}
        self._bank = formulas.anchored([(literal.kind, literal.bits) for literal in literals])
        self._options = [self._options_for(literal.kind, literal.bits) for literal in literals]

    def _options_for(self, kind: SizeKind, bits: int) -> _Options:
        bank = self._bank
        found = bank.of_kind(kind, 0)
        found = found[(bank.values[0, found] == bits) & (bank.role[found] == Role.FOLDS)][:_CANDIDATES]
        values = np.concatenate([np.full((CASES, 1), bits, np.uint64), bank.values[:, found]], axis=1)
        return _Options([-1, *found.tolist()], values, np.append(_LITERAL_RARITY, bank.rarity[found]))

    def _merits(self, choices: Sequence[NDArray[np.intp]], cases: int) -> Shares:
        """For each hole, one option or as many as there are guesses."""
        pairs = list(zip(self._options, choices, strict=True))
        shares = self._table.right([own.values[:, choice] for own, choice in pairs], cases)
        wrong = ((shares < 1) + (1 - shares) / 2).sum(axis=0) * CASES / cases
        rarity = sum(own.rarity[choice] for own, choice in pairs)
        merits: Shares = -wrong - np.where(wrong > 0, CASES + self._thrift * rarity, rarity / 100)
        return merits

    def _best(self, choices: list[NDArray[np.intp]]) -> list[int]:
        """A few cases pick the finalists, and all of them pick the winner."""
        guesses = np.broadcast_arrays(*choices)
        if len(guesses[0]) > _FINALISTS:
            finalists = np.argsort(-self._merits(choices, _FIRST_CASES), kind="stable")[:_FINALISTS]
            guesses = tuple(x[finalists] for x in guesses)
        winner = self._merits(guesses, CASES).argmax()
        return [int(x[winner]) for x in guesses]

    def _improved(self, chosen: list[int]) -> list[int]:
        """One hole at a time, while the others stay."""
        for _ in range(_SWEEPS if len(chosen) > 1 else 1):
            before = chosen
            for hole, own in enumerate(self._options):
                if self._fit(chosen).right.all():
                    return chosen
                choices = [np.array([option]) for option in chosen]
                choices[hole] = np.arange(len(own.entries))
                chosen = max(chosen, self._best(choices), key=lambda options: self._fit(options).merit)
            if chosen == before:
                break
        return chosen

    def _fit(self, chosen: Sequence[int]) -> Filling:
        key = self._thrift, *chosen
        if key not in self._known:
            self._known[key] = self._measured(chosen)
        return self._known[key]

    def _measured(self, chosen: Sequence[int]) -> Filling:
        holes = list(zip(self._options, chosen, self._literals, strict=True))
        trees = tuple(self._bank.tree(own.entries[x]) if x else literal for own, x, literal in holes)
        shares = self._table.right([own.values[:, [x]] for own, x, _ in holes])
        merit = self._merits([np.array([x]) for x in chosen], CASES)[0] if chosen else 0
        return Filling(
            trees, shares[:, 0] == 1, float(merit), chosen, [own.values[:, x] for own, x, _ in holes]
        )

    def _starts(self) -> Iterator[list[int]]:
        """The best mix of the simplest formulas, for holes that must change together. Then the literals."""
        if len(self._options) > 1:
            each = max(2, int(_JOINT ** (1 / len(self._options))))
            mixes = product(*(range(min(each, len(own.entries))) for own in self._options))
            yield self._best(list(np.array(list(mixes)).T))
        yield [0] * len(self._options)

    def fits(self) -> list[Filling]:
        """One that is always right, or else a few to try in turn."""
        found: dict[tuple[int, ...], Filling] = {}
        for thrift in _CASES_PER_BIT:
            self._thrift, fits = thrift, []
            for start in self._starts():
                fits.append(self._fit(self._improved(start)))
                if fits[-1].right.all():
                    return fits[-1:]
            best = max(fits, key=lambda fit: fit.merit)
            found.setdefault(tuple(best.options), best)
        simplest = [min(1, len(own.entries) - 1) for own in self._options]
        found.setdefault(tuple(simplest), self._fit(simplest))
        return [fit for fit in found.values() if all(tree.rarity <= _ODD for tree in fit.trees)]

    def plainest(self, fit: Filling, cases: NDArray[np.bool_]) -> Filling:
        """With the simplest formulas that have the same values in these cases."""
        options = []
        for own, option in zip(self._options, fit.options, strict=True):
            is_alike = (own.values[cases] == own.values[cases, option][:, None]).all(axis=0)
            options.append(int(is_alike.argmax()))
        return self._fit(options)
