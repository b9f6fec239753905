"""What numbers name and which words are ids, from the table that tools/spirv_grammar.py generates."""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace

Words = tuple[int, ...]  # one instruction; the first word holds its length and opcode

_TABLE = json.loads(Path(__file__).with_name("grammar.json").read_bytes())


def _named(section: str) -> dict[int, str]:
    return {int(number): name for number, name in _TABLE[section].items()}


CAPABILITIES, EXECUTION_MODES, DECORATIONS = map(_named, ("capabilities", "execution modes", "decorations"))
Decoration = SimpleNamespace(**{name: number for number, name in DECORATIONS.items()})
NAMES: dict[int, str] = {int(number): row[0] for number, row in _TABLE["instructions"].items()}
Op = SimpleNamespace(**{name: number for number, name in NAMES.items()})
GLSL_SET = "GLSL.std.450"
GLSL: dict[str, int] = _TABLE["glsl"]
ARITHMETIC = frozenset(int(number) for number, row in _TABLE["instructions"].items() if row[2])

_LAYOUTS: dict[int, list[str]] = {
    int(number): row[1].split() for number, row in _TABLE["instructions"].items()
}
_MASKS: dict[str, dict[str, str]] = _TABLE["masks"]
# Where the result id is. At 2, its type comes before it.
RESULT_AT = {opcode: layout.index("result") + 1 for opcode, layout in _LAYOUTS.items() if "result" in layout}
_DEPEND_ON_VALUES = frozenset({"string", *_MASKS})
_SETS_OF_IDS = (GLSL_SET, "NonSemantic.", "SPV_AMD_")  # all of their operands are ids
EXTENDED = frozenset({Op.ExtInst, Op.ExtInstWithForwardRefsKHR})


def instruction(opcode: int, *operands: int) -> Words:
    return ((len(operands) + 1) << 16 | opcode, *operands)


def results_of(instructions: list[Words]) -> set[int]:
    return {words[place] for words in instructions if (place := RESULT_AT.get(words[0] & 0xFFFF))}


def with_implied(capabilities: Iterable[str]) -> set[str]:
    """Declaring a capability also declares those that it depends on."""
    found, waiting = set(), list(capabilities)
    while waiting:
        capability = waiting.pop()
        found.add(capability)
        waiting += _TABLE["implied capabilities"].get(capability, ())
    return found


def _walk(layout: list[str], words: Words) -> Words | None:
    positions, at, expected = [], 1, layout[::-1]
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
def positions_by_length(first_word: int) -> Words | None:
    """The places of the ids, if the opcode and the length are enough to tell."""
    opcode, length = first_word & 0xFFFF, first_word >> 16
    if opcode not in _LAYOUTS or opcode in EXTENDED:
        return None
    layout = _LAYOUTS[opcode][: length - 1]
    return None if _DEPEND_ON_VALUES.intersection(layout) else _walk(layout, (0,) * length)


def _of_extended(words: Words, imported: str) -> Words | None:
    if imported.startswith(_SETS_OF_IDS):
        return (3, *range(5, len(words)))
    layout = _TABLE["sets"].get(imported, {}).get(str(words[4]))
    return None if layout is None else _walk(["type", "result", "id", "literal", *layout.split()], words)


def id_positions(words: Words, imports: dict[int, str]) -> Words | None:
    """The places of the ids that are read, apart from a switch's cases; None if the grammar does not say."""
    opcode = words[0] & 0xFFFF
    if opcode not in _LAYOUTS:
        return None
    return _of_extended(words, imports[words[3]]) if opcode in EXTENDED else _walk(_LAYOUTS[opcode], words)
