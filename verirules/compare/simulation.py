"""The values of scalars on many inputs at once. They guide the search, and prove nothing."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ir.behaviour import HANDLE_SIZE, Kind
from ..ir.flags import EXACT, KEEPS_ZERO_SIGN
from ..ir.program import CONSTANT, UNDEFINED
from ..opcodes.context import FloatMode
from ..opcodes.opcode import Opcode
from ..solve.sampling import sample_column
from ..terms.evaluate import arrays_of
from ..terms.float_values import Bits, decode, encode
from ..terms.formats import FORMATS
from ..terms.graph import FALSE
from ..terms.integers import mask
from .graph import FREE, SELECT, STATE, Scalar, by_index
from .meanings import meaning_of

Rows = NDArray[np.bool_]

ORDINARY_ROWS = 16  # the first ones, on which floats neither overflow nor vanish
_TABLE = 1024
_ORDINARY, _SMALL, _EDGES, _MIXED = range(4)
# A system value has bounds that a dump does not give, and so a counterexample keeps it small.
_SMALL_SYSTEM_VALUE = 63


class Column(NamedTuple):
    bits: Bits
    poison: Rows | None = None  # None: nowhere


def mixed(seed: Bits, value: Bits | int) -> Bits:
    """A hash of both, for each row."""
    spread: Bits = (seed ^ value) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    return spread ^ (spread >> np.uint64(29))


@cache
def _table(size: int, is_float: bool) -> Bits:
    """For each kind of row, the values that an input takes."""
    random = np.random.default_rng([size, is_float])
    edges = sample_column(size, is_float, 0, _TABLE)[0]
    if is_float:
        signs = random.choice([-1.0, 1.0, 1.0], _TABLE)
        ordinary = encode(signs * np.ldexp(1 + random.random(_TABLE), random.integers(-3, 2, _TABLE)), size)
        small = encode(random.integers(-4, 17, _TABLE) / 4, size)
    else:
        shifts = random.integers(0, size, _TABLE, np.uint64) * random.integers(0, 2, _TABLE, np.uint64)
        ordinary = random.integers(0, 1 << size, _TABLE, np.uint64) >> shifts
        small = random.integers(0, 8, _TABLE, np.uint64) & np.uint64(mask(size))
    some = np.stack([ordinary, small, edges])[random.integers(0, 3, _TABLE), np.arange(_TABLE)]
    return np.stack([ordinary, small, edges, some]).astype(np.uint64)


def realistic_bound(scalar: Scalar) -> int | None:
    """The most that an unmodelled result may be in a counterexample."""
    assert scalar.call
    behaviour = scalar.call.behaviour
    if behaviour.has_hidden_bound and not scalar.is_float:
        return 1
    is_system_value = behaviour.kind is Kind.PURE and not behaviour.is_input and not scalar.operands
    if scalar.greatest is None and is_system_value and not scalar.is_float and scalar.size != HANDLE_SIZE:
        return _SMALL_SYSTEM_VALUE & mask(scalar.size)
    return scalar.greatest


class Simulation:
    """An unmodelled result is a hash of its operands, and a state one of the effects that led to it."""

    def __init__(self, mode: FloatMode, count: int, constants: Iterable[Scalar] = ()) -> None:
        self.mode, self.count = mode, count
        self.columns: dict[Scalar, Column] = {}
        self._rows: Bits = np.arange(count, dtype=np.uint64)
        self._kinds = np.where(self._rows < ORDINARY_ROWS, _ORDINARY, np.arange(count) % 4)
        self._zeros: Bits = np.zeros(count, np.uint64)
        values = {x.param for x in constants}
        self._near = np.array(
            sorted({(x + step) & mask(64) for x in values for step in (-1, 0, 1)}), np.uint64
        )

    def __getitem__(self, scalar: Scalar) -> Column:
        if scalar not in self.columns:
            self.evaluate([scalar])
        return self.columns[scalar]

    def evaluate(self, scalars: Iterable[Scalar]) -> None:
        columns = self.columns
        missing = {scalar for scalar in scalars if scalar not in columns}
        stack = list(missing)
        while stack:
            for operand in stack.pop().operands:
                if operand not in columns and operand not in missing:
                    missing.add(operand)
                    stack.append(operand)
        for scalar in sorted(missing, key=by_index):
            columns[scalar] = self._column(scalar, [columns[operand] for operand in scalar.operands])

    def _column(self, scalar: Scalar, operands: list[Column]) -> Column:
        if scalar.op == SELECT:
            return self._selected(*operands)
        if scalar.opcode:
            return self.computed(scalar, scalar.opcode, operands)
        if scalar.op == CONSTANT:
            return Column(np.full(self.count, scalar.param, np.uint64))
        if scalar.op == UNDEFINED:
            return Column(self._zeros, self._zeros == 0)
        if scalar.op == FREE:
            return self.arbitrary(scalar)
        assert scalar.call
        if scalar.size == STATE:
            return Column(mixed(operands[0].bits, scalar.call.number))
        return self.unmodelled(scalar, operands)

    def arbitrary(self, scalar: Scalar) -> Column:
        """Samples for a scalar, whatever it is computed from."""
        seed = mixed(self._zeros, scalar.index)
        return Column(seed if scalar.size == STATE else self.sampled(scalar, seed))

    def _selected(self, condition: Column, yes: Column, no: Column) -> Column:
        taken, poison = condition.bits != 0, condition.poison
        if yes.poison is not None or no.poison is not None:
            passed = np.where(taken, *(False if x.poison is None else x.poison for x in (yes, no)))
            poison = passed if poison is None else passed | poison
        return Column(np.where(taken, yes.bits, no.bits), poison)

    def computed(
        self, scalar: Scalar, opcode: Opcode, operands: list[Column], picks: np.random.Generator | None = None
    ) -> Column:
        inherits = any(x.poison is not None for x in operands)
        meaning = meaning_of(
            opcode, scalar.param, scalar.freedoms, scalar.sizes, self.mode, inherits, picks is not None
        )
        inputs = {name: x.bits for name, x in zip(meaning.operands, operands, strict=True)}
        if inherits:
            for name, x in zip(meaning.inherited, operands, strict=True):
                inputs[name] = self._zeros if x.poison is None else x.poison.astype(np.uint64)
        if picks is not None:
            for name in meaning.picks:
                inputs[name] = picks.integers(0, 1 << name.width, self.count, np.uint64)
                if name.width in FORMATS:  # the bits of a NaN
                    inputs[name] |= np.uint64(FORMATS[name.width].nan)
                inputs[name][0] = 0
        if meaning.poison is FALSE:
            return Column(arrays_of([meaning.bits], inputs, self.count)[0])
        bits, poison = arrays_of([meaning.bits, meaning.poison], inputs, self.count)
        return Column(bits, poison != 0 if poison.any() else None)

    def unmodelled(self, scalar: Scalar, operands: list[Column]) -> Column:
        assert scalar.call
        seed = mixed(self._zeros, scalar.call.number << 8 | scalar.param)
        for operand, column in zip(scalar.operands, operands, strict=True):
            if operand.size != STATE:
                seed = mixed(seed, column.bits)
        behaviour = scalar.call.behaviour
        if scalar.size == HANDLE_SIZE and behaviour.kind is Kind.PURE and not behaviour.is_input:
            return Column(seed)
        bits, bound = self.sampled(scalar, seed), realistic_bound(scalar)
        if bound is not None and bound < mask(scalar.size):
            is_free = (self._rows < ORDINARY_ROWS) & (scalar.greatest is None)
            bits = np.where(is_free, bits, bits % np.uint64(bound + 1))
        return Column(bits)

    def sampled(self, scalar: Scalar, seed: Bits) -> Bits:
        dice = mixed(mixed(seed, self._rows), 0) >> np.uint64(16)
        bits: Bits = _table(scalar.size, scalar.is_float and scalar.size in FORMATS)[
            self._kinds, dice % _TABLE
        ]
        if len(self._near):
            near = self._near[(dice >> np.uint64(16)) % len(self._near)] & np.uint64(mask(scalar.size))
            bits = np.where((self._kinds >= _EDGES) & (dice >> np.uint64(10) & np.uint64(7) == 0), near, bits)
        return bits

    def may_refine(self, before: Scalar, after: Scalar, loosely: bool) -> bool:
        """False if a sample tells them apart. `loosely` allows for other roundings and picks."""
        b, a = self[before], self[after]
        differs = b.bits != a.bits
        if b.poison is not None:
            differs &= ~b.poison
        if not differs.any():
            return True
        if before.size not in FORMATS or not (before.is_float or after.is_float):
            return loosely and before.size != STATE and differs[:ORDINARY_ROWS].sum() <= ORDINARY_ROWS // 8
        with np.errstate(all="ignore"):
            x, y = decode(b.bits, before.size), decode(a.bits, before.size)
            differs &= (x != y) & ~(np.isnan(x) & np.isnan(y))
            is_far = ~(np.abs(x - y) <= np.abs(x) * 2.0 ** -(FORMATS[before.size].fraction_bits // 2))
        if not loosely:
            return not differs.any()
        return bool((differs & is_far)[:ORDINARY_ROWS].sum() <= ORDINARY_ROWS // 4)


def is_loose(scalar: Scalar) -> bool:
    """Whether it may give a value other than the simulated one, even where it is defined."""
    return bool(scalar.freedoms & (EXACT | KEEPS_ZERO_SIGN)) or scalar.op == "ffma_weak"
