"""A binary split into instructions, and what its declarations say."""

import sys
from array import array
from collections import defaultdict
from typing import NamedTuple

from ...errors import InputError
from ..program import MAX_INSTRUCTIONS
from .grammar import NAMES, RESULT_AT, Op, Words

HEADER_WORDS = 5
MAX_BOUND = 4_194_303  # the specification's universal limit
GLSL_SET = "GLSL.std.450"

SHADER_CAPABILITIES = {1, 2, 3}  # Shader, and Geometry and Tessellation, which imply it
# Without these, a narrow type may only be loaded, stored and converted.
_ARITHMETIC_CAPABILITY = {
    ("float", 16): 9,
    ("float", 64): 10,
    ("int", 64): 11,
    ("int", 16): 22,
    ("int", 8): 39,
}


class ValueType(NamedTuple):
    base: str  # int, uint, float or bool
    size: int
    lanes: int = 1

    @property
    def scalar(self) -> "ValueType":
        return ValueType(self.base, self.size)


def text_of(words: Words) -> str:
    return b"".join(word.to_bytes(4, "little") for word in words).partition(b"\0")[0].decode(errors="replace")


class Module:
    """Raises InputError for a damaged binary, and IndexError for an instruction that lacks operands."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        if len(data) % 4 or len(data) < 4 * HEADER_WORDS:
            raise self.error("it is cut short")
        words = array("I", data)
        self.swapped = data.startswith(b"\x07") != (sys.byteorder == "big")
        if self.swapped:
            words.byteswap()
        self.header = words[:HEADER_WORDS].tolist()
        self.bound = self.header[3]
        if self.header[1] & 0xFFFF00FF != 0x10000 or not 0 < self.bound <= MAX_BOUND:
            raise self.error("the header's version or id bound is out of range")

        self.declarations: list[Words] = []
        self.functions: list[list[Words]] = []  # each with what lies between it and the one before
        self.trailer: list[Words] = []
        self.type_of: dict[int, int] = {}  # for every id that is defined; 0 if it is not a value
        self.shared_ids: set[int] = set()  # those that every function can use
        self._split(tuple(words))

        self.capabilities: set[int] = set()
        self.imports: dict[int, str] = {}
        self.names: dict[int, str] = {}
        self.entry_points: list[int] = []
        self.execution_modes: list[Words] = []
        self.decorations: dict[int, dict[int, Words]] = defaultdict(dict)
        self.has_invariant = False
        self.unknown_opcode: int | None = None  # of a declaration, which may define any id
        self.types: dict[int, ValueType] = {}  # those that the IR models
        self.local_pointers: dict[int, int] = {}  # pointer types of the Function storage class, and to what
        self.constants: dict[int, tuple[int, ...]] = {}
        self.globals: dict[int, int] = {}  # the opcode that defines each
        for declaration in self.declarations:
            self._declare(declaration)
        defined = {
            words[2] for listed in self.functions for words in listed if words[0] & 0xFFFF == Op.Function
        }
        if not defined or not defined.issuperset(self.entry_points):
            raise self.error("it is cut short: a function is missing")

    def error(self, message: str) -> InputError:
        return InputError(f"{self.name}: damaged SPIR-V: {message}")

    def supports(self, base: str, size: int) -> bool:
        """Whether the module may compute with this type."""
        if base == "bool" or size == 32:
            return (base == "bool") == (size == 1)
        return _ARITHMETIC_CAPABILITY.get((base.removeprefix("u"), size)) in self.capabilities

    def _split(self, words: Words) -> None:
        at, end, current, type_of = HEADER_WORDS, len(words), self.declarations, self.type_of
        begin, finish, inside = Op.Function, Op.FunctionEnd, False
        for _ in range(MAX_INSTRUCTIONS + 1):
            if at == end:
                break
            opcode, length = words[at] & 0xFFFF, words[at] >> 16
            place = RESULT_AT.get(opcode, 0)
            if at + length > end:
                raise self.error(f"it is cut short inside the instruction at word {at}")
            if length <= place:
                raise self.error(f"the instruction at word {at} is too short")
            if place:
                result = words[at + place]
                if result in type_of or not 0 < result < self.bound:
                    raise self.error(f"id %{result} at word {at} is defined twice or is out of range")
                type_of[result] = words[at + 1] if place == 2 and opcode != begin else 0
                if not inside:
                    self.shared_ids.add(result)
            if opcode in (begin, finish):
                if inside != (opcode == finish):
                    raise self.error(f"Op{NAMES[opcode]} at word {at} is out of place")
                inside = not inside
                current = self.trailer
            current.append(words[at : at + length])
            if opcode == finish:
                self.functions.append(current)
                current = self.trailer = []
            at += length
        else:
            raise InputError(f"{self.name}: a module may have at most {MAX_INSTRUCTIONS:,} instructions")
        if inside:
            raise self.error("it is cut short inside a function")

    def _declare(self, words: Words) -> None:
        opcode = words[0] & 0xFFFF
        if RESULT_AT.get(opcode) == 2:
            self.globals[words[2]] = opcode
            if words[1] in self.types and words[2] not in self.decorations:
                self._declare_constant(opcode, self.types[words[1]], words)
            return
        match NAMES.get(opcode):
            case None:
                self.unknown_opcode = opcode
            case "Capability":
                self.capabilities.add(words[1])
            case "ExtInstImport":
                self.imports[words[1]] = text_of(words[2:])
            case "EntryPoint":
                self.entry_points.append(words[2])
                self.names[words[2]] = text_of(words[3:])
            case "ExecutionMode" | "ExecutionModeId":
                self.execution_modes.append(words[1:])
            case "Decorate" | "DecorateId" | "DecorateString":
                self.decorations[words[1]][words[2]] = words[3:]
                self.has_invariant |= words[2] == 18
            case "MemberDecorate":
                self.has_invariant |= words[3] == 18
            case "GroupDecorate":
                for target in words[2:]:
                    self.decorations[target][-1] = ()  # like any decoration that has no model
            case "TypeBool":
                self.types[words[1]] = ValueType("bool", 1)
            case "TypeInt" if self.supports("int", words[2]):
                self.types[words[1]] = ValueType("int" if words[3] else "uint", words[2])
            case "TypeFloat" if len(words) == 3 and self.supports("float", words[2]):
                self.types[words[1]] = ValueType("float", words[2])
            case "TypeVector" if words[2] in self.types and 2 <= words[3] <= 4:
                self.types[words[1]] = self.types[words[2]]._replace(lanes=words[3])
            case "TypePointer" if words[2] == 7:
                self.local_pointers[words[1]] = words[3]

    def _declare_constant(self, opcode: int, kind: ValueType, words: Words) -> None:
        if opcode == Op.Constant:
            value = [(words[3] | (words[4] << 32 if kind.size > 32 else 0)) & ((1 << kind.size) - 1)]
        elif opcode in (Op.ConstantTrue, Op.ConstantFalse, Op.ConstantNull):
            value = [int(opcode == Op.ConstantTrue)] * kind.lanes
        elif opcode == Op.ConstantComposite and all(part in self.constants for part in words[3:]):
            value = [self.constants[part][0] for part in words[3:]]
        else:
            return
        if len(value) != kind.lanes or max(value) >> kind.size:
            raise self.error(f"constant %{words[2]} does not fit its type")
        self.constants[words[2]] = tuple(value)
