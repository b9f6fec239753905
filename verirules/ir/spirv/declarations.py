"""The ids, types, constants and decorations that changed functions need."""

from collections.abc import Iterator

from .grammar import GLSL_SET, RESULT_AT, Op, Words, instruction
from .module import Module, ValueType

_ABOUT_AN_ID = frozenset({Op.Name, Op.Decorate, Op.DecorateId, Op.DecorateString})
# These have ids, but come before the types.
_BEFORE_TYPES = frozenset({Op.ExtInstImport, Op.String, Op.DecorationGroup})
_AMONG_TYPES = frozenset({Op.Line, Op.NoLine, Op.TypeForwardPointer})  # and these have none


class Declarations:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.bound = module.bound
        self.removed: set[int] = set()
        self._types = {kind: name for name, kind in module.types.items()}
        self._pairs: dict[ValueType, int] = {}
        # An undefined value is a constant with no lanes.
        self._constants = {
            (module.types[module.type_of[name]], value): name
            for name, value in module.constants.items()
            if module.globals[name] != Op.ConstantNull  # a structure's index, for one, must be an OpConstant
        }
        self._glsl = next((name for name, text in module.imports.items() if text == GLSL_SET), 0)
        self._imports: list[Words] = []
        self._decorations: list[Words] = []
        self._values: list[Words] = []

    def new_id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def glsl(self) -> int:
        if not self._glsl:
            self._glsl, text = self.new_id(), GLSL_SET.encode() + bytes(4)
            words = [int.from_bytes(text[at : at + 4], "little") for at in range(0, len(text), 4)]
            self._imports.append(instruction(Op.ExtInstImport, self._glsl, *words))
        return self._glsl

    def decorate(self, name: int, *decoration: int) -> None:
        self._decorations.append(instruction(Op.Decorate, name, *decoration))

    def type(self, kind: ValueType) -> int:
        if kind not in self._types:
            if kind.lanes > 1:
                opcode, operands = Op.TypeVector, [self.type(kind.scalar), kind.lanes]
            elif kind.base in ("int", "uint"):
                opcode, operands = Op.TypeInt, [kind.size, int(kind.base == "int")]
            else:
                opcode, operands = (Op.TypeBool, []) if kind.base == "bool" else (Op.TypeFloat, [kind.size])
            self._types[kind] = self.new_id()
            self._values.append(instruction(opcode, self._types[kind], *operands))
        return self._types[kind]

    def pair(self, kind: ValueType) -> int:
        """A structure with two members of this type."""
        if kind not in self._pairs:
            member = self.type(kind)
            self._pairs[kind] = self.new_id()
            self._values.append(instruction(Op.TypeStruct, self._pairs[kind], member, member))
        return self._pairs[kind]

    def constant(self, kind: ValueType, value: tuple[int, ...]) -> int:
        if (kind, value) not in self._constants:
            if not value:
                opcode, operands = Op.Undef, []
            elif kind.lanes > 1:
                opcode, operands = (
                    Op.ConstantComposite,
                    [self.constant(kind.scalar, (bits,)) for bits in value],
                )
            elif kind.base == "bool":
                opcode, operands = Op.ConstantTrue if value[0] else Op.ConstantFalse, []
            else:
                # A narrow signed literal fills its word with its sign.
                bits = value[0] - (value[0] >> (kind.size - 1) << kind.size if kind.base == "int" else 0)
                opcode, operands = Op.Constant, [bits >> at & 0xFFFFFFFF for at in range(0, kind.size, 32)]
            type_id = self.type(kind)
            self._constants[kind, value] = self.new_id()
            self._values.append(instruction(opcode, type_id, self._constants[kind, value], *operands))
        return self._constants[kind, value]

    def write(self) -> Iterator[Words]:
        decorations = self._decorations
        for words in self.module.declarations:
            opcode = words[0] & 0xFFFF
            if opcode == Op.MemoryModel:
                yield from self._imports
            elif decorations and (
                opcode in _AMONG_TYPES or (opcode in RESULT_AT and opcode not in _BEFORE_TYPES)
            ):
                yield from decorations
                decorations = []
            if opcode == Op.GroupDecorate:
                yield instruction(opcode, *[name for name in words[1:] if name not in self.removed])
            elif opcode not in _ABOUT_AN_ID or words[1] not in self.removed:
                yield words
        yield from self._values
