"""Reading one function. Only ids of scalar and vector type become operands; other ids never change."""

from collections.abc import Callable

from ...opcodes.bitwise import SHIFTS
from ...terms.formats import FORMATS
from ..dominance import order_blocks
from ..flags import LOOSE_ON_NAN, PINNED
from ..program import (
    BRANCH,
    OPAQUE,
    OPAQUE_ALU,
    PHI,
    UNDEFINED,
    Function,
    Instruction,
    Target,
    constant,
    move,
)
from . import operations
from .arithmetic import Arithmetic, arithmetic_of
from .blocks import read_blocks
from .float_rules import FloatRules
from .grammar import ARITHMETIC, GLSL_SET, RESULT_AT, Decoration, Op, Words
from .module import FunctionWords, Module, ValueType
from .obstacles import check_control
from .variables import find_locals, is_plain_access

# An instruction's origin is its words and the place of each operand in them. With None for the places,
# it has a type and an id, but no words in the function's blocks.
Origin = tuple[Words, Words | None]
Lane = tuple[Instruction, int]

_NEVER_WRITE = (
    ARITHMETIC
    | {Op.Load, Op.AccessChain, Op.InBoundsAccessChain, Op.CompositeExtract, Op.CompositeConstruct}
    | {Op.Line, Op.NoLine}
)
_OPAQUE_KINDS = {**dict.fromkeys(ARITHMETIC, OPAQUE_ALU), Op.BranchConditional: BRANCH}
_ARITHMETIC_SETS = (GLSL_SET, "OpenCL.std")
_POINTER_AT = {Op.Load: 3, Op.Store: 1}
_NO_VALUE = ValueType("", 0, 0)
_OPERAND_PLACES = (3, 4, 5, 6, 7)
_ONE = {size: format.one for size, format in FORMATS.items()}


class SpirvReader:
    def __init__(self, module: Module, float_rules: FloatRules, target: Target) -> None:
        self.module = module
        self.float_rules = float_rules
        self.target = target
        self.forms: dict[tuple[object, ...], Arithmetic | None] = {}
        self.modelled = {name for name, type_id in module.type_of.items() if type_id in module.types}
        # Volatile reaches an access through chains, members, copies and calls, so any at all is enough.
        self.follows_memory = Decoration.Volatile not in module.all_decorations

    def read(self, name: str, listed: FunctionWords) -> Function:
        """Raises NotUnderstoodError if nothing in the function may change."""
        check_control(listed)
        self.parameters = {words[2] for words in listed.head if words[0] & 0xFFFF == Op.FunctionParameter}
        self.replaceable = listed.ids & self.modelled  # constants and other globals are never replaced
        self.values: dict[int, Instruction] = {}
        self.outside: list[Instruction] = []  # constants, parameters and the like, as far as they are read
        self.deferred: list[Instruction] = []
        contents, rules = read_blocks(self.module, listed, name), self.float_rules
        function = Function(name, list(contents), rules.controls, self.target, rules.least_flags)
        order_blocks(function)
        self.pointers, self.locals = find_locals(self.module, function, contents)
        for self.block, instructions in contents.items():
            self._read_block(instructions)
        for instruction in self.deferred:
            words, places = instruction.origin
            instruction.set_operands([self._value(words[place]) for place in places])
        function.blocks[0].prepend(self.outside)
        self.locals.connect(function)
        return function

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
        modelled, pointers, types = self.modelled, self.pointers, self.module.types
        reachable, decorations = self.block.is_reachable, self.module.decorations
        self.in_memory: dict[int, Instruction] = {}  # what other function-local pointers are known to hold
        for words, positions in listed:
            opcode = words[0] & 0xFFFF
            if RESULT_AT.get(opcode) != 2:
                if opcode == Op.Store and words[1] in pointers:
                    self._store(words[1], self._value(words[2]))
                else:
                    self._opaque(words, _NO_VALUE, positions)
            elif words[2] in modelled:
                kind, value = types[words[1]], None
                is_understood = words[2] not in decorations or self._understands_decorations(words)
                if reachable and opcode == Op.Phi:
                    value = self._phi(words, kind, 0 if is_understood else PINNED)
                elif reachable and is_understood and opcode in _BUILDERS:
                    value = _BUILDERS[opcode](self, words, kind)
                self.values[words[2]] = value or self._opaque(words, kind, positions)
            elif words[2] not in pointers:  # else a promoted variable, or a pointer to one of its lanes
                self._opaque(words, _NO_VALUE, positions)

    def _understands_decorations(self, words: Words) -> bool:
        opcode = words[0] & 0xFFFF
        is_arithmetic = opcode == Op.ExtInst or (opcode in operations.READ_CORE and opcode != Op.Select)
        return self.float_rules.understands(words[2], is_arithmetic)

    def _opaque(self, words: Words, kind: ValueType, positions: Words) -> Instruction:
        opcode, block, replaceable = words[0] & 0xFFFF, self.block, self.replaceable
        op = _OPAQUE_KINDS.get(opcode, OPAQUE)
        if opcode == Op.ExtInst and self.module.imports[words[3]] in _ARITHMETIC_SETS:
            op = OPAQUE_ALU
        places, operands = [], []
        for place in positions:
            if words[place] in replaceable:
                places.append(place)
                if block.is_reachable:
                    operands.append(self._value(words[place]))
        instruction = block.append(
            Instruction(op, kind.size, kind.lanes, operands, (), 0, (words, tuple(places)))
        )
        if len(operands) < len(places):
            self.deferred.append(instruction)
        if self.in_memory and opcode not in _NEVER_WRITE:
            self.in_memory.clear()
        if opcode in _POINTER_AT:
            self._remember_access(words, words[_POINTER_AT[opcode]], instruction)
        return instruction

    def _undefined(self, words: Words, kind: ValueType) -> Instruction:
        return self.block.append(Instruction(UNDEFINED, kind.size, kind.lanes, [], (), 0, (words, ())))

    def _phi(self, words: Words, kind: ValueType, flags: int) -> Instruction:
        place_of = {words[place + 1]: place for place in range(3, len(words), 2)}
        places = tuple([place_of[source.name] for source in self.block.predecessors])
        if 3 + 2 * len(places) != len(words):
            raise self.module.error(f"phi %{words[2]} needs one operand for each predecessor of its block")
        phi = self.block.append(Instruction(PHI, kind.size, kind.lanes, [], (), flags, (words, places)))
        self.deferred.append(phi)
        return phi

    def _load(self, words: Words, kind: ValueType) -> Instruction | None:
        if words[3] not in self.pointers:
            held = self.in_memory.get(words[3])
            return held if held and is_plain_access(self.module, words) else None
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

    def _remember_access(self, words: Words, pointer: int, access: Instruction) -> None:
        """In a block, a load sees the last access through the same local pointer, if nothing has written."""
        module, held = self.module, words[2]  # the result of a load, or the object of a store
        is_followed = module.type_of[pointer] in module.local_pointers and self.follows_memory
        if (
            is_followed
            and held in self.modelled
            and self.block.is_reachable
            and is_plain_access(module, words)
        ):
            self.in_memory[pointer] = access if access.size else self._value(held)

    def _arithmetic(self, stem: str, words: Words, kind: ValueType, places: Words) -> Instruction | None:
        module, operands, key = self.module, [], [stem, words[1]]
        for place in places:
            if words[place] not in self.modelled:
                return None
            operands.append(self._value(words[place]))
            key += operands[-1].size, operands[-1].lanes
        if (
            stem in SHIFTS
            and operands[-1].size != 32
            and 0 <= max(operands[-1].value, default=-1) < kind.size
        ):
            operands[-1] = self.block.append(constant(32, operands[-1].value))
            key[-2] = 32
        form = self.forms.get(tuple(key))
        if form is None:
            shapes = [ValueType("", operand.size, operand.lanes) for operand in operands]
            form = self.forms[tuple(key)] = arithmetic_of(stem, kind, shapes, self.float_rules)
            if form is None:
                return None
        op, swizzles, flags = form
        if words[2] in module.decorations:
            flags = self.float_rules.flags(words[2], flags)
        return self.block.append(
            Instruction(op, kind.size, kind.lanes, operands, swizzles, flags, (words, places))
        )

    def _core(self, words: Words, kind: ValueType) -> Instruction | None:
        opcode = words[0] & 0xFFFF
        places = (4, 3) if opcode in operations.SWAPPED else _OPERAND_PLACES[: len(words) - 3]
        return self._arithmetic(operations.READ_CORE[opcode], words, kind, places)

    def _extended(self, words: Words, kind: ValueType) -> Instruction | None:
        op, places = operations.READ_EXTENDED.get(words[4]), tuple(range(5, len(words)))
        if op is None or self.module.imports[words[3]] != GLSL_SET:
            return None
        if op in operations.PACKED_HALVES and self.float_rules.controls.flush:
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
        if words[3] not in self.modelled:
            return None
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

    def _extract(self, words: Words, kind: ValueType) -> Instruction | None:
        if words[3] not in self.modelled:
            return None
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
        if not self.modelled.issuperset(words[3:5]) or 0xFFFFFFFF in words[5:]:
            return None
        offered = _lanes_of(self._value(words[3])) + _lanes_of(self._value(words[4]))
        return self._gather([offered[index] for index in words[5:]], words, kind)


def _lanes_of(value: Instruction) -> list[Lane]:
    return [(value, lane) for lane in range(value.lanes)]


# Each returns None if the instruction has to stay opaque.
_BUILDERS: dict[int, Callable[[SpirvReader, Words, ValueType], Instruction | None]] = {
    **dict.fromkeys(operations.READ_CORE, SpirvReader._core),
    **dict.fromkeys((Op.Bitcast, Op.CopyObject), SpirvReader._bitcast),
    Op.ExtInst: SpirvReader._extended,
    Op.Load: SpirvReader._load,
    Op.CompositeExtract: SpirvReader._extract,
    Op.CompositeInsert: SpirvReader._insert,
    Op.CompositeConstruct: SpirvReader._construct,
    Op.VectorShuffle: SpirvReader._shuffle,
    Op.Undef: SpirvReader._undefined,
}
