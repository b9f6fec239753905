"""Reading an earlier revision. Only git's object store is read: the index and the checkout are left alone."""

import os
import subprocess
from collections.abc import Collection, Iterable
from functools import cached_property
from io import BytesIO
from pathlib import Path, PurePosixPath

from ..errors import InputError

# A hook is given these for the folder that it starts in. They are wrong for any other.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def repository_root(path: Path) -> Path | None:
    path = path.resolve()
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


class Revision:
    def __init__(self, root: Path, name: str) -> None:
        self.root, self.name = root, name
        self.blobs: dict[PurePosixPath, bytes] = {}  # the id of each regular file
        self._links: dict[PurePosixPath, bytes] = {}  # and of each symbolic link
        found = self._run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        if found.returncode == 1 and name == "HEAD":
            return  # nothing is committed yet
        if found.returncode == 1 or found.stdout.startswith(b"^"):
            raise InputError(f"{root}: git has no revision {name!r}; a shallow clone has to fetch it first")
        commit = self._output(found).decode().strip()
        for row in self._output(self._run("ls-tree", "-r", "-z", "--full-tree", commit)).split(b"\0")[:-1]:
            description, path = row.split(b"\t", 1)
            if description.startswith(b"100") and b"/../" not in b"/" + path and not path.startswith(b"/"):
                self.blobs[PurePosixPath(os.fsdecode(path))] = description.split()[2]
            elif description.startswith(b"120"):
                self._links[PurePosixPath(os.fsdecode(path))] = description.split()[2]

    def _run(self, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
        try:
            return subprocess.run(
                ["git", *arguments], cwd=self.root, env=environment, input=feed, capture_output=True
            )
        except FileNotFoundError:
            raise InputError("comparing with a revision needs git, which is not on the PATH") from None

    def _output(self, finished: subprocess.CompletedProcess[bytes]) -> bytes:
        if finished.returncode:
            raise InputError(f"{self.root}: git: {finished.stderr.decode(errors='replace').strip()}")
        return finished.stdout

    def read(self, paths: Iterable[PurePosixPath]) -> dict[PurePosixPath, bytes]:
        """The contents of those of the files that the revision has."""
        present = [path for path in paths if path in self.blobs]
        if not present:
            return {}
        request = b"".join(self.blobs[path] + b"\n" for path in present)
        stream = BytesIO(self._output(self._run("cat-file", "--batch", feed=request)))
        contents = {}
        for path in present:
            size = stream.readline().split()[-1]
            if not size.isdigit():
                raise InputError(f"{self.root}: git lacks the contents of {path} at {self.name}")
            contents[path] = stream.read(int(size) + 1)[:-1]
        return contents

    def relative(self, path: Path) -> PurePosixPath | None:
        """What git calls a path of the working tree; None if it lies outside."""
        path = path.resolve()
        return PurePosixPath(path.relative_to(self.root)) if path.is_relative_to(self.root) else None

    def has_same_links(self, path: Path) -> bool:
        """Whether the repository's symbolic links on the way to a path led where they do now."""
        for link in filter(Path.is_symlink, (path.absolute(), *path.absolute().parents)):
            if (folder := self.relative(link.parent)) is None:
                continue
            blob = self._links.get(folder / link.name)
            target = blob and self._output(self._run("cat-file", "blob", blob.decode()))
            if target != os.fsencode(os.readlink(link)):
                return False
        return True

    def same(self, paths: Iterable[Path]) -> set[Path]:
        """Those of the paths that hold what they did at the revision, or are absent from both."""
        names = {path: name for path in paths if (name := self.relative(path)) and self.has_same_links(path)}
        contents = self.read(names.values())
        return {
            x for x, name in names.items() if contents.get(name) == (x.read_bytes() if x.is_file() else None)
        }

    def has_same(self, paths: Collection[Path]) -> bool:
        return self.same(paths).issuperset(paths)

    @cached_property
    def deleted(self) -> list[PurePosixPath]:
        """The files of the revision that the working tree lacks."""
        return [path for path in self.blobs if not (self.root / path).exists()]

    def extract(self, paths: Iterable[PurePosixPath], folder: Path) -> None:
        for path, content in self.read(paths).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
