"""Trying edits by loading the edited file: it must give the wanted rules, and all others as they were.

Loading a large file takes a second, so the edits of all sites are tried together, and halved on a failure.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from ..errors import InputError
from ..rules.pattern import Rule
from .sites import RuleSite
from .source import Source, Splice, UneditableError


def meaning_of(rule: Rule) -> Hashable:
    """All but its place."""
    return (
        rule.pass_name,
        rule.content,
        rule.expected_to_fail,
        rule.unchecked,
        rule.accept and rule.accept.reason,
    )


@dataclass(eq=False)
class Attempt:
    site: RuleSite
    edits: Iterator[frozenset[Splice] | UneditableError]
    splices: frozenset[Splice] = field(default_factory=frozenset)
    reason: str = ""  # why the last edit was given up

    def advance(self, reason: str = "") -> bool:
        """Moves on to the next edit, if there is one."""
        self.reason = reason
        for edit in self.edits:
            if not isinstance(edit, UneditableError):
                self.splices = edit
                return True
            self.reason = str(edit)
        return False

    @property
    def wanted(self) -> list[Rule]:
        return [rule for target in self.site.targets for rule in target.rules]


def splices_of(attempts: Sequence[Attempt]) -> set[Splice]:
    return {splice for attempt in attempts for splice in attempt.splices}


class Bench:
    def __init__(self, source: Source, rules: Sequence[Rule], load: Callable[[bytes], list[Rule]]) -> None:
        self.source, self.rules, self._load = source, rules, load
        self._loaded: dict[bytes, list[Rule]] = {}

    def rules_after(self, attempts: Sequence[Attempt]) -> list[Rule]:
        """Raises InputError if the edited file does not load."""
        data = self.source.edited(splices_of(attempts))
        if data not in self._loaded:
            self._loaded = {data: self._load(data)}
        return self._loaded[data]

    def _fault(self, attempts: Sequence[Attempt]) -> tuple[str, list[Attempt]] | None:
        """What is wrong with these edits together, and those that are certainly at fault."""
        splices = sorted(splices_of(attempts))
        if any(map(Splice.clashes_with, splices, splices[1:])):
            return "another repair changes the same text", []
        try:
            actual = list(map(meaning_of, self.rules_after(attempts)))
        except UneditableError as error:
            return str(error), list(attempts)
        except (InputError, UnicodeEncodeError) as error:
            return f"the edited file does not load: {error}", []
        targets = {x.old: x for attempt in attempts for x in attempt.site.targets}
        expected = [
            meaning_of(new) for x in self.rules for new in (targets[x].rules if x in targets else [x])
        ]
        missing = Counter(expected) - Counter(actual)
        if failed := [x for x in attempts if any(meaning_of(rule) in missing for rule in x.wanted)]:
            return "no edit of this text was found that gives the repaired rule", failed
        # Rules for different sizes never compete, so their order among each other is free.
        sized = {meaning_of(rule) for x in targets.values() if x.sizes for rule in x.rules}
        in_order = [x for x in actual if x not in sized] == [x for x in expected if x not in sized]
        return (
            None
            if in_order and len(actual) == len(expected) and not missing
            else ("the edit would change other rules", [])
        )

    def settle(self, pending: Sequence[Attempt], kept: list[Attempt]) -> None:
        """Adds to `kept` the attempts of which some edit is right. Each of the others has its `reason`."""
        while pending:
            if (fault := self._fault([*kept, *pending])) is None:
                kept += pending
                return
            reason, failed = fault
            failed = [*pending] if len(pending) == 1 else [x for x in failed if x in pending]
            if not failed:
                self.settle(pending[: len(pending) // 2], kept)
                self.settle(pending[len(pending) // 2 :], kept)
                return
            pending = [x for x in pending if x not in failed or x.advance(reason)]
