"""Expressions with their values on a few samples, grown bottom up. Of those with equal values, one is kept.

Work is bounded by rarity: a round takes the likeliest combinations that fit in its allowance.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..rules.pattern import Node
from ..terms.float_values import Bits
from .vocabulary import SizedOpcode, SizeKind

Indices = NDArray[np.intp]
_MAX_RARITY = 63
_TUPLE_WORK = 4  # of listing and fetching one combination, in plain steps


class Role(IntEnum):
    LITERAL = 0
    FOLDS = 1  # it depends on `#` variables only, and so costs nothing
    VARIES = 2


class Tree(NamedTuple):
    """An operation on trees, a node of the rule, or a literal."""

    kind: SizeKind
    cost: int = 0
    rarity: int = 0
    operation: SizedOpcode | None = None
    operands: tuple[Tree, ...] = ()
    node: Node | None = None
    bits: int = 0
    is_float: bool = False  # of a literal

    @staticmethod
    def of(operation: SizedOpcode, *operands: Tree) -> Tree:
        cost = operation.cost + sum(x.cost for x in operands)
        rarity = operation.rarity + sum(x.rarity for x in operands)
        return Tree(operation.output, cost, rarity, operation, operands)


class Leaf(NamedTuple):
    tree: Tree
    role: Role
    values: Bits | int


class Tuples(NamedTuple):
    """Operands for an operation: one array of entries for each, with what the results cost."""

    operands: list[Indices]
    cost: Indices
    rarity: Indices  # of the operands together, in rising order
    role: Indices

    def at(self, taken: Indices | slice) -> Tuples:
        return Tuples(
            [x[taken] for x in self.operands], self.cost[taken], self.rarity[taken], self.role[taken]
        )

    def up_to(self, rarity: int) -> Tuples:
        return self.at(slice(int(np.searchsorted(self.rarity, rarity, "right"))))


@cache
def _multipliers(rows: int) -> Bits:
    odd: Bits = np.random.default_rng(rows).integers(0, 1 << 64, (rows, 1), np.uint64) | np.uint64(1)
    return odd


def fingerprints(values: Bits) -> Bits:
    """A hash of each column."""
    mixed = (values ^ (values >> np.uint64(31))) * _multipliers(len(values))
    hashes: Bits = (mixed ^ (mixed >> np.uint64(29))).sum(axis=0, dtype=np.uint64)
    return hashes


class _Groups(NamedTuple):
    """The entries of one kind, in runs that are alike in all but their values."""

    entries: Indices
    start: Indices
    length: Indices
    first: Indices  # an entry of each run


class _Plan(NamedTuple):
    """The combinations of runs that suit some operations."""

    groups: list[_Groups]
    chosen: list[Indices]  # for each operand, a run in each combination
    length: Indices
    cost: Indices
    rarity: Indices
    role: Indices

    def tuples(self, rarity: int) -> Tuples:
        taken = np.flatnonzero(self.rarity <= rarity)
        taken = taken[np.argsort(self.rarity[taken], kind="stable")]
        counts = self.length[taken]
        rest = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        operands = []
        for position, (groups, chosen) in enumerate(zip(self.groups, self.chosen, strict=True)):
            runs, within = chosen[taken], rest
            if position < len(self.groups) - 1:
                rest, within = np.divmod(rest, np.repeat(groups.length[runs], counts))
            operands.append(groups.entries[np.repeat(groups.start[runs], counts) + within])
        return Tuples(operands, *(np.repeat(x[taken], counts) for x in (self.cost, self.rarity, self.role)))


class Bank:
    def __init__(self, leaves: Sequence[Leaf], rows: int, kinds: Sequence[SizeKind]) -> None:
        self._kinds = {kind: number for number, kind in enumerate(kinds)}
        self.values: Bits = np.empty((rows, 0), np.uint64)
        self.kind, self.cost, self.rarity, self.role = (np.empty(0, np.intp) for _ in range(4))
        self._hashes: Bits = np.empty(0, np.uint64)
        self._recipes: list[tuple[int, Indices, Indices, list[tuple[SizedOpcode, list[Indices]]]]] = []
        self._fresh_from = 0
        values = np.empty((rows, len(leaves)), np.uint64)
        for index, leaf in enumerate(leaves):
            values[:, index] = leaf.values
        facts = [(self._kinds[x.tree.kind], x.tree.cost, x.tree.rarity, x.role) for x in leaves]
        kept = self._add(values, *np.array(facts, np.intp).reshape(-1, 4).T)
        self._leaves: list[Tree] = [leaves[index].tree for index in kept]

    def __len__(self) -> int:
        return len(self.kind)

    def copy(self, rows: Indices | None = None) -> Bank:
        """One in which every entry counts as the last round's. With only some rows, it cannot grow."""
        other = copy(self)
        other._fresh_from = 0
        other.values, other._recipes = self.values if rows is None else self.values[rows], [*self._recipes]
        return other

    def _add(self, values: Bits, kind: Indices, cost: Indices, rarity: Indices, role: Indices) -> Indices:
        """Keeps the cheapest of each value, if none as cheap is there. Returns which were kept."""
        hashes = np.concatenate([self._hashes, fingerprints(values) + kind.astype(np.uint64)])
        rank = np.concatenate([self.cost << 8, (cost << 8) + 1 + rarity])
        order = np.argsort(rank, kind="stable")
        best = order[np.sort(np.unique(hashes[order], return_index=True)[1])]
        kept: Indices = best[best >= len(self)] - len(self)
        self._hashes = np.concatenate([self._hashes, hashes[len(self) + kept]])
        self._fresh_from = len(self)
        self.values = np.concatenate([self.values, values[:, kept]], axis=1)
        self.kind, self.cost, self.rarity, self.role = (
            np.concatenate([old, new[kept]])
            for old, new in ((self.kind, kind), (self.cost, cost), (self.rarity, rarity), (self.role, role))
        )
        return kept

    def of_kind(self, kind: SizeKind, cost: int) -> Indices:
        """Those that cost no more than that, the cheapest and likeliest first."""
        found = np.flatnonzero((self.kind == self._kinds[kind]) & (self.cost <= cost))
        return found[np.argsort((self.cost[found] << 8) + self.rarity[found], kind="stable")]

    def tree(self, entry: int) -> Tree:
        if entry < len(self._leaves):
            return self._leaves[entry]
        start, batch_of, place, batches = next(x for x in reversed(self._recipes) if x[0] <= entry)
        operation, operands = batches[batch_of[entry - start]]
        return self.applied(operation, [int(x[place[entry - start]]) for x in operands])

    def applied(self, operation: SizedOpcode, entries: Sequence[int]) -> Tree:
        tree = Tree.of(operation, *map(self.tree, entries))
        varies = [self.role[entry] == Role.VARIES for entry in entries]
        if not any(varies) or (operation.is_guard and not all(varies)):
            return tree._replace(cost=tree.cost - operation.cost)
        return tree

    def _grouped(self, kind: SizeKind, limit: int) -> _Groups:
        entries = np.flatnonzero((self.kind == self._kinds[kind]) & (self.cost <= limit))
        is_fresh = entries >= self._fresh_from
        key = ((self.cost[entries] * 256 + self.rarity[entries]) * 4 + self.role[entries]) * 2 + is_fresh
        order = np.argsort(key, kind="stable")
        _, start, count = np.unique(key[order], return_index=True, return_counts=True)
        return _Groups(entries[order], start, count, entries[order][start])

    def _plan(self, like: SizedOpcode, groups: list[_Groups], limit: int) -> _Plan:
        most = limit if like.is_guard else max(limit - like.cost, 0)
        usable = [np.flatnonzero(self.cost[x.first] <= most) for x in groups]
        runs = np.ix_(*usable)
        firsts = [x.first[run] for x, run in zip(groups, runs, strict=True)]
        role, newest, count = self.role[firsts[0]], firsts[0], groups[0].length[runs[0]]
        for x, run, first in list(zip(groups, runs, firsts, strict=True))[1:]:
            role, newest = np.maximum(role, self.role[first]), np.maximum(newest, first)
            count = count * x.length[run]
        decisive = np.minimum(*(self.role[x] for x in firsts)) if like.is_guard else role
        cost = np.where(decisive == Role.VARIES, like.cost, 0) + sum(self.cost[x] for x in firsts)
        rarity: Any = sum(self.rarity[x] for x in firsts)
        suits = (role == Role.FOLDS) if like.only_folds else (role != Role.LITERAL)
        suits &= (cost <= limit) & (newest >= self._fresh_from) & (rarity <= _MAX_RARITY)
        if like.opcode.commutative and like.inputs[0] == like.inputs[1]:
            suits &= runs[0] >= runs[1]
        if like.opcode.selector:
            suits &= self.role[firsts[0]] != Role.LITERAL
        chosen = [own[at] for own, at in zip(usable, np.nonzero(suits), strict=True)]
        return _Plan(groups, chosen, count[suits], cost[suits], rarity[suits], role[suits])

    def combinations(
        self, operations: Sequence[SizedOpcode], limit: int, work: int
    ) -> Iterator[tuple[SizedOpcode, Tuples]]:
        """The likeliest that use the last round's entries and cost at most `limit`. `work` is a row's."""
        folds = bool((self.role == Role.FOLDS).any())
        alike: dict[object, list[SizedOpcode]] = {}
        for x in operations:
            if folds or (x.cost <= limit and not x.only_folds):
                shape = (
                    x.inputs,
                    x.cost,
                    x.only_folds,
                    x.is_guard,
                    x.opcode.commutative,
                    x.opcode.selector is None,
                )
                alike.setdefault(shape, []).append(x)
        groups = {kind: self._grouped(kind, limit) for kind in self._kinds}
        plans = [(x, self._plan(x[0], [groups[kind] for kind in x[0].inputs], limit)) for x in alike.values()]
        needed = np.zeros(2 * _MAX_RARITY)
        for members, plan in plans:
            counts = np.bincount(plan.rarity, plan.length)
            for x in members:
                needed[x.rarity : x.rarity + len(counts)] += counts * (x.meaning.work + _TUPLE_WORK)
        rarest = int(np.searchsorted(np.cumsum(needed), work, "right")) - 1
        for members, plan in plans:
            most = rarest - min(x.rarity for x in members)
            if len(plan.rarity) and plan.rarity.min() <= most:
                tuples = plan.tuples(most)
                for x in members:
                    if len((own := tuples.up_to(rarest - x.rarity)).cost):
                        yield x, own

    def grow(
        self,
        operations: Sequence[SizedOpcode],
        limit: int,
        work: int,
        chosen: Callable[[SizedOpcode, Tuples], Indices] | None = None,
    ) -> bool:
        """Adds one round of operations, or those `chosen` from it. False if that gave nothing new."""
        batches = list(self.combinations(operations, limit, work))
        if chosen:
            batches = [(op, own.at(taken)) for op, own in batches if len(taken := chosen(op, own))]
        if not batches:
            return False
        values = np.concatenate([op(*(self.values[:, x] for x in own.operands)) for op, own in batches], 1)
        counts = [len(own.cost) for _, own in batches]
        kept = self._add(
            values,
            np.repeat([self._kinds[op.output] for op, _ in batches], counts),
            np.concatenate([own.cost for _, own in batches]),
            np.concatenate([own.rarity + op.rarity for op, own in batches]),
            np.concatenate([own.role for _, own in batches]),
        )
        starts = np.cumsum(counts) - counts
        batch_of = np.searchsorted(starts, kept, "right") - 1
        recipes = [(op, own.operands) for op, own in batches]
        self._recipes.append((self._fresh_from, batch_of, kept - starts[batch_of], recipes))
        return len(kept) > 0
