"""The answer to "is this one-bit term always true?"."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from ..terms.evaluate import value_of
from ..terms.graph import Term
from ..terms.walk import variables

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


def falsifies(model: Model, goal: Term) -> bool:
    return not value_of(goal, {variable: model.get(variable.param, 0) for variable in variables(goal)})
