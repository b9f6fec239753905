"""The parts of one line of ACO text."""

import re
from typing import NamedTuple

HEADER = re.compile(r"\s*ACO shader stage:")
LABEL = re.compile(r"\s*BB(\d{1,9})\s*")
PREDECESSORS = re.compile(r"\s*/\* logical preds:([^/]*)/ linear preds:([^/]*)/ kind:.*\*/\s*")
TEMPORARY = re.compile(r"%(\d+)(?::(\w+))?")
# A use of a temporary, with marks such as (is16bit) before it and a fixed register after it.
OPERAND = re.compile(r"(?:\((?:is16bit|is24bit|kill|late[kK]ill)\))*%(\d{1,9})(?::(\w+))?")
# The marks of a definition that say nothing against changing a scalar instruction, unlike (noCSE).
HARMLESS_MARKS = re.compile(
    r"(?:\((?:nuw|kill|precise|no-contract|no-reassoc|(?:Sz)?(?:Inf)?(?:NaN)?Preserve)\))*"
)
EXEC_HIGH = ("exec_hi", "s[127]")  # Mesa 22 has no name for it
EXEC_REGISTERS = ("exec", "exec_lo", *EXEC_HIGH)
SIZES = {"s1": 32, "s2": 64}  # of the register classes whose values are followed

_DEFINITION = re.compile(r"(l?[sv]\d+b?):\s*((?:\([\w-]+\))*)%(\d{1,9})(?::([\w\[\]:-]+))?")
_OPERATION = re.compile(r"([a-z][a-z0-9]*_\w+|exp)(?:\s+(.*))?")
# A long p_parallelcopy has a line for each copy, without an opcode.
_COPIED = re.compile(r"[-(%\d]\S*|l?[sv]\d+b?:\s*undef")
_INTEGER = re.compile(r"-?\d{1,2}|0x[0-9a-f]{1,8}")
_INLINE = range(-16, 65)


class AcoDefinition(NamedTuple):
    register_class: str
    marks: str
    number: int  # of the temporary; 0 if only the register is written
    register: str | None

    def __str__(self) -> str:
        fixed = f":{self.register}" if self.register else ""
        return f" {self.register_class}: {self.marks}%{self.number}{fixed}"


class AcoStatement(NamedTuple):
    definitions: list[AcoDefinition]
    op: str
    rest: str  # operands, then modifiers

    @property
    def operands(self) -> list[str]:
        """The last one includes any modifiers."""
        return [part.strip() for part in self.rest.split(",")] if self.rest else []


def parse_statement(line: str) -> AcoStatement:
    """Raises ValueError with the reason if the line is not an instruction."""
    if line.lstrip().startswith("//"):
        return AcoStatement([], "p_debug_info", "")
    left, _, right = line.strip().rpartition(" = ")
    definitions = []
    for text in left.split(",") if left else ():
        if not (found := _DEFINITION.fullmatch(text.strip())):
            raise ValueError(f"{text.strip()[:40]!r} is not a definition such as 's1: %5'")
        definitions.append(AcoDefinition(found[1], found[2], int(found[3]), found[4]))
    if len(definitions) == 1 and _COPIED.fullmatch(right.strip()):
        return AcoStatement(definitions, "", right.strip())
    if not (found := _OPERATION.fullmatch(right.strip())):
        raise ValueError(f"{right.strip()[:40]!r} is not an ACO instruction")
    return AcoStatement(definitions, found[1], found[2] or "")


def parse_constant(text: str, size: int) -> int | None:
    """None for floats, and for a 64-bit literal with bit 31 set: the text hides how it is extended."""
    if not _INTEGER.fullmatch(text):
        return None
    number = int(text, 16 if "x" in text else 10)
    return None if size == 64 and number >> 31 > 0 else number % (1 << size)


def inline_constant(bits: int, size: int) -> str | None:
    """None if the constant takes up the one literal that an instruction may have."""
    signed = bits - (bits >> (size - 1) << size)
    return str(signed) if signed in _INLINE else None


def word(bits: int) -> str:
    return inline_constant(bits, 32) or f"{bits:#x}"
