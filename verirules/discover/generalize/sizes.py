"""Freeing the sizes of a rule, or else finding its like at each other size."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ...errors import InputError
from ...opcodes.table import UNSIZED_CONVERSIONS
from ...rules.pattern import Constant, Expression, Node, Rule, edited, expressions, nodes
from ...rules.sizes import Shape, Sizing
from ...semantics.guarantees import shape_of
from ...synthesis.holding import Judge
from ...synthesis.safety import holds_safely
from ...synthesis.vocabulary import SHIFTS, stem_of
from ...synthesis.writing import instruction, with_sizes
from ...terms.integers import signed


def _fixed_places(rule: Rule) -> list[int]:
    """For each size class of the search that is fixed and no boolean, the place of one of its nodes."""
    shape, places = shape_of(rule), dict[int, int]()
    if re.search(r"8|16|32|64", rule.condition):  # an option may stand for one size
        return []
    for place, node in enumerate(nodes(rule.search)):
        sizes = shape.choices[shape.class_of[node]]
        if len(sizes) == 1 and sizes[0] > 1:
            places.setdefault(shape.class_of[node], place)
    return list(places.values())


def _class_at(rule: Rule, shape: Shape, place: int) -> int:
    return shape.class_of[list(nodes(rule.search))[place]]


def _unsized(rule: Rule, place: int) -> Rule | None:
    """With the size of that node left free, if that gives a well-formed rule for more sizes."""
    shape = shape_of(rule)
    group = _class_at(rule, shape, place)

    def free(node: Node) -> Node:
        if shape.class_of[node] != group:
            return node
        if isinstance(node, Constant):
            is_integer = type(node.value) is int
            return Constant(signed(int(node.value) % (1 << size), size)) if is_integer else node
        if isinstance(node, Expression) and (stem := stem_of(node.opcode)) in UNSIZED_CONVERSIONS:
            return replace(node, opcode=stem, size=None, form=instruction(rule, stem).form)
        return replace(node, size=None)

    size, wider = shape.choices[group][0], None
    with suppress(InputError):
        wider_shape = shape_of(wider := edited(rule, free))
        if len(wider_shape.choices[_class_at(wider, wider_shape, place)]) > 1:
            return wider
    return None


def widest(rule: Rule) -> Rule:
    """With every size free that can be. It is well-formed, but may not hold."""
    for place in _fixed_places(rule):
        rule = _unsized(rule, place) or rule
    return rule


def _without_idle_conversions(rule: Rule, judge: Judge) -> Rule:
    """A formula converts between two size classes even where the rule fixes both at one size."""
    shape, built = shape_of(rule), set(expressions(rule.replace))

    def plain(node: Node) -> Node:
        while isinstance(node, Expression) and node in built and stem_of(node.opcode) in ("i2i", "u2u"):
            sizes = {shape.choices[shape.class_of[x]] for x in (node, node.operands[0])}
            if len(sizes) > 1 or len(sizes.pop()) > 1:
                break
            node = node.operands[0]
        return node

    shorter = edited(rule, plain)
    return shorter if shorter.text != rule.text and judge.holds(shorter) else rule


def _scaled(value: int, old: int, new: int) -> int:
    """A literal that depends on the size, at another size."""

    def marks(size: int) -> list[int]:
        half, top = 1 << (size // 2), 1 << (size - 1)
        return [size, size - 1, size // 2, -top, top - 1, half - 1, -half]

    return dict(zip(marks(old), marks(new), strict=True)).get(value, value)


def _is_plausible(rule: Rule, sizing: Sizing) -> bool:
    """A program has no literal that is too large, no shift by more than the size, and no idle conversion."""
    for node in expressions(rule.search):
        size = sizing[node.operands[0]]
        if sizing.opcode(node).converts and size == sizing[node] and node.opcode[0] == node.opcode[2]:
            return False
        for place, x in enumerate(node.operands):
            if isinstance(x, Constant) and type(x.value) is int:
                most = size if place and node.opcode in SHIFTS else 1 << sizing[x]
                if not -most <= 2 * x.value < 2 * most:
                    return False
    return True


def _likes(wide: Rule, place: int, old: int, new: int) -> Iterator[Rule]:
    shape = shape_of(wide)
    sized = with_sizes(wide, shape, {_class_at(wide, shape, place): new})

    def scaled(node: Node) -> Node:
        if isinstance(node, Constant) and type(node.value) is int:
            return Constant(_scaled(node.value, old, new))
        return node

    for rule in {x.text: x for x in (edited(sized, scaled), sized)}.values():
        with suppress(InputError):
            if _is_plausible(rule, shape_of(rule).widest):
                yield rule


def with_free_sizes(rule: Rule, judge: Judge) -> Rule:
    """The proved rule with every size free that can be."""
    for place in _fixed_places(rule):
        if (wider := _unsized(rule, place)) and holds_safely(wider, judge):
            rule = wider
    return rule


def at_all_sizes(rule: Rule, judge: Judge) -> list[Rule]:
    """The rule with free sizes, and then its likes at the other values of one size that it has to name."""
    found = [rule := with_free_sizes(rule, judge)]
    stuck = next((place for place in _fixed_places(rule) if _unsized(rule, place)), None)
    if stuck is not None and (wide := _unsized(rule, stuck)):
        narrow, shape = shape_of(rule), shape_of(wide)
        (own,) = narrow.choices[_class_at(rule, narrow, stuck)]
        for size in shape.choices[_class_at(wide, shape, stuck)]:
            likes = () if size in (1, own) else _likes(wide, stuck, own, size)
            found += islice((like for like in likes if holds_safely(like, judge)), 1)
    return [_without_idle_conversions(each, judge) for each in found]
