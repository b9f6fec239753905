"""Where results are kept between runs, and answers that are kept as one file each.

What is kept only saves time: if it cannot be read or written, the run goes on without it.
"""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from .errors import InputError
from .files import write_atomically

_KEPT_BYTES = 32 << 20
_LEAST_FILE_BYTES = 16 << 10  # what a small one counts as, so that they stay few


def cache_folder() -> Path:
    return Path(os.environ.get("VERIRULES_CACHE_DIR") or user_cache_path("verirules"))


@cache
def code_version(without: tuple[str, ...] = ()) -> str:
    """A hash of every source and data file of verirules, but for those in the named packages."""
    digest, package = hashlib.sha256(), os.path.dirname(__file__)
    for folder, subfolders, names in os.walk(package):
        left_out = ("__pycache__", *without) if folder == package else ("__pycache__",)
        subfolders[:] = sorted(name for name in subfolders if name not in left_out)
        for path in (os.path.join(folder, name) for name in sorted(names) if not name.startswith(".")):
            with open(path, "rb") as file:
                digest.update(ascii(path.removeprefix(package)).encode() + file.read())
    return digest.hexdigest()[:16]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _make_room(folder: Path) -> None:
    files = {file: file.stat() for file in folder.iterdir()}
    if sum(max(found.st_size, _LEAST_FILE_BYTES) for found in files.values()) > _KEPT_BYTES:
        for older in sorted(files, key=lambda file: files[file].st_mtime)[: len(files) // 2 + 1]:
            older.unlink(missing_ok=True)


def remembered(question: object, answer: Callable[[], list[Any]], enabled: bool = True) -> list[Any]:
    """What `answer` gave this version of verirules for the question before, or else what it gives now."""
    if not enabled:
        return answer()
    path = cache_folder() / "answers" / _digest(ascii((question, code_version())))
    with suppress(OSError, ValueError):
        checksum, _, text = path.read_text(encoding="ascii").partition("\n")
        if checksum == _digest(path.name + text):
            return list(json.loads(text))
    found = answer()
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        _make_room(path.parent)
        text = json.dumps(found)
        write_atomically(path, f"{_digest(path.name + text)}\n{text}")
    return found
