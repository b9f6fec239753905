"""A log with any number of ACO programs in it."""

from itertools import pairwise

from ...errors import InputError
from ..program import Function, Shader
from ..text import TextDocument
from ..validate import validate
from .listing import is_after_selection, program_spans, read_blocks, refuse_interruption
from .reader import ProgramReader
from .writer import ProgramWriter

_WHICH_DUMP = "take the one titled 'After Instruction Selection', which RADV_DEBUG=shaders,preoptir prints"


class AcoDocument(TextDocument):
    def __init__(self, data: bytes, text: str, name: str) -> None:
        super().__init__(data, text, name)
        self._bodies: list[tuple[Function, range, int]] = []
        self._later: list[range] = []
        spans: list[range] = []
        for span, following in pairwise([*program_spans(self.lines), range(len(self.lines), 0)]):
            if is_after_selection(self.lines, span):
                refuse_interruption(self.lines, span, following.start, name)
                spans.append(span)
            else:
                self._later.append(span)
        for span in spans:
            self._read_program(span, f"{name}:{span.start + 1}" if len(spans) > 1 else name)
        self.notes += [f"{self._too_late(span)}; it is left as it is" for span in self._later]

    def _too_late(self, span: range) -> str:
        return f"{self.name}:{span.start + 1}: this ACO dump is from register allocation or later"

    def refuse_later_stages(self) -> None:
        """For a file that has nothing else to optimize."""
        if self._later:
            raise InputError(f"{self._too_late(self._later[0])}; {_WHICH_DUMP}")

    def _read_program(self, span: range, title: str) -> None:
        texts = read_blocks(self.lines, span, self.name)
        reader = ProgramReader(texts, self.name)
        function = reader.read("the program")
        validate(function, self.locate)
        self._bodies.append((function, range(texts[0].line, span.stop), reader.last_temporary))
        self.shaders.append(Shader(title, [function]))

    def write(self) -> bytes:
        return self.spliced(
            [
                (span, ProgramWriter(function, self.lines, last_temporary).write())
                for function, span, last_temporary in self._bodies
                if function.changed
            ]
        )
