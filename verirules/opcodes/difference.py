"""An input on which two meanings of an opcode or a condition disagree."""

from dataclasses import dataclass

from ..terms.formats import FORMATS
from .opcode import Type


@dataclass(frozen=True)
class OpcodeDifference:
    """Values are written as a report shows them."""

    size: int
    mode: str
    operands: tuple[str, ...]
    tree: str
    model: str
    fault: str | None = None  # the known fault of the constant folder that explains it

    def describe(self, name: str, other: str = "the model") -> str:
        where = f"{self.size} bits" if self.mode == "ieee" else f"{self.size} bits in {self.mode}"
        call = f"{name}({', '.join(self.operands)})"
        return f"at {where}, {call} is {self.tree} in the tree and {self.model} in {other}"


def shown(kind: Type, size: int, lanes: list[int] | None) -> str:
    if lanes is None:
        return "poison"
    width = kind.size or size
    parts = [repr(FORMATS[width].decode(bits)) if kind.is_float else f"{bits:#x}" for bits in lanes]
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"
