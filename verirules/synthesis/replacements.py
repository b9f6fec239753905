"""The search for a replacement: enumerate, test on samples, prove, and learn from each counterexample."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..errors import InputError
from ..rules.pattern import Constant, Rule, nodes
from ..semantics.guarantees import shape_of
from ..semantics.instances import Instance
from .bank import Tree
from .cost import Price, Prices
from .enumeration import Enumeration, Thoroughness
from .holding import Judge, counted_instances
from .objective import Objective
from .reductions import over_whole_vectors
from .safety import holds_safely, is_safe
from .vocabulary import PORTABLE
from .writing import Writer, enabling_condition, with_sizes

QUICK = Thoroughness(depth=2, growth=30_000, matching=700_000, breadth=100, restarts=3, proofs=6)
THOROUGH = Thoroughness(depth=4, growth=400_000, matching=25_000_000, breadth=500, restarts=8, proofs=30)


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


class ProvedReplacement(NamedTuple):
    rule: Rule
    price: Price
    keeps_sizes: bool  # it matches at every size that the search did


class ReplacementSearch:
    """For the search, conditions and flags of a rule as they are. Its replacement is not read."""

    def __init__(
        self, rule: Rule, judge: Judge, effort: Thoroughness, opcodes: Collection[str] = PORTABLE
    ) -> None:
        """Raises InputError if the search is ill-formed or can never match."""
        self.rule, self._judge, self._effort, self._opcodes = search_alone(rule), judge, effort, opcodes
        if (instance := plainest_instance(self.rule)) is None:
            raise InputError("the pattern can match in no float mode")
        self._instance, self._objective = instance, Objective(instance)
        self.price = self._objective.prices[self.rule.search]

    def _written(self, tree: Tree, fixed: Collection[int]) -> Rule | None:
        rule, shape, sizing = self.rule, self._instance.shape, self._instance.sizing
        sized = with_sizes(rule, shape, {group: sizing.sizes[group] for group in fixed})
        for explicit in (False, True):
            built = Writer(rule, shape, sizing, fixed, explicit).write(tree, self._objective.holds_floats)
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
        trees = Enumeration(self._objective, self._opcodes, self._effort, most.cost)
        return any(_instructions(tree) <= most.instructions for tree in trees)

    def _improving(self, most: Price) -> Iterator[ProvedReplacement]:
        """Proved rules, each cheaper than the last or at more sizes."""
        trees = Enumeration(self._objective, self._opcodes, self._effort, most.cost)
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
                if ruling.holds and not is_safe(rule, self._judge.seconds):
                    continue
                if ruling.holds:
                    yield ProvedReplacement(rule, price, keeps_sizes)
                    if keeps_sizes:
                        trees.limit = price.cost - 1
                    else:
                        narrow = price
                    break
                failure = ruling.failure
                if failure and not is_sized_alike(self._instance, failure.obligation.instance):
                    continue
                if not (failure and trees.learn(tree, failure.outcome.model)):
                    trees.avoid(tree)
                break

    def _reductions(self, most: Price) -> Iterator[ProvedReplacement]:
        for rule in over_whole_vectors(self._instance, self._opcodes):
            price = price_of(rule)
            if price and price.is_within(most) and holds_safely(rule, self._judge):
                yield ProvedReplacement(rule, price, keeps_sizes=True)
                return

    def best(self, most: Price) -> ProvedReplacement | None:
        """It has no more cost and no more instructions than `most`."""
        found = [*self._improving(most), *self._reductions(most)]
        return min(found, key=lambda x: (not x.keeps_sizes, x.price), default=None)


def _instructions(tree: Tree) -> int:
    """A lower bound."""
    return 1 + max(map(_instructions, tree.operands), default=0) if tree.cost else 0
