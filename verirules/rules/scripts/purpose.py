"""What a Python file is for, judged from its text without running it."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from .influence import writes
from .likeness import Likeness, Sketcher, parts
from .origins import Span, span_of

# Modules that give a rule file no way to read another file. The runner stands in for Mesa's two.
_INERT_MODULES = frozenset(
    {"argparse", "collections", "enum", "functools", "itertools", "math", "struct", "sys"}
    | {"nir_algebraic", "nir_opcodes"}
)
_ACTING_MODULES = frozenset({"ctypes", "http", "requests", "shutil", "socket", "subprocess", "urllib"})
_ACTING_CALLS = frozenset(
    {"chmod", "makedirs", "mkdir", "popen", "removedirs", "rename", "rmdir", "system", "touch", "unlink"}
    | {"write", "write_bytes", "write_text"}
)
_READING_PARTS_OF_OS = frozenset({"environ", "getenv", "listdir", "pardir", "path", "sep"})
_BUILDING_CALLS = frozenset(
    {"add", "append", "extend", "insert", "pop", "print", "remove", "reverse", "setdefault", "sort", "update"}
)
_PASS_NAME = re.compile(r"(\w+_)?optimizations", re.IGNORECASE)
_QUOTED_WORD = re.compile(rb"""['"][~!]?([a-z]\w+)['"@(]""")
_LETTER = re.compile(rb"""['"]#?[a-z]['"@(]|['"]ab[c-h]*['"]|[(,]\s*a\s*[,)]""")
_NESTED_TUPLE = re.compile(rb"[(\[]\s*(#[^\n]*\n\s*)?\([^\n]{1,80},")


class Purpose(Enum):
    GENERATOR = "it gives rules to AlgebraicPass"
    RULES = "it builds rules, and does nothing else"
    MIXED = "it has rules among other work"
    OTHER = "it has no rules"


class Gap(NamedTuple):
    """Source text that stands for rules which were not checked."""

    span: Span
    text: str
    reason: str


def gap_at(tree: ast.expr, reason: str) -> Gap:
    return Gap(span_of(tree), ast.unparse(tree)[:500], reason)


def _parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


def _last_name(tree: ast.AST) -> str | None:
    match tree:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return None


def pass_calls(module: ast.Module) -> Iterator[ast.Call]:
    """The calls of AlgebraicPass, under any name that the file gives it."""
    names: set[str | None] = {"AlgebraicPass"}
    for part in parts(statement for statement in module.body if not _is_literal_list(statement)):
        match part:
            case ast.ImportFrom(names=aliases):
                names |= {alias.asname or alias.name for alias in aliases if alias.name in names}
            case ast.ClassDef(name=name, bases=[base, *_]) if _last_name(base) in names:
                names.add(name)
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if _last_name(value) in names:
                names.add(name)
            case ast.Call(func=function) if _last_name(function) in names:
                yield part


def _is_literal_list(statement: ast.stmt) -> bool:
    """These are most of a large file, and need no search for calls."""
    match statement:
        case (
            ast.Assign(value=ast.List(elts=[ast.Tuple(elts=[ast.Tuple(), *_]), *_]))
            | ast.Expr(value=ast.Call(args=[ast.List(elts=[ast.Tuple(elts=[ast.Tuple(), *_]), *_])]))
        ):
            return True
    return False


def written_rules(sketcher: Sketcher, likeness: Likeness) -> list[ast.expr]:
    found: list[ast.expr] = []
    inner: set[ast.AST] = set()
    for part in sketcher.parts:
        match part:
            case (
                ast.Tuple(elts=[ast.Tuple() | ast.Name(), _, *_], ctx=ast.Load())
                | ast.List(elts=[ast.Tuple() | ast.Name(), _, *_], ctx=ast.Load())
            ) if part not in inner and likeness.is_plainly_rule(sketcher.sketch(part)):
                found.append(part)
                inner.update(ast.walk(part))
    return sorted(found, key=span_of)


def _signs_of_rules(module: ast.Module, likeness: Likeness) -> Sequence[ast.expr]:
    """Rules; or failing those, a pattern, or the name that Mesa gives its lists."""
    sketcher = Sketcher(module)
    tuples = (
        x for x in sketcher.parts if isinstance(x, ast.Tuple) and isinstance(x.ctx, ast.Load) and x.elts
    )
    patterns = (x for x in tuples if likeness.is_opcode(sketcher.sketch(x.elts[0])))
    targets = (target for statement in module.body for target in getattr(statement, "targets", []))
    return (
        written_rules(sketcher, likeness)
        or [tree for tree in patterns if likeness.is_pattern(sketcher.sketch(tree))][:1]
        or [name for name in targets if isinstance(name, ast.Name) and _PASS_NAME.fullmatch(name.id)]
    )


def _run_on_import(module: ast.Module) -> list[ast.AST]:
    """All but the `__main__` block, and the functions that nothing else mentions."""
    functions = {x.name: x for x in module.body if isinstance(x, ast.FunctionDef) and not x.decorator_list}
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


def _only_builds(module: ast.Module) -> bool:
    own = {part.name for part in ast.walk(module) if isinstance(part, ast.FunctionDef)}
    running = _run_on_import(module)
    acting = set(_ACTING_MODULES)
    for part in ast.walk(module):
        match part:
            case ast.Import(names=aliases):
                acting |= {x.asname for x in aliases if x.asname and x.name.split(".")[0] in _ACTING_MODULES}
            case ast.ImportFrom(module=str(name), names=aliases) if name.split(".")[0] in _ACTING_MODULES:
                acting |= {alias.asname or alias.name for alias in aliases}
    for part in running:
        match part:
            case ast.Name(id=name) if name in acting:
                return False
            case ast.Attribute(value=ast.Name(id="os"), attr=name) if name not in _READING_PARTS_OF_OS:
                return False
            case ast.Call(func=function) if writes(part) or _last_name(function) in _ACTING_CALLS:
                return False
            case ast.Expr(value=ast.Call(func=function)) if _last_name(function) not in _BUILDING_CALLS | own:
                return False
    return True


def _may_have_rules(source: bytes, likeness: Likeness) -> bool:
    """A quick test that spares most files of a large tree from being parsed."""
    if b"AlgebraicPass" in source or b"optimizations" in source.lower():
        return True
    if any(word.decode() in likeness.opcodes for word in _QUOTED_WORD.findall(source)):
        return True
    return bool(_LETTER.search(source) and _NESTED_TUPLE.search(source))


def purpose_of(source: bytes, likeness: Likeness) -> tuple[Purpose, list[Gap]]:
    """For a MIXED file, also what goes unchecked if it is not run."""
    if not _may_have_rules(source, likeness):
        return Purpose.OTHER, []
    if (module := _parse(source)) is None:
        # It cannot run, and loading it gives the message.
        has_opcode = any(word.decode() in likeness.opcodes for word in _QUOTED_WORD.findall(source))
        is_broken = b"AlgebraicPass" in source or (has_opcode and _NESTED_TUPLE.search(source))
        return (Purpose.RULES if is_broken else Purpose.OTHER), []
    if any(isinstance(x, ast.ClassDef) and x.name == "AlgebraicPass" for x in module.body):
        return Purpose.OTHER, []
    if b"AlgebraicPass" in source and any(pass_calls(module)):
        return Purpose.GENERATOR, []
    if not (signs := _signs_of_rules(module, likeness)):
        return Purpose.OTHER, []
    if _only_builds(module):
        return Purpose.RULES, []
    reason = "this file does more than build rules, so it is run only if it is named"
    return Purpose.MIXED, [gap_at(sign, reason) for sign in signs]


def stands_alone(source: bytes) -> bool:
    """Whether the file's rules follow from its own text, with no helper module or data file."""
    if (module := _parse(source)) is None:
        return False
    outputs: set[ast.AST] = set()
    for part in ast.walk(module):
        match part:
            case ast.Import(names=names) if not _INERT_MODULES.issuperset(alias.name for alias in names):
                return False
            case ast.ImportFrom(module=name) if name not in _INERT_MODULES:
                return False
            case ast.Call(func=function) if writes(part):
                outputs.add(function)
            case ast.Name(id="open" | "exec" | "eval" | "__import__") if part not in outputs:
                return False
    return True
