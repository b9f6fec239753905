"""A condition's C, as a tree has it."""

from dataclasses import dataclass, field
from functools import cached_property

from ..c.definitions import Definition
from ..c.tokens import fingerprint, split_at_commas

_INSTRUCTION_AT = {1: 0, 5: 1}  # a test of an operand takes the search's state first


def parameter_count(function: Definition) -> int | None:
    """1 for a condition on an instruction, 5 for one on an operand, None for any other definition."""
    if function.kind != "function" or function.tokens[0] != "bool":
        return None
    parameters = split_at_commas(function.tokens[3 : function.tokens.index("{") - 1])
    at = _INSTRUCTION_AT.get(len(parameters))
    return len(parameters) if at is not None and "nir_alu_instr" in parameters[at] else None


@dataclass(frozen=True)
class ConditionText:
    """It holds text only, so that it can be sent to another process."""

    name: str
    definitions: tuple[Definition, ...] = ()  # of the function and of all that it needs
    is_known: bool = False  # all are texts of this release, for which the model was made
    was_known: bool = False  # all are texts of some release
    absence: str | None = None  # that the tree has no such function, in words
    cache: bool = field(default=True, compare=False)  # its comparison with the model may be kept

    @property
    def takes_an_operand(self) -> bool:
        return all(parameter_count(function) != 1 for function in self.definitions[:1])

    @cached_property
    def digest(self) -> str:
        return fingerprint([self.name, str(self.absence), *(x.fingerprint for x in self.definitions)], ())
