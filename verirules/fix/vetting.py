"""Judging the rules that an edited file gives: each new one must be proved, and start no loop."""

from collections.abc import Hashable, Iterator, Sequence

from ..gate.linting import loops_from
from ..lint.passes import Passes
from ..opcodes.extensions import Extension
from ..rules.pattern import Rule
from ..rules.vocabulary import extended
from ..run.verify import Effort, verify
from .trying import Attempt, meaning_of


def _looping(rules: Sequence[Rule], asked: set[Hashable], effort: Effort) -> set[Hashable]:
    """Those of the asked rules that are part of a loop."""
    passes = Passes(extended(rules, [*map(Extension.read, effort.get("extensions", ()))]))
    faults = loops_from(passes, lambda rule: meaning_of(rule) in asked)
    return asked & {meaning_of(rule) for fault in faults for rule in (fault.rule, *fault.others)}


def _changed(attempt: Attempt) -> set[Hashable]:
    return set(map(meaning_of, attempt.wanted)) - {meaning_of(x.old) for x in attempt.site.targets}


def objections(
    attempts: Sequence[Attempt], before: Sequence[Rule], after: Sequence[Rule], effort: Effort
) -> Iterator[tuple[Attempt, str]]:
    """`before` and `after` are all the rules of the file."""
    new = {meaning for attempt in attempts for meaning in _changed(attempt)}
    results = verify([rule for rule in after if meaning_of(rule) in new], **effort).results
    clean = {meaning_of(x.rule) for x in results if x.verdict == "proved" and x.severity in (None, "note")}
    looping = _looping(after, new, effort)
    suspects = [attempt for attempt in attempts if looping & _changed(attempt)]
    looped = _looping(before, {meaning_of(x.old) for each in suspects for x in each.site.targets}, effort)
    for attempt in attempts:
        if not _changed(attempt) <= clean:
            yield attempt, "the edited rule is not proved, or it gets a warning"
        elif attempt in suspects and looped.isdisjoint(meaning_of(x.old) for x in attempt.site.targets):
            yield attempt, "the repaired rule would be part of a new loop"
