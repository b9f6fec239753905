"""Findings that were accepted, so that a gate fails only on new ones."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from ..prove.results import InstanceResult, Report, RuleResult
from ..rules.loading import COMMAND_LINE
from ..rules.pattern import Rule
from .pairing import Occurrence, pair
from .standing import instance_label, is_worse, label_of


def _instance_name(instance: InstanceResult) -> str:
    """Stored baselines hold these names, so their form is fixed."""
    sizes = [f"{name}@{size}" for name, size in sorted(instance.sizes.items())]
    return " ".join([*sizes, "->", str(instance.result_size), instance.mode])


def _failing_instances(result: RuleResult) -> dict[str, str]:
    labels: dict[str, str] = {}
    for instance in result.instances:
        name, label = _instance_name(instance), instance_label(result, instance)
        if label and is_worse(label, than=labels.get(name)):
            labels[name] = label
    return labels


@dataclass(frozen=True, eq=False)
class Entry:
    rule: Rule  # its file is relative to the baseline's folder, and it has no line
    label: str
    instances: dict[str, str]  # the label of each instance that had one

    def covers(self, result: RuleResult) -> bool:
        """Whether the result is nowhere worse than what was accepted."""
        return not is_worse(label_of(result), than=self.label) and not any(
            is_worse(label, than=self.instances.get(name))
            for name, label in _failing_instances(result).items()
        )


@dataclass
class Acceptance:
    accepted: set[Rule] = field(default_factory=set)
    worsened: set[Rule] = field(default_factory=set)  # they have an entry, and it does not cover them
    stale: list[Entry] = field(default_factory=list)  # entries whose finding no longer occurs

    @staticmethod
    def of(results: Iterable[RuleResult], entries: dict[Rule, Entry]) -> "Acceptance":
        comparison = Acceptance()
        for result in results:
            if label_of(result) and (entry := entries.get(result.rule)):
                (comparison.accepted if entry.covers(result) else comparison.worsened).add(result.rule)
        return comparison


@dataclass
class Baseline:
    folder: Path  # what the entries' files are relative to
    entries: list[Entry] = field(default_factory=list)

    def _relative(self, file: str) -> str:
        return _relative(Path.cwd(), file, self.folder)

    def entries_of(self, rules: Sequence[Rule]) -> dict[Rule, Entry]:
        """Each entry goes to one rule at most, so a second copy of an accepted rule has none."""
        current = [Occurrence(x.content, self._relative(x.file), x.pass_name) for x in rules]
        checked = {occurrence.file for occurrence in current}
        # While an entry's own file exists unchecked, a rule elsewhere is a copy and not a move.
        entries = [
            entry
            for entry in self.entries
            if entry.rule.file in checked or not (self.folder / entry.rule.file).exists()
        ]
        earlier = [Occurrence(x.rule.content, x.rule.file, x.rule.pass_name) for x in entries]
        return {rules[new]: entries[old] for new, old in pair(earlier, current).items()}

    def apart_from(self, rules: Sequence[Rule]) -> "Baseline":
        """Without the entries that belong to these rules."""
        taken = set(self.entries_of(rules).values())
        return Baseline(self.folder, [entry for entry in self.entries if entry not in taken])

    def compare(self, report: Report, complete: Iterable[str] = ()) -> Acceptance:
        """`complete` names the files of which the report has every rule, at every size and mode.

        Only their entries, and those of deleted files, can be found stale.
        """
        failing = [result for result in report.unaccepted if label_of(result)]
        entries = self.entries_of([result.rule for result in failing])
        return replace(Acceptance.of(failing, entries), stale=self._unused(entries.values(), complete))

    def _unused(self, used: Collection[Entry], complete: Iterable[str]) -> list[Entry]:
        used, files = set(used), set(map(self._relative, complete))

        def was_looked_for(file: str) -> bool:
            deleted = file != COMMAND_LINE and not (self.folder / file).exists()
            return file in files or (deleted and bool(files))

        return [entry for entry in self.entries if entry not in used and was_looked_for(entry.rule.file)]

    def pruned(self, report: Report, complete: Iterable[str]) -> "Baseline":
        """Without its stale entries. It accepts nothing new."""
        stale = set(self.compare(report, complete).stale)
        return Baseline(self.folder, [entry for entry in self.entries if entry not in stale])

    def accepting(self, report: Report, complete: Iterable[str] = ()) -> "Baseline":
        """With the report's findings, and without stale entries. Entries for other rules stay."""
        failing = [(result, label) for result in report.unaccepted if (label := label_of(result))]
        kept = self.pruned(report, complete).apart_from([result.rule for result, _ in failing]).entries
        fresh = [
            Entry(
                replace(result.rule, file=self._relative(result.rule.file), line=0, end_line=0, column=0),
                label,
                _failing_instances(result),
            )
            for result, label in failing
        ]
        return Baseline(self.folder, kept + fresh)


@cache
def _relative(working_folder: Path, file: str, folder: Path) -> str:
    if file == COMMAND_LINE:
        return file
    return Path(os.path.relpath((working_folder / file).resolve(), folder)).as_posix()
