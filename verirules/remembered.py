"""Where results are kept between runs, and small results kept as one file each.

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

_KEPT_FILES = 4000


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


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def remembered(question: object, answer: Callable[[], list[Any]], enabled: bool = True) -> list[Any]:
    """What `answer` gave this version of verirules for the question before, or else what it gives now."""
    if not enabled:
        return answer()
    path = cache_folder() / "comparisons" / _digest(question, code_version())
    with suppress(OSError, ValueError, TypeError):
        kept, checksum = json.loads(path.read_bytes())
        if checksum == _digest(path.name, kept):
            return list(kept)
    found = answer()
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        if len(files := list(path.parent.iterdir())) >= _KEPT_FILES:
            for stale in sorted(files, key=os.path.getmtime)[: _KEPT_FILES // 2]:
                stale.unlink()
        write_atomically(path, json.dumps([found, _digest(path.name, found)]))
    return found
