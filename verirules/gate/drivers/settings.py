"""Where one source file sets the fields of `nir_shader_compiler_options`."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...c.definitions import Definition, scan
from ...c.macros import Macro, expand
from ...c.tokens import Tokens, closer

STRUCT = "nir_shader_compiler_options"
_DECLARED = re.compile(rf"\b{STRUCT}[\s*&]+(?:const\s+)?(\w+)")
_FIELD = re.compile(r"[.>](\w+)\s*[|&]?=(?!=)|^\s*(\w+):", re.MULTILINE)
_NAMESPACE = re.compile(r'^(?:namespace\b[\w\s:]*|extern "C"\s*){', re.MULTILINE)
_ASSIGNMENTS = ("=", "|=", "&=")
_RUST_AS_C = {"if": ("(",), "{": ("?", "("), "} else {": (")", ":", "("), "}": (")", ")")}

Table = dict[str, Tokens]  # an initialiser: the expression of each field that it names


class OptionWrite(NamedTuple):
    option: str
    operator: str
    value: Tokens
    always: bool  # it is in no branch or loop of its function


@dataclass
class OptionSource:
    """A function or a global variable that sets options."""

    name: str
    is_shared: bool  # C in other files can use it
    mentions: frozenset[str]
    tables: list[Table] = field(default_factory=list)
    writes: list[OptionWrite] = field(default_factory=list)


def declared_names(text: str) -> set[str]:
    """The variables and members that hold options."""
    return set(_DECLARED.findall(text))


def may_set(text: str, options: Collection[str]) -> bool:
    return any(written in options or listed in options for written, listed in _FIELD.findall(text))


def _expression_at(tokens: Tokens, start: int) -> Tokens:
    end = start
    while end < len(tokens) and tokens[end] not in (",", ";", "}", ")"):
        end = closer(tokens, end) + 1 if tokens[end] in ("(", "{", "[") else end + 1
    return tokens[start:end]


def _from_rust(tokens: Tokens) -> Tokens:
    """`if` gives a value there, and `!` inverts a mask."""
    text = re.sub(r"! (?=\( nir_|nir_|0)", "~ ", " ".join(tokens))
    return tuple(x for part in re.findall(r"} else {|\S+", text) for x in _RUST_AS_C.get(part, (part,)))


def _table_at(tokens: Tokens, opening: int, options: Collection[str]) -> Table:
    table, at, end = {}, opening + 1, closer(tokens, opening)
    while at < end:
        item = _expression_at(tokens, at)
        match item:
            case (".", option, "=", *_) if option in options:
                table[option] = item[3:]
            case (option, ":", *_) if option in options:
                table[option] = _from_rust(item[2:])
        at += len(item) + 1
    return table


def _tables(tokens: Tokens, options: Collection[str]) -> Iterator[Table]:
    for at in (at for at, token in enumerate(tokens) if token == STRUCT):
        match tokens[at + 1 : at + 4]:
            case (_, "=", "{") | (")", "{", _) | ("{", _, _):
                yield _table_at(tokens, tokens.index("{", at), options)


def _holder_before(tokens: Tokens, dot: int) -> int:
    """The position of `b` in `a->b[i].option`, from that of the dot."""
    at = dot - 1
    while at > 0 and tokens[at] == "]":
        at = max((x for x in range(at) if tokens[x] == "["), default=1) - 1
    return at


def _writes(tokens: Tokens, options: Collection[str], holders: Collection[str]) -> Iterator[OptionWrite]:
    depth = 0
    for at, token in enumerate(tokens[:-2]):
        if token == "{":
            depth += 1
        elif token == "}" and depth > 0:  # another may end a namespace
            depth -= 1
        elif token in (".", "->") and tokens[at + 1] in options and tokens[at + 2] in _ASSIGNMENTS:
            start = _holder_before(tokens, at)
            if tokens[start] not in holders:
                continue
            while start > 1 and tokens[start - 1] in (".", "->"):
                start = _holder_before(tokens, start - 1)
            always = depth == 1 and tokens[start - 1] in (";", "{", "}")
            yield OptionWrite(tokens[at + 1], tokens[at + 2], _expression_at(tokens, at + 3), always)


def _macros(definitions: Collection[Definition]) -> dict[str, Macro]:
    return {x.name: Macro(x.parameters, x.tokens) for x in definitions if x.kind == "macro"}


def option_sources(text: str, options: Collection[str], holders: Collection[str]) -> Iterator[OptionSource]:
    """`holders` are the driver's `declared_names`, which tell these options from other structures' fields."""
    definitions = scan(_NAMESPACE.sub(";", text))
    macros = _macros(definitions)
    for definition in (x for x in definitions if x.kind in ("function", "variable")):
        mentions = frozenset(definition.tokens)
        if STRUCT in mentions or not mentions.isdisjoint(holders):
            tokens = expand(definition.tokens, macros)
            yield OptionSource(
                definition.name,
                {"static", "fn"}.isdisjoint(tokens[:2]),
                mentions,
                list(filter(None, _tables(tokens, options))),
                list(_writes(tokens, options, holders)),
            )
