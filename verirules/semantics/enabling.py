"""The C expression that enables a rule, read as a formula over opaque options and the float modes."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..c.syntax import c_text, parse_c_expression
from ..opcodes.context import FloatMode
from ..opcodes.opcode import NINF, NNAN, NSZ
from ..terms.formats import FORMATS
from ..terms.graph import FALSE, TRUE, Term, any_of, var
from ..terms.walk import substitute, variables

MODE_QUERIES = {
    "nir_is_denorm_flush_to_zero": "flush",
    "nir_is_denorm_preserve": "keep",
    "nir_is_rounding_mode_rtz": "rtz",
    "nir_is_rounding_mode_rtne": "rtne",
    "nir_is_float_control_signed_zero_inf_nan_preserve": "preserve",
    "nir_is_float_control_signed_zero_preserve": "preserve nsz",
    "nir_is_float_control_nan_preserve": "preserve nnan",
    "nir_is_float_control_inf_preserve": "preserve ninf",
}
# With these options, the back end rounds toward zero where NIR leaves the rounding open.
_TOWARD_ZERO_OPTIONS = {
    "options->has_pack_half_2x16_rtz": ("pack_half_2x16", "pack_half_2x16_split"),
    "options->force_f2f16_rtz": ("f2f16",),
}
_LOWERING_OPTION = re.compile(r"[^&|]*(?:->|\.)(lower|has)_")


def _is_logical(tree: Any) -> bool:
    return getattr(tree, "op", None) in ("!", "&&", "||", "==", "!=")


def _formula(tree: Any) -> Term:
    from pycparser import c_ast

    match tree:
        case c_ast.ID(name="true") | c_ast.Constant(value="1"):
            return TRUE
        case c_ast.ID(name="false") | c_ast.Constant(value="0"):
            return FALSE
        case c_ast.UnaryOp(op="!"):
            return ~_formula(tree.expr)
        case c_ast.BinaryOp(op="&&" | "&") if tree.op == "&&" or all(
            map(_is_logical, (tree.left, tree.right))
        ):
            return _formula(tree.left) & _formula(tree.right)
        case c_ast.BinaryOp(op="||" | "|"):
            return _formula(tree.left) | _formula(tree.right)
        case c_ast.BinaryOp(op="!=" | "==", right=c_ast.Constant(value="0") | c_ast.ID(name="false")):
            return _formula(tree.left) if tree.op == "!=" else ~_formula(tree.left)
        case c_ast.BinaryOp(op="!=" | "==", right=c_ast.ID(name="true")):
            return _formula(tree.left) if tree.op == "==" else ~_formula(tree.left)
        case c_ast.FuncCall(
            name=c_ast.ID(name=name), args=c_ast.ExprList(exprs=[_, c_ast.Constant(value=size)])
        ) if name in MODE_QUERIES:
            return _mode_atom(MODE_QUERIES[name], size)
    return var(c_text(tree), 1)


def _mode_atom(state: str, size: object) -> Term:
    return var(f"@{state}{size}", 1)


@lru_cache(maxsize=4096)
def _satisfiable(formula: Term) -> bool:
    if formula.value is not None:
        return bool(formula.value)
    atom = variables(formula)[0]
    return any(_satisfiable(substitute(formula, {atom: value})) for value in (TRUE, FALSE))


@dataclass(frozen=True)
class Enabling:
    formula: Term

    def _implies(self, fact: Term) -> bool:
        return not _satisfiable(self.formula & ~fact)

    def allows(self, mode: FloatMode, sizes: frozenset[int]) -> bool:
        """Whether the rule can be on while its float sizes are in this mode."""
        formula = self.formula
        if formula.value is None:
            for size in sizes:
                for state, rival, chosen in (
                    ("flush", "keep", mode.flush),
                    ("rtz", "rtne", mode.toward_zero),
                ):
                    atom = _mode_atom(state, size)
                    formula &= atom & ~_mode_atom(rival, size) if size in chosen else ~atom
        return _satisfiable(formula)

    @property
    def needs_both_modes(self) -> bool:
        """Whether the rule can be on, but only in a shader that both flushes and rounds toward zero."""
        flushes, truncates = (
            any_of(_mode_atom(state, size) for size in FORMATS) for state in ("flush", "rtz")
        )
        return _satisfiable(self.formula) and self._implies(flushes & truncates)

    def waived_flags(self, size: int) -> frozenset[str]:
        """Before 24.2, nsz, nnan and ninf were spelled as tests of the shader's mode."""
        if not any(atom.param.startswith("@preserve") for atom in variables(self.formula)):
            return frozenset()
        return frozenset(
            flag
            for flag in (NSZ, NNAN, NINF)
            if any(self._implies(~_mode_atom(state, size)) for state in ("preserve", f"preserve {flag}"))
        )

    def rounds_toward_zero(self, opcode: str) -> bool:
        options = (option for option, opcodes in _TOWARD_ZERO_OPTIONS.items() if opcode in opcodes)
        return any(self._implies(var(option, 1)) for option in options)

    @property
    def unmodelled(self) -> list[str]:
        """Terms that may depend on the float mode in a way that has no model."""
        return [atom.param for atom in variables(self.formula) if "float_controls" in atom.param]

    @property
    def is_lowering(self) -> bool:
        """Whether a `lower_*` option that is on, or a `has_*` option that is off, can enable the rule."""
        for atom in variables(self.formula):
            if match := _LOWERING_OPTION.match(atom.param):
                on, off = (substitute(self.formula, {atom: value}) for value in (TRUE, FALSE))
                if _satisfiable(on & ~off if match[1] == "lower" else off & ~on):
                    return True
        return False


@lru_cache(maxsize=4096)
def enabling(condition: str) -> Enabling:
    if condition == "true":
        return Enabling(TRUE)
    tree = parse_c_expression(condition)
    return Enabling(var(condition, 1) if tree is None else _formula(tree))
