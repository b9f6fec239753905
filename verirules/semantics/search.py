"""The search side of a rule. It alone may assume, and it alone may pick what suits it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from ..opcodes.opcode import NSZ, Type
from ..opcodes.wrapping import wraps
from ..rules.pattern import Constant, Expression, Node, Variable, expressions, occurrences
from ..terms.floats import flush, is_finite, is_zero
from ..terms.formats import FORMATS
from ..terms.graph import FALSE, Term, all_of, const, ite
from ..terms.walk import variables
from .conditions import is_wide_boolean
from .guarantees import assumed
from .instances import float_sizes_of
from .lowering import Choices, Side
from .operation import Value, select
from .site import OperandUse
from .when import Clause, constant_types


@dataclass
class SearchSide(Side):
    PARTIAL: ClassVar[tuple[str, ...]] = ("pow", "fsqrt", "log2")

    assumptions: list[Term] = field(default_factory=list)
    # What must hold for the rule to apply. It is the assumptions without the waivers, and no overflow.
    matchable: list[Term] = field(default_factory=list)
    _clause_lanes: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.flags = self.instance.guarantees.flags
        self.choices = Choices("?search", None)  # they stay open in a replay
        for node, error in self.reading.errors.items():
            if error.is_float:
                factor = self.unknown(error.name, self.instance.sizing[node])
                self.require(is_finite(factor) & ~is_zero(factor))

    def require(self, condition: Term) -> None:
        """What the matcher has checked. The search may not escape its rule by a pick that fails the check."""
        picks = {choice.pick for choice in self.choices.values()}
        if not picks or picks.isdisjoint(variables(condition)):
            self.assumptions.append(condition)
            self.matchable.append(condition)

    def nan_maker(self, node: Expression) -> Hashable:
        """Two nodes that compute the same NaN with one opcode may be one instruction."""
        return self.instance.sizing.opcode(node).name

    @cached_property
    def _with_nsz(self) -> list[Expression]:
        return [node for node in expressions(self.instance.rule.search) if NSZ in self.flags[node]]

    @cached_property
    def _sign_is_seen(self) -> set[Expression]:
        """The nodes whose zero has a sign that no user ignores, or picks again."""
        guarantees, seen = self.instance.guarantees, set()
        stack: list[tuple[Node, bool]] = [(guarantees.rule.search, not self.root_sign_is_free)]
        while stack:
            node, is_seen = stack.pop()
            if not isinstance(node, Expression):
                continue
            opcode = guarantees.sizing.opcode(node)
            if is_seen:
                seen.add(node)
            for index, (operand, kind) in enumerate(zip(node.operands, opcode.inputs, strict=True)):
                if opcode.moves:
                    stack.append((operand, is_seen or (opcode.selector is not None and index == 0)))
                elif not kind.is_float:
                    stack.append((operand, True))
                else:
                    shows = opcode.sees_zero_sign or (is_seen and opcode.output.is_float)
                    stack.append((operand, shows and NSZ not in self.flags[node]))
        return seen

    @cached_property
    def root_sign_is_free(self) -> bool:
        """Whether a zero result may have either sign. The comparison allows for that, without a pick."""
        guarantees, root = self.instance.guarantees, self.instance.rule.search
        has_nsz = NSZ in self.flags[root] and guarantees.sizing.opcode(root).output.is_float
        return has_nsz or guarantees.users.hides_zero_sign

    def may_flip_operands(self, node: Expression) -> bool:
        """A node without nsz flips too, if it is one instruction with a node that has it. See `picks`."""
        coincide = self.instance.guarantees.may_coincide
        return any(other is node or coincide(node, other) for other in self._with_nsz)

    def may_flip_result(self, node: Expression) -> bool:
        if not self._with_nsz or node not in self._sign_is_seen:
            return False
        coincide = self.instance.guarantees.may_coincide
        flipping = (other for other in self._with_nsz if other in self._sign_is_seen)
        return any(other is node or coincide(node, other) for other in flipping)

    def lane_of(self, node: Expression, lane: int) -> int:
        """The matcher passes a component of a per-component opcode down into its variables' swizzles."""
        return super().lane_of(node, lane) if self.instance.sizing.opcode(node).output.lanes else lane

    def in_program_order(self, node: Expression, operands: list[list[Value]]) -> list[list[Value]]:
        """A tree may call an opcode commutative that is not. The matcher then finds both orders."""
        if not (node.form and node.form.order_matters):
            return operands
        first, second, *others = operands
        swapped = self.unknown(f"?swap{expressions(self.instance.rule.search).index(node)}", 1)
        pairs = list(zip(first, second, strict=True))
        return [[select(swapped, b, a) for a, b in pairs], [select(swapped, a, b) for a, b in pairs], *others]

    def constant(self, node: Constant) -> Term:
        matches = [const(bits, self.instance.sizing[node]) for bits in self.instance.guarantees.literal(node)]
        if not matches:
            self.require(FALSE)
            return const(0, self.instance.sizing[node])
        if len(matches) == 1:
            return matches[0]
        return ite(self.unknown(f"?zero{len(self.values)}", 1), matches[1], matches[0])

    def variable(self, node: Variable, lane: int) -> Term:
        name, size = f"{node.name}.{lane}", self.instance.sizing[node]
        if node.name in self.instance.guarantees.undefined:
            return self.choose(name, size)
        return self.unknown(name, size)

    def _assume_condition(self, node: Variable, kind: Type, lanes: list[Term]) -> Term:
        """Assume what is written on a variable. Returns when its instruction is undefined instead."""
        rule, size = self.instance.rule, lanes[0].width
        condition = assumed(rule, node)
        if node.kind == "bool":
            self.require(all_of(map(is_wide_boolean, lanes)))
        if condition.whole_vector and kind.lanes and size in FORMATS:
            self.require(condition.whole_vector(lanes))
        if condition.each_lane is None:
            return FALSE
        is_constant = node.name in self.instance.guarantees.constants
        at = OperandUse(kind.base, rule.release, is_constant, flushes=size in self.mode.flush)
        is_float_range, waived = condition.is_range and kind.is_float, FALSE
        for lane in lanes:
            holds = condition.each_lane(lane, at)
            if is_float_range and at.flushes:
                holds &= condition.each_lane(flush(lane), at)
            if is_float_range and rule.release.range_tests_waived:
                self.matchable.append(holds)
                self.assumptions.append(holds | ~is_finite(lane))
                waived |= ~holds
            else:
                self.require(holds)
        return waived

    def _assume_clause(self, text: str) -> None:
        """Mesa tests a `when` clause on each component of the constants, or once if there are none."""
        rule, sizing = self.instance.rule, self.instance.sizing
        types, named = constant_types(rule, sizing), {node.name: node for node in occurrences(rule.search)}
        read = [
            {lane for node, lane in self.values if isinstance(node, Variable) and node.name == name}
            for name in types
        ]
        for lane in sorted((set.intersection(*read) if read else {0}) - self._clause_lanes):
            self._clause_lanes.add(lane)
            self.require(self._clause(lane, named, types).may_hold(text))

    def _clause(self, lane: int, named: dict[str, Variable], types: dict[str, str]) -> Clause:
        return Clause(
            {name: self.variable(node, lane) for name, node in named.items()},
            types,
            self.mode,
            float_sizes_of(self.instance.rule, self.instance.sizing),
            lambda label, width: self.unknown(f"?when{lane}_{label.encode().hex()}", width),
        )

    def matched(self, node: Expression, operands: list[list[Value]], result: Value) -> Value:
        guarantees, rule = self.instance.guarantees, self.instance.rule
        kinds = guarantees.sizing.opcode(node).inputs
        for operand, kind, lanes in zip(node.operands, kinds, operands, strict=True):
            if not isinstance(operand, Variable) or operand.name in guarantees.undefined:
                continue
            if operand in guarantees.checked:
                waived = self._assume_condition(operand, kind, [value.number for value in lanes])
                result = result.poisoned(waived)
        if flag := assumed(rule, node).no_wrap:
            name = guarantees.sizing.opcode(node).name
            self.matchable.append(~wraps(name, flag, [lanes[0].number for lanes in operands]))
        if node is rule.search and rule.when is not None:
            self._assume_clause(rule.when)
        return result
