"""How closely a replacement follows its search on ordinary inputs. This is sampled, and proves nothing.

An input counts only if the search is accurate there: it is close to its value over the reals, and stays put
when each input and each rounded step is moved by a few units in the last place. That leaves out
cancellation, overflow and the edges of steps.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..opcodes.context import FloatMode
from ..rules.pattern import Variable, expressions
from ..semantics.instances import Instance, float_nodes
from ..semantics.lowering import Reading
from ..semantics.obligation import Obligation
from ..semantics.search import SearchSide
from ..solve.outcome import Model
from ..solve.reals.values import nearest_bits, real_values
from ..terms.evaluate import arrays_of
from ..terms.float_values import Bits, decode, encode
from ..terms.floats import FUNCTIONS, is_finite, is_rounded, is_zero
from ..terms.formats import FORMATS
from ..terms.graph import FALSE, Term, any_of, ite, var
from ..terms.integers import mask
from ..terms.real_domain import outside_domain
from ..terms.specials import Specials
from ..terms.walk import rebuild, subterms, transform, variables

_SAMPLES = 900
_SHAKES, _UNITS = 12, 2
_CONFIRMATIONS = 40
_SMALL = (0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 8, -1, -1, -2, -3)

Errors = NDArray[np.float64]


class Worst(NamedTuple):
    error: float  # relative, or absolute below one; infinite for a NaN, an infinity or another integer
    inputs: Model
    is_close: bool


def tolerance(size: int) -> float:
    """As in Mesa's own test of its patterns."""
    return 2.0 ** -(size // 4)


def uses_inexact_function(instance: Instance) -> bool:
    """NIR gives no precision for these, nor for a reciprocal root."""
    rule, obligation = instance.rule, Obligation(instance, instance.ways[0])
    opcodes = {node.opcode for node in expressions(rule.search) + expressions(rule.replace)}
    terms = subterms(*(side.number for lane in obligation.lanes for side in lane))
    return "frsq" in opcodes or any(term.op in FUNCTIONS for term in terms)


@lru_cache(maxsize=256)
def _ordinary(width: int, is_float: bool, index: int) -> Bits:
    """First small integers, then numbers near one, then a quarter of the format's exponents each way."""
    random, third = np.random.default_rng([width, index]), _SAMPLES // 3
    small = random.choice(_SMALL, _SAMPLES)
    if not is_float:
        return small.astype(np.uint64) & np.uint64(mask(width))
    reach = (FORMATS[width].bias + 1) / 4
    exponents = random.uniform(-reach, reach, third) * random.choice([1, 1, min(1, 8 / reach)], third)
    wide = np.where(
        random.random(third) < 0.2, small[:third], random.choice([-1, 1, 1], third) * 2**exponents
    )
    return encode(np.concatenate([small[:third], random.uniform(-4, 4, third), wide]), width)


def _errors(wanted: Bits, got: Bits, float_size: int | None) -> Errors:
    if float_size is None:
        return np.where(wanted == got, 0, np.inf)
    with np.errstate(all="ignore"):
        x, y = decode(wanted, float_size), decode(got, float_size)
        error = np.abs(x - y) / np.maximum(np.abs(x), 1)
    return np.where(wanted == got, 0, np.where(np.isfinite(error), error, np.inf))


def _shaken(root: Term, floats: Iterable[Term], columns: dict[Term, Bits], rows: NDArray[np.intp]) -> Bits:
    """For each shake, the value on each of the rows."""
    floats, random, count = set(floats), np.random.default_rng(0), _SHAKES * len(rows)
    inputs = {name: np.tile(bits[rows], _SHAKES) for name, bits in columns.items()}

    def shake(term: Term, args: tuple[Term, ...]) -> Term:
        new = rebuild(term, args)
        if term not in floats and not is_rounded(term):
            return new
        units = var(f"?shake{len(inputs)}", term.width)
        inputs[units] = random.integers(-_UNITS, _UNITS + 1, count).astype(np.uint64) & np.uint64(
            mask(term.width)
        )
        return ite(is_finite(new) & ~is_zero(new), new + units, new)

    (values,) = arrays_of([transform(root, shake)], inputs, count)
    return values.reshape(_SHAKES, len(rows))


def _precise_result(instance: Instance, lane: int, inputs: Model) -> int | None:
    """The search's value if nothing rounded it before the end."""
    root, specials = instance.rule.search, Specials(ordinary=False)
    value = SearchSide(instance, FloatMode(), inputs, Reading(frozenset(expressions(root)))).value(root, lane)
    poison, result = real_values([specials.bits(value.poison), specials.bits(value.number)], {})
    if poison != 0 or result is None:
        return None
    return result if isinstance(result, int) else nearest_bits(result, value.number.width)


def _worst_in_lane(obligation: Obligation, lane: int) -> Worst | None:
    rule, sizing = obligation.instance.rule, obligation.instance.sizing
    search, replace = obligation.lanes[lane]
    floats = float_nodes(rule, sizing)
    names = {node.name for node in floats if isinstance(node, Variable)}
    size = sizing[rule.search] if rule.search in floats and sizing[rule.search] in FORMATS else None
    limit = tolerance(size or 32)
    overflows = any_of(~is_finite(term) for term in subterms(search.number) if is_rounded(term))
    unjudged = (
        obligation.assuming(FALSE) | search.poison | overflows | outside_domain(search.number, (), ["pow"])
    )
    terms = [search.number, replace.number, replace.poison, unjudged]
    inputs = [x for x in variables(*terms) if not x.param.startswith("?")]
    numbers = [x for x in inputs if x.width in FORMATS and x.param.partition(".")[0] in names]
    columns = dict.fromkeys(variables(*terms), np.zeros(_SAMPLES, np.uint64))  # for the picks
    columns |= {x: _ordinary(x.width, x in numbers, index) for index, x in enumerate(inputs)}
    wanted, got, poison, skipped = arrays_of(terms, columns, _SAMPLES)
    errors = np.where(poison, np.inf, _errors(wanted, got, size))
    rows = np.flatnonzero((skipped == 0) & (errors > 0))
    if len(rows):
        drift = _errors(wanted[rows], _shaken(search.number, numbers, columns, rows), size)
        rows = rows[drift.max(axis=0) <= limit / 4]
    if len(rows) and size is None:  # any rounding at all can flip a comparison that is close
        rows = rows[(_shaken(replace.number, numbers, columns, rows) == got[rows]).all(axis=0)]
    for row in rows[np.argsort(-errors[rows], kind="stable")][:_CONFIRMATIONS]:
        model = {x.param: int(columns[x][row]) for x in inputs}
        precise = _precise_result(obligation.instance, lane, model)
        if (
            precise is not None
            and _errors(wanted[[row]], np.array([precise], np.uint64), size)[0] <= limit / 4
        ):
            return Worst(float(errors[row]), model, bool(errors[row] <= limit))
    return None


def worst_input(instance: Instance) -> Worst | None:
    """None if the two sides agree on every input that counts."""
    obligation = Obligation(instance, instance.ways[0])
    found = (_worst_in_lane(obligation, lane) for lane in range(instance.lanes))
    return max(filter(None, found), key=lambda worst: worst.error, default=None)
