"""Cutting a log into ACO programs, and each program into blocks of statements."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...errors import InputError
from .syntax import HEADER, LABEL, PREDECESSORS, AcoStatement, parse_statement

_LATER_STAGE = re.compile(r"\s*After (?!Instruction Selection)[\w ]+:")
_ALLOCATED = re.compile(r"%\d+:[sv]\[")
_UNALLOCATED = re.compile(r"\b[sv]\d+: (?:\([\w-]+\))*%\d+[ ,]")
_STATEMENT = re.compile(r"\s*(?:l?[sv]\d+b?:|//|[psv]_\w+(?:\s|$)|(?:exp|[a-z]+_\w+) .*%\d)")
_REMAINDER = re.compile(r"\b[sv]\d+: %\d|%\d+:scc|p_logical_end")


@dataclass
class BlockText:
    name: int
    line: int  # the index of its label
    body: int  # and of the line after its predecessors
    logical_predecessors: list[int]
    linear_predecessors: list[int]
    statements: list[tuple[int, AcoStatement]] = field(default_factory=list)  # each with its line's index


def program_spans(lines: list[str]) -> Iterator[range]:
    """Each program's lines. It ends at the first line that cannot be part of it."""
    number = 0
    while number < len(lines):
        start, number = number, number + 1
        if HEADER.match(lines[start]) or _opens_block(lines, start):
            end = number
            while number < len(lines) and _continues(lines, number):
                number += 1
                end = number if lines[number - 1].strip() else end
            yield range(start, end)


def _next_text(lines: list[str], number: int) -> int:
    """The first line after this one that is not blank; or the last line."""
    return next((at for at in range(number + 1, len(lines)) if lines[at].strip()), len(lines) - 1)


def _opens_block(lines: list[str], number: int) -> bool:
    return bool(LABEL.fullmatch(lines[number]) and PREDECESSORS.fullmatch(lines[_next_text(lines, number)]))


def _continues(lines: list[str], number: int) -> bool:
    line = lines[number]
    if HEADER.match(line) or _LATER_STAGE.match(line):
        return False
    if line.strip() == "BB0":  # a second program, unless this one has only its header so far
        return bool(HEADER.match(_previous_text(lines, number)))
    return line[:1] in ("", " ", "\t") or any(x.match(line) for x in (LABEL, PREDECESSORS, _STATEMENT))


def refuse_interruption(lines: list[str], span: range, next_start: int, file: str) -> None:
    """Statements after a stray line would be carried through, and might read what was removed above it."""
    if any(_REMAINDER.search(lines[number]) for number in range(span.stop, next_start)):
        stray = _next_text(lines, span.stop - 1)
        raise InputError(f"{file}:{stray + 1}: this line is not ACO text, but the program goes on after it")


def _previous_text(lines: list[str], number: int) -> str:
    return next((lines[at] for at in range(number - 1, -1, -1) if lines[at].strip()), "")


def is_after_selection(lines: list[str], span: range) -> bool:
    """Whether the program was printed before the optimizer, going by its title or else by its registers."""
    if _LATER_STAGE.match(_previous_text(lines, span.start)):
        return False
    body = [lines[number] for number in span if "p_startpgm" not in lines[number]]
    return any(map(_UNALLOCATED.search, body)) or not any(map(_ALLOCATED.search, body))


def read_blocks(lines: list[str], span: range, file: str) -> list[BlockText]:
    blocks: list[BlockText] = []
    numbers = (number for number in span if lines[number].strip() and not HEADER.match(lines[number]))
    for number in numbers:
        try:
            if label := LABEL.fullmatch(lines[number]):
                following = next(numbers, number)
                if not (edges := PREDECESSORS.fullmatch(lines[following])):
                    raise ValueError("the label is not followed by its /* logical preds: ... */ line")
                logical, linear = ([*map(int, re.findall(r"BB(\d{1,9})", x))] for x in edges.groups())
                blocks.append(BlockText(int(label[1]), number, following + 1, logical, linear))
            elif not blocks:
                raise ValueError("expected the label BB0")
            else:
                blocks[-1].statements.append((number, parse_statement(lines[number])))
        except ValueError as error:
            raise InputError(f"{file}:{number + 1}: {error}") from None
    if not blocks:
        raise InputError(f"{file}:{span.start + 1}: this shader has no blocks; the dump is cut short")
    return blocks
