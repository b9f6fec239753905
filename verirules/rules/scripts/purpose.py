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
_LIST_NAME = re.compile(rb"optimizations *=|OPTIMIZATIONS *=")
_QUOTED_WORD = re.compile(rb"""['"][~!]?([a-z]\w+)['"@(]""")
_NESTING = rb"[(\[]\s*(#[^\n]*\n\s*)?\([^\n]{1,120}?,\s*"
_NESTED_TUPLE = re.compile(_NESTING)
_NESTED_VARIABLE = re.compile(_NESTING + rb"""(['"]#?[a-z]['"@(]|a\s*[,)])""")


class Purpose(Enum):
    GENERATOR = "it gives rules to AlgebraicPass"
    RULES = "it builds rules, and does nothing else"
    MIXED = "it has rules among other work"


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


def _mentioning(words: bytes, module: ast.Module, source: bytes) -> list[ast.stmt]:
    """The statements whose text matches. Most of a large file's do not, and need no search."""
    lines = source.splitlines()
    return [
        statement
        for statement in module.body
        if getattr(statement, "decorator_list", None)
        or re.search(words, b"\n".join(lines[statement.lineno - 1 : statement.end_lineno]))
    ]


def pass_calls(module: ast.Module, source: bytes) -> Iterator[ast.Call]:
    """The calls of AlgebraicPass, under any name that the file gives it."""
    names: set[str | None] = {"AlgebraicPass"}
    for part in parts(_mentioning(b"AlgebraicPass", module, source)):
        match part:
            case ast.ImportFrom(names=aliases):
                names |= {alias.asname or alias.name for alias in aliases if alias.name in names}
            case ast.ClassDef(name=name, bases=[base, *_]) if _last_name(base) in names:
                names.add(name)
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if _last_name(value) in names:
                names.add(name)
    for part in parts(_mentioning("|".join(map(str, names)).encode(), module, source)):
        if isinstance(part, ast.Call) and _last_name(part.func) in names:
            yield part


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


def _names_opcode(source: bytes, likeness: Likeness) -> bool:
    return any(word.decode() in likeness.opcodes for word in _QUOTED_WORD.findall(source))


def _stands_alone(module: ast.Module, source: bytes) -> bool:
    outputs: set[ast.AST] = set()
    statements = _mentioning(rb"import|\b(open|exec|eval)\b", module, source)
    for part in (part for statement in statements for part in ast.walk(statement)):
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


def stands_alone(source: bytes) -> bool:
    """Whether the file's rules follow from its own text, with no helper module or data file."""
    module = _parse(source)
    return module is not None and _stands_alone(module, source)


class Judgement(NamedTuple):
    purpose: Purpose
    stands_alone: bool
    gaps: tuple[Gap, ...] = ()  # for a MIXED file, what goes unchecked while it is not run


def judge(source: bytes, likeness: Likeness) -> Judgement | None:
    """None for a file without rules."""
    names_pass, names_opcode = b"AlgebraicPass" in source, _names_opcode(source, likeness)
    if not (names_pass or names_opcode or _LIST_NAME.search(source) or _NESTED_VARIABLE.search(source)):
        return None  # this spares most files of a large tree from being parsed
    if (module := _parse(source)) is None:
        # It cannot run, and loading it gives the message.
        is_broken = names_pass or (names_opcode and _NESTED_TUPLE.search(source))
        return Judgement(Purpose.RULES, False) if is_broken else None
    if names_pass and any(pass_calls(module, source)):
        return Judgement(Purpose.GENERATOR, _stands_alone(module, source))
    if not (signs := _signs_of_rules(module, likeness)):
        return None
    if _only_builds(module):
        return Judgement(Purpose.RULES, _stands_alone(module, source))
    reason = "this file does more than build rules, so it is run only if it is named"
    return Judgement(Purpose.MIXED, _stands_alone(module, source), tuple(gap_at(x, reason) for x in signs))
