"""A dump: any number of shaders, with log lines around them; or an excerpt of one."""

import re
from collections.abc import Iterator
from itertools import count, pairwise
from typing import NamedTuple

from ...errors import InputError
from ..program import Function, NotUnderstoodError, Shader
from ..text import TextDocument
from ..validate import validate
from .dialect import dialect_of
from .excerpt import ExcerptReader
from .instructions import InstructionReader
from .margins import split_margins
from .reader import NirReader
from .syntax import ANY_INSTRUCTION, IMPL, SHADER
from .writer import NirWriter

_EXCERPT_NOTE = "read as an excerpt: a value that it uses is taken to have no use beyond it"


class _Body(NamedTuple):
    function: Function
    span: range
    reader: InstructionReader
    free_numbers: Iterator[int] | None = None  # for new values, if they cannot be told from the function


def looks_like_nir(text: str) -> bool:
    openings = rf"^[ \t]*{SHADER.pattern}|{IMPL.pattern}"
    return bool(re.search(openings, text, re.MULTILINE) or ANY_INSTRUCTION.search(text))


class NirDocument(TextDocument):
    def __init__(self, data: bytes, text: str, name: str, fast_math: bool) -> None:
        super().__init__(data, text, name)
        self._fast_math = fast_math
        self._margins, self._code = split_margins(self.lines)
        self._bodies: list[_Body] = []
        starts = [
            number for number, line in enumerate(self._code) if "shader: " in line and SHADER.search(line)
        ]
        sections = [
            range(start, end) for start, end in pairwise([0, *starts, len(self.lines)]) if start < end
        ]
        openings = [[number for number in span if self._opening(number)] for span in sections]
        wanted, has_functions = [], any(openings)
        for span, found in zip(sections, openings, strict=True):
            if found or self._has_header(span):
                wanted.append((span, found))
            elif self._has_code(span) and has_functions:
                self.notes.append(
                    f"{name}:{span.start + 1}: instructions outside any impl are left as they are"
                )
            elif self._has_code(span):
                wanted.append((span, []))
        for span, found in wanted:
            title = f"{name}:{span.start + 1}" if len(wanted) > 1 else name
            try:
                self._read_shader(span, found, title)
            except NotUnderstoodError as reason:
                self.notes.append(f"{title}: left as it is: {reason}")
        if not wanted:
            raise InputError(f"{name}: this text has no NIR instruction at the start of a line")

    def _opening(self, number: int) -> re.Match[str] | None:
        return IMPL.match(self._code[number].lstrip()) if "impl " in self._code[number] else None

    def _has_header(self, span: range) -> bool:
        return SHADER.match(self._code[span.start].lstrip()) is not None

    def _has_code(self, span: range) -> bool:
        return any(ANY_INSTRUCTION.match(self._code[number].lstrip()) for number in span)

    def _read_shader(self, span: range, openings: list[int], title: str) -> None:
        shows_controls = bool(openings) or self._has_header(span)
        dialect = dialect_of("\n".join(self._code[span.start : span.stop]), self._fast_math, shows_controls)
        bodies = []
        for number in openings:
            reader, opening = NirReader(self._code, self.name, dialect), self._opening(number)
            assert opening
            function, closing = reader.read(opening[1], number + 1, span.stop)
            bodies.append(_Body(function, range(number + 1, closing), reader))
        if not openings:
            bodies = self._read_excerpt(span, ExcerptReader(self._code, self.name, dialect))
            self.notes.append(f"{title}: {_EXCERPT_NOTE}")
        for body in bodies:
            validate(body.function, self.locate)
        if not dialect.controls.known:
            problem = "is ambiguous" if shows_controls else "is not known without the shader's header"
            self.notes.append(f"{title}: floats are left alone: float_controls_execution_mode {problem}")
        if unknown := next((body.reader.unknown_flags for body in bodies if body.reader.unknown_flags), None):
            self.notes.append(f"{self.name}:{unknown[0] + 1}: instructions with unknown flags are left alone")
        self._bodies += bodies
        self.shaders.append(Shader(title, [body.function for body in bodies]))

    def _read_excerpt(self, span: range, reader: ExcerptReader) -> list[_Body]:
        numbers = re.findall(r"(?:%|ssa_)(\d{1,9})", "\n".join(self._code[span.start : span.stop]))
        free_numbers = count(max(map(int, numbers), default=0) + 1)
        bodies = [_Body(function, lines, reader, free_numbers) for function, lines in reader.read(span)]
        if not bodies:
            raise InputError(f"{self.name}:{span.start + 1}: this shader has no impl; the dump is cut short")
        return bodies

    def _written(self, body: _Body) -> list[str]:
        lines = NirWriter(body.function, body.reader, body.free_numbers).write(body.span.start)
        return [self._margins[number] + text for number, text in lines]

    def write(self) -> bytes:
        return self.spliced(
            [(body.span, self._written(body)) for body in self._bodies if body.function.changed]
        )
