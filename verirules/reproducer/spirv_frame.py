"""A compute shader around a program. One buffer holds its inputs and then its outputs, each in a slot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count

from ..ir.program import Instruction
from ..ir.spirv.document import SpirvDocument
from ..ir.spirv.grammar import CAPABILITIES, EXECUTION_MODES, Decoration, Op, Words, instruction
from ..ir.spirv.module import ValueType
from .latitude import Environment
from .staging import StagedProgram

SLOT_BYTES = 32  # enough for four doubles
_CAPABILITY = {name: number for number, name in CAPABILITIES.items()}
_MODE = {name: number for number, name in EXECUTION_MODES.items()}
_HEADER = (0x07230203, 0x10500, 0)  # SPIR-V 1.5, which is Vulkan 1.2's
_LOGICAL, _GLSL450, _COMPUTE, _STORAGE_BUFFER = 0, 1, 5, 12
_STORAGE = {8: "StorageBuffer8BitAccess", 16: "StorageBuffer16BitAccess"}


@dataclass(frozen=True)
class Needs:
    """What a device must offer, by SPIR-V's names."""

    capabilities: tuple[str, ...]
    modes: tuple[tuple[str, int], ...]  # execution modes, each with a float size
    float_sizes: frozenset[int]


def float_sizes_of(program: StagedProgram) -> frozenset[int]:
    computing = (x for x in program.body() if x.opcode)
    return frozenset(size for x in computing for kind, size in _typed(x) if kind == "float")


def _typed(value: Instruction) -> Iterator[tuple[str, int]]:
    assert value.opcode
    parts = zip((value.opcode.output, *value.opcode.inputs), (value, *value.operands), strict=True)
    return ((kind.base, part.size) for kind, part in parts)


def _bases(value: Instruction, program: StagedProgram) -> set[bool]:
    """Whether it is a float, according to its maker and to each of its users."""
    found = {value.opcode.output.is_float} if value.opcode else set()
    for user in program.body():
        kinds = zip(user.operands, user.opcode.inputs if user.opcode else (), strict=True)
        found |= {kind.is_float for operand, kind in kinds if operand is value}
    return found


def casts_floats(program: StagedProgram) -> bool:
    """Whether some value is both a float and an integer. SignedZeroInfNanPreserve does not bind a cast."""
    values = [*(given.load for given in program.inputs), *(x for x in program.body() if x.opcode)]
    return any(len(_bases(value, program)) > 1 for value in values)


def needs_of(program: StagedProgram, environment: Environment) -> Needs:
    floats, controls = float_sizes_of(program), environment.controls
    stored = {x.size for x in (*(given.load for given in program.inputs), *program.outputs)}
    sizes_in = {
        "DenormFlushToZero": controls.flush,
        "DenormPreserve": controls.keep_denormals,
        "RoundingModeRTZ": controls.toward_zero,
        "RoundingModeRTE": controls.to_nearest,
        "SignedZeroInfNanPreserve": floats if environment.preserves else frozenset(),
    }
    modes = tuple((name, size) for name, sizes in sizes_in.items() for size in sorted(sizes & floats))
    capabilities = [
        *(f"Int{size}" for size in sorted((stored | {x.size for x in program.body()}) - {1, 32})),
        *(f"Float{size}" for size in sorted(floats - {32})),
        *(_STORAGE[size] for size in sorted(stored & _STORAGE.keys())),
        *(["FloatControls2"] if environment.is_decorated else []),
    ]
    return Needs(tuple(capabilities), modes, floats)


def _string(text: str) -> list[int]:
    data = text.encode() + bytes(4 - len(text) % 4)
    return [int.from_bytes(data[at : at + 4], "little") for at in range(0, len(data), 4)]


class _Frame:
    """A module that loads each slot, and stores what it loaded from the last ones."""

    def __init__(self) -> None:
        self.ids = count(1)
        self.declared: dict[Words, int] = {}
        self.values: list[Words] = []

    def declare(self, opcode: int, *operands: int, typed: bool = False) -> int:
        key = (opcode, *operands)
        if key not in self.declared:
            name = self.declared[key] = next(self.ids)
            words = (operands[0], name, *operands[1:]) if typed else (name, *operands)
            self.values.append(instruction(opcode, *words))
        return self.declared[key]

    def type(self, kind: ValueType) -> int:
        if kind.lanes > 1:
            return self.declare(Op.TypeVector, self.type(kind.scalar), kind.lanes)
        is_float = kind.base == "float"
        return self.declare(Op.TypeFloat, kind.size) if is_float else self.declare(Op.TypeInt, kind.size, 0)

    def number(self, value: int) -> int:
        return self.declare(Op.Constant, self.type(ValueType("uint", 32)), value, typed=True)

    def _preamble(self, needs: Needs, main: int, buffer: int) -> Iterator[Words]:
        for name in dict.fromkeys(["Shader", *needs.capabilities, *(mode for mode, _ in needs.modes)]):
            yield instruction(Op.Capability, _CAPABILITY[name])
        is_decorated = "FloatControls2" in needs.capabilities
        if is_decorated:
            yield instruction(Op.Extension, *_string("SPV_KHR_float_controls2"))
        yield instruction(Op.MemoryModel, _LOGICAL, _GLSL450)
        yield instruction(Op.EntryPoint, _COMPUTE, main, *_string("main"), buffer)
        yield instruction(Op.ExecutionMode, main, _MODE["LocalSize"], 1, 1, 1)
        for mode, size in needs.modes:
            yield instruction(Op.ExecutionMode, main, _MODE[mode], size)
        for size in sorted(needs.float_sizes) if is_decorated else ():
            kind = self.type(ValueType("float", size))
            yield instruction(Op.ExecutionModeId, main, _MODE["FPFastMathDefault"], kind, self.number(0))

    def module(self, slots: Sequence[ValueType], inputs: int, needs: Needs) -> bytes:
        main, members = next(self.ids), [self.type(slot) for slot in slots]
        block = self.declare(Op.TypeStruct, *members)
        pointer = self.declare(Op.TypePointer, _STORAGE_BUFFER, block)
        buffer = self.declare(Op.Variable, pointer, _STORAGE_BUFFER, typed=True)
        void = self.declare(Op.TypeVoid)
        code = [
            instruction(Op.Function, void, main, 0, self.declare(Op.TypeFunction, void)),
            instruction(Op.Label, next(self.ids)),
        ]
        stores = []
        for index, member in enumerate(members):
            kind = self.declare(Op.TypePointer, _STORAGE_BUFFER, member)
            address, loaded = next(self.ids), next(self.ids)
            code.append(instruction(Op.AccessChain, kind, address, buffer, self.number(index)))
            code.append(instruction(Op.Load, member, loaded, address))
            stores.append(instruction(Op.Store, address, loaded))
        code += [*stores[inputs:], instruction(Op.Return), instruction(Op.FunctionEnd)]
        head = [
            *self._preamble(needs, main, buffer),
            instruction(Op.Decorate, block, Decoration.Block),
            instruction(Op.Decorate, buffer, Decoration.DescriptorSet, 0),
            instruction(Op.Decorate, buffer, Decoration.Binding, 0),
            *(
                instruction(Op.MemberDecorate, block, index, Decoration.Offset, index * SLOT_BYTES)
                for index in range(len(slots))
            ),
        ]
        words = chain(_HEADER, (next(self.ids), 0), *head, *self.values, *code)
        return b"".join(word.to_bytes(4, "little") for word in words)


def as_spirv(program: StagedProgram, needs: Needs) -> bytes:
    """The program is used up."""
    stored = [*(given.load for given in program.inputs), *program.outputs]
    slots = [ValueType("float" if _bases(x, program) == {True} else "uint", x.size, x.lanes) for x in stored]
    frame = _Frame().module(slots, len(program.inputs), needs)
    document = SpirvDocument(frame, "reproducer", fast_math=False)
    (function,) = document.shaders[0].functions
    program.insert_into(function)
    return document.write()
