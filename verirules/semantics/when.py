"""A rule's `when(...)` clause: C over the matched values, read as a term.

A truth value that has no model is left open, so it never helps a proof.
"""

from collections.abc import Callable, Mapping
from typing import Any

from ..c.expressions import Evaluator
from ..c.handles import Handle, Value
from ..c.library import CONSTANTS, FUNCTIONS
from ..c.mode_queries import FLUSH, KEEP, PRESERVE, TO_NEAREST, TOWARD_ZERO, ExecutionMode, shader_names
from ..c.nir_values import SEARCH_STATE, Lane, SsaValue, constant_as, scalar_functions
from ..c.syntax import c_text, parse_c_expression
from ..c.values import CValue, NoModel
from ..errors import InputError
from ..opcodes.context import FloatMode
from ..rules.pattern import Rule, Variable, expressions, occurrences
from ..rules.sizes import Sizing
from ..terms.graph import FALSE, TRUE, Term, var


def _implied_type(is_float: bool, size: int) -> str:
    """Empty for an integer, which may be signed or not."""
    if is_float:
        return "float"
    return "bool" if size == 1 else ""


def constant_types(rule: Rule, sizing: Sizing) -> dict[str, str]:
    """The C type of each `#` variable."""
    written = occurrences(rule.search)
    read_as: dict[str, set[str]] = {node.name: set() for node in written if node.is_constant}
    for node in expressions(rule.search):
        for operand, kind in zip(node.operands, sizing.opcode(node).inputs, strict=True):
            if isinstance(operand, Variable) and operand.name in read_as:
                read_as[operand.name].add(_implied_type(kind.is_float, sizing[operand]))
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


class _Variable(Handle):
    """A variable's `nir_match_variable`, and each step from there to its swizzle."""

    def __init__(self, name: str, path: str = "") -> None:
        self.name, self.path = name, path

    def member(self, name: str) -> Value:
        return _Variable(self.name, f"{self.path}.{name}")

    def element(self, index: Value) -> Value:
        if self.path != ".src.swizzle" or index is not _COMPONENT:
            return super().element(index)
        return Lane(self.name)


_COMPONENT = Handle()


class Clause(Evaluator):
    """The clause for one component of the constants."""

    def __init__(
        self,
        lanes: Mapping[str, Term],  # that component of each variable
        types: Mapping[str, str],  # of the constants
        mode: FloatMode,
        float_sizes: frozenset[int],  # the sizes that `mode` speaks for
        unknown: Callable[[str, int], Term],
    ) -> None:
        names = shader_names(ExecutionMode(self._is_in))
        names |= {"component": _COMPONENT, "state": SEARCH_STATE}
        for name, lane in lanes.items():
            names[f"{name}_var"] = _Variable(name)
            names[f"{name}_def" if name in types else name] = SsaValue(lane.width, {name: lane})
        super().__init__(names, FUNCTIONS | scalar_functions(unknown))
        self.lanes, self.types, self.unknown = lanes, types, unknown
        self.mode, self.float_sizes = mode, float_sizes
        self.unmodelled: list[str] = []

    def may_hold(self, text: str) -> Term:
        if (tree := parse_c_expression(text)) is None:
            self.unmodelled.append(text)
            return TRUE
        value = self.truth(tree)
        return value.term | value.undefined

    def name(self, name: str) -> Value:
        return constant_as(self.types[name], self.lanes[name]) if name in self.types else super().name(name)

    def unread_truth(self, tree: Any, error: NoModel) -> CValue:
        if not _only_options(tree):
            self.unmodelled.append(c_text(tree))
        return CValue(self.unknown(c_text(tree), 1), "bool")

    def _is_in(self, state: str, size: int) -> Term:
        if state.startswith(PRESERVE):
            raise NoModel("a mode that is now a flag of each instruction")
        if size in self.float_sizes:
            flushes, truncates = size in self.mode.flush, size in self.mode.toward_zero
            if state == FLUSH:
                return TRUE if flushes else FALSE
            if state == TOWARD_ZERO:
                return TRUE if truncates else FALSE
            if (state == KEEP and flushes) or (state == TO_NEAREST and truncates):
                return FALSE
        return self.unknown(f"{state}{size}", 1)


def _only_options(tree: Any) -> bool:
    """Whether the expression only selects hardware, so that either answer really occurs."""
    from pycparser import c_ast

    match tree:
        case c_ast.StructRef():
            return c_text(tree).startswith("options->")
        case c_ast.ID(name=name):
            return bool(name.startswith("nir_")) or name in CONSTANTS
    return not isinstance(tree, c_ast.FuncCall) and all(map(_only_options, tree))


def read_alone(rule: Rule, sizing: Sizing) -> tuple[Term, list[str]]:
    """When the clause may hold, whatever the float mode, and the parts of it that have no model."""
    if rule.when is None:
        return TRUE, []
    lanes = {node.name: var(node.name, sizing[node]) for node in occurrences(rule.search)}
    clause = Clause(lanes, constant_types(rule, sizing), FloatMode(), frozenset(), open_value)
    return clause.may_hold(rule.when), clause.unmodelled
