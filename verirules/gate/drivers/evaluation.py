"""A rule's condition under a driver's options. What depends on the hardware, or has no model, is unknown."""

from collections.abc import Iterator
from itertools import count, pairwise
from pathlib import Path
from typing import Any, Literal

from ...c import values
from ...c.definitions import Definition, scan
from ...c.directives import preprocess
from ...c.handles import Handle, Value, number
from ...c.headers import NIR, file_text
from ...c.library import FUNCTIONS
from ...c.mode_queries import ExecutionMode, shader_names
from ...c.objects import ObjectEvaluator
from ...c.program import Program
from ...c.syntax import parse_c_expression
from ...c.tokens import Tokens, closer
from ...c.values import INT64, CValue, NoModel, integer
from ...solve.bits.stages import decide
from ...solve.budget import Budget
from ...terms.graph import FALSE, TRUE, Term, ite, var
from ...terms.walk import substitute, variables
from .settings import STRUCT, OptionWrite, Table
from .tables import DriverOptions, read_drivers

State = Literal["on", "perhaps", "off"]
_SECONDS = 1.0


def _mode_atom(state: str, size: int) -> Term:
    return var(f"@{state}{size}", 1)


class _TableReader(ObjectEvaluator):
    def __init__(self, program: Program) -> None:
        super().__init__(program, shader_names(ExecutionMode(_mode_atom)), FUNCTIONS, wraps=True)
        self._numbers = count()

    def unknown(self, width: int) -> Term:
        return var(f"unknown {next(self._numbers)}", width)

    def unread_truth(self, tree: Any, error: NoModel) -> CValue:
        return CValue(self.unknown(1), "bool")

    def _bits(self, tree: Any) -> Term:
        """It keeps the known bits of a mask of which a part cannot be read."""
        from pycparser import c_ast

        match tree:
            case c_ast.BinaryOp(op="|"):
                return self._bits(tree.left) | self._bits(tree.right)
            case c_ast.UnaryOp(op="~"):
                return ~self._bits(tree.expr)
            case c_ast.Cast():
                return self._bits(tree.expr)
            case c_ast.TernaryOp():
                return ite(self.truth(tree.cond).term, self._bits(tree.iftrue), self._bits(tree.iffalse))
        try:
            return values.convert(number(self.value(tree)), INT64).term
        except NoModel:
            return self.unknown(INT64.width)

    def bits_of(self, expression: Tokens) -> Term:
        try:
            return self._bits(self.program.parse(("int", "option", "=", *expression, ";"), "an option").init)
        except (NoModel, RecursionError):
            return self.unknown(INT64.width)


class _DriverOptions(Handle):
    """What `options` points to: one table, after the driver's writes."""

    def __init__(self, reader: _TableReader, table: Table, driver: DriverOptions) -> None:
        self._reader, self._table, self._writes = reader, table, driver.writes

    def member(self, name: str) -> Value:
        reader = self._reader
        bits = reader.bits_of(self._table.get(name, ("0",)))
        for write in (write for write in self._writes if write.option == name):
            given = reader.bits_of(write.value)
            written = {"=": given, "|=": bits | given, "&=": bits & given}[write.operator]
            bits = written if write.always else ite(reader.unknown(1), written, bits)
        return integer(0, INT64)._replace(term=bits)


def _in_some_mode(truth: Term) -> Term:
    """The float mode is the shader's choice, not the driver's."""
    for atom in (atom for atom in variables(truth) if atom.param.startswith("@")):
        truth = substitute(truth, {atom: TRUE}) | substitute(truth, {atom: FALSE})
    return truth


def _header(root: Path) -> str:
    return file_text(root / NIR / f"{STRUCT}.h") or file_text(root / NIR / "nir.h") or ""


def _option_names(header: str) -> set[str]:
    tokens = preprocess(header).tokens
    openings = (at + 1 for at, pair in enumerate(pairwise(tokens)) if pair == (STRUCT, "{"))
    members = (pair for at in openings for pair in pairwise(tokens[at : closer(tokens, at)]))
    return {name for name, after in members if name.isidentifier() and after in (";", ":")}


def _definitions(root: Path) -> Iterator[Definition]:
    """The enumerations that options take their values from, and the macros that those are made with."""
    yield from (x for x in scan(_header(root)) if x.kind == "type" and "enum" in x.tokens[:2])
    utilities = scan(file_text(root / "src/util/macros.h") or "")
    yield from (x for x in utilities if x.kind == "macro" and x.name.startswith("BITFIELD"))


def drivers_of(root: Path, files: list[str]) -> list[Any]:
    """As plain data, which a cache can keep."""
    options = _option_names(_header(root))
    return [(name, *driver) for name, driver in read_drivers(root, files, options).items()] if options else []


class TreeOptions:
    def __init__(self, root: Path, drivers: list[Any]) -> None:
        self._reader = _TableReader(Program(_definitions(root)))
        self._drivers = {
            name: DriverOptions(tables, [OptionWrite(*write) for write in writes])
            for name, tables, writes in drivers
        }

    def _state(self, tree: Any, table: Table, driver: DriverOptions) -> State:
        self._reader.scopes = [{"options": _DriverOptions(self._reader, table, driver)}]
        truth = _in_some_mode(self._reader.truth(tree).term)
        if decide(truth, Budget(_SECONDS)).proved:
            return "on"
        return "off" if decide(~truth, Budget(_SECONDS)).proved else "perhaps"

    def states(self, condition: str) -> dict[str, State]:
        """For each driver. One whose tables disagree is "perhaps"."""
        if (tree := parse_c_expression(condition)) is None:
            return {}
        found: dict[str, State] = {}
        for name, driver in self._drivers.items():
            first, *others = {self._state(tree, table, driver) for table in driver.tables}
            found[name] = "perhaps" if others else first
        return found
