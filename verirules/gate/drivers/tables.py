"""The drivers of a tree, each with its option tables and the statements that adjust them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...c.headers import MAX_FILE_BYTES
from ...c.values import NoModel
from .settings import OptionSource, OptionWrite, Table, declared_names, may_set, option_sources

# Folders that say what kind of code they hold, and not whose it is.
_KINDS = frozenset({"src", "gallium", "drivers", "auxiliary", "compiler", "common", "vulkan", "nir"})
# Fewer than this are a tool's or a test's, or only adjust a table that is out of sight.
_LEAST_OPTIONS = 8

Owner = tuple[str, ...]  # what is left of a folder's path without `_KINDS`


class DriverOptions(NamedTuple):
    tables: list[Table]  # one for each generation or stage; a single empty one if it starts from zeros
    writes: list[OptionWrite]


def _owner(file: str) -> Owner:
    path = PurePosixPath(file)
    return tuple(part for part in path.parent.parts if part not in _KINDS) or (path.stem,)


def _texts(root: Path, files: Iterable[str]) -> dict[str, str]:
    """Of the files that speak of options at all."""
    texts = {}
    for file in files:
        with suppress(OSError), open(root / file, "rb") as stream:
            data = stream.read(MAX_FILE_BYTES)
            if b"compiler_options" in data or b"nir_options" in data:
                texts[file] = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return texts


def _sources_by_driver(texts: dict[str, str], options: Collection[str]) -> dict[str, list[OptionSource]]:
    holders: dict[str, set[str]] = defaultdict(set)
    for file, text in texts.items():
        holders[_owner(file)[0]] |= declared_names(text)
    by_owner: dict[Owner, list[OptionSource]] = defaultdict(list)
    for file, text in texts.items():
        if may_set(text, options):
            with suppress(NoModel, RecursionError):
                by_owner[_owner(file)] += option_sources(text, options, holders[_owner(file)[0]])
    by_driver: dict[str, list[OptionSource]] = defaultdict(list)
    for owner, sources in by_owner.items():
        # A subfolder is a driver of its own only if it has a table.
        by_driver[owner[-1] if any(source.tables for source in sources) else owner[0]] += sources
    return by_driver


def _tables_of(sources: list[OptionSource]) -> list[Table]:
    return [table for source in sources for table in source.tables if len(table) >= _LEAST_OPTIONS]


def _driver(name: str, by_driver: dict[str, list[OptionSource]]) -> DriverOptions | None:
    own = by_driver[name]
    tables, writes = _tables_of(own), [write for source in own for write in source.writes]
    if not tables:  # it may start from another's, by copying a table or by calling a function
        mentions = {word for source in own for word in source.mentions} - {source.name for source in own}
        for other in by_driver.values():
            for source in other:
                if source.is_shared and source.name in mentions and (source.tables or source.writes):
                    tables += _tables_of([source]) or _tables_of(other)
                    writes = source.writes + writes
    if tables:  # a write may be to a copy that only some shaders get
        return DriverOptions(tables, [write._replace(always=False) for write in writes])
    return DriverOptions([{}], writes) if len({write.option for write in writes}) >= _LEAST_OPTIONS else None


def read_drivers(root: Path, files: Iterable[str], options: Collection[str]) -> dict[str, DriverOptions]:
    """By name, which is that of a folder. Several drivers that share a compiler go by the compiler's."""
    by_driver = _sources_by_driver(_texts(root, files), options)
    return {name: driver for name in sorted(by_driver) if (driver := _driver(name, by_driver))}
