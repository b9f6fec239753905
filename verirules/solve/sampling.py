"""Testing a goal on edge values, its own constants and seeded random values, or on every value."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ..terms.evaluate import arrays_of
from ..terms.float_values import Bits, encode
from ..terms.floats import float_operands
from ..terms.formats import FORMATS
from ..terms.graph import Term
from ..terms.integers import mask
from ..terms.walk import conjuncts, subterms, variables
from .budget import Budget
from .outcome import UNKNOWN, Outcome

Columns = dict[Term, Bits]
_BATCH = 1 << 14
_MAX_REMEMBERED_ROWS = 512


def read_as_floats(terms: list[Term]) -> set[Term]:
    """The terms that reach a float operand, directly or through selects. `terms` has operands first."""
    found: set[Term] = set()
    for term in reversed(terms):
        found.update(term.args[1:] if term.op == "ite" and term in found else float_operands(term))
    return found


def _float_sources(width: int, random: np.random.Generator, count: int) -> list[Bits]:
    form = FORMATS[width]
    core = [0, form.one, form.infinity, form.nan, 1, form.largest, form.smallest_normal, form.encode(0.5)]
    edges = [form.encode(2.0**power) for power in (-149, -126, -25, -24, -14, -1, 0, 1, 7, 8, 10, 11, 15, 16)]
    edges += [form.encode(2.0**power) for power in (23, 24, 31, 32, 52, 53, 63, 64, 128)]
    edges = [(bits + step) % form.sign for bits in edges + core for step in (-1, 0, 1)]
    magnitudes = [
        random.choice(np.array(core, np.uint64), count),
        random.choice(np.array(core, np.uint64), count),
        random.choice(np.array(edges, np.uint64), count),
        encode(random.integers(0, 17, count) / 4, width),
        encode(np.ldexp(random.random(count), random.integers(-4, 6, count)), width),
        encode(np.ldexp(random.random(count), random.integers(-30, 66, count)), width),
        random.integers(0, 4 * form.smallest_normal, count, np.uint64),
    ]
    return [bits | (random.integers(0, 2, count, np.uint64) << (width - 1)) for bits in magnitudes]


def _integer_sources(width: int, random: np.random.Generator, count: int) -> list[Bits]:
    def shifts() -> Bits:
        return random.integers(0, width, count, np.uint64)

    top = 1 << (width - 1)
    core = np.array([value & mask(width) for value in (0, 1, -1, 2, 3, top, top - 1, top + 1)], np.uint64)
    # The extremes of each byte or word, for opcodes that work on pieces.
    packed = [mask(64) // mask(bits) * ((1 << bits - 1) - step) for bits in (8, 16, 32) for step in (0, 1)]
    powers = np.uint64(1) << shifts()
    return [
        random.choice(core, count),
        random.choice(core, count),
        random.integers(0, 9, count, np.uint64),
        random.choice(np.array(packed, np.uint64), count),
        random.integers(0, 70, count, np.uint64),
        np.where(random.random(count) < 0.7, powers, -powers),
        (powers - 1) << np.where(random.random(count) < 0.5, shifts(), 0).astype(np.uint64),
        (random.integers(0, 1 << width, count, np.uint64) >> shifts()) << shifts(),
    ]


@lru_cache(maxsize=512)
def sample_column(width: int, is_float: bool, index: int, count: int) -> tuple[Bits, Bits]:
    """Sample values for the variable at `index`, and a random number for each row."""
    random = np.random.default_rng([width, is_float, index, count])
    with np.errstate(all="ignore"):
        sources = (_float_sources if is_float else _integer_sources)(width, random, count)
    sources += [random.integers(0, 1 << width, count, np.uint64) for _ in range(2)]
    values = np.stack(sources)[random.integers(0, len(sources), count), np.arange(count)] & mask(width)
    return values.astype(np.uint64), random.integers(0, 1 << 30, count, np.uint64)


def samples(goal: Term, count: int) -> Columns:
    terms, names = subterms(goal), tuple(variables(goal))
    floats = frozenset(read_as_floats(terms).intersection(names))
    constants = sorted({term.value for term in terms if term.value is not None and 1 < term.width <= 64})
    make = _remembered_columns if count <= _MAX_REMEMBERED_ROWS else _columns
    return {name: bits.copy() for name, bits in make(names, floats, tuple(constants), count).items()}


def _columns(
    names: tuple[Term, ...], floats: frozenset[Term], constants: tuple[int, ...], count: int
) -> Columns:
    near = np.array([(value + step) & mask(64) for value in constants for step in (0, 0, -1, 1)], np.uint64)
    columns: Columns = {}
    previous: dict[int, Bits] = {}
    for index, variable in enumerate(names):
        width = variable.width
        values, dice = sample_column(width, variable in floats, index, count)
        if width > 1:
            kind = dice & 31
            if len(near):
                values = np.where(kind < 4, near[(dice >> 5) % len(near)] & mask(width), values)
            if width in previous:  # equal and opposite operands are where identities break
                other = previous[width]
                opposite = other ^ (1 << (width - 1)) if variable in floats else -other & mask(width)
                values = np.where(kind > 28, np.where(kind == 31, opposite, other), values)
        columns[variable] = previous[width] = values
    return columns


_remembered_columns = lru_cache(maxsize=256)(_columns)


def models(goal: Term, count: int) -> Iterator[dict[str, int]]:
    """The samples, one row at a time."""
    columns = {variable.param: bits.tolist() for variable, bits in samples(goal, count).items()}
    return ({name: bits[row] for name, bits in columns.items()} for row in range(count))


def first_failure(goal: Term, columns: Columns, count: int, method: str) -> Outcome:
    (holds,) = arrays_of([goal], columns, count)
    row = int(holds.argmin())
    if holds[row]:
        return UNKNOWN
    return Outcome("refuted", method, {variable.param: int(bits[row]) for variable, bits in columns.items()})


def test(goal: Term, count: int) -> Outcome:
    """Refutes, or says nothing."""
    return first_failure(goal, samples(goal, count), count, "testing")


@lru_cache(maxsize=512)
def _themed(width: int, index: int, count: int) -> tuple[Bits, Bits]:
    """Floats of one kind in each row, whichever the variable, and a random digit for each row.

    Three magnitudes make terms cancel and absorb, and full-length numbers near one show the order of a sum.
    """
    random, form, row = np.random.default_rng([width, index, count]), FORMATS[width], np.arange(count)
    scales = [form.one, *(form.encode(2.0**n) for n in (form.bias // 2, -(form.bias // 2)))]
    edges = [0, form.one, form.largest, form.infinity]
    sizes = np.select(
        [row % 2 == 1, row % 8 == 2],
        [random.choice(np.array(sizes, np.uint64), count) for sizes in (scales, edges)],
        random.integers(form.encode(0.25), form.encode(4.0), count, np.uint64),
    )
    signs = random.integers(0, 2, count, np.uint64) << np.uint64(width - 1)
    return sizes | signs, random.integers(0, 10, count, np.uint64)


def _with_themes(columns: Columns, count: int) -> Columns:
    row, mixed = np.arange(count), dict(columns)
    for index, (variable, values) in enumerate(columns.items()):
        if (width := variable.width) in FORMATS:
            themed, dice = _themed(width, index, count)
            first = next(bits for other, bits in columns.items() if other.width == width)
            like_first = first ^ (themed & FORMATS[width].sign)
            themed = np.where((row % 2 == 1) & (dice < 3), like_first, themed)
            mixed[variable] = np.where(row % 4 == 0, values, themed)
    return mixed


def test_thoroughly(goal: Term, count: int) -> Outcome:
    """Also steers each variable into the conditions that a counterexample must meet."""
    columns = samples(goal, count)
    if any(map(float_operands, subterms(goal))):
        columns = _with_themes(columns, count)
    for condition in conjuncts(~goal):
        if len(names := variables(condition)) == 1:
            (meets,) = arrays_of([condition], columns, count)
            if len(good := columns[names[0]][meets == 1]):
                columns[names[0]] = np.where(meets, columns[names[0]], np.resize(good, count))
    return first_failure(goal, columns, count, "testing")


def input_bits(goal: Term) -> int:
    return sum(variable.width for variable in variables(goal))


def every_input(goal: Term) -> Iterator[tuple[Columns, int]]:
    names, total = variables(goal), 1 << input_bits(goal)
    for start in range(0, total, _BATCH):
        rows: Bits = np.arange(start, min(start + _BATCH, total), dtype=np.uint64)
        columns: Columns = {}
        offset = 0
        for variable in names:
            columns[variable] = rows >> np.uint64(offset) & np.uint64(mask(variable.width))
            offset += variable.width
        yield columns, len(rows)


def exhaust(goal: Term, budget: Budget) -> Outcome:
    for columns, count in every_input(goal):
        if budget.spent:
            return UNKNOWN
        if (outcome := first_failure(goal, columns, count, "exhaustive")).refuted:
            return outcome
    return Outcome("proved", "exhaustive")
