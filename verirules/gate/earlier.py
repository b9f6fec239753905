"""The rules and extensions of an earlier revision, run from a scratch copy of its files."""

import functools
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from ..c.headers import Sources, file_text
from ..errors import InputError
from ..opcodes.extensions import Extension
from ..reads import is_users
from ..rules.discovery import Candidate, examined, python_path, tree_files
from ..rules.loading import Loader
from ..rules.pattern import Rule
from .git import Revision


class EarlierTree:
    """Paths are those of the working tree. An InputError says why the earlier state cannot be known."""

    def __init__(self, revision: Revision, folder: Path, release: str | None, cache: bool) -> None:
        self._revision, self._folder = revision, folder.resolve()
        self._loader = Loader(release, list(map(self._copy_of, python_path())), cache, is_history=True)
        self._sources_of = functools.cache(self._sources)

    def _copy_of(self, path: Path) -> Path:
        relative = self._revision.relative(path)
        return path if relative is None else self._folder / relative

    def _extract(self, paths: Iterable[Path]) -> None:
        wanted = filter(None, map(self._revision.relative, paths))
        self._revision.extract([path for path in wanted if not (self._folder / path).exists()], self._folder)

    def _sources(self, root: Path) -> Sources:
        """The C files of the copy. Each is extracted when an `#include` first leads to it."""

        def read(path: str) -> str | None:
            self._extract([root / path])
            return file_text(self._copy_of(root / path))

        return Sources(read)

    def _extract_around(self, paths: Iterable[Path]) -> None:
        """Whatever a program may have read then, if it is made of these files today."""
        homes = {relative.parent for relative in filter(None, map(self._revision.relative, paths))}
        wanted = {x for x in self._revision.blobs if x.suffix == ".py" or not homes.isdisjoint(x.parents)}
        wanted.update(self._revision.deleted)
        self._revision.extract([x for x in wanted if not (self._folder / x).exists()], self._folder)

    def _require_history(self, reads: Iterable[Path]) -> None:
        """An absolute path leads out of the copy, to today's contents."""
        for path in reads:
            if not path.resolve().is_relative_to(self._folder) and not self._revision.has_same([path]):
                raise InputError(f"it reads {path}, which git does not have as it is now")

    def _examined(self, path: Path) -> Candidate | None:
        return examined(self._copy_of(path), self._loader.import_path, self._loader.cache)

    def former_files(self) -> list[Candidate]:
        """Rule files that the working tree no longer has. One of them may be a new file's former name."""
        gone = [self._revision.root / path for path in self._revision.deleted if path.suffix == ".py"]
        self._extract(gone)
        return [Candidate(path, found.purpose) for path in gone if (found := self._examined(path))]

    def rules(self, file: Candidate, reads: Iterable[Path] = ()) -> list[Rule]:
        """`reads` are the files that it reads today."""
        if not self._revision.has_same_links(file.path):
            raise InputError(f"{file.path} did not link to it")
        copy = self._copy_of(file.path)
        self._extract([file.path])
        if not copy.is_file():
            return []
        self._extract(tree_files(file.path))  # in one go, since most will be needed
        self._extract(tree_files(file.path, self._sources_of))
        first_look = self._examined(file.path) or Candidate(copy)
        if not first_look.stands_alone:
            self._extract_around([file.path, *reads])
        # What is a rule file today may have been any script then.
        named = Candidate(copy, judged_alone=first_look.stands_alone)
        earlier = named if file.purpose is None else self._examined(file.path)
        if earlier is None:
            return []
        loaded = self._loader.file(earlier, str(self._revision.relative(file.path)))
        self._require_history(loaded.reads)
        return loaded.rules

    def extension(self, today: Extension) -> Extension:
        files = [Path(today.name), *today.reads]
        if self._revision.has_same(files):
            return today
        if self._revision.relative(files[0]) not in self._revision.blobs:
            raise InputError("git does not have it")
        self._extract_around(files)
        import_path, modules = sys.path[:], dict(sys.modules)
        sys.path[:] = [
            str(self._copy_of(Path(x))) if is_users(os.path.join(x, "__init__.py")) else x for x in sys.path
        ]
        try:
            earlier = Extension.read(self._copy_of(files[0]))
        finally:
            sys.path[:] = import_path
            sys.modules.update(modules)
        self._require_history(earlier.reads)
        return earlier
