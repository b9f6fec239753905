"""The search side of a rule: what a match guarantees, and the freedom that its flags give."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ..opcodes.opcode import NSZ, Type
from ..rules import conditions
from ..rules.pattern import Constant, Expression, Node, Variable, occurrences
from ..terms.floats import flush, is_finite
from ..terms.formats import FORMATS
from ..terms.graph import FALSE, Term, all_of, concat, const, var
from ..terms.walk import variables
from .instances import float_sizes_of
from .licences import Licence
from .lowering import Side, Value
from .when import Clause, constant_types


@dataclass
class SearchSide(Side):
    licence: Licence = field(kw_only=True)

    def __post_init__(self) -> None:
        rule = self.instance.rule
        checked = occurrences(rule.search)
        if not rule.release.conditions_checked_everywhere:
            checked = list({node.name: node for node in reversed(checked)}.values())
        self._checked = set(checked)
        self._constants = {node.name for node in checked if node.is_constant}
        self._undefined = {node.name for node in checked if node.condition == conditions.UNDEFINED}
        self._clause_lanes: set[int] = set()
        self._zero_choices: set[Expression] = set()
        self._find_zero_choices(rule.search, conditions.FLOAT_USES.get(rule.search.condition or "", False))

    @property
    def is_search(self) -> bool:
        return True

    def _find_zero_choices(self, node: Node, sign_is_unseen: bool) -> None:
        """A zero's sign needs a choice of its own only if no user ignores it or chooses again."""
        if not isinstance(node, Expression):
            return
        opcode, has_nsz = self.instance.sizing.opcode(node), NSZ in self.flags(node)
        if has_nsz and not sign_is_unseen:
            self._zero_choices.add(node)
        for index, (operand, kind) in enumerate(zip(node.operands, opcode.inputs, strict=True)):
            if opcode.moves:
                unseen = sign_is_unseen and not (opcode.selector and index == 0)
            else:
                harmless = not opcode.sees_zero_sign and (sign_is_unseen or not opcode.output.is_float)
                unseen = kind.is_float and (has_nsz or harmless)
            self._find_zero_choices(operand, unseen)

    def new_pick(self, width: int) -> Term:
        return var(f"?search{len(self.choices)}", width)

    def flags(self, node: Expression) -> Collection[str]:
        return self.licence.flags[node]

    def needs_zero_choice(self, node: Expression) -> bool:
        return node in self._zero_choices

    def require(self, condition: Term) -> None:
        """What the matcher has checked. The search may not escape its rule by a pick that fails the check."""
        picks = {choice.pick for choice in self.choices.values()}
        if not picks or picks.isdisjoint(variables(condition)):
            self.assume(condition)

    def lane_of(self, node: Expression, lane: int) -> int:
        """The matcher passes a component of a per-component opcode down into its variables' swizzles."""
        return super().lane_of(node, lane) if self.instance.sizing.opcode(node).output.lanes else lane

    def constant(self, node: Constant) -> Term:
        size = self.instance.sizing[node]
        if not isinstance(node.value, float):
            return const(node.value, size)
        if size not in FORMATS or FORMATS[size].decode(FORMATS[size].encode(node.value)) != node.value:
            self.require(FALSE)
            return const(0, size)
        if node.value == 0 and self.instance.rule.release.zero_matches_both_signs and not self.over_reals:
            return concat(self.unknown(f"?zero{len(self.values)}", 1), const(0, size - 1))
        return const(FORMATS[size].encode(node.value), size)

    def variable(self, node: Variable, lane: int) -> Term:
        name, size = f"{node.name}.{lane}", self.instance.sizing[node]
        return self.choose(name, size) if node.name in self._undefined else self.unknown(name, size)

    def _variable_condition(self, node: Variable, kind: Type, is_moved: bool, lanes: list[Term]) -> Term:
        """Assume the condition written on a variable. Returns when its instruction is undefined instead."""
        release, size = self.instance.rule.release, lanes[0].width
        if node.kind == "bool":
            self.require(all_of(map(conditions.is_wide_boolean, lanes)))
        if own := self.instance.rule.own_condition(node.condition):
            self.require(all_of(map(own.holds, lanes)))
            return FALSE
        if node.condition in conditions.VECTOR_CONDITIONS and kind.lanes and size in FORMATS:
            self.require(conditions.VECTOR_CONDITIONS[node.condition](lanes))
        condition = conditions.VALUE_CONDITIONS.get(node.condition or "")
        if condition is None:
            return FALSE
        is_constant, flushes = node.name in self._constants, size in self.mode.flush
        at = conditions.Operand(kind.base, release, is_constant, flushes, is_moved)
        waived = FALSE
        for lane in lanes:
            holds = condition.test(lane, at)
            if condition.is_range and kind.is_float and at.flushes:
                holds &= condition.test(flush(lane), at)
            if condition.is_range and kind.is_float and release.range_tests_waived:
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

    def matched(self, node: Expression, lane: int, operands: list[list[Value]], result: Value) -> Value:
        opcode, poison = self.instance.sizing.opcode(node), result.poison
        for operand, kind, lanes in zip(node.operands, opcode.inputs, operands, strict=True):
            if kind.base == "bool":
                self.require(all_of(conditions.is_wide_boolean(value.bits) for value in lanes))
            if (
                isinstance(operand, Variable)
                and operand in self._checked
                and operand.name not in self._undefined
            ):
                poison |= self._variable_condition(operand, kind, opcode.moves, [x.number for x in lanes])
        if node.condition in conditions.NO_WRAP:
            signed, terms = conditions.NO_WRAP[node.condition], [lanes[0].bits for lanes in operands]
            self.assume(poison | conditions.does_not_wrap(opcode.name, signed, terms, result.bits))
        if node is self.instance.rule.search and self.instance.rule.when is not None:
            self._assume_clause(self.instance.rule.when)
        return result._replace(poison=poison)
