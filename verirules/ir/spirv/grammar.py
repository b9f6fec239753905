"""Which words of an instruction are ids, from the table that tools/spirv_grammar.py generates."""

import json
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace

Words = tuple[int, ...]  # one instruction; the first word holds its length and opcode

_TABLE = json.loads(Path(__file__).with_name("grammar.json").read_bytes())
NAMES: dict[int, str] = {int(number): row[0] for number, row in _TABLE["instructions"].items()}
Op = SimpleNamespace(**{name: number for number, name in NAMES.items()})
GLSL: dict[str, int] = _TABLE["glsl"]
ARITHMETIC = frozenset(int(number) for number, row in _TABLE["instructions"].items() if row[2])

_LAYOUTS: dict[int, list[str]] = {
    int(number): row[1].split() for number, row in _TABLE["instructions"].items()
}
_MASKS: dict[str, dict[str, str]] = _TABLE["masks"]
# Where the result id is. At 2, its type comes before it.
RESULT_AT = {opcode: layout.index("result") + 1 for opcode, layout in _LAYOUTS.items() if "result" in layout}
_DEPENDS_ON_VALUES = frozenset(
    opcode for opcode, layout in _LAYOUTS.items() if {"string", *_MASKS}.intersection(layout)
)


def instruction(opcode: int, *operands: int) -> Words:
    return ((len(operands) + 1) << 16 | opcode, *operands)


def results_of(instructions: list[Words]) -> set[int]:
    return {words[place] for words in instructions if (place := RESULT_AT.get(words[0] & 0xFFFF))}


def _walk(opcode: int, words: Words) -> Words | None:
    if opcode not in _LAYOUTS:
        return None
    positions, at, expected = [], 1, _LAYOUTS[opcode][::-1]
    while at < len(words):
        kind = expected.pop() if expected else "unknown"
        if kind.endswith("*"):
            expected.append(kind)
            kind = kind[:-1]
        if kind == "id":
            positions.append(at)
        elif kind == "string" and words[at] >> 24:
            expected.append(kind)
        elif kind in _MASKS:
            for bit in reversed(range(words[at].bit_length())):
                if words[at] >> bit & 1:
                    expected += _MASKS[kind].get(str(1 << bit), "unknown").split()[::-1]
        elif kind == "unknown":
            return None
        at += 1
    return tuple(positions)


@lru_cache(maxsize=4096)
def _by_length(first_word: int) -> Words | None:
    return _walk(first_word & 0xFFFF, (0,) * (first_word >> 16))


def id_positions(words: Words) -> Words | None:
    """The places of the ids that are read, apart from a switch's cases; None if the grammar does not say."""
    opcode = words[0] & 0xFFFF
    if opcode == Op.Load and len(words) == 4:
        return (3,)
    return _walk(opcode, words) if opcode in _DEPENDS_ON_VALUES else _by_length(words[0])
