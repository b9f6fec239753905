"""The tests that a `when` clause is made of: each as C, and as its truth on sampled constants.

The arithmetic here only mimics C's. A clause that is chosen is read again by the prover, from its text.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, permutations, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .covering import Truths

_ALL_ONES = np.uint64(2**64 - 1)
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "%": operator.mod},
    **{
        "&": operator.and_,
        "|": operator.or_,
        "^": operator.xor,
        "<<": operator.lshift,
        ">>": operator.rshift,
    },
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt},
    **{">=": operator.ge, "/": operator.floordiv, "&&": operator.and_, "||": operator.or_},
}
_EQUALITY, _ORDER = ("==", "!="), ("<", "<=", ">", ">=")
_ZEROS = (
    "nir_def_num_lsb_zero(state->numlsb_ht, nir_get_scalar((nir_def *){0}, {0}_var->src.swizzle[component]))"
)


class Quantity(NamedTuple):
    """A C expression, and its value at each point."""

    text: str
    values: NDArray[Any]
    cost: float  # for the reader
    names: frozenset[str] = frozenset()  # the constants in it
    loosest: str = ""  # its outermost operator


def _operand(part: Quantity, sign: str) -> str:
    """Brackets are left out only where no reader would ask for them."""
    is_plain = (
        not part.loosest
        or (sign in ("&&", "||") and part.loosest in (*_EQUALITY, *_ORDER))
        or (sign in (*_EQUALITY, *_ORDER) and part.loosest in "+-*/%")
        or (sign in "+-" and part.loosest == "*")
        or (sign == part.loosest and sign in ("&", "+", "&&"))
    )
    return part.text if is_plain else f"({part.text})"


def joined(left: Quantity, sign: str, right: Quantity) -> Quantity:
    text = f"{_operand(left, sign)} {sign} {_operand(right, sign)}"
    values = _OPERATORS[sign](left.values, right.values)
    return Quantity(text, values, left.cost + right.cost + 1, left.names | right.names, sign)


def _applied(form: str, part: Quantity, values: NDArray[Any]) -> Quantity:
    inner = f"({part.text})" if part.loosest and "(" not in form else part.text
    return Quantity(form.format(inner), values, part.cost + 1, part.names)


def _compared(
    lefts: Iterable[Quantity], signs: Iterable[str], rights: Iterable[Quantity]
) -> Iterator[Quantity]:
    for left, right in product(lefts, list(rights)):
        if not left.names & right.names:
            yield from (joined(left, sign, right) for sign in signs)


def _bit_length(values: NDArray[Any]) -> NDArray[Any]:
    for shift in (1, 2, 4, 8, 16, 32):
        values = values | values >> np.uint64(shift)
    return np.asarray(np.bitwise_count(values), np.uint64)


@dataclass
class Topics:
    """What a clause may speak of. Integers of other sizes than `width` are only compared."""

    width: Quantity  # in bits: a number, or a variable's `bit_size`
    unsigned: list[Quantity]
    signed: list[Quantity]
    floats: list[Quantity]
    counts: list[Quantity]  # of bits: shifts, offsets and lengths
    indices: list[tuple[Quantity, int]]  # of pieces, each with the bits of a piece
    literals: list[int | float]  # the rule's own
    zeros: tuple[str, NDArray[Any]] | None  # a variable that is not constant, and its known trailing zeros

    def _number(self, value: int, text: str | None = None, cost: float = 1.0) -> Quantity:
        text = text or (str(value) if value < 0x80 else f"{value:#x}")
        return Quantity(text, np.full(len(self.width.values), value, np.uint64), cost)

    def _of_width(self, form: str, values: NDArray[Any]) -> Quantity:
        """A number that follows from the width, and is written out if that is fixed."""
        if not self.width.text.isdigit():
            return Quantity(form.format(self.width.text), values, 1.0, loosest="" if form[-1] == ")" else "-")
        value = int(values[0])
        if value == -(1 << 63):
            return Quantity("INT64_MIN", values, 1.0)
        return Quantity(str(value) if value < 0x80 else f"{value:#x}", values, 1.0)

    def _less(self, bits: int) -> Quantity:
        return self._of_width(f"{{}} - {bits}", self.width.values - np.uint64(bits))

    @property
    def _ones(self) -> Quantity:
        return self._of_width("u_uintN_max({})", _ALL_ONES >> (np.uint64(64) - self.width.values))

    def _wrapped(self, part: Quantity) -> Quantity:
        return joined(part, "&", self._ones)._replace(cost=part.cost + 0.5)

    @property
    def _shifts(self) -> list[Quantity]:
        """As an instruction reads them."""
        return [joined(count, "&", self._less(1))._replace(cost=0.9) for count in self.counts]

    @property
    def _integers(self) -> list[int]:
        return [value for value in self.literals if isinstance(value, int)]

    def _about_counts(self) -> Iterator[Quantity]:
        small = sorted({0, 1, 8, 16, 24, 32, *(x for x in self._integers if 0 < x <= 64)})
        bounds = [self.width, *map(self._number, small)]
        bounds += [self._less(bits) for bits in small if 0 < bits <= self.width.values.min()]
        offsets = [joined(index, "*", self._number(bits)) for index, bits in self.indices]
        for counts in (self._shifts, self.counts):
            amounts = counts + offsets
            sums = [joined(x, "+", y) for x, y in combinations(amounts, 2)]
            yield from _compared(amounts + sums, _EQUALITY + _ORDER, bounds + amounts)
            rests = (joined(count, "%", self._number(bits)) for count in counts for bits in (8, 16))
            yield from _compared(rests, ["=="], [self._number(0)])
        yield from _compared((index for index, _ in self.indices), ("==", "<"), map(self._number, range(5)))

    def _masks(self) -> list[Quantity]:
        ones, one = self._ones, self._number(1)
        top = self._of_width("BITFIELD64_BIT({} - 1)", one.values << self._less(1).values)
        below_top = self._of_width("BITFIELD64_MASK({} - 1)", top.values - one.values)
        literals = {0xFF, 0xFFFF, *(x for x in self._integers if x > 1)}
        masks = [self._number(0), one, ones, top, below_top, *map(self._number, sorted(literals))]
        wide_ones = ones._replace(text=f"{ones.text}ull") if self.width.text.isdigit() else ones
        for shift in self._shifts:
            masks.append(_applied("BITFIELD64_BIT({})", shift, one.values << shift.values))
            masks.append(_applied("BITFIELD64_MASK({})", shift, (one.values << shift.values) - one.values))
            masks += [joined(ones, ">>", shift), self._wrapped(joined(wide_ones, "<<", shift))]
        return masks

    def _mixtures(self) -> list[Quantity]:
        mixtures = []
        for x, y in combinations(self.unsigned, 2):
            mixtures += [joined(x, sign, y) for sign in "&|^"]
            mixtures += [self._wrapped(joined(x, sign, y)) for sign in "+*"]
        for x, shift in product(self.unsigned, self._shifts):
            mixtures += [joined(x, ">>", shift), self._wrapped(joined(x, "<<", shift))]
        return mixtures

    def _about_unsigned(self) -> Iterator[Quantity]:
        masks, zero, ones = self._masks(), self._number(0), self._ones
        yield from _compared(self.unsigned + self._mixtures(), _EQUALITY + _ORDER, masks + self.unsigned)
        for x in self.unsigned:
            inverse = _applied("~{}", x, ~x.values)
            for other in (y for y in masks[1:] + self.unsigned + self._mixtures() if not x.names & y.names):
                yield from _compared([joined(x, "&", other)], _EQUALITY, [zero])
                yield joined(joined(inverse, "&", other), "==", zero)
            for part in (x, self._wrapped(_applied("-{}", x, -x.values))):
                bits = np.bitwise_count(part.values)
                yield _applied("util_is_power_of_two_nonzero64({})", part, bits == 1)
                yield _applied("util_is_power_of_two_or_zero64({})", part, bits <= 1)
            for part in (x, self._wrapped(inverse)):  # ones up to some bit, and zeros above
                yield joined(joined(part, "&", joined(part, "+", self._number(1))), "==", zero)
            for literal in (self._number(value) for value in self._integers if value > 2):
                yield joined(joined(x, "%", literal), "==", zero)
        for x, y in permutations(self.unsigned, 2):
            yield joined(joined(y, "!=", zero), "&&", joined(joined(x, "%", y), "==", zero))._replace(cost=5)
        for x, y in combinations(self.unsigned, 2):  # no overflow
            if self.width.values.max() <= 32:
                yield from (joined(joined(x, sign, y), "<=", ones) for sign in "+*")
            else:
                yield joined(x, "<=", joined(ones, "-", y))
                fits = joined(x, "<=", joined(ones, "/", y))
                yield joined(joined(y, "==", zero), "||", fits)._replace(cost=5)

    def _about_signed(self) -> Iterator[Quantity]:
        def number(value: int) -> Quantity:
            return Quantity(str(value), np.full(len(self.width.values), value, np.int64), 1.0)

        most = self._of_width("u_intN_max({})", (self._ones.values >> np.uint64(1)).astype(np.int64))
        least, zero = self._of_width("u_intN_min({})", ~most.values), number(0)
        if least.text == "-2147483648":
            least = least._replace(text="INT32_MIN")
        small = sorted({0, 1, -1, *(x for x in self._integers if abs(x) < 1 << 31)})
        yield from _compared(
            self.signed, _EQUALITY + _ORDER, [*map(number, small), most, least, *self.signed]
        )
        for x, y in permutations(self.signed, 2):  # no overflow
            for sign in "-" if x.text > y.text else "+-*":
                full = joined(x, sign, y)
                fits = joined(joined(full, ">=", least), "&&", joined(full, "<=", most))._replace(cost=5)
                if self.width.values.max() <= 32:
                    yield fits
                elif sign == "*":
                    yield joined(joined(self.width, "<=", self._number(32)), "&&", fits)._replace(cost=6)
                else:
                    back, grows = ("-", ">=") if sign == "+" else ("+", "<")
                    test = joined(y, grows, zero)
                    up, down = joined(x, "<=", joined(most, back, y)), joined(x, ">=", joined(least, back, y))
                    values = np.where(test.values, up.values, down.values)
                    yield Quantity(f"{test.text} ? {up.text} : {down.text}", values, 5, full.names, "?")

    def _about_floats(self) -> Iterator[Quantity]:
        numbers = {0.0, 1.0, -1.0, *(x for x in self.literals if isinstance(x, float) and np.isfinite(x))}
        bounds = [Quantity(repr(x), np.full(len(self.width.values), x), 1.0) for x in sorted(numbers)]
        negated = [_applied("-{}", x, -x.values) for x in self.floats]
        yield from _compared(self.floats, _EQUALITY + _ORDER, bounds + self.floats + negated)
        sizes = (_applied("fabs({})", x, np.abs(x.values)) for x in self.floats)
        yield from _compared(sizes, _ORDER, bounds)
        yield from (_applied("isfinite({})", x, np.isfinite(x.values)) for x in self.floats)

    def _about_zeros(self) -> Iterator[Quantity]:
        if self.zeros:
            known = Quantity(_ZEROS.format(self.zeros[0]), self.zeros[1], 1.0)
            inverses = (self._wrapped(_applied("~{}", x, ~x.values)) for x in self.unsigned)
            lengths = [
                _applied("util_last_bit64({})", x, _bit_length(x.values)) for x in (*self.unsigned, *inverses)
            ]
            yield from _compared([known], [">="], lengths + self._shifts)

    def tests(self) -> list[Quantity]:
        with np.errstate(all="ignore"):
            found = [*self._about_counts(), *self._about_unsigned(), *self._about_signed()]
            found += [*self._about_floats(), *self._about_zeros()]
        if not self.width.text.isdigit():
            found += _compared([self.width], ("<=", ">="), (self._number(x, cost=3) for x in (8, 16, 32, 64)))
        return found


def truths(tests: list[Quantity]) -> Truths:
    return np.array([test.values for test in tests], bool)
