"""Conjunctions of a few tests that reject every bad point and keep as many good ones as they can."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...terms.float_values import Bits

Truths = NDArray[np.bool_]
_BEAM = 24


class Tests(NamedTuple):
    passes: Truths  # a row for each test, a column for each point
    worth: NDArray[np.float64]  # below 1: the factor by which using a test devalues what it keeps
    groups: NDArray[np.int64]  # two tests of one group cannot be combined


class _Partial(NamedTuple):
    chosen: tuple[int, ...]
    good: Bits  # the points that are left, one bit each
    bad: Bits
    worth: float


def any_in_rows(table: Truths) -> Truths:
    return np.asarray(table.any(axis=1))


def _packed(rows: Truths) -> Bits:
    padded = np.pad(rows, [(0, 0), (0, -rows.shape[1] % 64)])
    return np.ascontiguousarray(np.packbits(padded, axis=1)).view(np.uint64)


def _counts(rows: Bits) -> NDArray[np.int64]:
    counts: NDArray[np.int64] = np.bitwise_count(rows).sum(axis=-1, dtype=np.int64)
    return counts


def _best(merit: NDArray[np.float64], count: int) -> list[int]:
    return [int(index) for index in np.argsort(-merit, kind="stable")[:count] if merit[index] > 0]


def _distinct(tests: Tests, useful: Truths) -> NDArray[np.int64]:
    """Of the tests that no point tells apart, the worthiest. A group of its own counts as no group."""
    is_shared = np.bincount(tests.groups)[tests.groups] > 1
    rows = _packed(tests.passes)
    first: dict[tuple[bytes, int], int] = {}
    for index in np.argsort(-tests.worth, kind="stable"):
        if useful[index]:
            first.setdefault((rows[index].tobytes(), tests.groups[index] if is_shared[index] else -1), index)
    return np.array(list(first.values()), np.int64)


def conjunctions(tests: Tests, good: Truths, bad: Truths, depth: int) -> list[tuple[int, ...]]:
    """Each as the numbers of its tests, none of which it could do without. The most valuable comes first."""
    useful = any_in_rows(tests.passes[:, good]) & any_in_rows(~tests.passes[:, bad])
    if not useful.any():
        return []
    number = _distinct(tests, useful)
    keeps, lets_in = _packed(tests.passes[number][:, good]), _packed(tests.passes[number][:, bad])
    worth, groups, bad_count = tests.worth[number], tests.groups[number], int(bad.sum())

    def is_needed(index: int, chosen: tuple[int, ...]) -> bool:
        others = [other for other in chosen if other != index]
        return not others or bool(np.bitwise_and.reduce(lets_in[others]).any())

    found: dict[tuple[int, ...], float] = {}
    beam = [_Partial((), _packed(good[None, good])[0], _packed(bad[None, bad])[0], 1.0)]
    for _ in range(depth):
        offers: dict[tuple[int, ...], tuple[tuple[float, float], _Partial]] = {}
        for part in beam:
            kept, left = _counts(keeps & part.good), _counts(lets_in & part.bad)
            is_progress = (left < _counts(part.bad)) & ~np.isin(groups, groups[[*part.chosen]])
            value = kept * worth * part.worth * is_progress
            for index in _best(value * (left == 0), _BEAM // 2):
                chosen = tuple(sorted((*part.chosen, index)))
                if all(is_needed(other, chosen) for other in chosen):
                    found[chosen] = value[index]
            # Two ways to weigh the good points that are kept against the bad ones that are gone.
            gain = np.log((bad_count + 1) / (left + 1)) * (left > 0)
            mild, bold = value * gain, value * gain**3
            for index in {*_best(mild, _BEAM), *_best(bold, _BEAM)}:
                chosen = tuple(sorted((*part.chosen, index)))
                longer = _Partial(
                    chosen, keeps[index] & part.good, lets_in[index] & part.bad, part.worth * worth[index]
                )
                offers[chosen] = (mild[index], bold[index]), longer
        ranked = (sorted(offers, key=lambda key: (-offers[key][0][way], key))[:_BEAM] for way in (0, 1))
        beam = [offers[key][1] for key in dict.fromkeys(key for keys in ranked for key in keys)]
    best_first = sorted(found, key=lambda chosen: (-found[chosen], chosen))
    return [tuple(sorted(int(number[index]) for index in chosen)) for chosen in best_first]
