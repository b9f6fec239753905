"""C's objects while a function runs: where they are, and what they hold on the paths that reach a point."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..terms.graph import FALSE, TRUE, Term, concat, const, extract, ite, ult
from .float_library import as_bits, as_float
from .handles import Handle, Value, fixed, number
from .values import CType, CValue, NoModel, convert


@dataclass(frozen=True, eq=False)
class Cell(Handle):
    """A variable. With no type it holds a pointer, or one of Mesa's structures."""

    type: CType | None
    points_to: CType | None = None


@dataclass(frozen=True, eq=False)
class Record(Handle):
    fields: dict[str, Handle]

    def member(self, name: str) -> Value:
        return self.fields[name] if name in self.fields else super().member(name)


@dataclass(frozen=True, eq=False)
class Array(Handle):
    """An array, or a pointer to its first element."""

    elements: Sequence[Handle]
    is_pointer: bool = False

    def element(self, index: Value) -> Value:
        if (at := fixed(index, "an array index")) >= len(self.elements):
            raise NoModel("an index outside its array")
        return self.elements[at]

    def member(self, name: str) -> Value:
        return self.elements[0].member(name)

    def holds(self, kind: CType) -> bool:
        return isinstance(first := self.elements[0], Cell | View) and first.type == kind


@dataclass(frozen=True, eq=False)
class Overlay(Handle):
    """A union of numbers, on a little-endian machine."""

    members: dict[str, CType]
    bits: Cell = field(default_factory=lambda: Cell(CType("uint", 64)))
    written: Cell = field(default_factory=lambda: Cell(CType("uint", 7)))  # how many of the low bits

    def member(self, name: str) -> Value:
        return View(self, self.members[name]) if name in self.members else super().member(name)


@dataclass(frozen=True)
class View(Handle):
    of: Overlay
    type: CType


def cells_of(place: Handle) -> list[Cell]:
    match place:
        case Cell():
            return [place]
        case Overlay():
            return [place.bits, place.written]
        case Record(fields=parts):
            return [cell for part in parts.values() for cell in cells_of(part)]
        case Array(elements=elements):
            return [cell for part in elements for cell in cells_of(part)]
    raise NoModel("this structure")


@dataclass
class State:
    reached: Term = TRUE  # since the function was entered
    undefined: Term = FALSE  # on the way here, something had undefined behaviour
    contents: dict[Cell, Value] = field(default_factory=dict)

    def where(self, condition: Term) -> "State":
        return replace(self, reached=self.reached & condition, contents=dict(self.contents))

    def content(self, cell: Cell) -> Value:
        """To read what was never written is undefined."""
        if cell in self.contents:
            return self.contents[cell]
        return CValue(const(0, cell.type.width), cell.type.base, TRUE) if cell.type else Handle()

    def load(self, place: Value) -> Value:
        if isinstance(place, Cell):
            return self.content(place)
        if not isinstance(place, View):
            return place
        bits, written = self._union(place.of)
        term = extract(bits, 0, place.type.width)
        return CValue(
            as_float(term) if place.type.base == "float" else term, place.type.base, ult(written, term.width)
        )

    def _union(self, union: Overlay) -> tuple[Term, Term]:
        return number(self.content(union.bits)).term, number(self.content(union.written)).term

    def store(self, place: Value, value: Value) -> Value:
        """Returns the value of the assignment."""
        match place:
            case Cell(points_to=CType() as kind) if isinstance(value, Array) and not value.holds(kind):
                raise NoModel("a pointer to another type than that of its object")
            case Cell(type=kind) if isinstance(value, Handle):
                if kind and (kind.base == "float" or kind.width < value.least_width):
                    raise NoModel("a pointer or a structure that is cut to a small number")
                self.contents[place] = replace(value, is_pointer=True) if isinstance(value, Array) else value
            case Cell(type=CType() as kind):
                value = convert(number(value), kind)
                self.contents[place] = value._replace(undefined=FALSE)
            case View(of=union, type=kind):
                value = convert(number(value), kind)
                (bits, written), low = self._union(union), value.term
                low = as_bits(low) if kind.base == "float" else low
                joined = low if low.width == 64 else concat(extract(bits, low.width, 64 - low.width), low)
                self.contents[union.bits] = CValue(joined, "uint")
                self.contents[union.written] = CValue(
                    ite(~ult(written, low.width), written, low.width), "uint"
                )
            case Record() | Overlay() if isinstance(value, Handle) and type(value) is type(place):
                targets, sources = cells_of(place), cells_of(value)
                if [cell.type for cell in targets] != [cell.type for cell in sources]:
                    raise NoModel("an assignment between two kinds of structure")
                self.contents.update(zip(targets, list(map(self.content, sources)), strict=True))
            case Cell():
                raise NoModel("a number of a type that is not known")
            case _:
                raise NoModel("this assignment")
        return value


def _either(condition: Term, yes: Value, no: Value) -> Value:
    if yes is no:
        return yes
    if isinstance(yes, CValue) and isinstance(no, CValue):
        return CValue(
            ite(condition, yes.term, no.term), yes.base, ite(condition, yes.undefined, no.undefined)
        )
    return Handle()


def joined(condition: Term, yes: State, no: State) -> State:
    """Where two sets of paths meet. Among them, `condition` tells those of `yes`."""
    if yes.reached is FALSE:
        return no
    if no.reached is FALSE:
        return yes
    cells = yes.contents | no.contents
    contents = {cell: _either(condition, yes.content(cell), no.content(cell)) for cell in cells}
    return State(yes.reached | no.reached, ite(condition, yes.undefined, no.undefined), contents)
