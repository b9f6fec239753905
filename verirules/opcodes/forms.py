"""What an opcode's name stands for in one release or tree, where that is not the entry in the table."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from ..errors import InputError
from .extensions import Extension
from .history import former_signature, why_absent, with_signature
from .opcode import OPCODES, Opcode
from .releases import Release
from .table import UNSIZED_CONVERSIONS, UnmodelledError
from .unmodelled import UNMODELLED


class Declaration(NamedTuple):
    """An opcode as a tree's nir_opcodes.py declares it."""

    signature: str
    carries: tuple[str, ...] | None = None  # None before opcodes listed their flags


@dataclass(frozen=True)
class Form:
    name: str
    declared: Declaration | None = None
    absence: str | None = None  # why no such opcode exists there
    extension: Extension | None = None


@cache
def opcode_of(form: Form) -> Opcode:
    name, declared = form.name, form.declared
    if form.absence:
        raise InputError(form.absence)
    if form.extension:
        opcode: Opcode | None = form.extension.opcodes[name]
    else:
        opcode = declared and (with_signature(name, declared.signature) or OPCODES.get(name))
    if opcode is None:
        raise UnmodelledError(f"opcode {name!r} has no model")
    if declared is None:
        return opcode
    if declared.signature != opcode.signature:
        raise UnmodelledError(
            f"the tree declares opcode {name!r} as {declared.signature}, but its model is {opcode.signature}"
        )
    return opcode if declared.carries is None else replace(opcode, carries=frozenset(declared.carries))


def form_in(name: str, release: Release, tree: dict[str, Declaration] | None) -> Form | None:
    """None if the table's entry applies. What a tree declares outranks what is known of its release."""
    sized = name + "32" * (name in UNSIZED_CONVERSIONS)
    if tree is not None and sized in tree:
        declared, opcode = tree[sized], OPCODES.get(sized)
        if opcode and (declared.carries is None or opcode.carries == {*declared.carries}):
            declared = Declaration(declared.signature)
        as_modelled = opcode and declared == Declaration(opcode.signature)
        return None if as_modelled or sized != name else Form(name, declared)
    if sized not in OPCODES and sized not in UNMODELLED:
        return None
    if reason := why_absent(sized, release):
        return Form(name, absence=f"Mesa {release.name} has no opcode {name!r}: {reason}")
    if tree is not None:
        return Form(name, absence=f"this tree declares no opcode {name!r}")
    signature = former_signature(name, release)
    return Form(name, Declaration(signature)) if signature else None
