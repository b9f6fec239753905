"""Telling rules from other nested tuples, whether they are values or source text that was not run."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

COMPUTED = object()  # in a sketch: a part that only running the file would give

_MAX_ITEMS = 6  # more than a rule or a pattern has
_HEAD = re.compile(r"[~!]*([a-z]\w\w+)(?:[@(.].*)?")
_VARIABLE = re.compile(r"#?([A-Za-z]+)(?:[@(.].*)?")


def _is_sequence(value: object) -> bool:
    return isinstance(value, tuple | list) and len(value) > 0


def _name_in(pattern: re.Pattern[str], value: object) -> str | None:
    match = pattern.fullmatch(value) if isinstance(value, str) else None
    return match[1] if match else None


def _leaves(pattern: object) -> Iterator[object]:
    pending: list[Any] = [pattern]
    seen: set[int] = set()
    while pending:
        value = pending.pop()
        if not _is_sequence(value):
            yield value
        elif id(value) not in seen:
            seen.add(id(value))
            pending += value[1:_MAX_ITEMS]


class Likeness:
    """`opcodes` are the names that some release of Mesa has."""

    def __init__(self, opcodes: Collection[str]) -> None:
        self.opcodes = opcodes

    def is_opcode(self, value: object) -> bool:
        return _name_in(_HEAD, value) in self.opcodes

    def is_letter(self, value: object) -> bool:
        """Whether it is a variable with a name of one letter, as Mesa's are."""
        return len(_name_in(_VARIABLE, value) or "") == 1

    def _variables(self, value: object) -> set[str]:
        names = (_name_in(_VARIABLE, leaf) for leaf in _leaves(value))
        return {name for name in names if name is not None and name not in self.opcodes}

    def is_pattern(self, value: Any) -> bool:
        """Whether it is unmistakably one, such as `('iadd', 'a', 0)`."""
        return (
            _is_sequence(value)
            and self.is_opcode(value[0])
            and any(len(name) == 1 for name in self._variables(value))
        )

    def is_rule(self, value: Any) -> bool:
        """Whether it was meant as one. It may be ill-formed."""
        if not _is_sequence(value) or not _is_sequence(value[0]):
            return False
        search, replace = value[0], value[1] if len(value) > 1 else None
        head, operands = search[0], search[1:]
        if self.is_opcode(head):
            return not all(map(self.is_opcode, operands))  # else a row of opcode names
        if head is not COMPUTED and _name_in(_HEAD, head) is None:
            return False
        if any(map(self.is_pattern, [*operands, replace])):
            return True
        bound, used = self._variables(search), self._variables(replace)
        if head is COMPUTED:
            return "a" in bound or not bound.isdisjoint(used)
        return "a" in bound and (not bound.isdisjoint(used) or len(operands) > 1)

    def is_plainly_rule(self, value: Any) -> bool:
        """Whether it cannot just be rows of a table about opcodes, such as `[('fadd', 0), ('fmul', 1)]`."""
        if not self.is_rule(value) or not 1 < len(value) < _MAX_ITEMS or any(map(_is_sequence, value[2:])):
            return False
        search, replace = value[:2]
        bound, used = self._variables(search), self._variables(replace)
        if not used <= bound and COMPUTED not in _leaves(search):
            return False
        return bool(bound) or (isinstance(value, tuple) and (len(search) > 2 or not _is_sequence(replace)))

    def has_unbound_letter(self, value: Any) -> bool:
        """Whether it would plainly be a rule, but for a variable that only its replacement has."""
        if not self.is_rule(value) or not 1 < len(value) < _MAX_ITEMS or any(map(_is_sequence, value[2:])):
            return False
        unbound = self._variables(value[1]) - self._variables(value[0])
        return isinstance(value, tuple) and self.is_pattern(value[0]) and set(map(len, unbound)) == {1}


def is_test(statement: ast.AST) -> bool:
    """A test holds ill-formed and wrong rules on purpose."""
    if isinstance(statement, ast.ClassDef):
        return any(ast.unparse(base).endswith("TestCase") for base in statement.bases)
    if isinstance(statement, ast.FunctionDef) and statement.name.startswith("test_"):
        return not isinstance(statement.body[-1], ast.Return)
    return False


def parts(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Breadth first, and without tests."""
    queue = list(roots)
    for part in queue:
        if not is_test(part):
            yield part
            if not isinstance(part, ast.Constant | ast.Name):
                queue += ast.iter_child_nodes(part)


class Sketcher:
    """What an expression of a file would be, as far as its text says."""

    def __init__(self, module: ast.Module) -> None:
        self.parts = list(parts([module]))

    @cached_property
    def _bound(self) -> dict[str, ast.expr]:
        bound: dict[str, ast.expr] = {}
        for part in self.parts:
            match part:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    bound.setdefault(name, value)
                case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)):
                    bound |= {ast.unparse(name): value for name, value in zip(names, values, strict=False)}
                case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Constant(value=str(letters))):
                    pairs = zip(names, letters, strict=False)
                    bound |= {ast.unparse(name): ast.Constant(letter) for name, letter in pairs}
                case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                    bound.setdefault(name, ast.Constant(...))
        return bound

    def sketch(self, tree: ast.expr, depth: int = 6) -> object:
        match tree:
            case ast.Constant(value=value) if value is not ...:
                return value
            case ast.Tuple(elts=items) if depth:
                return tuple(self.sketch(item, depth - 1) for item in items[:_MAX_ITEMS])
            case ast.Call(func=ast.Name(), args=[ast.Constant(value=str()), _, *_] as items) if depth:
                return tuple(self.sketch(item, depth - 1) for item in items[:_MAX_ITEMS])  # op("iadd", a, 0)
            case ast.List(elts=items) if depth:
                return [self.sketch(item, depth - 1) for item in items[:_MAX_ITEMS]]
            case ast.Name(id=name) if name in self._bound and depth:
                return self.sketch(self._bound[name], depth - 1)
            case ast.Name(id=name) if len(name) == 1:
                return name  # imported
            case (
                ast.JoinedStr(values=[ast.Constant(value=str(start)), *_])
                | ast.BinOp(left=ast.Constant(value=str(start)))
                | ast.Call(func=ast.Attribute(value=ast.Constant(value=str(start))))
            ) if "@" in start:
                return start.partition("@")[0]
        return COMPUTED
