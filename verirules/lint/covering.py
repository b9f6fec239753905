"""Which earlier rules of a pass match whatever a rule matches.

The optimizer's matcher runs each earlier search over the rule's own search, in which variables are opaque
values. What it matches there it matches in every program, provided that it demands nothing more.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..ir.program import MAX_LANES, OPAQUE, Instruction, constant
from ..optimizer.matcher import could_match, ops_of
from ..rules.condition_text import ConditionText
from ..rules.pattern import Constant, Expression, Node, Rule, Variable, expressions, nodes, signature_of
from ..rules.sizes import Sizing
from ..semantics.condition_lookup import from_tree
from ..semantics.conditions import CONDITIONS
from ..semantics.guarantees import assumed, literal_bits
from ..semantics.site import OperandUse
from ..terms.graph import TRUE, Term, all_of, any_of, const, eq
from .patterns import Pattern
from .terms import build


class Guard(NamedTuple):
    """What an earlier rule asks of a constant that the later rule leaves open."""

    variable: Variable  # of the later rule
    bits: tuple[int, ...] = ()  # one of these values,
    condition: str = ""  # or else this condition
    at: OperandUse | None = None
    text: ConditionText | None = None  # the tree's C for it, if that is not a known text

    def holds(self, value: Term) -> Term:
        if self.at is None:
            return any_of(eq(value, bits) for bits in self.bits)
        found = from_tree(self.text, self.at.release) if self.text else CONDITIONS[self.condition]
        assert found and found.each_lane
        return found.each_lane(value, self.at)


class Cover(NamedTuple):
    rule: Rule  # the earlier one
    sizing: Sizing  # of that rule
    counterparts: dict[Node, Node]  # for each node of its search, the node of the later search
    guards: tuple[Guard, ...]  # empty if it takes every match


class _Probe:
    """A rule's search at one sizing, as a term that stands for all of its matches."""

    def __init__(self, pattern: Pattern, sizing: Sizing) -> None:
        self.pattern, self.rule, self.sizing = pattern, pattern.rule, sizing
        self._inputs: dict[object, Instruction] = {}
        self._values = build(self.rule.search, self.rule, sizing, pattern.shape.lanes, self._leaf)
        self._node_of = {value: node for node, value in self._values.items()}
        self.root = self._values[self.rule.search]

    def _leaf(self, node: Variable | Constant, lanes: int) -> Instruction:
        key, size = node.name if isinstance(node, Variable) else node, self.sizing[node]
        if key not in self._inputs:
            is_constant = isinstance(node, Constant) or node.name in self.pattern.constants
            opaque = Instruction(OPAQUE, size, MAX_LANES, [])
            self._inputs[key] = constant(size, (0,) * MAX_LANES) if is_constant else opaque
        return self._inputs[key]

    def _counterparts(self, earlier: Rule, values: Sequence[Instruction]) -> dict[Node, Node]:
        """A value tells a node, but not which occurrence of a variable; its parent does."""
        matched = dict(zip(nodes(earlier.search), values, strict=True))
        found = {node: self._node_of[value] for node, value in matched.items()}
        for parent in expressions(earlier.search):
            mine = found[parent]
            assert isinstance(mine, Expression)
            in_order = all(
                matched[theirs] is self._values[own]
                for theirs, own in zip(parent.operands, mine.operands, strict=True)
            )
            operands = mine.operands if in_order else (*mine.operands[1::-1], *mine.operands[2:])
            found.update(zip(parent.operands, operands, strict=True))
        return found

    def _value_guard(self, guard: Guard, mine: Node) -> list[Guard] | None:
        """Nothing if the later rule's literal always passes; None if it may not."""
        if isinstance(mine, Variable):
            return [guard._replace(variable=mine)] if mine.name in self.pattern.constants else None
        if not isinstance(mine, Constant):
            return None
        size = self.sizing[mine]
        passes = all_of(guard.holds(const(bits, size)) for bits in literal_bits(mine, size, self.rule))
        return [] if passes is TRUE else None

    def _guards(self, earlier: Rule, theirs: Node, mine: Node, base: str) -> list[Guard] | None:
        """What the earlier operand asks beyond the later one. None if that is not about a constant."""
        nobody = Variable("")
        if isinstance(theirs, Constant):
            bits = literal_bits(theirs, self.sizing[mine], earlier)
            return self._value_guard(Guard(nobody, tuple(bits)), mine) if bits else None
        if isinstance(theirs, Expression):
            return []
        enforced = mine if isinstance(mine, Variable) and mine in self.pattern.checked else nobody
        if theirs.kind and theirs.kind != enforced.kind:
            return None
        if theirs.condition in (None, enforced.condition):
            return []
        if theirs.condition == "is_not_const" and isinstance(mine, Expression):
            return []
        known = assumed(earlier, theirs)
        if not (known.each_lane and (known.needs_constant or theirs.condition == "is_not_const_zero")):
            return None
        name = theirs.condition or ""
        guard = Guard(nobody, (), name, OperandUse(base, earlier.release), earlier.tree_condition(name))
        return self._value_guard(guard, mine)

    def _judge(self, earlier: Pattern, sizes: tuple[int, ...], values: Sequence[Instruction]) -> Cover | None:
        if (sizing := earlier.sizing_of(sizes, values)) is None:
            return None
        counterparts = self._counterparts(earlier.rule, values)
        guards: list[Guard] = []
        for theirs in expressions(earlier.rule.search):
            mine = counterparts[theirs]
            assert isinstance(mine, Expression)
            if theirs.condition not in (None, mine.condition):
                return None
            if theirs.component not in (None, mine.component):
                return None
            for operand, kind in zip(theirs.operands, signature_of(theirs).inputs, strict=True):
                more = self._guards(earlier.rule, operand, counterparts[operand], kind.base)
                if more is None:
                    return None
                guards += more
        allowed = self.pattern.guarantees(self.sizing).required
        for theirs, needed in earlier.guarantees(sizing).required.items():
            if not needed <= allowed[counterparts[theirs]]:  # type: ignore[index]
                return None
        return Cover(earlier.rule, sizing, counterparts, tuple(guards))

    def covers_by(self, earlier: Pattern) -> list[Cover]:
        """One for each order of commutative operands in which the earlier rule matches."""
        found: list[Cover | None] = []
        earlier.matcher(self.root, lambda sizes, values, _: found.append(self._judge(earlier, sizes, values)))
        return list(filter(None, found))


class Order:
    """The well-formed rules of one pass, in the order in which they are tried."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._position = {pattern: index for index, pattern in enumerate(patterns)}
        self._by_op: dict[str, list[Pattern]] = defaultdict(list)
        self._fitting: dict[tuple[str, tuple[str, ...]], list[Pattern]] = {}
        for pattern in patterns:
            for op in ops_of(pattern.rule.search, pattern.rule):
                self._by_op[op].append(pattern)

    def covers(self, pattern: Pattern, sizing: Sizing, later: bool = False) -> list[Cover]:
        """The earlier rules that take the pattern's matches at this sizing, if they are enabled.

        With `later`: the later rules that would take them in its absence.
        """
        probe = _Probe(pattern, sizing)
        key = probe.root.op, tuple(operand.op for operand in probe.root.operands)
        if key not in self._fitting:
            fitting = (x for x in self._by_op[key[0]] if could_match(x.rule, *key))
            self._fitting[key] = [x for x in fitting if x.is_predictable]
        return [
            cover
            for other in self._fitting[key]
            if other is not pattern and (self._position[other] > self._position[pattern]) == later
            for cover in probe.covers_by(other)
        ]
