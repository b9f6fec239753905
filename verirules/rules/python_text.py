"""A rule as a rule file would have it: as Python text, or as the data that running the text gives."""

import math
import re
from dataclasses import replace
from typing import Any

from .pattern import Constant, Expression, Node, Rule, Variable, nodes

_SIZE = re.compile(r"(?<=@)\d+|(?<=[fiub]2[fiu])\d+(?!.*@)")  # a@32, or u2u32


def _quoted(texts: list[str]) -> str:
    """A string, or an f-string over `bits` if the rules differ here in a size."""
    if len(set(texts)) == 1:
        return repr(texts[0])
    return "f" + repr(_SIZE.sub("{bits}", texts[0], count=1))


def _node(alike: tuple[Any, ...], first_size: int) -> str:
    node = alike[0]
    if isinstance(node, Constant) and str(node) != str(alike[-1]):  # it follows the size
        more = node.value - first_size
        return f"bits {'-' if more < 0 else '+'} {abs(more)}" if more else "bits"
    if isinstance(node, Constant):
        is_named = isinstance(node.value, float) and not math.isfinite(node.value)
        return f"float('{node}')" if is_named else str(node)
    if isinstance(node, Variable):
        return _quoted([str(each) for each in alike])
    call = "ignore_exact" if "ignore_exact" in node.flags else ""
    head = _quoted([replace(each, flags=each.flags - {call}).head for each in alike])
    operands = (_node(parts, first_size) for parts in zip(*(each.operands for each in alike), strict=True))
    return f"{call}({', '.join([head, *operands])}{'' if node.operands else ','})"


def differing_sizes(rules: tuple[Rule, ...]) -> list[int]:
    """For one rule at each of several sizes: those sizes."""
    for alike in zip(*(nodes(rule.search) for rule in rules), strict=True):
        heads = [node.head if isinstance(node, Expression) else str(node) for node in alike]
        if len(set(heads)) > 1:
            return [int(_SIZE.findall(head)[0]) for head in heads]
    return []


def as_python(*rules: Rule) -> str:
    """One rule as a tuple. One rule at each of several sizes is a list comprehension."""
    rule, sizes = rules[0], differing_sizes(rules)
    sides = zip(*((each.search, each.replace) for each in rules), strict=True)
    parts = [_node(alike, sizes[0] if sizes else 0) for alike in sides]
    if rule.condition != "true":
        parts.append(repr(rule.condition))
    if rule.when is not None:
        parts.append(f"when({rule.when!r})")
    text = f"({', '.join(parts)})"
    return text if len(rules) == 1 else f"[{text} for bits in {tuple(sizes)}]"


def _data(node: Node) -> Any:
    if isinstance(node, Expression):
        return [node.head, *map(_data, node.operands)]
    return node.value if isinstance(node, Constant) else str(node)


def as_data(rule: Rule) -> list[Any]:
    """What `parse_rule` reads. It survives JSON."""
    clauses = [] if rule.when is None else [{"when": rule.when}]
    return [_data(rule.search), _data(rule.replace), rule.condition, *clauses]
