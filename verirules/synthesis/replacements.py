"""The search for a replacement: enumerate, test on samples, prove, and learn from each counterexample."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..prove.caveats import lost_accuracy
from ..rules.pattern import Constant, Rule, Variable, nodes
from ..semantics.guarantees import shape_of
from ..semantics.instances import Instance
from ..solve.budget import Budget
from .bank import Bank, Leaf, Role, Tree
from .cost import Price, Prices
from .holding import Judge, counted_instances
from .literals import literals
from .matches import Matcher
from .reductions import over_whole_vectors
from .target import Target, Wanted
from .vocabulary import PORTABLE, Vocabulary, kind_of
from .writing import Writer, enabling_condition, with_sizes


class Effort(NamedTuple):
    """All are counts, so that a search ends alike on every machine."""

    depth: int  # of operations over the search's own parts
    growth: int  # work for each row, in a round of the bank
    matching: int  # work in a round of last operations
    breadth: int
    restarts: int  # after samples have told apart what looked equal
    proofs: int


QUICK = Effort(depth=2, growth=30_000, matching=700_000, breadth=100, restarts=3, proofs=6)
THOROUGH = Effort(depth=4, growth=400_000, matching=25_000_000, breadth=500, restarts=8, proofs=30)
_MOST_MISSES = 8  # candidates that fail on other samples, before the bank is made anew with those


def plainest_instance(rule: Rule) -> Instance | None:
    """The one to search at: 32 bits where a size is free, and flushing, which tells most values apart."""

    def distance(instance: Instance) -> tuple[object, ...]:
        sizes = instance.sizing.sizes
        return sum(abs(size - 32) for size in sizes), instance.mode != "ftz", instance.mode != "ieee"

    return min(counted_instances(rule), key=distance, default=None)


def is_sized_alike(one: Instance, other: Instance) -> bool:
    """For two rules with searches of one form."""
    pairs = zip(nodes(one.rule.search), nodes(other.rule.search), strict=True)
    return all(one.sizing[own] == other.sizing[theirs] for own, theirs in pairs)


def search_alone(rule: Rule) -> Rule:
    """The rule with a replacement that says nothing about sizes, for work on its search alone."""
    return replace(rule, replace=Constant(0))


def price_of(rule: Rule) -> Price | None:
    """Of its replacement."""
    instance = plainest_instance(rule)
    return Prices(rule, instance.sizing)[rule.replace] if instance else None


def is_accurate(rule: Rule, seconds: float) -> bool:
    """A rule that holds over the reals may still make noise of ordinary floats."""
    instance = plainest_instance(rule)
    return not (instance and lost_accuracy(instance, Budget(seconds)))


class Enumeration:
    """Trees that are right on all samples. `limit` may be lowered, and the target taught, between them."""

    def __init__(self, target: Target, opcodes: Collection[str], effort: Effort, limit: int) -> None:
        instance = target.instance
        self.target, self.effort, self.limit = target, effort, limit
        self._vocabulary = Vocabulary(instance.rule, instance.shape, instance.sizing, instance.ways[0])
        self._operations = self._vocabulary.operations(opcodes)
        self._literals = literals(target, self._vocabulary, self._operations, effort.growth // 6)
        self.is_stale = False  # the chosen rows have changed

    def _parts(self) -> Iterator[tuple[Tree, Role]]:
        target, instance = self.target, self.target.instance
        for node in target.values:
            kind = kind_of(target.origins.get(node, node), instance.shape, instance.sizing)
            rarity = 1 if isinstance(node, Variable) and not node.swizzle else 2
            tree = Tree(kind, target.prices[node].cost, rarity, node=node)
            if node is not instance.rule.search:
                yield tree, Role.FOLDS if target.prices.folds(node) else Role.VARIES

    def _start(self) -> tuple[Bank, Wanted]:
        target, parts = self.target, list(self._parts())
        rows = np.array(target.chosen, np.intp)
        if target.kind.size > 1:  # rows that few values get right by chance come first
            results = target.wanted.value
            plain = sum((x[rows] == results[rows]).astype(np.intp) for x in target.values.values())
            common = (results[rows, None] == results[None, :256]).sum(axis=1)
            rows = rows[np.argsort(4 * plain + common + 8 * (target.wanted.span[rows] > 0), kind="stable")]
        leaves = [Leaf(tree, role, target.value_of(tree)[rows]) for tree, role in parts]
        return Bank([*leaves, *self._literals], len(rows), self._vocabulary.kinds), target.wanted.at(rows)

    def _round(self, bank: Bank, wanted: Wanted, depth: int) -> list[Tree]:
        matcher = Matcher(bank, self.target.kind, wanted, self.limit, self.effort.breadth)
        if depth == 0:
            return matcher.entries()
        work = self.effort.matching // (1 if self.target.kind.size > 1 else 2)
        return [*matcher.forward(self._operations, work), *matcher.backward(self._operations)]

    def _tested(self, trees: list[Tree]) -> Iterator[Tree]:
        misses = 0
        for tree in sorted(trees, key=lambda tree: (tree.cost, tree.rarity)):
            if tree.cost > self.limit or misses == _MOST_MISSES:
                return
            if (row := self.target.failing_row(tree)) is None:
                yield tree
            elif row not in self.target.chosen:
                self.target.keep(row)
                misses, self.is_stale = misses + 1, True

    def __iter__(self) -> Iterator[Tree]:
        effort, depth, restarts = self.effort, 0, 0
        last_cost = 0 if self.target.prices.constants else 1  # logic with a constant folds away
        if not self.target.chosen:  # no sample meets the conditions, so the prover has to supply one
            yield Tree(self.target.kind)
        while depth <= effort.depth and self.limit >= 0 and self.target.chosen:
            (bank, wanted), self.is_stale = self._start(), False
            grown = 1
            while depth <= effort.depth and self.limit >= 0:
                for _ in range(grown, depth):
                    if not bank.grow(self._operations, max(self.limit - last_cost, 0), effort.growth):
                        return
                grown = max(grown, depth)
                yield from self._tested(self._round(bank, wanted, depth))
                if self.is_stale and restarts < 4 * effort.restarts:
                    restarts += 4 if depth > 1 else 1
                    break
                depth += 1


class Found(NamedTuple):
    rule: Rule
    price: Price
    keeps_sizes: bool  # it matches at every size that the search did


class ReplacementSearch:
    """For the search, conditions and flags of a rule as they are. Its replacement is not read."""

    def __init__(self, rule: Rule, judge: Judge, effort: Effort, opcodes: Collection[str] = PORTABLE) -> None:
        """Raises InputError if the search is ill-formed or can never match."""
        self.rule, self._judge, self._effort, self._opcodes = search_alone(rule), judge, effort, opcodes
        if (instance := plainest_instance(self.rule)) is None:
            raise InputError("the pattern can match in no float mode")
        self._instance, self._target = instance, Target(instance)
        self.price = self._target.prices[self.rule.search]

    def _written(self, tree: Tree, fixed: Collection[int]) -> Rule | None:
        rule, shape, sizing = self.rule, self._instance.shape, self._instance.sizing
        sized = with_sizes(rule, shape, {group: sizing.sizes[group] for group in fixed})
        for explicit in (False, True):
            built = Writer(rule, shape, sizing, fixed, explicit).write(tree, self._target.holds_floats)
            candidate = replace(sized, replace=built, condition=enabling_condition(rule, tree))
            with suppress(InputError):
                if len(shape_of(candidate).wide_booleans) == len(shape.wide_booleans) or fixed:
                    return candidate
        return None

    def _forms(self, tree: Tree) -> Iterator[tuple[Rule, bool]]:
        """At every size, and then at the one that was searched."""
        shape = self._instance.shape
        booleans = [group for group, _ in shape.wide_booleans]
        free = [group for group, sizes in enumerate(shape.choices) if len(sizes) > 1]
        if rule := self._written(tree, ()) or (booleans and self._written(tree, booleans)):
            yield rule, True
        if free and (rule := self._written(tree, free) or self._written(tree, free + booleans)):
            yield rule, False

    def at_one_size(self) -> Rule | None:
        """The search at the sizes that were searched, if it leaves any free."""
        shape, sizes = self._instance.shape, self._instance.sizing.sizes
        free = {group: sizes[group] for group, choices in enumerate(shape.choices) if len(choices) > 1}
        return with_sizes(self.rule, shape, free) if free else None

    def has_candidate(self, most: Price) -> bool:
        """Whether anything is right on the samples. Nothing is proved."""
        trees = Enumeration(self._target, self._opcodes, self._effort, most.cost)
        return any(_instructions(tree) <= most.instructions for tree in trees)

    def _improving(self, most: Price) -> Iterator[Found]:
        """Proved rules, each cheaper than the last or at more sizes."""
        trees = Enumeration(self._target, self._opcodes, self._effort, most.cost)
        tried: set[str] = set()
        narrow: Price | None = None
        for tree in trees:
            for rule, keeps_sizes in self._forms(tree) if _instructions(tree) <= most.instructions else ():
                if rule.text in tried or not (price := price_of(rule)):
                    break
                if not price.is_within(most) or (not keeps_sizes and narrow and narrow <= price):
                    break
                if len(tried) == self._effort.proofs or self._judge.is_spent:
                    return
                tried.add(rule.text)
                ruling = self._judge.rule_on(rule)
                if ruling.holds and is_accurate(rule, self._judge.seconds):
                    yield Found(rule, price, keeps_sizes)
                    if keeps_sizes:
                        trees.limit = price.cost - 1
                    else:
                        narrow = price
                    break
                if ruling.failure is None:
                    break
                if is_sized_alike(self._instance, ruling.failure.obligation.instance):
                    trees.is_stale |= self._target.learn(ruling.failure.outcome.model)
                    break

    def _reductions(self, most: Price) -> Iterator[Found]:
        for rule in over_whole_vectors(self._instance, self._opcodes):
            price = price_of(rule)
            if (
                price
                and price.is_within(most)
                and self._judge.holds(rule)
                and is_accurate(rule, self._judge.seconds)
            ):
                yield Found(rule, price, keeps_sizes=True)
                return

    def best(self, most: Price) -> Found | None:
        """It has no more cost and no more instructions than `most`."""
        found = [*self._improving(most), *self._reductions(most)]
        return min(found, key=lambda x: (not x.keeps_sizes, x.price), default=None)


def _instructions(tree: Tree) -> int:
    """A lower bound."""
    return 1 + max(map(_instructions, tree.operands), default=0) if tree.cost else 0
