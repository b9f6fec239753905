"""Accept comments that accept nothing."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..lint.fault import Fault
from ..prove.results import RuleResult, Severity
from ..rules.comments import accept_comments, rules_by_comment
from ..rules.pattern import AcceptComment, Rule, stand_in
from .selection import RuleSelection, source_path

CHECK = "accept-comment"


def _fault(comment: AcceptComment, neighbour: Rule, severity: Severity, words: str) -> Fault:
    text = f"# verirules: accept: {comment.reason}".strip()
    place = stand_in(text, words, neighbour.release, neighbour.file, (comment.line, comment.line, 0))
    return Fault(CHECK, severity, place, (words,))


def misplaced_comments(chosen: RuleSelection) -> Iterator[Fault]:
    """Those without a reason or without a rule. No verdict is needed to tell."""
    for (_, comment), rules in rules_by_comment(chosen.rules).items():
        if not comment.reason:
            yield _fault(comment, rules[0], "error", "it needs a reason, and accepts nothing without one")
    attached = rules_by_comment(chosen.context)
    for file, rule in {rule.file: rule for rule in chosen.context}.items():
        if (path := source_path(file)) and Path(file) not in chosen.narrowed:
            words = "it accepts nothing: it belongs on a rule's first line, or alone on the line above"
            for comment in accept_comments(path.read_bytes()):
                if (file, comment) not in attached:
                    yield _fault(comment, rule, "warning", words)


def stale_comments(results: Iterable[RuleResult], context: Iterable[Rule]) -> Iterator[Fault]:
    """`results` are at every size and mode. A comment is stale once all its rules are known to be clean."""
    clean = rules_by_comment(x.rule for x in results if x.verdict == "proved" and x.severity is None)
    for (file, comment), rules in rules_by_comment(context).items():
        if comment.reason and len(clean.get((file, comment), ())) >= len(rules):
            words = "it no longer accepts anything, since the rule is proved: remove it"
            yield _fault(comment, rules[0], "warning", words)
