"""Making a counterexample small and readable."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from ..terms.evaluate import arrays_of
from ..terms.formats import FORMATS
from ..terms.graph import Term
from ..terms.integers import mask
from ..terms.walk import subterms, variables
from .outcome import Model
from .sampling import first_failure, read_as_floats

# Given a model, a variable and other values for it: the first that still fails, if any.
FirstFailing = Callable[[Model, Term, Sequence[int]], int | None]
_PASSES = 4
_PLAIN_SAMPLES = 256


def _integer_cost(bits: int, width: int) -> tuple[int, int]:
    return min((bits.bit_count(), bits), ((bits ^ mask(width)).bit_count() + 2, bits ^ mask(width)))


def _float_cost(bits: int, width: int) -> tuple[int, ...]:
    form = FORMATS[width]
    size, fraction = bits & ~form.sign, bits % form.smallest_normal
    digits = form.fraction_bits + 1 - (fraction & -fraction).bit_length() if fraction else 0
    distance = abs((size >> form.fraction_bits) - form.bias)
    if size in (0, form.infinity, form.nan):
        return (size != 0) * 3, 0, size == form.nan, bits >= form.sign
    return 1 + digits + distance.bit_length() // 2, distance, size < form.one, bits >= form.sign


def _integer_candidates(bits: int, width: int) -> Iterator[int]:
    yield from range(min(66, 1 << width))
    yield mask(width)
    for bit in range(width):
        yield from (1 << bit, bits ^ (1 << bit), bits & mask(bit), bits & ~mask(bit))


def _float_candidates(bits: int, width: int) -> Iterator[int]:
    form = FORMATS[width]
    sizes = [0, form.infinity, form.nan, form.smallest_normal, form.smallest_normal >> 1]
    sizes += [form.encode(value) for value in (1.0, 2.0, 0.5, 3.0, 1.5, 4.0, 0.25, 0.75, 5.0)]
    size = bits & ~form.sign
    sizes += [size & ~mask(cut) for cut in range(form.fraction_bits + 1)]
    distance = (size >> form.fraction_bits) - form.bias
    sizes += [size - (distance // part << form.fraction_bits) for part in (1, 2, 4, 8, 16, distance or 1)]
    return (size | sign for size in sizes if 0 <= size < form.sign for sign in (0, form.sign))


@lru_cache(maxsize=4096)
def _simpler(bits: int, width: int, is_float: bool) -> tuple[int, ...]:
    """Simplest first."""
    cost = _float_cost if is_float else _integer_cost
    candidates = set((_float_candidates if is_float else _integer_candidates)(bits, width))
    limit = cost(bits, width)
    ranked = sorted((cost(other, width), other) for other in candidates)
    return tuple(other for rank, other in ranked if rank < limit)


def shrink(goal: Term, model: Model, first_failing: FirstFailing) -> Model:
    floats, names = read_as_floats(subterms(goal)), variables(goal)
    current = {variable.param: model.get(variable.param, 0) for variable in names}
    unchanged = 0
    for variable in names * _PASSES:
        simpler = _simpler(current[variable.param], variable.width, variable in floats)
        if simpler and (found := first_failing(current, variable, simpler)) is not None:
            current[variable.param], unchanged = found, 0
        elif (unchanged := unchanged + 1) == len(names):
            break
    return current


def shrink_bits(goal: Term, model: Model) -> Model:
    names = variables(goal)

    def first_failing(current: Model, variable: Term, values: Sequence[int]) -> int | None:
        columns = {name: np.full(len(values), current[name.param], np.uint64) for name in names}
        (holds,) = arrays_of([goal], {**columns, variable: np.array(values, np.uint64)}, len(values))
        return None if holds.all() else values[int(holds.argmin())]

    return shrink(goal, _among_plain_values(goal) or model, first_failing)


def _among_plain_values(goal: Term) -> Model | None:
    """A counterexample of round numbers. Changing one variable at a time seldom finds the way to one."""
    random, floats = np.random.default_rng(0), read_as_floats(subterms(goal))
    if sum(variable in floats for variable in variables(goal)) < 3:
        return None
    columns = {}
    for variable in variables(goal):
        plain = list(range(min(3, 1 << variable.width)))
        if variable in floats:
            form = FORMATS[variable.width]
            absorbing = 2.0 ** (form.fraction_bits + 1)
            plain = [form.encode(value) for value in (0.0, 1.0, 1.0, -1.0, absorbing, -absorbing)]
        columns[variable] = random.choice(np.array(plain, np.uint64), _PLAIN_SAMPLES)
    return first_failure(goal, columns, _PLAIN_SAMPLES, "").model or None
