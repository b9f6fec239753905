"""One side of a rule as terms: the value of each node, when it is poison, and the choices made."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, NamedTuple

from ..opcodes.context import Context, FloatMode
from ..opcodes.opcode import NINF, NNAN, NSZ, Opcode
from ..opcodes.table import OPCODES
from ..opcodes.wrapping import NSW, NUW, wraps
from ..rules.pattern import Constant, Expression, Node, Variable
from ..solve.outcome import Model
from ..terms.floats import fabs, flt, flush, fmul, fneg, is_inf, is_nan, is_zero
from ..terms.formats import FORMATS, REAL
from ..terms.graph import FALSE, TRUE, Term, any_of, const, eq, ite, var
from ..terms.real_domain import outside_domain
from ..terms.walk import subterms
from .conditions import is_wide_boolean
from .enabling import enabling
from .guarantees import built_bits
from .instances import Instance

_SETTLED_BY = {"iand": FALSE, "ior": TRUE}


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
    return Value(
        ite(condition, yes.number, no.number),
        ite(condition, yes.poison, no.poison),
        yes.computed if yes.computed is no.computed else ite(condition, yes.computed, no.computed),
        settle,
    )


class Place(NamedTuple):
    """Where an instruction decides between two behaviours."""

    node: Expression
    lane: int
    what: Hashable


class Choice(NamedTuple):
    """Something that NIR leaves open. Zero is always a valid pick."""

    pick: Term
    nan_of: Term | None = None  # for the bits of a NaN: the float that may be one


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
class Side:
    """Evaluates the nodes of the replacement. It assumes nothing, and must cope with every pick."""

    # Where these have no real value, an unrounded node is poison, and not only NaN.
    PARTIAL: ClassVar[tuple[str, ...]] = ("pow",)

    instance: Instance
    mode: FloatMode
    inputs: Model | None = None  # concrete values, for a replay
    reading: Reading = Reading()  # noqa: RUF009
    flags: Mapping[Expression, Collection[str]] = field(default_factory=dict)
    choices: dict[Hashable, Choice] = field(default_factory=dict)
    values: dict[tuple[Node, int], Value] = field(default_factory=dict)

    def unknown(self, name: str, width: int) -> Term:
        """A value that the rule must cope with, whatever it is."""
        return var(name, width) if self.inputs is None else const(self.inputs.get(name, 0), width)

    def new_pick(self, width: int) -> Term:
        return self.unknown(f"?replace{len(self.choices)}", width)

    def choose(self, key: Hashable, width: int = 1, nan_of: Term | None = None) -> Term:
        if key not in self.choices:
            self.choices[key] = Choice(self.new_pick(width), nan_of)
        return self.choices[key].pick

    def nan_maker(self, node: Expression) -> Hashable:
        """Equal for nodes that give one NaN the same bits."""
        return node

    def may_flip_operands(self, node: Expression) -> bool:
        """Whether it may read a zero with the other sign."""
        return NSZ in self.flags.get(node, ())

    def may_flip_result(self, node: Expression) -> bool:
        return self.may_flip_operands(node)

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
        return self._apply(node, OPCODES[name], lane, self.operands(node, lane)) if name else None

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
        result = self._apply(node, opcode, lane, self.in_program_order(node, operands))
        if (inner := self.narrowing_read_by(node)) and (wide := self.without_narrowing(inner, lane)):
            dropped = self._apply(node, opcode, lane, [[wide]])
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
        return Value(number, value.poison, TRUE, lambda: self._with_nan_bits(node, lane, number))

    def _with_nan_bits(self, node: Expression, lane: int, number: Term) -> Term:
        pick = self.choose((self.nan_maker(node), lane, number), number.width, number)
        return ite(is_nan(number), ite(is_nan(pick), pick, FORMATS[number.width].nan), number)

    def _either_zero(self, place: Place, number: Term) -> Term:
        return ite(self.choose(place) & is_zero(number), fneg(number), number)

    def _context(self, node: Expression, opcode: Opcode, lane: int) -> Context:
        rule, mode = self.instance.rule, self.mode
        if enabling(rule.condition).rounds_toward_zero(opcode.name):
            mode = mode._replace(toward_zero=mode.toward_zero | {16})
        return Context(
            rule.release,
            mode,
            choose=lambda: self.choose(Place(node, lane, "open")),
            bits_of=partial(self._with_nan_bits, node, lane),
            forced_rounding=REAL if node in self.reading.unrounded else None,
        )

    def _selects_first(self, node: Expression, opcode: Opcode, lane: int, condition: Value) -> Term:
        assert opcode.selector
        if opcode.inputs[0].is_float:
            return opcode.selector(self._context(node, opcode, lane).flush(condition.number))
        return opcode.selector(condition.bits)

    def _apply(self, node: Expression, opcode: Opcode, lane: int, operands: list[list[Value]]) -> Value:
        if opcode.selector:
            (condition,), (yes,), (no,) = operands
            passed = select(self._selects_first(node, opcode, lane, condition), yes, no)
            poison = condition.poison | passed.poison
        elif opcode.moves:
            passed = operands[lane if opcode.output.lanes else 0][0]
            poison = passed.poison
        else:
            poison = any_of(value.poison for lanes in operands for value in lanes)
            is_guard = opcode.name in _SETTLED_BY and operands[0][0].number.width == 1
            if is_guard and poison is not FALSE:
                poison &= ~any_of(~x.poison & eq(x.number, _SETTLED_BY[opcode.name]) for (x,) in operands)
        for index, lanes in enumerate(operands):
            if opcode.reads_boolean(index):
                poison |= any_of(~is_wide_boolean(value.bits) for value in lanes if value.number.width > 1)
        result = (
            self._moved(node, lane, passed) if opcode.moves else self._computed(node, opcode, lane, operands)
        )
        return result._replace(poison=poison | result.poison)

    def _moved(self, node: Expression, lane: int, moved: Value) -> Value:
        """Before 26.1, moves and selects had flags too."""
        moved = moved._replace(poison=self._excluded(node, [moved.number]))
        if not self.may_flip_result(node):
            return moved
        either = partial(self._either_zero, Place(node, lane, "result"))
        return Value(either(moved.number), moved.poison, moved.computed, lambda: either(moved.bits))

    def _computed(self, node: Expression, opcode: Opcode, lane: int, operands: list[list[Value]]) -> Value:
        context, flags = self._context(node, opcode, lane), self.flags.get(node, ())
        terms: list[list[Term]] = []
        floats: list[Term] = []
        for index, (kind, lanes) in enumerate(zip(opcode.inputs, operands, strict=True)):
            as_number = kind.is_float and index not in opcode.sees_nan_sign
            read = [value.number if as_number else value.bits for value in lanes]
            if kind.is_float:
                floats += read
                if opcode.sees_zero_sign and self.may_flip_operands(node):
                    read = [
                        self._either_zero(
                            Place(node, lane, (index, at)), context.flush(x) if as_number else x
                        )
                        for at, x in enumerate(read)
                    ]
            terms.append(read)
        results, poison = opcode.apply(context, terms)
        result = results[lane if opcode.output.lanes else 0]
        for flag in (NSW, NUW):
            if flag in flags:
                poison |= wraps(opcode.name, flag, [lanes[0] for lanes in terms])
        if node in self.reading.unrounded:
            poison |= outside_domain(result, [term for lanes in terms for term in lanes], self.PARTIAL)
        if not opcode.output.is_float:
            return Value(result, poison | self._excluded(node, floats))
        poison |= self._excluded(node, [*floats, result])
        if self.may_flip_result(node):
            result = self._either_zero(Place(node, lane, "result"), result)
        return Value(result, poison, TRUE, lambda: self._with_nan_bits(node, lane, result))

    def _excluded(self, node: Expression, floats: list[Term]) -> Term:
        """Whether nnan or ninf make a node with these operands and results undefined."""
        flags, poison = self.flags.get(node, ()), FALSE
        if NNAN in flags:
            poison |= any_of(map(is_nan, floats))
        if NINF in flags:
            poison |= any_of(map(is_inf, floats))
        if NINF in flags and node in self.reading.unrounded:  # rounding would make these infinite
            unrounded = (x for x in floats if any(part.param == REAL for part in subterms(x)))
            poison |= any_of(flt(x.like(FORMATS[x.width].largest), fabs(x)) for x in unrounded)
        return poison
