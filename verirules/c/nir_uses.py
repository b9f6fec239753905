"""What a condition on an instruction sees of NIR: the instruction's result, and those who read it.

An instruction has one use of any kind, and perhaps a second by something that sees every bit. That stands for
any number of uses, since only one loop may walk them, and it may keep nothing from one use to the next.
"""

from collections.abc import Callable, Iterable
from functools import cached_property

from ..terms.graph import FALSE, TRUE, Term, const, var
from .definitions import Definition, scan
from .handles import Fields, Handle, Value, fixed, number
from .library import FUNCTIONS
from .memory import Cell, cells_of
from .program import Program
from .search_helpers import BASE_TYPES, TYPE_NAMES
from .statements import Interpreter
from .values import UNSIGNED, CValue, NoModel, integer

_MACROS = """
#define nir_foreach_use(use, def) for (nir_src *use = __first_use(def); __is_use(use); use = __next_use(use))
#define container_of(use, type, field) __as_##type(use)
"""
_ENUMERATORS = ("nir_op_", "nir_intrinsic_", "nir_instr_type_", "nir_tex_src_")
_FIRST_NUMBER = 1 << 24  # no literal in a helper is taken for an enumerator


class InstructionHandle(Handle):
    """Its properties are variables. The same handle stands for it as each kind of instruction."""

    def __init__(self, label: str, is_opaque: bool = False) -> None:
        self.label, self.result, self.sources = label, _Result(self), Handle()
        self.kind = const(0, 32) if is_opaque else self.unknown("kind")

    def unknown(self, what: str, width: int = 32) -> Term:
        return var(f"{what} of {self.label}", width)

    def member(self, name: str) -> Value:
        if name in ("op", "intrinsic"):
            return CValue(self.unknown(name), "uint")
        known: dict[str, Value] = {"type": CValue(self.kind, "uint"), "def": self.result, "src": self.sources}
        return known[name] if name in known else super().member(name)

    @cached_property
    def use(self) -> "Use":
        last = Use(InstructionHandle("nothing", is_opaque=True), FALSE)
        other = Use(InstructionHandle("a store", is_opaque=True), self.unknown("a second use", 1), last)
        return Use(InstructionHandle(f"a user of {self.label}"), TRUE, other)

    @property
    def uses_were_walked(self) -> bool:
        return "use" in vars(self)


class _Result(Handle):
    def __init__(self, of: InstructionHandle) -> None:
        self.of = of

    def member(self, name: str) -> Value:
        return (
            CValue(self.of.unknown("lanes", 8), "uint") if name == "num_components" else super().member(name)
        )


class Use(Handle):
    def __init__(self, user: InstructionHandle, exists: Term, following: "Use | None" = None) -> None:
        self.user, self.exists, self.following = user, exists, following

    def member(self, name: str) -> Value:
        return (
            CValue(self.user.unknown("texture source"), "uint")
            if name == "src_type"
            else super().member(name)
        )


class _Lookup(Handle):
    def __init__(self, find: Callable[[Value], Value]) -> None:
        self._find = find

    def element(self, index: Value) -> Value:
        return self._find(index)


class UsesInterpreter(Interpreter):
    def __init__(self, definitions: Iterable[Definition]) -> None:
        own = scan(_MACROS)
        kept = [x for x in definitions if x.name not in {macro.name for macro in own}]
        functions: dict[str, Callable[..., Value]] = {
            **{f"nir_instr_as_{kind}": lambda user: user for kind in ("alu", "intrinsic", "tex")},
            **{f"__as_nir_{kind}_src": lambda use: use for kind in ("alu", "tex")},
            **dict.fromkeys(("nir_src_use_instr", "nir_src_parent_instr"), lambda use: use.user),
            "__first_use": self._first_use,
            "__next_use": self._next_use,
            "__is_use": lambda use: CValue(use.exists, "bool"),
            "nir_alu_type_get_base_type": lambda kind: kind.member("base"),
            "nir_op_is_vec_or_mov": lambda op: CValue(self._with_opcode(op).unknown("moves", 1), "bool"),
            "nir_tex_instr_src_type": self._source_type,
            "nir_alu_instr_is_signed_zero_preserve": lambda x: CValue(
                x.unknown("keeps zero signs", 1), "bool"
            ),
            "nir_get_scalar": self._first_lane,
            "nir_def_bits_used": lambda result: CValue(result.of.unknown("bits used", 64), "uint"),
        }
        names: dict[str, Value] = {f"nir_type_{base}": integer(value) for base, value in BASE_TYPES.items()}
        names["nir_op_infos"] = _Lookup(self._opcode_info)
        super().__init__(Program([*own, *kept], [*TYPE_NAMES, "nir_src"]), names, FUNCTIONS | functions)
        self.types |= TYPE_NAMES | {"nir_op": UNSIGNED}
        self._numbers: dict[str, int] = {}
        self._users: dict[Term, InstructionHandle] = {}  # by the variable for the opcode
        self._before: dict[Use, dict[Cell, Value]] = {}

    def enumerator(self, name: str) -> Term:
        """Mesa's numbers for these are not known, so C may only test them for equality."""
        return const(self._numbers.setdefault(name, _FIRST_NUMBER + len(self._numbers)), 32)

    def name(self, name: str) -> Value:
        if name.startswith(_ENUMERATORS) and name not in self.names:
            return CValue(self.enumerator(name), "uint")
        return super().name(name)

    def binary(self, op: str, left: Value, right: Value) -> Value:
        if op == "-" and isinstance(left, Use) and right is left.user.sources:
            return CValue(left.user.unknown("position"), "uint")
        numbered = (number(x).term.value in self._numbers.values() for x in (left, right))
        if op not in ("==", "!=") and any(numbered):
            raise NoModel(f"{op} of an enumerator")
        return super().binary(op, left, right)

    def _first_use(self, result: _Result) -> Use:
        if result.of.uses_were_walked:  # the first loop could rule out the second use for the other
            raise NoModel("a second loop over the same uses")
        use = result.of.use
        self._users[use.user.unknown("op")] = use.user
        places = (place for scope in self.scopes[:-1] for place in scope.values())
        declared = (cell for x in places if isinstance(x, Handle) for cell in cells_of(x))
        self._before[use] = {cell: self.state.content(cell) for cell in (*self.state.contents, *declared)}
        return use

    def _next_use(self, use: Use) -> Value:
        if any(self.state.content(cell) != held for cell, held in self._before.get(use, {}).items()):
            raise NoModel("a loop over uses that keeps something from one use to the next")
        return use.following or use

    def _with_opcode(self, op: Value) -> InstructionHandle:
        if number(op).term not in self._users:
            raise NoModel("a question about an opcode other than a user's")
        return self._users[number(op).term]

    def _source_type(self, user: InstructionHandle, position: Value) -> CValue:
        if number(position).term is not user.unknown("position"):
            raise NoModel("the type of another source")
        return CValue(user.unknown("source type"), "int")

    def _opcode_info(self, op: Value) -> Value:
        user = self._with_opcode(op)
        return Fields({"input_types": _Lookup(lambda at: Fields({"base": self._source_type(user, at)}))})

    def _first_lane(self, result: _Result, lane: Value) -> Value:
        if fixed(lane, "a component") != 0:
            raise NoModel("a component other than the first")
        return result

    def may_pass(self, name: str, instruction: InstructionHandle) -> Term:
        try:
            result = number(self.enter(name, [instruction]))
        except RecursionError:
            raise NoModel("code that is nested this deeply") from None
        return result.truth | result.undefined
