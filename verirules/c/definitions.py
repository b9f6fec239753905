"""The functions, macros and types that a C file defines, found from its tokens without parsing it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from .directives import BuildBranch, preprocess
from .macros import Macro
from .tokens import Tokens, closer, declarations, fingerprint, outer_names, tokenize
from .tokens import split_at_commas as split
from .values import NoModel

_DECORATIONS = frozenset({"static", "inline", "extern", "ALWAYS_INLINE", "UNUSED", "ASSERTED"})
_TAGGED = ("struct", "union", "enum")
_MAX_NESTING = 32


@dataclass(frozen=True)
class Definition:
    """The last two kinds are only fingerprints: of what `#if` makes of the name in other builds, and of
    the fact that no file that is read defines it."""

    kind: Literal["function", "macro", "type", "variable", "variant", "absent"]
    name: str
    tokens: Tokens
    parameters: Tokens | None = None  # of a macro
    is_utility: bool = False  # of src/util, whose variants only do the same job on another platform

    @cached_property
    def own_names(self) -> Tokens:
        return tuple(declarations(self.tokens)) if self.kind == "function" else self.parameters or ()

    @cached_property
    def uses(self) -> list[str]:
        return [] if self.kind == "variant" else outer_names(self.tokens, self.own_names)

    @property
    def pasted_prefixes(self) -> Tokens:
        """How the names start that a macro puts together."""
        pairs = zip(self.tokens, self.tokens[1:], strict=False)
        return tuple(token for token, following in pairs if following == "##" and token in self.uses)

    @cached_property
    def fingerprint(self) -> str:
        head = () if self.parameters is None else ("(", *self.parameters, ")")
        return fingerprint((self.kind, f"'{self.name}'", *head, ":", *self.tokens), self.own_names)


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


def _top_level(
    tokens: Tokens, macros: dict[str, Macro], depth: int = 0
) -> Iterator[tuple[int, int, Definition]]:
    """Each definition, after the positions of its first and last tokens."""
    start = index = 0
    while index < len(tokens):
        token = tokens[index]
        if token == "(":
            end = closer(tokens, index)
            macro = macros.get(tokens[start]) if index == start + 1 else None
            if macro and macro.parameters is not None and depth < _MAX_NESTING:
                with suppress(NoModel):
                    made = _top_level(macro.applied(split(tokens[index + 1 : end])), macros, depth + 1)
                    yield from ((start, end, x) for _, _, x in made)
                start = end + 1
            index = end
        elif token == "{":
            end = closer(tokens, index)
            head = tokens[start:index]
            if "(" in head[1:] and "=" not in head and head[-1] not in _TAGGED and head[-2] not in _TAGGED:
                yield from ((start, end, x) for x in _function(head, tokens[index : end + 1]))
                start = end + 1
            index = end
        elif token == ";":
            if index > start + 1:
                yield from ((start, index, x) for x in _named(tokens[start : index + 1]))
            start = index + 1
        index += 1


def _inner_variant(definition: Definition, choices: list[BuildBranch]) -> Definition:
    """For the branches inside a definition. A local counts by its place among the declarations."""
    tokens = tokenize(" ".join(f"{x.directives} : {''.join(x.skipped)}" for x in choices))
    own = dict.fromkeys([*definition.own_names, *declarations(tokens)])
    return Definition("variant", definition.name, (fingerprint((*own, ":", *tokens), own),))


def _scan(text: str, depth: int) -> Iterator[Definition]:
    source = preprocess(text)
    yield from (Definition("macro", name, x.body, x.parameters) for name, x in source.macros)
    positions, inner = [choice.position for choice in source.choices], set[int]()
    for first, last, definition in _top_level(tuple(source.tokens), dict(source.macros)):
        yield definition
        if inside := range(bisect_right(positions, first), bisect_left(positions, last + 1)):
            inner.update(inside)
            yield _inner_variant(definition, [source.choices[at] for at in inside])
    for at, choice in enumerate(source.choices):
        if choice.skipped and at not in inner and depth < _MAX_NESTING:
            for other in _scan("".join(choice.skipped), depth + 1):
                yield Definition("variant", other.name, (*tokenize(choice.directives), other.fingerprint))


@lru_cache(maxsize=2048)
def scan(text: str) -> tuple[Definition, ...]:
    return tuple(sorted(_scan(text, 0), key=lambda definition: definition.kind == "variant"))
