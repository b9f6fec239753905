"""Writing the body of one `impl`. A line whose instruction is unchanged is copied."""

import re
from collections.abc import Iterator
from itertools import count

from ...terms.formats import FORMATS
from ..flags import NO_CONTRACT, NO_SIGNED_WRAP, NO_TRANSFORM, NO_UNSIGNED_WRAP, carried_by
from ..program import CONSTANT, IDENTITY, PHI, Function, Instruction, Swizzle, move
from .dialect import PRESERVE_NAMES
from .instructions import InstructionReader, Line
from .syntax import REFERENCES

_HEAD = re.compile(r"[^=]*=\s+\S+ ?")
_TAIL = re.compile(r"(?: // | \(pass_flags: ).*|$")
_DIVERGENCE = re.compile(r"\s*(?:vec\d+ +\d+ +)?(con|div) ")
_NO_WRAP = {NO_SIGNED_WRAP: ".nsw", NO_UNSIGNED_WRAP: ".nuw"}


def _number(bits: int, size: int, style: str) -> str:
    if size == 1:
        return "true" if bits else "false"
    if style == "float" and size in FORMATS:
        value = FORMATS[size].decode(bits)
        return f"{value:e}" if abs(value) >= 1e6 else f"{value:f}"
    return f"{bits:#0{size // 4 + 2}x}" if style == "padded" else f"{bits:#x}"


def _numbers(value: Instruction, style: str) -> str:
    return f"({', '.join([_number(bits, value.size, style) for bits in value.value])})"


def _flag_comment(flags: int) -> str:
    parts = ["exact"] if flags & NO_CONTRACT else ["no-reassoc"] if flags & NO_TRANSFORM else []
    if preserved := [name for name, flag in PRESERVE_NAMES.items() if flags & flag]:
        parts.append("preserve:" + ",".join(preserved))
    return " // " + ", ".join(parts) if parts else ""


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _is_result(instruction: Instruction) -> bool:
    """Whether it stands for the uses of a name beyond an excerpt."""
    return bool(instruction.origin and not instruction.origin.is_printed and instruction.operands)


class NirWriter:
    def __init__(
        self, function: Function, reader: InstructionReader, free_numbers: Iterator[int] | None
    ) -> None:
        self.function = function
        self.lines = reader.lines
        self.dialect = reader.dialect
        self.debug_names = reader.debug_names
        self.names = {x: x.origin.name for x in function.instructions() if x.size and x.origin}
        self.divergence: dict[Instruction, str] = {}
        self.shows_divergence = any(map(self._divergence, list(self.names)[:1]))
        if free_numbers is None:
            free_numbers = count(max((int(x.lstrip("%sa_")) for x in self.names.values()), default=0) + 1)
        for instruction in function.instructions():
            if _is_result(instruction):
                self.names.setdefault(instruction.operands[0], instruction.origin.name)
        for instruction in function.instructions():
            if instruction.size and instruction not in self.names:
                self.names[instruction] = f"{self.dialect.prefix}{next(free_numbers)}"
        self.name_width = max((len(name.partition(" ")[0]) for name in self.names.values()), default=0)

    def write(self, number: int) -> Iterator[tuple[int, str]]:
        """Each line, after the number of the line that it was or that it follows. `number` is the first."""
        for block in self.function.blocks:
            indent = None
            for instruction in block.instructions:
                origin: Line | None = instruction.origin
                if origin and origin.is_printed:
                    number, line = origin.number, self.lines[origin.number]
                    if indent is None and (block.name or origin.name):
                        indent = _indent_of(line)
                    now = tuple(instruction.operands), tuple(instruction.swizzles)
                    same = now == (origin.operands, origin.swizzles)
                    yield number, line if same else self._edited(instruction, line)
                elif text := self._unprinted(instruction):
                    margin = _indent_of(self.lines[number]) if indent is None else indent
                    yield number, margin + self.debug_names.added_to(text, self.dialect.prefix)

    def _unprinted(self, instruction: Instruction) -> str | None:
        if instruction.origin is None:
            return self._new(instruction, self.names[instruction])
        if (
            _is_result(instruction)
            and self.names[value := instruction.operands[0]] != instruction.origin.name
        ):
            return self._new(move(value, IDENTITY[value.lanes]), instruction.origin.name)
        return None

    def _divergence(self, value: Instruction) -> str:
        if value.origin is None:
            return self.divergence.get(value, "")
        match = _DIVERGENCE.match(self.lines[value.origin.number])
        return match[1] if match else ""

    def _reference(self, value: Instruction, base: str = "") -> str:
        inline = value.op == CONSTANT and not self.dialect.has_old_syntax
        return f"{self.names[value]} {_numbers(value, base)}" if inline else self.names[value]

    def _operand(self, value: Instruction, swizzle: Swizzle, base: str) -> str:
        if swizzle == IDENTITY[value.lanes]:
            return self._reference(value, base)
        letters = "xyzw" if value.lanes <= 4 else "abcdefghijklmnop"
        return f"{self._reference(value, base)}.{''.join([letters[lane] for lane in swizzle])}"

    def _operands(self, instruction: Instruction) -> str:
        assert instruction.opcode
        triples = zip(instruction.operands, instruction.swizzles, instruction.opcode.inputs, strict=True)
        return ", ".join([self._operand(value, swizzle, kind.base) for value, swizzle, kind in triples])

    def _edited(self, instruction: Instruction, line: str) -> str:
        bare = self._with_operands(instruction, self.debug_names.removed_from(line))
        return self.debug_names.added_to(bare, self.dialect.prefix)

    def _with_operands(self, instruction: Instruction, line: str) -> str:
        if instruction.opcode or instruction.op == PHI:
            head, tail = _HEAD.match(line), _TAIL.search(line)
            assert head and tail and instruction.block
            if instruction.opcode:
                return head[0] + self._operands(instruction) + tail[0]
            sources = zip(instruction.block.predecessors, instruction.operands, strict=True)
            return (
                head[0] + ", ".join(f"{block.name}: {self._reference(x)}" for block, x in sources) + tail[0]
            )
        pairs = zip(instruction.origin.operands, instruction.operands, strict=True)
        changes = {old.origin.name: self._reference(new) for old, new in pairs if old is not new}
        return REFERENCES[self.dialect.prefix].sub(lambda use: changes.get(use[1], use[0]), line)

    def _new(self, instruction: Instruction, name: str) -> str:
        size, lanes, divergence = instruction.size, instruction.lanes, ""
        if self.shows_divergence:
            divergent = any(self._divergence(operand) == "div" for operand in instruction.operands)
            self.divergence[instruction] = "div" if divergent else "con"
            divergence = self.divergence[instruction] + " "
        if self.dialect.has_old_syntax:
            head = f"vec{lanes} {size:>2} {divergence}{name}"
        else:
            shape = f"{size}x{lanes}" if lanes > 1 else str(size)
            head = f"{divergence}{shape:<6}{name:>{self.name_width}}"
        if instruction.opcode is None:
            return f"{head} = load_const {_numbers(instruction, 'padded')}"
        op, flags = instruction.op, instruction.flags & carried_by(instruction.opcode)
        if self.dialect.flags_in_comments:
            op += "".join(suffix for flag, suffix in _NO_WRAP.items() if instruction.flags & flag)
            return f"{head} = {op} {self._operands(instruction)}{_flag_comment(flags)}"
        mark = "!" if instruction.flags & NO_CONTRACT and instruction.opcode.carries else ""
        return f"{head} = {op.removesuffix('_weak')}{mark} {self._operands(instruction)}"
