"""Evaluating the C expressions that enable rules, for the user's options and a shader's float modes."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from ..c.syntax import parse_c_expression
from ..errors import InputError
from ..ir.program import FloatControls

# A number, or the names of enumerators whose numbers only Mesa's headers know.
Value = int | frozenset[str]

_ENUMERATOR = re.compile(r"nir_\w+|[A-Z][A-Z0-9_]+")
_MODE_QUERIES: dict[str, Callable[[FloatControls, int], bool]] = {
    "nir_is_denorm_flush_to_zero": lambda controls, size: size in controls.flush,
    "nir_is_denorm_preserve": lambda controls, size: size in controls.keep_denormals,
    "nir_is_rounding_mode_rtz": lambda controls, size: size in controls.toward_zero,
    "nir_is_rounding_mode_rtne": lambda controls, size: size in controls.to_nearest,
    # These guarantees belong to each instruction now, so no shader gives them all up.
    "nir_is_float_control_signed_zero_inf_nan_preserve": lambda controls, size: True,
}
_ON_NUMBERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "^": operator.xor}
_ON_EITHER = {"&": operator.and_, "|": operator.or_, "==": operator.eq, "!=": operator.ne}


class _NotUnderstoodError(Exception):
    pass


def _parse_value(name: str, given: str | int) -> Value:
    text = str(given).strip()
    try:
        return int({"true": "1", "false": "0"}.get(text.lower(), text), 0)
    except ValueError:
        names = frozenset(part.strip() for part in text.split("|"))
    if not all(map(_ENUMERATOR.fullmatch, names)):
        raise InputError(f"option {name}: {text!r} is not a number, true, false or enumerators joined by |")
    return names


@lru_cache(maxsize=4096)
def _tree(condition: str) -> Any:
    return parse_c_expression(condition)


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

    def enable(self, condition: str, controls: FloatControls) -> bool | None:
        """None if the condition cannot be evaluated."""
        try:
            return condition == "true" or bool(self._value(_tree(condition), controls))
        except _NotUnderstoodError:
            return None

    def _value(self, tree: Any, controls: FloatControls) -> Value:
        from pycparser import c_ast

        match tree:
            case c_ast.ID(name="true" | "false"):
                return int(tree.name == "true")
            case c_ast.ID(name=name) if _ENUMERATOR.fullmatch(name):
                return frozenset([name])
            case c_ast.ID(name=name) | c_ast.StructRef(field=c_ast.ID(name=name)) if (
                "float_controls" not in name
            ):
                return self.values.get(name, 0)
            case c_ast.Constant(value=text) if number := re.fullmatch(
                r"(0x[\da-f]+|[1-9]\d*|0)[ul]*", text.lower()
            ):
                return int(number[1], 0)
            case c_ast.UnaryOp(op="!"):
                return int(not self._value(tree.expr, controls))
            case c_ast.TernaryOp():
                return self._value(
                    tree.iftrue if self._value(tree.cond, controls) else tree.iffalse, controls
                )
            case c_ast.BinaryOp(op="&&" | "||"):
                left = bool(self._value(tree.left, controls))
                return int(left if left == (tree.op == "||") else bool(self._value(tree.right, controls)))
            case c_ast.BinaryOp():
                return _combine(tree.op, self._value(tree.left, controls), self._value(tree.right, controls))
            case c_ast.FuncCall(name=c_ast.ID(name=name), args=c_ast.ExprList(exprs=[_, size])) if (
                name in _MODE_QUERIES and isinstance(bits := self._value(size, controls), int)
            ):
                return int(_MODE_QUERIES[name](controls, bits))
        raise _NotUnderstoodError


def _combine(op: str, left: Value, right: Value) -> Value:
    if isinstance(left, int) and isinstance(right, int) and op in _ON_NUMBERS | _ON_EITHER:
        return int((_ON_NUMBERS | _ON_EITHER)[op](left, right))
    left, right = left or frozenset(), right or frozenset()
    if op not in _ON_EITHER or isinstance(left, int) or isinstance(right, int):
        raise _NotUnderstoodError
    result: Value = _ON_EITHER[op](left, right)
    return result
