"""One side of a rule as terms: the value of each node, when it is poison, and the choices made."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ..opcodes.context import Context, FloatMode
from ..opcodes.opcode import NINF, NNAN, NSZ, Opcode
from ..opcodes.table import OPCODES
from ..rules.pattern import Constant, Expression, Node, Variable
from ..solve.outcome import Model
from ..terms.floats import fabs, flt, flush, fneg, is_finite, is_inf, is_nan, is_zero
from ..terms.formats import FORMATS, REAL
from ..terms.graph import FALSE, TRUE, Term, any_of, const, ite, var
from ..terms.real_domain import outside_domain
from .enabling import enabling
from .instances import Instance


class Value(NamedTuple):
    """One lane of one node."""

    number: Term  # as a float operation reads it: the bits of a computed NaN are not settled
    poison: Term = FALSE
    computed: Term = FALSE  # the result of a float operation, perhaps passed on by moves and selects
    settle: Callable[[], Term] | None = None

    @property
    def bits(self) -> Term:
        return self.settle() if self.settle else self.number


def select(condition: Term, yes: Value, no: Value) -> Value:
    settle = (lambda: ite(condition, yes.bits, no.bits)) if yes.settle or no.settle else None
    computed = yes.computed if yes.computed is no.computed else ite(condition, yes.computed, no.computed)
    return Value(
        ite(condition, yes.number, no.number), ite(condition, yes.poison, no.poison), computed, settle
    )


class Choice(NamedTuple):
    """Something that NIR leaves open. Zero is always a valid pick."""

    pick: Term
    nan_of: Term | None = None  # for the bits of a NaN: the float that may be one


@dataclass
class Side:
    """Evaluates the nodes of the replacement. The search adds what the matcher has made sure of."""

    instance: Instance
    mode: FloatMode
    inputs: Model | None = None  # concrete values, for a replay
    over_reals: bool = False
    unrounded: Collection[Expression] = ()
    choices: dict[object, Choice] = field(default_factory=dict)
    assumptions: list[Term] = field(default_factory=list)
    # What must hold for the rule to apply. It is the assumptions, without the waivers.
    matchable: list[Term] = field(default_factory=list)
    values: dict[tuple[Node, int], Value] = field(default_factory=dict)
    flushed: Collection[str] = ()  # variables whose denormals are zeroed before anything reads them

    def assume(self, condition: Term) -> None:
        self.assumptions.append(condition)
        self.matchable.append(condition)

    def unknown(self, name: str, width: int) -> Term:
        """A value that the rule must cope with, whatever it is."""
        return var(name, width) if self.inputs is None else const(self.inputs.get(name, 0), width)

    def new_pick(self, width: int) -> Term:
        return self.unknown(f"?replace{len(self.choices)}", width)

    def choose(self, key: object, width: int = 1, nan_of: Term | None = None) -> Term:
        if key not in self.choices:
            self.choices[key] = Choice(self.new_pick(width), nan_of)
        return self.choices[key].pick

    def flags(self, node: Expression) -> Collection[str]:
        return ()

    def needs_zero_choice(self, node: Expression) -> bool:
        return False

    def constant(self, node: Constant) -> Term:
        size = self.instance.sizing[node]
        if not isinstance(node.value, float):
            return const(bool(node.value) if size == 1 else node.value, size)
        single = FORMATS[32].decode(FORMATS[32].encode(node.value))
        return const(FORMATS[size].encode(single if size == 16 else node.value), size)

    def variable(self, node: Variable, lane: int) -> Term:
        if node.swizzle:
            lane = node.swizzle[lane] if lane < len(node.swizzle) else 0
        return self.unknown(f"{node.name}.{lane}", self.instance.sizing[node])

    def lane_of(self, node: Expression, lane: int) -> int:
        return lane if node.component is None else node.component

    def matched(self, node: Expression, lane: int, operands: list[list[Value]], result: Value) -> Value:
        return result

    def value(self, node: Node, lane: int) -> Value:
        if (node, lane) not in self.values:
            if isinstance(node, Expression):
                result = self._expression(node, self.lane_of(node, lane))
            elif isinstance(node, Constant):
                result = Value(self.constant(node))
            else:
                bits = self.variable(node, lane)
                result = Value(flush(bits) if node.name in self.flushed else bits)
            self.values[node, lane] = result
        return self.values[node, lane]

    def _operands(self, node: Expression, lane: int) -> list[list[Value]]:
        kinds = self.instance.sizing.opcode(node).inputs
        return [
            [self.value(operand, index) for index in (range(kind.lanes) if kind.lanes else [lane])]
            for operand, kind in zip(node.operands, kinds, strict=True)
        ]

    def _expression(self, node: Expression, lane: int) -> Value:
        opcode, operands = self.instance.sizing.opcode(node), self._operands(node, lane)
        result = self._apply(node, opcode, lane, operands)
        inner = node.operands[0]
        if opcode.converts and isinstance(inner, Expression) and inner.component is None:
            narrowing = self.instance.sizing.opcode(inner)
            if narrowing.unnarrowed and narrowing.output.is_float == opcode.inputs[0].is_float:
                wide = self._apply(inner, OPCODES[narrowing.unnarrowed], lane, self._operands(inner, lane))
                result = select(
                    self.choose((node, "mediump")), self._apply(node, opcode, lane, [[wide]]), result
                )
        return self.matched(node, lane, operands, result)

    def _with_nan_bits(self, key: object, number: Term) -> Term:
        if self.over_reals:
            return number
        pick = self.choose((key, number), number.width, number)
        return ite(is_nan(number), ite(is_nan(pick), pick, FORMATS[number.width].nan), number)

    def _either_zero(self, key: object, number: Term) -> Term:
        return ite(self.choose(key) & is_zero(number), fneg(number), number)

    def _context(self, node: Expression, opcode: Opcode, lane: int) -> Context:
        rule, mode = self.instance.rule, self.mode
        if enabling(rule.condition).rounds_toward_zero(opcode.name):
            mode = mode._replace(toward_zero=mode.toward_zero | {16})
        return Context(
            rule.release,
            mode,
            choose=lambda: self.choose((node, lane, "open")),
            bits_of=lambda number: self._with_nan_bits((node, lane), number),
            forced_rounding=REAL if node in self.unrounded else None,
        )

    def _apply(self, node: Expression, opcode: Opcode, lane: int, operands: list[list[Value]]) -> Value:
        if not opcode.moves:
            return self._compute(node, opcode, lane, operands)
        if opcode.selector is None:
            return self._flagged_move(node, lane, operands[lane if opcode.output.lanes else 0][0])
        (condition,), (yes,), (no,) = operands
        chosen = select(opcode.selector(condition.bits), yes, no)
        return self._flagged_move(node, lane, chosen._replace(poison=chosen.poison | condition.poison))

    def _flagged_move(self, node: Expression, lane: int, moved: Value) -> Value:
        """Before 26.1, moves and selects had flags too."""
        if not (flags := self.flags(node)):
            return moved
        poison = moved.poison | self._excluded(flags, [moved.number])
        if self.over_reals or not self.needs_zero_choice(node):
            return moved._replace(poison=poison)
        either = partial(self._either_zero, (node, lane))
        return Value(either(moved.number), poison, moved.computed, lambda: either(moved.bits))

    def _compute(self, node: Expression, opcode: Opcode, lane: int, operands: list[list[Value]]) -> Value:
        context, flags = self._context(node, opcode, lane), self.flags(node)
        terms: list[list[Term]] = []
        floats: list[Term] = []
        for index, (kind, lanes) in enumerate(zip(opcode.inputs, operands, strict=True)):
            terms.append([value.number if kind.is_float else value.bits for value in lanes])
            if kind.is_float:
                floats += terms[-1]
                if NSZ in flags and opcode.sees_zero_sign and not self.over_reals:
                    flushed = enumerate(map(context.flush, terms[-1]))
                    terms[-1] = [self._either_zero((node, lane, index, n), term) for n, term in flushed]
        results, poison = opcode.apply(context, terms)
        result = results[lane if opcode.output.lanes else 0]
        if opcode.unnarrowed:  # f2imp and f2ump are in range
            self.assume(~poison)
        if opcode.selector:
            (condition,), (yes,), (no,) = operands
            chosen = opcode.selector(context.flush(terms[0][0]))
            poison |= condition.poison | ite(chosen, yes.poison, no.poison)
        else:
            poison |= any_of(value.poison for lanes in operands for value in lanes)
        if self.over_reals and opcode.carries:
            poison |= any_of(~is_finite(term) for term in floats)
            poison |= outside_domain(result, [term for lanes in terms for term in lanes], self.is_search)
        if not opcode.output.is_float:
            return Value(result, poison | self._excluded(flags, floats))
        poison |= self._excluded(flags, [*floats, result])
        if self.over_reals:
            poison |= ~is_finite(result)
        elif self.needs_zero_choice(node):
            result = self._either_zero((node, lane), result)
        return Value(result, poison, TRUE, lambda: self._with_nan_bits((node, lane), result))

    @property
    def is_search(self) -> bool:
        return False

    def _excluded(self, flags: Collection[str], floats: list[Term]) -> Term:
        """Whether nnan or ninf make a node with these operands and results undefined."""
        tests: list[Callable[[Term], Term]] = [is_nan] if NNAN in flags else []
        if NINF in flags:
            tests.append(_beyond_largest if self.over_reals else is_inf)
        return any_of(test(term) for test in tests for term in floats)


def _beyond_largest(a: Term) -> Term:
    return flt(const(FORMATS[a.width].largest, a.width), fabs(a))
