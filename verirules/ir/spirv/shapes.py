"""A module's declarations by their structure, so that two modules can be compared whatever their ids."""

from collections import defaultdict
from functools import cache, cached_property
from hashlib import blake2b
from typing import NamedTuple

from ...terms.formats import FORMATS
from ..behaviour import HANDLE_SIZE
from ..program import NotUnderstoodError
from .grammar import DECORATIONS, NAMES, RESULT_AT, Op, Words, id_positions, instruction
from .module import Module, text_of

MOST_SCALARS = 256  # a larger array is one handle
_ONLY_INFORM = frozenset({"UserSemantic", "UserTypeGOOGLE", "CounterBuffer"})
# Those that `Module` has read, and those that say nothing about behaviour.
_NEED_NO_READING = """Capability Extension MemoryModel EntryPoint ExecutionMode ExecutionModeId Source
    SourceContinued SourceExtension ModuleProcessed Line NoLine Nop"""
_SEQUENCES = (Op.TypeVector, Op.TypeMatrix, Op.TypeArray, Op.TypeRuntimeArray)


class Component(NamedTuple):
    size: int
    is_float: bool = False


class Note(NamedTuple):
    """One decoration."""

    member: int | None
    name: str
    operands: Words
    has_ids: bool


class Shapes:
    """A value is read as the row of its scalars. What has none, such as an image, is one handle."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.definitions: dict[int, Words] = {}
        self.notes: dict[int, list[Note]] = defaultdict(list)
        self.names: dict[tuple[int, ...], str] = {}  # of an id, or of an id's member
        self.forward_pointers: dict[int, int] = {}  # and the place of each among them
        for words in module.declarations + module.trailer:
            self._declare(words)
        self.digest = cache(self._digest)
        self.scalars = cache(self._scalars)
        self.members = cache(self._members)

    def _declare(self, words: Words) -> None:
        opcode = words[0] & 0xFFFF
        name = NAMES[opcode]
        if opcode in RESULT_AT:
            self.definitions[words[RESULT_AT[opcode]]] = words
        elif name in ("Decorate", "DecorateId", "DecorateString"):
            self._note(words[1], None, words[2], words[3:], name == "DecorateId")
        elif name in ("MemberDecorate", "MemberDecorateIdEXT", "MemberDecorateString"):
            self._note(words[1], words[2], words[3], words[4:], name == "MemberDecorateIdEXT")
        elif name == "GroupDecorate":
            for target in words[2:]:
                self.notes[target] += self.notes[words[1]]
        elif name == "GroupMemberDecorate":
            for target, member in zip(words[2::2], words[3::2], strict=True):
                self.notes[target] += [note._replace(member=member) for note in self.notes[words[1]]]
        elif name == "Name":
            self.names[words[1:2]] = text_of(words[2:])
        elif name == "MemberName":
            self.names[words[1:3]] = text_of(words[3:])
        elif name == "TypeForwardPointer":
            self.forward_pointers[words[1]] = len(self.forward_pointers)
        elif name not in _NEED_NO_READING.split():
            raise NotUnderstoodError(f"Op{name} has no model")

    def _note(self, target: int, member: int | None, decoration: int, operands: Words, has_ids: bool) -> None:
        name = DECORATIONS.get(decoration, f"decoration {decoration}")
        if name not in _ONLY_INFORM:
            self.notes[target].append(Note(member, name, operands, has_ids))

    def opcode(self, name: int) -> int:
        return self.definitions[name][0] & 0xFFFF

    def decorations(self, name: int) -> tuple[tuple[object, ...], ...]:
        """Each starts with its name."""
        if name not in self.notes:
            return ()
        described = {
            (note.name, note.member, *(map(self.digest, note.operands) if note.has_ids else note.operands))
            for note in self.notes[name]
        }
        return tuple(sorted(described, key=repr))

    def has(self, name: int, decoration: str) -> bool:
        return any(note.name == decoration for note in self.notes.get(name, ()))

    def id_places(self, words: Words) -> Words:
        opcode = words[0] & 0xFFFF
        if opcode == Op.SpecConstantOp:
            return tuple(
                place + 1 for place in self.id_places(instruction(words[3], *words[1:3], *words[4:]))
            )
        places = id_positions(words, self.module.imports)
        if places is None:
            raise NotUnderstoodError(f"an operand of Op{NAMES.get(opcode, opcode)} is unknown")
        return places

    def _digest(self, name: int) -> bytes:
        """Equal for two declarations, of any modules, if they say the same."""
        if name in self.forward_pointers:  # it may contain itself, so its definition is among the settings
            return b"forward %d" % self.forward_pointers[name]
        return self.digest_of_definition(name)

    def digest_of_definition(self, name: int) -> bytes:
        words = self.definitions.get(name)
        if words is None:
            raise NotUnderstoodError(f"%{name}, a function or a label, is used as a value")
        parts: list[object] = list(words)
        result_at = RESULT_AT[words[0] & 0xFFFF]
        for place in (*range(1, result_at), *self.id_places(words)):
            parts[place] = self.digest(words[place])
        parts[result_at] = self.decorations(name)
        return blake2b(repr(parts).encode(), digest_size=16).digest()

    def place_among_twins(self, name: int) -> tuple[int, int]:
        """Tells apart variables that are declared alike. If one of them is removed, it could be any."""
        twins = self._twins[self.digest(name)]
        return twins[name], len(twins)

    @cached_property
    def _twins(self) -> dict[bytes, dict[int, int]]:
        found: dict[bytes, dict[int, int]] = defaultdict(dict)
        for name in self.definitions:
            if self.opcode(name) in (Op.Variable, Op.UntypedVariableKHR):
                twins = found[self.digest(name)]
                twins[name] = len(twins)
        return found

    def integer(self, name: int) -> int | None:
        """The value of an integer constant, unless it can be specialized."""
        words = self.definitions.get(name)
        if words is None or words[0] & 0xFFFF not in (Op.Constant, Op.ConstantNull):
            return None
        return sum(word << 32 * index for index, word in enumerate(words[3:]))

    def _members(self, type_id: int) -> Words | None:
        """The types of its parts, if it is read as their scalars."""
        words, opcode = self.definitions[type_id], self.opcode(type_id)
        if opcode == Op.TypeStruct:
            parts = words[2:]
        elif opcode in (Op.TypeVector, Op.TypeMatrix, Op.TypeArray):
            length = self.integer(words[3]) if opcode == Op.TypeArray else words[3]
            if not length or length > MOST_SCALARS:
                return None
            parts = words[2:3] * length
        else:
            return None
        return parts if sum(len(self.scalars(part)) for part in parts) <= MOST_SCALARS else None

    def part(self, type_id: int, index: int | None) -> int:
        """The type of a member or an element."""
        words, opcode = self.definitions[type_id], self.opcode(type_id)
        if opcode == Op.TypeStruct and index is not None:
            return words[2 + index]
        if opcode not in _SEQUENCES and not NAMES[opcode].startswith(("TypeCooperative", "TypeVector")):
            raise NotUnderstoodError(f"an index into Op{NAMES[opcode]} has no model")
        return words[2]

    def offset(self, type_id: int, index: int) -> int:
        """How many scalars come before a part."""
        members = self.members(type_id)
        assert members is not None
        if self.opcode(type_id) == Op.TypeStruct:
            return sum(len(self.scalars(member)) for member in members[:index])
        return index * len(self.scalars(members[index]))

    def number(self, type_id: int) -> Component | None:
        """None unless it is a scalar type that the IR has."""
        words, opcode = self.definitions[type_id], self.opcode(type_id)
        if opcode == Op.TypeBool:
            return Component(1)
        if opcode == Op.TypeInt and words[2] in (8, 16, 32, 64):
            return Component(words[2])
        if opcode == Op.TypeFloat and len(words) == 3 and words[2] in FORMATS:
            return Component(words[2], is_float=True)
        return None

    def is_numeric(self, type_id: int) -> bool:
        """Whether it is such a scalar, or a vector of them."""
        words = self.definitions[type_id]
        if self.opcode(type_id) == Op.TypeVector:
            return words[3] in (2, 3, 4, 8, 16) and self.number(words[2]) is not None
        return self.number(type_id) is not None

    def _scalars(self, type_id: int) -> tuple[Component, ...]:
        if (members := self.members(type_id)) is not None:
            return tuple(scalar for member in members for scalar in self.scalars(member))
        return (
            () if self.opcode(type_id) == Op.TypeVoid else (self.number(type_id) or Component(HANDLE_SIZE),)
        )
