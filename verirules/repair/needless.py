"""The restrictions that a proved rule can do without. This runs in a worker."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from ..errors import InputError
from ..opcodes.context import MODES
from ..opcodes.opcode import CONTRACT, FLOAT_FLAGS, INEXACT
from ..rules.pattern import Constant, Expression, Node, Rule, edited, expressions, nodes
from ..rules.python_text import as_python
from ..rules.sizes import Shape
from ..semantics.guarantees import assumed, shape_of
from ..synthesis.holding import Judge
from .edits import applied, change, flags, thinned


def _without_flag(rule: Rule, node: Expression, flag: str) -> Rule:
    return change(rule, node, lambda x: {"flags": x.flags - {flag}})(rule)


def _without_sizes(rule: Rule, shape: Shape) -> Iterator[tuple[str, Rule]]:
    """A rule with an enabling condition is left alone: its size usually belongs to that option."""
    sized = {shape.class_of[x]: x.size for x in nodes(rule.search) if not isinstance(x, Constant) and x.size}
    for index, size in sized.items() if rule.condition == "true" else ():

        def unsized(node: Node, index: int = index) -> Node:
            if isinstance(node, Constant) or shape.class_of[node] != index:
                return node
            return replace(node, size=None)

        wider = edited(rule, unsized)
        with suppress(InputError):
            if size > 1 and len([*shape_of(wider).sizings()]) > len([*shape.sizings()]):
                yield f"@{size}", wider


def _relaxations(rule: Rule, shape: Shape) -> Iterator[tuple[str, Rule]]:
    for node in expressions(rule.search):
        for flag in sorted(node.flags & {INEXACT, CONTRACT, *FLOAT_FLAGS}):
            yield f"{flag} on {node.opcode}", _without_flag(rule, node, flag)
    for part in nodes(rule.search):
        if (
            not isinstance(part, Constant)
            and (name := part.condition)
            and assumed(rule, part).assumes_something
        ):
            yield name, change(rule, part, lambda _: {"condition": None})(rule)
    yield from _without_sizes(rule, shape)


def find_needless(rule: Rule, seconds: float, on_candidate: Callable[[], None]) -> list[tuple[str, str]]:
    """The restrictions that a proved rule can do without, one at a time, each with the rule that is left."""
    judge, found = Judge(seconds, on_candidate), []
    for part, wider in _relaxations(rule, shape_of(rule)):
        if judge.holds(wider):
            found.append((part, as_python(wider)))
        elif part.startswith(INEXACT) and (
            needed := thinned(wider, flags(wider, shape_of(wider)), judge, MODES)
        ):
            found.append((f"{part}, given flags", as_python(applied(wider, needed))))
    return found
