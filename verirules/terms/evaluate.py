"""Concrete evaluation of terms, on one input or on NumPy arrays of many."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from .expansion import DEFINED, definition_of
from .graph import Term, node, var
from .integers import OPERATIONS
from .walk import subterms

if TYPE_CHECKING:
    from .float_values import Bits


Step = Callable[..., Any]  # the value of a term, from those of its operands
_COMPARISONS = ("eq", "ult", "slt")


def _run(roots: Sequence[Term], inputs: Mapping[Term, Any], step_of: Callable[[Term], Step]) -> list[Any]:
    values: dict[Term, Any] = {}
    for term in subterms(*roots):
        if term.args:
            values[term] = step_of(term)(*map(values.__getitem__, term.args))
        else:
            values[term] = inputs[term] if term.value is None else term.value
    return [values[root] for root in roots]


def _by_definition(like: Term, step_of: Callable[[Term], Step]) -> Step:
    body, names = definition_of(like)
    terms = [term for term in subterms(body) if term.args]
    constants = [term for term in subterms(body) if term.value is not None]
    place = {term: index for index, term in enumerate([*names, *constants, *terms])}
    program = [(step_of(term), [place[arg] for arg in term.args]) for term in terms]
    fixed, result = [term.value for term in constants], place[body]

    def step(*operands: Any) -> Any:
        values = [*operands, *fixed]
        for run, places in program:
            values.append(run(*map(values.__getitem__, places)))
        return values[result]

    return step


def _by_kind(make: Callable[[Term], Step]) -> Callable[[Term], Step]:
    """Terms that differ only in their operands share a step. The first operand's width fixes the others'."""
    made: dict[Hashable, Step] = {}

    def step_of(term: Term) -> Step:
        kind = term.op, term.width, term.param, term.args[0].width
        if kind not in made:
            made[kind] = make(
                node(term.op, term.width, tuple(var("x", x.width) for x in term.args), term.param)
            )
        return made[kind]

    return step_of


def _on_bits(like: Term) -> Step:
    return partial(OPERATIONS[like.op], like.args[-1].width, like.width, like.param)


@_by_kind
def _on_scalars(like: Term) -> Step:
    if like.op in OPERATIONS:
        operation = _on_bits(like)
        return lambda *operands: int(operation(*operands))
    if like.op in DEFINED:
        return _by_definition(like, _on_scalars)
    import numpy as np

    rounding = _on_arrays(like)

    def step(*operands: int) -> int:
        with np.errstate(all="ignore"):
            return int(rounding(*operands))

    return step


@_by_kind
def _on_arrays(like: Term) -> Step:
    """An operand or a result that is the same in every row may be an integer."""
    import numpy as np

    from . import float_values

    def rounded(*operands: Any) -> Any:
        if all(isinstance(operand, int) for operand in operands):
            return int(float_values.apply(like, [np.array([x], np.uint64) for x in operands])[0])
        count = next(len(operand) for operand in operands if not isinstance(operand, int))
        return float_values.apply(like, [_spread(operand, count) for operand in operands])

    if like.op in DEFINED:
        return _by_definition(like, _on_arrays)
    if like.op not in OPERATIONS:
        return rounded
    operation = _on_bits(like)

    def in_words(*operands: Any) -> Any:
        result = operation(*operands)
        return int(result) if isinstance(result, int) else result.astype(np.uint64, copy=False)

    def wide(*operands: Any) -> Any:
        objects = [operand if isinstance(operand, int) else operand.astype(object) for operand in operands]
        return operation(*objects) if like.width > 64 else in_words(*objects)

    if like.width > 64 or like.args[-1].width > 64:
        return wide
    return in_words if like.op in _COMPARISONS else operation


def _spread(value: Any, count: int) -> Any:
    import numpy as np

    return np.full(count, value, np.uint64) if isinstance(value, int) else value


def scalar_step(term: Term, operands: Sequence[int]) -> int:
    """The value of `term`, given those of its operands."""
    return int(_on_scalars(term)(*operands)) if term.value is None else term.value


def values_of(roots: Sequence[Term], inputs: Mapping[Term, int]) -> list[int]:
    return _run(roots, inputs, _on_scalars)


def value_of(root: Term, inputs: Mapping[Term, int]) -> int:
    return values_of([root], inputs)[0]


def arrays_of(roots: Sequence[Term], inputs: Mapping[Term, Bits], count: int) -> list[Bits]:
    """The value of each root on `count` inputs at once. Terms wider than 64 bits use Python integers."""
    import numpy as np

    with np.errstate(all="ignore"):
        return [_spread(result, count) for result in _run(roots, inputs, _on_arrays)]
