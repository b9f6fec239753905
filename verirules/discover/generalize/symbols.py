"""The ways to turn the literals of a search into `#` variables."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import chain, combinations, count, product
from string import ascii_lowercase
from typing import NamedTuple

from ...rules.pattern import Constant, Node, Rule, Variable, expressions, nodes, occurrences
from ...semantics.guarantees import built_bits
from ...semantics.instances import Instance
from ...synthesis.cost import Prices
from ...synthesis.writing import with_nodes

_MOST_SYMBOLS = 6


class Symbolic(NamedTuple):
    """A rule whose search has variables in place of literals. Its replacement is still the concrete one."""

    rule: Rule
    origin: Mapping[str, int]  # the bits that each new variable stands for
    groups: frozenset[frozenset[Constant]]  # the literals of each

    @property
    def frees_all(self) -> bool:
        return not any(isinstance(node, Constant) for node in nodes(self.rule.search))

    def includes(self, other: "Symbolic") -> bool:
        """Whether it matches all that the other does."""
        freed = frozenset().union(*self.groups)
        theirs = frozenset().union(*other.groups)
        is_looser = all(any(own <= x for x in other.groups) or own.isdisjoint(theirs) for own in self.groups)
        return theirs <= freed and is_looser


def fresh_names(rule: Rule) -> Iterator[str]:
    taken = {variable.name for variable in occurrences(rule.search)}
    names = ("".join(letters) for length in count(1) for letters in product(ascii_lowercase, repeat=length))
    return (name for name in names if name not in taken)


def _groups(instance: Instance, tied: bool) -> list[list[Constant]]:
    """Literals of equal subtrees stay equal, as those may be one instruction. With `tied`, all equals do."""
    prices, groups = Prices(instance.rule, instance.sizing), dict[Hashable, list[Constant]]()
    for parent in expressions(instance.rule.search):
        for place, node in enumerate(parent.operands):
            if isinstance(node, Constant):
                size = instance.sizing[node]
                key = size, built_bits(node, size), None if tied else (prices.identity(parent), place)
                groups.setdefault(key, []).append(node)
    order = list(nodes(instance.rule.search))
    return sorted(groups.values(), key=lambda group: min(map(order.index, group)))


def _symbolic(instance: Instance, groups: tuple[list[Constant], ...]) -> Symbolic:
    new: dict[Node, Node] = {}
    origin = {}
    for name, group in zip(fresh_names(instance.rule), groups, strict=False):
        origin[name] = built_bits(group[0], instance.sizing[group[0]])
        new |= {node: Variable(name, is_constant=True) for node in group}
    rule = with_nodes(instance.rule, new)
    return Symbolic(rule, origin, frozenset(map(frozenset, groups)))


def symbolic_forms(instance: Instance) -> list[Symbolic]:
    """Those that free most come first. Of equals, those that keep everyday literals."""

    def plainness(groups: tuple[list[Constant], ...]) -> int:
        return sum(group[0].value in (0, 1, -1) for group in groups)

    choices: list[tuple[list[Constant], ...]] = []
    for groups in (_groups(instance, tied=False), _groups(instance, tied=True)):
        if len(groups) <= _MOST_SYMBOLS:
            choices += chain.from_iterable(combinations(groups, n + 1) for n in range(len(groups)))
    choices.sort(key=lambda groups: (-sum(map(len, groups)), -len(groups), plainness(groups)))
    distinct = {frozenset(map(frozenset, groups)): groups for groups in choices}
    return [_symbolic(instance, groups) for groups in distinct.values()]
