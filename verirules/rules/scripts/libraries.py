"""Which parts of a helper module the files that import it make use of."""

import ast
from collections.abc import Iterable

from .effects import last_name, parse
from .influence import changed_names


def _taken_names(importer: ast.Module) -> set[str | None]:
    every = list(ast.walk(importer))
    takes_all = any(isinstance(part, ast.alias) and part.name == "*" for part in every)
    return {last_name(part) for part in every if takes_all or not isinstance(part, ast.Name)}


def _defined_names(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    return {name for part in ast.walk(statement) for name in changed_names(part)}


def unused_lines(library: bytes, importers: Iterable[bytes]) -> set[int]:
    """The lines of its functions and variables that no importer takes, directly or through others."""
    used = {name for module in filter(None, map(parse, importers)) for name in _taken_names(module)}
    module = parse(library)
    unused = {statement: _defined_names(statement) for statement in (module.body if module else [])}
    while taken := [statement for statement, names in unused.items() if not names or names & used]:
        for statement in taken:
            used.update(map(last_name, ast.walk(statement)))
            del unused[statement]
    return {line for x in unused for line in range(x.lineno, (x.end_lineno or x.lineno) + 1)}
