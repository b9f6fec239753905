"""Expressions of a rule's `#` variables, with their values in each case of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...rules.pattern import Node, Variable, occurrences
from ...semantics.instances import Instance
from ...synthesis.arrays import spread
from ...synthesis.bank import Bank, Indices, Leaf, Role, Tree, Tuples
from ...synthesis.literals import literal, usual
from ...synthesis.matches import Matcher, survivors
from ...synthesis.objective import Wanted
from ...synthesis.samples import constants_of
from ...synthesis.vocabulary import (
    COMMON,
    PORTABLE,
    RARE,
    SHIFTS,
    WORD,
    SizedOpcode,
    SizeKind,
    Vocabulary,
    kind_of,
    stem_of,
)
from ...terms.float_values import Bits
from .table import CASES, CaseTable

_GROWTH, _LAST_ROUND, _MATCHING, _BREADTH = 50_000, 3_000_000, 4_000_000, 300
_EACH = 150  # expressions of the last round that are kept for one operation
# How the constants of rules are commonly made from each other, whatever the rule's own opcodes are.
_USUAL = {
    **dict.fromkeys(("iadd", "isub", "ineg", "inot", "fneg"), 2),
    **dict.fromkeys(("iand", "ior", "ishl", "ushr", "imul", "find_lsb", "ult", "ieq", "umin", "umax"), 3),
}
_DIVISIONS = ("udiv", "umod", "idiv", "irem", "imod")


class Formula(NamedTuple):
    tree: Tree
    values: Bits  # in each case


class Formulas:
    def __init__(self, instance: Instance, table: CaseTable) -> None:
        self._instance, self._table = instance, table
        self._vocabulary = Vocabulary(instance.rule, instance.shape, instance.sizing, instance.ways[0])
        self._operations = list(map(self._with_rarity, self._vocabulary.operations(PORTABLE)))
        self._symbols = {x.name: x for x in reversed(occurrences(instance.rule.search))}
        self._bank = Bank([*self._variables(), *self._literals()], CASES, self._vocabulary.kinds)
        for _ in range(2):
            self._bank.grow(self._operations, 0, _GROWTH)

    @staticmethod
    def _with_rarity(operation: SizedOpcode) -> SizedOpcode:
        if stem_of(operation.name) in ("u2u", "i2i"):
            is_idle = operation.inputs[0].size == operation.output.size
            return replace(operation, rarity=1 if is_idle else min(operation.rarity, 2))
        if operation.name in _DIVISIONS:
            return replace(operation, rarity=max(operation.rarity, COMMON))
        usual = _USUAL.get(operation.name, RARE) if operation.rarity <= COMMON else operation.rarity
        return replace(operation, rarity=max(min(operation.rarity, usual), 2))

    def _kind(self, node: Node) -> SizeKind:
        return kind_of(node, self._instance.shape, self._instance.sizing)

    def _symbol(self, name: str) -> Tree:
        return Tree(self._kind(self._symbols[name]), rarity=1, node=self._symbols[name])

    def _variables(self) -> Iterator[Leaf]:
        """Each `#` variable, and what is left of it as a shift count."""
        for name, values in self._table.constants.items():
            yield Leaf(self._symbol(name), Role.FOLDS, values)
        masks = [x for x in self._operations if x.name == "iand" and x.output == WORD]
        for parent, node, _ in self._instance.guarantees.operands() if masks else ():
            is_count = parent.opcode in SHIFTS and (node is not parent.operands[0] or parent.opcode == "bfm")
            if is_count and isinstance(node, Variable) and node.name in self._table.constants:
                top = Tree(WORD, bits=self._instance.sizing[parent.operands[0]] - 1)
                tree = Tree.of(masks[0], self._symbol(node.name), top)._replace(cost=0, rarity=2)
                yield Leaf(tree, Role.FOLDS, self.values_of(tree))

    def _literals(self) -> Iterator[Leaf]:
        rule, kinds = self._instance.rule, self._vocabulary.kinds
        yield from usual(self._vocabulary, *constants_of(self._instance, [rule.search]))
        sizes = {kind.size for kind in kinds if kind.size > 1}
        pieces = {int(bits) for bits in ("8", "16") if bits in str(rule.search)}
        for kind in (kind for kind in kinds if kind.size > 1 and kind in self._vocabulary.integers):
            for bits in sorted(sizes | pieces):
                rarity = 3 if kind.free < 0 else 4
                yield from (literal(kind, value, rarity) for value in (bits, bits - 1, (1 << bits) - 1))

    def values_of(self, tree: Tree) -> Bits:
        if tree.operation:
            return tree.operation(*map(self.values_of, tree.operands))
        if isinstance(tree.node, Variable):
            return self._table.constants[tree.node.name]
        return spread(tree.bits, (CASES,))

    def _formula(self, tree: Tree) -> Formula:
        return Formula(tree, self.values_of(tree))

    def anchored(self, anchors: Sequence[tuple[SizeKind, int]]) -> Bank:
        """The bank with one more round, of those alone that have one of these values in the first case."""
        bank = self._bank.copy()
        # A formula is often a simpler one that is right for the concrete rule, inside a clamp or a mask.
        is_right = np.isin(bank.values[0], [np.uint64(bits) for kind, bits in anchors if bits > 1])
        true_rarity, bank.rarity = (
            bank.rarity,
            np.where(is_right & (bank.rarity > 4), bank.rarity - 3, bank.rarity),
        )

        def chosen(operation: SizedOpcode, tuples: Tuples) -> Indices:
            sources = [(bank.values, x) for x in tuples.operands]
            values = {bits for kind, bits in anchors if kind == operation.output}
            wanted = (Wanted.exactly(np.array([bits], np.uint64), 64) for bits in sorted(values))
            return np.concatenate([survivors(operation, sources, x)[:_EACH] for x in wanted])

        kinds = {kind for kind, _ in anchors}
        bank.grow([x for x in self._operations if x.output in kinds], 0, _LAST_ROUND, chosen)
        new = [bank.tree(entry).rarity for entry in range(len(true_rarity), len(bank))]
        bank.rarity = np.append(true_rarity, np.array(new, np.intp))
        return bank

    def giving(self, kind: SizeKind, values: Bits, cases: NDArray[np.bool_]) -> Formula | None:
        """The simplest that has these values in these cases."""
        rows = np.flatnonzero(cases)
        if kind.size == 1:  # true and false take turns, so that a guess fails early
            rows = rows[
                np.argsort(np.where(values[rows], values[rows].cumsum(), (1 - values[rows]).cumsum()))
            ]
        operations = [x for x in self._operations if x.name != "bcsel"]
        matcher = Matcher(self._bank.copy(rows), kind, Wanted.exactly(values[rows], kind.size), 99, _BREADTH)
        found = matcher.entries()
        if kind.size > 1 and len(set(values[rows].tolist())) == 1:
            found.append(Tree(kind, bits=int(values[rows[0]])))
        found = found or [*matcher.backward(operations), *matcher.forward(operations, _MATCHING)]
        return self._formula(min(found, key=lambda tree: tree.rarity)) if found else None
