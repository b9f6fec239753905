"""The constants that a replacement is likely to need: the pattern's, their folds, and its results' own."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..terms.formats import FORMATS
from ..terms.integers import mask
from .bank import Bank, Leaf, Role, Tree
from .objective import Objective
from .samples import constants_of
from .vocabulary import BOOLEAN, SizedOpcode, SizeKind, Vocabulary


def literal(kind: SizeKind, bits: int, rarity: int, is_float: bool = False) -> Leaf:
    bits &= mask(kind.size)
    return Leaf(Tree(kind, rarity=rarity, bits=bits, is_float=is_float), Role.LITERAL, bits)


def usual(vocabulary: Vocabulary, integers: Sequence[int], numbers: Sequence[float]) -> Iterator[Leaf]:
    """The given constants and the everyday ones, at each size."""
    yield from (literal(BOOLEAN, truth, 3) for truth in (0, 1))
    everyday = [(0.0, 2), (1.0, 3), (-1.0, 4), (-0.0, 5), (2.0, 5), (0.5, 6)]
    for kind in vocabulary.kinds:
        if kind in vocabulary.floats:
            for number, rarity in (*((x, 2) for x in numbers), *everyday):
                yield literal(kind, FORMATS[kind.size].encode(number), rarity, is_float=True)
        if kind.size > 1 and (kind in vocabulary.integers or kind not in vocabulary.floats):
            for value, rarity in (*((x, 2) for x in integers), (0, 2), (1, 3), (-1, 3)):
                yield literal(kind, value, rarity)


def _shown_by_results(objective: Objective, is_float: bool) -> Iterator[Leaf]:
    kind, results = objective.kind, objective.wanted.value
    if not len(results) or kind.size == 1:
        return
    values, counts = np.unique(results, return_counts=True)
    for index in np.argsort(-counts, kind="stable")[:3]:
        if counts[index] * 8 > len(results):
            yield literal(kind, int(values[index]), 3, is_float)
    top = 1 << (kind.size - 1)
    extremes = [values[0], values[-1], (values ^ top).min() ^ top, (values ^ top).max() ^ top]
    if not is_float:
        ones = int(np.bitwise_or.reduce(values))
        extremes += [ones, np.bitwise_and.reduce(values), *objective.slopes()]
        for other in (kind, SizeKind(32)):
            yield from (literal(other, x, 5) for x in ((ones & -ones).bit_length() - 1, ones.bit_count()))
    yield from (literal(kind, int(value), 5, is_float) for value in extremes)


def literals(
    objective: Objective, vocabulary: Vocabulary, operations: Sequence[SizedOpcode], work: int
) -> list[Leaf]:
    """`work` is for folding the pattern's constants with each other."""
    integers, numbers = constants_of(objective.instance)
    given = list(usual(vocabulary, integers, numbers))
    is_float = objective.kind in vocabulary.floats and objective.holds_floats
    found = [*given, *_shown_by_results(objective, is_float)]
    if integers or numbers:
        folded = Bank([leaf._replace(role=Role.FOLDS) for leaf in given], 1, vocabulary.kinds)
        first = len(folded)
        folded.grow(operations, 0, work)
        news = zip(*(x[first:].tolist() for x in (folded.kind, folded.values[0], folded.rarity)), strict=True)
        found += [literal(vocabulary.kinds[kind], bits, rarity + 1) for kind, bits, rarity in news]
    for kind in vocabulary.kinds:
        if kind.size > 1 and kind in vocabulary.integers:
            found += [literal(kind, count, 6 if count < 8 else 9) for count in range(2, 33)]
            found += [literal(kind, value, 7) for value in (0xFF, 0xFFFF, 1 << (kind.size - 1))]
    return found
