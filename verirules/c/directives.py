"""Deciding `#if`, as for a release build with the built-ins that count bits, on no particular processor."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from .expressions import Evaluator
from .handles import fixed
from .macros import Macro, expand
from .syntax import parse_c_expression
from .tokens import tokenize, without_comments
from .values import NoModel

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)(.*)$", re.MULTILINE)
_PREDEFINED = re.compile(r"HAVE___BUILTIN_(CLZ|CTZ|FFS|POPCOUNT)(LL)?|HAVE___BUILTIN_EXPECT|NDEBUG")
_SETTLED = frozenset({"defined", "NDEBUG", "__cplusplus"})
_OPENING = ("if", "ifdef", "ifndef")


@dataclass
class BuildBranch:
    """A branch that some builds take and others do not."""

    position: int  # among the tokens that are kept
    directives: str  # those of its group, up to its own
    skipped: list[str] = field(default_factory=list)  # its text, if it is not taken here


@dataclass
class Preprocessed:
    tokens: list[str] = field(default_factory=list)
    macros: list[tuple[str, Macro]] = field(default_factory=list)
    choices: list[BuildBranch] = field(default_factory=list)


@dataclass
class _Group:
    state: str = "waiting"  # for a branch to take; then "on", then "over"
    directives: str = ""
    depends_on_build: bool = False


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


def _enter_branch(group: _Group, directive: str, rest: str, macros: dict[str, Macro]) -> None:
    group.directives += f" #{directive} {rest}"
    if group.state != "waiting":
        group.state = "over"
        return
    group.depends_on_build |= any(x.isidentifier() and x not in _SETTLED for x in tokenize(rest))
    if directive == "else" or _holds(directive, rest, macros):
        group.state = "on"


def preprocess(text: str) -> Preprocessed:
    parts = _DIRECTIVE.split(without_comments(text))
    result = Preprocessed(list(tokenize(parts[0])))
    macros: dict[str, Macro] = {}
    groups: list[_Group] = []
    nested = 0  # the groups that are open inside a branch that is skipped
    for directive, rest, code in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        is_on = not groups or groups[-1].state == "on"
        if directive in _OPENING and is_on:
            groups.append(_Group())
        if (directive in _OPENING and is_on) or (directive in ("elif", "else") and groups and not nested):
            _enter_branch(groups[-1], directive, rest, macros)
            if groups[-1].depends_on_build:
                result.choices.append(BuildBranch(len(result.tokens), groups[-1].directives))
        elif directive == "endif" and not nested:
            del groups[-1:]
        elif not is_on:
            nested += 1 if directive in _OPENING else -1 if directive == "endif" else 0
            code = f"#{directive}{rest}{code}"
        elif directive == "undef":
            macros.pop(rest.strip(), None)
        elif directive == "define" and (found := _macro(rest)):
            macros[found[0]] = found[1]
            result.macros.append(found)
        if not groups or groups[-1].state == "on":
            result.tokens += tokenize(code)
        elif groups[-1].depends_on_build:
            result.choices[-1].skipped.append(code)
    return result
