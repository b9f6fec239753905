"""Which meaning an opcode has, when a tree's text for it is not one that its model was made for."""

from typing import NamedTuple

from ..c.values import NoModel
from .equivalence import commutes, compare
from .faults import in_c_arithmetic
from .opcode import Opcode
from .reading import read_opcode
from .releases import Release
from .text import OpcodeText

_SECONDS = 10.0  # for one size and mode


class Ruling(NamedTuple):
    model_holds: bool = False
    unread: str | None = None  # the construct that could not be read
    change: str | None = None  # how the tree's meaning differs from the model
    commutes: bool = True  # if the tree says that it does


def judge(text: OpcodeText, model: Opcode | None, release: Release) -> Ruling:
    try:
        tree = read_opcode(text)
    except NoModel as error:
        return Ruling(unread=str(error))
    shapes = [(kind.size, kind.lanes) for kind in tree.inputs[:2]]
    if text.commutative and (len(shapes) < 2 or shapes[0] != shapes[1]):
        return Ruling(unread="a commutative opcode whose first two operands have different sizes")
    change = None
    if model is not None:
        found = compare(read_opcode(text, wraps=True), model, release, _SECONDS)
        if found.model_holds and (model.commutative or not text.commutative):
            return Ruling(model_holds=True)
        if found.unexplained:
            change = found.unexplained.describe(text.name)
        elif found.model_holds:
            change = "the tree lets the matcher swap its first two operands"
        else:
            change = "no input was found that shows it, but it is not proved equal to the model"
    return Ruling(change=change, commutes=not text.commutative or commutes(tree, release, _SECONDS))


def against_extension(
    text: OpcodeText, extension: Opcode, model: Opcode | None, release: Release
) -> str | None:
    """An input on which the two differ. If `model` is given, it stands for the text."""
    try:
        tree = model or read_opcode(text, wraps=True)
    except NoModel:
        return None
    found = compare(tree, extension, release, _SECONDS, in_c_arithmetic(extension)).unexplained
    return found.describe(text.name, "the extension") if found else None
