"""Running both shaders on one input, in many of the ways that their flags allow."""

from collections.abc import Hashable, Mapping
from itertools import combinations

import numpy as np

from ..ir.flags import EXACT
from ..opcodes.context import FloatMode
from ..opcodes.opcode import Opcode
from ..solve.budget import Budget, ExhaustedError
from ..terms.float_values import Bits, Doubles, decode, encode
from ..terms.formats import FORMATS
from .graph import SELECT, STATE, Scalar
from .meanings import has_no_exact_value, operations_in, read_as_floats
from .simulation import Column, Rows, Simulation, realistic_bound

RUNS = 32
ADDRESSES = 1 << 32  # where some drivers wrap
_ONLY_CLOSE = frozenset({"fdiv", "fsqrt"})  # the model rounds these correctly, which NIR does not promise


class Replay(Simulation):
    """Row 0 is what Mesa's evaluator gives. The others have other picks, and errors far above any rounding.

    So a value that stays apart from another on all rows differs from it over the real numbers too.
    """

    def __init__(
        self, mode: FloatMode, inputs: Mapping[Scalar, int], budget: Budget, runs: int = RUNS
    ) -> None:
        super().__init__(mode, runs)
        self._inputs, self._budget = inputs, budget
        self._results: dict[Hashable, int] = {}
        self._random = np.random.default_rng(0)

    def first_run(self) -> "Replay":
        """Row 0 alone, without the doubts that the other rows raise."""
        plain = Replay(self.mode, self._inputs, self._budget, runs=1)
        plain._results = self._results
        return plain

    def application(self, scalar: Scalar) -> Hashable:
        """Equal for calls that must give the same result."""
        return scalar.call, scalar.param, scalar.size, *(int(self[x].bits[0]) for x in scalar.operands)

    def unmodelled(self, scalar: Scalar, operands: list[Column]) -> Column:
        bits, bound = self._inputs.get(scalar, 0), realistic_bound(scalar)
        if bound is not None and bits > bound:
            bits = 0
        assert scalar.call
        if scalar.call.behaviour.is_at_byte:
            bits = self._loaded(scalar, bits)
        else:
            bits = self._results.setdefault(self.application(scalar), bits)
        return Column(np.full(self.count, bits, np.uint64))

    def _loaded(self, load: Scalar, wanted: int) -> int:
        """Loads that overlap agree on the bytes that they share."""
        assert load.call
        *buffer, address = (int(self[x].bits[0]) for x in load.operands)
        memory = load.call.behaviour.name, *buffer
        found = [
            self._results.setdefault((memory, (address + at) % ADDRESSES), byte)
            for at, byte in enumerate(wanted.to_bytes(load.size // 8, "little"))
        ]
        return int.from_bytes(bytes(found), "little")

    def computed(
        self, scalar: Scalar, opcode: Opcode, operands: list[Column], picks: np.random.Generator | None = None
    ) -> Column:
        if self.count == 1:
            return super().computed(scalar, opcode, operands)
        if self._budget.spent:
            raise ExhaustedError
        result = self._varied(scalar, opcode, operands)
        if _is_on_an_edge(scalar, opcode, operands, result):
            return Column(result.bits, self._zeros == 0)
        return result

    def _varied(self, scalar: Scalar, opcode: Opcode, operands: list[Column]) -> Column:
        is_function = has_no_exact_value(opcode, scalar.sizes)
        is_close = is_function or opcode.unnarrowed or _ONLY_CLOSE & operations_in(opcode, scalar.sizes)
        if not (scalar.freedoms & EXACT or is_close):
            return super().computed(scalar, opcode, operands, self._random)
        floats = [
            (x.size, column)
            for x, column, is_float in zip(scalar.operands, operands, read_as_floats(opcode), strict=True)
            if is_float
        ]
        if scalar.rounds:
            read = zip(scalar.operands, operands, read_as_floats(opcode), strict=True)
            operands = [
                self._with_error(x.size, column) if is_float else column for x, column, is_float in read
            ]
        result = super().computed(scalar, opcode, operands, self._random)
        if opcode.output.is_float:
            floats.append((scalar.size, result))
            if scalar.rounds:
                result = self._with_error(scalar.size, result, 1.0 if is_function else 0.0)
        is_open = np.logical_or.reduce([self._zeros != 0, *(_is_extreme(size, x.bits) for size, x in floats)])
        if opcode.unnarrowed and not opcode.output.is_float:
            is_open |= (result.bits >= 1 << 15) | (not floats and operands[0].bits >= 1 << 15)
        if result.poison is not None:
            is_open |= result.poison
        return Column(result.bits, is_open if is_open.any() else None)

    def _with_error(self, size: int, column: Column, least_scale: float = 0.0) -> Column:
        with np.errstate(all="ignore"):
            values = decode(column.bits, size)
            error = self._random.uniform(-1, 1, self.count) * 2.0 ** -(FORMATS[size].fraction_bits // 2)
            error[0] = 0
            changed = encode(values + error * np.maximum(np.abs(values), least_scale), size)
        return Column(np.where(np.isfinite(values) & (error != 0), changed, column.bits), column.poison)

    def is_defined(self, scalar: Scalar) -> bool:
        poison = self[scalar].poison
        return poison is None or not poison.any()

    def is_steady(self, scalar: Scalar) -> bool:
        bits = self[scalar].bits
        return self.is_defined(scalar) and bool((bits == bits[0]).all())

    def are_apart(self, before: Scalar, after: Scalar, as_float: bool = False) -> bool:
        """Whether no freedom of either can make the two equal."""
        if before is after or not (self.is_defined(before) and self.is_defined(after)):
            return False
        old, new, size = self[before].bits, self[after].bits, before.size
        as_float = as_float or self._is_computed_float(before)
        if not as_float and self.is_steady(before) and self.is_steady(after):
            return bool(old[0] != new[0])
        if size not in FORMATS or not (as_float or self._is_computed_float(after)):
            return False
        with np.errstate(all="ignore"):
            x, y = decode(old, size), decode(new, size)
            if np.isnan(x).any() or np.isnan(y).any():
                if np.isnan(x).all() and np.isnan(y).all():  # only a NaN that is passed on keeps its bits
                    return not as_float and self.is_steady(before) and bool(old[0] != new[0])
                return bool(
                    (np.isnan(x).all() and not np.isnan(y).any())
                    or (np.isnan(y).all() and not np.isnan(x).any())
                )
            if self.is_steady(before) and self.is_steady(after):
                return bool(old[0] != new[0])
        return not _overlap(x, y)

    def passed_on(self, scalar: Scalar) -> Scalar:
        """What a select gives on row 0."""
        while scalar.op == SELECT:
            condition, yes, no = scalar.operands
            scalar = yes if self[condition].bits[0] else no
        return scalar

    def source_of_poison(self, scalar: Scalar) -> Scalar:
        """Where the poison that reaches it starts."""
        while scalar.opcode:
            read = (scalar.operands[0], self.passed_on(scalar)) if scalar.op == SELECT else scalar.operands
            undefined = next((x for x in read if not self.is_defined(x)), None)
            if undefined is None:
                break
            scalar = undefined
        return scalar

    def _is_computed_float(self, scalar: Scalar) -> bool:
        opcode = self.passed_on(scalar).opcode
        return opcode is not None and opcode.output.is_float

    def trace(self, state: Scalar, start: Scalar) -> tuple[list[Scalar], list[Scalar]] | None:
        """The effects that happen, and the conditions that lead to them. None if those are left open."""
        effects, conditions = [], []
        while state.operands:
            assert state.size == STATE
            if state.op == SELECT:
                conditions.append(state.operands[0])
                if not self.is_steady(conditions[-1]):
                    return None
                state = state.operands[1 if self[conditions[-1]].bits[0] else 2]
            else:
                effects.append(state)
                state = state.operands[0]
        return (_until_discarded(effects[::-1]), conditions) if state is start else None


def _until_discarded(effects: list[Scalar]) -> list[Scalar]:
    for at, effect in enumerate(effects):
        if effect.call and effect.call.behaviour.discards:
            return [x for x in effects[: at + 1] if x.call and x.call.behaviour.space != "output"]
    return effects


def _varies(values: Bits | Doubles) -> bool:
    return bool((values != values[0]).any())


def _overlap(x: Doubles, y: Doubles) -> bool:
    """Whether the real numbers that they scatter around may be the same."""
    with np.errstate(all="ignore"):
        margin = np.nan_to_num(np.ptp(x)) + np.nan_to_num(np.ptp(y))
        return not (x.max() + margin < y.min() or y.max() + margin < x.min())


def _is_on_an_edge(scalar: Scalar, opcode: Opcode, operands: list[Column], result: Column) -> bool:
    """Whether the errors may hide what the real numbers give: they make all equal values unequal."""
    if not (_varies(result.bits) or any(_varies(x.bits) for x in operands)):
        return False
    read = list(zip(scalar.operands, operands, read_as_floats(opcode), strict=True))
    if any(_varies(column.bits) for _, column, is_float in read if not is_float):
        return True
    with np.errstate(all="ignore"):
        numbers = [decode(column.bits, x.size) for x, column, is_float in read if is_float]
        pairs = [] if scalar.rounds else list(combinations(numbers, 2))
        if opcode.output.is_float:
            pairs.append((decode(result.bits, scalar.size), np.zeros(1)))
        pairs = [(x, y) for x, y in pairs if not (np.isnan(x).all() or np.isnan(y).all())]
    return any((_varies(x) or _varies(y)) and _overlap(x, y) for x, y in pairs)


def _is_extreme(size: int, bits: Bits) -> Rows:
    """Whether regrouping could make a float overflow or vanish, or meet a NaN or infinity."""
    with np.errstate(all="ignore"):
        magnitude, limit = np.abs(decode(bits, size)), 2.0 ** (FORMATS[size].bias // 2)
        extreme: Rows = ~((magnitude == 0) | ((magnitude < limit) & (magnitude > 1 / limit)))
    return extreme
