"""One side of a rule as terms: the value of each node, when it is poison, and the choices made."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..opcodes.context import FloatMode
from ..opcodes.opcode import Opcode
from ..opcodes.releases import Release
from ..opcodes.table import OPCODES
from ..rules.pattern import Constant, Expression, Node, Variable
from ..solve.outcome import Model
from ..terms.floats import flush, fmul, is_zero
from ..terms.formats import REAL
from ..terms.graph import FALSE, TRUE, Term, const, ite, var
from .enabling import enabling
from .guarantees import built_bits
from .instances import Instance
from .operation import Chooser, Operations, Place, Value, select


class Choice(NamedTuple):
    """Something that NIR leaves open. Zero is always a valid pick."""

    pick: Term
    nan_of: Term | None = None  # for the bits of a NaN: the float that may be one


def _unknown(inputs: Model | None, name: str, width: int) -> Term:
    return var(name, width) if inputs is None else const(inputs.get(name, 0), width)


class Choices(dict[Hashable, Choice]):
    """Those of one side. With `inputs`, its picks are concrete."""

    def __init__(self, prefix: str, inputs: Model | None) -> None:
        self._prefix, self._inputs = prefix, inputs

    def choose(self, key: Hashable, width: int = 1, nan_of: Term | None = None) -> Term:
        if key not in self:
            self[key] = Choice(_unknown(self._inputs, f"{self._prefix}{len(self)}", width), nan_of)
        return self[key].pick


class Error(NamedTuple):
    """An arbitrary change of a value: a factor for a float, and flipped bits otherwise."""

    name: str
    is_float: bool
    is_boolean: bool  # all bits flip together


class Reading(NamedTuple):
    """How a relaxed rule is read over the real numbers."""

    unrounded: frozenset[Expression] = frozenset()
    errors: Mapping[Node, Error] = {}
    # The constants of the replacement that may have been rounded, each with a guess at its real value.
    constants: Mapping[Constant, Term | None] = {}


@dataclass
class Side(Operations[Expression]):
    """Evaluates the nodes of the replacement. It assumes nothing, and must cope with every pick."""

    instance: Instance
    mode: FloatMode
    inputs: Model | None = None  # concrete values, for a replay
    reading: Reading = Reading()  # noqa: RUF009
    flags: Mapping[Expression, Collection[str]] = field(default_factory=dict)
    values: dict[tuple[Node, int], Value] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.choices = Choices("?replace", self.inputs)

    def unknown(self, name: str, width: int) -> Term:
        """A value that the rule must cope with, whatever it is."""
        return _unknown(self.inputs, name, width)

    def choose(self, key: Hashable, width: int = 1, nan_of: Term | None = None) -> Term:
        return self.choices.choose(key, width, nan_of)

    @property
    def chooser(self) -> Chooser:
        return self.choices.choose

    @property
    def release(self) -> Release:
        return self.instance.rule.release

    def mode_of(self, opcode: Opcode) -> FloatMode:
        if enabling(self.instance.rule.condition).rounds_toward_zero(opcode.name):
            return self.mode._replace(toward_zero=self.mode.toward_zero | {16})
        return self.mode

    def flags_of(self, node: Expression) -> Collection[str]:
        return self.flags.get(node, ())

    def is_unrounded(self, node: Expression) -> bool:
        return node in self.reading.unrounded

    def constant(self, node: Constant) -> Term:
        size = self.instance.sizing[node]
        bits, guess = const(built_bits(node, size), size), self.reading.constants.get(node)
        if guess is None or is_zero(flush(bits) if size in self.mode.flush else bits) is TRUE:
            return bits  # nothing is left of the constant that was needed
        return guess

    def variable(self, node: Variable, lane: int) -> Term:
        if node.swizzle:  # Mesa fills up a short swizzle with x
            lane = node.swizzle[lane] if lane < len(node.swizzle) else 0
        return self.unknown(f"{node.name}.{lane}", self.instance.sizing[node])

    def lane_of(self, node: Expression, lane: int) -> int:
        return lane if node.component is None else node.component

    def matched(self, node: Expression, operands: list[list[Value]], result: Value) -> Value:
        return result

    def value(self, node: Node, lane: int) -> Value:
        if (node, lane) not in self.values:
            if isinstance(node, Expression):
                result = self._expression(node, self.lane_of(node, lane))
            elif isinstance(node, Constant):
                result = Value(self.constant(node))
            else:
                result = Value(self.variable(node, lane))
            self.values[node, lane] = result
        return self.values[node, lane]

    def _lanes_read(self, node: Expression, lane: int) -> list[tuple[Node, Collection[int]]]:
        kinds = zip(node.operands, self.instance.sizing.opcode(node).inputs, strict=True)
        return [(operand, range(kind.lanes) if kind.lanes else [lane]) for operand, kind in kinds]

    def operands(self, node: Expression, lane: int) -> list[list[Value]]:
        return [[self.value(operand, at) for at in read] for operand, read in self._lanes_read(node, lane)]

    def without_narrowing(self, node: Expression, lane: int) -> Value | None:
        """For a mediump conversion: what is left of it if its narrowing is dropped."""
        name = self.instance.sizing.opcode(node).unnarrowed
        return self.apply(node, OPCODES[name], lane, self.operands(node, lane)) if name else None

    def narrowing_read_by(self, node: Expression) -> Expression | None:
        """The mediump conversion that this conversion reads, and so may drop."""
        opcode, inner = self.instance.sizing.opcode(node), node.operands[0]
        if opcode.converts and isinstance(inner, Expression) and inner.component is None:
            narrowing = self.instance.sizing.opcode(inner)
            if narrowing.unnarrowed and narrowing.output.is_float == opcode.inputs[0].is_float:
                return inner
        return None

    def reached(
        self, node: Node, lane: int, when: Term = TRUE, only_moves: bool = False
    ) -> Iterator[tuple[Expression, int, Term]]:
        """Each instruction and lane that a lane of `node` depends on, and when: a select reads one arm."""
        if not isinstance(node, Expression):
            return
        opcode, lane = self.instance.sizing.opcode(node), self.lane_of(node, lane)
        yield node, lane, when
        if only_moves and not opcode.moves:
            return
        reads, taken = self._lanes_read(node, lane), [TRUE] * len(node.operands)
        if opcode.selector:
            chosen = self._selects_first(node, opcode, lane, self.operands(node, lane)[0][0])
            taken = [FALSE if only_moves else TRUE, chosen, ~chosen]
        elif opcode.moves and opcode.output.lanes:
            reads, taken = [reads[lane]], [TRUE]
        for (operand, read), condition in zip(reads, taken, strict=True):
            for at in read:
                yield from self.reached(operand, at, when & condition, only_moves)

    def in_program_order(self, node: Expression, operands: list[list[Value]]) -> list[list[Value]]:
        return operands

    def _expression(self, node: Expression, lane: int) -> Value:
        opcode, operands = self.instance.sizing.opcode(node), self.operands(node, lane)
        if 0 < opcode.output.lanes <= lane:  # the program is not valid, which the obligation knows
            return Value(const(0, self.instance.sizing[node]), TRUE)
        result = self.apply(node, opcode, lane, self.in_program_order(node, operands))
        if (inner := self.narrowing_read_by(node)) and (wide := self.without_narrowing(inner, lane)):
            dropped = self.apply(node, opcode, lane, [[wide]])
            result = select(self.choose(Place(node, lane, "narrowing")), dropped, result)
        if error := self.reading.errors.get(node):
            result = self._with_error(node, lane, result, error)
        return self.matched(node, operands, result)

    def _with_error(self, node: Expression, lane: int, value: Value, error: Error) -> Value:
        if error.is_boolean:
            return Value(ite(self.unknown(error.name, 1), ~value.bits, value.bits), value.poison)
        change = self.unknown(error.name, value.number.width)
        if not error.is_float:
            return Value(value.bits ^ change, value.poison)
        number = fmul(value.number, change, REAL)
        return self._float(node, lane, number, value.poison)
