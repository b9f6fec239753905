"""Which of the user's files a piece of Python reads. It uses the standard library only."""

import os
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any

_watches: list[set[str]] = []


def package_folders() -> list[str]:
    """Where pip installs."""
    return [*site.getsitepackages(), site.getusersitepackages()]


@cache
def _installed_folders() -> tuple[str, ...]:
    folders = [os.path.dirname(os.__file__), os.path.dirname(__file__), *package_folders()]
    return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)


def is_users(path: str) -> bool:
    """Whether the file is no part of Python, of an installed package or of verirules."""
    return not os.path.realpath(path).startswith(_installed_folders())


def _is_importing_a_package() -> bool:
    """What an installed package reads as it starts, it reads only once in a process, and for itself."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        code, frame = frame.f_code, frame.f_back
        if not code.co_filename.startswith("<") and (
            code.co_name == "<module>" or is_users(code.co_filename)
        ):
            return not is_users(code.co_filename)
    return False


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _watches:
        return
    path, _, flags = arguments
    if not isinstance(path, int) and not flags & os.O_WRONLY and os.path.isfile(path):
        path = os.path.abspath(os.fsdecode(path))
        # PYTHONPYCACHEPREFIX puts the bytecode of installed modules anywhere. A user's is never read.
        is_bytecode = bool(sys.pycache_prefix) and path.endswith(f".{sys.implementation.cache_tag}.pyc")
        if is_users(path) and not is_bytecode and not _is_importing_a_package():
            _watches[-1].add(path)


@cache
def _listen() -> None:
    sys.addaudithook(_note)  # a hook cannot be removed


@contextmanager
def watching() -> Iterator[set[str]]:
    """Collects the modules and data files that are read meanwhile."""
    usual = SourceFileLoader.get_code

    def from_source(loader: SourceFileLoader, name: str) -> CodeType | None:
        # Python would trust a .pyc after an edit that keeps the size and the second.
        if is_users(loader.path):
            return loader.source_to_code(loader.get_data(loader.path), loader.path)
        return usual(loader, name)

    _listen()
    _watches.append(set())
    SourceFileLoader.get_code = from_source  # type: ignore[method-assign,assignment]
    try:
        yield _watches[-1]
    finally:
        SourceFileLoader.get_code = usual  # type: ignore[method-assign]
        _watches.pop()
