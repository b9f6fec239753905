"""`discover -e`: a replacement for one pattern, or the general form of one rule."""

import ast
from collections.abc import Collection
from contextlib import suppress

from ..errors import InputError
from ..opcodes.releases import DEFAULT_VERSION
from ..rules.loading import COMMAND_LINE, parse
from ..rules.pattern import Rule
from ..semantics.guarantees import shape_of
from ..synthesis.cheaper import cheaper
from ..synthesis.holding import Judge
from ..synthesis.replacements import THOROUGH, price_of
from ..synthesis.vocabulary import EVERY_OPCODE, NEEDS_NO_OPTION, PORTABLE
from .generalize import generalize
from .generalize.uses import with_use_conditions

_WHY_NOT = {
    "refuted": "it is wrong; `verirules verify -e` shows an input that breaks it",
    "useless": "no input matches it and has a defined result",
    "undecided": "it was not proved in time; a greater --timeout may help",
}


def _is_pattern(text: str) -> bool:
    """A pattern starts with an opcode, where a rule starts with a pattern."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        match ast.parse(text, mode="eval").body:
            case ast.Tuple(elts=[ast.Constant(value=str()) | ast.JoinedStr(), *_]):
                return True
    return False


def replacement_for(pattern: Rule, seconds: float, opcodes: Collection[str] = EVERY_OPCODE) -> Rule | None:
    """The cheapest that a thorough search finds. The pattern's own replacement is not read."""
    return cheaper(pattern, Judge(seconds), THOROUGH, opcodes=opcodes, licence="inexact", may_grow=True)


def _with_and_without_options(pattern: Rule, seconds: float, opcodes: Collection[str]) -> list[Rule]:
    # A back end has to ask for some opcodes, so a rule that needs none of them is worth giving too.
    found = replacement_for(pattern, seconds, opcodes)
    if found is None or found.condition == pattern.condition:
        return [found] if found else []
    portable = replacement_for(pattern, seconds, NEEDS_NO_OPTION.intersection(opcodes))
    if portable is None:
        return [found]
    return [portable] if price_of(portable) == price_of(found) else [found, portable]


def _for_pattern(pattern: Rule, seconds: float, opcodes: Collection[str]) -> list[Rule]:
    if not pattern.release.has_reached(DEFAULT_VERSION):  # the options had other names, or did not exist
        opcodes = PORTABLE.intersection(opcodes)
    found = _with_and_without_options(pattern, seconds, opcodes)
    price = price_of(found[0]) if found else None
    if not price or not price.cost:
        return found
    # Most instructions have float flags, so an exact rule must not hide a cheaper one that needs them.
    portable = NEEDS_NO_OPTION.intersection(opcodes)
    flagged = cheaper(pattern, Judge(seconds), THOROUGH, opcodes=portable, below=price.cost)
    return [flagged, *found] if flagged else found


def _for_rule(rule: Rule, seconds: float, opcodes: Collection[str]) -> list[Rule]:
    if (status := Judge(seconds).rule_on(rule).status) != "holds":
        raise InputError(f"only a proved rule can be generalized, and {_WHY_NOT[status]}")
    return generalize(rule, seconds, opcodes=PORTABLE.intersection(opcodes))


def rules_for(
    text: str, release: str | None, seconds: float, opcodes: Collection[str] = EVERY_OPCODE
) -> list[Rule]:
    """Proved rules for a pattern or for rules, given as Python text, which is executed. The best is first.

    `seconds` is for the proof of one instance. A new replacement is made of `opcodes` and the search's own.
    """
    bare = text.strip().removesuffix(",")  # as when it is copied from a rule
    is_pattern, found = _is_pattern(bare), []
    for rule in parse(f"[(({bare}\n), 0)]" if is_pattern else text, release):
        try:
            shape_of(rule)
            found += (_for_pattern if is_pattern else _for_rule)(rule, seconds, opcodes)
        except InputError as error:
            raise InputError(f"{COMMAND_LINE}:{rule.line}: {error}") from None
    return list({rule.content: rule for rule in map(with_use_conditions, found)}.values())
