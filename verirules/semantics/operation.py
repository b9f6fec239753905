"""What one instruction makes of its operands, given its flags. It serves rules and whole shaders."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable
from functools import partial
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from ..opcodes.context import Context, FloatMode
from ..opcodes.opcode import NINF, NNAN, NSZ, Opcode
from ..opcodes.releases import Release
from ..opcodes.wrapping import NSW, NUW, wraps
from ..terms.floats import fabs, flt, fneg, is_inf, is_nan, is_zero
from ..terms.formats import FORMATS, REAL
from ..terms.graph import FALSE, TRUE, Term, any_of, eq, ite
from ..terms.real_domain import outside_domain
from ..terms.walk import subterms
from .conditions import is_wide_boolean

_SETTLED_BY = {"iand": FALSE, "ior": TRUE}

Site = TypeVar("Site", bound=Hashable)  # what stands for an instruction
Chooser = Callable[..., Term]  # as `Operations.choose`


class Value(NamedTuple):
    """One lane of one node."""

    number: Term  # as a float operation reads it: the bits of a computed NaN are not settled
    poison: Term = FALSE
    computed: Term = FALSE  # the result of a float operation, perhaps passed on by moves and selects
    settle: Callable[[], Term] | None = None

    @property
    def bits(self) -> Term:
        return self.settle() if self.settle else self.number

    def poisoned(self, when: Term) -> "Value":
        """Undefined there too."""
        return self if when is FALSE else Value(self.number, when | self.poison, self.computed, self.settle)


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

    node: Any
    lane: int
    what: Hashable


def _with_nan_bits(choose: Chooser, maker: Hashable, lane: int, number: Term) -> Term:
    pick = choose((maker, lane, number), number.width, number)
    return ite(is_nan(number), ite(is_nan(pick), pick, FORMATS[number.width].nan), number)


def _either_zero(choose: Chooser, place: Place, number: Term) -> Term:
    return ite(choose(place) & is_zero(number), fneg(number), number)


class Operations(ABC, Generic[Site]):
    # Where these have no real value, an unrounded node is poison, and not only NaN.
    PARTIAL: ClassVar[tuple[str, ...]] = ("pow",)

    @property
    @abstractmethod
    def release(self) -> Release: ...

    @abstractmethod
    def mode_of(self, opcode: Opcode) -> FloatMode: ...

    @abstractmethod
    def flags_of(self, node: Site) -> Collection[str]: ...

    @abstractmethod
    def choose(self, key: Hashable, width: int = 1, nan_of: Term | None = None) -> Term:
        """A pick for something that NIR leaves open. With `nan_of`, it is the bits of that float as a NaN."""

    def is_unrounded(self, node: Site) -> bool:
        return False

    def nan_maker(self, node: Site) -> Hashable:
        """Equal for nodes that give one NaN the same bits."""
        return node

    def may_flip_operands(self, node: Site) -> bool:
        """Whether it may read a zero with the other sign."""
        return NSZ in self.flags_of(node)

    def may_flip_result(self, node: Site) -> bool:
        return self.may_flip_operands(node)

    @property
    def chooser(self) -> Chooser:
        """`choose`, for a value to keep. If it refers to what holds the value, both are freed late."""
        return self.choose

    def _float(self, node: Site, lane: int, number: Term, poison: Term) -> Value:
        settle = partial(_with_nan_bits, self.chooser, self.nan_maker(node), lane, number)
        return Value(number, poison, TRUE, settle)

    def _context(self, node: Site, opcode: Opcode, lane: int) -> Context:
        return Context(
            self.release,
            self.mode_of(opcode),
            choose=lambda: self.choose(Place(node, lane, "open")),
            bits_of=lambda number: self._float(node, lane, number, FALSE).bits,
            forced_rounding=REAL if self.is_unrounded(node) else None,
        )

    def _selects_first(self, node: Site, opcode: Opcode, lane: int, condition: Value) -> Term:
        assert opcode.selector
        if opcode.inputs[0].is_float:
            return opcode.selector(self._context(node, opcode, lane).flush(condition.number))
        return opcode.selector(condition.bits)

    def apply(self, node: Site, opcode: Opcode, lane: int, operands: list[list[Value]]) -> Value:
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
        return result.poisoned(poison)

    def _moved(self, node: Site, lane: int, moved: Value) -> Value:
        """Before 26.1, moves and selects had flags too."""
        moved = moved._replace(poison=self._excluded(node, [moved.number]))
        if not self.may_flip_result(node):
            return moved
        either = partial(_either_zero, self.chooser, Place(node, lane, "result"))
        return Value(either(moved.number), moved.poison, moved.computed, lambda: either(moved.bits))

    def _computed(self, node: Site, opcode: Opcode, lane: int, operands: list[list[Value]]) -> Value:
        context, flags = self._context(node, opcode, lane), self.flags_of(node)
        terms: list[list[Term]] = []
        floats: list[Term] = []
        for index, (kind, lanes) in enumerate(zip(opcode.inputs, operands, strict=True)):
            as_number = kind.is_float and index not in opcode.sees_nan_sign
            read = [value.number if as_number else value.bits for value in lanes]
            if kind.is_float:
                floats += read
                if opcode.sees_zero_sign and self.may_flip_operands(node):
                    read = [
                        _either_zero(
                            self.choose, Place(node, lane, (index, at)), context.flush(x) if as_number else x
                        )
                        for at, x in enumerate(read)
                    ]
            terms.append(read)
        results, poison = opcode.apply(context, terms)
        result = results[lane if opcode.output.lanes else 0]
        for flag in (NSW, NUW):
            if flag in flags:
                poison |= wraps(opcode.name, flag, [lanes[0] for lanes in terms])
        if self.is_unrounded(node):
            poison |= outside_domain(result, [term for lanes in terms for term in lanes], self.PARTIAL)
        if not opcode.output.is_float:
            return Value(result, poison | self._excluded(node, floats))
        poison |= self._excluded(node, [*floats, result])
        if self.may_flip_result(node):
            result = _either_zero(self.choose, Place(node, lane, "result"), result)
        return self._float(node, lane, result, poison)

    def _excluded(self, node: Site, floats: list[Term]) -> Term:
        """Whether nnan or ninf make a node with these operands and results undefined."""
        flags, poison = self.flags_of(node), FALSE
        if NNAN in flags:
            poison |= any_of(map(is_nan, floats))
        if NINF in flags:
            poison |= any_of(map(is_inf, floats))
        if NINF in flags and self.is_unrounded(node):  # rounding would make these infinite
            unrounded = (x for x in floats if any(part.param == REAL for part in subterms(x)))
            poison |= any_of(flt(x.like(FORMATS[x.width].largest), fabs(x)) for x in unrounded)
        return poison
