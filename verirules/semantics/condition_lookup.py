"""Which meaning the name of a condition has in a rule: the model's, the tree's, or an extension's."""

from functools import cache
from typing import Any, NamedTuple

from ..c.values import NoModel
from ..errors import InputError
from ..opcodes.extensions import Extension
from ..opcodes.releases import Release
from ..remembered import remembered
from ..rules.condition_text import ConditionText
from ..rules.pattern import Constant, Node, Rule, Variable
from .conditions import CONDITIONS, NO_CONDITION, Condition


class ConditionRuling(NamedTuple):
    """Of a text that the model was not made for."""

    model_holds: bool = False
    unread: str | None = None  # the construct that could not be read
    change: str | None = None  # how the tree's meaning differs from the model


def _judged(text: ConditionText, release: Release) -> list[Any]:
    # These need the solvers, which a known text never does.
    from .condition_comparison import UndecidedError, difference_from_model
    from .read_conditions import read_condition
    from .use_conditions import require_guarantee

    model = CONDITIONS.get(text.name)
    try:
        if not text.takes_an_operand:
            require_guarantee(text, model)
            return list(ConditionRuling(model_holds=True))
        tree = read_condition(text, release)
        if model is None or not model.on_variable:
            return list(ConditionRuling())
        found = difference_from_model(tree, model)
    except NoModel as error:
        return list(ConditionRuling(model_holds=text.was_known and model is not None, unread=str(error)))
    except UndecidedError:
        return list(
            ConditionRuling(
                change="no input was found that shows it, but it is not proved equal to the model"
            )
        )
    if found is not None:
        return list(ConditionRuling(change=found.describe(text.name)))
    # A range lets through what its instruction need not preserve, and a proof has to know that.
    return list(ConditionRuling(model_holds=model.is_range or not tree.is_range))


@cache
def standing_of(text: ConditionText, release: Release) -> ConditionRuling:
    if text.is_known:
        return ConditionRuling(model_holds=True)
    if text.absence:
        return ConditionRuling()
    question = "condition", text.digest, text.was_known, release.name, release.named
    return ConditionRuling(*remembered(question, lambda: _judged(text, release), text.cache))


@cache
def from_tree(text: ConditionText, release: Release) -> Condition | None:
    standing = standing_of(text, release)
    if standing.model_holds:
        return CONDITIONS.get(text.name)
    if text.absence or standing.unread:
        return None
    from .read_conditions import read_condition

    return read_condition(text, release).as_condition()


@cache
def _from_extension(name: str, extension: Extension, on_variable: bool) -> Condition:
    own = extension.conditions[name]
    if own.test is None:
        return Condition(on_variable)
    return Condition(True, "meets your own definition", each_lane=lambda v, at: own.holds(v))


def condition_of(rule: Rule, node: Node) -> Condition | None:
    """What the condition written on a node of the rule means; None if that is not known."""
    if isinstance(node, Constant) or node.condition is None:
        return NO_CONDITION
    name, on_variable = node.condition, isinstance(node, Variable)
    if extension := dict(rule.own_conditions).get(name):
        found: Condition | None = _from_extension(name, extension, on_variable)
    elif text := rule.tree_condition(name):
        found = from_tree(text, rule.release)
    else:
        found = CONDITIONS.get(name)
    return found if found and found.on_variable == on_variable else None


@cache
def _clash(text: ConditionText, extension: Extension, release: Release) -> str | None:
    from .condition_comparison import UndecidedError, difference_from_extension
    from .read_conditions import read_condition

    try:
        own = _from_extension(text.name, extension, True)
        found = difference_from_extension(read_condition(text, release), own)
    except (NoModel, UndecidedError):
        return None
    return found.describe(text.name, "the extension") if found else None


def check_conditions(rule: Rule) -> None:
    """Raises InputError for a condition that the rule's tree lacks, or defines unlike an extension."""
    for text in rule.tree_conditions:
        extension = dict(rule.own_conditions).get(text.name)
        if text.absence and not extension:
            raise InputError(text.absence)
        if extension and not text.absence and (found := _clash(text, extension, rule.release)):
            raise InputError(
                f"{extension.name} and the tree both define condition {text.name!r}, and differ: {found}"
            )


def why_unread(rule: Rule) -> list[str]:
    """For each of the rule's conditions whose C has changed and cannot be read."""
    return [
        f"the tree's C for condition {text.name!r} is not read, because of {standing.unread}; "
        "give the condition a meaning with --extend"
        for text in rule.tree_conditions
        if (standing := standing_of(text, rule.release)).unread
        and not standing.model_holds
        and text.name not in dict(rule.own_conditions)
    ]


def deciding_texts(rule: Rule) -> list[ConditionText]:
    """The tree's texts that bear on the rule's verdict."""
    extended = dict(rule.own_conditions)
    return [
        x for x in rule.tree_conditions if x.name in extended or not standing_of(x, rule.release).model_holds
    ]
