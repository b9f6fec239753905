"""The rules that differ between a git revision and the working tree.

A rule differs if its cache key does, so whatever could change its verdict counts. So does a rule that an
earlier one no longer protects, or that gains or loses an accept comment.
"""

import functools
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import Path

from ..errors import InputError
from ..opcodes.extensions import Extension
from ..rules.checkout import sources_at
from ..rules.comments import rules_by_comment
from ..rules.discovery import Candidate, candidates, tree_files, tree_root
from ..rules.loading import Loader, split_line
from ..rules.pattern import Rule
from ..rules.vocabulary import extended
from ..run.cache import rule_key
from ..run.verify import verify
from .earlier import EarlierTree
from .exposure import exposed
from .git import Revision, repository_root
from .pairing import Occurrence, pair

RulesByFile = dict[Path, list[Rule]]


@dataclass
class Changes:
    rules: list[Rule] = field(default_factory=list)  # added or altered
    compared: list[Rule] = field(default_factory=list)  # all the rules of the files that may have changed
    notes: list[str] = field(default_factory=list)
    files_run: list[Candidate] = field(default_factory=list)


def _keys(files: RulesByFile) -> Callable[[Rule], Hashable]:
    """An accept comment changes no verdict, but its coming or going changes what is reported.

    Whether it still accepts anything depends on all the rules that it stands by, so they change together.
    """
    sharing = rules_by_comment(rule for rules in files.values() for rule in rules)
    accepted = {place: frozenset(rule.content for rule in rules) for place, rules in sharing.items()}

    def key(rule: Rule) -> Hashable:
        return rule_key(rule), rule.accept and (bool(rule.accept.reason), accepted[rule.file, rule.accept])

    return key


def _occurrences(
    files: RulesByFile, extensions: Sequence[Extension], key: Callable[[Rule], Hashable]
) -> list[Occurrence]:
    return [
        Occurrence((key(rule), rule.expected_to_fail, rule.in_no_pass), str(path), rule.pass_name)
        for path, rules in files.items()
        for rule in extended(rules, extensions)
    ]


class _Repository:
    """The comparison of one repository's rule files."""

    def __init__(self, revision: Revision, earlier: EarlierTree, loader: Loader, changes: Changes) -> None:
        self._revision, self._earlier, self._loader, self._changes = revision, earlier, loader, changes

    def _note(self, what: str, error: InputError) -> None:
        self._changes.notes.append(f"every rule {what} counts as new: at {self._revision.name}, {error}")

    def _may_differ(self, files: list[Candidate]) -> list[Candidate]:
        sources_of = functools.cache(sources_at)
        inputs = {file: {file.path, *tree_files(file.path, sources_of)} for file in files}
        for root in set(filter(None, (tree_root(file.path) for file in files))):
            top = self._revision.relative(root)
            if top and any(top / path in self._revision.blobs for path in sources_of(root).missing):
                return files  # a file that could bear on them was deleted or moved
        same = self._revision.same(set().union(*inputs.values()))
        return [file for file in files if not same >= inputs[file] or not file.stands_alone]

    def _earlier_extensions(self, extensions: Sequence[Extension]) -> list[Extension]:
        earlier = []
        for extension in extensions:
            try:
                earlier.append(self._earlier.extension(extension))
            except InputError as error:
                self._note(f"that uses {extension.name}", error)
        return earlier

    def _earlier_rules(self, current: RulesByFile, files: list[Candidate]) -> RulesByFile:
        earlier: RulesByFile = {}
        for file in (file for file in files if file.path in current):
            try:
                earlier[file.path] = self._earlier.rules(file, self._loader.reads_of(file))
            except InputError as error:
                if current[file.path]:
                    self._note(f"of {self._revision.relative(file.path)}", error)
            if not current[file.path] and earlier.get(file.path) and file.purpose is None:
                raise InputError(f"{file.path}: no rules found, but it had some at {self._revision.name}")
        if any(self._revision.relative(path) not in self._revision.blobs for path in current):
            for file in self._earlier.former_files():
                with suppress(InputError):
                    earlier[file.path] = self._earlier.rules(file)
        return earlier

    def _unproved(self, rules: list[Rule], extensions: Sequence[Extension]) -> set[Rule]:
        """A proved rule needs no protection."""
        meant = extended(rules, extensions)
        results = verify(meant, cache=self._loader.cache).results if rules else []
        proved = {result.rule for result in results if result.verdict in ("proved", "vacuous")}
        return {rule for rule, copy in zip(rules, meant, strict=True) if copy not in proved}

    def compare(self, files: list[Candidate], extensions: Sequence[Extension]) -> None:
        old_extensions = self._earlier_extensions(extensions)
        if [x.digest for x in old_extensions] == [x.digest for x in extensions]:
            files = self._may_differ(files)
        current = self._loader.files(files)
        earlier = self._earlier_rules(current, files)
        same_key = pair(
            _occurrences(earlier, old_extensions, _keys(earlier)),
            _occurrences(current, extensions, _keys(current)),
        )
        same_text = pair(*(_occurrences(x, (), attrgetter("content")) for x in (earlier, current)))
        old, new = ([rule for rules in files.values() for rule in rules] for files in (earlier, current))
        unprotected = self._unproved(
            exposed(old, new, {new[x]: old[at] for x, at in same_key.items()}), extensions
        )
        for index, rule in enumerate(new):
            if rule in unprotected:
                note = f"{rule.location} is checked again: an earlier rule no longer takes its matches first"
                self._changes.notes = list(dict.fromkeys([*self._changes.notes, note]))
            # Nothing tells whether the rules that an unchecked one stands for have changed.
            if index not in same_key or rule.unchecked or rule in unprotected:
                rule = replace(rule, is_new=index not in same_text)
                self._changes.rules.append(rule)
            self._changes.compared.append(rule)


def changed_rules(
    revision: str,
    *paths: str | os.PathLike[str],
    release: str | None = None,
    extensions: Sequence[str | os.PathLike[str]] = (),
    cache: bool = True,
) -> Changes:
    """The rules under `paths`, or the current folder, that `revision` lacks once loops are expanded.

    Both versions of a changed file are executed. `PATH:LINE` works as it does for `load`.
    """
    places = list(map(split_line, paths or ["."]))
    found = candidates((path for path, _ in places), cache)
    by_root: dict[Path, list[Candidate]] = defaultdict(list)
    for file in dict.fromkeys(file for files in found.values() for file in files):
        if (root := repository_root(file.path)) is None:
            raise InputError(f"{file.path}: not in a git repository, so it has no revision {revision!r}")
        by_root[root].append(file)
    loader, read = Loader(release, cache=cache), list(map(Extension.read, extensions))
    changes = Changes(files_run=loader.files_run)
    for root, files in by_root.items():
        with tempfile.TemporaryDirectory(prefix="verirules-") as scratch:
            commit = Revision(root, revision)
            _Repository(commit, EarlierTree(commit, Path(scratch), release, cache), loader, changes).compare(
                files, read
            )
    if lines := [f"{found[path][0].path}:{line}" for path, line in places if line is not None]:
        whole = {str(file.path) for path, line in places if line is None for file in found[path]}
        asked = {(rule.file, rule.line) for rule in loader.targets(lines)[0]}
        changes.rules = [x for x in changes.rules if x.file in whole or (x.file, x.line) in asked]
    return changes
