"""The C expression that enables a rule, read as a formula over opaque options and the float modes."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from ..c.expressions import Evaluator, negated
from ..c.mode_queries import FLUSH, KEEP, PRESERVE, TO_NEAREST, TOWARD_ZERO, ExecutionMode, shader_names
from ..c.syntax import c_text, parse_c_expression
from ..c.values import CValue, NoModel
from ..opcodes.context import FloatMode
from ..opcodes.opcode import NINF, NNAN, NSZ
from ..terms.formats import FORMATS
from ..terms.graph import FALSE, TRUE, Term, any_of, var
from ..terms.walk import substitute, variables

# With these options, the back end rounds toward zero where NIR leaves the rounding open.
_TOWARD_ZERO_OPTIONS = {
    "options->has_pack_half_2x16_rtz": ("pack_half_2x16", "pack_half_2x16_split"),
    "options->force_f2f16_rtz": ("f2f16",),
}
_LOWERING_OPTION = re.compile(r"[^&|]*(?:->|\.)(lower|has)_")


def _mode_atom(state: str, size: int) -> Term:
    return var(f"@{state}{size}", 1)


class _OverOptions(Evaluator):
    """An option may be a number of any type, so each test of one is an unknown of its own."""

    def unread_truth(self, tree: Any, error: NoModel) -> CValue:
        from pycparser import c_ast

        match tree:
            case c_ast.BinaryOp(op="==" | "!=") if self.truth(tree.right).term is TRUE:
                # What equals a nonzero constant is nonzero. The converse does not hold.
                same = var(c_text(c_ast.BinaryOp("==", tree.left, tree.right)), 1)
                equal = CValue(self.truth(tree.left).term & same, "bool")
                return equal if tree.op == "==" else negated(equal)
        return CValue(var(c_text(tree), 1), "bool")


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
                    (FLUSH, KEEP, mode.flush),
                    (TOWARD_ZERO, TO_NEAREST, mode.toward_zero),
                ):
                    atom = _mode_atom(state, size)
                    formula &= atom & ~_mode_atom(rival, size) if size in chosen else ~atom
        return _satisfiable(formula)

    @property
    def needs_both_modes(self) -> bool:
        """Whether the rule can be on, but only in a shader that both flushes and rounds toward zero."""
        flushes, truncates = (
            any_of(_mode_atom(state, size) for size in FORMATS) for state in (FLUSH, TOWARD_ZERO)
        )
        return _satisfiable(self.formula) and self._implies(flushes & truncates)

    @cached_property
    def _tests_preservation(self) -> bool:
        return any(atom.param.startswith(f"@{PRESERVE}") for atom in variables(self.formula))

    def waived_flags(self, size: int) -> frozenset[str]:
        """Before 24.2, nsz, nnan and ninf were spelled as tests of the shader's mode."""
        if not self._tests_preservation:
            return frozenset()
        return frozenset(
            flag
            for flag in (NSZ, NNAN, NINF)
            if any(self._implies(~_mode_atom(state, size)) for state in (PRESERVE, f"{PRESERVE} {flag}"))
        )

    @cached_property
    def _toward_zero(self) -> list[str]:
        options = [option for option in _TOWARD_ZERO_OPTIONS if self._implies(var(option, 1))]
        return [opcode for option in options for opcode in _TOWARD_ZERO_OPTIONS[option]]

    def rounds_toward_zero(self, opcode: str) -> bool:
        return opcode in self._toward_zero

    @property
    def unmodelled(self) -> list[str]:
        """Terms that may depend on the float mode in a way that has no model."""
        return [atom.param for atom in variables(self.formula) if "float_controls" in atom.param]

    @cached_property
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
    if (tree := parse_c_expression(condition)) is None:
        return Enabling(var(condition, 1))
    truth = _OverOptions(shader_names(ExecutionMode(_mode_atom))).truth(tree)
    return Enabling(truth.term | truth.undefined)
