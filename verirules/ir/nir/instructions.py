"""Reading one line of NIR text as an instruction."""

import re
from functools import cache, lru_cache, reduce
from operator import or_
from typing import NamedTuple

from ...errors import InputError
from ...opcodes.opcode import Opcode
from ...opcodes.table import OPCODES
from ..flags import EXACT, GUARANTEES, NO_SIGNED_WRAP, NO_TRANSFORM, NO_UNSIGNED_WRAP
from ..program import IDENTITY, MAX_LANES, OPAQUE, OPAQUE_ALU, PHI, UNDEFINED, Instruction, Swizzle, constant
from .dialect import PRESERVE_NAMES, Dialect
from .syntax import OPERAND, PASS_FLAGS, REFERENCES, DebugNames

_NUMBER = re.compile(r"(?:^|, )(0x[0-9a-fA-F]{1,16}\b|true|false)")
_NOT_ARITHMETIC = re.compile(r"intrinsic|deref_\w+|tex|tx\w+|tg4|lod|parallel_copy")
_LANE_OF = {letter: lane for names in ("xyzw", "abcdefghijklmnop") for lane, letter in enumerate(names)}
# Only the first of the three exactness bits is printed.
_COMMENT_FLAGS = {
    **dict.fromkeys(("exact", "no-contract"), EXACT),
    **dict.fromkeys(("no-reassoc", "no-transform"), NO_TRANSFORM),
    "preserve": 0,
    **PRESERVE_NAMES,
}

Lines = list[str] | dict[int, str]  # by their numbers in the file, from 0


class Line(NamedTuple):
    """The origin of an instruction. The operands and swizzles are those that the text has."""

    number: int
    name: str = ""
    operands: tuple[Instruction, ...] = ()
    swizzles: tuple[Swizzle, ...] = ()
    is_printed: bool = True  # false for what stands in for the code around an excerpt


@lru_cache(maxsize=4096)
def swizzle_of(letters: str) -> Swizzle:
    return tuple(_LANE_OF[letter] for letter in letters)


@lru_cache(maxsize=256)
def _written_flags(exact_mark: str, wraps: str, comment: str) -> int | None:
    """None if the comment has a word that is not a known flag."""
    words = set(re.findall(r"[^\s,:]+", comment))
    if not words <= _COMMENT_FLAGS.keys():
        return None
    # Before 26.1, `!` also protected special values.
    flags = reduce(or_, map(_COMMENT_FLAGS.__getitem__, words), GUARANTEES if exact_mark else 0)
    return flags | (NO_SIGNED_WRAP if ".nsw" in wraps else 0) | (NO_UNSIGNED_WRAP if ".nuw" in wraps else 0)


def lanes_in(text: str, size: int) -> tuple[int, ...]:
    """The bit patterns in the first brackets of a constant, as far as they are printed exactly."""
    numbers = _NUMBER.findall(text.partition("(")[2].partition(")")[0])
    return tuple([int(n, 16) if n[0] == "0" else {"true": (1 << size) - 1, "false": 0}[n] for n in numbers])


class InstructionReader:
    def __init__(self, lines: Lines, file: str, dialect: Dialect) -> None:
        self.lines = lines
        self.file = file
        self.dialect = dialect
        self.values: dict[str, Instruction] = {}
        self.debug_names = DebugNames()
        self.number = 0  # of the line that is being read
        self.unknown_flags: list[int] = []  # the lines that have any
        self.least_flags = reduce(or_, dialect.preserved.values())
        self._shader_flags = cache(self._shader_flags_for)

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}:{self.number + 1}: {message}")

    def text_of(self, number: int) -> str:
        text = self.lines[number].strip()
        return PASS_FLAGS.sub("", text) if "pass_flags" in text else text

    def names_in(self, text: str) -> list[str]:
        found = REFERENCES[self.dialect.prefix].findall(self.debug_names.removed_from(text))
        return [name for name in found if name]

    def lookup(self, names: list[str]) -> list[Instruction]:
        try:
            return [self.values[name] for name in names]
        except KeyError as error:
            raise self.error(f"{error.args[0]} is used but not defined") from None

    def alu_operands(
        self, opcode: Opcode, size: int, lanes: int, uses: list[re.Match[str]]
    ) -> list[Instruction]:
        """Empty if the instruction has to stay opaque."""
        return self.lookup([use[1] for use in uses])

    def opaque(self, op: str, size: int, lanes: int, name: str, text: str) -> Instruction:
        operands = self.lookup(self.names_in(text))
        return Instruction(op, size, lanes, operands, (), 0, Line(self.number, name, tuple(operands)))

    def definition(self, match: re.Match[str]) -> Instruction:
        """A phi gets no operands yet."""
        old_lanes, old_size, new_size, new_lanes, name, debug_name, op, exact_mark, wraps = match.groups()
        size, lanes = int(new_size or old_size), int(new_lanes or old_lanes or 1)
        if size not in (1, 8, 16, 32, 64) or not 0 < lanes <= MAX_LANES:
            raise self.error(f"NIR has no value of {lanes} x {size} bits")
        if name in self.values:
            raise self.error(f"{name} is defined twice")
        if op == "ffma" and not self.dialect.promises_fusion:
            op = "ffma_weak"
        rest = match.string[match.end() :]
        instruction = None
        if op in OPCODES:
            operands, _, comment = self.debug_names.removed_from(rest).partition(" // ")
            flags = _written_flags(exact_mark, wraps, comment)
            if flags is None:
                self.unknown_flags.append(self.number)
            else:
                instruction = self._arithmetic(op, size, lanes, name, operands.rstrip(), flags)
        elif op == "load_const":
            instruction = self._constant(size, lanes, name, rest)
        elif op in ("phi", "undefined"):
            instruction = Instruction(PHI if op == "phi" else UNDEFINED, size, lanes, [])
            instruction.origin = Line(self.number, name)
        if instruction is None:
            kind = OPAQUE_ALU if op and not _NOT_ARITHMETIC.fullmatch(op) else OPAQUE
            instruction = self.opaque(kind, size, lanes, name, match.string.partition("=")[2])
        if debug_name:
            self.debug_names[name] = debug_name
        self.values[name] = instruction
        return instruction

    def _constant(self, size: int, lanes: int, name: str, text: str) -> Instruction:
        value = lanes_in(text, size)
        if len(value) != lanes or max(value) >> size:
            raise self.error(f"load_const needs {lanes} hexadecimal or boolean value(s) of {size} bits")
        return constant(size, value, Line(self.number, name))

    def _arithmetic(
        self, op: str, size: int, lanes: int, name: str, text: str, flags: int
    ) -> Instruction | None:
        """None if an operand is a register or has a modifier."""
        uses, position = [], 0
        while position < len(text):
            use = OPERAND.match(text, position)
            if use is None:
                return None
            uses.append(use)
            position = use.end()
        operands = self.alu_operands(OPCODES[op], size, lanes, uses)
        if len(operands) < len(uses):
            return None
        pairs = zip(operands, uses, strict=True)
        swizzles = tuple([swizzle_of(use[3]) if use[3] else IDENTITY[x.lanes] for x, use in pairs])
        if self.least_flags and operands:
            flags |= self._shader_flags(OPCODES[op], size, operands[0].size)
        origin = Line(self.number, name, tuple(operands), swizzles)
        return Instruction(op, size, lanes, operands, swizzles, flags, origin)

    def _shader_flags_for(self, opcode: Opcode, *sizes: int) -> int:
        float_sizes = {size for given in sizes for size in opcode.float_sizes(given)}
        return reduce(or_, (self.dialect.preserved.get(size, 0) for size in float_sizes), 0)
