"""An opcode's C, as a tree has it."""

from dataclasses import dataclass
from functools import cached_property

from ..c.definitions import Definition
from ..c.float_library import CONVERSIONS
from ..c.tokens import Tokens, declarations, fingerprint, outer_names, tokenize, without_comments

DESTINATION_TYPE = "nir_destination_t"  # stands for the type that some bodies are formatted with
# Helpers that work bit by bit. Where their text is known, the float operation that they do stands in.
WITH_STAND_INS = frozenset({*CONVERSIONS, "constant_denorm_flush_to_zero"})


@dataclass(frozen=True)
class OpcodeText:
    """An opcode as a tree defines it. It holds text only, so that it can be sent to another process."""

    name: str
    signature: str
    body: str
    commutative: bool = False
    helpers: tuple[Definition, ...] = ()

    @cached_property
    def statements(self) -> Tokens:
        tokens = tokenize(without_comments(self.body))
        if "dst" not in self.body:
            has_lanes = self.signature.endswith("]")
            tokens = tokenize("dst.x = dst.y = dst.z = dst.w =" if has_lanes else "dst =") + tokens
        return ("{", *tokens, ";", "}")

    @cached_property
    def _locals(self) -> list[str]:
        return list(declarations(self.statements))

    @property
    def uses(self) -> list[str]:
        return outer_names(self.statements, self._locals)

    @cached_property
    def fingerprint(self) -> str:
        """Of the opcode's own text, without its helpers."""
        return fingerprint(
            (f"{self.name}: {self.signature} {self.commutative}", *self.statements), self._locals
        )

    @property
    def digest(self) -> str:
        return fingerprint([self.fingerprint, *(helper.fingerprint for helper in self.helpers)], ())
