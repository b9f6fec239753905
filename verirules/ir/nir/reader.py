"""Reading the body of one `impl`. Every line becomes an instruction, so that it can be written back."""

import re
from functools import cache, lru_cache, reduce
from operator import or_
from typing import NamedTuple

from ...errors import InputError
from ...opcodes.opcode import Opcode
from ...opcodes.table import OPCODES
from ..dominance import order_blocks
from ..flags import EXACT, GUARANTEES, NO_SIGNED_WRAP, NO_TRANSFORM, NO_UNSIGNED_WRAP
from ..program import (
    BRANCH,
    IDENTITY,
    MAX_LANES,
    OPAQUE,
    OPAQUE_ALU,
    PHI,
    UNDEFINED,
    Block,
    Function,
    Instruction,
    Swizzle,
    constant,
)
from .dialect import PRESERVE_NAMES, Dialect
from .structure import Structure, StructureError

# Quoted text is matched so that it is skipped. After a constant's name comes its value in brackets.
_INLINE_VALUE = r" \((?:[-+]?(?:\d|inf|nan)|true|false)[^()]{0,500}\)"
REFERENCE = re.compile(rf'"[^"]*"|((?:%|\bssa_)\d+)(?:{_INLINE_VALUE})?')
PHI_SOURCE = re.compile(r"\b(b\d+|block_\d+): ((?:%|ssa_)\d+)")
_DEFINITION = re.compile(
    r"(?:vec(\d\d?) +(\d\d?) +(?:con |div )?|(?:con |div )?(\d\d?)(?:x(\d\d?))? +)"
    r"((?:%|ssa_)\d{1,9})(\.\S+)? += +"
    r"(?:([a-z]\w*)(!?)((?:\.n[su]w)*)(?: +|$))?"
)
_OPERAND = re.compile(rf"((?:%|ssa_)\d+)(?:{_INLINE_VALUE})?(?:\.([a-pw-z]{{1,16}}))?(?:, *|$)")
_BLOCK = re.compile(r"(?:con |div )?block (\w+):")
_KEYWORD = re.compile(
    r"(?:con |div )?(if(?= )|loop\b|\} else|\} continue|\}$|(?:break|continue|return|halt|abort)$)"
)
_NUMBER = re.compile(r"(?:^|, )(0x[0-9a-fA-F]{1,16}\b|true|false)")
_NOT_ARITHMETIC = re.compile(r"intrinsic|deref_\w+|tex|tx\w+|tg4|lod|parallel_copy")
_LANE_OF = {letter: lane for names in ("xyzw", "abcdefghijklmnop") for lane, letter in enumerate(names)}


class Line(NamedTuple):
    """The origin of an instruction. The operands and swizzles are those that the text has."""

    number: int
    name: str = ""
    operands: tuple[Instruction, ...] = ()
    swizzles: tuple[Swizzle, ...] = ()


@lru_cache(maxsize=4096)
def _swizzle(letters: str) -> Swizzle:
    return tuple(_LANE_OF[letter] for letter in letters)


@lru_cache(maxsize=256)
def _written_flags(exact_mark: str, wraps: str, comment: str) -> int:
    words = set(re.split("[ ,:]+", comment))
    # Only the first of the three exactness bits is printed. Before 26.1, `!` also protected special values.
    return (
        (GUARANTEES if exact_mark else 0)
        | (EXACT if words & {"exact", "no-contract"} else 0)
        | (NO_TRANSFORM if words & {"no-reassoc", "no-transform"} else 0)
        | sum(flag for name, flag in PRESERVE_NAMES.items() if name in words)
        | (NO_SIGNED_WRAP if ".nsw" in wraps else 0)
        | (NO_UNSIGNED_WRAP if ".nuw" in wraps else 0)
    )


class FunctionReader:
    def __init__(self, lines: list[str], file: str, dialect: Dialect) -> None:
        self.lines = lines
        self.file = file
        self.dialect = dialect
        self.structure = Structure()
        self.values: dict[str, Instruction] = {}
        self.phis: list[Instruction] = []
        self.number = 0
        self._least_flags = reduce(or_, dialect.preserved.values())
        self._shader_flags = cache(self._shader_flags_for)

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}:{self.number + 1}: {message}")

    def read(self, name: str, start: int, limit: int) -> tuple[Function, int]:
        """The function whose body starts at line `start`, and the line of its closing brace."""
        block = self.structure.start_block("")  # holds the declarations
        for self.number in range(start, limit):
            text = self.lines[self.number].strip()
            if definition := _DEFINITION.match(text):
                block.append(self._definition(definition, text))
            elif text == "}" and not self.structure.depth:
                break
            elif text:
                if header := _BLOCK.match(text):
                    block = self.structure.start_block(header[1])
                elif keyword := _KEYWORD.match(text):
                    try:
                        self.structure.follow(keyword[1])
                    except StructureError as error:
                        raise self.error(str(error)) from None
                op = BRANCH if text.startswith("if ") else OPAQUE
                block.append(self._opaque(op, 0, 0, "", "" if text.startswith("decl_") else text))
        else:
            self.number = next(at for at in reversed(range(limit)) if self.lines[at])
            raise self.error(f"impl {name} is not closed; the dump is cut short")
        end = self.number
        for phi in self.phis:
            self._connect(phi)
        function = Function(
            name, self.structure.blocks, self.dialect.controls, self.dialect, self._least_flags
        )
        order_blocks(function)
        return function, end

    def _lookup(self, names: list[str]) -> list[Instruction]:
        try:
            return [self.values[name] for name in names]
        except KeyError as error:
            raise self.error(f"{error.args[0]} is used but not defined") from None

    def _opaque(self, op: str, size: int, lanes: int, name: str, text: str) -> Instruction:
        operands = self._lookup([found for found in REFERENCE.findall(text) if found])
        return Instruction(op, size, lanes, operands, (), 0, Line(self.number, name, tuple(operands)))

    def _definition(self, match: re.Match[str], text: str) -> Instruction:
        old_lanes, old_size, new_size, new_lanes, name, debug_name, op, exact_mark, wraps = match.groups()
        size, lanes = int(new_size or old_size), int(new_lanes or old_lanes or 1)
        if size not in (1, 8, 16, 32, 64) or not 0 < lanes <= MAX_LANES:
            raise self.error(f"NIR has no value of {lanes} x {size} bits")
        if name in self.values:
            raise self.error(f"{name} is defined twice")
        if debug_name:
            raise self.error("a dump with debug names cannot be read: they look like swizzles")
        if op == "ffma" and not self.dialect.promises_fusion:
            op = "ffma_weak"
        rest = text[match.end() :]
        instruction = None
        if op in OPCODES:
            operands, _, comment = rest.partition(" // ")
            flags = _written_flags(exact_mark, wraps, comment)
            instruction = self._arithmetic(op, size, lanes, name, operands.rstrip(), flags)
        elif op == "load_const":
            instruction = self._constant(size, lanes, name, rest)
        elif op in ("phi", "undefined"):
            instruction = Instruction(PHI if op == "phi" else UNDEFINED, size, lanes, [])
            instruction.origin = Line(self.number, name)
            self.phis += [instruction] * (op == "phi")
        if instruction is None:
            kind = OPAQUE_ALU if op and not _NOT_ARITHMETIC.fullmatch(op) else OPAQUE
            instruction = self._opaque(kind, size, lanes, name, text[match.end(5) :])
        self.values[name] = instruction
        return instruction

    def _constant(self, size: int, lanes: int, name: str, text: str) -> Instruction:
        numbers = _NUMBER.findall(text[1:].partition(")")[0])
        value = tuple(
            [{"true": (1 << size) - 1, "false": 0}[n] if n[0] != "0" else int(n, 16) for n in numbers]
        )
        if len(value) != lanes or max(value) >> size:
            raise self.error(f"load_const needs {lanes} hexadecimal or boolean value(s) of {size} bits")
        return constant(size, value, Line(self.number, name))

    def _arithmetic(
        self, op: str, size: int, lanes: int, name: str, text: str, flags: int
    ) -> Instruction | None:
        """None if an operand is a register or has a modifier."""
        names, letters, position = [], [], 0
        while position < len(text):
            match = _OPERAND.match(text, position)
            if match is None:
                return None
            names.append(match[1])
            letters.append(match[2])
            position = match.end()
        operands = self._lookup(names)
        swizzles = tuple(
            [_swizzle(s) if s else IDENTITY[x.lanes] for x, s in zip(operands, letters, strict=True)]
        )
        if self._least_flags and operands:
            flags |= self._shader_flags(OPCODES[op], size, operands[0].size)
        origin = Line(self.number, name, tuple(operands), swizzles)
        return Instruction(op, size, lanes, operands, swizzles, flags, origin)

    def _shader_flags_for(self, opcode: Opcode, *sizes: int) -> int:
        float_sizes = {size for given in sizes for size in opcode.float_sizes(given)}
        return reduce(or_, (self.dialect.preserved.get(size, 0) for size in float_sizes), 0)

    def _connect(self, phi: Instruction) -> None:
        assert isinstance(phi.block, Block)
        self.number = phi.origin.number
        sources = PHI_SOURCE.findall(self.lines[self.number])
        given, expected = dict(sources), [source.name for source in phi.block.predecessors]
        if sorted(source for source, _ in sources) != sorted(expected):
            raise self.error(f"this phi needs one operand for each of {', '.join(expected) or 'no blocks'}")
        phi.set_operands(self._lookup([given[source] for source in expected]))
        phi.origin = phi.origin._replace(operands=tuple(phi.operands))
