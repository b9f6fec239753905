"""A rule as the Python text that a rule file would have."""

import math
from dataclasses import replace

from .pattern import Constant, Node, Rule, Variable


def _node(node: Node) -> str:
    if isinstance(node, Constant):
        return (
            f"float('{node}')"
            if isinstance(node.value, float) and not math.isfinite(node.value)
            else str(node)
        )
    if isinstance(node, Variable):
        return repr(str(node))
    call = "ignore_exact" if "ignore_exact" in node.flags else ""
    head = replace(node, flags=node.flags - {call}).head
    return f"{call}({', '.join([repr(head), *map(_node, node.operands)])}{'' if node.operands else ','})"


def as_python(rule: Rule) -> str:
    parts = [_node(rule.search), _node(rule.replace)]
    if rule.condition != "true":
        parts.append(repr(rule.condition))
    if rule.when is not None:
        parts.append(f"when({rule.when!r})")
    return f"({', '.join(parts)})"
