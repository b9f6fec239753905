"""What an opcode's name stands for in one release or tree, where that is not the entry in the table."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

from ..errors import InputError
from .extensions import Extension
from .history import former_signature, why_absent, with_signature
from .opcode import OPCODES, Opcode
from .releases import Release
from .table import UNSIZED_CONVERSIONS, UnmodelledError
from .text import OpcodeText
from .unmodelled import UNMODELLED


class Declaration(NamedTuple):
    """An opcode as a tree's nir_opcodes.py declares it."""

    signature: str
    carries: tuple[str, ...] | None = None  # None before opcodes listed their flags


@dataclass(frozen=True)
class Form:
    name: str
    declared: Declaration | None = None
    error: str | None = None  # why no rule can use it: no such opcode exists there, or two definitions clash
    extension: Extension | None = None
    # The tree's own definition, if the model does not stand for it.
    text: OpcodeText | None = None
    unread: str | None = None  # the construct in it that could not be read
    change: str | None = None  # how it differs from the model
    order_matters: bool = False  # the matcher swaps its first two operands, and they may not commute
    sized: tuple["Form", ...] = ()  # of an unsized conversion: the forms of those that it stands for

    @cached_property
    def key(self) -> tuple[object, ...]:
        """All that bears on a verdict."""
        sources = [source and source.digest for source in (self.extension, self.text)]
        return self.declared, self.error, *sources, self.order_matters, [(x.name, x.key) for x in self.sized]


def model_for(name: str, signature: str) -> Opcode | None:
    opcode = with_signature(name, signature)
    return opcode if opcode and opcode.signature == signature else None


def _meaning(form: Form) -> Opcode | None:
    if form.extension:
        return form.extension.opcodes[form.name]
    if form.unread:
        raise UnmodelledError(
            f"the tree's C for opcode {form.name!r} is not read, because of {form.unread}; "
            "give the opcode a meaning with --extend"
        )
    if form.text is None:
        former = with_signature(form.name, form.declared.signature) if form.declared else None
        return former or OPCODES.get(form.name)
    from .reading import read_opcode  # a tree without changes never needs the interpreter

    opcode = read_opcode(form.text)
    if model := model_for(form.name, opcode.signature):
        # These come from NIR's validator and documentation, and the C does not show them.
        kept = ("sizes", "converts", "unnarrowed", "boolean_operands")
        return replace(opcode, **{name: getattr(model, name) for name in kept})
    return opcode


@cache
def opcode_of(form: Form) -> Opcode:
    name, declared = form.name, form.declared
    if form.error:
        raise InputError(form.error)
    if name in UNSIZED_CONVERSIONS and not form.extension:
        return sized_opcode(form, 32)
    if (opcode := _meaning(form)) is None:
        raise UnmodelledError(f"opcode {name!r} has no model")
    if declared is None:
        return opcode
    if declared.signature != opcode.signature:
        raise UnmodelledError(
            f"the tree declares opcode {name!r} as {declared.signature}, but its model is {opcode.signature}"
        )
    return opcode if declared.carries is None else replace(opcode, carries=frozenset(declared.carries))


def sized_opcode(conversion: Form, size: int) -> Opcode:
    """What an unsized conversion stands for at one size. If any size has no meaning, the error says so."""
    own = {form.name: opcode_of(form) for form in conversion.sized}
    name = f"{conversion.name}{size}"
    return own.get(name) or OPCODES[name]


def declared_form(name: str, declared: Declaration) -> Form | None:
    """For an opcode whose model stands for its C. None if the table's entry applies as it is."""
    opcode = OPCODES.get(name)
    if opcode and (declared.carries is None or opcode.carries == {*declared.carries}):
        declared = Declaration(declared.signature)
    return None if opcode and declared == Declaration(opcode.signature) else Form(name, declared)


def undeclared_form(name: str, release: Release, in_tree: bool) -> Form | None:
    """For an opcode that no tree declares. None if the table's entry applies, or if there is none."""
    sized = f"{name}32" if name in UNSIZED_CONVERSIONS else name
    if sized not in OPCODES and sized not in UNMODELLED:
        return None
    if reason := why_absent(sized, release):
        return Form(name, error=f"Mesa {release.name} has no opcode {name!r}: {reason}")
    if in_tree:
        return Form(name, error=f"this tree declares no opcode {name!r}")
    signature = former_signature(name, release)
    return Form(name, Declaration(signature)) if signature else None
