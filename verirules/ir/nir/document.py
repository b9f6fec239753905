"""A dump: any number of shaders, with log lines around them."""

import re
from itertools import pairwise

from ...errors import InputError
from ..program import Function, Shader
from ..text import TextDocument
from ..validate import validate
from .dialect import Dialect, dialect_of
from .reader import FunctionReader
from .writer import FunctionWriter

_SHADER = re.compile(r"[ \t]*shader: (MESA_SHADER_\w+)")
_IMPL = re.compile(r"[ \t]*impl (\S+) +\{")
_UNSTRUCTURED = re.compile(r"^[ \t]*goto(?:_if)? ", re.MULTILINE)


def looks_like_nir(text: str) -> bool:
    return re.search(f"^(?:{_SHADER.pattern}|{_IMPL.pattern})", text, re.MULTILINE) is not None


class NirDocument(TextDocument):
    def __init__(self, text: str, name: str, fast_math: bool) -> None:
        super().__init__(text, name)
        self._bodies: list[tuple[Function, Dialect, range]] = []
        starts = [
            number for number, line in enumerate(self.lines) if "shader: " in line and _SHADER.match(line)
        ]
        if any(map(_IMPL.match, self.lines[: starts[0] if starts else None])):
            starts.insert(0, 0)
        for start, end in pairwise([*starts, len(self.lines)]):
            self._read_shader(start, end, fast_math, f"{name}:{start + 1}" if len(starts) > 1 else name)

    def _read_shader(self, start: int, end: int, fast_math: bool, title: str) -> None:
        text = "\n".join(self.lines[start:end])
        if "goto" in text and _UNSTRUCTURED.search(text):
            self.notes.append(f"{title}: left as it is: its control flow is unstructured")
            return
        dialect = dialect_of(text, fast_math)
        if not dialect.controls.known:
            self.notes.append(f"{title}: floats are left alone: float_controls_execution_mode is ambiguous")
        functions = []
        number = start
        while number < end:
            if opening := _IMPL.match(self.lines[number]):
                function, closing = FunctionReader(self.lines, self.name, dialect).read(
                    opening[1], number + 1, end
                )
                validate(function, self.locate)
                functions.append(function)
                self._bodies.append((function, dialect, range(number + 1, closing)))
                number = closing
            number += 1
        if not functions:
            raise InputError(f"{self.name}:{start + 1}: this shader has no impl; the dump is cut short")
        self.shaders.append(Shader(title, functions))

    def write(self) -> bytes:
        return self.spliced(
            (span, FunctionWriter(function, self.lines, dialect).write())
            for function, dialect, span in self._bodies
            if function.changed
        )
