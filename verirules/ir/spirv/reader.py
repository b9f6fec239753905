"""Reading one function. Only ids of scalar and vector type become operands; other ids never change."""

from collections.abc import Callable
from functools import cache, reduce
from itertools import pairwise
from operator import or_

from ...opcodes.table import OPCODES
from ...terms.formats import FORMATS
from ..dominance import order_blocks
from ..flags import LOOSE_ON_NAN, PINNED
from ..locals import Locals
from ..program import (
    BRANCH,
    IDENTITY,
    OPAQUE,
    OPAQUE_ALU,
    PHI,
    SHIFTS,
    UNDEFINED,
    Block,
    Function,
    Instruction,
    Target,
    constant,
    move,
    signature_fits,
)
from . import operations
from .float_rules import MODELLED_DECORATIONS, FloatRules
from .grammar import ARITHMETIC, NAMES, RESULT_AT, Op, Words, id_positions, results_of
from .module import GLSL_SET, Module, ValueType
from .variables import find_locals, is_plain_access

# An instruction's origin is its words and the place of each operand in them. With None for the places,
# it has a type and an id, but no words in the function's blocks.
Origin = tuple[Words, Words | None]
Lane = tuple[Instruction, int]

_SETS_OF_IDS = (GLSL_SET, "NonSemantic.", "SPV_AMD_")  # all of their operands are ids
_NEVER_WRITE = ARITHMETIC | {Op.Load, Op.AccessChain, Op.Line, Op.CompositeExtract, Op.CompositeConstruct}
_NO_VALUE = ValueType("", 0, 0)
_OPERAND_PLACES = (3, 4, 5, 6, 7)
_BROADCAST = [(0,) * lanes for lanes in range(5)]
_ONE = {size: format.one for size, format in FORMATS.items()}


class UnknownLayoutError(Exception):
    """An instruction may read any value, so none can be changed."""


class FunctionReader:
    def __init__(self, module: Module, float_rules: FloatRules) -> None:
        self.module = module
        self.float_rules = float_rules
        self.default_flags = cache(self._default_flags)
        self.builders: dict[int, Callable[[Words, ValueType], Instruction | None]] = {
            **dict.fromkeys(operations.READ_CORE, self._core),
            **dict.fromkeys((Op.Bitcast, Op.CopyObject), self._bitcast),
            Op.ExtInst: self._extended,
            Op.CompositeExtract: self._extract,
            Op.CompositeInsert: self._insert,
            Op.CompositeConstruct: self._construct,
            Op.VectorShuffle: self._shuffle,
            Op.Undef: lambda words, kind: self._add(UNDEFINED, kind, [], words, ()),
        }

    def read(self, name: str, head: list[Words], body: list[Words], target: Target) -> Function:
        """`body` runs from the first label to the last terminator, and `head` comes before it."""
        self.parameters = {words[2] for words in head if words[0] & 0xFFFF == Op.FunctionParameter}
        self.values: dict[int, Instruction] = {}
        self.outside: list[Instruction] = []  # constants, parameters and the like, as far as they are read
        self.deferred: list[Instruction] = []
        self.locals = Locals()
        starts = [index for index, words in enumerate(body) if words[0] & 0xFFFF == Op.Label]
        contents = {
            Block(body[start][1]): [(words, self._positions(words)) for words in body[start + 1 : end]]
            for start, end in pairwise([*starts, len(body)])
        }
        used = {words[at] for listed in contents.values() for words, positions in listed for at in positions}
        for missing in used - self.module.shared_ids - results_of(head + body):
            if self.module.unknown_opcode is not None:
                raise UnknownLayoutError(f"opcode {self.module.unknown_opcode}")
            raise self.module.error(f"function {name} uses id %{missing}, which is not defined for it")
        rules = self.float_rules
        function = Function(name, list(contents), rules.controls, target, rules.least_flags)
        self.labels = {block.name: block for block in contents}
        for block, listed in contents.items():
            for label in dict.fromkeys(self._targets(listed[-1][0])):
                block.branch_to(self.labels[label])
        order_blocks(function)
        self.pointers = find_locals(self.module, contents)
        for self.block, listed in contents.items():
            self._read_block(listed)
        for instruction in self.deferred:
            words, places = instruction.origin
            instruction.set_operands([self._value(words[place]) for place in places])
        function.blocks[0].prepend(self.outside)
        self.locals.connect(function)
        return function

    def _positions(self, words: Words) -> Words:
        positions, opcode = id_positions(words), words[0] & 0xFFFF
        if opcode == Op.ExtInst and not self.module.imports[words[3]].startswith(_SETS_OF_IDS):
            raise UnknownLayoutError(f"the instruction set {self.module.imports[words[3]]!r}")
        if positions is None:
            raise UnknownLayoutError(
                f"an operand of Op{NAMES[opcode]}" if opcode in NAMES else f"opcode {opcode}"
            )
        return positions

    def _targets(self, words: Words) -> Words:
        opcode = words[0] & 0xFFFF
        if opcode == Op.Switch:
            selector = self.module.types.get(self.module.type_of[words[1]])
            step = 3 if selector and selector.size == 64 else 2
            return words[2::step]
        return words[1:2] if opcode == Op.Branch else words[2:4] if opcode == Op.BranchConditional else ()

    def _value(self, name: int) -> Instruction:
        value = self.values.get(name)
        if value is None:
            module = self.module
            if name not in module.globals and name not in self.parameters:
                raise module.error(f"id %{name} is used before it is defined")
            origin = ((0, module.type_of[name], name), None)
            _, size, lanes = module.types[module.type_of[name]]
            if name in module.constants:
                value = constant(size, module.constants[name], origin)
            else:
                op = UNDEFINED if module.globals.get(name) == Op.Undef else OPAQUE
                value = Instruction(op, size, lanes, [], (), 0, origin)
            self.values[name] = value
            self.outside.append(value)
        return value

    def _read_block(self, listed: list[tuple[Words, Words]]) -> None:
        module, values, builders, pointers = self.module, self.values, self.builders, self.pointers
        types, type_of, decorations = module.types, module.type_of, module.decorations
        reachable, load, store, phi = self.block.is_reachable, Op.Load, Op.Store, Op.Phi
        self.in_memory: dict[int, Instruction] = {}  # what other function-local pointers are known to hold
        for words, positions in listed:
            opcode = words[0] & 0xFFFF
            has_value = RESULT_AT.get(opcode) == 2
            kind = types.get(words[1]) if has_value else None
            places = tuple([place for place in positions if type_of[words[place]] in types])
            value = None
            if opcode == store and words[1] in pointers:
                self._store(words[1], self._value(words[2]))
                continue
            if kind is None:
                if has_value and words[2] in pointers:
                    continue  # a promoted variable, or a pointer to one of its lanes
            elif opcode == phi and reachable:
                value = self._phi(words, kind)
            elif reachable and (
                words[2] not in decorations or decorations[words[2]].keys() <= MODELLED_DECORATIONS
            ):
                if opcode == load:
                    value = self._load(words)
                elif opcode in builders and len(places) + (opcode == Op.ExtInst) == len(positions):
                    value = builders[opcode](words, kind)
            if value is None:
                value = self._opaque(words, kind, places, reachable)
                self._track_memory(opcode, words, value)
            if kind:
                values[words[2]] = value

    def _add(
        self, op: str, kind: ValueType, operands: list[Instruction], words: Words, places: Words
    ) -> Instruction:
        return self.block.append(Instruction(op, kind.size, kind.lanes, operands, (), 0, (words, places)))

    def _opaque(self, words: Words, kind: ValueType | None, places: Words, in_order: bool) -> Instruction:
        opcode = words[0] & 0xFFFF
        arithmetic = opcode in ARITHMETIC or (
            opcode == Op.ExtInst and self.module.imports[words[3]] == GLSL_SET
        )
        operands = [self._value(words[place]) for place in places] if in_order else []
        op = OPAQUE_ALU if arithmetic else BRANCH if opcode == Op.BranchConditional else OPAQUE
        instruction = self._add(op, kind or _NO_VALUE, operands, words, places)
        if not in_order:
            self.deferred.append(instruction)
        return instruction

    def _phi(self, words: Words, kind: ValueType) -> Instruction:
        place_of = {self.labels[words[place + 1]]: place for place in range(3, len(words), 2)}
        phi = self._add(PHI, kind, [], words, tuple([place_of[source] for source in self.block.predecessors]))
        self.deferred.append(phi)
        if not self.module.decorations.get(words[2], {}).keys() <= MODELLED_DECORATIONS:
            phi.flags = PINNED
        return phi

    def _load(self, words: Words) -> Instruction | None:
        if words[3] not in self.pointers:
            return self.in_memory.get(words[3]) if len(words) == 4 else None
        local, lane = self.pointers[words[3]]
        whole = self.locals.load(self.block, local)
        return whole if lane is None else self.block.append(move(whole, (lane,)))

    def _store(self, pointer: int, value: Instruction) -> None:
        local, lane = self.pointers[pointer]
        if lane is not None:
            lanes = _lanes_of(self.locals.load(self.block, local))
            lanes[lane] = value, 0
            value = self._vector(lanes, local.phi_origin)
        self.locals.store(self.block, local, value)

    def _track_memory(self, opcode: int, words: Words, instruction: Instruction) -> None:
        """In a block, a load sees the last access through the same local pointer, if nothing has written."""
        if opcode not in _NEVER_WRITE:
            self.in_memory.clear()
        if opcode in (Op.Load, Op.Store) and self.block.is_reachable and is_plain_access(self.module, words):
            pointer = words[3] if opcode == Op.Load else words[1]
            held = instruction if opcode == Op.Load else next(iter(instruction.operands), None)
            if held and held.size and self.module.type_of[pointer] in self.module.local_pointers:
                self.in_memory[pointer] = held

    def _default_flags(self, op: str, *sizes: int) -> int:
        float_sizes = {size for given in sizes for size in OPCODES[op].float_sizes(given)}
        return reduce(or_, (self.float_rules.by_size.get(size, 0) for size in float_sizes), 0)

    def _arithmetic(self, stem: str, words: Words, kind: ValueType, places: Words) -> Instruction | None:
        operands = [self._value(words[place]) for place in places]
        op, (_, size, lanes) = operations.opcode_name(stem, kind, operands[0]), kind
        if op in SHIFTS and operands[-1].size != 32 and 0 <= max(operands[-1].value, default=-1) < size:
            operands[-1] = self.block.append(constant(32, operands[-1].value))
        opcode = OPCODES.get(op)
        if opcode is None or not signature_fits(opcode, size, lanes, *[operand.size for operand in operands]):
            return None
        swizzles = [
            IDENTITY[operand.lanes] if operand.lanes > 1 or read.lanes else _BROADCAST[lanes]
            for operand, read in zip(operands, opcode.inputs, strict=True)
        ]
        flags = self.default_flags(op, size, operands[0].size) if opcode.carries else 0
        if words[2] in self.module.decorations:
            flags = self.float_rules.flags(words[2], flags)
        return self.block.append(Instruction(op, size, lanes, operands, swizzles, flags, (words, places)))

    def _core(self, words: Words, kind: ValueType) -> Instruction | None:
        opcode = words[0] & 0xFFFF
        places = (4, 3) if opcode in operations.SWAPPED else _OPERAND_PLACES[: len(words) - 3]
        return self._arithmetic(operations.READ_CORE[opcode], words, kind, places)

    def _extended(self, words: Words, kind: ValueType) -> Instruction | None:
        op, places = operations.READ_EXTENDED.get(words[4]), tuple(range(5, len(words)))
        if op is None or self.module.imports[words[3]] != GLSL_SET:
            return None
        if op == "fsat":
            bounds = [self.module.constants.get(name) for name in words[6:]]
            if bounds != [(0,) * kind.lanes, (_ONE.get(kind.size),) * kind.lanes]:
                return None
            places = (5,)
        instruction = self._arithmetic(op, words, kind, places)
        if instruction and words[4] in operations.LOOSE:
            instruction.flags |= LOOSE_ON_NAN
        return instruction

    def _bitcast(self, words: Words, kind: ValueType) -> Instruction | None:
        source = self._value(words[3])
        if (source.size, source.lanes) == kind[1:]:
            return source  # values have no types here; the writer casts where it must
        if source.size * source.lanes != kind.size * kind.lanes or min(source.lanes, kind.lanes) > 1:
            return None
        return self._arithmetic(operations.repacking(kind, source), words, kind, (3,))

    def _vector(self, lanes: list[Lane], origin: Origin) -> Instruction:
        operands, swizzles = [value for value, _ in lanes], [(lane,) for _, lane in lanes]
        vector = Instruction(f"vec{len(lanes)}", operands[0].size, len(lanes), operands, swizzles, 0, origin)
        return self.block.append(vector)

    def _gather(self, lanes: list[Lane], words: Words, kind: ValueType) -> Instruction:
        if len(lanes) != kind.lanes or lanes[0][0].size != kind.size:
            raise self.module.error(f"the components of %{words[2]} do not fit its type")
        if kind.lanes == 1:
            return self.block.append(move(lanes[0][0], (lanes[0][1],)))
        return self._vector(lanes, (words, None))

    def _extract(self, words: Words, kind: ValueType) -> Instruction:
        return self._gather([(self._value(words[3]), words[4])], words, kind)

    def _insert(self, words: Words, kind: ValueType) -> Instruction:
        lanes = _lanes_of(self._value(words[4]))
        lanes[words[5]] = self._value(words[3]), 0
        return self._gather(lanes, words, kind)

    def _construct(self, words: Words, kind: ValueType) -> Instruction:
        return self._gather(
            [lane for part in words[3:] for lane in _lanes_of(self._value(part))], words, kind
        )

    def _shuffle(self, words: Words, kind: ValueType) -> Instruction | None:
        offered = _lanes_of(self._value(words[3])) + _lanes_of(self._value(words[4]))
        if 0xFFFFFFFF in words[5:]:
            return None
        return self._gather([offered[index] for index in words[5:]], words, kind)


def _lanes_of(value: Instruction) -> list[Lane]:
    return [(value, lane) for lane in range(value.lanes)]
