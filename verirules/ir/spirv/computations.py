"""SPIR-V's arithmetic and composite instructions on rows of scalars, as they are read for comparing."""

from collections.abc import Callable
from functools import reduce

from ...opcodes.bitwise import SHIFTS
from ...opcodes.table import OPCODES
from ...terms.formats import FORMATS
from ..builder import Builder
from ..flags import LOOSE_ON_NAN, PARTIAL
from ..program import IDENTITY, Instruction
from . import operations
from .arithmetic import Arithmetic, arithmetic_of
from .float_rules import FloatRules
from .grammar import GLSL_SET, NAMES, Op, Words
from .memory import Row
from .module import ValueType
from .shapes import Shapes

_DIVISIONS = frozenset({"udiv", "umod", "idiv", "irem", "imod"})
_TWO_RESULTS = {
    Op.IAddCarry: ("iadd", "uadd_carry"),
    Op.ISubBorrow: ("isub", "usub_borrow"),
    Op.UMulExtended: ("imul", "umul_high"),
    Op.SMulExtended: ("imul", "imul_high"),
}
_PRODUCTS = (Op.MatrixTimesScalar, Op.VectorTimesMatrix, Op.MatrixTimesVector, Op.MatrixTimesMatrix)
_UNDEFINED_LANE = 0xFFFFFFFF


class Computations:
    def __init__(
        self,
        shapes: Shapes,
        rules: FloatRules,
        builder: Builder,
        row_of: Callable[[int], Row],
        constant: Callable[[int, int], Instruction],
    ) -> None:
        self._shapes = shapes
        self._type_of = shapes.module.type_of
        self._rules = rules
        self._builder = builder
        self._row_of = row_of
        self._constant = constant
        self._forms: dict[tuple[object, ...], Arithmetic | None] = {}

    def arithmetic(self, words: Words) -> Row | None:
        """None if it is not arithmetic that has a model, with its decorations."""
        opcode, shapes = words[0] & 0xFFFF, self._shapes
        is_loose = False
        if opcode == Op.ExtInst and shapes.module.imports[words[3]] == GLSL_SET:
            stem, names = operations.READ_EXTENDED.get(words[4]), words[5:]
            is_loose = words[4] in operations.LOOSE
        else:
            stem = operations.READ_CORE.get(opcode)
            names = (words[4], words[3]) if opcode in operations.SWAPPED else words[3:]
        if (stem is None and opcode not in _PRODUCTS) or opcode == Op.Select:
            return None
        if words[2] in shapes.notes and not self._rules.understands(words[2], True):
            return None
        if stem is None:
            return self._product(words)
        if stem in operations.PACKED_HALVES and self._rules.controls.flush:
            return None
        if not all(map(shapes.is_numeric, [words[1], *[self._type_of[name] for name in names]])):
            return None
        rows, scalars = [self._row_of(name) for name in names], shapes.scalars(words[1])
        result = ValueType("", scalars[0].size, len(scalars))
        if stem == "fsat":
            return self._clamp(words[2], result, rows, is_loose)
        if stem in SHIFTS:
            rows[1] = [self._shift_count(count) for count in rows[1]]
        return self._applied(stem, words[2], result, rows, is_loose)

    def _applied(
        self, stem: str, name: int, result: ValueType, rows: list[Row], is_loose: bool
    ) -> Row | None:
        builder = self._builder
        key = (stem, result, *[(row[0].size, len(row)) for row in rows])
        if key not in self._forms:
            shapes = [ValueType("", row[0].size, len(row)) for row in rows]
            self._forms[key] = arithmetic_of(stem, result, shapes, self._rules)
        form = self._forms[key]
        if form is None:
            return None
        op, swizzles, flags = form
        if name in self._shapes.notes:
            flags = self._rules.flags(name, flags)
        if is_loose:
            flags |= LOOSE_ON_NAN
        if stem in SHIFTS or stem in _DIVISIONS:
            flags |= PARTIAL
        if OPCODES[op].output.lanes:
            vectors = [builder.vector(row) for row in rows]
            whole = Instruction(op, result.size, result.lanes, vectors, swizzles, flags, builder.origin)
            return builder.lanes(builder.block.append(whole))
        read = list(zip(rows, swizzles, strict=True))
        return [
            builder.apply(op, result.size, *[row[swizzle[lane]] for row, swizzle in read], flags=flags)
            for lane in IDENTITY[result.lanes]
        ]

    def _product(self, words: Words) -> Row | None:
        """Vulkan gives these the precision of their dot products. A matrix is a row of its columns."""
        opcode, _, name, left_id, right_id = words[0] & 0xFFFF, *words[1:]
        shapes = self._shapes
        if not self.is_all_numbers(words[1]):
            return None
        left, right = self._row_of(left_id), self._row_of(right_id)
        scalar = ValueType("", left[0].size)
        if opcode == Op.MatrixTimesScalar:
            parts = [self._applied("fmul", name, scalar, [[x], right], False) for x in left]
        else:
            inner = len(shapes.members(self._type_of[left_id]) or ())
            height = len(left) // inner
            parts = [
                self._applied("fdot", name, scalar, [left[row::height], right[at : at + inner]], False)
                for at in range(0, len(right), inner)
                for row in range(height)
            ]
        return [part[0] for part in parts if part] if all(parts) else None

    def _clamp(self, name: int, result: ValueType, rows: list[Row], is_loose: bool) -> Row | None:
        values, lows, highs = rows
        if {x.value for x in lows} == {(0,)} and {x.value for x in highs} == {(FORMATS[result.size].one,)}:
            return self._applied("fsat", name, result, [values], is_loose)
        return None

    def _shift_count(self, count: Instruction) -> Instruction:
        """NIR's has 32 bits. One that is too great stays so."""
        if count.size > 32:
            count = self._builder.apply("umin", count.size, count, self._constant(count.size, 64))
        return count if count.size == 32 else self._builder.apply("u2u32", 32, count)

    def other(self, words: Words) -> Row | None:
        """What only moves scalars about, or is arithmetic on integers. None if it has no model."""
        shapes, builder, opcode = self._shapes, self._builder, words[0] & 0xFFFF
        row_of, type_of, scalars = self._row_of, self._type_of, self._shapes.scalars(words[1])
        match NAMES[opcode]:
            case "Undef":
                return [builder.undefined(scalar.size) for scalar in scalars]
            case "CopyObject":
                return row_of(words[3])
            case "CopyLogical" if self.is_all_numbers(words[1]):
                return row_of(words[3])
            case "CompositeConstruct" if shapes.members(words[1]) is not None:
                return [scalar for part in words[3:] for scalar in row_of(part)]
            case "CompositeExtract" if (at := self._offset(type_of[words[3]], words[4:])) is not None:
                return row_of(words[3])[at : at + len(scalars)]
            case "CompositeInsert" if (at := self._offset(words[1], words[5:])) is not None:
                whole, part = row_of(words[4]), row_of(words[3])
                return [*whole[:at], *part, *whole[at + len(part) :]]
            case "VectorShuffle" if all(shapes.members(type_of[name]) for name in words[2:5]):
                offered = row_of(words[3]) + row_of(words[4])
                return [
                    builder.undefined(scalars[0].size) if lane == _UNDEFINED_LANE else offered[lane]
                    for lane in words[5:]
                ]
            case "Transpose" if columns := shapes.members(words[1]):
                return [x for column in range(len(columns)) for x in row_of(words[3])[column :: len(columns)]]
            case "Select":
                conditions = row_of(words[3])
                if len(conditions) == 1:
                    conditions = conditions * len(scalars)
                lanes = zip(conditions, row_of(words[4]), row_of(words[5]), strict=True)
                return [builder.apply("bcsel", a.size, condition, a, b) for condition, a, b in lanes]
            case "Any" | "All" if shapes.is_numeric(type_of[words[3]]):
                op = "ior" if opcode == Op.Any else "iand"
                return [reduce(lambda a, b: builder.apply(op, 1, a, b), row_of(words[3]))]
            case "Bitcast" if shapes.is_numeric(words[1]) and shapes.is_numeric(type_of[words[3]]):
                return self._bitcast(row_of(words[3]), scalars[0].size)
        if opcode in _TWO_RESULTS and shapes.is_numeric(type_of[words[3]]):
            pairs = list(zip(row_of(words[3]), row_of(words[4]), strict=True))
            return [builder.apply(op, a.size, a, b) for op in _TWO_RESULTS[opcode] for a, b in pairs]
        return None

    def is_all_numbers(self, type_id: int) -> bool:
        members = self._shapes.members(type_id)
        return (
            self._shapes.is_numeric(type_id) if members is None else all(map(self.is_all_numbers, {*members}))
        )

    def _offset(self, type_id: int, indices: Words) -> int | None:
        total = 0
        for index in indices:
            members = self._shapes.members(type_id)
            if members is None:
                return None
            total, type_id = total + self._shapes.offset(type_id, index), members[index]
        return total

    def _bitcast(self, row: Row, size: int) -> Row | None:
        given, builder = row[0].size, self._builder
        if given == size:
            return row
        count = max(size, given) // min(size, given)
        op = f"pack_{size}_{count}x{given}" if size > given else f"unpack_{given}_{count}x{size}"
        if op not in OPCODES:
            return None
        if size > given:
            sources = [builder.vector(row[at : at + count]) for at in range(0, len(row), count)]
        else:
            sources = row
        lanes = OPCODES[op].output.lanes
        made = [Instruction(op, size, lanes, [x], [IDENTITY[x.lanes]], 0, builder.origin) for x in sources]
        return [lane for value in made for lane in builder.lanes(builder.block.append(value))]
