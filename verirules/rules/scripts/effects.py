"""Whether importing a file would do more than build values, judged from its text and its helpers'."""

import ast
import warnings
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from .influence import writes

# Modules that give a rule file no way to read another file. The runner stands in for Mesa's two.
INERT_MODULES = frozenset(
    {"argparse", "collections", "enum", "functools", "itertools", "math", "re", "struct", "sys"}
    | {"nir_algebraic", "nir_opcodes"}
)
# What these can do to the world shows in the names that a file uses.
_PLAIN_MODULES = INERT_MODULES | frozenset(
    {"__future__", "abc", "ast", "copy", "csv", "dataclasses", "decimal", "fractions", "json", "logging"}
    | {"operator", "os", "pathlib", "pprint", "random", "string", "textwrap", "tomllib", "types"}
    | {"typing", "warnings"}
)
_ACTING_MODULES = frozenset({"ctypes", "http", "requests", "shutil", "socket", "subprocess", "urllib"})
_ACTING_CALLS = frozenset(
    {"chmod", "makedirs", "mkdir", "popen", "removedirs", "rename", "rmdir", "system", "touch", "unlink"}
    | {"write", "write_bytes", "write_text"}
)
_READING_PARTS_OF_OS = frozenset({"environ", "getenv", "listdir", "pardir", "path", "sep"})
_BUILDING_CALLS = frozenset(
    {"add", "append", "extend", "insert", "pop", "remove", "reverse", "setdefault", "sort", "update"}
)
_MESSAGE_CALLS = frozenset(
    {"add_argument", "debug", "filterwarnings", "info", "pprint", "print", "simplefilter", "warn", "warning"}
)
_HELPER_DEPTH = 4


def parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


def last_name(tree: ast.AST) -> str | None:
    match tree:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
            return name
    return None


def _run_on_import(module: ast.Module, called: Collection[str | None]) -> list[ast.AST]:
    """All but the `__main__` block, and the functions that are neither `called` nor mentioned."""
    functions = {
        x.name: x
        for x in module.body
        if isinstance(x, ast.FunctionDef) and not x.decorator_list and x.name not in called
    }
    found: list[ast.AST] = []
    pending: list[ast.stmt] = []
    for statement in module.body:
        match statement:
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
                pending += statement.orelse
            case _ if statement not in functions.values():
                pending.append(statement)
    while pending:
        every = list(ast.walk(pending.pop()))
        found += every
        pending += [functions.pop(x.id) for x in every if isinstance(x, ast.Name) and x.id in functions]
    return found


def _imports(run: list[ast.AST]) -> Iterator[tuple[ast.Import | ast.ImportFrom, ast.alias]]:
    for part in run:
        if isinstance(part, ast.Import | ast.ImportFrom):
            yield from ((part, alias) for alias in part.names)


def _module_files(folder: Path, names: list[str]) -> list[Path]:
    """What importing a dotted name runs. Its last part may be a variable."""
    places = [folder.joinpath(*names[:count]) for count in range(1, len(names) + 1)]
    return [x for place in places for x in (place / "__init__.py", Path(f"{place}.py")) if x.is_file()]


def _is_message(call: ast.Call) -> bool:
    match call.func:
        case ast.Attribute(value=ast.Attribute(attr="stdout" | "stderr"), attr="write"):
            return True
    return last_name(call.func) in _MESSAGE_CALLS


def _acts(part: ast.AST, own: set[str], modules: set[str], acting: set[str]) -> bool:
    """`own` names functions and modules whose text is judged too. `acting` names are ways to act."""
    match part:
        case (ast.Call() as call) | ast.Expr(value=ast.Call() as call) if _is_message(call):
            return False
        case ast.Name(id=name):
            return name in acting
        case ast.Attribute(value=ast.Name(id="os"), attr=name):
            return name not in _READING_PARTS_OF_OS
        case ast.Call(func=function):
            return writes(part) or last_name(function) in _ACTING_CALLS
        # A call whose result is dropped is made for its effect.
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=name))):
            if last_name(owner) in own:
                return False
            return getattr(owner, "id", None) in modules or name not in _BUILDING_CALLS | own
        case ast.Expr(value=ast.Call(func=function)):
            return last_name(function) not in own
    return False


class Effects:
    def __init__(self, import_path: Sequence[Path]) -> None:
        self._import_path = import_path

    def only_builds(self, file: Path, module: ast.Module, trusts_imports: bool) -> bool:
        """Without `trusts_imports`, the same must be known of every module that it imports."""
        return self._only_builds(file, module, trusts_imports, set(), _HELPER_DEPTH)

    def _only_builds(
        self, file: Path, module: ast.Module, trusts_imports: bool, called: set[str | None], depth: int
    ) -> bool:
        run = _run_on_import(module, called)
        mentioned = called | set(map(last_name, run))
        own = {x.name for x in ast.walk(module) if isinstance(x, ast.FunctionDef | ast.ClassDef)}
        modules, acting = set(), set()
        judged: dict[Path, bool] = {}
        for statement, alias in _imports(run):
            name = alias.asname or alias.name.partition(".")[0]
            origin = getattr(statement, "module", None) or alias.name
            is_from_os = origin == "os" and alias.name not in _READING_PARTS_OF_OS and name != "os"
            if origin.partition(".")[0] in _ACTING_MODULES or is_from_os:
                acting.add(name)
            if isinstance(statement, ast.Import):
                modules.add(name)
            if origin.partition(".")[0] in _PLAIN_MODULES and not getattr(statement, "level", 0):
                continue
            helpers = self._helpers(file, statement, alias)
            judged |= {x: self._is_plain_helper(x, mentioned, depth) for x in helpers if x not in judged}
            if helpers and all(map(judged.get, helpers)):
                own.add(name)
            elif not trusts_imports:
                return False
        return not any(_acts(part, own, modules, acting) for part in run)

    def _helpers(self, file: Path, statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> list[Path]:
        names = ".".join(filter(None, [getattr(statement, "module", None), alias.name])).split(".")
        level = getattr(statement, "level", 0)
        folders = file.absolute().parents[level - 1 : level] if level else self._import_path
        files = next(filter(None, (_module_files(folder, names) for folder in folders)), [])
        # `from . import NAME` may take a variable of the package.
        return files or [x for folder in folders if level and (x := folder / "__init__.py").is_file()]

    def _is_plain_helper(self, file: Path, called: set[str | None], depth: int) -> bool:
        module = parse(file.read_bytes()) if depth else None
        return module is not None and self._only_builds(file, module, False, called, depth - 1)
