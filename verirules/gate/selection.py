"""The rules that a command is asked about, and the rules around them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..rules.discovery import Candidate, shipped
from ..rules.loading import COMMAND_LINE, Loader, load, parse, split_line
from ..rules.pattern import Rule
from .changes import changed_rules
from .meanings import changed_meanings


@dataclass
class RuleSelection:
    rules: list[Rule] = field(default_factory=list)
    since: str | None = None
    narrowed: set[Path] = field(default_factory=set)  # the files of which only some lines were named
    context: list[Rule] = field(default_factory=list)  # every rule of the files that were loaded, in order
    notes: list[str] = field(default_factory=list)
    files_run: list[Candidate] = field(default_factory=list)

    @property
    def unchanged(self) -> list[Rule]:
        """The rules that `since` left out."""
        chosen = set(self.rules)
        return [] if self.since is None else [rule for rule in self.context if rule not in chosen]


def source_path(file: str) -> Path | None:
    """Where the file that a rule names is. The built-in rules name theirs from the top of the package."""
    places = () if file == COMMAND_LINE else (Path(file), shipped("rulesets").parent / file)
    return next(filter(Path.is_file, places), None)


def select(
    paths: Sequence[str | os.PathLike[str]],
    texts: Sequence[str] = (),
    release: str | None = None,
    since: str | None = None,
    extensions: Sequence[str | os.PathLike[str]] = (),
    cache: bool = True,
) -> RuleSelection:
    """The rules that paths and rule texts name. A rule given as text has no history, so it always counts."""
    narrowed = {path for path, line in map(split_line, paths) if line is not None}
    chosen = RuleSelection(since=since, narrowed=narrowed)
    if since is not None and (paths or not texts):
        changes = changed_rules(since, *paths, release=release, extensions=extensions, cache=cache)
        chosen.rules, chosen.context = changes.rules, changes.compared
        chosen.notes, chosen.files_run = changes.notes, changes.files_run
    elif paths:
        loader = Loader(release, cache=cache)
        chosen.rules, chosen.context = loader.targets(paths)
        chosen.files_run = loader.files_run
    elif not texts:
        chosen.rules = chosen.context = load(release=release)
    given = [
        replace(rule, is_new=since is not None)
        for number, text in enumerate(texts, 1)
        for rule in parse(text, release, number)
    ]
    chosen.rules, chosen.context = chosen.rules + given, chosen.context + given
    chosen.notes += changed_meanings(chosen.rules)
    return chosen
