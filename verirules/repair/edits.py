"""Edits of a search's markers and of a rule's float modes, using only what its release has."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, product
from typing import Any

from ..c.mode_queries import outside_mode
from ..opcodes.forms import undeclared_form
from ..opcodes.opcode import CONTRACT, FLOAT_FLAGS, INEXACT
from ..opcodes.table import OPCODES
from ..rules.pattern import Expression, Node, Rule, Variable, edited, expressions, nodes, occurrences
from ..rules.sizes import Shape
from ..semantics.guarantees import Guarantees, float_nodes
from ..semantics.instances import float_sizes_of
from ..synthesis.conditions.relations import bit_size_of, with_clause, writes_clauses
from ..synthesis.holding import Judge
from ..synthesis.vocabulary import stem_of
from ..synthesis.writing import instruction

Edit = Callable[[Rule], Rule]
# Edits that are tried together, and then thinned out from the front.
Bundle = tuple[Edit, ...]


def applied(rule: Rule, edits: Bundle) -> Rule:
    for edit in edits:
        rule = edit(rule)
    return rule


def thinned(rule: Rule, bundle: Bundle, judge: Judge, modes: Collection[str]) -> Bundle | None:
    """A part of the bundle that makes the rule hold, and from which no edit can be dropped."""
    if not bundle or not judge.holds(applied(rule, bundle), modes):
        return None
    for edit in bundle:
        rest = tuple(other for other in bundle if other is not edit)
        if rest and judge.holds(applied(rule, rest), modes):
            bundle = rest
    return bundle


def change(rule: Rule, node: Node, fields: Callable[[Any], dict[str, Any]]) -> Edit:
    """An edit of a node of the search. It goes by position, so it also applies after other edits."""
    position = list(nodes(rule.search)).index(node)

    def apply(target: Rule) -> Rule:
        positions = count()
        return edited(target, lambda x: replace(x, **fields(x)) if next(positions) == position else x)

    return apply


def _swapped(rule: Rule, old: Node, new: Node) -> Rule:
    return edited(rule, lambda node: new if node is old else node)


def _marked(rule: Rule, node: Expression, flag: str) -> Edit:
    return change(rule, node, lambda x: {"flags": x.flags | {flag}})


def flags(rule: Rule, shape: Shape) -> Bundle:
    """Every flag that would count, with those on the root last."""
    if not rule.release.float_flags:
        return ()
    has, could = (Guarantees(rule, shape, shape.widest, extra).flags for extra in ((), FLOAT_FLAGS))
    return tuple(
        _marked(rule, node, flag)
        for flag in reversed(FLOAT_FLAGS)
        for node in reversed(expressions(rule.search))
        if flag in could[node] - has[node] and shape.widest.opcode(node).carries
    )


def inexact_forms(rule: Rule, shape: Shape) -> Iterator[Rule]:
    """With a marker on one node: `contract` before `~`, and the smallest subtree first."""
    places = expressions(rule.search) if rule.release.markers_are_scoped else [rule.search]
    markers = [CONTRACT, INEXACT] if rule.release.markers_are_scoped else [INEXACT]
    for marker, node in product(markers, sorted(places, key=lambda node: len(expressions(node)))):
        has_floats = any(shape.widest.opcode(x).carries for x in expressions(node))
        if has_floats and not node.flags & {marker, INEXACT, "!"}:
            yield _swapped(rule, node, replace(node, flags=node.flags - {CONTRACT} | {marker}))


def canonicalized(rule: Rule, shape: Shape) -> Rule | None:
    """With a flush of each variable that the replacement would pass on as it is."""

    def flushed(node: Node) -> Node:
        if isinstance(node, Variable):
            return Expression("fcanonicalize", (node,))
        if not isinstance(node, Expression) or not (opcode := shape.widest.opcode(node)).moves:
            return node
        selector = node.operands[:1] if opcode.selector else ()
        return replace(node, operands=(*selector, *map(flushed, opcode.arms(node.operands))))

    if rule.search not in float_nodes(rule, shape.widest) or undeclared_form(
        "fcanonicalize", rule.release, False
    ):
        return None
    form = replace(rule, replace=flushed(rule.replace))
    return None if form.text == rule.text else form


def outside(rule: Rule, shape: Shape, mode: str) -> Bundle:
    """A test in the rule's condition for each float size."""

    def exclude(size: int, target: Rule) -> Rule:
        test = outside_mode(mode, size)
        old = f"({target.condition})" if {*target.condition} & {*"|?"} else target.condition
        return replace(target, condition=test if old == "true" else f"{old} && {test}")

    sizes = sorted({size for sizing in shape.sizings() for size in float_sizes_of(rule, sizing)})
    return tuple(partial(exclude, size) for size in sizes)


def outside_at_own_size(rule: Rule, shape: Shape, mode: str) -> Rule | None:
    """With one test, for the size that is matched. Only a `when` clause can ask for that."""
    floats = float_nodes(rule, shape.widest)
    sized = (x for x in occurrences(rule.search) if x in floats and len(shape.choices[shape.class_of[x]]) > 1)
    if (node := next(sized, None)) is None or not writes_clauses(rule):
        return None
    return with_clause(rule, outside_mode(mode, bit_size_of(node.name, rule)))


def other_searches(rule: Rule) -> Iterator[Rule]:
    """The pattern that was probably meant, where Mesa has two that are easily confused."""
    for node in expressions(rule.search):
        # The relaxed multiply promises that its operands fit, which the plain one does not.
        if (name := f"{node.opcode}_relaxed") in OPCODES:
            yield _swapped(rule, node, replace(node, opcode=name, form=instruction(rule, name).form))
        # A conversion truncates, so a scaled value comes back whole only if it is rounded first.
        scaled = node.operands[0] if node.operands else None
        if (
            stem_of(node.opcode) in ("f2i", "f2u")
            and isinstance(scaled, Expression)
            and scaled.opcode == "fmul"
        ):
            yield _swapped(rule, node, replace(node, operands=(instruction(rule, "fround_even", scaled),)))


def with_flags_of(original: Rule, form: Rule) -> Rule:
    """An edit of a rule whose search has the same nodes, with the flags taken back."""
    old = dict(zip(nodes(form.search), nodes(original.search), strict=True))

    def restored(node: Node) -> Node:
        before = old.get(node)
        if isinstance(node, Expression) and isinstance(before, Expression):
            return replace(node, flags=before.flags)
        return node

    return edited(form, restored)
