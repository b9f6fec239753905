"""The rules of a file that has run, beyond those that it gave to a pass."""

import ast
import builtins
import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from types import GeneratorType
from typing import Any, NamedTuple

from .effects import parse
from .influence import Influence, changed_names
from .likeness import Likeness, Sketcher
from .origins import Instrument, Origins, span_of
from .purpose import Gap, gap_at, pass_calls, written_rules

MAX_RULES = 200_000
_MAX_NESTING = 8
_ADDING = ("append", "extend", "insert", "+=")
_LAZY = (GeneratorType, chain, filter, map, zip)

NEVER_BUILT = "running the file does not build this rule"
NEVER_CALLED = "running the file does not reach this call"
DEPENDS = "these rules depend on the command line or the environment, and only the default was checked"


class Collector:
    """Finds the rules in containers of any kind. It uses up generators."""

    def __init__(self, likeness: Likeness, module_name: str) -> None:
        self._likeness, self._module_name = likeness, module_name

    def rules_in(self, variable: object) -> list[Any]:
        if isinstance(variable, list) and not any(map(self._likeness.is_pattern, variable[:1])):
            return list(self._among(variable, {}, 0))
        # A bare list of patterns is no rule, although it would be one inside another list.
        return [] if isinstance(variable, list) else list(self._among([variable], {}, 0))

    def _among(self, values: Any, seen: dict[int, object], depth: int) -> Iterator[Any]:
        for value in values:
            if self._likeness.is_rule(value):
                yield value
            elif depth < _MAX_NESTING and not isinstance(value, str | int) and id(value) not in seen:
                seen[id(value)] = value
                yield from self._among(self._members(value), seen, depth + 1)

    def _members(self, value: Any) -> list[Any]:
        if isinstance(value, dict):
            return [x if self._likeness.is_pattern(x[0]) and _is_side(x[1]) else x[1] for x in value.items()]
        if isinstance(value, list | tuple | set | frozenset | deque):
            return list(value)
        if isinstance(value, _LAZY):
            first = list(islice(value, 1))
            is_promising = any(isinstance(item, tuple | list | dict) for item in first)  # else maybe endless
            return first + list(islice(value, MAX_RULES)) if is_promising else []
        kind = value if isinstance(value, type) else type(value)
        return list(getattr(value, "__dict__", {}).values()) if kind.__module__ == self._module_name else []


def _is_side(value: object) -> bool:
    return isinstance(value, tuple | str | int | float)


def _alternatives(tree: ast.expr) -> list[ast.expr]:
    """The lists that an expression chooses from or joins."""
    match tree:
        case ast.IfExp(body=left, orelse=right) | ast.BinOp(op=ast.Add(), left=left, right=right):
            return _alternatives(left) + _alternatives(right)
    return [tree]


def influenced_in(files: Iterable[str]) -> set[str]:
    """The variables and functions of those modules that depend on the command line or the environment."""
    found = set()
    for path in (path for path in files if path.endswith(".py") and os.path.isfile(path)):
        with open(path, "rb") as file:
            source = file.read()
        if module := parse(source):
            functions = {x.name for x in module.body if isinstance(x, ast.FunctionDef)}
            variables = {name for x in module.body for name in changed_names(x)}
            found |= Influence(module, source).names & (functions | variables)
    return found


class _PassCall(NamedTuple):
    gap: Gap
    depends: bool  # on the command line or the environment
    lists: list[str | None]  # the variables that it takes its rules from; None for another expression


class Survey:
    """What the text of a file says, before it is rewritten and run."""

    def __init__(self, module: ast.Module, source: bytes, influenced: Collection[str] = ()) -> None:
        self._source = source
        self._influence = Influence(module, source, influenced)
        self.lines = {
            target.id: statement.lineno
            for statement in module.body
            for target in getattr(statement, "targets", [getattr(statement, "target", None)])
            if isinstance(target, ast.Name)
        }
        self._calls = list(map(self._describe, pass_calls(module, source)))

    def _describe(self, call: ast.Call) -> _PassCall:
        given = [*call.args[1:2], *(x.value for x in call.keywords if x.arg == "transforms")]
        names = [getattr(part, "id", None) for tree in given for part in _alternatives(tree)]
        return _PassCall(gap_at(call, NEVER_CALLED), any(map(self._influence.reaches, given)), names)

    def unbuilt(
        self, origins: Origins, instrument: Instrument, likeness: Likeness, collected: list[str]
    ) -> list[Gap]:
        """The rules, and the calls that would make or add rules, that the run did not reach."""
        makers = {instrument.callees.get(span) for span in origins.making} - set(dir(builtins))
        makers |= {f"{name}.{method}" for name in collected for method in _ADDING}
        calls = {span for span, callee in instrument.callees.items() if callee in makers} - origins.reached
        literals = instrument.literals - origins.reached
        if not calls and not literals:
            return []
        sketcher = Sketcher(ast.parse(self._source))
        rules = [rule for rule in written_rules(sketcher, likeness) if span_of(rule) in literals]
        gaps, named = [gap_at(rule, NEVER_BUILT) for rule in rules], set[ast.AST](rules)
        for call in reversed(sketcher.parts):  # the innermost first
            if not isinstance(call, ast.Call | ast.AugAssign):
                continue
            if span_of(call) in calls and named.isdisjoint(ast.walk(call)):
                named.add(call)
                added = call.args[-1:] if isinstance(call, ast.Call) else [call.value]
                if not any(getattr(argument, "id", None) in collected for argument in added):
                    gaps.append(gap_at(call, NEVER_CALLED))
        return sorted(gaps)

    def other_choices(self, origins: Origins) -> set[str | None]:
        """The variables that another command line could give to AlgebraicPass."""
        calls = (call for call in self._calls if call.depends or call.gap.span not in origins.reached)
        return {name for call in calls for name in call.lists}

    def unsure_passes(self, origins: Origins, collected: list[str]) -> Iterator[Gap]:
        """`collected` names the variables whose rules are all checked."""
        for gap, depends, names in self._calls:
            if all(name in collected and name not in self._influence.names for name in names):
                continue  # whichever list it gets was checked
            if depends:
                yield gap._replace(reason=DEPENDS)
            elif gap.span not in origins.reached:
                yield gap
        if not self._calls:
            for name in filter(self._influence.names.__contains__, collected):
                line = self.lines.get(name, 1)
                yield Gap((line, line, 0), name, DEPENDS)
