"""A rule's `when(...)` clause: C over the matched values, read as a term.

A truth value that has no model is left open, so it never helps a proof.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..c import values as c_values
from ..c.library import CONSTANTS, FUNCTIONS, TYPES
from ..c.syntax import c_text, parse_c_expression
from ..c.values import CType, CValue, NoModel
from ..errors import InputError
from ..opcodes.context import FloatMode
from ..rules.pattern import Rule, Variable, expressions, occurrences
from ..rules.sizes import Sizing
from ..terms.counting import lowest_bit
from ..terms.floats import fconvert
from ..terms.formats import FORMATS, NEAREST
from ..terms.graph import FALSE, TRUE, Term, const, eq, ite, resize, var
from ..terms.ordering import minimum
from .enabling import MODE_QUERIES


def constant_types(rule: Rule, sizing: Sizing) -> dict[str, str]:
    """The C type of each `#` variable."""
    written = occurrences(rule.search)
    read_as: dict[str, set[str]] = {node.name: set() for node in written if node.is_constant}
    for node in expressions(rule.search):
        for operand, kind in zip(node.operands, sizing.opcode(node).inputs, strict=True):
            if isinstance(operand, Variable) and operand.name in read_as:
                read_as[operand.name].add("float" if kind.is_float else "bool" * (sizing[operand] == 1))
    types = {}
    for name, uses in read_as.items():
        named = {node.c_type for node in written if node.name == name and node.c_type}
        if len(named or uses) > 1 or "" in (named or uses):
            raise InputError(
                f"when(...) needs one type for the constant {name!r}; write it like #{name}(uint)"
            )
        (types[name],) = named or uses
    return types


def open_value(label: str, width: int) -> Term:
    return var("?" + label.encode().hex(), width)


@dataclass
class Clause:
    """The clause for one component of the constants."""

    lanes: Mapping[str, Term]  # that component of each variable
    types: Mapping[str, str]  # of the constants
    mode: FloatMode
    float_sizes: frozenset[int]  # the sizes that `mode` speaks for
    unknown: Callable[[str, int], Term]
    unmodelled: list[str] = field(default_factory=list)

    def may_hold(self, text: str) -> Term:
        if (tree := parse_c_expression(text)) is None:
            self.unmodelled.append(text)
            return TRUE
        value = self._truth(tree)
        return value.term | value.undefined

    def _truth(self, tree: Any) -> CValue:
        try:
            return c_values.convert(self._value(tree), c_values.BOOL)
        except NoModel:
            if not self._only_options(tree):
                self.unmodelled.append(c_text(tree))
            return CValue(self.unknown(c_text(tree), 1), "bool")

    def _only_options(self, tree: Any) -> bool:
        """Whether the expression only selects hardware, so that either answer really occurs."""
        from pycparser import c_ast

        match tree:
            case c_ast.StructRef():
                return c_text(tree).startswith("options->")
            case c_ast.ID(name=name):
                return bool(name.startswith("nir_"))
        return not isinstance(tree, c_ast.FuncCall) and all(map(self._only_options, tree))

    def _value(self, tree: Any) -> CValue:
        from pycparser import c_ast

        match tree:
            case c_ast.Constant(type=kind) if kind.endswith("int") or kind in ("float", "double"):
                try:
                    return c_values.literal(tree.value, not kind.endswith("int"))
                except ValueError:
                    raise NoModel from None
            case c_ast.ID(name=name) if name in self.types:
                return self._constant(name)
            case c_ast.ID(name=name) if name in CONSTANTS:
                return CONSTANTS[name]
            case c_ast.StructRef(type="->", field=c_ast.ID(name="bit_size")):
                return c_values.integer(self.lanes[self._definition(tree.name)].width)
            case c_ast.Cast(to_type=c_ast.Typename(type=c_ast.TypeDecl())) if c_text(tree.to_type) in TYPES:
                return c_values.convert(self._value(tree.expr), TYPES[c_text(tree.to_type)])
            case c_ast.UnaryOp(op="!"):
                value = self._truth(tree.expr)
                return value._replace(term=~value.term)
            case c_ast.UnaryOp():
                return c_values.unary(tree.op, self._value(tree.expr))
            case c_ast.BinaryOp(op="&&" | "||"):
                a, b = self._truth(tree.left), self._truth(tree.right)
                goes_on, result = (a.term, a.term & b.term) if tree.op == "&&" else (~a.term, a.term | b.term)
                return CValue(result, "bool", a.undefined | (goes_on & b.undefined))
            case c_ast.BinaryOp():
                return c_values.binary(tree.op, self._value(tree.left), self._value(tree.right))
            case c_ast.TernaryOp():
                condition = self._truth(tree.cond)
                return c_values.select(condition, self._value(tree.iftrue), self._value(tree.iffalse))
            case c_ast.FuncCall(name=c_ast.ID(name=name), args=c_ast.ExprList(exprs=arguments)):
                return self._call(name, arguments)
        raise NoModel

    def _constant(self, name: str) -> CValue:
        lane, base = self.lanes[name], self.types[name]
        if base != "float":
            return c_values.convert(CValue(lane, base), c_values.BOOL if base == "bool" else CType(base, 64))
        if lane.width not in FORMATS:
            raise NoModel
        return CValue(fconvert(lane, 64, NEAREST), base)

    def _definition(self, tree: Any) -> str:
        """The variable whose `nir_def` the expression points to."""
        from pycparser import c_ast

        text = c_text(tree.expr if isinstance(tree, c_ast.Cast) else tree)
        for name in self.lanes:
            if text == name + "_def" * (name in self.types):
                return name
        raise NoModel

    def _call(self, name: str, arguments: list[Any]) -> CValue:
        match name, arguments:
            case "nir_def_num_lsb_zero", [_, scalar]:
                return self._known_zeros(scalar)
            case _, [_, size] if name in MODE_QUERIES:
                return self._mode(MODE_QUERIES[name], self._value(size).term.value)
        values = list(map(self._value, arguments))
        try:
            return FUNCTIONS[name](*values)
        except (KeyError, TypeError):  # no such function, or not with that many arguments
            raise NoModel from None

    def _known_zeros(self, scalar: Any) -> CValue:
        """Mesa's analysis gives any number up to the true count of trailing zeros."""
        from pycparser import c_ast

        match scalar:
            case c_ast.FuncCall(name=c_ast.ID(name="nir_get_scalar"), args=c_ast.ExprList(exprs=[of, at])):
                name = self._definition(of)
                if c_text(at) == f"{name}_var->src.swizzle[component]":
                    lane = self.lanes[name]
                    zeros = ite(eq(lane, 0), const(lane.width, 7), lowest_bit(lane, 7))
                    return CValue(
                        resize(minimum(self.unknown(f"zeros of {name}", 7), zeros, False), 32), "uint"
                    )
        raise NoModel

    def _mode(self, state: str, size: int | None) -> CValue:
        if size is None or state.startswith("preserve"):
            raise NoModel
        truth = self.unknown(f"{state}{size}", 1)
        if size in self.float_sizes:
            chosen = size in (self.mode.flush if state in ("flush", "keep") else self.mode.toward_zero)
            if chosen or state in ("flush", "rtz"):
                truth = TRUE if chosen and state in ("flush", "rtz") else FALSE
        return CValue(truth, "bool")


def read_alone(rule: Rule, sizing: Sizing) -> tuple[Term, list[str]]:
    """When the clause may hold, whatever the float mode, and the parts of it that have no model."""
    if rule.when is None:
        return TRUE, []
    lanes = {node.name: var(node.name, sizing[node]) for node in occurrences(rule.search)}
    clause = Clause(lanes, constant_types(rule, sizing), FloatMode(), frozenset(), open_value)
    return clause.may_hold(rule.when), clause.unmodelled
