"""Refusing, before any work, an output that would replace an input or another output."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click

from ..errors import ClashError, InputError
from ..files import guarding_inputs
from ..rules.discovery import candidates, shipped, tree_files
from ..rules.loading import split_line

Identity = tuple[int, int] | str


class InputFile(NamedTuple):
    path: str | Path
    role: str  # such as "the rule file"
    is_shader: bool = False  # so its own output may replace it


class Output(NamedTuple):
    path: str | Path
    role: str
    source: Path | None = None  # the one input that it may replace


def identity(path: str | Path) -> Identity | None:
    """Equal for all names of a file, which need not exist. None for a device or a pipe: it loses nothing."""
    try:
        found = os.stat(path)
    except OSError:
        resolved = os.path.realpath(path)  # "missing/../x" is x, once that folder has been made
        if not os.path.exists(resolved):
            return os.path.normcase(resolved)
        found = os.stat(resolved)
    is_stored = stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)
    return (found.st_dev, found.st_ino) if is_stored else None


def rule_inputs(
    paths: Sequence[str], extensions: Iterable[str | os.PathLike[str]] = (), since: str | None = None
) -> Iterator[InputFile]:
    """What is read for these `PATH[:LINE]` arguments. A bad one is left for the loader to report."""
    yield from (InputFile(os.fspath(path), "the extension") for path in extensions)
    yield from (InputFile(file, "the built-in rule file") for file in shipped("rulesets").glob("*.py"))
    for path in paths if paths or since is None else ["."]:
        with suppress(InputError, OSError):
            (files,) = candidates([split_line(path)[0]]).values()
            for file in files:
                yield InputFile(file.path, "the rule file")
                yield from tree_inputs(file.path)


def tree_inputs(path: Path) -> Iterator[InputFile]:
    """What is read of the Mesa tree that holds `path`."""
    for file in tree_files(path):
        yield InputFile(file, "the opcode file" if file.name == "nir_opcodes.py" else "the tree's file")


def outputs_in(folder: str, patterns: Sequence[str], role: str, others: Sequence[Output]) -> list[Output]:
    """For files whose names are known only after the work: all that have, or will get, such a name."""
    names = {file.name for pattern in patterns for file in Path(folder).glob(pattern)}
    for other in (Path(output.path) for output in others):
        if any(map(other.match, patterns)) and identity(other.parent) == identity(folder):
            names.add(other.name)
    return [Output(Path(folder, name), role) for name in sorted(names) or patterns[:1]]


def _upwards(folder: str) -> list[str]:
    return [folder, *map(str, Path(folder).parents)]


def refuse_clashes(outputs: Sequence[Output], inputs: Iterable[InputFile]) -> None:
    """`inputs` is walked only if an output exists already.

    What rule files and extensions import or read is checked later, as they are loaded.
    """
    written: dict[Identity, tuple[Output, Identity | None]] = {}
    for output in outputs:
        source = identity(output.source) if output.source else None
        if (file := identity(output.path)) is None:
            continue
        if file in written and (source is None or source != written[file][1]):
            raise ClashError(f"{output.path}: {written[file][0].role} and {output.role} would both go here")
        written[file] = output, source
    new_files = [file for file in written if isinstance(file, str)]
    for folder in {folder for parent in set(map(os.path.dirname, new_files)) for folder in _upwards(parent)}:
        if folder in written:
            output = written[folder][0]
            raise ClashError(f"{output.path}: {output.role} would go where another output needs a folder")
    if len(new_files) == len(written):
        return

    def check(given: InputFile) -> None:
        if (file := identity(given.path)) and file in written:
            output, source = written[file]
            if not (given.is_shader and file == source):
                raise ClashError(f"{output.path}: {output.role} would replace {given.role} {given.path}")

    for given in inputs:
        check(given)
    guard = guarding_inputs(lambda path: check(InputFile(path, "a file that the rules need,")))
    click.get_current_context().with_resource(guard)
