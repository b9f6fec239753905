"""Terms as functions of NumPy arrays, which broadcast. They only sort candidates out: no proof rests on them.

A term is translated once and then run many times. The commonest float operations are done on the host's
floats, in a few steps where their definitions take dozens.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..terms import float_values
from ..terms.evaluate import scalar_step
from ..terms.expansion import DEFINED, definition_of
from ..terms.float_values import Bits
from ..terms.formats import FORMATS, NEAREST, Format
from ..terms.graph import Term
from ..terms.integers import OPERATIONS
from ..terms.walk import subterms, variables

Columns = dict[Term, Bits]
Step = Callable[..., Any]
_HOST: dict[int, tuple[Any, Any]] = {
    16: (np.uint16, np.float16),
    32: (np.uint32, np.float32),
    64: (np.uint64, np.float64),
}
# About how many plain steps one takes that works on Python's integers, and one that works on floats.
_SLOW_STEP, _FLOAT_STEP = 60, 4


def as_floats(bits: Any, width: int) -> Any:
    integer, real = _HOST[width]
    return np.asarray(bits, np.uint64).astype(integer).view(real)


def _is_nan(form: Format, a: Any) -> Any:
    return (a & (form.sign - 1)) > form.infinity


def _unless_nan(form: Format, a: Any, result: Any) -> Any:
    return np.where(_is_nan(form, a), np.uint64(form.nan), result)


def _flush(form: Format, a: Any) -> Any:
    return _unless_nan(form, a, np.where(a & form.infinity, a, a & form.sign))


def _extreme(is_least: bool, form: Format, a: Any, b: Any) -> Any:
    a, b = np.asarray(a, np.uint64), np.asarray(b, np.uint64)
    x, y = as_floats(a, form.width), as_floats(b, form.width)
    a_wins, of_equals = (x < y, a | b) if is_least else (x > y, a & b)
    best = np.where(x == y, of_equals, np.where(a_wins | (y != y), a, b))
    return _unless_nan(form, best, best)


def _compare(test: Step, form: Format, a: Any, b: Any) -> Any:
    return test(as_floats(a, form.width), as_floats(b, form.width)).astype(np.uint64)


def _fused(form: Format, *operands: Any) -> Any:
    """Rounded twice, through a double, which is off only where the double falls on a tie."""
    a, b, c = (as_floats(x, form.width).astype(np.float64) for x in operands)
    return float_values.encode(a * b + c, form.width)


_ON_HOST: dict[str, Step] = {
    "canonical": lambda form, a: _unless_nan(form, a, a),
    "fneg": lambda form, a: _unless_nan(form, a, a ^ form.sign),
    "fabs": lambda form, a: _unless_nan(form, a, a & (form.sign - 1)),
    "flush": _flush,
    "is_nan": lambda form, a: _is_nan(form, a).astype(np.uint64),
    "fmin": partial(_extreme, True),
    "fmax": partial(_extreme, False),
    "flt": partial(_compare, np.less),
    "feq": partial(_compare, np.equal),
}


def _rounding(term: Term, *operands: Any) -> Any:
    spread = np.broadcast_arrays(*(np.asarray(operand, np.uint64) for operand in operands))
    return float_values.apply(term, [operand.ravel() for operand in spread]).reshape(spread[0].shape)


def _wide(step: Step, width: int, *operands: Any) -> Any:
    result = step(*(x if isinstance(x, int) else x.astype(object) for x in operands))
    return result if isinstance(result, int) or width > 64 else result.astype(np.uint64)


def _truth(step: Step, *operands: Any) -> Any:
    return step(*operands).astype(np.uint64)


def _translated(term: Term) -> tuple[Step, int]:
    """The function of the term's operands, and its work."""
    last = term.args[-1].width
    if term.op in OPERATIONS:
        step: Step = partial(OPERATIONS[term.op], last, term.width, term.param)
        if max(last, term.width) > 64:
            return partial(_wide, step, term.width), _SLOW_STEP
        if term.op in ("eq", "ult", "slt"):
            return partial(_truth, step), 1
        return step, 1 if term.op in ("not", "and", "or", "xor", "add", "extract", "concat") else 3
    if term.op in _ON_HOST:
        return partial(_ON_HOST[term.op], FORMATS[last]), _FLOAT_STEP
    if term.op == "ffma" and term.param == NEAREST and last < 64:
        return partial(_fused, FORMATS[last]), 2 * _FLOAT_STEP
    if term.op in DEFINED:
        body, names = definition_of(term)
        inner = compiled((body,), names)
        return lambda *operands: inner.run(operands)[0], inner.work
    is_exact_in_integers = term.op == "ffma" or term.param != NEAREST
    return partial(_rounding, term), 5 * _SLOW_STEP if is_exact_in_integers else 2 * _FLOAT_STEP


class Compiled:
    def __init__(self, roots: tuple[Term, ...], inputs: tuple[Term, ...]) -> None:
        self.inputs, self.work = inputs, 0
        slots = {term: slot for slot, term in enumerate(inputs)}
        self._constants: list[int | None] = []
        self._steps: list[tuple[int, Term, Step, list[int]]] = []
        for term in subterms(*roots):
            if term not in slots:
                slots[term] = len(slots)
                self._constants.append(term.value)
                if term.value is None:
                    step, work = _translated(term)
                    self._steps.append((slots[term], term, step, [slots[arg] for arg in term.args]))
                    self.work += work
        self._roots = [slots[root] for root in roots]

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        """A result that reads no array is a Python integer."""
        values: list[Any] = [*inputs, *self._constants]
        with np.errstate(all="ignore"):
            for slot, term, step, args in self._steps:
                operands = [values[arg] for arg in args]
                is_scalar = type(operands[0]) is int and all(type(x) is int for x in operands)
                values[slot] = scalar_step(term, operands) if is_scalar else step(*operands)
        return [values[slot] for slot in self._roots]


@lru_cache(maxsize=4096)
def compiled(roots: tuple[Term, ...], inputs: tuple[Term, ...] | None = None) -> Compiled:
    return Compiled(roots, tuple(variables(*roots)) if inputs is None else inputs)


def spread(value: Any, shape: tuple[int, ...]) -> Bits:
    if isinstance(value, np.ndarray) and value.shape == shape:
        return value
    return np.broadcast_to(np.asarray(value, np.uint64), shape)


def evaluated(roots: Sequence[Term], columns: Mapping[Term, Any], shape: tuple[int, ...]) -> list[Bits]:
    """A variable that has no column is zero."""
    function = compiled(tuple(roots))
    return [spread(value, shape) for value in function.run([columns.get(x, 0) for x in function.inputs])]
