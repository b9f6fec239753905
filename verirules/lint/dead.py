"""Rules, and parts of conditions, that can never apply whatever the other rules are."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..c.syntax import c_text, parse_c_expression
from ..opcodes.releases import Release
from ..rules.pattern import Rule, stand_in
from ..rules.scripts.origins import span_of
from ..semantics.enabling import enabling
from .fault import Fault
from .patterns import Pattern
from .switches import is_satisfiable


def dead(rule: Rule, reason: str) -> Fault:
    return Fault("dead", "warning", rule, (f"dead: {reason}",))


def _contradictions(tree: Any) -> Iterator[str]:
    """The smallest conjunctions that need an option both on and off."""
    if getattr(tree, "op", None) in ("&&", "||"):
        inner = [*_contradictions(tree.left), *_contradictions(tree.right)]
        yield from inner
        sides = (is_satisfiable(enabling(c_text(side)).formula) for side in (tree.left, tree.right))
        if not inner and not is_satisfiable(enabling(c_text(tree)).formula) and all(sides):
            yield c_text(tree)


def dead_fault(pattern: Pattern) -> Fault | None:
    rule = pattern.rule
    if not any(map(pattern.can_match, pattern.shape.sizings())):
        return dead(rule, "no operand can equal one of its literals")
    if rule.condition == "true":
        return None
    if not is_satisfiable(enabling(rule.condition).formula):
        return dead(rule, "its condition is always false")
    for part in _contradictions(parse_c_expression(rule.condition)):
        return dead(rule, f"this part of its condition is always false: {part}")
    return None


def _written_rules(tree: ast.expr) -> Iterator[ast.Tuple]:
    """The rule tuples in a value that is thrown away."""
    match tree:
        case ast.Tuple(elts=[ast.Tuple(elts=[head, _, *_]), _, *_]) if not isinstance(head, ast.Tuple):
            yield tree
        case ast.Tuple(elts=items) | ast.List(elts=items):
            for item in items:
                yield from _written_rules(item)


def stray_rules(file: str, path: Path, release: Release) -> Iterator[Fault]:
    """A list that is closed too early leaves its last rules as statements, which Python accepts."""
    statements = (x for x in ast.walk(ast.parse(path.read_bytes())) if isinstance(x, ast.Expr))
    for tree in (tree for statement in statements for tree in _written_rules(statement.value)):
        rule = stand_in(ast.unparse(tree), "not in a list", release, file, span_of(tree))
        yield dead(rule, "this tuple is a statement of its own, so it is in no list of rules")
