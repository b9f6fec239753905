"""What a log, a mail or a pager puts before each line of a dump, such as `MESA: info: ` or a time."""

import re

from .syntax import ANY_INSTRUCTION, IMPL

_LONGEST_MARGIN = 200
_MOST_KINDS = 8


def _pattern_of(margin: str) -> str:
    """Numbers in it differ from line to line, and with them the padding."""
    return r"\s*+".join(
        r"\d++" if part.isdigit() else re.escape(part) for part in re.findall(r"\d+|[^\d\s]+", margin)
    )


def _samples(lines: list[str]) -> list[str]:
    """The margins of the lines that open a function, or else that of the first instruction."""
    found = [line[: match.start()] for line in lines if "impl " in line and (match := IMPL.search(line))]
    if found:
        return found
    first = next(filter(None, map(ANY_INSTRUCTION.search, lines)), None)
    return [first.string[: first.start()]] if first else []


def split_margins(lines: list[str]) -> tuple[list[str], list[str]]:
    """Each line's margin, and the rest of it."""
    samples = (margin for margin in _samples(lines) if margin.strip() and len(margin) <= _LONGEST_MARGIN)
    kinds = sorted(list(dict.fromkeys(map(_pattern_of, samples)))[:_MOST_KINDS], key=len, reverse=True)
    if not kinds:
        return [""] * len(lines), lines
    pattern = re.compile(rf"\s*+(?:{'|'.join(kinds)}) ?")
    margins = [match[0] if (match := pattern.match(line)) else "" for line in lines]
    return margins, [line[len(margin) :] for margin, line in zip(margins, lines, strict=True)]
