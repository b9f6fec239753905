"""A binary split into instructions, and what its declarations say."""

import sys
from array import array
from collections import defaultdict
from typing import NamedTuple

from ...errors import InputError
from ..program import MAX_INSTRUCTIONS
from .grammar import CAPABILITIES, NAMES, RESULT_AT, Op, Words, with_implied

HEADER_WORDS = 5
MAX_BOUND = 4_194_303  # the specification's universal limit

# Without these, a narrow type may only be loaded, stored and converted.
_ARITHMETIC_CAPABILITY = {
    ("float", 16): "Float16",
    ("float", 64): "Float64",
    ("int", 64): "Int64",
    ("int", 16): "Int16",
    ("int", 8): "Int8",
}
_FUNCTION_STORAGE = 7


class ValueType(NamedTuple):
    base: str  # int, uint, float or bool
    size: int
    lanes: int = 1

    @property
    def scalar(self) -> "ValueType":
        return ValueType(self.base, self.size)


class FunctionWords(NamedTuple):
    id: int
    head: list[Words]  # what follows the function before it, then its own start and its parameters
    blocks: list[list[Words]]  # each starts with its label
    ids: set[int]  # those that its parameters and blocks define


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
        self.functions: list[FunctionWords] = []
        self.trailer: list[Words] = []
        self.type_of: dict[int, int] = {}  # for every id that is defined; 0 if it is not a value
        self.shared_ids: set[int] = set()  # those that every function can use
        self._split(tuple(words))

        self.declared_capabilities: list[int] = []
        self.imports: dict[int, str] = {}
        self.names: dict[int, str] = {}
        self.entry_points: list[int] = []
        self.execution_modes: list[Words] = []
        self.decorations: dict[int, dict[int, Words]] = defaultdict(dict)
        self.member_decorations: set[int] = set()  # of any member of any structure
        self._read_preamble()
        self.capabilities = with_implied(CAPABILITIES.get(x, "") for x in self.declared_capabilities)
        self.all_decorations = self.member_decorations.union(*self.decorations.values())

        self.integer_sizes: dict[int, int] = {}  # of every integer type, modelled or not
        self.types: dict[int, ValueType] = {}  # those that the IR models
        self.local_pointers: dict[int, int] = {}  # pointer types of the Function storage class, and to what
        self.constants: dict[int, tuple[int, ...]] = {}
        self.globals: dict[int, int] = {}  # the opcode that defines each
        self._read_types_and_values()
        defined = {function.id for function in self.functions}
        needs_code = self.capabilities.isdisjoint({"Linkage", "GraphARM"})
        if (needs_code and not defined) or not defined.issuperset(self.entry_points):
            raise self.error("it is cut short: a function is missing")

    def error(self, message: str) -> InputError:
        return InputError(f"{self.name}: damaged SPIR-V: {message}")

    def supports(self, base: str, size: int) -> bool:
        """Whether the module may compute with this type."""
        if base == "bool" or size == 32:
            return (base == "bool") == (size == 1)
        return _ARITHMETIC_CAPABILITY.get((base.removeprefix("u"), size)) in self.capabilities

    def _split(self, words: Words) -> None:
        at, end, type_of = HEADER_WORDS, len(words), self.type_of
        current, ids, function = self.declarations, self.shared_ids, None
        boundaries = {Op.Function, Op.Label, Op.FunctionEnd}
        for _ in range(MAX_INSTRUCTIONS + 1):
            if at == end:
                break
            opcode, length = words[at] & 0xFFFF, words[at] >> 16
            place = RESULT_AT.get(opcode, 0)
            if at + length > end:
                raise self.error(f"it is cut short inside the instruction at word {at}")
            if length <= place:
                raise self.error(f"the instruction at word {at} is too short")
            instruction = words[at : at + length]
            if place:
                result = instruction[place]
                if result in type_of or not 0 < result < self.bound:
                    raise self.error(f"id %{result} at word {at} is defined twice or is out of range")
                type_of[result] = instruction[1] if place == 2 else 0
                ids.add(result)
            if opcode not in boundaries:
                current.append(instruction)
            elif opcode == Op.Function and function is None:
                type_of[result] = 0
                function = FunctionWords(result, [*self.trailer, instruction], [], set())
                current, ids = function.head, function.ids
            elif opcode == Op.Label and function:
                current = [instruction]
                function.blocks.append(current)
            elif opcode == Op.FunctionEnd and function:
                self.functions.append(function)
                self.trailer = []
                current, ids, function = self.trailer, self.shared_ids, None
            else:
                raise self.error(f"Op{NAMES[opcode]} at word {at} is out of place")
            at += length
        else:
            raise InputError(f"{self.name}: a module may have at most {MAX_INSTRUCTIONS:,} instructions")
        if function:
            raise self.error("it is cut short inside a function")

    def _read_preamble(self) -> None:
        groups, has_memory_model = [], False
        for words in self.declarations:
            if RESULT_AT.get(words[0] & 0xFFFF) == 2:
                continue
            match NAMES.get(words[0] & 0xFFFF):
                case "Decorate" | "DecorateId" | "DecorateString":
                    self.decorations[words[1]][words[2]] = words[3:]
                case "MemberDecorate" | "MemberDecorateString" | "MemberDecorateIdEXT":
                    self.member_decorations.add(words[3])
                case "GroupDecorate":  # those of a group for members count as they are, on the group's id
                    groups.append(words)
                case "Capability":
                    self.declared_capabilities.append(words[1])
                case "ExtInstImport":
                    self.imports[words[1]] = text_of(words[2:])
                case "MemoryModel":
                    has_memory_model = True
                case "EntryPoint":
                    self.entry_points.append(words[2])
                    self.names[words[2]] = text_of(words[3:])
                case "ExecutionMode" | "ExecutionModeId":
                    self.execution_modes.append(words[1:])
        if not has_memory_model:
            raise self.error("it is cut short: the memory model is missing")
        for _, group, *targets in groups:
            for target in targets:
                self.decorations[target].update(self.decorations[group])

    def _read_types_and_values(self) -> None:
        types, decorations = self.types, self.decorations
        for words in self.declarations:
            opcode = words[0] & 0xFFFF
            place = RESULT_AT.get(opcode)
            if place == 2:
                self.globals[words[2]] = opcode
                if words[1] in types and words[2] not in decorations:
                    self._declare_constant(opcode, types[words[1]], words)
            elif place:
                self._declare_type(opcode, words)

    def _declare_type(self, opcode: int, words: Words) -> None:
        if opcode == Op.TypeInt:
            self.integer_sizes[words[1]] = words[2]
        match NAMES[opcode]:
            case "TypePointer" if words[2] == _FUNCTION_STORAGE:
                self.local_pointers[words[1]] = words[3]
            case "TypeBool":
                self.types[words[1]] = ValueType("bool", 1)
            case "TypeInt" if self.supports("int", words[2]):
                self.types[words[1]] = ValueType("int" if words[3] else "uint", words[2])
            case "TypeFloat" if len(words) == 3 and self.supports("float", words[2]):
                self.types[words[1]] = ValueType("float", words[2])
            case "TypeVector" if words[2] in self.types and 2 <= words[3] <= 4:
                self.types[words[1]] = self.types[words[2]]._replace(lanes=words[3])

    def _declare_constant(self, opcode: int, kind: ValueType, words: Words) -> None:
        if opcode == Op.Constant and kind.lanes == 1:
            bits = words[3] | words[4] << 32 if kind.size > 32 else words[3]
            self.constants[words[2]] = (bits & ((1 << kind.size) - 1),)
            return
        if opcode in (Op.ConstantTrue, Op.ConstantFalse, Op.ConstantNull):
            value = [int(opcode == Op.ConstantTrue)] * kind.lanes
        elif opcode == Op.ConstantComposite and all(part in self.constants for part in words[3:]):
            value = [self.constants[part][0] for part in words[3:]]
        else:
            return
        if len(value) != kind.lanes or max(value) >> kind.size:
            raise self.error(f"constant %{words[2]} does not fit its type")
        self.constants[words[2]] = tuple(value)
