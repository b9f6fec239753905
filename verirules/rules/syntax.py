"""From the tuples of a rule file, as the runner encodes them, to rules."""

import re
from functools import lru_cache
from typing import Any

from ..errors import InputError
from ..opcodes.releases import Release
from .pattern import LANE_NAMES, Constant, Expression, Node, Rule, Variable, occurrences

LANE_COUNTS = {f"vec{count}": count for count in range(1, 5)}
# Each flag, and the row of the release table that says whether a release has it.
_FLAG_ROWS = {
    **dict.fromkeys(("nsz", "nnan", "ninf"), "float_flags"),
    **dict.fromkeys(("preserve_sz", "preserve_nan_inf", "preserve_nan_inf_sz"), "preserve_markers"),
    **dict.fromkeys(LANE_COUNTS, "when_clauses"),
    "contract": "contract_marker",
}
FLAGS = frozenset({*_FLAG_ROWS, "many-comm-expr", "ignore_exact"})
C_TYPES = frozenset({"uint", "int", "float", "bool"})
MAX_OPERANDS = 4

_LANES = {name: lane for names in (LANE_NAMES, "abcd") for lane, name in enumerate(names)}
_HEAD = re.compile(r"(~)?(!)?(\w+)(?:@(\d{1,3}))?(?:\(([^)]+)\))?(?:\.([a-pw-z]))?", re.ASCII)
_VARIABLE = re.compile(
    r"(#)?([^\W\d_]+)(?:@(?=\w)(int|uint|bool|float)?(\d{1,3})?)?(?:\(([^)]+)\))?(?:\.([a-pw-z]{1,16}))?"
)


@lru_cache(maxsize=8192)
def _head(text: str, lenient: bool) -> tuple[str, frozenset[str], int | None, str | None, int | None]:
    match = _HEAD.match(text) if lenient else _HEAD.fullmatch(text)
    if match is None:
        raise InputError(f"malformed opcode {text!r}; the form is ~name@bits(flag,condition).x")
    inexact, exact, opcode, size, listed, component = match.groups()
    if inexact and exact:
        raise InputError(f"{text!r} is marked both inexact (~) and exact (!)")
    items = {item.strip() for item in listed.split(",")} if listed else set()
    conditions = sorted(items - FLAGS)
    if len(conditions) > 1:
        raise InputError(f"{text!r} has more than one condition: {', '.join(conditions)}")
    flags = frozenset(items & FLAGS | {mark for mark in (inexact, exact) if mark})
    return (
        opcode,
        flags,
        int(size) if size else None,
        conditions[0] if conditions else None,
        _LANES.get(component),
    )


def _require(release: Release, row: str, what: str) -> None:
    if not getattr(release, row):
        raise InputError(f"Mesa {release.name} does not have {what}")


@lru_cache(maxsize=8192)
def _variable(
    text: str, lenient: bool
) -> tuple[str, bool, str, int | None, str | None, tuple[int, ...], str]:
    match = _VARIABLE.match(text) if lenient else _VARIABLE.fullmatch(text)
    if match is None or match[2] in ("True", "False"):
        raise InputError(
            f"malformed variable {text!r}; the form is #name@bits(condition).xyz, with a name of letters. "
            "A constant takes no quotes"
        )
    constant, name, kind, size, condition, swizzle = match.groups()
    items = condition.split(",") if condition else []
    c_type = next((item for item in items if constant and item in C_TYPES), "")
    if c_type:
        items.remove(c_type)
    if len(items) > 1:
        raise InputError(f"{text!r} has more than one condition: {', '.join(items)}")
    lanes = tuple(_LANES[letter] for letter in swizzle or "")
    return (
        name,
        bool(constant),
        kind or "",
        int(size) if size else None,
        "".join(items) or None,
        lanes,
        c_type,
    )


def parse_node(raw: Any, release: Release) -> Node:
    if isinstance(raw, str):
        variable = Variable(*_variable(raw, release.variable_suffix_ignored))
        if variable.kind and not release.typed_variables:
            raise InputError(
                f"{raw!r}: Mesa 26.1 removed variable types; write {variable.name}@{variable.size or 1}"
            )
        if variable.c_type:
            _require(release, "when_clauses", f"typed constants such as {raw!r}")
        return variable
    if isinstance(raw, int) and not -(1 << 63) <= raw < 1 << 64:
        raise InputError(f"the constant {raw:#x} does not fit in 64 bits")
    if isinstance(raw, int | float):
        return Constant(raw)
    if not isinstance(raw, list | tuple):
        raise InputError(f"{_show(raw)} is not an expression (a tuple), a variable (a string) or a constant")
    if not raw or not isinstance(raw[0], str):
        raise InputError(f"the expression {_show(raw)} does not start with an opcode")
    if len(raw) - 1 > MAX_OPERANDS:
        raise InputError(f"{raw[0]!r} has {len(raw) - 1} operands; a pattern allows {MAX_OPERANDS}")
    opcode, flags, *details = _head(raw[0], release.trailing_text_ignored)
    for flag in flags:
        if flag in _FLAG_ROWS:
            _require(release, _FLAG_ROWS[flag], f"the flag {flag}")
    operands = tuple([parse_node(operand, release) for operand in raw[1:]])
    return Expression(opcode, operands, flags, *details)  # type: ignore[arg-type]


def _show(raw: Any) -> str:
    if isinstance(raw, list | tuple):
        return f"({', '.join(map(_show, raw))}{',' if len(raw) == 1 else ''})"
    return str(next(iter(raw.values()))) if isinstance(raw, dict) else repr(raw)


def _extras(items: list[Any], release: Release) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for item in items:
        if isinstance(item, str):
            key, value = "condition", " ".join(item.split())
        elif isinstance(item, dict) and "status" in item:
            key, value = "expected_to_fail", item["status"] == "XFAIL"
        elif isinstance(item, dict) and "when" in item:
            _require(release, "when_clauses", "when(...)")
            key, value = "when", " ".join(item["when"].split())
        else:
            raise InputError(
                f"after the replacement come a condition string and a TestStatus, not {_show(item)}"
            )
        if key in found:
            raise InputError(f"one item too many after the replacement: {_show(item)}")
        found[key] = value
    return found


def _check_replacement(search: Expression, replace: Node, release: Release) -> None:
    bound = {variable.name for variable in occurrences(search)}
    for variable in occurrences(replace):
        if variable.name not in bound:
            raise InputError(f"variable {variable.name!r} of the replacement does not occur in the search")
        if (variable.is_constant or variable.condition) and release.replacement_variables_are_plain:
            raise InputError(f"'{variable}': a variable in the replacement takes no # and no condition")


def parse_rule(raw: Any, release: Release, **origin: Any) -> Rule:
    """The rule, or one that carries its `syntax_error`. `origin` gives the file, lines and pass."""
    try:
        if isinstance(raw, dict) and "refused" in raw:
            raise InputError(raw["refused"])
        if not isinstance(raw, list | tuple) or len(raw) < 2:
            raise InputError("a rule is a tuple (search, replace)")
        search = parse_node(raw[0], release)
        if not isinstance(search, Expression):
            raise InputError("the search must be an expression; a rule is a tuple (search, replace)")
        replace = parse_node(raw[1], release)
        _check_replacement(search, replace, release)
        return Rule(search, replace, release, **_extras(list(raw[2:]), release), **origin)
    except InputError as error:
        text = "(too large to show)" if isinstance(raw, dict) and "refused" in raw else _show(raw)
        return Rule(Expression(text, ()), Variable(""), release, syntax_error=str(error), **origin)
