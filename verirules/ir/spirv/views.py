"""Ids for a value as its users need it: some of its lanes, in some type."""

from collections import defaultdict

from ..program import CONSTANT, IDENTITY, UNDEFINED, Instruction, Swizzle, pick
from .declarations import Declarations
from .grammar import Op, Words, instruction
from .module import ValueType


class Views:
    def __init__(self, declarations: Declarations) -> None:
        self.declarations = declarations
        self.defined: dict[Instruction, tuple[int, str]] = {}  # each written value's id and base type
        # Written straight after the value, so that they reach all of its users.
        self.following: dict[Instruction, list[Words]] = defaultdict(list)
        self._made: dict[tuple[Instruction, Swizzle, str], int] = {}

    def base_of(self, value: Instruction) -> str | None:
        """None if the value can be had in any type for nothing."""
        value = value.operands[0] if value.op == "mov" else value
        return self.defined[value][1] if value in self.defined else None

    def get(self, value: Instruction, swizzle: Swizzle, kind: ValueType, either_sign: bool = False) -> int:
        while value.op == "mov":
            value, swizzle = value.operands[0], pick(value.swizzles[0], swizzle)
        if value.op in (CONSTANT, UNDEFINED):
            return self.declarations.constant(kind, value.value and pick(value.value, swizzle))
        name, base = self.defined[value]
        wanted = base if either_sign and {base, kind.base} == {"int", "uint"} else kind.base
        if wanted == base and swizzle == IDENTITY[value.lanes]:
            return name
        if (value, swizzle, wanted) not in self._made:
            if wanted != base:
                opcode, operands = Op.Bitcast, [self.get(value, swizzle, kind._replace(base=base))]
            elif value.lanes == 1:
                opcode, operands = Op.CompositeConstruct, [name] * len(swizzle)
            elif len(swizzle) == 1:
                opcode, operands = Op.CompositeExtract, [name, *swizzle]
            else:
                opcode, operands = Op.VectorShuffle, [name, name, *swizzle]
            made = self._made[value, swizzle, wanted] = self.declarations.new_id()
            type_id = self.declarations.type(kind._replace(base=wanted))
            self.following[value].append(instruction(opcode, type_id, made, *operands))
        return self._made[value, swizzle, wanted]
