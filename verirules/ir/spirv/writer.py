"""Writing a changed function. An instruction that was read keeps its words, apart from its operands."""

from collections.abc import Iterator

from ...terms.formats import FORMATS
from ..flags import NO_CONTRACT, NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from ..program import CONSTANT, COPIES, IDENTITY, PHI, UNDEFINED, Block, Function, Instruction
from . import operations
from .declarations import Declarations
from .float_rules import fast_math_mode
from .grammar import Decoration, Op, Words, instruction
from .module import ValueType
from .views import Views

_NEVER_WRITTEN = frozenset({CONSTANT, UNDEFINED, "mov"})  # their users get views
_AT_BLOCK_START = frozenset({Op.Phi, Op.Variable, Op.UntypedVariableKHR})
_NO_WRAP = {NO_SIGNED_WRAP: Decoration.NoSignedWrap, NO_UNSIGNED_WRAP: Decoration.NoUnsignedWrap}


class SpirvWriter:
    def __init__(self, function: Function, declarations: Declarations) -> None:
        self.function = function
        self.declarations = declarations
        self.module = declarations.module
        self.views = Views(declarations)

    def write(self) -> list[Words]:
        function, defined, types = self.function, self.views.defined, self.module.types
        for block in function.order + [block for block in function.blocks if not block.is_reachable]:
            for value in block.instructions:
                if not value.size or value.op in _NEVER_WRITTEN:
                    continue
                if value.origin is None:
                    defined[value] = self.declarations.new_id(), self._choose_base(value)
                else:
                    words = value.origin[0]
                    defined[value] = words[2] or self.declarations.new_id(), types[words[1]].base
        encoded = [list(map(self._encode, block.instructions)) for block in function.blocks]
        written: list[Words] = []
        for block, listed in zip(function.blocks, encoded, strict=True):
            written.append(instruction(Op.Label, block.name))
            has_views = not self.views.following.keys().isdisjoint(block.instructions)
            written += filter(None, self._with_views(block, listed) if has_views else listed)
        return written

    def _with_views(self, block: Block, listed: list[Words]) -> Iterator[Words]:
        # Nothing may come between the phis or the variables that start a block.
        start = max((at for at, w in enumerate(listed) if w and w[0] & 0xFFFF in _AT_BLOCK_START), default=0)
        waiting: list[Words] = []
        for at, (value, words) in enumerate(zip(block.instructions, listed, strict=True)):
            yield words
            waiting += self.views.following.get(value, ())
            if waiting and at >= start:
                yield from waiting
                waiting = []

    def _wanted_bases(self, value: Instruction) -> Iterator[str | None]:
        for user in value.users:
            if user.origin and user.origin[1] and user.op != PHI:
                words, places = user.origin
                if words[0] & 0xFFFF not in operations.EITHER_SIGN:
                    name = words[places[user.operands.index(value)]]
                    yield self.module.types[self.module.type_of[name]].base
            elif user.origin:
                yield self.module.types[user.origin[0][1]].base
        yield from (self.views.base_of(operand) for operand in value.operands if operand.size == value.size)

    def _choose_base(self, value: Instruction) -> str:
        """The result type of a new instruction: if there is a choice, one that saves a cast."""
        assert value.opcode
        if value.size == 1 or value.opcode.output.is_float:
            return "bool" if value.size == 1 else "float"
        if operations.family(value.op) in operations.UNSIGNED_RESULT:
            return "uint"
        wanted = [base for base in self._wanted_bases(value) if base]
        integers = [base for base in wanted if base in ("uint", "int")]
        # A device may assume that a float is not NaN, so integers are not moved as floats.
        only_floats = "float" in wanted and not integers
        if value.opcode.moves and (only_floats or not self.module.supports("int", value.size)):
            return "float"
        return integers[0] if integers else "uint"

    def _encode(self, value: Instruction) -> Words:
        if value.op in _NEVER_WRITTEN:
            return ()
        if value.origin and value.origin[1] is not None:
            return self._patched(value, *value.origin) if value.operands else value.origin[0]
        if value.op != PHI and value.opcode is None:
            return ()  # a parameter or a specialization constant
        name, base = self.views.defined[value]
        kind = ValueType(base, value.size, value.lanes)
        build = self._phi if value.op == PHI else self._vector if value.op in COPIES else self._arithmetic
        opcode, *operands = build(value, kind)
        if value.op in operations.HIGH_PRODUCTS:
            both = self.declarations.new_id()
            product = instruction(opcode, self.declarations.pair(kind), both, *operands)
            return product + instruction(Op.CompositeExtract, self.declarations.type(kind), name, both, 1)
        return instruction(opcode, self.declarations.type(kind), name, *operands)

    def _patched(self, value: Instruction, words: Words, places: Words) -> Words:
        patched = None
        for index, operand in enumerate(value.operands):
            origin, name = operand.origin, words[places[index]]
            if origin and origin[0][2] == name and operand.lanes == 1 and operand.op != UNDEFINED:
                continue
            swizzle = value.swizzles[index] if value.opcode else IDENTITY[operand.lanes]
            kind = self.module.types[self.module.type_of[name]]
            either_sign = words[0] & 0xFFFF in operations.EITHER_SIGN
            patched = patched or list(words)
            patched[places[index]] = self.views.get(operand, swizzle[: kind.lanes], kind, either_sign)
        return tuple(patched) if patched else words

    def _phi(self, phi: Instruction, kind: ValueType) -> list[int]:
        assert phi.block
        words = [Op.Phi]
        for operand, source in zip(phi.operands, phi.block.predecessors, strict=True):
            words += self.views.get(operand, IDENTITY[kind.lanes], kind), source.name
        return words

    def _vector(self, vector: Instruction, kind: ValueType) -> list[int]:
        get, sources = self.views.get, list(dict.fromkeys(vector.operands))
        lanes = [(operand, lane) for operand, (lane,) in zip(vector.operands, vector.swizzles, strict=True)]
        if len(sources) <= 2 and all(source.lanes > 1 for source in sources):
            first, last = sources[0], sources[-1]
            wholes = [get(x, IDENTITY[x.lanes], kind._replace(lanes=x.lanes)) for x in (first, last)]
            picked = [lane if x is first else first.lanes + lane for x, lane in lanes]
            return [Op.VectorShuffle, *wholes, *picked]
        for source in sources:
            others = [index for index, lane in enumerate(lanes) if lane != (source, index)]
            if source.lanes == kind.lanes and len(others) == 1:
                inserted = get(vector.operands[others[0]], vector.swizzles[others[0]], kind.scalar)
                return [Op.CompositeInsert, inserted, get(source, IDENTITY[kind.lanes], kind), *others]
        return [Op.CompositeConstruct, *(get(operand, (lane,), kind.scalar) for operand, lane in lanes)]

    def _arithmetic(self, value: Instruction, kind: ValueType) -> list[int]:
        assert value.opcode
        op, swizzles = operations.family(value.op), list(value.swizzles)
        logical = value.operands[0].size == 1 and op in operations.WRITE_LOGICAL
        opcode = (operations.WRITE_LOGICAL if logical else operations.WRITE_CORE).get(op, Op.ExtInst)
        order = list(range(len(swizzles)))
        if op == "fmul" and kind.lanes > 1 and (scalars := [at for at in order if len({*swizzles[at]}) == 1]):
            opcode, order = Op.VectorTimesScalar, [1 - scalars[-1], scalars[-1]]
            swizzles[scalars[-1]] = swizzles[scalars[-1]][:1]
        if opcode in (Op.BitFieldInsert, Op.BitFieldSExtract, Op.BitFieldUExtract):
            swizzles[-2:] = [swizzle[:1] for swizzle in swizzles[-2:]]
        operands = []
        for index in order:
            operand, base = value.operands[index], kind.base
            if operand.size == 1 or value.opcode.inputs[index].is_float:
                base = "bool" if operand.size == 1 else "float"
            elif base not in ("int", "uint") and op != "bcsel":
                base = "uint"
            needed = ValueType(base, operand.size, len(swizzles[index]))
            operands.append(
                self.views.get(operand, swizzles[index], needed, opcode in operations.EITHER_SIGN)
            )
        if op in ("b2i", "b2f", "frcp", "fsat"):
            numbers = (0, FORMATS[kind.size].one if kind.base == "float" else 1)
            zero, one = (self.declarations.constant(kind, (bits,) * kind.lanes) for bits in numbers)
            operands = {"frcp": [one, *operands], "fsat": [*operands, zero, one]}.get(
                op, [*operands, one, zero]
            )
        if value.opcode.carries and opcode != Op.Select:
            self._decorate(value)
        for flag, decoration in _NO_WRAP.items():
            if value.flags & flag:
                self.declarations.decorate(self.views.defined[value][0], decoration)
        if opcode == Op.ExtInst:
            return [opcode, self.declarations.glsl(), operations.WRITE_EXTENDED[op], *operands]
        return [opcode, *operands]

    def _decorate(self, value: Instruction) -> None:
        name = self.views.defined[value][0]
        if "FloatControls2" in self.module.capabilities:
            self.declarations.decorate(name, Decoration.FPFastMathMode, fast_math_mode(value.flags))
        elif value.flags & NO_CONTRACT and "Shader" in self.module.capabilities:
            self.declarations.decorate(name, Decoration.NoContraction)  # a kernel has only ContractionOff
