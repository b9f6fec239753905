"""What a replacement has to give: the search's value on samples, with all that its flags leave open."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..rules.pattern import Constant, Node, Variable, nodes
from ..semantics.guarantees import float_nodes
from ..semantics.instances import Instance, float_sizes_of
from ..semantics.search import SearchSide
from ..solve.outcome import Model
from ..terms.float_values import Bits, decode, encode
from ..terms.formats import FORMATS
from ..terms.graph import Term, all_of, eq, ite, var
from ..terms.integers import mask
from ..terms.walk import variables
from .arrays import Columns, evaluated, spread
from .bank import Indices, Tree, fingerprints
from .cost import Prices
from .samples import InputSampler, steered
from .vocabulary import kind_of

POOL = 1024
CHOSEN, MOST_CHOSEN = 40, 64  # rows that the enumeration works on; a set of them fits in a word
_LANE = var("?lane", 4)


class Wanted(NamedTuple):
    """For each row: a right value, and all the right ones as a range of their masked bits."""

    value: Bits
    mask: Bits
    low: Bits
    span: Bits

    @staticmethod
    def exactly(value: Bits, width: int) -> Wanted:
        kept = value & np.uint64(mask(width))
        return Wanted(kept, np.full_like(value, mask(width)), kept, np.zeros_like(value))

    def at(self, rows: Any) -> Wanted:
        return Wanted(*(part[rows] for part in self))

    def where(self, rows: Any, mask: Any, low: Any, span: Any) -> Wanted:
        new = (np.asarray(part, np.uint64) for part in (mask, low, span))
        return Wanted(self.value, *(np.where(rows, x, old) for x, old in zip(new, self[1:], strict=True)))

    def accepts(self, values: Bits) -> Any:
        """`values` has a row for each of these, and a column for each candidate."""
        return (values & self.mask[:, None]) - self.low[:, None] <= self.span[:, None]


def tolerance(instance: Instance) -> float:
    """The relative error that a regrouped formula may show on tame samples: that of its narrowest float."""
    width = min(float_sizes_of(instance.rule, instance.sizing))
    return 2.0 ** -(FORMATS[width].fraction_bits * 2 // 3)


def _tolerant(wanted: Wanted, width: int, error: float) -> Wanted:
    form = FORMATS[width]
    with np.errstate(all="ignore"):
        size = np.abs(decode(wanted.value, width))
        low, high = (encode(np.abs(size + step * error * np.maximum(size, 1)), width) for step in (-1, 1))
    wanted = wanted.where(np.isfinite(size), mask(width), low | (wanted.value & form.sign), high - low)
    return wanted.where(size <= 2 * error, form.sign - 1, 0, form.encode(4 * error))


class Objective:
    """Rows on which the search is undefined, or may pick, are left out."""

    def __init__(self, instance: Instance) -> None:
        self.instance, rule = instance, instance.rule
        self.kind = kind_of(rule.search, instance.shape, instance.sizing)
        self.holds_floats = rule.search in float_nodes(rule, instance.sizing)
        self.prices = Prices(rule, instance.sizing)
        self._side = side = SearchSide(instance, instance.ways[0])
        roots = [side.value(rule.search, lane) for lane in range(instance.lanes)]
        self._defined = all_of(side.assumptions) & ~self._by_lane([x.poison for x in roots])
        self._computed = self._by_lane([x.computed for x in roots])
        self._terms = self._parts()
        every = variables(self._defined, *self._terms.values())
        picks = {choice.pick for choice in side.choices.values()}
        self._flips = {x: 1 for x in every if x in picks and x.width == 1}
        self._names = [x for x in every if x not in picks]
        self._sampler = InputSampler(instance)
        self._inputs: Columns = {x: np.empty(0, np.uint64) for x in self._names}
        self.values: dict[Node, Bits] = {x: np.empty(0, np.uint64) for x in self._terms}
        self.wanted = Wanted.exactly(np.empty(0, np.uint64), 1)
        self._extend(steered(self._sampler.draw(self._names, POOL), self._defined, POOL), POOL)
        self.chosen: list[int] = self._diverse()
        self.learned: list[int] = []  # the rows that came from the prover

    def _by_lane(self, terms: list[Term]) -> Term:
        """A row is about one lane of the root."""
        term = terms[0]
        for lane, other in enumerate(terms[1:], start=1):
            term = ite(eq(_LANE & ((1 << (len(terms) - 1).bit_length()) - 1), lane), other, term)
        return term

    def _parts(self) -> dict[Node, Term]:
        """The root, and each other part of the search that a replacement can use as it is."""
        side, search, lanes = self._side, self.instance.rule.search, range(self.instance.lanes)
        read = list(side.values)
        found: dict[Hashable, tuple[Node, Term]] = {}
        for node in nodes(search):
            if not isinstance(node, Constant) and (
                isinstance(node, Variable) or all((node, lane) in side.values for lane in lanes)
            ):
                term = self._by_lane([side.value(node, lane).number for lane in lanes])
                found.setdefault(self.prices.identity(node), (node, term))
        self.origins: dict[Node, Node] = {}
        for node, lane in read:
            if isinstance(node, Variable) and not self.instance.shape.is_lanewise:
                one = replace(node, swizzle=(lane,) * len(lanes))
                self.origins[one] = node
                found.setdefault(self.prices.identity(one), (one, side.values[node, lane].number))
        self._representatives = {identity: node for identity, (node, _) in found.items()}
        return dict(found.values())

    def representative(self, node: Node) -> Node:
        """The node whose values stand for all that equal it."""
        return self._representatives[self.prices.identity(node)]

    def _wanted(self, value: Bits, computed: Bits) -> Wanted:
        users, size = self.instance.guarantees.users, self.kind.size
        wanted = Wanted.exactly(value, min(users.low_bits or size, size))
        if size not in FORMATS or users.low_bits:
            return wanted
        form, is_float = FORMATS[size], (computed == 1) | users.hides_float_bits
        magnitude = value & (form.sign - 1)
        sign = form.sign - 1 if self._side.root_sign_is_free else mask(size)
        if users.hides_float_bits and size in self._side.mode.flush:
            tiny = magnitude < form.smallest_normal
            wanted = wanted.where(tiny, sign, value & form.sign & sign, form.smallest_normal - 1)
        else:
            wanted = wanted.where(is_float & (magnitude == 0), sign, value & sign, 0)
        is_nan = is_float & (magnitude > form.infinity)
        if self.instance.guarantees.inexact and is_float.any():
            return _tolerant(wanted, size, tolerance(self.instance)).where(is_nan, 0, 0, 0)
        return wanted.where(is_nan, form.sign - 1, form.infinity + 1, form.smallest_normal)

    def _extend(self, columns: Columns, count: int) -> int:
        """Returns how many of the rows were of use."""
        roots = [self._defined, self._computed, *self._terms.values()]
        defined, computed, *values = evaluated(roots, columns, (count,))
        if self._flips:
            defined = defined & (evaluated(roots, columns | self._flips, (count,))[2] == values[0])
        rows = np.flatnonzero(defined & self._sampler.is_fair(self._names, columns))
        for name in self._names:
            self._inputs[name] = np.concatenate([self._inputs[name], columns[name][rows]])
        for node, new in zip(self._terms, values, strict=True):
            self.values[node] = np.concatenate([self.values[node], new[rows]])
        wanted = self._wanted(values[0][rows], computed[rows])
        self.wanted = Wanted(*map(np.concatenate, zip(self.wanted, wanted, strict=True)))
        return len(rows)

    def _diverse(self) -> list[int]:
        """Rows that differ in which of the search's parts are true, zero, negative or equal to the result."""
        want, traits = self.wanted.value, []
        for node, values in self.values.items():
            size = self.instance.sizing[self.origins.get(node, node)]
            traits.append(values if size == 1 else (values == 0) + (values >> (size - 1)) * 2)
            if size > 1:
                traits.append((values == want).astype(np.uint64))
        rank = _turn_within(fingerprints(np.stack(traits)))
        # Within a turn, results that have been seen come last. Truth values alternate.
        order = np.argsort(rank, kind="stable")
        order = order[
            np.argsort(_turn_within(want[order]) // (1 if self.kind.size == 1 else 6), kind="stable")
        ]
        chosen: list[int] = order[:CHOSEN].tolist()
        return chosen

    def keep(self, row: int) -> None:
        """Adds a row to the chosen ones, in place of the oldest if there is no room."""
        if row not in self.chosen:
            self.chosen = [*self.chosen, row][-MOST_CHOSEN:]

    def learn(self, model: Model) -> bool:
        """Takes in a counterexample, and rows that differ from it a little. False if it was of no use."""
        lanes, first = self.instance.lanes, len(self.wanted.value)
        exact: Columns = {x: np.full(lanes, model.get(x.param, 0), np.uint64) for x in self._names}
        if not (count := self._extend(exact | {_LANE: np.arange(lanes, dtype=np.uint64)}, lanes)):
            return False
        for row in range(first, first + count):
            self.keep(row)
            self.learned.append(row)
        others, around = self._sampler.draw(self._names, 64, series=1), np.arange(64)
        for index, name in enumerate(self._names):
            nearby = (exact[name][0] + (around // len(self._names) % 5 - 2).view(np.uint64)) & mask(
                name.width
            )
            moved = np.where(around < 5 * len(self._names), nearby, others[name])
            others[name] = np.where(around % len(self._names) == index, moved, exact[name][0])
        self._extend(others, 64)
        return True

    def slopes(self) -> list[int]:
        """The result where all inputs are zero, and what each input adds to that by being one."""
        count = len(self._names) + 1
        units = dict(zip(self._names, np.eye(count, dtype=np.uint64)[1:], strict=True))
        base, *others = evaluated([self._terms[self.instance.rule.search]], units, (count,))[0].tolist()
        return [base, *((value - base) & mask(self.kind.size) for value in others)]

    def value_of(self, tree: Tree) -> Bits:
        if tree.operation:
            return tree.operation(*map(self.value_of, tree.operands))
        return self.values[tree.node] if tree.node else spread(tree.bits, self.wanted.value.shape)

    def failing_row(self, tree: Tree) -> int | None:
        wrong = np.flatnonzero(~self.wanted.accepts(self.value_of(tree)[:, None]))
        return int(wrong[0]) if len(wrong) else None


def _turn_within(keys: Bits) -> Indices:
    """For each key, how many equal ones come before it."""
    order = np.argsort(keys, kind="stable")
    turn = np.empty(len(keys), np.intp)
    turn[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turn
