"""A later rule may drop a mediump narrowing, so a replacement may have one only where its search did."""

from collections import defaultdict
from typing import NamedTuple

from ..rules.pattern import Expression, Node, expressions
from ..terms.floats import canonical, fconvert
from ..terms.formats import NEAREST
from ..terms.graph import FALSE, TRUE, Term, all_of, any_of, eq, implies, ite, resize
from .lowering import Side


class _Narrowing(NamedTuple):
    node: Expression
    is_read: Term  # when the result depends on it
    is_result: Term  # when it is the result, perhaps through moves and selects
    is_float: bool
    narrow: Term
    wide: Term

    @property
    def loses_nothing(self) -> Term:
        width = self.wide.width
        if self.is_float:
            return eq(fconvert(self.narrow, width, NEAREST), self.wide)
        return all_of(eq(resize(self.narrow, width, signed), self.wide) for signed in (False, True))


def _narrowings(side: Side, root: Node, lane: int) -> list[_Narrowing]:
    results: dict[tuple[Node, int], Term] = defaultdict(lambda: FALSE)
    for node, at, when in side.reached(root, lane, only_moves=True):
        results[node, at] |= when
    found = []
    for node, at, when in side.reached(root, lane):
        if wide := side.without_narrowing(node, at):
            is_float = side.instance.sizing.opcode(node).output.is_float
            kept = canonical(wide.number) if is_float else wide.number
            found.append(
                _Narrowing(node, when, results[node, at], is_float, side.value(node, at).number, kept)
            )
    return found


def _other_opcodes(side: Side, root: Node) -> set[str]:
    opcodes = map(side.instance.sizing.opcode, expressions(root))
    return {opcode.name for opcode in opcodes if not opcode.unnarrowed}


def adds_no_freedom(search: Side, replace: Side, lane: int) -> Term:
    """Each narrowing that the replacement leaves open loses nothing, or was open in the search too."""
    rule, built = replace.instance.rule, expressions(replace.instance.rule.replace)
    if not any(replace.instance.sizing.opcode(node).unnarrowed for node in built):
        return TRUE
    # Where a conversion reads one, the lowering already tries it both ways.
    settled = {replace.narrowing_read_by(node) for node in built}
    searched = _narrowings(search, rule.search, lane)
    only_moves_it = _other_opcodes(search, rule.search) == _other_opcodes(replace, rule.replace)

    def was_searched(new: _Narrowing) -> Term:
        alike = [old for old in searched if old.is_float == new.is_float]
        as_result = any_of(old.is_result & eq(old.wide, new.wide) for old in alike)
        on_the_way = any_of(old.is_read & eq(old.wide, new.wide) for old in alike)
        # The search's last narrowing may move down to the values that went into it, if nothing else changes.
        read = canonical if new.is_float else lambda term: term
        values = (read(x.number) for x in search.values.values() if x.number.width == new.wide.width)
        moved_down = any_of(old.is_result for old in alike) & any_of(eq(x, new.wide) for x in values)
        return ite(new.is_result, as_result, on_the_way | (moved_down if only_moves_it else FALSE))

    return all_of(
        implies(new.is_read, new.loses_nothing | was_searched(new))
        for new in _narrowings(replace, rule.replace, lane)
        if new.node not in settled
    )
