"""Dropping the parts of a pattern that a rule does not need."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from ...errors import InputError
from ...rules.pattern import (
    Constant,
    Expression,
    Node,
    Rule,
    Variable,
    expressions,
    nodes,
    occurrences,
)
from ...semantics.guarantees import assumed, shape_of
from ...synthesis.cost import Prices
from ...synthesis.holding import Judge
from ...synthesis.replacements import plainest_instance
from ...synthesis.safety import holds_safely
from ...synthesis.writing import with_nodes, with_sizes
from .symbols import fresh_names


def prices_of(rule: Rule) -> Prices:
    instance = plainest_instance(rule)
    return Prices(rule, instance.sizing if instance else shape_of(rule).widest)


def _fixed_size(rule: Rule, node: Node) -> int | None:
    shape = shape_of(rule)
    sizes = shape.choices[shape.class_of[node]]
    return sizes[0] if len(sizes) == 1 else None


def _inside_both(rule: Rule) -> Iterator[Rule]:
    """Where both sides end in one operation and differ in one operand, the rule for that operand."""
    search, built, prices = rule.search, rule.replace, prices_of(rule)
    if not isinstance(built, Expression) or search.opcode != built.opcode:
        return
    for operands in prices.sizing.opcode(built).orders(built.operands):
        pairs = zip(search.operands, operands, strict=True)
        differing = [(old, new) for old, new in pairs if prices.identity(old) != prices.identity(new)]
        if len(differing) == 1 and isinstance(old := differing[0][0], Expression):
            inner = replace(old, condition=None if old.condition == "is_used_once" else old.condition)
            smaller = replace(rule, search=inner, replace=differing[0][1])
            with suppress(InputError):
                shape, size = shape_of(smaller), _fixed_size(rule, old)
                is_open = size and len(shape.choices[shape.class_of[inner]]) > 1
                yield (
                    with_sizes(smaller, shape, {shape.class_of[inner]: size}) if size and is_open else smaller
                )


def _with_a_variable(rule: Rule) -> Iterator[Rule]:
    """In place of a subtree and all that equal it, or of one occurrence of a repeated variable."""
    prices, name = prices_of(rule), next(fresh_names(rule))
    for part in {prices.identity(node): node for node in expressions(rule.search)[1:]}.values():
        alike = [
            x
            for x in (*nodes(rule.search), *nodes(rule.replace))
            if prices.identity(x) == prices.identity(part)
        ]
        new: dict[Node, Node] = {node: Variable(name) for node in alike}
        new[alike[0]] = Variable(name, is_constant=prices.folds(part), size=_fixed_size(rule, part))
        yield with_nodes(rule, new)
    every = occurrences(rule.search)
    for old in reversed(every):
        if sum(node.name == old.name for node in every) > 1 and not (old.is_constant or old.condition):
            yield with_nodes(rule, {old: Variable(name, size=_fixed_size(rule, old))})


def _without_a_condition(rule: Rule) -> Iterator[Rule]:
    if rule.when is not None:
        yield replace(rule, when=None)
    for part in nodes(rule.search):
        if not isinstance(part, Constant) and assumed(rule, part).assumes_something:
            yield with_nodes(rule, {part: replace(part, condition=None)})


def still_rewrites(rule: Rule) -> bool:
    bound = {variable.name for variable in occurrences(rule.search)}
    if any(variable.name not in bound for variable in occurrences(rule.replace)):
        return False
    with suppress(InputError):
        prices = prices_of(rule)
        return prices.identity(rule.search) != prices.identity(rule.replace)
    return False


def _settled(rule: Rule, judge: Judge, *steps: Callable[[Rule], Iterator[Rule]]) -> Rule:
    """Takes steps for as long as the rule holds after one."""
    while True:
        wider = (each for step in steps for each in step(rule) if still_rewrites(each))
        wider = (each for each in wider if holds_safely(each, judge))
        if (found := next(wider, None)) is None:
            return rule
        rule = found


def without_needless_parts(rule: Rule, judge: Judge) -> Rule:
    return _settled(rule, judge, _inside_both, _with_a_variable, _without_a_condition)


def _with_any_operand(rule: Rule) -> Iterator[Rule]:
    """A `#` stays where the gain depends on it, and in a rule that gains nothing, which might then loop."""
    prices = prices_of(rule)
    for name in sorted(prices.constants) if rule.when is None else ():
        own = [node for node in occurrences(rule.search) if node.name == name]
        if not any(assumed(rule, node).needs_constant for node in own):
            wider = with_nodes(rule, {node: replace(node, is_constant=False) for node in own})
            now = prices_of(wider)
            if (
                now[wider.replace] == prices[rule.replace]
                and now[wider.replace].cost < now[wider.search].cost
            ):
                yield wider


def without_needless_hashes(rule: Rule, judge: Judge) -> Rule:
    return _settled(rule, judge, _with_any_operand)
