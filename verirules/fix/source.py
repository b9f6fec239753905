"""A rule file's text and syntax tree, and changes to that text."""

import ast
import io
import re
import tokenize
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ..gate.review import TextEdit
from ..rules.pattern import Rule
from ..rules.scripts.origins import Span, span_of

_PADDING = re.compile(r",( +) (?=[^\s#])")
_LINE_END = re.compile(r"\r\n?|\n")


class UneditableError(Exception):
    """The text cannot be changed in this way. The message says why."""


class Splice(NamedTuple):
    """New text for the characters from `start` up to `end`."""

    start: int
    end: int
    text: str

    def clashes_with(self, other: "Splice") -> bool:
        overlaps = self.start < other.end and other.start < self.end
        return self != other and (overlaps or self.start == other.start)


def spliced(text: str, splices: Iterable[Splice], offset: int = 0) -> str:
    """`offset` is where the text starts."""
    parts: list[str] = []
    done = 0
    for start, end, new in sorted(set(splices)):
        parts += text[done : start - offset], new
        done = end - offset
    return "".join([*parts, text[done:]])


def _shared_start(a: str, b: str) -> str:
    return a[: next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(b))]


def site_of(rule: Rule) -> Span:
    return rule.line, rule.end_line, rule.column


class Source:
    """Offsets count characters, without a byte-order mark. Line ends stay as they are."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.encoding, _ = tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)
        self.text = data.decode(self.encoding)
        self.tree = ast.parse(data)
        self._line_starts = [0, *(end.end() for end in _LINE_END.finditer(self.text))]
        self.nodes = list(ast.walk(self.tree))
        self._parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    def _offset(self, line: int, utf8_column: int) -> int:
        start = self._line_starts[line - 1]
        return start + len(self.text[start : start + utf8_column].encode()[:utf8_column].decode())

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def of(self, node: ast.expr | ast.stmt, splices: Iterable[Splice] = ()) -> str:
        """The node's text, with changes that lie inside it."""
        start, end = self.span(node)
        return spliced(self.text[start:end], splices, start)

    def replacing(self, node: ast.expr | ast.stmt, text: str) -> Splice:
        return Splice(*self.span(node), text)

    def replacing_item(self, node: ast.expr, text: str) -> Splice:
        """A longer item of a tuple uses up the spaces that lined the columns up."""
        start, end = self.span(node)
        growth = len(text) - (end - start)
        if growth <= 0 or node.lineno != node.end_lineno:
            return Splice(start, end, text)
        if self.text.endswith(",  ", 0, start) and text[0] in "'\"" and isinstance(node, ast.Name):
            start, growth = start - 1, growth - 1  # the space stood for a quote
        if padding := _PADDING.match(self.text, end):
            return Splice(start, end + 1 + min(growth, len(padding[1])), text + ",")
        return Splice(start, end, text)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node

    def parent(self, node: ast.AST) -> ast.AST:
        return self._parents[node]

    @cached_property
    def literals(self) -> dict[Span, ast.Tuple | ast.List]:
        """Of two with one span, the outer."""
        found = (node for node in reversed(self.nodes) if isinstance(node, ast.Tuple | ast.List))
        return {span_of(node): node for node in found}

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column, both from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def starts_line(self, node: ast.expr | ast.stmt) -> bool:
        start = self.span(node)[0]
        return not self.text[self._line_starts[node.lineno - 1] : start].strip()

    def break_before(self, node: ast.expr | ast.stmt) -> str:
        """A line end, and the indentation that leads to the node's column."""
        start, line_start = self.span(node)[0], self._line_starts[node.lineno - 1]
        end = _LINE_END.search(self.text, start) or _LINE_END.search(self.text)
        return (end[0] if end else "\n") + re.sub(r"[^\t\f]", " ", self.text[line_start:start])

    def quote_in(self, node: ast.expr) -> str:
        found = re.search("['\"]", self.of(node))
        return found[0] if found else "'"

    @cached_property
    def _comments(self) -> list[tuple[int, str]]:
        tokens = tokenize.generate_tokens(io.StringIO(self.text, newline=None).readline)
        comments = (token for token in tokens if token.type == tokenize.COMMENT)
        return [(self._line_starts[token.start[0] - 1] + token.start[1], token.string) for token in comments]

    def narrowed(self, splice: Splice) -> Splice:
        """Without what it leaves as it was. Raises UneditableError if it loses a comment."""
        start, end, new = splice
        if "#" in self.text[start:end] and any(
            start <= at < end and x not in new for at, x in self._comments
        ):
            raise UneditableError("a comment inside the rule would be lost")
        old = self.text[start:end]
        head = len(_shared_start(old, new).removesuffix("\r"))
        tail = len(_shared_start(old[head:][::-1], new[head:][::-1]).removesuffix("\n"))
        return Splice(start + head, end - tail, new[head : len(new) - tail])

    def as_edit(self, splice: Splice) -> TextEdit:
        return TextEdit(*self.position(splice.start), *self.position(splice.end), splice.text)

    def edited(self, splices: Iterable[Splice]) -> bytes:
        """Raises UneditableError where a character has several spellings, as in some Japanese encodings."""
        if self.text.encode(self.encoding) != self.data:
            raise UneditableError(f"writing it as {self.encoding} would change other text of the file")
        return spliced(self.text, splices).encode(self.encoding)

    def moved_line(self, line: int, splices: Iterable[Splice]) -> int:
        """Where the start of a line is afterwards. If it is rewritten, where the new text starts."""
        start, splices = self._line_starts[min(line, len(self._line_starts)) - 1], set(splices)
        start = next((x.start for x in splices if x.start < start <= x.end), start)
        before = [x for x in splices if x.end < start]
        return len(_LINE_END.findall(spliced(self.text[:start], before))) + 1
