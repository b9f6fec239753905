"""From a function back to ACO text. Statements that were read keep their temporaries and marks."""

import re
from collections.abc import Iterator
from itertools import count

from ...opcodes.scalar import READS_SCC, RESULT_OF, SCC_OF, SETS_SCC
from ...opcodes.table import OPCODES
from ..pairs import pairs
from ..program import CONSTANT, Function, Instruction
from .reader import AcoLine, Exec, Named
from .syntax import OPERAND, TEMPORARY, AcoDefinition, inline_constant, word


def _register_class(size: int) -> str:
    return f"s{size // 32}"


def _fits_literal(constant: Instruction) -> bool:
    """At 64 bits, only what extends alike with and without a sign."""
    return constant.size == 32 or not constant.value[0] >> 31


def _statement(definitions: list[AcoDefinition], op: str, operands: list[str]) -> str:
    return f"\t{', '.join(map(str, definitions))} = {op} {', '.join(operands)}"


class ProgramWriter:
    def __init__(self, function: Function, lines: list[str], last_temporary: int) -> None:
        self._function = function
        self._lines = lines
        self._fresh = count(last_temporary + 1)
        self._numbers: dict[Instruction, int] = {}
        self._definitions: dict[Instruction, list[AcoDefinition]] = {}

    def write(self) -> list[str]:
        self._number_values()
        texts = {value: self._text(value) for value in self._function.instructions()}
        return list(self._listing(texts))

    def _listing(self, texts: dict[Instruction, str | None]) -> Iterator[str]:
        for block in self._function.blocks:
            yield from self._lines[block.name.line : block.name.body]
            for value in block.instructions:
                if text := texts[value] or self._copy(value):
                    yield text

    def _number_values(self) -> None:
        seconds, taken = pairs(self._function), set()
        for value in self._function.instructions():
            if isinstance(value.origin, Named):
                self._numbers[value] = value.origin.temporary
            elif value.opcode and value not in seconds:
                is_read = value.origin and value.origin not in taken
                taken.add(value.origin)
                self._definitions[value] = value.origin.statement.definitions if is_read else self._new(value)
        for value in (*self._definitions, *seconds):
            definitions = self._definitions[seconds.get(value, value)]
            self._numbers[value] = definitions[1 if value.op in RESULT_OF else 0].number

    def _new(self, value: Instruction) -> list[AcoDefinition]:
        op = RESULT_OF.get(value.op, value.op)
        return [
            AcoDefinition(
                _register_class(OPCODES[name].output.size),
                "",
                next(self._fresh),
                "scc" if name in SETS_SCC else None,
            )
            for name in ([op, SCC_OF[op]] if op in SCC_OF else [op])
        ]

    def _number(self, value: Instruction) -> int:
        """A constant or the exec mask gets a temporary, and so a copy, only when this asks for one."""
        if value not in self._numbers:
            self._numbers[value] = next(self._fresh)
        return self._numbers[value]

    def _copy(self, value: Instruction) -> str | None:
        if value not in self._numbers or not (value.op == CONSTANT or isinstance(value.origin, Exec)):
            return None
        definitions = [AcoDefinition(_register_class(value.size), "", self._numbers[value], None)]
        if value.op != CONSTANT:
            return _statement(definitions, "p_parallelcopy", [value.origin.text])
        (bits,) = value.value
        if text := word(bits) if value.size == 32 else inline_constant(bits, 64):
            return _statement(definitions, "p_parallelcopy", [text])
        return _statement(definitions, "p_create_vector", [word(bits & 0xFFFFFFFF), word(bits >> 32)])

    def _text(self, value: Instruction) -> str | None:
        if value in self._definitions:
            op = RESULT_OF.get(value.op, value.op)
            return _statement(self._definitions[value], op, list(self._operands(value)))
        return self._renamed(value.origin) if not value.opcode and isinstance(value.origin, AcoLine) else None

    def _operands(self, value: Instruction) -> Iterator[str]:
        literal = None
        for index, operand in enumerate(value.operands):
            read = value.origin.statement.operands[index] if value.origin else ""
            marks = read.partition("%")[0] if OPERAND.fullmatch(read) else ""
            if value.op in READS_SCC and index == len(value.operands) - 1:
                yield f"%{self._number(operand)}:scc"
            elif (
                isinstance(operand.origin, Exec)
                and value.origin
                and value.origin.number == operand.origin.number
            ):
                yield operand.origin.text
            elif operand.op == CONSTANT and (text := inline_constant(operand.value[0], operand.size)):
                yield text
            elif operand.op == CONSTANT and _fits_literal(operand) and literal in (None, operand.value):
                literal = operand.value
                yield word(literal[0])
            else:
                yield f"{marks}%{self._number(operand)}"

    def _renamed(self, line: AcoLine) -> str:
        def rename(use: re.Match[str]) -> str:
            if int(use[1]) not in line.reads:
                return use[0]
            user, index = line.reads[int(use[1])]
            return f"%{self._number(user.operands[index])}{use[0][1 + len(use[1]) :]}"

        left, equals, right = self._lines[line.number].rpartition(" = ")
        return left + equals + TEMPORARY.sub(rename, right)
