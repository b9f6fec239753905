"""Values that are not numbers. Each knows what C may do with it; anything else has no model."""

from collections.abc import Mapping
from dataclasses import dataclass

from .values import CValue, NoModel


class Handle:
    """A structure or a pointer to one. `.` and `->` are not told apart."""

    least_width = 32  # of an integer variable that can hold it

    def member(self, name: str) -> "Value":
        raise NoModel(f"the field {name}")

    def element(self, index: "Value") -> "Value":
        raise NoModel("this array index")


Value = CValue | Handle


@dataclass
class Fields(Handle):
    known: Mapping[str, Value]

    def member(self, name: str) -> Value:
        return self.known[name] if name in self.known else super().member(name)


def number(value: Value) -> CValue:
    if not isinstance(value, CValue):
        raise NoModel("arithmetic on a pointer or a structure")
    return value


def fixed(value: Value, what: str) -> int:
    """An integer that does not depend on the inputs."""
    value = number(value)
    if value.term.value is None or value.base == "float" or value.undefined.value != 0:
        raise NoModel(f"{what} that is not a constant")
    return value.term.value
