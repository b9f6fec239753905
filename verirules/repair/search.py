"""Searching for the least restrictive proved forms of a rule. This runs in a worker."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from ..errors import InputError
from ..opcodes.context import MODES
from ..opcodes.opcode import CONTRACT, FLOAT_FLAGS, INEXACT
from ..prove.results import Repair
from ..rules.pattern import Constant, Expression, Node, Rule, edited, expressions, nodes
from ..rules.python_text import as_python
from ..rules.sizes import Shape
from ..semantics.guarantees import assumed, shape_of
from ..synthesis.holding import Judge
from . import edits as repair_edits
from .edits import Bundle, applied, change

MAX_REPAIRS = 4


class _Candidates:
    def __init__(self, rule: Rule, seconds: float, on_candidate: Callable[[], None]) -> None:
        self.rule, self.shape = rule, shape_of(rule)
        self.holds = Judge(seconds, on_candidate).holds

    def thinned(self, rule: Rule, bundle: Bundle, modes: Collection[str]) -> Bundle | None:
        """A part of the bundle that makes the rule hold, and from which no edit can be dropped."""
        if not self.holds(applied(rule, bundle), modes):
            return None
        for edit in bundle:
            rest = tuple(other for other in bundle if other is not edit)
            if rest and self.holds(applied(rule, rest), modes):
                bundle = rest
        return bundle

    def completed(self, bundle: Bundle | None) -> Bundle | None:
        """The bundle, with what the other float modes need."""
        if bundle is None:
            return None
        for mode in MODES[1:]:
            rule = applied(self.rule, bundle)
            if not self.holds(rule, [mode]):
                offers = repair_edits.for_mode(self.rule, self.shape, mode)
                if not (more := next(filter(None, (self.thinned(rule, x, [mode]) for x in offers)), None)):
                    return None
                bundle += more
        return bundle if self.holds(applied(self.rule, bundle)) else None

    def repairs(self, mode: str, helped_by: Bundle = ()) -> Iterator[Bundle]:
        for family in repair_edits.families(self.rule, self.shape, mode):
            found = (self.completed(self.thinned(self.rule, helped_by + x, [mode])) for x in family)
            if bundle := next(filter(None, found), None):
                yield bundle


def find_repairs(rule: Rule, mode: str, seconds: float, on_candidate: Callable[[], None]) -> list[Repair]:
    """Forms of a rule that fails in `mode`, least restrictive first, proved at every size and mode."""
    search = _Candidates(rule, seconds, on_candidate)
    found = list(search.repairs(mode))
    for helper in repair_edits.helpers(rule, search.shape):
        found = found or list(search.repairs(mode, helper))
    found.sort(key=lambda bundle: sum(edit.cost for edit in bundle))
    forms = {as_python(form): form for form in (applied(rule, bundle) for bundle in found)}
    return [Repair((form,), ("condition",), False) for form in forms.values()][:MAX_REPAIRS]


def _without_flag(rule: Rule, node: Expression, flag: str) -> Rule:
    return change(rule, node, 0, lambda x: {"flags": x.flags - {flag}}).apply(rule)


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
            yield name, change(rule, part, 0, lambda _: {"condition": None}).apply(rule)
    yield from _without_sizes(rule, shape)


def find_needless(rule: Rule, seconds: float, on_candidate: Callable[[], None]) -> list[tuple[str, str]]:
    """The restrictions that a proved rule can do without, one at a time, each with the rule that is left."""
    search, found = _Candidates(rule, seconds, on_candidate), []
    for part, wider in _relaxations(rule, search.shape):
        if search.holds(wider):
            found.append((part, as_python(wider)))
        elif part.startswith(INEXACT) and (flags := repair_edits.flags(wider, shape_of(wider))):  # noqa: SIM102
            if needed := search.thinned(wider, flags, MODES):
                found.append((f"{part}, given flags", as_python(applied(wider, needed))))
    return found
