"""One graph of scalars for both shaders. What they compute in the same way is one object.

Effects are scalars too. Each takes the state before it and gives the state after it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from operator import attrgetter

from ..ir.behaviour import Behaviour, Kind
from ..ir.flags import KEEPS_ZERO_SIGN, PARTIAL
from ..ir.program import CONSTANT, OPAQUE, UNDEFINED
from ..opcodes.context import FloatMode
from ..opcodes.opcode import Opcode
from ..opcodes.table import OPCODES
from ..terms.evaluate import values_of
from ..terms.floats import is_nan, is_zero
from ..terms.graph import const
from .meanings import has_no_exact_value, is_always_defined, meaning_of, operations_in, read_as_floats

STATE = 24  # the size of a state. No value has it, and it can tell apart more states than a goal has.
FREE = "(free)"  # any value: the first state, or a loop's variable
SELECT = "bcsel"
ADDED = -1  # the source of an operand that the instruction does not list


@dataclass(frozen=True, eq=False)
class Call:
    """An operation with no model."""

    number: int
    behaviour: Behaviour
    sources: tuple[int, ...]  # for each scalar that it reads, the operand of the instruction that has it

    @property
    def is_convergent(self) -> bool:
        return is_convergent(self.behaviour)

    def reads_float(self, position: int) -> bool:
        return self.sources[position] in self.behaviour.floats


def is_convergent(behaviour: Behaviour) -> bool:
    """Whether other invocations may bear on it."""
    return behaviour.kind is Kind.CONVERGENT or (behaviour.kind is Kind.EFFECT and behaviour.stored is None)


class Scalar:
    __slots__ = ("call", "freedoms", "index", "is_float", "op", "opcode", "operands", "param", "size")

    op: str
    size: int
    operands: tuple[Scalar, ...]
    param: int  # a constant's bits, the lane of a result, or a number that tells leaves apart
    freedoms: int
    call: Call | None
    opcode: Opcode | None
    index: int  # above those of its operands
    is_float: bool  # a guess, for samples and messages

    def __repr__(self) -> str:
        name = self.call.behaviour.name if self.call else self.op
        return f"%{self.index} = {name}[{self.param:#x}]:{self.size} {[x.index for x in self.operands]}"

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple([operand.size for operand in self.operands])

    @property
    def rounds(self) -> bool:
        return self.opcode is not None and bool(operations_in(self.opcode, self.sizes))

    @property
    def greatest(self) -> int | None:
        """The bound that the format puts on an unmodelled result."""
        bounds = self.call.behaviour.greatest if self.call and self.size != STATE else ()
        return bounds[self.param] if bounds else None

    def is_like(self, other: Scalar) -> bool:
        """Whether it is the same operation, on operands of the same sizes."""
        return (self.op, self.size, self.param, self.call) == (
            other.op,
            other.size,
            other.param,
            other.call,
        ) and self.sizes == other.sizes

    def operand_orders(self) -> Sequence[Sequence[Scalar]]:
        return (
            self.opcode.orders(self.operands) if self.opcode and _commutes(self.opcode) else [self.operands]
        )


def _commutes(opcode: Opcode) -> bool:
    return opcode.commutative and not opcode.inputs[0].lanes


by_index = attrgetter("index")


def cone(roots: Iterable[Scalar]) -> list[Scalar]:
    """The roots and all that they depend on, operands first."""
    found = set(roots)
    stack = list(found)
    while stack:
        for operand in stack.pop().operands:
            if operand not in found:
                found.add(operand)
                stack.append(operand)
    return sorted(found, key=by_index)


class Graph:
    def __init__(self, mode: FloatMode) -> None:
        self.mode = mode
        self._scalars: dict[Hashable, Scalar] = {}
        self._calls: dict[Hashable, Call] = {}
        self.true, self.false = self.constant(1, 1), self.constant(1, 0)
        self.start = self.free(STATE)

    def __len__(self) -> int:
        return len(self._scalars)

    def _scalar(
        self,
        op: str,
        size: int,
        operands: tuple[Scalar, ...] = (),
        param: int = 0,
        freedoms: int = 0,
        call: Call | None = None,
    ) -> Scalar:
        key = op, size, operands, param, freedoms, call
        scalar = self._scalars.get(key)
        if scalar is None:
            scalar = Scalar()
            scalar.op, scalar.size, scalar.operands, scalar.param, scalar.freedoms, scalar.call = key
            scalar.opcode, scalar.index = OPCODES.get(op), len(self._scalars)
            scalar.is_float = bool(call and call.behaviour.gives_float)
            self._scalars[key] = scalar
            if scalar.opcode and scalar.opcode.carries:
                _note_floats(scalar, scalar.opcode)
        return scalar

    def constant(self, size: int, bits: int) -> Scalar:
        return self._scalar(CONSTANT, size, (), bits)

    def undefined(self, size: int, number: int) -> Scalar:
        return self._scalar(UNDEFINED, size, (), number)

    def free(self, size: int) -> Scalar:
        return self._scalar(FREE, size, (), len(self._scalars))

    def call(self, behaviour: Behaviour, sources: tuple[int, ...]) -> Call:
        key = behaviour.kind, behaviour.key, behaviour.floats, behaviour.stored, behaviour.ignored, sources
        if key not in self._calls:
            self._calls[key] = Call(len(self._calls), behaviour, sources)
        return self._calls[key]

    def opaque(self, call: Call, size: int, operands: tuple[Scalar, ...], lane: int = 0) -> Scalar:
        return self._scalar(OPAQUE, size, operands, lane, 0, call)

    def compute(
        self, op: str, size: int, operands: tuple[Scalar, ...], freedoms: int = 0, lane: int = 0
    ) -> Scalar:
        if op == SELECT:
            return self.select(*operands)
        opcode = OPCODES[op]
        if all(x.op == CONSTANT for x in operands):
            bits = self._folded(opcode, operands, freedoms, lane)
            if bits is not None:
                return self.constant(size, bits)
        last = operands[-1]
        if freedoms & PARTIAL and last.op == CONSTANT and is_always_defined(opcode, size, last.param):
            freedoms &= ~PARTIAL  # else what equals it would count as a mere refinement
        if _commutes(opcode) and operands[0].index > operands[1].index:
            operands = (operands[1], operands[0], *operands[2:])
        return self._scalar(op, size, operands, lane, freedoms)

    def _folded(self, opcode: Opcode, operands: tuple[Scalar, ...], freedoms: int, lane: int) -> int | None:
        """The result on constants, unless NIR leaves it open."""
        sizes = tuple([x.size for x in operands])
        if opcode.carries and (opcode.unnarrowed or has_no_exact_value(opcode, sizes)):
            return None
        meaning = meaning_of(opcode, lane, freedoms, sizes, self.mode)
        inputs = {name: x.param for name, x in zip(meaning.operands, operands, strict=True)}
        poison, bits = values_of([meaning.poison, meaning.bits], inputs)
        if opcode.output.is_float:
            number = const(bits, meaning.bits.width)
            if is_nan(number).value or (freedoms & KEEPS_ZERO_SIGN and is_zero(number).value):
                return None
        return None if poison or opcode.name == "ffma_weak" else bits

    def select(self, condition: Scalar, yes: Scalar, no: Scalar) -> Scalar:
        while condition.op == "inot":
            condition, yes, no = condition.operands[0], no, yes
        if yes is no or condition is self.true:
            return yes
        return no if condition is self.false else self._scalar(SELECT, yes.size, (condition, yes, no))

    def twin(self, scalar: Scalar) -> Scalar:
        """The same operation on the same operands, which may pick otherwise."""
        twin = self._scalars[object()] = copy(scalar)
        twin.index = len(self._scalars) - 1
        return twin

    def rebuilt(self, scalar: Scalar, operands: tuple[Scalar, ...]) -> Scalar:
        if operands == scalar.operands:
            return scalar
        if scalar.call:
            return self.opaque(scalar.call, scalar.size, operands, scalar.param)
        return self.compute(scalar.op, scalar.size, operands, scalar.freedoms, scalar.param)

    # The conditions under which blocks run. A branch goes one way even on poison, so `c or not c` is true.

    def negation(self, a: Scalar) -> Scalar:
        return a.operands[0] if a.op == "inot" else self.compute("inot", 1, (a,))

    def both(self, a: Scalar, b: Scalar) -> Scalar:
        if self.false in (a, b):
            return self.false
        if a is self.true or a is b:
            return b
        return a if b is self.true else self.compute("iand", 1, (a, b))

    def either(self, a: Scalar, b: Scalar) -> Scalar:
        if self.true in (a, b) or _are_opposite(a, b):
            return self.true
        if a is self.false or a is b:
            return b
        if a.op == b.op == "iand":
            for common, rest in a.operand_orders():
                for same, other in b.operand_orders():
                    if common is same and _are_opposite(rest, other):
                        return common
        return a if b is self.false else self.compute("ior", 1, (a, b))


def _are_opposite(a: Scalar, b: Scalar) -> bool:
    return (a.op == "inot" and a.operands[0] is b) or (b.op == "inot" and b.operands[0] is a)


def _note_floats(scalar: Scalar, opcode: Opcode) -> None:
    scalar.is_float = opcode.output.is_float
    read = [x for x, is_float in zip(scalar.operands, read_as_floats(opcode), strict=True) if is_float]
    while read:
        operand = read.pop()
        if not operand.is_float and operand.op == SELECT:
            read += operand.operands[1:]
        operand.is_float = True
