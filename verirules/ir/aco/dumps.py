"""Finding the ACO programs in a log, and reading one for comparing."""

import re
from collections.abc import Hashable, Iterator
from itertools import pairwise

from ...errors import InputError
from ..comparable import Comparable, Dump, Quote
from ..program import Instruction, NotUnderstoodError
from ..validate import validate
from .listing import is_after_selection, program_spans, read_blocks, refuse_interruption
from .reader import ProgramReader
from .syntax import HEADER, PREDECESSORS
from .transparent import TransparentAcoReader

_CONSTANT_DATA = re.compile(r"\[\d{6}\](?: +[0-9a-f]{8})+")
_NAME = "the program"
_ENDINGS = frozenset({"s_endpgm", "s_setpc_b64", "p_end_with_regs", "p_jump_to_epilog", "p_return"})


def dumps_in(text: str, file: str) -> Iterator[Dump]:
    """The last lines of each are its constant data."""
    lines = text.split("\n")
    for span, following in pairwise([*program_spans(lines), range(len(lines), 0)]):
        is_early = is_after_selection(lines, span)
        if is_early:
            refuse_interruption(lines, span, following.start, file)
        data = [line for line in lines[span.stop : following.start] if _CONSTANT_DATA.fullmatch(line.strip())]
        stage = lines[span.start].partition(":")[2].strip() if HEADER.match(lines[span.start]) else ""
        identity = {"stage": stage, "phase": "before register allocation" if is_early else "late"}
        yield Dump("ACO", file, identity, (*lines[span.start : span.stop], *data), span.start)


def read_dump(dump: Dump) -> Comparable:
    if dump.identity["phase"] == "late":
        raise NotUnderstoodError("it is from register allocation or later, where registers have no model")
    data = tuple(line.strip() for line in dump.lines if _CONSTANT_DATA.fullmatch(line.strip()))
    lines = [""] * dump.start + list(dump.lines[: len(dump.lines) - len(data)])
    texts = read_blocks(lines, range(dump.start, len(lines)), dump.file)
    ProgramReader(texts, dump.file).read(_NAME)  # for its checks
    if _ENDINGS.isdisjoint(statement.op for _, statement in texts[-1].statements):
        # Values whose users were cut off would count as dead, and any change to them would be proved.
        raise InputError(
            f"{dump.file}:{len(lines)}: the program stops before its s_endpgm; "
            "comparing needs whole programs, not excerpts"
        )
    function = TransparentAcoReader(texts).read(_NAME)
    validate(function)

    def place(instruction: Instruction) -> Quote | None:
        origin = instruction.origin
        return Quote(origin.number + 1, " ".join(lines[origin.number].split())) if origin else None

    edges = (" ".join(line.split()) for line in dump.lines if PREDECESSORS.fullmatch(line))
    settings: dict[str, Hashable] = {
        "the blocks and their edges": tuple(zip((text.name for text in texts), edges, strict=True)),
        "the constant data": data,
    }
    return Comparable(settings, {_NAME: function}, frozenset({_NAME}), place)
