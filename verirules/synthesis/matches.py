"""Finding the expressions over a bank that give the wanted values.

Each operation is tried on the likeliest operands, one row at a time. Some are also worked backward from the
result, which reaches every entry of the bank and constants that nobody listed.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..terms.float_values import Bits, decode, encode
from ..terms.integers import mask
from .bank import Bank, Indices, Tree, fingerprints
from .objective import Wanted
from .vocabulary import BOOLEAN, SizedOpcode, SizeKind

_EACH = 6  # matches that are kept for one operation
_SOLVED_RARITY = 6
Source = tuple[Bits, Indices]  # values by row and entry, and the entry for each candidate


def survivors(operation: SizedOpcode, sources: Sequence[Source], wanted: Wanted) -> Indices:
    """The candidates that are right on every row. Most drop out on the first."""
    rows, alive = len(wanted.value), np.arange(len(sources[0][1]))
    start = 0
    while start < rows and len(alive):
        end = min(rows, start + max(1, start // 2, 2000 // len(alive)))
        operands = [x[start:end].take(at[alive] if start else at, axis=1) for x, at in sources]
        alive = alive[wanted.at(slice(start, end)).accepts(operation(*operands)).all(axis=0)]
        start = end
    return alive


def _quotient(size: int, values: Bits, want: Bits) -> Bits:
    """A factor that gives the result from the value, on the row where the value has fewest low zeros."""
    row = ((values & -values) - np.uint64(1)).argmin(axis=0)
    value = values[row, np.arange(values.shape[1])]
    zeros = np.bitwise_count((value & -value) - np.uint64(1)).astype(np.uint64) & np.uint64(63)
    inverse = odd = value >> zeros
    for _ in range(5):  # Newton's method doubles the number of right bits
        inverse = inverse * (np.uint64(2) - odd * inverse)
    factor: Bits = (want[row] >> zeros) * inverse & (np.uint64(mask(size)) >> zeros)
    return factor


def _undone(undo: Callable[..., Any], size: int, values: Bits, want: Bits) -> Bits:
    """For a float operation, on the row where the value is nearest to one."""
    with np.errstate(all="ignore"):
        numbers = decode(values, size)
        row = np.nan_to_num(np.abs(np.log2(np.abs(numbers))), nan=np.inf).argmin(axis=0)
        return encode(undo(decode(want, size)[row], numbers[row, np.arange(values.shape[1])]), size)


def _bound(flip: bool, truth: int, pick: Callable[..., Any], size: int, values: Bits, want: Bits) -> Bits:
    """The least or greatest value on the rows where a comparison has this truth."""
    top = np.uint64(1 << (size - 1) if flip else 0)
    on_rows = values[want == truth] if (want == truth).any() else values
    bound: Bits = pick(on_rows ^ top, axis=0) ^ top
    return bound


# For an operation on a value and a constant: the constant's place, and a guess at it for each value.
_SOLVERS: dict[str, list[tuple[int, Callable[[int, Bits, Bits], Bits]]]] = {
    "iadd": [(1, lambda size, values, want: want[0] - values[0])],
    "isub": [(0, lambda size, values, want: want[0] + values[0])],
    "ixor": [(1, lambda size, values, want: want[0] ^ values[0])],
    "imul": [(1, _quotient)],
    "fadd": [(1, partial(_undone, np.subtract))],
    "fmul": [(1, partial(_undone, np.divide))],
    **dict.fromkeys(("ieq", "feq"), [(1, partial(_bound, False, 1, np.min))]),  # noqa: RUF024
    **dict.fromkeys(("ine", "fneu"), [(1, partial(_bound, False, 0, np.min))]),  # noqa: RUF024
    **{
        name: [(1, partial(_bound, flip, is_ge, np.min)), (0, partial(_bound, flip, is_ge, np.max))]
        for name, flip, is_ge in (("ult", False, 0), ("ilt", True, 0), ("uge", False, 1), ("ige", True, 1))
    },
}


class Matcher:
    def __init__(self, bank: Bank, kind: SizeKind, wanted: Wanted, limit: int, breadth: int) -> None:
        """`breadth` limits each list of entries that is paired with another."""
        self._bank, self._kind, self._wanted, self._limit, self._breadth = bank, kind, wanted, limit, breadth

    def entries(self) -> list[Tree]:
        found = self._bank.of_kind(self._kind, self._limit)
        right = self._wanted.accepts(self._bank.values[:, found]).all(axis=0)
        return [self._bank.tree(entry) for entry in found[right][: 2 * _EACH].tolist()]

    def _best(self, operation: SizedOpcode, operands: Sequence[Indices], most: int = _EACH) -> list[Tree]:
        bank = self._bank
        right = survivors(operation, [(bank.values, x) for x in operands], self._wanted)
        if not len(right):
            return []
        rank = sum((bank.cost[x[right]] << 8) + bank.rarity[x[right]] for x in operands)
        best = right[np.argsort(rank, kind="stable")[:most]]
        return [bank.applied(operation, [int(x[index]) for x in operands]) for index in best]

    def forward(self, operations: Sequence[SizedOpcode], work: int, most: int = _EACH) -> Iterator[Tree]:
        own = [operation for operation in operations if operation.output == self._kind]
        for operation, tuples in self._bank.combinations(own, self._limit, work):
            yield from self._best(operation, tuples.operands, most)

    def _with_constant(self, operation: SizedOpcode, entries: Indices) -> Iterator[Tree]:
        values, kind = self._bank.values[:, entries], operation.inputs[0]
        everyone = np.arange(len(entries))
        for place, solve in _SOLVERS[operation.name]:
            constants = solve(kind.size, values, self._wanted.value) & mask(kind.size)
            sources = [(values, everyone)]
            sources.insert(place, (np.broadcast_to(constants, values.shape), everyone))
            for index in survivors(operation, sources, self._wanted)[:_EACH]:
                operands = [self._bank.tree(int(entries[index]))]
                operands.insert(place, Tree(kind, rarity=_SOLVED_RARITY, bits=int(constants[index])))
                yield Tree.of(operation, *operands)

    def _halves(self, operation: SizedOpcode, entries: Indices) -> list[Tree]:
        """Looks up what each entry lacks of the result."""
        values, want, kept = self._bank.values[:, entries], self._wanted.value[:, None], self._wanted.mask
        lacking = want ^ values if operation.name == "ixor" else want - values
        hashes = fingerprints((-values if operation.name == "isub" else values) & kept[:, None])
        order, needed = np.argsort(hashes, kind="stable"), fingerprints(lacking & kept[:, None])
        other = order[np.searchsorted(hashes[order], needed) % len(order)]
        found = hashes[other] == needed
        return self._affordable(operation, [entries[found], entries[other[found]]])

    def _affordable(self, operation: SizedOpcode, operands: list[Indices]) -> list[Tree]:
        fits = sum(self._bank.cost[x] for x in operands) + operation.cost <= self._limit
        return self._best(operation, [x[fits] for x in operands])

    def _covers(self, operation: SizedOpcode, entries: Indices) -> list[Tree]:
        """An operand of `iand` has all the result's ones, and one of `ior` all its zeros."""
        values, want = self._bank.values[:, entries], self._wanted.value[:, None]
        stray = (values ^ want) & (want if operation.name == "iand" else ~want) & self._wanted.mask[:, None]
        fitting = entries[~stray.any(axis=0)][: self._breadth]
        first, second = np.triu_indices(len(fitting), 1)
        return self._affordable(operation, [fitting[first], fitting[second]])

    def _selects(self, operation: SizedOpcode, entries: Indices) -> list[Tree]:
        """Each arm must be right on the rows that take it."""
        bank, rows = self._bank, len(self._wanted.value)
        places = np.arange(rows, dtype=np.uint64)[:, None]
        right = (self._wanted.accepts(bank.values[:, entries]).astype(np.uint64) << places).sum(axis=0)
        distinct = np.sort(np.unique(right, return_index=True)[1])
        distinct = distinct[right[distinct] != 0]
        by_rows = np.argsort(-np.bitwise_count(right[distinct]).astype(np.intp), kind="stable")
        arms = np.union1d(distinct[: self._breadth // 2], distinct[by_rows[: self._breadth // 2]])
        tests = bank.of_kind(BOOLEAN, self._limit - operation.cost)[: 8 * self._breadth]
        if not len(arms):
            return []
        taken = (bank.values[:, tests] << places).sum(axis=0)[:, None]
        yes, no = taken & ~right[arms] == 0, ~taken & mask(rows) & ~right[arms] == 0
        both = yes.any(axis=1) & no.any(axis=1)
        picked = [entries[arms[side[both].argmax(axis=1)]] for side in (yes, no)]
        return self._affordable(operation, [tests[both], *picked])

    def backward(self, operations: Sequence[SizedOpcode]) -> Iterator[Tree]:
        for operation in operations:
            if operation.output != self._kind or operation.only_folds or operation.cost > self._limit:
                continue
            name, kind = operation.name, operation.inputs[-1]
            if name not in _SOLVERS and name not in ("iand", "ior", "bcsel"):
                continue
            entries = self._bank.of_kind(kind, self._limit - operation.cost)
            varying = entries[self._bank.role[entries] > 0]
            if not len(varying):
                continue
            if name in _SOLVERS and kind != BOOLEAN:
                yield from self._with_constant(operation, varying)
            if name in ("iadd", "isub", "ixor"):
                yield from self._halves(operation, varying)
            elif name in ("iand", "ior"):
                yield from self._covers(operation, varying)
            elif name == "bcsel":
                yield from self._selects(operation, entries)
