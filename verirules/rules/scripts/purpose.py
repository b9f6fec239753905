"""What a Python file is for, judged from its text without running it."""

import ast
import re
import warnings
from collections.abc import Iterator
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
    {"add", "append", "extend", "insert", "pop", "remove", "reverse", "setdefault", "sort", "update"}
)
_RULE_FILE_NAME = re.compile("rules|algebraic", re.IGNORECASE)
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
                ast.Tuple(elts=[ast.Tuple() | ast.Name() | ast.Call(), _, *_], ctx=ast.Load())
                | ast.List(elts=[ast.Tuple() | ast.Name(), _, *_], ctx=ast.Load())
            ) if part not in inner and likeness.is_plainly_rule(sketcher.sketch(part)):
                found.append(part)
                inner.update(ast.walk(part))
    return sorted(found, key=span_of)


def _written_signs(module: ast.Module, likeness: Likeness) -> list[ast.expr]:
    """The file's rules; or failing those, one pattern."""
    sketcher = Sketcher(module)
    if rules := written_rules(sketcher, likeness):
        return rules
    for part in sketcher.parts:
        match part:
            case ast.Tuple(elts=[head, _, *_], ctx=ast.Load()) | ast.Call(args=[head, _, *_]):
                if likeness.is_opcode(sketcher.sketch(head)) and likeness.is_pattern(sketcher.sketch(part)):
                    return [part]
    return []


def _is_written_out(tree: ast.expr) -> bool:
    inner = list(ast.walk(tree))
    has_value = any(isinstance(part, ast.Constant) for part in inner)
    return has_value and not any(isinstance(part, ast.Name | ast.Call) for part in inner)


def _list_names(module: ast.Module, file_name: str) -> list[Gap]:
    """Computed lists that have Mesa's name for a list of rules; or `rules`, if the file's name agrees."""
    is_named_so = _RULE_FILE_NAME.search(file_name)
    pattern = r"(\w+_)?(optimizations|rules)" if is_named_so else r"(\w+_)?optimizations"
    found = []
    for statement in module.body:
        names = [getattr(target, "id", "") for target in getattr(statement, "targets", [])]
        match statement:
            case ast.ImportFrom(names=aliases):
                names = [alias.name for alias in aliases]
            case ast.Assign(value=value) if _is_written_out(value):
                continue  # its rules would show
        found += [Gap(span_of(statement), x, "") for x in names if re.fullmatch(pattern, x, re.IGNORECASE)]
    return found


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


def _imported_names(module: ast.Module) -> tuple[set[str], set[str]]:
    """The names of modules, and the names through which a file acts on the world."""
    modules, acting = set(), set()
    for part in ast.walk(module):
        if isinstance(part, ast.Import | ast.ImportFrom):
            for alias in part.names:
                name = alias.asname or alias.name.partition(".")[0]
                origin = getattr(part, "module", None) or alias.name
                is_from_os = origin == "os" and alias.name not in _READING_PARTS_OF_OS and name != "os"
                if origin.partition(".")[0] in _ACTING_MODULES or is_from_os:
                    acting.add(name)
                if isinstance(part, ast.Import):
                    modules.add(name)
    return modules, acting


def _only_builds(module: ast.Module) -> bool:
    functions = {"print"} | {part.name for part in ast.walk(module) if isinstance(part, ast.FunctionDef)}
    modules, acting = _imported_names(module)
    for part in _run_on_import(module):
        match part:
            case ast.Name(id=name) if name in acting:
                return False
            case ast.Attribute(value=ast.Name(id="os"), attr=name) if name not in _READING_PARTS_OF_OS:
                return False
            case ast.Call(func=function) if writes(part) or _last_name(function) in _ACTING_CALLS:
                return False
            # A call whose result is dropped is made for its effect.
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=name))):
                if getattr(owner, "id", None) in modules or name not in _BUILDING_CALLS | functions:
                    return False
            case ast.Expr(value=ast.Call(func=function)) if _last_name(function) not in functions:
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
    gaps: tuple[Gap, ...] = ()  # what goes unchecked if the file is not run, or gives no rule


def judge(file_name: str, source: bytes, likeness: Likeness) -> Judgement | None:
    """None for a file without rules."""
    names_pass, names_opcode = b"AlgebraicPass" in source, _names_opcode(source, likeness)
    names_list = b"optimizations" in source.lower() or _RULE_FILE_NAME.search(file_name)
    if not (names_pass or names_opcode or names_list or _NESTED_VARIABLE.search(source)):
        return None  # this spares most files of a large tree from being parsed
    if (module := _parse(source)) is None:
        # It cannot run, and loading it gives the message.
        is_broken = names_pass or (names_opcode and _NESTED_TUPLE.search(source))
        return Judgement(Purpose.RULES, False) if is_broken else None
    if names_pass and any(pass_calls(module, source)):
        return Judgement(Purpose.GENERATOR, _stands_alone(module, source))
    signs = [gap_at(sign, "running the file gives no rule") for sign in _written_signs(module, likeness)]
    if not signs and not (names := _list_names(module, file_name)):
        return None
    if _only_builds(module):
        return Judgement(Purpose.RULES, _stands_alone(module, source), tuple(signs))
    reason = "this file does more than build rules, so it is run only if it is named"
    gaps = tuple(gap._replace(reason=reason) for gap in signs or names)
    return Judgement(Purpose.MIXED, _stands_alone(module, source), gaps)
