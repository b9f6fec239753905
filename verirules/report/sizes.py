"""Sizes and modes in words."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from ..opcodes.context import MODES
from ..prove.results import InstanceResult

_MAX_LISTED_SIZINGS = 4
_MAX_DECIDING_SIZES = 2
_RESULT, _INNER = "result", "inner"
_IN_WORDS = {_RESULT: "the result", _INNER: "an inner value"}

Sizes = tuple[int, ...]  # an instance's `class_sizes`


class _Naming(NamedTuple):
    names: dict[Sizes, str]  # a number if one size says it all, else the sizes with their owners
    owner: str | None = None  # whose size the numbers are, if not that of inputs and result alike

    def of(self, instances: Iterable[InstanceResult]) -> list[str]:
        return list(dict.fromkeys(self.names[tuple(instance.class_sizes)] for instance in instances))

    def listed(self, names: list[str], unit: bool = True) -> str:
        if not all(name.isdigit() for name in names):
            more = len(names) - _MAX_LISTED_SIZINGS
            return ", ".join(names[:_MAX_LISTED_SIZINGS]) + (f" and {more} more sizings" if more > 0 else "")
        words = ", ".join(sorted(names, key=int))
        if unit:
            words += " bit" if names == ["1"] else " bits"
        return f"{words} of {_IN_WORDS.get(self.owner, self.owner)}" if unit and self.owner else words


def _fixed_naming(instance: InstanceResult) -> _Naming:
    key = tuple(instance.class_sizes)
    owners = {size: name for name, size in reversed(instance.sizes.items()) if size > 1}
    if len(owners) > 1:
        owners.pop(32, None)  # beside another size, it is that of a count, an exponent or an index
    if len(owners) > 1:
        return _Naming({key: " ".join(sorted(f"{name}@{size}" for size, name in owners.items()))})
    size = next(iter(owners), instance.result_size)
    return _Naming({key: str(size)}, None if instance.result_size in (1, size) else owners[size])


def _varying(instances: Sequence[InstanceResult]) -> list[int]:
    """Positions in `class_sizes`."""
    columns = zip(*(instance.class_sizes for instance in instances), strict=True)
    return [at for at, sizes in enumerate(columns) if len(set(sizes)) > 1]


def _owner(instances: Sequence[InstanceResult], at: int) -> str:
    for name in instances[0].sizes:
        if all(x.sizes[name] == x.class_sizes[at] for x in instances):
            return name
    return _RESULT if all(x.result_size == x.class_sizes[at] for x in instances) else _INNER


def _naming(instances: Sequence[InstanceResult], positions: Sequence[int]) -> _Naming:
    if not positions:
        return _fixed_naming(instances[0])
    keys = [tuple(instance.class_sizes) for instance in instances]
    owners = {at: _owner(instances, at) for at in positions}
    if len(positions) > 1:
        return _Naming({key: " ".join(f"{owners[at]}@{key[at]}" for at in positions) for key in keys})
    (at,) = positions
    is_plain = len(_varying(instances)) == 1 and owners[at] not in _IN_WORDS
    is_plain &= all(x.result_size in (1, x.class_sizes[at]) for x in instances)
    return _Naming({key: str(key[at]) for key in keys}, None if is_plain else owners[at])


def sizing_names(instances: Sequence[InstanceResult]) -> dict[Sizes, str]:
    """A short name that tells each sizing from the others."""
    return _naming(instances, _varying(instances)).names if instances else {}


def sizing_words(instances: Sequence[InstanceResult], one: InstanceResult) -> str:
    naming = _naming(instances, _varying(instances))
    return naming.listed(naming.of([one]))


def _deciding(instances: Sequence[InstanceResult]) -> Sequence[int]:
    """The fewest sizes that tell an instance's verdict, given its mode."""
    varying = _varying(instances)
    for count in range(_MAX_DECIDING_SIZES + 1) if len(varying) > 1 else ():
        for some in combinations(varying, count):
            outcomes = {((x.mode, *(x.class_sizes[at] for at in some)), x.verdict) for x in instances}
            if len(outcomes) == len(dict(outcomes)):
                return some
    return varying


def extent(instances: Sequence[InstanceResult], verdict: str, word: str) -> str:
    """Such as "wrong at 64 bits; proved at 8, 16, 32"."""
    deciding = _deciding(instances)
    naming = _naming(instances, deciding or _varying(instances))
    size_matters = bool(deciding) or not _varying(instances)
    modes = [mode for mode in MODES if any(instance.mode == mode for instance in instances)]
    groups: dict[str, list[str]] = {}
    for mode in modes:
        if found := naming.of(x for x in instances if (x.mode, x.verdict) == (mode, verdict)):
            groups.setdefault(naming.listed(found) if size_matters else "every size", []).append(mode)
    places = [
        f"at {sizes}" + ("" if listed == list(MODES) or modes == ["ieee"] else f" in {', '.join(listed)}")
        for sizes, listed in groups.items()
    ]
    parts = [f"{word} {' and '.join(places)}"]
    open_sizes = naming.of(x for x in instances if x.verdict != "proved")
    if proved := [name for name in naming.of(instances) if name not in open_sizes]:
        parts.append(f"proved at {naming.listed(proved, unit=False)}")
    if clean := [m for m in modes if all(x.verdict == "proved" for x in instances if x.mode == m)]:
        parts.append(f"proved in {', '.join(clean)}")
    return "; ".join(parts)
