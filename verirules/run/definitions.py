"""A worker's job for `verirules opcodes`: comparing one of a tree's definitions with its model."""

from collections.abc import Callable, Collection
from dataclasses import astuple, dataclass
from typing import Any, Literal

from ..c.values import NoModel
from ..opcodes.difference import Difference
from ..opcodes.forms import model_for
from ..opcodes.releases import Release
from ..opcodes.text import OpcodeText
from ..remembered import remembered

# "new": it is read, and there is no model to compare it with. "unknown": the solvers ran out of time.
Status = Literal["equal", "different", "new", "unread", "unknown"]
STATUSES: tuple[Status, ...] = ("equal", "different", "new", "unread", "unknown")


@dataclass(frozen=True)
class DefinitionResult:
    name: str
    status: Status
    reason: str | None = None  # for one that is unread: the construct
    differences: tuple[Difference, ...] = ()

    @property
    def is_unexplained(self) -> bool:
        """Whether it differs other than by a known fault of the constant folder."""
        return any(difference.fault is None for difference in self.differences)


def _compared_opcode(text: OpcodeText, release: Release, timeout: float) -> list[Any]:
    from ..opcodes.equivalence import compare_in_full  # only workers pay for NumPy and the solvers
    from ..opcodes.reading import read_opcode

    try:
        read_opcode(text)
    except NoModel as error:
        return ["unread", str(error), []]
    if (model := model_for(text.name, text.signature)) is None:
        return ["new", None, []]
    differences, is_complete = compare_in_full(text, model, release, timeout)
    status = "unknown" if not is_complete else "different" if differences else "equal"
    return [status, None, [[list(x) if isinstance(x, tuple) else x for x in astuple(d)] for d in differences]]


def _result(name: str, answer: list[Any]) -> DefinitionResult:
    status, reason, rows = answer
    differences = (Difference(size, mode, tuple(inputs), *rest) for size, mode, inputs, *rest in rows)
    return DefinitionResult(name, status, reason, tuple(differences))


def check_opcode(
    name: str,
    text: OpcodeText | None,
    release: Release,
    timeout: float,
    cache: bool,
    abandoned: Collection[int],
    starting: Callable[[int], None],
) -> DefinitionResult:
    if text is None:
        return DefinitionResult(name, "unread", "a declaration without C")
    if abandoned:
        return DefinitionResult(name, "unknown")
    starting(0)
    question = "opcode in full", text.digest, release.name, release.named, timeout
    return _result(name, remembered(question, lambda: _compared_opcode(text, release, timeout), cache))
