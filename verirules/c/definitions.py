"""The functions, macros and types that a C file defines, found from its tokens without parsing it.

`#if` is decided as for a release build with the built-ins that count bits, on no particular processor.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from .expressions import Evaluator
from .handles import fixed
from .macros import Macro, expand
from .syntax import parse_c_expression
from .tokens import Tokens, closer, declarations, fingerprint, outer_names, tokenize, without_comments
from .tokens import split_at_commas as split
from .values import NoModel

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)(.*)$", re.MULTILINE)
_PREDEFINED = re.compile(r"HAVE___BUILTIN_(CLZ|CTZ|FFS|POPCOUNT)(LL)?|HAVE___BUILTIN_EXPECT|NDEBUG")
_DECORATIONS = frozenset({"static", "inline", "extern", "ALWAYS_INLINE", "UNUSED", "ASSERTED"})
_TAGGED = ("struct", "union", "enum")
_MAX_NESTING = 32


@dataclass(frozen=True)
class Definition:
    kind: Literal["function", "macro", "type", "variable"]
    name: str
    tokens: Tokens
    parameters: Tokens | None = None  # of a macro

    @cached_property
    def _own_names(self) -> Tokens:
        return tuple(declarations(self.tokens)) if self.kind == "function" else self.parameters or ()

    @cached_property
    def uses(self) -> list[str]:
        return outer_names(self.tokens, self._own_names)

    @property
    def pasted_prefixes(self) -> Tokens:
        """How the names start that a macro puts together."""
        pairs = zip(self.tokens, self.tokens[1:], strict=False)
        return tuple(token for token, following in pairs if following == "##" and token in self.uses)

    @cached_property
    def fingerprint(self) -> str:
        head = () if self.parameters is None else ("(", *self.parameters, ")")
        return fingerprint((self.kind, f"'{self.name}'", *head, ":", *self.tokens), self._own_names)


@lru_cache(maxsize=1024)
def _is_nonzero(text: str) -> bool:
    with suppress(NoModel):
        if (tree := parse_c_expression(text)) is not None:
            return bool(fixed(Evaluator({}).truth(tree), "a condition"))
    return False  # it asks the compiler something, as `__has_attribute(...)` does


def _holds(directive: str, text: str, macros: dict[str, Macro]) -> bool:
    def is_defined(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return " 1 " if name in macros or _PREDEFINED.fullmatch(name) else " 0 "

    text = {"ifdef": f"defined {text}", "ifndef": f"!defined {text}"}.get(directive, text)
    text = re.sub(r"\bdefined\b\s*(?:(\w+)|\(\s*(\w+)\s*\))", is_defined, text)
    try:
        tokens = expand(tokenize(text), macros)
    except (NoModel, RecursionError):
        return False
    return _is_nonzero(" ".join(map(_in_directive, tokens)))


def _in_directive(token: str) -> str:
    if not token.isidentifier():
        return token
    return "1" if _PREDEFINED.fullmatch(token) else "0"


def _macro(text: str) -> tuple[str, Macro] | None:
    if (found := re.match(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", text)) is None:
        return None
    parameters = None if found[2] is None else tuple(x for x in tokenize(found[2]) if x != ",")
    return found[1], Macro(parameters, tokenize(found[3]))


def _compiled(text: str, defined: list[Definition]) -> Iterator[str]:
    """The stretches of code that `#if` keeps. Their macros go into `defined`."""
    macros: dict[str, Macro] = {}
    parts = _DIRECTIVE.split(without_comments(text))
    yield parts[0]
    branches: list[str] = []  # for each open #if: its branch is "on", "waiting" or "over"
    for directive, rest, code in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        is_on = all(branch == "on" for branch in branches)
        if directive in ("if", "ifdef", "ifndef"):
            branches.append("over" if not is_on else "on" if _holds(directive, rest, macros) else "waiting")
        elif directive in ("elif", "else") and branches:
            if branches[-1] != "waiting":
                branches[-1] = "over"
            elif directive == "else" or _holds(directive, rest, macros):
                branches[-1] = "on"
        elif directive == "endif":
            del branches[-1:]
        elif is_on and directive == "undef":
            macros.pop(rest.strip(), None)
        elif is_on and directive == "define" and (found := _macro(rest)):
            name, macro = found
            macros[name] = macro
            defined.append(Definition("macro", name, macro.body, macro.parameters))
        if all(branch == "on" for branch in branches):
            yield code


def _named(item: Tokens) -> Iterator[Definition]:
    """What one declaration that ends in `;` defines."""
    if "{" in item and "enum" in item[:2]:
        opening = item.index("{")
        for part in filter(None, split(item[opening + 1 : closer(item, opening)])):
            yield Definition("type", part[0], item)
    if item[0] in _TAGGED and item[2:3] == ("{",):
        yield Definition("type", item[1], item)
    elif item[0] == "typedef" and item[-2].isidentifier():
        yield Definition("type", item[-2], item)
    elif "=" in item and "{" not in item[: item.index("=")]:
        head = item[: item.index("[") if "[" in item[: item.index("=")] else item.index("=")]
        yield from (Definition("variable", name, item) for name in head[-1:])


def _function(head: Tokens, body: Tokens) -> Iterator[Definition]:
    head = tuple(token for token in head if token not in _DECORATIONS)
    # The parameters are in the last brackets that are not an attribute's.
    name, at = None, 0
    while at < len(head):
        if head[at] == "(":
            if at and "attribute" not in head[at - 1].lower():
                name = head[at - 1]
            at = closer(head, at)
        at += 1
    if name:
        yield Definition("function", name, head + body)


def _top_level(tokens: Tokens, macros: dict[str, Macro], depth: int = 0) -> Iterator[Definition]:
    start = index = 0
    while index < len(tokens):
        token = tokens[index]
        if token == "(":
            end = closer(tokens, index)
            macro = macros.get(tokens[start]) if index == start + 1 else None
            if macro and macro.parameters is not None and depth < _MAX_NESTING:
                with suppress(NoModel):
                    yield from _top_level(macro.applied(split(tokens[index + 1 : end])), macros, depth + 1)
                start = end + 1
            index = end
        elif token == "{":
            end = closer(tokens, index)
            head = tokens[start:index]
            if "(" in head[1:] and "=" not in head and head[-1] not in _TAGGED and head[-2] not in _TAGGED:
                yield from _function(head, tokens[index : end + 1])
                start = end + 1
            index = end
        elif token == ";":
            if index > start + 1:
                yield from _named(tokens[start : index + 1])
            start = index + 1
        index += 1


@lru_cache(maxsize=2048)
def scan(text: str) -> tuple[Definition, ...]:
    defined: list[Definition] = []
    code = tokenize("\n".join(_compiled(text, defined)))
    return (*defined, *_top_level(code, {x.name: Macro(x.parameters, x.tokens) for x in defined}))
