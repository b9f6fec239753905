"""Reasoning about the conditions that enable rules."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, islice

from ..ir.program import FloatControls
from ..opcodes.context import FloatMode
from ..optimizer.options import Options
from ..semantics.enabling import Enabling, enabling
from ..terms.graph import Term, any_of
from ..terms.walk import variables

# Compiler options with their values. A mask has one pair for each bit. Every other option is zero.
OptionSet = frozenset[tuple[str, str]]

_MAX_NEW_OPTIONS = 4
_MAX_TRIES = 2000
_DEFAULT_MODE = FloatControls()
_ENUMERATOR = re.compile(r"\b(?:nir_\w+|[A-Z][A-Z0-9_]+)\b(?!\s*\()")


def is_satisfiable(formula: Term) -> bool:
    return Enabling(formula).allows(FloatMode(), frozenset())


def implies_one_of(condition: str, others: Iterable[str]) -> bool:
    """Each comparison counts as an unknown of its own, so a yes is certain."""
    return not is_satisfiable(enabling(condition).formula & ~any_of(enabling(x).formula for x in others))


def values_of_choice(choice: OptionSet) -> dict[str, str]:
    return {name: "|".join(sorted(v for n, v in choice if n == name)) for name, _ in sorted(choice)}


def spelled(choice: OptionSet) -> str:
    """As `verirules optimize --option` takes them."""
    return ", ".join(
        name if value == "1" else f"{name}={value}" for name, value in values_of_choice(choice).items()
    )


@cache
def _options(choice: OptionSet) -> Options | None:
    values = values_of_choice(choice)
    clash = any("|" in value and re.search(r"\b\d", value) for value in values.values())
    return None if clash else Options(values, values)


@cache
def is_on(condition: str, choice: OptionSet, controls: FloatControls = _DEFAULT_MODE) -> bool:
    options = _options(choice)
    return options is not None and bool(options.enable(condition, controls))


@cache
def _worth_setting(condition: str) -> list[tuple[str, str]]:
    pairs: set[tuple[str, str]] = set()
    for atom in (atom.param for atom in variables(enabling(condition).formula)):
        names = re.findall(r"\b[a-z_]\w*\b(?!\s*(?:->|\.|\())", _ENUMERATOR.sub("", atom))
        numbers = {str(int(text) + step) for text in re.findall(r"\b\d+\b", atom) for step in (0, 1)}
        values = _ENUMERATOR.findall(atom) or numbers or ["1"]
        pairs.update((name, value) for name in names for value in values if not atom.startswith("@"))
    return sorted(pairs)


def _additions(condition: str) -> Iterator[OptionSet]:
    for count in range(_MAX_NEW_OPTIONS + 1):
        yield from map(frozenset, combinations(_worth_setting(condition), count))


@cache
def choices_enabling(
    condition: str, base: OptionSet = frozenset(), controls: FloatControls = _DEFAULT_MODE
) -> list[OptionSet]:
    """The smallest extensions of `base` under which the condition is true."""
    found: list[OptionSet] = []
    for choice in (base | more for more in islice(_additions(condition), _MAX_TRIES)):
        if not any(smaller <= choice for smaller in found) and is_on(condition, choice, controls):
            found.append(choice)
    return found
