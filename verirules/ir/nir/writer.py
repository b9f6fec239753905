"""Writing the body of one `impl`. A line whose instruction is unchanged is copied."""

import re

from ...terms.formats import FORMATS
from ..flags import NO_CONTRACT, NO_TRANSFORM, carried_by
from ..program import CONSTANT, IDENTITY, PHI, Function, Instruction, Swizzle
from .dialect import PRESERVE_NAMES, Dialect
from .reader import REFERENCE, Line

_HEAD = re.compile(r".*? = +\S+ ?")
_DIVERGENCE = re.compile(r"\s*(?:vec\d+ +\d+ +)?(con|div) ")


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


class FunctionWriter:
    def __init__(self, function: Function, lines: list[str], dialect: Dialect) -> None:
        self.function = function
        self.lines = lines
        self.dialect = dialect
        self.names = {x: x.origin.name for x in function.instructions() if x.origin and x.origin.name}
        self.count = max((int(name.lstrip("%sa_")) for name in self.names.values()), default=0)
        for instruction in function.instructions():
            if not instruction.origin:
                self.count += 1
                self.names[instruction] = f"{dialect.prefix}{self.count}"
        self.divergence: dict[Instruction, str] = {}
        self.shows_divergence = any(map(self._divergence, list(self.names)[:1]))

    def write(self) -> list[str]:
        written = []
        for block in self.function.blocks:
            indent = ""
            for instruction in block.instructions:
                origin: Line | None = instruction.origin
                if origin is None:
                    written.append(indent + self._new(instruction))
                    continue
                line = self.lines[origin.number]
                indent = indent or line[: len(line) - len(line.lstrip())]
                same = (*instruction.operands,) == origin.operands and (
                    *instruction.swizzles,
                ) == origin.swizzles
                written.append(line if same else self._edited(instruction, line))
        return written

    def _divergence(self, value: Instruction) -> str:
        if value.origin is None:
            return self.divergence.get(value, "")
        match = _DIVERGENCE.match(self.lines[value.origin.number])
        return match[1] if match else ""

    def _reference(self, value: Instruction, base: str = "") -> str:
        inline = value.op == CONSTANT and self.dialect.prefix == "%"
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
        if instruction.opcode or instruction.op == PHI:
            head = _HEAD.match(line)
            assert head and instruction.block
            if instruction.opcode:
                return head[0] + self._operands(instruction) + "".join(line.partition(" // ")[1:])
            sources = zip(instruction.block.predecessors, instruction.operands, strict=True)
            return head[0] + ", ".join(f"{block.name}: {self._reference(value)}" for block, value in sources)
        pairs = zip(instruction.origin.operands, instruction.operands, strict=True)
        changes = {old.origin.name: new for old, new in pairs if old is not new}
        return REFERENCE.sub(lambda m: self._reference(changes[m[1]]) if m[1] in changes else m[0], line)

    def _new(self, instruction: Instruction) -> str:
        size, lanes, name, divergence = instruction.size, instruction.lanes, self.names[instruction], ""
        if self.shows_divergence:
            divergent = any(self._divergence(operand) == "div" for operand in instruction.operands)
            self.divergence[instruction] = "div" if divergent else "con"
            divergence = self.divergence[instruction] + " "
        if self.dialect.prefix == "%":
            shape = f"{size}x{lanes}" if lanes > 1 else str(size)
            head = f"{divergence}{shape:<6}{name:>{len(str(self.count)) + 1}}"
        else:
            head = f"vec{lanes} {size:>2} {divergence}{name}"
        if instruction.opcode is None:
            return f"{head} = load_const {_numbers(instruction, 'padded')}"
        op, flags = instruction.op, instruction.flags & carried_by(instruction.opcode)
        if self.dialect.flags_in_comments:
            return f"{head} = {op} {self._operands(instruction)}{_flag_comment(flags)}"
        mark = "!" if instruction.flags & NO_CONTRACT and instruction.opcode.carries else ""
        return f"{head} = {op.removesuffix('_weak')}{mark} {self._operands(instruction)}"
