"""Findings pinned to lines of a repository: what GitLab, GitHub and SARIF viewers have in common."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ..gate.git import repository_root
from ..gate.review import Review, TextEdit
from ..prove.results import Report, RuleResult
from ..rules.loading import COMMAND_LINE
from ..rules.pattern import Rule
from .findings import printable
from .groups import cause_groups

ANNOTATION_FORMATS = ("gitlab", "sarif", "github")
CHECKS = {
    "refuted": "There is an input on which the replacement differs from the search.",
    "invalid": "The rule is ill-formed.",
    "vacuous": "The rule can never match.",
    "unsupported": "The rule uses an opcode or a condition that has no model.",
    "proved": "The rule is proved, with a caveat.",
    "unknown": "The rule could be neither proved nor refuted in the time allowed.",
    "accept-comment": "The comment accepts nothing.",
}


@dataclass(frozen=True)
class Annotation:
    check: str
    description: str  # of the check
    label: str  # one of LABELS
    rule: Rule
    lines: Sequence[str]  # what is said under the rule's text
    edits: Sequence[TextEdit] = ()  # that repair it

    @property
    def path(self) -> str:
        return repository_path(self.rule.file)

    @property
    def message(self) -> str:
        return "\n".join(map(printable, [self.rule.text, *self.lines]))


def repository_path(file: str) -> str:
    """From the top of the repository, which is how a code host finds a file."""
    if file == COMMAND_LINE:
        return file
    path, here = Path(file).resolve(), Path.cwd().resolve()
    roots = filter(None, (repository_root(here), repository_root(path), here))
    return next((path.relative_to(root) for root in roots if path.is_relative_to(root)), path).as_posix()


def fingerprints(annotations: Iterable[Annotation]) -> Iterator[str]:
    """One for each. They are distinct, as hosts drop repeats, and they do not change when lines move."""
    seen: Counter[object] = Counter()
    for annotation in annotations:
        rule = annotation.rule
        key = annotation.check, annotation.label, annotation.path, rule.text, rule.condition, rule.when
        seen[key] += 1
        yield hashlib.sha256(ascii((key, seen[key])).encode()).hexdigest()[:32]


def _edits(results: Iterable[RuleResult], review: Review) -> Sequence[TextEdit]:
    """The rules of one finding come from one text, and so share their edits."""
    return next((review.edits[x.rule] for x in results if x.rule in review.edits), ())


def annotations_of(report: Report) -> list[Annotation]:
    review = Review.of(report)
    findings = [finding for group in cause_groups(review) for finding in group.findings]
    found = [
        Annotation(
            x.first.verdict,
            CHECKS[x.first.verdict],
            x.label,
            x.first.rule,
            x.lines,
            _edits(x.results, review),
        )
        for x in findings
    ]
    return found + [
        Annotation(x.kind, CHECKS[x.kind], x.severity, x.rule, x.lines) for x in review.open_faults
    ]


def render_annotations(annotations: Sequence[Annotation], form: str) -> str:
    document: str = getattr(import_module(f"{__package__}.{form}"), f"as_{form}")(annotations)
    return document
