"""Evaluating the C expressions that enable rules, for the user's options and a shader's float modes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from ..c.expressions import Evaluator
from ..c.handles import Handle, Value, fixed
from ..c.library import CONSTANTS
from ..c.mode_queries import FLUSH, KEEP, TO_NEAREST, TOWARD_ZERO, ExecutionMode, shader_names
from ..c.syntax import parse_c_expression
from ..c.values import BOOL, INT64, UINT64, CValue, NoModel, integer
from ..errors import InputError
from ..ir.program import FloatControls
from ..terms.graph import FALSE, TRUE, Term

_ENUMERATOR = re.compile(r"nir_\w+|[A-Z][A-Z0-9_]+")


@dataclass(frozen=True)
class _Enumerators(Handle):
    """Enumerators joined by `|`. Only Mesa's headers know their numbers."""

    names: frozenset[str]


def _parse_value(name: str, given: str | int) -> Value:
    text = str(given).strip()
    try:
        value = int({"true": "1", "false": "0"}.get(text.lower(), text), 0)
    except ValueError:
        names = frozenset(part.strip() for part in text.split("|"))
        if all(map(_ENUMERATOR.fullmatch, names)):
            return _Enumerators(names)
        raise InputError(
            f"option {name}: {text!r} is not a number, true, false or enumerators joined by |"
        ) from None
    if not -(1 << 63) <= value < 1 << 64:
        raise InputError(f"option {name}: {text} does not fit in 64 bits")
    return integer(value, INT64 if value < 1 << 63 else UINT64)


def _names_in(value: Value) -> frozenset[str]:
    if isinstance(value, _Enumerators):
        return value.names
    if fixed(value, "an option") != 0:
        raise NoModel("a number beside an enumerator")
    return frozenset()


class _WithOptions(Evaluator):
    def __init__(self, options: Mapping[str, Value], controls: FloatControls) -> None:
        super().__init__(shader_names(ExecutionMode(self._is_in)))
        self.options = options
        self.sizes_in = {
            FLUSH: controls.flush,
            KEEP: controls.keep_denormals,
            TOWARD_ZERO: controls.toward_zero,
            TO_NEAREST: controls.to_nearest,
        }

    def _is_in(self, state: str, size: int) -> Term:
        if state not in self.sizes_in:
            return TRUE  # the preserve modes belong to each instruction now, so no shader gives them up
        return TRUE if size in self.sizes_in[state] else FALSE

    def name(self, name: str) -> Value:
        if name in self.names or name in CONSTANTS or "float_controls" in name:
            return super().name(name)
        if _ENUMERATOR.fullmatch(name):
            return _Enumerators(frozenset([name]))
        return self.options.get(name, integer(0))

    def value(self, tree: Any) -> Value:
        from pycparser import c_ast

        match tree:
            case c_ast.StructRef(field=c_ast.ID(name=name)) if (
                name != "info" and "float_controls" not in name
            ):
                return self.options.get(name, integer(0))
        return super().value(tree)

    def as_truth(self, value: Value) -> CValue:
        if isinstance(value, _Enumerators):
            return integer(bool(value.names), BOOL)
        return super().as_truth(value)

    def binary(self, op: str, left: Value, right: Value) -> Value:
        if not isinstance(left, _Enumerators) and not isinstance(right, _Enumerators):
            return super().binary(op, left, right)
        a, b = _names_in(left), _names_in(right)
        match op:
            case "&":
                return _Enumerators(a & b)
            case "|":
                return _Enumerators(a | b)
            case "==":
                return integer(a == b, BOOL)
            case "!=":
                return integer(a != b, BOOL)
        raise NoModel(f"{op} of enumerators")


class Options:
    """An option is named by its last field, as `lower_fsat` for `options->lower_fsat`. Unset, it is zero."""

    def __init__(self, given: Mapping[str, str | int], conditions: Iterable[str]) -> None:
        self.values = {
            re.split(r"->|\.", name)[-1]: _parse_value(name, value) for name, value in given.items()
        }
        known = {word for condition in set(conditions) for word in re.findall(r"\w+\b(?!->)", condition)}
        for name in self.values.keys() - known:
            near = get_close_matches(name, known, n=1)
            raise InputError(
                f"no rule depends on option {name!r}" + (f"; did you mean {near[0]!r}?" if near else "")
            )

    def is_set(self, name: str) -> bool:
        value = self.values.get(name)
        return isinstance(value, _Enumerators) or (value is not None and fixed(value, "an option") != 0)

    def enable(self, condition: str, controls: FloatControls) -> bool | None:
        """None if the condition cannot be evaluated."""
        if condition == "true":
            return True
        if (tree := parse_c_expression(condition)) is None:
            return None
        try:
            return bool(fixed(_WithOptions(self.values, controls).truth(tree), "a condition"))
        except NoModel:
            return None
