"""What a Python file is for, judged from its text without running it."""

import ast
import re
from collections.abc import Iterator, Sequence
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from .effects import INERT_MODULES, Effects, last_name, parse
from .influence import only_writes
from .likeness import COMPUTED, Likeness, Sketcher, parts
from .origins import Span, span_of

MESA_LIST_NAME = re.compile(r"(\w+_)?optimizations", re.IGNORECASE)
_RULE_LIST_NAME = re.compile(r"(\w+_)?rules", re.IGNORECASE)
_RULE_FILE_NAME = re.compile("rules|algebraic", re.IGNORECASE)
_QUOTED_WORD = re.compile(rb"""['"][~!]?([a-z]\w+)['"@(]""")
_NESTING = rb"[(\[]\s*(#[^\n]*\n\s*)?\([^\n]{1,120}?,\s*"
_NESTED_TUPLE = re.compile(_NESTING)
_NESTED_VARIABLE = re.compile(_NESTING + rb"""(['"]#?[a-z]['"@(]|a\s*[,)])""")


class Purpose(Enum):
    GENERATOR = "it gives rules to AlgebraicPass"
    RULES = "it builds rules, and does nothing else"
    MIXED = "it has rules among other work"


class _Reach(Enum):
    """What in a file leads to a call."""

    SCRIPT, TESTS, NOTHING = range(3)


class Gap(NamedTuple):
    """Source text that stands for rules which were not checked."""

    span: Span
    text: str
    reason: str


def gap_at(tree: ast.expr | ast.stmt, reason: str) -> Gap:
    return Gap(span_of(tree), ast.unparse(tree)[:500], reason)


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
            case ast.ClassDef(name=name, bases=[base, *_]) if last_name(base) in names:
                names.add(name)
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if last_name(value) in names:
                names.add(name)
    for part in parts(_mentioning("|".join(map(str, names)).encode(), module, source)):
        if isinstance(part, ast.Call) and last_name(part.func) in names:
            yield part


def _callers(statement: ast.stmt, module: ast.Module, source: bytes) -> tuple[list[ast.stmt], bool]:
    """The statements that mention a function, outside tests; and whether any statement does."""
    name = getattr(statement, "name", "")
    others = [x for x in _mentioning(rb"\b%b\b" % name.encode(), module, source) if x is not statement]
    callers = [x for x in others if name in map(last_name, parts([x]))]
    return callers, bool(callers) or any(name in map(last_name, ast.walk(x)) for x in others)


def _reach(call: ast.Call, module: ast.Module, source: bytes) -> _Reach:
    holders = [next(x for x in module.body if call.lineno <= (x.end_lineno or x.lineno))]
    reach = _Reach.TESTS
    for statement in holders:
        if not isinstance(statement, ast.FunctionDef) or statement.decorator_list:
            return _Reach.SCRIPT
        callers, is_mentioned = _callers(statement, module, source)
        holders += [caller for caller in callers if caller not in holders]
        if not is_mentioned:
            reach = _Reach.NOTHING
    return reach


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


def _written_pattern(sketcher: Sketcher, likeness: Likeness, names_opcode: bool) -> list[ast.expr]:
    """The first one, if there is any."""
    for part in sketcher.parts:
        match part:
            case ast.Tuple(elts=[ast.Tuple(elts=[head, *operands]), _, *_], ctx=ast.Load()) if names_opcode:
                has_variable = any(likeness.is_letter(sketcher.sketch(operand)) for operand in operands)
                if has_variable and sketcher.sketch(head) is COMPUTED:
                    return [part]
            case ast.Tuple(elts=[head, _, *_], ctx=ast.Load()) | ast.Call(args=[head, _, *_]):
                if likeness.is_opcode(sketcher.sketch(head)) and likeness.is_pattern(sketcher.sketch(part)):
                    return [part]
    return []


def _is_written_out(tree: ast.expr) -> bool:
    inner = list(ast.walk(tree))
    has_value = any(isinstance(part, ast.Constant) for part in inner)
    return has_value and not any(isinstance(part, ast.Name | ast.Call) for part in inner)


def _holds_text(tree: ast.expr) -> bool:
    """Whether it is a string or a list of strings, such as a compiler's flags."""
    match tree:
        case ast.Constant(value=str()) | ast.JoinedStr():
            return True
        case ast.List(elts=[first, *_]) | ast.Tuple(elts=[first, *_]) | ast.ListComp(elt=first):
            return not isinstance(first, ast.Tuple | ast.List) and _holds_text(first)
        case ast.BinOp(left=left, right=right):
            return _holds_text(left) or (isinstance(right, ast.List) and _holds_text(right))
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str()))):
            return True
    return False


def _may_be_rules(name: str, value: ast.expr | None, file_name: str) -> bool:
    """Whether it has Mesa's name for a list of rules; or is called `rules`, and the file's name agrees."""
    if MESA_LIST_NAME.fullmatch(name):
        match value:
            case ast.List(elts=[ast.Tuple(elts=[ast.Tuple(), _, *_]), *_]):
                return True  # whatever its opcodes and variables are called
    elif not (_RULE_LIST_NAME.fullmatch(name) and _RULE_FILE_NAME.search(file_name)):
        return False
    return value is None or not (_is_written_out(value) or _holds_text(value))


def _list_names(module: ast.Module, file_name: str) -> list[Gap]:
    found = []
    for statement in module.body:
        match statement:
            case ast.ImportFrom(names=aliases):
                names, value = [alias.name for alias in aliases], None
            case ast.Assign(targets=targets, value=value):
                names = [getattr(target, "id", "") for target in targets]
            case ast.AnnAssign(target=ast.Name(id=name), value=value):
                names = [name]
            case _:
                continue
        found += [Gap(span_of(statement), x, "") for x in names if _may_be_rules(x, value, file_name)]
    return found


def _names_opcode(source: bytes, likeness: Likeness) -> bool:
    return any(word.decode() in likeness.opcodes for word in _QUOTED_WORD.findall(source))


def _stands_alone(module: ast.Module, source: bytes) -> bool:
    outputs: set[ast.AST] = set()
    statements = _mentioning(rb"import|\b(open|exec|eval)\b", module, source)
    for part in (part for statement in statements for part in ast.walk(statement)):
        match part:
            case ast.Import(names=names) if not INERT_MODULES.issuperset(alias.name for alias in names):
                return False
            case ast.ImportFrom(module=name) if name not in INERT_MODULES:
                return False
            case ast.Call(func=function) if only_writes(part):
                outputs.add(function)
            case ast.Name(id="open" | "exec" | "eval" | "__import__") if part not in outputs:
                return False
    return True


def stands_alone(source: bytes) -> bool:
    """Whether the file's rules follow from its own text, with no helper module or data file."""
    module = parse(source)
    return module is not None and _stands_alone(module, source)


class Assessment(NamedTuple):
    purpose: Purpose
    stands_alone: bool
    gaps: tuple[Gap, ...] = ()  # what goes unchecked if the file is not run, or gives no rule


def judge(file: Path, likeness: Likeness, import_path: Sequence[Path]) -> Assessment | None:
    """None for a file without rules."""
    source = file.read_bytes()
    names_pass, names_opcode = b"AlgebraicPass" in source, _names_opcode(source, likeness)
    names_list = b"optimizations" in source.lower() or _RULE_FILE_NAME.search(file.name)
    if not (names_pass or names_opcode or names_list or _NESTED_VARIABLE.search(source)):
        return None  # this spares most files of a large tree from being parsed
    if (module := parse(source)) is None:
        # It cannot run, and loading it gives the message.
        is_broken = names_pass or (names_opcode and _NESTED_TUPLE.search(source))
        return Assessment(Purpose.RULES, False) if is_broken else None
    calls = {call: _reach(call, module, source) for call in pass_calls(module, source)} if names_pass else {}
    if _Reach.SCRIPT in calls.values():
        return Assessment(Purpose.GENERATOR, _stands_alone(module, source))
    sketcher = Sketcher(module)
    rules = written_rules(sketcher, likeness)
    written = rules or _written_pattern(sketcher, likeness, names_opcode)
    written += [call for call, reach in calls.items() if reach is _Reach.NOTHING]
    signs = [gap_at(sign, "running the file gives no rule") for sign in written]
    if not signs and not (names := _list_names(module, file.name)):
        return None
    # A name or a lone pattern is too little to go on for running whatever the file imports.
    is_plainly_rule_file = bool(rules) and names_opcode
    if Effects([file.resolve().parent, *import_path]).only_builds(file, module, is_plainly_rule_file):
        return Assessment(Purpose.RULES, _stands_alone(module, source), tuple(signs))
    reason = "this file does more than build rules, so it is run only if it is named"
    gaps = tuple(gap._replace(reason=reason) for gap in signs or names)
    return Assessment(Purpose.MIXED, _stands_alone(module, source), gaps)
