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
from ..semantics.guarantees import float_nodes
from ..semantics.instances import Instance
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
_SMALL = (0, 0, 0, 1, 1, 1, 1, 2, 2, *range(3, 17), -1, -1, -2, -3, -4)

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


def _reach(size: int) -> float:
    """Ordinary magnitudes have a quarter of the format's exponents, each way from one."""
    return (FORMATS[size].bias + 1) / 4


@lru_cache(maxsize=256)
def _ordinary(width: int, reach: float | None, index: int) -> Bits:
    """Small integers, then numbers near one, then all magnitudes within reach, which is None for integers."""
    random, third = np.random.default_rng([width, index]), _SAMPLES // 3
    small = random.choice(_SMALL, _SAMPLES)
    if reach is None:
        large = random.integers(0, 1 << width, third, np.uint64) >> random.integers(
            0, width, third, np.uint64
        )
        return np.asarray(
            np.concatenate([small[: 2 * third].astype(np.uint64), large]) & np.uint64(mask(width))
        )
    exponents = random.uniform(-reach, reach, third) * random.choice([1, 1, min(1, 8 / reach)], third)
    signed = random.choice([-1, 1, 1], third) * 2**exponents
    wide = np.where(random.random(third) < 0.2, small[:third], signed)
    return encode(np.concatenate([small[:third], random.uniform(-4, 4, third), wide]), width)


class _ErrorScale(NamedTuple):
    size: int | None  # of the result, if it is a float
    floor: float  # the error of a smaller result is taken relative to this

    def errors(self, wanted: Bits, got: Bits) -> Errors:
        if self.size is None:
            return np.where(wanted == got, 0, np.inf)
        with np.errstate(all="ignore"):
            x, y = decode(wanted, self.size), decode(got, self.size)
            error = np.abs(x - y) / np.maximum(np.abs(x), self.floor)
        return np.where(wanted == got, 0, np.where(np.isfinite(error), error, np.inf))


def _scale_of(instance: Instance, result: Term, is_float: bool) -> _ErrorScale:
    """Small results need relative accuracy only in a lowering, and not where the search crosses zero."""
    if not is_float or result.width not in FORMATS:
        return _ErrorScale(None, 1)
    is_absolute = instance.guarantees.inexact or any(x.op in ("sin", "cos", "log2") for x in subterms(result))
    return _ErrorScale(result.width, 1 if is_absolute else 2 ** -_reach(result.width))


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
    scale = _scale_of(obligation.instance, search.number, rule.search in floats)
    size, limit = scale.size, tolerance(scale.size or 32)
    overflows = any_of(~is_finite(term) for term in subterms(search.number) if is_rounded(term))
    unjudged = (
        obligation.assuming(FALSE) | search.poison | overflows | outside_domain(search.number, (), ["pow"])
    )
    terms = [search.number, replace.number, replace.poison, unjudged]
    inputs = [x for x in variables(*terms) if not x.param.startswith("?")]
    numbers = [x for x in inputs if x.width in FORMATS and x.param.partition(".")[0] in names]
    uncertain = [x for x in numbers if x.width >= (size or 0)]  # a narrower input is exact, by comparison
    columns = dict.fromkeys(variables(*terms), np.zeros(_SAMPLES, np.uint64))  # for the picks
    for index, x in enumerate(inputs):
        # What is ordinary for a wide result may take all of a narrow input's range.
        reach = min(_reach(max(size or 16, x.width)), FORMATS[x.width].bias) if x in numbers else None
        columns[x] = _ordinary(x.width, reach, index)
    wanted, got, poison, skipped = arrays_of(terms, columns, _SAMPLES)
    errors = np.where(poison, np.inf, scale.errors(wanted, got))
    rows = np.flatnonzero((skipped == 0) & (errors > 0))
    if len(rows):
        drift = scale.errors(wanted[rows], _shaken(search.number, uncertain, columns, rows))
        rows = rows[drift.max(axis=0) <= limit / 4]
    if len(rows) and size is None:  # any rounding at all can flip a comparison that is close
        rows = rows[(_shaken(replace.number, uncertain, columns, rows) == got[rows]).all(axis=0)]
    for row in rows[np.argsort(-errors[rows], kind="stable")][:_CONFIRMATIONS]:
        model = {x.param: int(columns[x][row]) for x in inputs}
        precise = _precise_result(obligation.instance, lane, model)
        if (
            precise is not None
            and scale.errors(wanted[[row]], np.array([precise], np.uint64))[0] <= limit / 4
        ):
            return Worst(float(errors[row]), model, bool(errors[row] <= limit))
    return None


def worst_input(instance: Instance) -> Worst | None:
    """None if the two sides agree on every input that counts."""
    obligation = Obligation(instance, instance.ways[0])
    found = (_worst_in_lane(obligation, lane) for lane in range(instance.lanes))
    return max(filter(None, found), key=lambda worst: worst.error, default=None)
