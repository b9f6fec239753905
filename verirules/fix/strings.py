"""Changing an opcode string, a variable string or a number, so that the rest keeps its spelling."""

import ast
import re
from typing import NamedTuple

_FIELD = r"\{[^{}]*\}|%[sd]"  # of a format string
_WORD = rf"(?:\w|{_FIELD})+"
_PARTS = re.compile(rf"([~!#]*)({_WORD})(?:@({_WORD}))?(?:\(([^)]*)\))?(\..+)?")
_TOKEN = re.compile(r"([A-Za-z]*)(['\"])([^'\"\\\r\n]*)\2")


class Token(NamedTuple):
    """One plain string literal of the source."""

    prefix: str
    quote: str
    body: str

    @staticmethod
    def of(text: str) -> "Token | None":
        found = _TOKEN.fullmatch(text)
        return Token(*found.groups()) if found else None

    def __str__(self) -> str:
        return f"{self.prefix}{self.quote}{self.body}{self.quote}"


def literal_in(node: ast.expr) -> ast.expr | None:
    """The string literal that gives a node's text, perhaps as a format string."""
    match node:
        case ast.Constant(value=str()) | ast.JoinedStr():
            return node
        case (
            ast.Call(func=ast.Attribute(value=ast.Constant(value=str()) as literal, attr="format"))
            | ast.BinOp(left=ast.Constant(value=str()) as literal, op=ast.Mod())
        ):
            return literal
    return None


def in_base_of(old: str, new: str) -> str:
    """A number that replaces a hexadecimal or binary one is written as that was. Other text stays."""
    found = re.fullmatch(r"(0[xXbB])([\da-fA-F]+)", old)
    if not (found and re.fullmatch(r"\d+|0x[\da-f]+", new)):
        return new
    prefix, digits = found.groups()
    base = "b" if prefix.lower() == "0b" else "X" if digits.isupper() else "x"
    return f"{prefix}{int(new, 0):0{len(digits) if digits[0] == '0' else 1}{base}}"


class Spelling(NamedTuple):
    marks: str
    name: str
    size: str
    items: tuple[str, ...]
    lanes: str
    separator: str = ","

    @staticmethod
    def of(text: str) -> "Spelling | None":
        if (found := _PARTS.fullmatch(text)) is None:
            return None
        marks, name, size, listed, lanes = found.groups("")
        items = tuple(item.strip() for item in listed.split(",") if item.strip() not in ("", "ignore_exact"))
        return Spelling(marks, name, size, items, lanes, ", " if ", " in listed else ",")

    def __str__(self) -> str:
        size = f"@{self.size}" if self.size else ""
        items = f"({self.separator.join(self.items)})" if self.items else ""
        return f"{self.marks}{self.name}{size}{items}{self.lanes}"

    def may_give(self, value: "Spelling") -> bool:
        """Whether this, as a format string, can have that value."""

        def gives(part: str, wanted: str) -> bool:
            return re.fullmatch(".*".join(map(re.escape, re.split(_FIELD, part))), wanted) is not None

        if re.fullmatch(_FIELD, self.name) or re.search(_FIELD, "".join(self.items)):
            return True  # a field may hold several parts
        same_flags = (self.marks, {*self.items}) == (value.marks, {*value.items})
        return same_flags and gives(self.name, value.name) and gives(self.size, value.size)


def _changed_word(template: str, old: str, new: str) -> str | None:
    """None if the change lies in what a field gives."""
    if old == new:
        return template
    if not re.search(_FIELD, template):
        return new if template == old else None
    literals = re.split(_FIELD, template)
    head, tail = literals[0], literals[-1]
    if new.endswith(old[len(head) :]):
        return new[: len(new) - len(old) + len(head)] + template[len(head) :]
    kept = len(old) - len(tail)
    if new.startswith(old[:kept]):
        return template[: len(template) - len(tail)] + new[kept:]
    return None


def respelled(text: str, old_text: str, new_text: str) -> str | None:
    """What a string or format string must become to give `new_text`; None if its fields are in the way."""
    template, old, new = map(Spelling.of, (text, old_text, new_text))
    if not (template and old and new):
        return None
    hidden = {*old.items} - {*template.items}
    if hidden and (not template.items or not hidden <= {*new.items}):
        return None
    if not {*old.marks} - {*new.marks} <= {*template.marks}:
        return None
    name = _changed_word(template.name, old.name, new.name)
    size = _changed_word(template.size, old.size, new.size)
    lanes = _changed_word(template.lanes, old.lanes, new.lanes)
    if name is None or size is None or lanes is None:
        return None
    marks = "".join(mark for mark in new.marks if mark in template.marks or mark not in old.marks)
    kept = [item for item in template.items if item in new.items or item not in old.items]
    added = [item for item in new.items if item not in old.items]
    return str(Spelling(marks, name, size, (*kept, *added), lanes, template.separator))
