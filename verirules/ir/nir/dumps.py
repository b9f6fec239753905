"""Finding the dumps in NIR text, and reading one for comparing."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import pairwise

from ...errors import InputError
from ..comparable import Comparable, Dump, Quote
from ..program import Function, Instruction, NotUnderstoodError
from ..validate import validate
from .dialect import Dialect, prefix_of
from .header import fields_in, variables_in
from .margins import split_margins
from .syntax import ANY_INSTRUCTION, IMPL, SHADER
from .transparent import Surroundings, TransparentNirReader

_PASS = re.compile(r"([A-Za-z_][\w:]*\w)(?: \(finished\))?")
_PROGRESS = re.compile(r"\w+_lowered: true")
_WORKGROUP_SIZE = re.compile(r"([1-9]\d{0,3}), ([1-9]\d{0,3}), ([1-9]\d{0,3})")
_ENTRY_POINT = re.compile(r"decl_function (\S+) .*\((?:entrypoint|exported)\)")
_SIZED_KERNEL = re.compile(r"decl_function (\S+) .*\((\d+x\d+x\d+)\)")
_PREAMBLE = re.compile(r"preamble (\S+)")
_INDIRECT_CALL = re.compile(r"call \S+ \(indirect ")


def _end_of_code(lines: list[str], start: int, limit: int) -> int:
    """Where the log goes on. That is after the last function, unless it is cut short."""
    depth, end, has_loose_code = 0, limit, False
    for number in range(start, limit):
        text = lines[number].strip()
        if depth or IMPL.match(text):
            depth += text.endswith("{") - text.startswith("}")
            end = limit if depth else number + 1
        elif text == "}" and has_loose_code:
            end = number + 1
        elif ANY_INSTRUCTION.match(text):
            has_loose_code = True
    return end


def _pass_in(lines: list[str]) -> str | None:
    """A pass is named as it starts, and again at its end if it ran others. Other lines may come between."""
    names = [found[1] for line in lines if (found := _PASS.fullmatch(line.strip()))]
    return next((name for name in reversed(names) if "_" in name), names[-1] if names else None)


def dumps_in(text: str, file: str) -> Iterator[Dump]:
    _, lines = split_margins(text.split("\n"))
    starts = [number for number, line in enumerate(lines) if "shader: " in line and SHADER.search(line)]
    end = 0
    if not starts or any(IMPL.match(line.strip()) for line in lines[: starts[0]]):
        starts.insert(0, 0)
    for start, limit in pairwise([*starts, len(lines)]):
        made_by, end = _pass_in(lines[end:start]), _end_of_code(lines, start, limit)
        own = lines[start:end]
        if header := SHADER.search(own[0]):
            own[0] = own[0][header.start() :]  # another message may have begun the line
        identity, _ = fields_in(line.strip() for line in own)
        yield Dump("NIR", file, identity, tuple(own), start, made_by)


def starts_afresh(earlier: Dump, later: Dump) -> bool:
    """Whether the source is being compiled once more: what passes had noted in the header is gone."""
    marks = [
        {found[0] for line in dump.lines if (found := _PROGRESS.match(line))} for dump in (earlier, later)
    ]
    return not marks[0] <= marks[1]


def ends_in_header(dump: Dump) -> bool:
    return not any(IMPL.match(line.strip()) for line in dump.lines)


def _surroundings(texts: list[str], is_alone: bool) -> Surroundings:
    identity, settings = fields_in(texts)
    extent = _WORKGROUP_SIZE.fullmatch(str(settings.get("workgroup_size") or settings.get("workgroup-size")))
    subgroup = re.fullmatch(r"[0-9]{1,3}", str(settings.get("max_subgroup_size")))
    return Surroundings(
        variables_in(texts),
        workgroup_size=tuple(map(int, extent.groups())) if extent else None,
        max_subgroup_size=int(subgroup[0]) if subgroup else None,
        is_alone=is_alone,
        stage=identity.get("shader", "").removeprefix("MESA_SHADER_"),
        has_pointer_arithmetic=any("deref_ptr_as_array" in text for text in texts),
    )


def _settings(texts: list[str], around: Surroundings) -> dict[str, Hashable]:
    _, settings = fields_in(texts)
    pointed_at = any(" = &" in variable.line for variable in around.variables.values())
    settings["variables with initializers"] = frozenset(
        variable.key
        for variable in around.variables.values()
        if pointed_at or ("shader_out " in variable.line and " = " in variable.line)
    )
    settings["preambles"] = tuple(_names(_PREAMBLE, texts))
    for kernel in filter(None, map(_SIZED_KERNEL.fullmatch, texts)):
        settings[f"the workgroup size of {kernel[1]}"] = kernel[2]
    return settings


def _names(pattern: re.Pattern[str], texts: list[str]) -> list[str]:
    return [found[1] for found in map(pattern.match, texts) if found]


def read_dump(dump: Dump, dialect: Dialect) -> Comparable:
    """Raises NotUnderstoodError if something in it could not be made plain."""
    texts = [line.strip() for line in dump.lines]
    lines, limit = dict(enumerate(texts, dump.start)), dump.start + len(texts)
    openings = [(at, found[1]) for at, text in lines.items() if (found := IMPL.match(text))]
    if not openings:
        raise InputError(f"{dump.location}: no impl here; comparing needs whole functions, not excerpts")
    if len({name for _, name in openings}) < len(openings):
        raise NotUnderstoodError("two of its functions have one name")
    around = _surroundings(texts, is_alone=len(openings) == 1)
    dialect = replace(dialect, prefix=prefix_of("\n".join(texts)))

    def place(instruction: Instruction) -> Quote | None:
        origin = instruction.origin
        return origin and Quote(origin.number + 1, " ".join(lines[origin.number].split()))

    def locate(instruction: Instruction) -> str:
        return f"{dump.file}:{instruction.origin.number + 1}" if instruction.origin else dump.file

    def refuse_code(outside: range) -> None:
        for at in outside:
            if ANY_INSTRUCTION.match(lines[at]):
                raise InputError(f"{dump.file}:{at + 1}: this instruction is outside any impl")

    refuse_code(range(dump.start, openings[0][0]))
    functions: dict[str, Function] = {}
    callees = set(_names(_PREAMBLE, texts))
    for (number, name), (following, _) in pairwise([*openings, (limit, "")]):
        reader = TransparentNirReader(lines, dump.file, dialect, around, frozenset())
        function, end = reader.read(name, number + 1, limit)
        validate(function, locate)
        refuse_code(range(end, following))
        if promoted := reader.promotable():
            reader = TransparentNirReader(lines, dump.file, dialect, around, promoted)
            function, _ = reader.read(name, number + 1, limit)
        reader.finish(function)
        functions[name] = function
        callees |= reader.callees
    entries = frozenset(_names(_ENTRY_POINT, texts)) or frozenset(functions.keys() - callees)
    if missing := entries - functions.keys():
        raise InputError(f"{dump.location}: the entry point {min(missing)} has no impl")
    if any(map(_INDIRECT_CALL.match, texts)):
        callees |= functions.keys()
    return Comparable(_settings(texts, around), functions, entries, place, frozenset(callees))
