"""What `plan_fixes` returns."""

import difflib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..files import write_atomically
from ..gate.review import TextEdit
from ..rules.pattern import Rule
from .source import Source, Splice


def _lines(data: bytes) -> list[bytes]:
    """As `patch` splits them: at line feeds only."""
    *ended, last = data.split(b"\n")
    return [line + b"\n" for line in ended] + ([last] if last else [])


def _is_replaceable(path: Path) -> bool:
    """A rename heeds only the folder's permissions, and root heeds none."""
    may_write = path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    return bool(may_write) and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


@dataclass
class EditedFile:
    path: Path
    source: Source
    splices: set[Splice]

    @property
    def data(self) -> bytes:
        return self.source.edited(self.splices)

    def diff(self, name: bytes) -> Iterator[bytes]:
        before, after = _lines(self.source.data), _lines(self.data)
        for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + name, b"b/" + name):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


@dataclass
class FixPlan:
    """Its rules are those of the review's results."""

    files: list[EditedFile] = field(default_factory=list)
    fixed: dict[Rule, list[TextEdit]] = field(default_factory=dict)  # the rules of one loop share their edits
    left: dict[Rule, str] = field(default_factory=dict)  # the other wrong rules, each with the reason

    def write(self) -> None:
        """Raises InputError, and writes nothing, if a file is read-only or has changed since it was read."""
        for file in self.files:
            if not file.path.is_file() or file.path.read_bytes() != file.source.data:
                raise InputError(f"{file.path}: it changed while it was being fixed, so nothing is written")
            if not _is_replaceable(file.path.resolve()):
                raise InputError(f"{file.path}: it or its folder is read-only, so nothing is written")
        for file in self.files:
            write_atomically(file.path, file.data)
