"""Runs one rule file and writes its rules as JSON. This is the main program of a child process.

It uses the standard library only. It stands in for `nir_algebraic`, and outside a tree for `nir_opcodes`.
"""

import ast
import json
import os
import runpy
import string
import sys
import types
from enum import Enum
from typing import Any

Span = tuple[int, int, int]  # first line, last line, column

MAX_RULES = 200_000
MAX_DEPTH = 100
MAX_NODES = 20_000


class TestStatus(Enum):
    PASS, XFAIL, UNSUPPORTED = range(3)


class TransformCondExpr:
    def __init__(self, expression: str) -> None:
        self.expression = expression


class Refusal(Exception):
    pass


class OpcodeFileError(Exception):
    """The tree's nir_opcodes.py could not be read."""


def _is_rule(value: object) -> bool:
    return isinstance(value, tuple) and len(value) > 0 and isinstance(value[0], tuple)


class Origins:
    """Where each tuple was written. The file is rewritten to report its tuples here as it builds them."""

    def __init__(self) -> None:
        # Keeping each tuple alive keeps its id unique.
        self.known: dict[int, tuple[object, Span, bool]] = {}

    def written(self, span: Span, *items: object) -> tuple[object, ...]:
        value = (*iter(items),)  # a new object, even for constants that the compiler shares
        self.known[id(value)] = value, span, True
        return value

    def returned(self, span: Span, from_literal: bool, result: object) -> object:
        """Rules that a call or `+` rebuilt belong to the rule written in it, or else to the call."""
        for value in result if isinstance(result, list) else [result]:
            if _is_rule(value):
                _, _, settled = self.known.get(id(value), (None, None, False))
                if id(value) not in self.known or (from_literal and not settled):
                    self.known[id(value)] = value, span, from_literal
        return result

    def span(self, value: object, default: Span) -> Span:
        return self.known[id(value)][1] if id(value) in self.known else default


def _starts_with_tuple(tree: ast.AST) -> bool:
    return isinstance(tree, ast.Tuple) and bool(tree.elts) and isinstance(tree.elts[0], ast.Tuple)


def _report(hook: str, tree: ast.expr, at: ast.expr, *arguments: Any) -> ast.Call:
    where: Any = {key: getattr(tree, key) for key in ("lineno", "col_offset", "end_lineno", "end_col_offset")}
    values: tuple[Any, ...] = ((at.lineno, at.end_lineno, at.col_offset), *arguments)
    args = [value if isinstance(value, ast.expr) else ast.Constant(value, **where) for value in values]
    return ast.Call(ast.Name(hook, ast.Load(), **where), args, [], **where)


class Instrument(ast.NodeTransformer):
    def visit_Tuple(self, tree: ast.Tuple) -> ast.expr:
        if not isinstance(tree.ctx, ast.Load):
            return tree
        # An expression inside a rule needs no line, and skipping it saves most of the work.
        tree.elts = [
            item if isinstance(item, ast.Tuple) and item.elts and isinstance(item.elts[0], ast.Constant)
            else self.visit(item)
            for item in tree.elts
        ]  # fmt: skip
        return _report("_verirules_written", tree, tree, *tree.elts)

    def _rebuilds(self, tree: ast.expr, parts: list[ast.expr]) -> ast.expr:
        literal = next(filter(_starts_with_tuple, parts), None)
        self.generic_visit(tree)
        return _report("_verirules_returned", tree, literal or tree, literal is not None, tree)

    def visit_Call(self, tree: ast.Call) -> ast.expr:
        return self._rebuilds(tree, tree.args)

    def visit_BinOp(self, tree: ast.BinOp) -> ast.AST:
        return self._rebuilds(tree, [tree.left]) if isinstance(tree.op, ast.Add) else self.generic_visit(tree)


def _encode(value: object, budget: list[int], depth: int = 0) -> object:
    budget[0] -= 1
    if depth > MAX_DEPTH or budget[0] < 0:
        raise Refusal(f"a rule may have at most {MAX_NODES:,} parts, nested {MAX_DEPTH} deep")
    if isinstance(value, tuple):
        return [_encode(item, budget, depth + 1) for item in value]
    if isinstance(value, int) and value.bit_length() > 256:
        raise Refusal("a constant does not fit in 64 bits")
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, TestStatus):
        return {"status": value.name}
    if isinstance(value, TransformCondExpr):
        return {"when": str(value.expression)}
    return {"other": repr(value)[:200]}


def _encode_rule(rule: object) -> object:
    try:
        # Mesa indexes a rule, so a list serves as well as a tuple.
        return _encode(tuple(rule) if isinstance(rule, list) else rule, [MAX_NODES])
    except Refusal as refusal:
        return {"refused": str(refusal)}


def _ignore_exact(head: str, *operands: object) -> tuple[object, ...]:
    return (head[:-1] + ",ignore_exact)" if head.endswith(")") else head + "(ignore_exact)", *operands)


_FLAG_NAMES = {"preserve_signed_zero": "nsz", "preserve_nan": "nnan", "preserve_inf": "ninf", "exact": "~"}


def _declaration(opcode: Any) -> tuple[str, list[str] | None]:
    kinds = zip(
        [*opcode.input_types, opcode.output_type], [*opcode.input_sizes, opcode.output_size], strict=True
    )
    *inputs, output = (kind + f"[{lanes}]" * bool(lanes) for kind, lanes in kinds)
    listed = getattr(opcode, "valid_fp_math_ctrl", None)
    flags = None if listed is None else [flag for word, flag in _FLAG_NAMES.items() if word in listed.split()]
    return f"{', '.join(inputs)} -> {output}", flags


class RuleFile:
    def __init__(self, request: dict[str, Any]) -> None:
        self.path: str = request["path"]
        self.source: str | None = request.get("source")
        self.boolean_sizes: list[int] = request["boolean_sizes"]
        self.opcodes_path: str | None = request.get("opcodes")
        self.declared: dict[str, object] | None = None
        self.origins = Origins()
        self.passes: list[tuple[str, list[object], Span]] = []
        self.globals: dict[str, Any] = {
            "__name__": "__main__",
            "__file__": self.path,
            "_verirules_written": self.origins.written,
            "_verirules_returned": self.origins.returned,
        }

    def _type_sizes(self, kind: str) -> list[int]:
        base = kind.rstrip(string.digits)
        sizes = {"bool": self.boolean_sizes, "float": [16, 32, 64]}.get(base, [1, 8, 16, 32, 64])
        return list(sizes) if base == kind else [int(kind[len(base) :])]

    def _algebraic_pass(self, pass_name: str, transforms: Any, *_: object, **__: object) -> object:
        line = sys._getframe(1).f_lineno
        self.passes.append((str(pass_name), list(transforms), (line, line, 0)))
        return types.SimpleNamespace(render=str, render_tests=str)

    def _opcodes_module(self) -> dict[str, Any]:
        if self.opcodes_path is None:
            return {"type_sizes": self._type_sizes}
        try:
            module = runpy.run_path(self.opcodes_path)
            self.declared = {name: _declaration(opcode) for name, opcode in module["opcodes"].items()}
        except Exception as error:
            raise OpcodeFileError from error
        return module

    def _stand_in_for_mesa(self) -> None:
        modules: dict[str, dict[str, object]] = {
            "nir_opcodes": self._opcodes_module(),
            "nir_algebraic": {
                "AlgebraicPass": self._algebraic_pass,
                "TestStatus": TestStatus,
                "TransformCondExpr": TransformCondExpr,
                "ignore_exact": _ignore_exact,
            },
        }
        for name, contents in modules.items():
            sys.modules[name] = types.ModuleType(name)
            vars(sys.modules[name]).update(contents)
        sys.argv = [self.path]
        sys.path.append(os.path.dirname(self.path))
        _supply_required_arguments()

    def _module_lists(self, tree: ast.Module) -> None:
        lines = {
            target.id: statement.lineno
            for statement in tree.body
            for target in getattr(statement, "targets", [])
            if isinstance(target, ast.Name)
        }
        lists = {
            name: (value, set(map(id, value)))
            for name, value in self.globals.items()
            if isinstance(value, list | tuple) and any(map(_is_rule, value))
        }
        seen: list[set[int]] = []
        for name, (rules, members) in lists.items():
            # A list that was only copied into another is not a pass of its own.
            if members not in seen and not any(members < others for _, others in lists.values()):
                seen.append(members)
                line = lines.get(name, 1)
                self.passes.append((name, list(rules), (line, line, 0)))

    def _run_expression(self, source: str) -> None:
        names = {letter: letter for letter in string.ascii_letters}
        names_for_rules = {**names, "TestStatus": TestStatus, "when": TransformCondExpr}
        rule = eval(compile(source.strip(), self.path, "eval"), names_for_rules)
        self.passes.append(("", rule if isinstance(rule, list) else [rule], (1, 1, 0)))

    def _run_file(self) -> None:
        self._stand_in_for_mesa()
        with open(self.path, "rb") as file:
            tree = Instrument().visit(ast.parse(file.read(), self.path))
        try:
            exec(compile(tree, self.path, "exec"), self.globals)
        except SystemExit as request:
            if request.code or not self.passes:
                raise
        if not self.passes:
            self._module_lists(tree)

    def rules(self) -> list[object]:
        if self.source is None:
            self._run_file()
        else:
            self._run_expression(self.source)
        if sum(len(rules) for _, rules, _ in self.passes) > MAX_RULES:
            raise Refusal(f"a file may have at most {MAX_RULES:,} rules")
        return [
            [name, *self.origins.span(rule, default), _encode_rule(rule)]
            for name, rules, default in self.passes
            for rule in rules
        ]


def _supply_required_arguments() -> None:
    """Mesa's scripts insist on output and import paths. Give them scratch names in the working folder."""
    import argparse

    parse = argparse.ArgumentParser.parse_known_args

    def parse_known_args(parser: argparse.ArgumentParser, args: Any = None, namespace: Any = None) -> Any:
        required = [action for action in parser._actions if action.required]
        words = [
            word for n, action in enumerate(required) for word in (*action.option_strings[:1], f"out{n}")
        ]
        return parse(parser, words if args is None else args, namespace)

    argparse.ArgumentParser.parse_known_args = parse_known_args  # type: ignore[method-assign,assignment]


def _describe(error: BaseException, path: str) -> dict[str, object]:
    line = error.lineno if isinstance(error, SyntaxError) and error.filename == path else None
    frame = error.__traceback__
    while frame is not None:
        if frame.tb_frame.f_code.co_filename == path:
            line = frame.tb_lineno
        frame = frame.tb_next
    if isinstance(error, Refusal):
        message = str(error)
    elif isinstance(error, MemoryError):
        message = "the rule file ran out of the memory that it is allowed"
    elif isinstance(error, SystemExit):
        message = "the rule file exits before its end" + (f": {error.code}" if error.code else "")
    else:
        message = f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
    return {"error": message, "line": line}


def _limit_resources(seconds: int, memory: int) -> None:
    if sys.platform == "linux":
        import resource
        import signal

        def out_of_time(*_: object) -> None:
            raise Refusal(f"the rule file is still running after {seconds} seconds")

        signal.signal(signal.SIGXCPU, out_of_time)
        for kind, wanted in (
            (resource.RLIMIT_CPU, (seconds, seconds + 2)),
            (resource.RLIMIT_AS, (memory,) * 2),
        ):
            ceiling = resource.getrlimit(kind)[1]
            if ceiling == resource.RLIM_INFINITY or wanted[1] <= ceiling:
                resource.setrlimit(kind, wanted)


def main() -> None:
    request = json.load(sys.stdin)
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    _limit_resources(request["seconds"], request["memory"])
    rule_file = RuleFile(request)
    try:
        text = json.dumps({"rules": rule_file.rules(), "declared": rule_file.declared})
    except OpcodeFileError as error:
        path = request["opcodes"]
        text = json.dumps({**_describe(error.__cause__ or error, path), "file": path})
    except BaseException as error:
        rule_file.globals.clear()  # after a MemoryError, this makes room to say so
        rule_file.origins.known.clear()
        text = json.dumps(_describe(error, request["path"]))
    answer.write(text)
    answer.close()
    os._exit(0)  # whatever threads or exit hooks the file left behind


if __name__ == "__main__":
    main()
