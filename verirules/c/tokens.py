"""C as tokens. Comments, layout and the names of locals do not count towards a text's fingerprint."""

import hashlib
import re
from collections.abc import Iterable, Sequence

Tokens = tuple[str, ...]

_QUOTED = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_COMMENT_OR_QUOTED = re.compile(rf"/\*.*?(?:\*/|\Z)|//[^\n]*|({_QUOTED})", re.DOTALL)
_TOKEN = re.compile(
    rf"[A-Za-z_]\w*|\.?\d(?:[eEpP][-+]|[\w.])*|{_QUOTED}"
    r"|<<=|>>=|\.\.\.|->|\+\+|--|<<|>>|&&|\|\||##|[-+*/%&|^<>=!]=|\S"
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
# An identifier after one of these is not being declared.
_NOT_TYPES = frozenset({"return", "else", "do", "goto", "case", "sizeof", "struct", "union", "enum"})
TYPE_WORDS = frozenset(
    {"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "const", "_Bool"}
)
_AFTER_DECLARED = frozenset("=;,)[")


def without_comments(text: str) -> str:
    return _COMMENT_OR_QUOTED.sub(lambda found: found[1] or " ", text.replace("\\\n", ""))


def tokenize(text: str) -> Tokens:
    """`text` has no comments."""
    return tuple(_TOKEN.findall(text))


def closer(tokens: Sequence[str], start: int) -> int:
    """Where the bracket at `start` is closed; the length if it never is."""
    opening, closing, depth = tokens[start], _CLOSERS[tokens[start]], 0
    for index in range(start, len(tokens)):
        if tokens[index] == opening:
            depth += 1
        elif tokens[index] == closing:
            depth -= 1
            if not depth:
                return index
    return len(tokens)


def split_at_commas(tokens: Sequence[str]) -> list[Tokens]:
    parts, start, index = [], 0, 0
    while index < len(tokens):
        if tokens[index] == "(":
            index = closer(tokens, index)
        elif tokens[index] == ",":
            parts.append(tuple(tokens[start:index]))
            start = index + 1
        index += 1
    return [*parts, tuple(tokens[start:])]


def _further_declared(tokens: Sequence[str], index: int) -> Iterable[str]:
    """The b and c of `int a = 1, b, c = 2;`, from the position of a."""
    while index < len(tokens) - 2 and tokens[index] not in ";)":
        if tokens[index] in _CLOSERS:
            index = closer(tokens, index)
        elif tokens[index] == "," and tokens[index + 1].isidentifier() and tokens[index + 2] in "=,;[":
            yield tokens[index + 1]
        index += 1


def declarations(tokens: Sequence[str]) -> dict[str, str]:
    """The parameters and locals in a function or in statements, each with the last word of its type."""
    found: dict[str, str] = {}
    body = tokens.index("{") if "{" in tokens and "=" not in tokens[: tokens.index("{")] else 0
    has_header = body > 0 and tokens[0] not in ("if", "for", "while", "switch")
    for index in range(1, len(tokens) - 1):
        if tokens[index + 1] not in _AFTER_DECLARED or not tokens[index].isidentifier():
            continue
        if tokens[index] in TYPE_WORDS:
            continue
        at = index - 1
        while at > 0 and tokens[at] in ("*", "const"):
            at -= 1
        if tokens[at] == "(" and at and "foreach" in tokens[at - 1] and at == index - 1:
            found[tokens[index]] = "int"
        if not tokens[at].isidentifier() or tokens[at] in _NOT_TYPES:
            continue
        # Only where a declaration can start is `a * b` not a product.
        starts = at > 0 and (tokens[at - 1] in ("const", "struct", "union", ";", "{", "}"))
        is_declaration = (has_header and index < body) or (starts and tokens[index + 1] in "=;")
        if "*" not in tokens[at:index] or is_declaration:
            found |= dict.fromkeys([tokens[index], *_further_declared(tokens, index)], tokens[at])
    return found


def _is_field(tokens: Sequence[str], index: int) -> bool:
    return index > 0 and tokens[index - 1] in (".", "->")


def _is_tag(tokens: Sequence[str], index: int) -> bool:
    return index > 0 and tokens[index - 1] in ("struct", "union", "enum")


def outer_names(tokens: Sequence[str], own: Iterable[str]) -> list[str]:
    """The identifiers that are neither fields nor among `own`, in their order."""
    excluded = set(own)
    names = (
        token
        for at, token in enumerate(tokens)
        if token.isidentifier()
        and not _is_field(tokens, at)
        and (token not in excluded or _is_tag(tokens, at))
    )
    return list(dict.fromkeys(names))


def fingerprint(tokens: Sequence[str], own: Iterable[str]) -> str:
    """A hash of the tokens, with each of the `own` names replaced by its rank."""
    renamed, ranks = set(own), dict[str, str]()
    plain = list(tokens)
    for at, token in enumerate(tokens):
        if token in renamed and not _is_field(tokens, at) and not _is_tag(tokens, at):
            plain[at] = ranks.setdefault(token, f"${len(ranks)}")
    return hashlib.sha256(ascii(plain).encode()).hexdigest()[:16]
