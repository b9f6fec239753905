"""The names of a rule file whose values may depend on its command line or its environment."""

import ast
import re
from collections.abc import Collection

from .likeness import parts

_SOURCES = ("argv", "environ", "getenv", "parse_args", "parse_known_args")
_OPTION_DECORATORS = ("argument", "command", "option")  # of click and typer
_JUMPS = (ast.Break, ast.Continue, ast.Return)


def _target_names(target: ast.AST) -> set[str]:
    """What assigning to `target`, or calling a method of it, changes."""
    match target:
        case ast.Name(id=name):
            return {name}
        case ast.Attribute(value=ast.Name(id="self"), attr=name):
            return {f"self.{name}"}
        case ast.Attribute(value=owner) | ast.Subscript(value=owner) | ast.Starred(value=owner):
            return _target_names(owner)
        case ast.Call(func=ast.Attribute(value=owner)):
            return _target_names(owner)
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return {name for item in items for name in _target_names(item)}
    return set()


def changed_names(statement: ast.AST) -> set[str]:
    """What a statement itself binds or modifies, without those inside it."""
    targets: list[ast.expr] = []
    match statement:
        case ast.Assign():
            targets = statement.targets
        case ast.AugAssign() | ast.AnnAssign() | ast.For():
            targets = [statement.target]
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner))):
            targets = [owner]
        case ast.With(items=items):
            targets = [x.optional_vars for x in items if x.optional_vars and not writes(x.context_expr)]
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return {alias.asname or alias.name for alias in aliases}
    return {name for target in targets for name in _target_names(target)}


def _parameters(function: ast.FunctionDef) -> list[str]:
    return [x.arg for x in parts([function.args]) if isinstance(x, ast.arg) and x.arg not in ("self", "cls")]


def _takes_options(function: ast.FunctionDef) -> bool:
    called = [decorator.func for decorator in function.decorator_list if isinstance(decorator, ast.Call)]
    return any(ast.unparse(name).endswith(_OPTION_DECORATORS) for name in called)


class Influence:
    """It goes by names alone, whatever their scope, so it errs towards saying that they depend."""

    def __init__(self, module: ast.Module, source: bytes, imported: Collection[str] = ()) -> None:
        """`imported` are the names that depend in the modules that it imports."""
        self._sources = {*_SOURCES, *imported}
        self.names: set[str] = set()
        self._conditional: set[str] = set()  # functions that are called under a test that depends
        self._functions: dict[str, ast.FunctionDef] = {}
        if mention := re.search("|".join([*self._sources, "click", "typer"]).encode(), source):
            first_line = len(source[: mention.end()].splitlines())
            statements = [
                statement
                for statement in module.body
                if (statement.end_lineno or 0) >= first_line
                or isinstance(statement, ast.FunctionDef | ast.ClassDef)
            ]
            known = -1
            while known < (known := len(self.names) + len(self._conditional) + len(self._functions)):
                self._follow_block(statements, conditional=False)

    def reaches(self, tree: ast.AST) -> bool:
        return any(map(self._depends, parts([tree])))

    def _depends(self, part: ast.AST) -> bool:
        match part:
            case ast.Name(id=name):
                return name in self.names or name in self._sources
            case ast.Attribute(attr=name):
                return name in self._sources or f"self.{name}" in self.names
        return False

    def _follow_block(self, block: list[ast.stmt], conditional: bool, function: str = "") -> bool:
        """Whether a jump that depends may leave the block, which makes what follows conditional."""
        jumps = False
        for statement in block:
            jumps |= self._follow(statement, conditional or jumps, function)
        return jumps

    def _follow(self, statement: ast.AST, conditional: bool, function: str) -> bool:
        if isinstance(statement, ast.FunctionDef):
            self._functions[statement.name] = statement
            if _takes_options(statement) or self.reaches(statement.args):
                self.names.update(_parameters(statement))
            conditional = conditional or statement.name in self._conditional
            self._follow_block(statement.body, conditional, statement.name)
            return False
        if isinstance(statement, ast.ClassDef):
            for method in statement.body:
                if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                    self._functions[statement.name] = method
        children = list(ast.iter_child_nodes(statement))
        expressions = [child for child in children if isinstance(child, ast.expr | ast.withitem)]
        depends = conditional or any(map(self.reaches, expressions))
        if depends:
            self._follow_calls(expressions, conditional)
            self.names |= changed_names(statement) - {"sys", "self"}
            if isinstance(statement, ast.Return):
                self.names |= {function, f"self.{function}"}
        if isinstance(statement, ast.If | ast.While | ast.For | ast.Match | ast.match_case):
            conditional = depends
        inner = [x for x in children if isinstance(x, ast.stmt | ast.ExceptHandler | ast.match_case)]
        jumps = self._follow_block(inner, conditional, function)  # type: ignore[arg-type]
        return jumps or (conditional and isinstance(statement, _JUMPS))

    def _follow_calls(self, expressions: list[ast.expr | ast.withitem], conditional: bool) -> None:
        for part in parts(expressions):
            match part:
                case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in self._functions:
                    self._follow_arguments(part, _parameters(self._functions[name]))
                    if conditional:
                        self._conditional.add(self._functions[name].name)

    def _follow_arguments(self, call: ast.Call, parameters: list[str]) -> None:
        given = [*zip(parameters, call.args, strict=False), *((x.arg, x) for x in call.keywords)]
        for name, value in given:
            if self.reaches(value):
                self.names.update([name] if name and not isinstance(value, ast.Starred) else parameters)


def _writing_modes(tree: ast.AST) -> list[str]:
    match tree:
        case ast.Call(func=ast.Name(id="open") | ast.Attribute(attr="open"), args=given, keywords=keywords):
            given = [*given, *(keyword.value for keyword in keywords if keyword.arg == "mode")]
            texts = [x.value for x in given if isinstance(x, ast.Constant) and isinstance(x.value, str)]
            return [text for text in texts if re.fullmatch(r"[bt]?([wax][bt+]*|r[bt]?\+[bt]?)", text)]
    return []


def writes(tree: ast.AST) -> bool:
    """Whether it is a call that opens a file to write to it."""
    return bool(_writing_modes(tree))


def only_writes(tree: ast.AST) -> bool:
    """Whether it also cannot read what the file held."""
    return any("w" in mode or "+" not in mode for mode in _writing_modes(tree))
