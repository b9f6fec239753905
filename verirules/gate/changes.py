"""The rules that differ between a git revision and the working tree."""

import ast
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ..errors import InputError
from ..rules.discovery import mesa_version, rule_files
from ..rules.loading import load, load_file
from ..rules.pattern import Rule
from .git import Revision, repository_root
from .pairing import Occurrence, pair

# Modules that give a rule file no way to read another file. The loader stands in for Mesa's two.
_INERT_MODULES = frozenset(
    {"argparse", "collections", "enum", "functools", "itertools", "math", "struct", "sys"}
    | {"nir_algebraic", "nir_opcodes"}
)


@dataclass
class Changes:
    rules: list[Rule] = field(default_factory=list)  # added or altered
    compared: list[Rule] = field(default_factory=list)  # all the rules of the files that may have changed
    notes: list[str] = field(default_factory=list)


def _stands_alone(source: bytes) -> bool:
    """Whether the file's rules follow from its own text, with no helper module or data file."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return False
    for part in ast.walk(tree):
        match part:
            case ast.Import(names=names) if not _INERT_MODULES.issuperset(alias.name for alias in names):
                return False
            case ast.ImportFrom(module=module) if module not in _INERT_MODULES:
                return False
            case ast.Call(func=ast.Name(id="open"), args=[_, ast.Constant(value="w"), *_]):
                pass
            case ast.Call(func=ast.Name(id="open" | "exec" | "eval" | "__import__")):
                return False
    return True


def _occurrences(rules: dict[PurePosixPath, list[Rule]]) -> list[Occurrence]:
    return [
        Occurrence((rule.content, rule.expected_to_fail), str(path), rule.pass_name)
        for path, listed in rules.items()
        for rule in listed
    ]


def _vanished_rule_files(revision: Revision, folder: Path) -> list[PurePosixPath]:
    """Rule files that the working tree no longer has. One of them may be a new file's former name."""
    gone = [path for path in revision.blobs if path.suffix == ".py" and not (revision.root / path).exists()]
    revision.extract(gone, folder)
    found: set[Path] = set()
    for parent in {path.parent for path in gone}:
        with suppress(InputError):
            found.update(rule_files(folder / parent))
    return [path for path in gone if folder / path in found]


def _earlier_rules(
    revision: Revision, current: dict[PurePosixPath, list[Rule]], release: str | None, notes: list[str]
) -> dict[PurePosixPath, list[Rule]]:
    sources = revision.read(current)
    earlier = {}
    with tempfile.TemporaryDirectory(prefix="verirules-") as scratch:
        folder = Path(scratch)
        former = _vanished_rule_files(revision, folder) if len(sources) < len(current) else []
        sources |= revision.read(former)
        wanted = set(sources)
        if homes := {path.parent for path, source in sources.items() if not _stands_alone(source)}:
            wanted.update(x for x in revision.blobs if x.suffix == ".py" or not homes.isdisjoint(x.parents))
        revision.extract(wanted, folder)
        for path in sources:
            try:
                # Today's release reads both versions, so that only the file's own changes count.
                meaning = release or mesa_version(revision.root / path)
                earlier[path] = load_file(folder / path, meaning, str(path))
            except InputError as error:
                if path in current:
                    notes.append(f"every rule of {path} counts as new: at {revision.name}, {error}")
    return earlier


def _compare(revision: Revision, files: Iterable[Path], release: str | None, changes: Changes) -> None:
    named = {PurePosixPath(file.resolve().relative_to(revision.root).as_posix()): file for file in files}
    sources = revision.read(named)
    current = {
        path: load_file(file, release)
        for path, file in named.items()
        if sources.get(path) != file.read_bytes() or not _stands_alone(sources[path])
    }
    if not current:
        return
    earlier = _earlier_rules(revision, current, release, changes.notes)
    for path, rules in current.items():
        if not rules and earlier.get(path):
            raise InputError(f"{named[path]}: no rules found, but it had some at {revision.name}")
    known = pair(_occurrences(earlier), _occurrences(current))
    every = [rule for rules in current.values() for rule in rules]
    changes.rules += [rule for index, rule in enumerate(every) if index not in known]
    changes.compared += every


def changed_rules(revision: str, *paths: str | os.PathLike[str], release: str | None = None) -> Changes:
    """The rules under `paths`, or the current folder, that `revision` lacks once loops are expanded.

    Both versions of a changed file are executed. `PATH:LINE` works as it does for `load`.
    """
    whole: list[Path] = []
    selected: list[Rule] = []
    for target in paths or ["."]:
        if os.path.exists(target):
            whole += rule_files(Path(target))
        else:
            selected += load(target, release=release)
    by_root: dict[Path, list[Path]] = defaultdict(list)
    for file in dict.fromkeys([*whole, *(Path(rule.file) for rule in selected)]):
        if (root := repository_root(file)) is None:
            raise InputError(f"{file}: not in a git repository, so it has no revision {revision!r}")
        by_root[root].append(file)
    changes = Changes()
    for root, files in by_root.items():
        _compare(Revision(root, revision), files, release, changes)
    places = {(Path(rule.file).resolve(), rule.line) for rule in selected}
    narrowed = {file for file, _ in places} - {file.resolve() for file in whole}
    changes.rules = [
        rule
        for rule in changes.rules
        if (file := Path(rule.file).resolve()) not in narrowed or (file, rule.line) in places
    ]
    return changes
