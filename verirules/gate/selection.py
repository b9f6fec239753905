"""The rules that a command is asked about, and the rules around them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..rules.discovery import shipped
from ..rules.loading import COMMAND_LINE, load, load_file, parse
from ..rules.pattern import Rule
from .changes import changed_rules


@dataclass
class Selection:
    rules: list[Rule] = field(default_factory=list)
    release: str | None = None
    since: str | None = None
    narrowed: set[Path] = field(default_factory=set)  # the files of which only some lines were named
    compared: list[Rule] = field(default_factory=list)  # all the rules of files that may have changed
    notes: list[str] = field(default_factory=list)

    @property
    def unchanged(self) -> list[Rule]:
        chosen = set(self.rules)
        return [rule for rule in self.compared if rule not in chosen]

    @property
    def context(self) -> list[Rule]:
        """Every rule of the files concerned, in order. This may load a file again."""
        if self.compared:
            return self.compared + [rule for rule in self.rules if rule.file == COMMAND_LINE]
        partial = dict.fromkeys(rule.file for rule in self.rules if Path(rule.file) in self.narrowed)
        whole = [rule for rule in self.rules if rule.file not in partial]
        return whole + [rule for file in partial for rule in load_file(Path(file), self.release)]


def source_path(file: str) -> Path | None:
    """Where the file that a rule names is. The built-in rules name theirs from the top of the package."""
    places = () if file == COMMAND_LINE else (Path(file), shipped("rulesets").parent / file)
    return next(filter(Path.is_file, places), None)


def select(
    paths: Sequence[str | os.PathLike[str]],
    texts: Sequence[str] = (),
    release: str | None = None,
    since: str | None = None,
) -> Selection:
    """The rules that paths and rule texts name. A rule given as text has no history, so it always counts."""
    narrowed = {Path(os.fspath(path).rpartition(":")[0]) for path in paths if not os.path.exists(path)}
    chosen = Selection(release=release, since=since, narrowed=narrowed)
    if since is not None and (paths or not texts):
        changes = changed_rules(since, *paths, release=release)
        chosen.rules, chosen.compared, chosen.notes = changes.rules, changes.compared, changes.notes
    elif paths or not texts:
        chosen.rules = load(*paths, release=release)
    chosen.rules += [rule for text in texts for rule in parse(text, release)]
    return chosen
