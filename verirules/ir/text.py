"""What the text formats share: a dump is written by putting new bodies between the lines that were read."""

from collections.abc import Sequence

from .program import Instruction, Shader


class TextDocument:
    def __init__(self, data: bytes, text: str, name: str) -> None:
        self.data = data
        self.name = name
        self.lines = text.split("\n")
        self.shaders: list[Shader] = []
        self.notes: list[str] = []

    def locate(self, instruction: Instruction) -> str:
        return f"{self.name}:{instruction.origin.number + 1}" if instruction.origin else self.name

    def spliced(self, bodies: Sequence[tuple[range, list[str]]]) -> bytes:
        """The text with each span of lines replaced. The spans come in order."""
        if not bodies:
            return self.data
        written: list[str] = []
        copied = 0
        for span, body in bodies:
            written += self.lines[copied : span.start] + body
            copied = span.stop
        return "\n".join(written + self.lines[copied:]).encode("utf-8", "surrogateescape")
