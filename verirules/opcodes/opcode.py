"""An opcode's signature and meaning, and how a meaning is applied to lanes of terms."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeVar

from ..terms.graph import FALSE, Term
from .context import Context

# The guarantees that an instruction can give up, named as rules name them.
NSZ, NNAN, NINF, INEXACT = "nsz", "nnan", "ninf", "~"
EVERY_FLAG = frozenset({NSZ, NNAN, NINF, INEXACT})
FLOAT_FLAGS = (NSZ, NNAN, NINF)
CONTRACT = "contract"  # a part of INEXACT, which the same opcodes carry
SPECIAL_VALUES = frozenset({NNAN, NINF})

Part = TypeVar("Part")


class Type(NamedTuple):
    base: str  # int, uint, float or bool
    size: int  # 0: the instruction's size
    lanes: int  # 0: one for each lane of the result

    @property
    def is_float(self) -> bool:
        return self.base == "float"

    def __str__(self) -> str:
        return f"{self.base}{self.size or ''}" + (f"[{self.lanes}]" if self.lanes else "")


@dataclass(frozen=True, eq=False, slots=True)
class Opcode:
    name: str
    inputs: tuple[Type, ...]
    output: Type
    # Takes a Context and one term for each operand, or a list of terms for an operand of several lanes.
    meaning: Callable[..., Term | list[Term]]
    carries: frozenset[str]
    commutative: bool = False  # in the first two operands
    sizes: tuple[int, ...] | None = None  # where NIR allows fewer than the types do
    # For a select: the truth of its first operand, which picks the second over the third.
    selector: Callable[[Term], Term] | None = None
    moves: bool = False  # each lane of the result is a lane of an operand, unchanged
    logic: bool = False  # boolean logic is written with it
    sees_zero_sign: bool = False  # a zero operand's sign can change more than a zero result's sign
    sees_nan_sign: tuple[int, ...] = ()  # float operands that it reads as bits, unflushed
    boolean_operands: tuple[int, ...] = ()  # of an integer type, but documented as 0 or all ones
    hidden_floats: tuple[int, ...] = ()  # sizes of floats that it carries inside integers
    converts: bool = False
    unnarrowed: str | None = None  # for a mediump conversion: the opcode that is left if narrowing is dropped

    @property
    def signature(self) -> str:
        return f"{', '.join(map(str, self.inputs))} -> {self.output}"

    def float_sizes(self, size: int) -> set[int]:
        """The float sizes whose modes bear on an instruction of the given size."""
        return {kind.size or size for kind in (*self.inputs, self.output) if kind.is_float} | {
            *self.hidden_floats
        }

    def reads_boolean(self, index: int) -> bool:
        return self.inputs[index].base == "bool" or index in self.boolean_operands

    def orders(self, operands: Sequence[Part]) -> list[Sequence[Part]]:
        """Each order in which the operands give the same result."""
        return [operands, [operands[1], operands[0], *operands[2:]]] if self.commutative else [operands]

    def arms(self, operands: Sequence[Part]) -> Sequence[Part]:
        """All operands but a select's condition."""
        return operands[1:] if self.selector else operands

    def apply(self, o: Context, operands: Sequence[Sequence[Term]]) -> tuple[list[Term], Term]:
        """One result (one lane, or all lanes of a fixed-width result) and when it is poison."""
        arguments: list[Term | list[Term]] = []
        for index, (kind, lanes) in enumerate(zip(self.inputs, operands, strict=True)):
            is_number = kind.is_float and index not in self.sees_nan_sign
            read = [o.flush(lane) for lane in lanes] if is_number else list(lanes)
            arguments.append(read if kind.lanes > 1 else read[0])
        o.poison = FALSE
        result = self.meaning(o, *arguments)
        results = result if isinstance(result, list) else [result]
        return [o.flush(lane) for lane in results] if self.output.is_float else results, o.poison


@cache
def _parse_type(text: str) -> Type:
    match = re.fullmatch(r"(int|uint|float|bool)(\d*)(?:\[(\d+)\])?", text.strip())
    if match is None:
        raise ValueError(f"{text.strip()!r} is not a type such as float, uint32 or int16[2]")
    return Type(match[1], int(match[2] or 0), int(match[3] or 0))


def parse_signature(signature: str) -> tuple[tuple[Type, ...], Type]:
    """A signature reads like "float[3], float[3] -> float[1]"."""
    operands, arrow, result = signature.partition("->")
    if not arrow:
        raise ValueError(f"{signature!r} is not a signature such as 'uint, uint32 -> uint'")
    return tuple(map(_parse_type, operands.split(","))), _parse_type(result)


def new_opcode(
    name: str, signature: str, meaning: Callable[..., Term | list[Term]], **properties: Any
) -> Opcode:
    inputs, output = parse_signature(signature)
    uses_floats = any(kind.is_float for kind in (*inputs, output))
    carries = frozenset(properties.pop("carries", EVERY_FLAG if uses_floats else ()))
    return Opcode(name, inputs, output, meaning, carries, **properties)


OPCODES: dict[str, Opcode] = {}


def define(name: str, signature: str, meaning: Callable[..., Term | list[Term]], **properties: Any) -> None:
    OPCODES[name] = new_opcode(name, signature, meaning, **properties)


def same(kind: str, count: int) -> str:
    """The signature of `count` operands and a result, all of one type."""
    return f"{', '.join([kind] * count)} -> {kind}"
