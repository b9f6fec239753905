"""Writing files so that a crash, a kill or a full disk never leaves half of one, and no input is lost."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError

_guards: list[Callable[[Path], None]] = []


@contextmanager
def guarding_inputs(guard: Callable[[Path], None]) -> Iterator[None]:
    """Meanwhile `guard` is told of the inputs that only running a user's Python reveals, and may raise."""
    _guards.append(guard)
    try:
        yield
    finally:
        _guards.remove(guard)


def note_inputs(paths: Iterable[str | Path]) -> None:
    for path in paths:
        for guard in _guards:
            guard(Path(path))


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Afterwards the file holds all of `content`, or what it held before. Text is written as UTF-8."""
    data = content.encode() if isinstance(content, str) else content
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(data)  # a device or a pipe must not be replaced by a file
            return
        target = Path(os.path.realpath(path))
        scratch = target.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            with scratch.open("xb") as file:
                file.write(data)
                if target.exists():  # only then could a power cut lose something
                    file.flush()
                    os.fsync(file.fileno())
                    scratch.chmod(stat.S_IMODE(target.stat().st_mode))
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
