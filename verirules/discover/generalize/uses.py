"""`is_used_once`, where a rule would make a program dearer without it."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace
from itertools import combinations, islice

from ...rules.pattern import Expression, Node, Rule, expressions
from ...synthesis.cost import Prices, total
from ...synthesis.writing import with_nodes
from .parts import prices_of

_MOST_TRIES = 2000


def _dying(node: Expression, once: Collection[Node]) -> Iterator[Expression]:
    """The instructions that are certain to go with this one."""
    yield node
    for operand in node.operands:
        if isinstance(operand, Expression) and operand in once:
            yield from _dying(operand, once)


def _never_hurts(rule: Rule, prices: Prices, once: Collection[Node]) -> bool:
    """Even if every other instruction of the match has further users."""
    gone: dict[Hashable, int] = {}
    for node in _dying(rule.search, once):
        gone |= prices.own(node)
    staying = prices.instructions(rule.search).keys() - gone.keys()
    new = {key: cost for key, cost in prices.instructions(rule.replace).items() if key not in staying}
    before, after = prices[rule.search], prices[rule.replace]
    may_grow = max(after.instructions - before.instructions, 0)
    return total(new).cost <= total(gone).cost and len(new) <= len(gone) + may_grow


def with_use_conditions(rule: Rule) -> Rule:
    """With `is_used_once` on the fewest instructions that make it safe. The condition needs no proof."""
    prices, inner = prices_of(rule), expressions(rule.search)[1:]
    once = [node for node in inner if node.condition == "is_used_once"]
    identities = [prices.identity(node) for node in inner]
    free = [x for x in inner if x.condition is None and identities.count(prices.identity(x)) == 1]
    choices = (chosen for count in range(len(free) + 1) for chosen in combinations(free, count))
    safe = (x for x in islice(choices, _MOST_TRIES) if _never_hurts(rule, prices, [*once, *x]))
    marked = next(safe, tuple(free) if prices[rule.replace].cost < prices[rule.search].cost else ())
    return with_nodes(rule, {node: replace(node, condition="is_used_once") for node in marked})
