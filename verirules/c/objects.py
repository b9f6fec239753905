"""Expressions that need memory: variables, assignments, arrays, structures, pointers and `sizeof`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..terms.graph import TRUE, any_of, sign_bit
from . import values
from .expressions import Evaluator
from .float_library import exponent_and_significand
from .handles import Handle, Value, fixed, number
from .library import TYPES, usual_spelling
from .memory import Array, Cell, Overlay, Record, State, View, cells_of
from .program import Program
from .syntax import c_text
from .values import DOUBLE, FLOAT, INT, INT64, UINT64, UNSIGNED, CType, CValue, NoModel, integer

MAX_ELEMENTS = 4096
_VOID = integer(0)
_STEPS = {"++": "+", "p++": "+", "--": "-", "p--": "-"}


def _bytes_in(value: Value) -> int:
    match value:
        case CValue(type=kind) | Cell(type=CType() as kind) | View(type=kind):
            return max(kind.width // 8, 1)
        case Array(elements=elements, is_pointer=False):
            return sum(map(_bytes_in, elements))
    raise NoModel("the size of a pointer or a structure")


def _undefined(*operands: Value) -> CValue:
    """The value of an expression of type void."""
    return _VOID._replace(undefined=any_of(x.undefined for x in operands if isinstance(x, CValue)))


class ObjectEvaluator(Evaluator):
    def __init__(
        self,
        program: Program,
        names: Mapping[str, Value],
        functions: Mapping[str, Callable[..., Value]],
        wraps: bool,  # signed overflow wraps, as it does in practice, and is not undefined
    ) -> None:
        on_memory: dict[str, Callable[..., Value]] = {
            "memset": self._clear,
            "frexp": lambda a, exponent: self._frexp(DOUBLE, a, exponent),
            "frexpf": lambda a, exponent: self._frexp(FLOAT, a, exponent),
            "__builtin_unreachable": lambda: _VOID._replace(undefined=TRUE),
        }
        super().__init__(names, {**functions, **on_memory})
        self.program, self.wraps = program, wraps
        self.state = State()
        self.scopes: list[dict[str, Value]] = [{}]
        self.types: dict[str, CType] = dict(TYPES)

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.scopes.append({})
        yield
        self.scopes.pop()

    # Evaluating an argument of these can replace the state, so they look it up afterwards.

    def load(self, place: Value) -> Value:
        return self.state.load(place)

    def store(self, place: Value, value: Value) -> Value:
        return self.state.store(place, value)

    # Types and declarations

    def allocate(self, tree: Any) -> Handle:
        """A new object of the type, with nothing written to it."""
        from pycparser import c_ast

        match tree:
            case c_ast.Typename() | c_ast.TypeDecl() | c_ast.Typedef() | c_ast.Decl():
                return self.allocate(tree.type)
            case c_ast.IdentifierType(names=words):
                name = usual_spelling(words)
                if name not in self.types and (defined := self.program.find(name, "type")):
                    return self.allocate(defined)
                return Cell(self.types.get(name))
            case c_ast.Enum():
                return Cell(self._enum_type(tree))
            case c_ast.PtrDecl():
                return self._pointer_to(tree.type)
            case c_ast.ArrayDecl(dim=length) if length is not None:
                count = fixed(self.value(length), "an array's length")
                if 0 < count * len(cells_of(self.allocate(tree.type))) <= MAX_ELEMENTS:
                    return Array([self.allocate(tree.type) for _ in range(count)])
            case c_ast.Struct(decls=None) | c_ast.Union(decls=None):
                if defined := self.program.find(tree.name, "type"):
                    return self.allocate(defined)
            case c_ast.Struct() if not any(x.bitsize for x in tree.decls):
                return Record({x.name: self.allocate(x) for x in tree.decls})
            case c_ast.Union() if not any(x.bitsize for x in tree.decls):
                return Overlay({x.name: self.number_type(x.type) for x in tree.decls})
        raise NoModel(f"the type {' '.join(c_text(tree).split())}")

    def _pointer_to(self, tree: Any) -> Cell:
        from pycparser import c_ast

        is_named = isinstance(tree, c_ast.TypeDecl) and isinstance(tree.type, c_ast.IdentifierType)
        target = self.allocate(tree) if is_named else None
        return Cell(None, points_to=target.type if isinstance(target, Cell) else None)

    def _enum_type(self, tree: Any) -> CType:
        """As in GCC and Clang, it is unsigned unless an enumerator is negative."""
        definition = self.program.definitions.get(tree.name or tree.values.enumerators[0].name)
        if definition is None or "packed" in " ".join(definition.tokens).lower():
            raise NoModel(f"the size of enum {tree.name or tree.values.enumerators[0].name}")
        listed = self._enumerators(self.program.find(definition.name, "type"))
        return INT if any(sign_bit(x.term) is TRUE for x in listed.values()) else UNSIGNED

    def number_type(self, tree: Any) -> CType:
        match self.allocate(tree):
            case Cell(type=CType() as kind):
                return kind
        raise NoModel(f"the type {c_text(tree)}")

    def declare_unset(self, tree: Any, is_parameter: bool = False) -> Handle:
        from pycparser import c_ast

        kind = tree.type
        if isinstance(kind, c_ast.ArrayDecl) and is_parameter:
            place: Handle = self._pointer_to(kind.type)
        elif isinstance(kind, c_ast.ArrayDecl) and kind.dim is None and isinstance(tree.init, c_ast.InitList):
            place = Array([self.allocate(kind.type) for _ in tree.init.exprs])
        else:
            place = self.allocate(kind)
        self.scopes[-1][tree.name] = place
        return place

    def declare(self, tree: Any) -> Value:
        if tree.storage and "const" not in tree.quals:
            raise NoModel(f"the static variable {tree.name}")
        place = self.declare_unset(tree)
        return _VOID if tree.init is None else self._initialize(place, tree.init)

    def _initialize(self, place: Handle, tree: Any) -> Value:
        from pycparser import c_ast

        if not isinstance(tree, c_ast.InitList):
            return self.store(place, self.value(tree))
        match place:
            case Array(elements=elements):
                parts: list[Any] = list(elements)
            case Record(fields=fields):
                parts = list(fields.values())
            case Overlay(members=members):
                parts = [place.member(name) for name in members][:1]
            case _:
                parts = [place]
        if len(tree.exprs) > len(parts):
            raise NoModel("an initializer with too many parts")
        for unnamed in parts[len(tree.exprs) :]:
            for cell in cells_of(unnamed):
                self.store(cell, integer(0))
        results = []
        for part, item in zip(parts, tree.exprs, strict=False):
            match item:
                case c_ast.NamedInitializer(name=[c_ast.ID(name=name)]) if len(parts) == 1:
                    results.append(self.store(place.member(name), self.value(item.expr)))
                case _:
                    results.append(self._initialize(part, item))
        return _undefined(*results)

    # Expressions

    def name(self, name: str) -> Value:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        if name not in self.names and name in self.program.definitions:
            return self._global(name)
        return super().name(name)

    def _enumerators(self, tree: Any) -> dict[str, CValue]:
        """Those that a declaration lists, evaluated outside any function."""
        from pycparser import c_ast

        while tree is not None and not isinstance(tree, c_ast.Enum):
            tree = getattr(tree, "type", None)
        listed = tree.values.enumerators if tree and tree.values else []
        known, following = self.program.enumerators, integer(0)
        inner, self.scopes = self.scopes, [{}]
        for enumerator in listed:
            if enumerator.name not in known:
                value = number(self.value(enumerator.value)) if enumerator.value else following
                narrow = values.convert(value, INT)
                if values.convert(narrow, INT64).term is not values.convert(value, INT64).term:
                    raise NoModel(f"the enumerator {enumerator.name}, which is too large for an int")
                known[enumerator.name] = narrow
            following = values.binary("+", known[enumerator.name], integer(1, INT64))
        self.scopes = inner
        return {enumerator.name: known[enumerator.name] for enumerator in listed}

    def _global(self, name: str) -> Value:
        """An enumerator, or a constant that is evaluated afresh outside any function."""
        if name in self.program.enumerators or name in self._enumerators(self.program.find(name, "type")):
            return self.program.enumerators[name]
        tree = self.program.find(name, "variable")
        if tree is None or not getattr(tree, "init", None) or "const" not in tree.quals or tree.name != name:
            raise NoModel(f"the global {name}")
        inner, self.scopes = self.scopes, [{}]
        self.declare(tree)
        found, self.scopes = self.scopes[0][name], inner
        return found

    def unary(self, op: str, operand: Value) -> CValue:
        return values.unary(op, number(operand), self.wraps)

    def binary(self, op: str, left: Value, right: Value) -> Value:
        return values.binary(op, number(left), number(right), self.wraps)

    def place(self, tree: Any) -> Value:
        """The object that an expression names, or its value if it names none."""
        from pycparser import c_ast

        match tree:
            case c_ast.UnaryOp(op="*") if isinstance(pointer := self.value(tree.expr), Handle):
                return pointer.element(integer(0))
            case c_ast.ID() | c_ast.StructRef() | c_ast.ArrayRef():
                return super().value(tree)
        raise NoModel(f"the expression {c_text(tree)}")

    def value(self, tree: Any) -> Value:
        from pycparser import c_ast

        match tree:
            case c_ast.ID() | c_ast.StructRef() | c_ast.ArrayRef() | c_ast.UnaryOp(op="*"):
                return self.load(self.place(tree))
            case c_ast.Assignment():
                value, place = self.value(tree.rvalue), self.place(tree.lvalue)
                if tree.op != "=":
                    value = self.binary(tree.op[:-1], self.load(place), value)
                return self.store(place, value)
            case c_ast.UnaryOp() if tree.op in _STEPS:
                old = number(self.load(place := self.place(tree.expr)))
                new = number(self.store(place, self.binary(_STEPS[tree.op], old, integer(1))))
                return old._replace(undefined=new.undefined) if tree.op.startswith("p") else new
            case c_ast.UnaryOp(op="&") if isinstance(place := self.place(tree.expr), Handle):
                is_object = isinstance(place, Cell | View | Record | Overlay | Array)
                return Array([place], is_pointer=True) if is_object else place
            case c_ast.UnaryOp(op="sizeof"):
                return integer(_bytes_in(self._unevaluated(tree.expr)), UINT64)
            case c_ast.ExprList():
                *earlier, last = map(self.value, tree.exprs)
                return number(last)._replace(undefined=_undefined(*earlier, last).undefined)
            case c_ast.Cast() if c_text(tree.to_type) == "void":
                return _undefined(self.value(tree.expr))
            case c_ast.Cast():
                if isinstance(value := self.value(tree.expr), Array):
                    raise NoModel("a cast of a pointer")
                return self.store(self.allocate(tree.to_type), value)
        return super().value(tree)

    def _unevaluated(self, tree: Any) -> Value:
        from pycparser import c_ast

        if isinstance(tree, c_ast.Typename):
            return self.allocate(tree)
        before, self.state = self.state, self.state.where(TRUE)
        is_truth = getattr(tree, "op", None) in ("!", "&&", "||", *values.COMPARISONS)
        value, self.state = integer(0) if is_truth else self.value(tree), before
        return value

    # The functions of the C library that write to memory

    def _clear(self, array: Array, fill: Value, size: Value) -> Value:
        cells = cells_of(array)
        if fixed(fill, "a filling") or fixed(size, "a size") != sum(map(_bytes_in, cells)):
            raise NoModel("a memset that does not clear one whole array")
        return _undefined(*(self.store(cell, integer(0)) for cell in cells))

    def _frexp(self, kind: CType, a: CValue, pointer: Array) -> Value:
        exponent, significand = exponent_and_significand(a, kind)
        (cell,) = cells_of(pointer)[:1]
        if cell.type != INT:
            raise NoModel("frexp with a pointer to another type than int")
        self.state.contents[cell] = exponent  # undefined only if it is read
        return significand
