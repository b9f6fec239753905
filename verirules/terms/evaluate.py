"""Concrete evaluation of terms, on one input or on NumPy arrays of many."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .expansion import DEFINED, definition_of
from .graph import Term
from .integers import OPERATIONS
from .walk import subterms

if TYPE_CHECKING:
    from .float_values import Bits


def _run(
    roots: Sequence[Term], inputs: Mapping[Term, Any], step: Callable[[Term, list[Any]], Any]
) -> list[Any]:
    values: dict[Term, Any] = {}
    for term in subterms(*roots):
        if term.op == "var":
            values[term] = inputs[term]
        else:
            values[term] = step(term, [values[arg] for arg in term.args])
    return [values[root] for root in roots]


def _run_definition(term: Term, operands: list[Any], step: Callable[[Term, list[Any]], Any]) -> Any:
    body, names = definition_of(term)
    return _run([body], dict(zip(names, operands, strict=True)), step)[0]


def scalar_step(term: Term, operands: list[int]) -> int:
    """The value of `term`, given those of its operands."""
    if term.value is not None:
        return term.value
    if term.op in OPERATIONS:
        return int(OPERATIONS[term.op](term.args[-1].width, term.width, term.param, *operands))
    if term.op in DEFINED:
        return int(_run_definition(term, operands, scalar_step))
    import numpy as np

    from . import float_values

    with np.errstate(all="ignore"):
        return int(float_values.apply(term, [np.array([operand], np.uint64) for operand in operands])[0])


def values_of(roots: Sequence[Term], inputs: Mapping[Term, int]) -> list[int]:
    return _run(roots, inputs, scalar_step)


def value_of(root: Term, inputs: Mapping[Term, int]) -> int:
    return values_of([root], inputs)[0]


def arrays_of(roots: Sequence[Term], inputs: Mapping[Term, Bits], count: int) -> list[Bits]:
    """The value of each root on `count` inputs at once. Terms wider than 64 bits use Python integers."""
    import numpy as np

    from . import float_values

    def spread(value: Any) -> Any:
        return np.full(count, value, np.uint64) if isinstance(value, int) else value

    def step(term: Term, operands: list[Any]) -> Any:
        if term.value is not None:
            return term.value
        if all(isinstance(operand, int) for operand in operands):
            return scalar_step(term, operands)
        if term.op in DEFINED:
            return _run_definition(term, operands, step)
        if term.op not in OPERATIONS:
            return float_values.apply(term, [spread(operand) for operand in operands])
        if term.width > 64 or term.args[-1].width > 64:
            operands = [
                operand if isinstance(operand, int) else operand.astype(object) for operand in operands
            ]
        result = OPERATIONS[term.op](term.args[-1].width, term.width, term.param, *operands)
        if isinstance(result, int) or term.width > 64:
            return result
        return result.astype(np.uint64, copy=False)

    with np.errstate(all="ignore"):
        return [spread(result) for result in _run(roots, inputs, step)]
