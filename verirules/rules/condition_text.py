"""A condition's C, as a tree has it."""

from dataclasses import dataclass, field
from functools import cached_property

from ..c.definitions import Definition
from ..c.tokens import fingerprint


@dataclass(frozen=True)
class ConditionText:
    """It holds text only, so that it can be sent to another process."""

    name: str
    definitions: tuple[Definition, ...] = ()  # of the function and of all that it needs
    is_known: bool = False  # all are texts of this release, for which the model was made
    was_known: bool = False  # all are texts of some release
    absence: str | None = None  # that the tree has no such function, in words
    cache: bool = field(default=True, compare=False)  # its comparison with the model may be kept

    @cached_property
    def digest(self) -> str:
        return fingerprint([self.name, str(self.absence), *(x.fingerprint for x in self.definitions)], ())
