"""Writing files so that a crash, a kill or a full disk never leaves half of one."""

import os
import shutil
from pathlib import Path

from .errors import InputError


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
                    shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
