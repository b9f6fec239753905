"""The answer to "is this one-bit term always true?"."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

# Variable names and their bits. A variable that is missing is zero.
Model = Mapping[str, int]


class Outcome(NamedTuple):
    status: Literal["proved", "refuted", "unknown"]
    method: str = ""
    model: Model = MappingProxyType({})

    @property
    def proved(self) -> bool:
        return self.status == "proved"

    @property
    def refuted(self) -> bool:
        return self.status == "refuted"

    @property
    def decided(self) -> bool:
        return self.status != "unknown"


UNKNOWN = Outcome("unknown")
