"""Python for something that differs between the rules of one loop, in terms of the loop's variables."""

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, permutations
from typing import Any

from .source import UneditableError

Simple = str | int | float
# The loop variables, as they were when one rule was built. A tuple is a list, and what is not known is None.
Bindings = Mapping[str, Any]


def _power_below(less: int) -> Callable[[int], int]:
    return lambda x: 1 << (x - less) % 65


_FORMULAS: dict[str, Callable[[int], int]] = {
    "{}": lambda x: x,
    "-{}": lambda x: -x,
    "{} // 2": lambda x: x // 2,
    "{} // 8": lambda x: x // 8,
    "2 * {}": lambda x: 2 * x,
    "8 * {}": lambda x: 8 * x,
    "(1 << {})": _power_below(0),
    "(1 << ({} // 2))": lambda x: 1 << x // 2 % 65,
    **{f"(1 << ({{}} - {less}))": _power_below(less) for less in range(1, 33)},
}
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


def literal(value: Simple, quote: str) -> str:
    if isinstance(value, str):
        is_plain = value.isprintable() and not {quote, "\\"} & {*value}
        return f"{quote}{value}{quote}" if is_plain else repr(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"float({quote}{value}{quote})"
    is_mask = type(value) is int and abs(value) >= 0x80
    return f"{value:#x}" if is_mask else repr(value)


def _columns(bindings: Sequence[Bindings]) -> Iterator[tuple[str, list[Simple]]]:
    """Each variable that is a string or a number for all, and varies, with its values."""
    for name in bindings[0]:
        values = [each[name] for each in bindings if isinstance(each.get(name), Simple)]
        if len(values) == len(bindings) and len(set(values)) > 1:
            yield name, values


def with_field(texts: Sequence[str], bindings: Sequence[Bindings]) -> str | None:
    """The body of an f-string that gives each text."""
    for name, values in _columns(bindings):
        field = f"{{{name}}}"
        for text, value in zip(texts, values, strict=True):
            template = re.sub(rf"(?<!\d){re.escape(str(value))}(?!\d)", field, text)
            if all(
                template.replace(field, str(x)) == wanted for x, wanted in zip(values, texts, strict=True)
            ):
                return template
    return None


def _formulas(bindings: Sequence[Bindings]) -> Iterator[tuple[str, list[int]]]:
    """Each with its values, the plainest first."""
    columns = [
        (name, whole)
        for name, values in _columns(bindings)
        if len(whole := [x for x in values if type(x) is int]) == len(values)
    ]
    for name, values in columns:
        yield from ((form.format(name), [*map(compute, values)]) for form, compute in _FORMULAS.items())
    for (first, left), (second, right) in permutations(sorted(columns), 2):
        for sign, combine in _OPERATORS.items():
            yield f"({first} {sign} {second})", [*map(combine, left, right)]
    for name, values in columns:
        if all(x > 0 and x.bit_count() == 1 for x in values):
            yield f"{name}.bit_length()", [x.bit_length() for x in values]


def formula_for(values: Sequence[Simple], bindings: Sequence[Bindings]) -> str | None:
    """For whole numbers. Two points fit many lines, so a formula with no offset comes first."""
    numbers = [x for x in values if type(x) is int]
    shifted = None
    for text, computed in _formulas(bindings) if len(numbers) == len(values) else ():
        offset, *others = set(map(operator.sub, numbers, computed))
        if not others and offset == 0:
            return text[1:-1] if text.startswith("(") else text
        if not others and abs(offset) <= 64:
            shifted = shifted or f"{text} {'+' if offset > 0 else '-'} {abs(offset)}"
    return shifted


def expression_for(values: Sequence[Simple], bindings: Sequence[Bindings], quote: str) -> str:
    texts = [literal(value, quote) for value in values]
    if len(set(texts)) == 1:
        return texts[0]
    for name, column in _columns(bindings):
        if [literal(value, quote) for value in column] == texts:
            return name
    strings = [x for x in values if isinstance(x, str)]
    if len(strings) == len(values) and (body := with_field(strings, bindings)):
        return "f" + literal(body, quote)
    return formula_for(values, bindings) or choice_of(texts, bindings, quote)


def _is_one_of(name: str, wanted: list[Simple], quote: str) -> str:
    if len(wanted) > 1:
        return f"{name} in ({', '.join(literal(value, quote) for value in wanted)})"
    if isinstance(wanted[0], bool):
        return name if wanted[0] else f"not {name}"
    return f"{name} == {literal(wanted[0], quote)}"


def _test(inside: Sequence[Bindings], outside: Sequence[Bindings], quote: str) -> str:
    names = [name for name, _ in _columns([*inside, *outside])]
    wanted = {name: list(dict.fromkeys(each[name] for each in inside)) for name in names}
    for chosen in (chosen for count in (1, 2, 3) for chosen in combinations(names, count)):
        if not any(all(each[name] in wanted[name] for name in chosen) for each in outside):
            return " and ".join(_is_one_of(name, wanted[name], quote) for name in chosen)
    raise UneditableError(
        "the rules of this text need different edits, and no loop variable tells them apart"
    )


def choice_of(
    texts: Sequence[str], bindings: Sequence[Bindings], quote: str, default: str | None = None
) -> str:
    """A conditional expression. Its last branch is `default`, or else the commonest text."""
    groups: dict[str, list[Bindings]] = {}
    for text, each in zip(texts, bindings, strict=True):
        groups.setdefault(text, []).append(each)
    order = sorted(groups, key=lambda text: (text == default, len(groups[text])))
    if len(order) > 3:
        raise UneditableError("the rules of this text need too many different edits")
    parts = []
    for at, text in enumerate(order[:-1]):
        later = [each for other in order[at + 1 :] for each in groups[other]]
        branch = f"({text})" if re.search(r"\belse\b", text) else text
        parts.append(f"{branch} if {_test(groups[text], later, quote)} else ")
    return "".join([*parts, order[-1]])
