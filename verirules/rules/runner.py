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

from ..garbage import collect_rarely
from ..processes import end_with_parent
from ..reads import watching
from .scripts.leftovers import MAX_RULES, Collector, Survey, influenced_in
from .scripts.likeness import Likeness
from .scripts.origins import Instrument, Origins, Span, has_rule_shape
from .scripts.purpose import MESA_LIST_NAME, Gap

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


def _body(opcode: Any, destination_type: str) -> str | None:
    if hasattr(opcode, "render"):
        return str(opcode.render(destination_type))
    return getattr(opcode, "const_expr", None)


def _declaration(opcode: Any, destination_type: str) -> dict[str, object]:
    kinds = zip(
        [*opcode.input_types, opcode.output_type], [*opcode.input_sizes, opcode.output_size], strict=True
    )
    *inputs, output = (f"{kind}[{lanes}]" if lanes else kind for kind, lanes in kinds)
    listed = getattr(opcode, "valid_fp_math_ctrl", None)
    flags = None if listed is None else [flag for word, flag in _FLAG_NAMES.items() if word in listed.split()]
    return {
        "signature": f"{', '.join(inputs)} -> {output}",
        "flags": flags,
        "body": _body(opcode, destination_type),
        "commutative": "commutative" in getattr(opcode, "algebraic_properties", ""),
    }


class RuleFile:
    def __init__(self, request: dict[str, Any]) -> None:
        self.path: str = request["path"]
        self.source: str | None = request.get("source")
        self.boolean_sizes: list[int] = request["boolean_sizes"]
        self.opcodes_path: str | None = request.get("opcodes")
        self.destination_type: str = request["destination_type"]
        self.declared: dict[str, object] | None = None
        self.text_path: str = request.get("text_path", self.path)  # holds the text to run in its place
        self.origins = Origins({(a, b, c): names for (a, b, c), names in request.get("watched", ())})
        self.passes: list[tuple[str, list[object], Span]] = []
        self.given = MAX_RULES  # how many rules, from the first, AlgebraicPass got if it was called
        self.gaps: list[Gap] = []
        self.reads: set[str] = set()
        self.opcode_reads: set[str] = set()  # the modules and data files of nir_opcodes.py
        self.likeness = Likeness(frozenset(request["opcode_names"]))
        self.module_name = "__main__" if request.get("as_main") else "rule_file"
        module = sys.modules[self.module_name] = types.ModuleType(self.module_name)
        self.globals = vars(module)
        self.globals.update(self.origins.hooks, __file__=self.path)

    def _type_sizes(self, kind: str) -> list[int]:
        base = kind.rstrip(string.digits)
        sizes = {"bool": self.boolean_sizes, "float": [16, 32, 64]}.get(base, [1, 8, 16, 32, 64])
        return list(sizes) if base == kind else [int(kind[len(base) :])]

    def _algebraic_pass(self) -> type:
        passes = self.passes

        class AlgebraicPass:
            def __init__(self, pass_name: str, transforms: Any, *_: object, **__: object) -> None:
                line = sys._getframe(1).f_lineno
                passes.append((str(pass_name), list(transforms), (line, line, 0)))

            def render(self) -> str:
                return ""

            render_tests = render

        return AlgebraicPass

    def _opcodes_module(self) -> dict[str, Any]:
        if self.opcodes_path is None:
            return {"type_sizes": self._type_sizes}
        import_path = sys.path[:]
        sys.path.insert(0, os.path.dirname(self.opcodes_path))
        try:
            with watching() as reads:
                module = runpy.run_path(self.opcodes_path)
            self.declared = {
                name: _declaration(x, self.destination_type) for name, x in module["opcodes"].items()
            }
        except Exception as error:
            raise OpcodeFileError from error
        sys.path[:] = import_path
        self.opcode_reads = reads - {self.opcodes_path}
        return module

    def _stand_in_for_mesa(self) -> None:
        modules: dict[str, dict[str, object]] = {
            "nir_opcodes": self._opcodes_module(),
            "nir_algebraic": {
                "AlgebraicPass": self._algebraic_pass(),
                "TestStatus": TestStatus,
                "TransformCondExpr": TransformCondExpr,
                "ignore_exact": _ignore_exact,
            },
        }
        for name, contents in modules.items():
            sys.modules[name] = types.ModuleType(name)
            vars(sys.modules[name]).update(contents)
        sys.argv = [self.path]
        _supply_required_arguments()
        sys.path.insert(0, os.path.dirname(os.path.realpath(self.path)))

    def _add_pass(self, name: str, rules: list[object], survey: Survey) -> None:
        line = survey.lines.get(name, 1)
        self.passes.append((name, rules, (line, line, 0)))

    def _add_module_lists(self, variables: dict[str, Any], survey: Survey) -> None:
        lists = {
            name: (value, set(map(id, value)))
            for name, value in variables.items()
            if isinstance(value, list | tuple)
            and any(map(has_rule_shape if MESA_LIST_NAME.fullmatch(name) else self.likeness.is_rule, value))
        }
        seen: list[set[int]] = []
        for name, (rules, members) in lists.items():
            # A list that was only copied into another is not a pass of its own.
            if members not in seen and not any(members < others for _, others in lists.values()):
                seen.append(members)
                self._add_pass(name, list(rules), survey)

    def _add_other_choices(self, survey: Survey) -> None:
        """All of a list that AlgebraicPass could have been given is rules, whatever they look like."""
        taken = {id(rule) for _, rules, _ in self.passes for rule in rules}
        names = survey.other_choices(self.origins)
        for name, value in list(self.globals.items()):
            if name in names and isinstance(value, list | tuple):
                self._add_pass(name, [rule for rule in value if id(rule) not in taken], survey)
                taken.update(map(id, value))

    def _add_leftovers(self, held: dict[str, list[Any]], survey: Survey) -> None:
        """Rules that no pass got may be for one that another command line selects."""
        self._add_other_choices(survey)
        used = [rule for _, rules, _ in self.passes for rule in rules]
        taken = set(map(id, used))
        # A loop variable holds one rule of many, so containers come first.
        holders = sorted(held, key=lambda name: has_rule_shape(self.globals[name]) and len(held[name]) == 1)
        owners = {id(rule): name for name in reversed(holders) for rule in held[name]}
        every = {id(rule): rule for rules in (*held.values(), self.origins.built) for rule in rules}
        spare = [x for x in every.values() if id(x) not in taken and self.likeness.is_plainly_rule(x)]
        listed = {id(x): x for name, rules in held.items() for x in rules if x is not self.globals[name]}
        spare += [x for x in listed.values() if id(x) not in taken and self.likeness.has_unbound_letter(x)]
        groups: dict[str, list[object]] = {}
        for rule in self.origins.without_templates(spare, used):
            groups.setdefault(owners.get(id(rule), ""), []).append(rule)
        for name, rules in groups.items():
            self._add_pass(name, rules, survey)

    def _run_expression(self, source: str) -> None:
        names = {letter: letter for letter in string.ascii_letters}
        names_for_rules = {**names, "TestStatus": TestStatus, "when": TransformCondExpr}
        rule = eval(compile(source.strip(), self.path, "eval"), names_for_rules)
        self.passes.append(("", rule if isinstance(rule, list) else [rule], (1, 1, 0)))

    def _run_file(self) -> None:
        self._stand_in_for_mesa()
        with open(self.text_path, "rb") as file:
            source = file.read()
        tree = ast.parse(source, self.path)
        survey, instrument = Survey(tree, source), Instrument()
        code = compile(instrument.visit(tree), self.path, "exec")
        with watching() as self.reads:
            try:
                exec(code, self.globals)
            except SystemExit as request:
                if request.code or not self.passes:
                    raise
            variables = dict(self.globals)
            collector = Collector(self.likeness, self.module_name)
            held = {name: collector.rules_in(x) for name, x in variables.items() if not name.startswith("__")}
        if influenced := influenced_in(self.reads - {self.path}):
            survey = Survey(ast.parse(source), source, influenced)
        if self.passes:
            self.given = sum(len(rules) for _, rules, _ in self.passes)
        else:
            self._add_module_lists(variables, survey)
        self._add_leftovers(held, survey)
        collected = [name for name, rules in held.items() if rules]
        self.gaps = survey.unbuilt(self.origins, instrument, self.likeness, collected)
        self.gaps += survey.unsure_passes(self.origins, collected)

    def rules(self) -> list[object]:
        if self.source is None:
            self._run_file()
        else:
            self._opcodes_module()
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


@collect_rarely()
def main() -> None:
    sys.dont_write_bytecode = True
    request = json.load(sys.stdin)
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    end_with_parent(request["parent"])
    _limit_resources(request["seconds"], request["memory"])
    rule_file = RuleFile(request)
    try:
        found: dict[str, object] = {"rules": rule_file.rules(), "gaps": rule_file.gaps}
        if "watched" in request:
            listed = (rule for _, rules, _ in rule_file.passes for rule in rules)
            found["bindings"] = [rule_file.origins.bindings.get(id(rule), {}) for rule in listed]
        found["reads"] = sorted(rule_file.reads | rule_file.opcode_reads)
        text = json.dumps({**found, "given": rule_file.given, "declared": rule_file.declared})
    except OpcodeFileError as error:
        path = request["opcodes"]
        text = json.dumps({**_describe(error.__cause__ or error, path), "file": path})
    except BaseException as error:
        rule_file.globals.clear()  # after a MemoryError, this makes room to say so
        rule_file.origins = Origins()
        text = json.dumps(_describe(error, request["path"]))
    answer.write(text)
    answer.close()
    os._exit(0)  # whatever threads or exit hooks the file left behind
