"""Reading an entry point for comparing, with all that it calls inlined."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..behaviour import HANDLE_SIZE, Behaviour, Kind
from ..builder import Builder
from ..dominance import order_blocks
from ..program import Block, Function, Instruction, NotUnderstoodError
from .blocks import Contents, read_blocks
from .computations import Computations
from .effects import GLSL_NAMES, kind_of, kind_of_extended
from .float_rules import FloatRules
from .grammar import ARITHMETIC, EXTENDED, GLSL_SET, NAMES, RESULT_AT, Op, Words, instruction
from .memory import FUNCTION, PRIVATE, WORKGROUP, Allocation, Memory, Pointer, Row, decorated
from .module import FunctionWords
from .operations import READ_CORE
from .shapes import Shapes

MOST_INLINED = 1_000_000  # instructions in one entry point
_POINTER_TYPES = (Op.TypePointer, Op.TypeUntypedPointerKHR)
_VARIABLES = (Op.Variable, Op.UntypedVariableKHR)
_GIVE_TEXELS = ("OpImageSample", "OpImageFetch", "OpImageGather", "OpImageRead")
_HINTS = 0x6  # of a memory access: Aligned and Nontemporal
_TEXEL_ORDERING = 0xF00  # of image operands: the texel is made available or visible, or is volatile
_HARMLESS_ON_A_FUNCTION = frozenset({"RelaxedPrecision", "LinkageAttributes"})

Value = Row | Pointer


@dataclass(eq=False)
class _Call:
    """One inlined copy of a function."""

    listed: FunctionWords
    continuation: Block | None  # None for the entry point
    values: dict[int, Value] = field(default_factory=dict)
    blocks: dict[int, Block] = field(default_factory=dict)  # by label


class TransparentSpirvReader:
    def __init__(self, shapes: Shapes, rules: FloatRules, escaped: set[int]) -> None:
        self._shapes = shapes
        self._module = shapes.module
        self._rules = rules
        self._prologue = Block()  # holds the constants
        self._blocks = [self._prologue]
        self._builder = Builder(self._prologue)
        self._memory = Memory(shapes, self._builder, escaped, self._constant)
        self._computations = Computations(shapes, rules, self._builder, self._row, self._constant)
        self._functions = {listed.id: listed for listed in self._module.functions}
        self._contents: dict[int, Contents] = {}
        self._constants: dict[tuple[int, int], Instruction] = {}
        self._globals: dict[int, Value] = {}
        self._calls: list[_Call] = []
        self._allowance = MOST_INLINED
        self._gathers_with_bias = "ImageGatherBiasLodAMD" in self._module.capabilities

    def read(self, name: str, function_id: int) -> Function:
        self._is_entry_point = function_id in self._module.entry_points
        listed = self._functions[function_id]
        arguments: list[Value] = []
        for number, words in enumerate(_parameters(listed)):
            self._builder.origin = words
            behaviour = Behaviour(Kind.PURE, ("parameter", number), f"parameter {number}", is_input=True)
            arguments.append(self._results(behaviour, [], words[1]))
        self._inline(_Call(listed, None), arguments)
        function = Function(name, self._blocks, self._rules.controls)
        self._builder.finish(function)
        self._memory.name_anonymous_variables(function)
        return function

    def _start(self, block: Block) -> None:
        self._blocks.append(block)
        self._builder.block = block

    @contextmanager
    def _in_prologue(self, origin: Words | None) -> Iterator[None]:
        builder = self._builder
        saved = builder.block, builder.origin
        builder.block, builder.origin = self._prologue, origin
        yield
        builder.block, builder.origin = saved

    def _constant(self, size: int, value: int) -> Instruction:
        if (size, value) not in self._constants:
            with self._in_prologue(None):
                self._constants[size, value] = self._builder.constant(size, value)
        return self._constants[size, value]

    def _value(self, name: int) -> Value:
        if self._calls and name in self._calls[-1].values:
            return self._calls[-1].values[name]
        if name not in self._globals:
            if name not in self._shapes.definitions:
                raise self._module.error(f"id %{name} is used before it is defined")
            words = self._shapes.definitions[name]
            with self._in_prologue(words):
                self._globals[name] = self._global(words)
        return self._globals[name]

    def _row(self, name: int) -> Row:
        value = self._value(name)
        return [self._memory.handle(value)] if isinstance(value, Pointer) else value

    def _pointer(self, name: int) -> Pointer:
        value = self._value(name)
        if isinstance(value, Pointer):
            return value
        return self._memory.pointer_from(value[0], self._module.type_of[name])

    def _global(self, words: Words) -> Value:
        shapes, opcode, type_id, name = self._shapes, words[0] & 0xFFFF, words[1], words[2]
        if opcode in _VARIABLES:
            return self._global_variable(words)
        row: Row | None = None
        if opcode in (Op.ConstantTrue, Op.ConstantFalse):
            row = [self._constant(1, int(opcode == Op.ConstantTrue))]
        elif opcode == Op.Constant and (scalar := shapes.number(type_id)):
            row = [self._constant(scalar.size, shapes.integer(name) or 0)]
        elif opcode == Op.ConstantNull and self._computations.is_all_numbers(type_id):
            row = [self._constant(scalar.size, 0) for scalar in shapes.scalars(type_id)]
        elif opcode in (Op.ConstantComposite, Op.SpecConstantComposite):
            row = self._computations.other(instruction(Op.CompositeConstruct, *words[1:]))
        elif opcode == Op.SpecConstantOp and name not in shapes.notes:
            inner = instruction(words[3], type_id, name, *words[4:])
            row = self._computations.arithmetic(inner) or self._computations.other(inner)
        elif opcode == Op.Undef:
            row = self._computations.other(words)
        if row is not None:
            return row
        shown = shapes.names.get((name,)) or f"%{name}"
        behaviour = Behaviour(Kind.PURE, shapes.digest(name), shown, is_input=shapes.has(name, "SpecId"))
        return self._results(behaviour, [], type_id)

    def _global_variable(self, words: Words) -> Pointer:
        shapes, name = self._shapes, words[2]
        is_anonymous = (
            words[3] in (PRIVATE, WORKGROUP)
            and self._is_entry_point
            and not shapes.has(name, "LinkageAttributes")
        )
        if is_anonymous and words[3] == PRIVATE:
            return self._local_variable(words)
        key: Hashable = shapes.digest(name)
        if not is_anonymous:
            key = key, shapes.place_among_twins(name)
        return self._memory.declare(words, key, is_anonymous)

    def _local_variable(self, words: Words) -> Pointer:
        """Its key has no storage class, as an optimizer may move a private variable into a function."""
        shapes, pointer_type = self._shapes, self._shapes.definitions[words[1]]
        if words[0] & 0xFFFF != Op.Variable:
            raise NotUnderstoodError("an untyped local variable has no model")
        held = pointer_type[3]
        pointer = self._memory.declare(words, (shapes.digest(held), shapes.decorations(words[2])), True)
        assert isinstance(pointer.root, Allocation)
        if words[4:]:
            self._memory.store(pointer, self._row(words[4]), held)
        elif pointer.root.is_promoted and words[3] == FUNCTION and self._calls[1:]:
            # It does not keep its value from one call to the next.
            self._memory.store(pointer, [self._builder.undefined(x.size) for x in shapes.scalars(held)], held)
        return pointer

    def _inline(self, call: _Call, arguments: list[Value]) -> None:
        listed, builder = call.listed, self._builder
        if any(outer.listed is listed for outer in self._calls):
            raise NotUnderstoodError("it is recursive")
        for note in self._shapes.notes.get(listed.id, ()):
            if note.name not in _HARMLESS_ON_A_FUNCTION:
                raise NotUnderstoodError(f"decoration {note.name} on a function has no model")
        for words, argument in zip(_parameters(listed), arguments, strict=True):
            call.values[words[2]] = self._as_decorated(words[2], argument)
        contents = self._reachable_contents(listed)
        call.blocks = {source.name: Block(source.name) for source in contents}
        builder.block.branch_to(next(iter(call.blocks.values())))
        self._calls.append(call)
        incoming, around, outer_loops = _phi_operands(contents), _loops_around(contents), builder.loops
        for source, instructions in contents.items():
            self._allowance -= len(instructions)
            if self._allowance < 0:
                raise NotUnderstoodError(
                    f"it has over {MOST_INLINED:,} instructions once its calls are inlined"
                )
            self._start(call.blocks[source.name])
            builder.loops = (*outer_loops, *[call.blocks[header.name] for header in around[source]])
            for words, places in instructions:
                builder.origin = words
                if words[0] & 0xFFFF in (Op.Branch, Op.BranchConditional, Op.Switch):
                    for phi, operand in incoming.get(source.name, ()):
                        self._keep((call, phi), self._row(operand))
                    self._jump(words)
                elif (value := self._read(words, places)) is not None and RESULT_AT.get(
                    words[0] & 0xFFFF
                ) == 2:
                    call.values[words[2]] = value
        self._calls.pop()
        builder.loops = outer_loops

    def _reachable_contents(self, listed: FunctionWords) -> Contents:
        if listed.id not in self._contents:
            contents = read_blocks(self._module, listed, f"%{listed.id}")
            order_blocks(Function("", list(contents)))
            self._contents[listed.id] = {x: listing for x, listing in contents.items() if x.is_reachable}
        return self._contents[listed.id]

    def _keep(self, place: Hashable, row: Row) -> None:
        """A phi and the result of a call are read as variables."""
        for number, scalar in enumerate(row):
            self._builder.store((place, number), scalar)

    def _kept(self, place: Hashable, type_id: int) -> Row:
        scalars = self._shapes.scalars(type_id)
        return [self._builder.load((place, number), scalar.size) for number, scalar in enumerate(scalars)]

    def _jump(self, words: Words) -> None:
        builder, blocks, opcode = self._builder, self._calls[-1].blocks, words[0] & 0xFFFF
        if opcode == Op.Branch:
            builder.block.branch_to(blocks[words[1]])
        elif opcode == Op.BranchConditional:
            (condition,) = self._row(words[1])
            builder.branch(condition, blocks[words[2]], blocks[words[3]])
        else:
            (selector,), width = (
                self._row(words[1]),
                self._module.integer_sizes[self._module.type_of[words[1]]],
            )
            if selector.size != width:
                raise NotUnderstoodError(f"a switch on {width} bits has no model")
            stride = 3 if width > 32 else 2
            for at in range(3, len(words), stride):
                *literal, label = words[at : at + stride]
                case = self._constant(width, sum(word << 32 * index for index, word in enumerate(literal)))
                otherwise = Block()
                builder.branch(builder.apply("ieq", 1, selector, case), blocks[label], otherwise)
                self._start(otherwise)
            builder.block.branch_to(blocks[words[2]])

    def _read(self, words: Words, places: Words) -> Value | None:
        opcode, memory, call = words[0] & 0xFFFF, self._memory, self._calls[-1]
        value: Value | None = None
        if opcode == Op.Store and _is_plain(words[3:]):
            memory.store(self._pointer(words[1]), self._row(words[2]), self._module.type_of[words[2]])
            return None
        if opcode == Op.CopyMemory and not words[3:] and (held := self._pointer(words[2]).target):
            memory.store(self._pointer(words[1]), memory.load(self._pointer(words[2]), held), held)
            return None
        if opcode == Op.Return or (opcode == Op.ReturnValue and call.continuation):
            self._keep((call, "result"), self._row(words[1]) if words[1:] else [])
            if call.continuation:
                self._builder.block.branch_to(call.continuation)
            return None
        if opcode in _VARIABLES:
            return self._local_variable(words)
        if opcode == Op.Load and _is_plain(words[4:]):
            value = memory.load(self._pointer(words[3]), words[1])
        elif opcode in (Op.AccessChain, Op.InBoundsAccessChain):
            value = self._pointer(words[3])
            for index in words[4:]:
                value = memory.indexed(value, *self._row(index))
        elif opcode == Op.Phi:
            value = self._kept((call, words[2]), words[1])
        elif opcode == Op.CopyObject:
            value = self._value(words[3])
        elif opcode == Op.FunctionCall and self._functions[words[3]].blocks:
            value = self._call(words)
        elif RESULT_AT.get(opcode) == 2:
            if row := self._computations.arithmetic(words):
                return row
            if words[2] not in self._shapes.notes or opcode not in ARITHMETIC:
                value = self._computations.other(words)
        if value is None:
            return self._unmodelled(words, places)
        if not isinstance(value, Pointer) and [x.size for x in value] != [
            scalar.size for scalar in self._shapes.scalars(words[1])
        ]:
            raise self._module.error(f"the components of %{words[2]} do not fit its type")
        return self._as_decorated(words[2], value)

    def _as_decorated(self, name: int, value: Value) -> Value:
        decorations = self._shapes.decorations(name)
        if not decorations:
            return value
        if isinstance(value, Pointer):
            return value._replace(marks=value.marks.union(decorations))
        return decorated(self._builder, value, decorations)

    def _call(self, words: Words) -> Value:
        continuation = Block()
        call = _Call(self._functions[words[3]], continuation)
        self._inline(call, [self._value(name) for name in words[4:]])
        self._start(continuation)
        self._builder.origin = words
        result = self._kept((call, "result"), words[1])
        return (
            self._as_decorated(words[3], result) if self._shapes.has(words[3], "RelaxedPrecision") else result
        )

    def _kind(self, words: Words, places: Words) -> tuple[Kind, str | None]:
        opcode, shapes, type_of = words[0] & 0xFFFF, self._shapes, self._module.type_of
        if opcode in EXTENDED:
            types = [type_of[words[place]] for place in places]
            takes_pointer = any(x and shapes.opcode(x) in _POINTER_TYPES for x in types)
            return kind_of_extended(self._module.imports[words[3]], words[4], takes_pointer)
        kind, space = kind_of(opcode, self._gathers_with_bias)
        if kind is Kind.READ and space and (self._memory.is_volatile or sum(words[5:6]) & _TEXEL_ORDERING):
            return Kind.EFFECT, None
        return kind, space

    def _unmodelled(self, words: Words, places: Words) -> Row | None:
        shapes, opcode, type_of = self._shapes, words[0] & 0xFFFF, self._module.type_of
        kind, space = self._kind(words, places)
        if kind is Kind.INERT:
            return None
        parts: list[object] = list(words)
        operands: Row = []
        floats: set[int] = set()
        for place in places:
            name = words[place]
            if type_of[name]:
                parts[place] = shapes.digest(type_of[name])
                scalars = enumerate(shapes.scalars(type_of[name]), len(operands))
                floats |= {index for index, scalar in scalars if scalar.is_float}
                operands += self._row(name)
            elif opcode == Op.FunctionCall:
                parts[place] = shapes.decorations(name)  # the name under which it is imported
            else:
                parts[place] = shapes.digest(name)
        result_at = RESULT_AT.get(opcode)
        if result_at == 1:
            raise NotUnderstoodError(f"Op{NAMES[opcode]} in a function has no model")
        if result_at:
            parts[1:3] = shapes.digest(words[1]), shapes.decorations(words[2])
        shown = f"Op{NAMES[opcode]}"
        is_glsl = opcode in EXTENDED and self._module.imports[words[3]] == GLSL_SET
        if is_glsl:
            shown = GLSL_NAMES.get(words[4], shown)
        computes = is_glsl or opcode in READ_CORE or shown.startswith(("OpImageSample", "OpDPd", "OpFwidth"))
        if not (computes or "Times" in shown) or shown == "UnpackDouble2x32":
            floats = set()  # it may pass their bits on
        if kind is Kind.EFFECT:
            self._memory.forget_stores()
        behaviour = Behaviour(kind, tuple(parts), shown, floats=frozenset(floats), space=space)
        behaviour = behaviour._replace(is_input=shown.startswith(_GIVE_TEXELS))
        if not result_at:
            self._builder.opaque(behaviour, operands)
            return None
        return self._results(behaviour, operands, words[1])

    def _results(self, behaviour: Behaviour, operands: Row, type_id: int) -> Row:
        builder, scalars = self._builder, self._shapes.scalars(type_id)
        if len(scalars) == 1 or self._shapes.is_numeric(type_id):
            behaviour = behaviour._replace(gives_float=scalars[0].is_float)
            return builder.lanes(builder.opaque(behaviour, operands, scalars[0].size, len(scalars)))
        if behaviour.kind is Kind.EFFECT:  # it happens once, and its results are taken from a handle
            operands = [builder.opaque(behaviour, operands, HANDLE_SIZE, 1)]
            behaviour = Behaviour(Kind.PURE, behaviour.key, behaviour.name)
        return [
            builder.opaque(
                behaviour._replace(key=(behaviour.key, index), gives_float=is_float), operands, size, 1
            )
            for index, (size, is_float) in enumerate(scalars)
        ]


def _parameters(listed: FunctionWords) -> list[Words]:
    return [words for words in listed.head if words[0] & 0xFFFF == Op.FunctionParameter]


def _is_plain(memory_operands: Words) -> bool:
    return not memory_operands or not memory_operands[0] & ~_HINTS


def _loops_around(contents: Contents) -> dict[Block, list[Block]]:
    """A loop holds the blocks that its header dominates, but for those that its merge block does."""
    merges = {
        block: words[1]
        for block, instructions in contents.items()
        for words, _ in instructions
        if words[0] & 0xFFFF == Op.LoopMerge
    }
    headers: dict[Block, list[Block]] = {}
    for block in sorted(contents, key=lambda block: block.first):
        above = headers[block.dominator] if block.dominator else []
        headers[block] = [x for x in above if merges[x] != block.name] + [block] * (block in merges)
    return headers


def _phi_operands(contents: Contents) -> dict[int, list[tuple[int, int]]]:
    """For each label, the phis that its block feeds, and with what."""
    found: dict[int, list[tuple[int, int]]] = {}
    for block, instructions in contents.items():
        for words, _ in instructions:
            if words[0] & 0xFFFF == Op.Phi:
                if not {x.name for x in block.predecessors if x.is_reachable} <= set(words[4::2]):
                    raise ValueError("a phi lacks an operand")
                for operand, label in zip(words[3::2], words[4::2], strict=True):
                    found.setdefault(label, []).append((words[2], operand))
    return found
