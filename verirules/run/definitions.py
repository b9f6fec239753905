"""A worker's job for `verirules opcodes`: comparing one of a tree's definitions with its model."""

from collections.abc import Callable, Collection
from dataclasses import astuple, dataclass
from typing import Any, Literal, get_args

from ..c.values import NoModel
from ..opcodes.difference import OpcodeDifference
from ..opcodes.forms import model_for
from ..opcodes.releases import Release
from ..opcodes.text import OpcodeText
from ..remembered import remembered
from ..rules.condition_text import ConditionText
from ..semantics.conditions import CONDITIONS

# "new": it is read, and there is no model to compare it with. "known": a condition that is not read, and has
# the text that its model was made for. "unknown": the solvers ran out of time.
Status = Literal["equal", "known", "different", "new", "unread", "unknown"]
STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass(frozen=True)
class DefinitionResult:
    name: str
    status: Status
    reason: str | None = None  # for one that is unread: the construct
    differences: tuple[OpcodeDifference, ...] = ()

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
    return [status, None, list(map(_row, differences))]


def _compared_condition(text: ConditionText, release: Release) -> list[Any]:
    from ..semantics.condition_comparison import UndecidedError, difference_from_model
    from ..semantics.read_conditions import read_condition
    from ..semantics.use_conditions import require_guarantee

    model = CONDITIONS.get(text.name)
    try:
        if not text.takes_an_operand:
            require_guarantee(text, model)
            return ["equal", None, []]
        tree = read_condition(text, release)
        if model is None or not model.on_variable:
            return ["new", None, []]
        found = difference_from_model(tree, model)
    except NoModel as error:
        return ["known", None, []] if text.was_known else ["unread", str(error), []]
    except UndecidedError:
        return ["unknown", None, []]
    return ["different", None, [_row(found)]] if found else ["equal", None, []]


def _row(difference: OpcodeDifference) -> list[Any]:
    return [list(x) if isinstance(x, tuple) else x for x in astuple(difference)]


def _result(name: str, answer: list[Any]) -> DefinitionResult:
    status, reason, rows = answer
    differences = (OpcodeDifference(size, mode, tuple(inputs), *rest) for size, mode, inputs, *rest in rows)
    return DefinitionResult(name, status, reason, tuple(differences))


def check_condition(
    text: ConditionText,
    release: Release,
    cache: bool,
    abandoned: Collection[int],
    starting: Callable[[int], None],
) -> DefinitionResult:
    if abandoned:
        return DefinitionResult(text.name, "unknown")
    starting(0)
    question = "condition in full", text.digest, text.was_known, release.name, release.named
    return _result(text.name, remembered(question, lambda: _compared_condition(text, release), cache))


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
