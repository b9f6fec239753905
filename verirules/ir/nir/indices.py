"""The indices of an intrinsic, such as its base and its write mask."""

import re
from collections.abc import Sequence

from ..program import Instruction, NotUnderstoodError
from .instructions import swizzle_of
from .intrinsics import hints_of

NUMBER = re.compile(r"-?[0-9]{1,10}")
_BARE_INDICES = re.compile(r"\) \(([-\d, ]+)\) /\*")
_EXPLAINED_INDEX = re.compile(r"/\* (\w+=[^*]*) \*/")
_WRITTEN_LANES = re.compile(r"[a-pw-z]*")

Indices = dict[str, str]


def with_named_indices(text: str) -> str:
    """Older releases print an intrinsic's indices as bare numbers, and then explain each in a comment."""
    numbers = _BARE_INDICES.search(text)
    named = _EXPLAINED_INDEX.findall(text) if numbers else []
    if numbers and len(named) == len(numbers[1].split(", ")):
        return f"{text[: numbers.start()]}) ({', '.join(named)})"
    return text


def indices_in(name: str, text: str) -> Indices | None:
    """Those that are no hints. None if they cannot be told apart. In `text`, each operand is a `%`."""
    listed = re.sub(r"^ \((?:%(?:, %)*)?\)", "", text).strip().removeprefix("(").removesuffix(")")
    pairs = [index.partition("=") for index in listed.split(", ") if index]
    if len({index for index, _, _ in pairs if not NUMBER.fullmatch(index)}) < len(pairs):
        return None
    return {index: value for index, _, value in pairs if index not in hints_of(name)}


def written_lanes(indices: Indices, value: Instruction) -> Sequence[int]:
    letters = indices.get("wrmask")
    if letters is None:
        return range(value.lanes)
    if not _WRITTEN_LANES.fullmatch(letters) or any(x >= value.lanes for x in swizzle_of(letters)):
        raise NotUnderstoodError(f"the write mask '{letters[:20]}' does not fit its value")
    return swizzle_of(letters)
