"""A rule as a rule file would have it: as Python text, or as the data that running the text gives."""

import math
import re
from dataclasses import replace
from typing import Any

from .pattern import Constant, Expression, Node, Rule, Variable, nodes

_SIZE = re.compile(r"(?<=@)\d+|(?<=[fiub]2[fiub])\d+(?!.*@)")  # a@32, or u2u32
_SizeNames = dict[tuple[int, ...], str]  # by the size in each rule


def _sizes(heads: list[str]) -> tuple[int, ...]:
    return tuple(int(_SIZE.findall(head)[0]) for head in heads)


def _size_names(rules: tuple[Rule, ...]) -> _SizeNames:
    """A loop variable for each size of the search that differs between the rules in its own way."""
    names: _SizeNames = {}
    for alike in zip(*(nodes(rule.search) for rule in rules), strict=True):
        heads = [node.head if isinstance(node, Expression) else str(node) for node in alike]
        if len(set(heads)) > 1:
            names.setdefault(_sizes(heads), f"bits{len(names) + 1}" if names else "bits")
    return names


def _quoted(texts: list[str], names: _SizeNames) -> str:
    """A string, or an f-string if the rules differ here in a size."""
    if len(set(texts)) == 1:
        return repr(texts[0])
    return "f" + repr(_SIZE.sub(f"{{{names[_sizes(texts)]}}}", texts[0], count=1))


def _node(alike: tuple[Any, ...], names: _SizeNames) -> str:
    node = alike[0]
    if isinstance(node, Constant) and str(node) != str(alike[-1]):  # it follows the only size
        more = node.value - next(iter(names))[0]
        return f"bits {'-' if more < 0 else '+'} {abs(more)}" if more else "bits"
    if isinstance(node, Constant):
        is_named = isinstance(node.value, float) and not math.isfinite(node.value)
        return f"float('{node}')" if is_named else str(node)
    if isinstance(node, Variable):
        return _quoted([str(each) for each in alike], names)
    call = "ignore_exact" if "ignore_exact" in node.flags else ""
    head = _quoted([replace(each, flags=each.flags - {call}).head for each in alike], names)
    operands = (_node(parts, names) for parts in zip(*(each.operands for each in alike), strict=True))
    return f"{call}({', '.join([head, *operands])}{'' if node.operands else ','})"


def differing_sizes(rules: tuple[Rule, ...]) -> list[int]:
    """For one rule at each of several sizes: those sizes."""
    return list(next(iter(_size_names(rules)), ()))


def as_python(*rules: Rule) -> str:
    """One rule as a tuple. One rule at each of several sizes is a list comprehension."""
    rule, names = rules[0], _size_names(rules)
    sides = zip(*((each.search, each.replace) for each in rules), strict=True)
    parts = [_node(alike, names) for alike in sides]
    if rule.condition != "true":
        parts.append(repr(rule.condition))
    if rule.when is not None:
        parts.append(f"when({rule.when!r})")
    text = f"({', '.join(parts)})"
    if len(rules) == 1:
        return text
    values = tuple(zip(*names, strict=True)) if len(names) > 1 else next(iter(names))
    return f"[{text} for {', '.join(names.values())} in {values}]"


def _data(node: Node) -> Any:
    if isinstance(node, Expression):
        return [node.head, *map(_data, node.operands)]
    return node.value if isinstance(node, Constant) else str(node)


def as_data(rule: Rule) -> list[Any]:
    """What `parse_rule` reads. It survives JSON."""
    clauses = [] if rule.when is None else [{"when": rule.when}]
    return [_data(rule.search), _data(rule.replace), rule.condition, *clauses]
