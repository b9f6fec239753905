"""Finding earlier rules again among today's, wherever their lines have moved."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from typing import NamedTuple


class Occurrence(NamedTuple):
    content: Hashable
    file: str
    pass_name: str


def _keys(occurrences: Sequence[Occurrence]) -> list[tuple[Hashable, ...]]:
    """For each occurrence, what identifies it, strictest first. Neighbours tell a copy from its original."""
    padded = [None, *occurrences, None]
    return [
        (
            (before, it, after),
            (before, it),
            (it, after),
            it,
            (it.content, it.file),
            (it.content, it.pass_name),
        )
        for before, it, after in zip(padded, occurrences, padded[2:], strict=False)
    ]


def pair(earlier: Sequence[Occurrence], current: Sequence[Occurrence]) -> dict[int, int]:
    """Maps indexes of `current` to indexes of `earlier`, one to one, so that a copy of a rule is new.

    A rule may change its file or its pass, but not both: that puts it in front of other shaders.
    """
    pairs: dict[int, int] = {}
    for old_keys, new_keys in zip(
        zip(*_keys(earlier), strict=True), zip(*_keys(current), strict=True), strict=False
    ):
        taken = set(pairs.values())
        free: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, key in enumerate(old_keys):
            if index not in taken:
                free[key].append(index)
        for index, key in enumerate(new_keys):
            if index not in pairs and free.get(key):
                pairs[index] = free[key].popleft()
    return pairs
