"""Expressions that equal a pattern on its samples, round by round. Nothing is proved here."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from ..rules.pattern import Constant, Expression, Node, Variable
from ..semantics.guarantees import built_bits
from ..solve.outcome import Model
from .bank import Bank, Indices, Leaf, Role, Tree
from .literals import literal, literals
from .matches import Matcher
from .objective import Objective, Wanted
from .vocabulary import RELATED, SizedOpcode, SizeKind, Vocabulary, kind_of


class Thoroughness(NamedTuple):
    """All are counts, so that a search ends alike on every machine."""

    depth: int  # of operations over the search's own parts
    growth: int  # work for each row, in a round of the bank
    matching: int  # work in a round of last operations
    breadth: int
    restarts: int  # after samples have told apart what looked equal
    proofs: int


_PARTS_DEPTH = 2  # a search that ends here is for small patterns, whose parts have their own turn
_MOST_MISSES = 8  # candidates that fail on other samples, before the bank is made anew with those


def _operations_in(tree: Tree) -> Iterator[SizedOpcode]:
    if tree.operation:
        yield tree.operation
    for operand in tree.operands:
        yield from _operations_in(operand)


class Enumeration:
    """Trees that are right on all samples. `limit` may be lowered, and the objective taught, between them."""

    def __init__(
        self, objective: Objective, opcodes: Collection[str], effort: Thoroughness, limit: int
    ) -> None:
        instance = objective.instance
        self.objective, self.effort, self.limit = objective, effort, limit
        self._vocabulary = Vocabulary(instance.rule, instance.shape, instance.sizing, instance.ways[0])
        self._operations = self._vocabulary.operations(opcodes)
        self._literals = literals(objective, self._vocabulary, self._operations, effort.growth // 6)
        self.is_stale = False  # the chosen rows have changed

    def _kind(self, node: Node) -> SizeKind:
        return kind_of(node, self.objective.instance.shape, self.objective.instance.sizing)

    def _parts(self) -> Iterator[tuple[Tree, Role]]:
        objective, instance = self.objective, self.objective.instance
        for node in objective.values:
            kind = self._kind(objective.origins.get(node, node))
            rarity = 1 if isinstance(node, Variable) and not node.swizzle else 2
            tree = Tree(kind, objective.prices[node].cost, rarity, node=node)
            if node is not instance.rule.search:
                yield tree, Role.FOLDS if objective.prices.folds(node) else Role.VARIES

    def _start(self) -> tuple[Bank, Indices]:
        objective, parts = self.objective, list(self._parts())
        rows = np.array(objective.chosen, np.intp)
        if objective.kind.size > 1:  # rows that few values get right by chance come first
            results = objective.wanted.value
            plain = sum((x[rows] == results[rows]).astype(np.intp) for x in objective.values.values())
            common = (results[rows, None] == results[None, :256]).sum(axis=1)
            rows = rows[np.argsort(4 * plain + common + 8 * (objective.wanted.span[rows] > 0), kind="stable")]
        leaves = [Leaf(tree, role, objective.value_of(tree)[rows]) for tree, role in parts]
        for tree, _ in parts:  # an input that only the prover found may be one that the pattern tests for
            leaves += [
                literal(tree.kind, bits, 5) for bits in objective.value_of(tree)[objective.learned].tolist()
            ]
        return Bank([*leaves, *self._literals], len(rows), self._vocabulary.kinds), rows

    def _by_parts(self, node: Node, bank: Bank, rows: Indices) -> Tree:
        """The node, with each part in the cheapest form that the bank has. This reaches any depth."""
        objective, kind = self.objective, self._kind(node)
        if isinstance(node, Constant):
            return Tree(kind, bits=built_bits(node, kind.size), is_float=isinstance(node.value, float))
        whole = Tree(kind, objective.prices[node].cost, node=objective.representative(node))
        if (
            not isinstance(node, Expression)
            or objective.prices.folds(node)
            or not objective.instance.shape.is_lanewise
        ):
            return whole
        signature = objective.instance.sizing.opcode(node).name, tuple(map(self._kind, node.operands)), kind
        choices = [whole]
        if operation := next(
            (x for x in self._operations if (x.name, x.inputs, x.output) == signature), None
        ):
            choices.append(Tree.of(operation, *(self._by_parts(x, bank, rows) for x in node.operands)))
        own = Wanted.exactly(objective.value_of(whole)[rows], kind.size)
        choices += Matcher(bank, kind, own, whole.cost - 1, 0).entries()[:1]
        return min(choices, key=lambda tree: tree.cost)

    def _round(self, bank: Bank, rows: Indices, depth: int) -> list[Tree]:
        matcher = Matcher(
            bank, self.objective.kind, self.objective.wanted.at(rows), self.limit, self.effort.breadth
        )
        if depth == 0:
            return matcher.entries()
        work = self.effort.matching // (1 if self.objective.kind.size > 1 else 2)
        found = [*matcher.forward(self._operations, work), *matcher.backward(self._operations)]
        if depth > _PARTS_DEPTH:
            found.append(self._by_parts(self.objective.instance.rule.search, bank, rows))
        return found

    def learn(self, tree: Tree, counterexample: Model) -> bool:
        """Whether the samples now show that the tree is wrong."""
        self.is_stale |= self.objective.learn(counterexample)
        return self.objective.failing_row(tree) is not None

    def avoid(self, tree: Tree) -> None:
        """Gives up the rarest opcode of a tree that failed for a reason that no sample shows.

        It may hide an equal tree that the prover accepts, as `ldexp` hides a product under `contract`.
        """
        rarest = max(_operations_in(tree), key=lambda operation: operation.rarity, default=None)
        if rarest and rarest.rarity > RELATED and rarest in self._operations:
            self._operations = [x for x in self._operations if x.name != rarest.name]
            self.is_stale = True

    def _is_roundabout(self, tree: Tree) -> bool:
        """Whether one of several operands would do alone. It has had its turn."""
        alike = (x for x in tree.operands if x.kind == tree.kind)
        return len(tree.operands) > 1 and any(self.objective.failing_row(x) is None for x in alike)

    def _tested(self, trees: list[Tree]) -> Iterator[Tree]:
        misses = 0
        for tree in sorted(trees, key=lambda tree: (tree.cost, tree.rarity)):
            if tree.cost > self.limit or misses == _MOST_MISSES:
                return
            if (row := self.objective.failing_row(tree)) is None:
                if not self._is_roundabout(tree):
                    yield tree
            elif row not in self.objective.chosen:
                self.objective.keep(row)
                misses, self.is_stale = misses + 1, True

    def __iter__(self) -> Iterator[Tree]:
        effort, depth, restarts = self.effort, 0, 0
        last_cost = 0 if self.objective.prices.constants else 1  # logic with a constant folds away
        if not self.objective.chosen:  # no sample meets the conditions, so the prover has to supply one
            yield Tree(self.objective.kind)
        while depth <= effort.depth and self.limit >= 0 and self.objective.chosen:
            (bank, rows), self.is_stale = self._start(), False
            grown = 1
            while depth <= effort.depth and self.limit >= 0:
                for _ in range(grown, depth):
                    if not bank.grow(self._operations, max(self.limit - last_cost, 0), effort.growth):
                        return
                grown = max(grown, depth)
                yield from self._tested(self._round(bank, rows, depth))
                if self.is_stale and restarts < 4 * effort.restarts:
                    restarts += 4 if depth > 1 else 1
                    break
                depth += 1
