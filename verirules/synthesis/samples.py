"""Seeded inputs that meet a pattern's conditions: edge values, values near its constants, related values."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from ..rules.pattern import Constant, Node, Variable, nodes, occurrences
from ..semantics.guarantees import built_bits, float_nodes
from ..semantics.instances import Instance
from ..solve.bits.stages import decide
from ..solve.budget import DEFAULT_TIMEOUT, Budget
from ..solve.outcome import Model
from ..solve.sampling import sample_column
from ..terms.float_values import Bits, decode, encode
from ..terms.formats import FORMATS
from ..terms.graph import Term
from ..terms.integers import mask, signed
from ..terms.walk import conjuncts, variables
from .arrays import Columns, evaluated

_MOST_CONSTANTS = 8
_WITNESS_EFFORT = 2000


def constants_of(instance: Instance, sides: Sequence[Node] = ()) -> tuple[list[int], list[float]]:
    """The integers and the floats that a rule writes, on both sides unless told which."""
    rule, sizing = instance.rule, instance.sizing
    floats = float_nodes(rule, sizing)
    integers, numbers = [], []
    for node in (x for side in sides or (rule.search, rule.replace) for x in nodes(side)):
        if isinstance(node, Constant) and (size := sizing[node]) > 1:
            if size in FORMATS and (node in floats or isinstance(node.value, float)):
                numbers.append(FORMATS[size].decode(built_bits(node, size)))
            else:
                integers += [signed(built_bits(node, size), size), built_bits(node, size)]
    return list(dict.fromkeys(integers)), numbers


def _integers_near(constants: Sequence[int]) -> Bits:
    own = constants[:_MOST_CONSTANTS]
    mixed = [x for a in own for b in own for x in (a - b, a << (b & 31), a ^ b)]
    mixed += [x for a in own for x in (-a, 1 << (a & 63))] + [*constants] * len(own)
    return np.array([(x + step) & mask(64) for x in mixed for step in (0, 0, -1, 1)], np.uint64)


def tame(width: int, dice: Bits) -> Bits:
    """Small multiples of a quarter, on which regrouped arithmetic is exact, and a few special values."""
    form = FORMATS[width]
    special = np.array([0, form.sign, form.infinity, form.infinity | form.sign, form.nan], np.uint64)
    ordinary = encode((((dice >> 14) % 33).astype(np.int64) - 12) / 4, width)
    return np.where((dice >> 22) % 12 == 0, special[(dice >> 14) % len(special)], ordinary)


class InputSampler:
    def __init__(self, instance: Instance) -> None:
        floats = float_nodes(instance.rule, instance.sizing)
        self._float_names = {node.name for node in floats if isinstance(node, Variable)}
        self._is_tame = bool(instance.guarantees.inexact)
        conversions = (x for x in instance.guarantees.inexact if x.opcode.startswith(("i2f", "u2f")))
        self._converted_names = {variable.name for node in conversions for variable in occurrences(node)}
        integers, self._numbers = constants_of(instance)
        self._integers = _integers_near(integers)

    def is_float(self, variable: Term) -> bool:
        return variable.width in FORMATS and variable.param.partition(".")[0] in self._float_names

    def _is_converted(self, variable: Term) -> bool:
        """An integer that a rule which may regroup turns into a float, where a large one would be rounded."""
        return variable.param.partition(".")[0] in self._converted_names

    def _near(self, variable: Term) -> Bits:
        if not self.is_float(variable):
            return self._integers & np.uint64(mask(variable.width))
        with np.errstate(all="ignore"):
            bits = encode(
                np.array([*self._numbers, *self._numbers, *(-x for x in self._numbers)]), variable.width
            )
        near: Bits = np.concatenate([bits, bits, bits + 1, bits - 1]) & np.uint64(mask(variable.width))
        return bits if self._is_tame else near

    def related(self, variable: Term, other: Term, values: Bits, dice: Bits) -> Bits:
        """The other variable's values, their neighbours or their opposites."""
        width, way = variable.width, (dice >> 8) % 8
        if self.is_float(variable):
            if self.is_float(other) and other.width != width:
                with np.errstate(all="ignore"):
                    values = encode(decode(values, other.width), width)
            opposite, step = values ^ np.uint64(FORMATS[width].sign), 0 if self._is_tame else 1
        else:
            spare = 64 - other.width
            extended = ((values << spare).view(np.int64) >> spare).view(np.uint64)
            values = np.where(dice >> 12 & 1, values, extended).astype(np.uint64)
            opposite, step = -values, 1
        choices = [values, values, values, values, values, opposite, values + step, values - step]
        related: Bits = np.choose(way.astype(np.intp), choices) & np.uint64(mask(width))
        return related

    def draw(
        self, names: Sequence[Term], count: int, series: int = 0, given: Columns | None = None
    ) -> Columns:
        """Some rows of a variable follow an earlier one, or a `given` one."""
        columns = dict(given or {})
        for index, variable in enumerate(names, start=16 * series):
            is_float = self.is_float(variable)
            values, dice = sample_column(variable.width, is_float, index, count)
            if is_float and self._is_tame:
                values = tame(variable.width, dice)
            elif self._is_converted(variable):
                values = ((dice >> 14) % 96 - 32) & np.uint64(mask(variable.width))
            if variable.width > 1:
                if len(near := self._near(variable)):
                    values = np.where(dice & 31 < 6, near[(dice >> 5) % len(near)], values)
                others = [x for x in columns if x.width > 1 and self.is_float(x) == is_float][-4:]
                for place, other in enumerate(others):
                    follows = (dice & 31 > 25) & ((dice >> 5) % len(others) == place)
                    values = np.where(follows, self.related(variable, other, columns[other], dice), values)
            columns[variable] = values
        return columns

    def is_fair(self, names: Iterable[Term], columns: Columns) -> Bits:
        """Whether rounding is unlikely to decide a row of a rule that may regroup."""
        fair = np.ones(1, np.uint64)
        for variable in filter(self.is_float, names) if self._is_tame else ():
            with np.errstate(all="ignore"):
                scaled = decode(columns[variable], variable.width) * 16
                fair = fair & (~np.isfinite(scaled) | ((scaled == np.floor(scaled)) & (abs(scaled) <= 1024)))
        return fair


def steered(columns: Columns, required: Term, count: int, fixed: Collection[Term] = ()) -> Columns:
    """Where a row breaks a condition on one variable, that variable takes a value that meets it."""
    columns = dict(columns)
    for condition in conjuncts(required):
        names = variables(condition)
        if len(names) == 1 and names[0] in columns and names[0] not in fixed:
            (meets,) = evaluated([condition], columns, (count,))
            if 0 < len(good := columns[names[0]][meets == 1]) < count:
                columns[names[0]] = np.where(meets, columns[names[0]], np.resize(good, count))
    return columns


def unseen_truths(tests: Iterable[Term], required: Term, columns: Columns, count: int) -> Iterator[Model]:
    """Inputs that give a one-bit term a value that it has on no row, as far as a short search finds them."""
    for test in tests:
        for goal in (required & test, required & ~test):
            if not evaluated([goal], columns, (count,))[0].any():
                outcome = decide(~goal, Budget(DEFAULT_TIMEOUT, _WITNESS_EFFORT))
                if outcome.refuted:
                    yield outcome.model
