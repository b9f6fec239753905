"""Programs of instructions, and what nir_validate.c asks of them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from verirules.opcodes.opcode import Opcode
from verirules.opcodes.table import OPCODES

# What an instruction can be told to keep: the bits of nir_fp_math_control.
ZERO_SIGN, NAN, INFINITY, ROUNDING, FORMULA = "zero sign", "NaN", "infinity", "rounding", "formula"
EXACT = frozenset({ROUNDING, FORMULA})
EVERYTHING = EXACT | {ZERO_SIGN, NAN, INFINITY}
WAIVED_BY = {"nsz": {ZERO_SIGN}, "nnan": {NAN}, "ninf": {INFINITY}, "~": EXACT}

FLOAT_SIZES = (16, 32, 64)
IDENTITY = tuple(range(16))


def can_keep(opcode):
    return frozenset().union(*(WAIVED_BY[marker] for marker in opcode.carries))


@dataclass(eq=False)
class Input:
    """Any value; with `constant`, any that is known when the shader is compiled."""

    name: str
    size: int
    lanes: int = 4
    constant: bool = False
    undefined: bool = False


@dataclass(eq=False)
class Literal:
    bits: int
    size: int
    new: bool = False
    lanes: int = 1


class Source(NamedTuple):
    value: "Input | Literal | Instruction"
    swizzle: tuple[int, ...]


@dataclass(eq=False)
class Instruction:
    opcode: Opcode
    size: int
    lanes: int
    sources: list[Source]
    keeps: frozenset[str] = frozenset()
    no_wrap: frozenset[str] = frozenset()  # no_signed_wrap, no_unsigned_wrap
    new: bool = False  # a rule made it

    @property
    def waives(self):
        return can_keep(self.opcode) - self.keeps

    def lanes_read(self, index):
        return self.sources[index].swizzle[: self.opcode.inputs[index].lanes or self.lanes]


def reading(name, value, size=None, others=(), waives=frozenset()):
    """An instruction on every lane of `value`."""
    opcode = OPCODES[name]
    sources = [Source(value, IDENTITY), *(Source(other, (0,) * 16) for other in others)]
    return Instruction(opcode, size or value.size, value.lanes, sources, can_keep(opcode) - waives)


def values_in(program):
    """A program is its last instruction, a move that stands for a store. Operands come first."""
    found = {}

    def visit(value):
        if value not in found:
            for source in getattr(value, "sources", ()):
                visit(source.value)
            found[value] = None

    visit(program)
    return list(found)


def instructions_in(program):
    return [value for value in values_in(program) if isinstance(value, Instruction)]


def uses_of(value, program):
    """Each user, with the index of the source."""
    return [
        (user, index)
        for user in instructions_in(program)
        for index, source in enumerate(user.sources)
        if source.value is value
    ]


def is_constant(value):
    """Mesa folds an instruction on constants as it builds it."""
    if isinstance(value, Instruction):
        return value.new and all(is_constant(source.value) for source in value.sources)
    return isinstance(value, Literal) or value.constant


def with_uses_rewritten(program, old, new):
    """A copy of the program in which the source `new` is read in place of the instruction `old`."""
    moved = {old: new}
    for user in instructions_in(program):
        if user is not old and any(source.value in moved for source in user.sources):
            sources = [
                Source(moved[value].value, tuple(moved[value].swizzle[lane] for lane in swizzle))
                if value in moved
                else Source(value, swizzle)
                for value, swizzle in user.sources
            ]
            moved[user] = Source(replace(user, sources=sources), IDENTITY)
    return moved[program].value


def why_invalid(program):
    for instruction in instructions_in(program):
        opcode = instruction.opcode
        sizes = [*(source.value.size for source in instruction.sources), instruction.size]
        typed = list(zip((*opcode.inputs, opcode.output), sizes, strict=True))
        unsized = {size for kind, size in typed if not kind.size}
        if len(unsized) > 1 or None in sizes or any(kind.size not in (0, size) for kind, size in typed):
            return f"{opcode.name} has the sizes {sizes}"
        if any(kind.is_float and size not in FLOAT_SIZES for kind, size in typed):
            return f"{opcode.name} has a float of {min(sizes)} bits"
        if opcode.name in ("ufind_msb", "ufind_msb_rev") and sizes[0] < 32:
            return f"{opcode.name} reads {sizes[0]} bits"
        for index, source in enumerate(instruction.sources):
            if (lane := max(instruction.lanes_read(index))) >= source.value.lanes:
                return f"{opcode.name} reads lane {lane} of a value with {source.value.lanes}"
    return None


def listing(program):
    names, lines = {}, []
    for value in values_in(program):
        if isinstance(value, Instruction):
            names[value] = f"%{len(lines)}"
            operands = [
                f"{names[source.value]}.{''.join('xyzwefghijklmnop'[x] for x in value.lanes_read(index))}"
                for index, source in enumerate(value.sources)
            ]
            flags = [*(f"waives {flag}" for flag in sorted(value.waives)), *sorted(value.no_wrap)]
            text = f"{value.size}x{value.lanes} {names[value]} = {value.opcode.name} {', '.join(operands)}"
            lines.append(f"{text}  ({', '.join(flags)})" if flags else text)
        else:
            names[value] = value.name if isinstance(value, Input) else hex(value.bits)
    return lines
