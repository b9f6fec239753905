"""The names of a rule file whose values may depend on its command line or its environment."""

import ast
import re

from .likeness import parts

_SOURCES = ("argv", "environ", "getenv", "parse_args", "parse_known_args")
_JUMPS = (ast.Break, ast.Continue, ast.Return)


def _changed_names(target: ast.AST) -> set[str]:
    """What assigning to `target`, or calling a method of it, changes."""
    match target:
        case ast.Name(id=name):
            return {name}
        case ast.Attribute(value=owner) | ast.Subscript(value=owner) | ast.Starred(value=owner):
            return _changed_names(owner)
        case ast.Call(func=ast.Attribute(value=owner)):
            return _changed_names(owner)
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return {name for item in items for name in _changed_names(item)}
    return set()


class Influence:
    """It goes by names alone, whatever their scope, so it errs towards saying that they depend."""

    def __init__(self, module: ast.Module, source: bytes) -> None:
        self.names: set[str] = set()
        self._conditional: set[str] = set()  # functions that are called under a test that depends
        self._functions: dict[str, ast.FunctionDef] = {}
        if mention := re.search("|".join(_SOURCES).encode(), source):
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
        return any(
            (isinstance(part, ast.Name) and (part.id in self.names or part.id in _SOURCES))
            or (isinstance(part, ast.Attribute) and part.attr in _SOURCES)
            for part in parts([tree])
        )

    def _follow_block(self, block: list[ast.stmt], conditional: bool, function: str = "") -> bool:
        """Whether a jump that depends may leave the block, which makes what follows conditional."""
        jumps = False
        for statement in block:
            jumps |= self._follow(statement, conditional or jumps, function)
        return jumps

    def _follow(self, statement: ast.AST, conditional: bool, function: str) -> bool:
        if isinstance(statement, ast.FunctionDef):
            self._functions[statement.name] = statement
            conditional = conditional or statement.name in self._conditional
            self._follow_block(statement.body, conditional, statement.name)
            return False
        children = list(ast.iter_child_nodes(statement))
        expressions = [child for child in children if isinstance(child, ast.expr | ast.withitem)]
        depends = conditional or any(map(self.reaches, expressions))
        if depends:
            self._follow_calls(expressions, conditional)
            self.names |= self._changed_by(statement, function) - {"sys"}
        if isinstance(statement, ast.If | ast.While | ast.For | ast.Match | ast.match_case):
            conditional = depends
        inner = [x for x in children if isinstance(x, ast.stmt | ast.ExceptHandler | ast.match_case)]
        jumps = self._follow_block(inner, conditional, function)  # type: ignore[arg-type]
        return jumps or (conditional and isinstance(statement, _JUMPS))

    def _follow_calls(self, expressions: list[ast.expr | ast.withitem], conditional: bool) -> None:
        for part in parts(expressions):
            match part:
                case ast.Call(func=ast.Name(id=name)) if name in self._functions:
                    parameters = [
                        x.arg for x in parts([self._functions[name].args]) if isinstance(x, ast.arg)
                    ]
                    given = [*zip(parameters, part.args, strict=False), *((x.arg, x) for x in part.keywords)]
                    self.names |= {name for name, value in given if name and self.reaches(value)}
                    if conditional:
                        self._conditional.add(name)

    def _changed_by(self, statement: ast.AST, function: str) -> set[str]:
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
            case ast.Return():
                return {function}
        return {name for target in targets for name in _changed_names(target)}


def writes(tree: ast.AST) -> bool:
    """Whether it is a call that opens a file to write to it."""
    match tree:
        case ast.Call(func=ast.Name(id="open") | ast.Attribute(attr="open"), args=given, keywords=keywords):
            given = [*given, *(keyword.value for keyword in keywords if keyword.arg == "mode")]
            texts = [x.value for x in given if isinstance(x, ast.Constant) and isinstance(x.value, str)]
            return any(re.fullmatch(r"[bt]?([wax][bt+]*|r[bt]?\+[bt]?)", text) for text in texts)
    return False
