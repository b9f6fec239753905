"""The comments `# verirules: accept: REASON` of a rule file, and the rule that each belongs to."""

import io
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .pattern import AcceptComment, Rule

_ACCEPT = re.compile(r"#\s*verirules\s*:\s*accept\b(?:\s*:(.*))?", re.IGNORECASE)


def _comments(source: bytes) -> Iterator[tuple[AcceptComment, bool]]:
    """Each, and whether it can be about the line below: it stands alone, or after an opening."""
    if not re.search(rb"(?i)verirules\s*:\s*accept", source):
        return  # finding the comments of a large file takes a tenth of a second
    lines = io.BytesIO(b"\n".join(source.splitlines()))
    for token in tokenize.tokenize(lines.readline):
        if token.type == tokenize.COMMENT and (found := _ACCEPT.search(token.string)):
            before = token.line[: token.start[1] + found.start()].strip("# \t\f")
            looks_down = before == "" or (found.start() == 0 and before.endswith(("[", "(", ":")))
            yield AcceptComment(token.start[0], (found[1] or "").strip()), looks_down


def accept_comments(source: bytes) -> list[AcceptComment]:
    """`source` is valid Python."""
    return [comment for comment, _ in _comments(source)]


def with_comments(rules: list[Rule], source: bytes) -> list[Rule]:
    """A comment beside a rule, a call or a rule that is commented out never reaches the rule below it."""
    found = list(_comments(source))
    if not found:
        return rules
    spans = {(rule.line, rule.end_line) for rule in rules}
    covered = {line for first, last in spans for line in range(first, last + 1)}
    above = {x.line + 1: x for x, looks_down in found if looks_down and x.line not in covered}
    comments = above | {comment.line: comment for comment, _ in found}
    return [replace(rule, accept=comments[rule.line]) if rule.line in comments else rule for rule in rules]


def rules_by_comment(rules: Iterable[Rule]) -> dict[tuple[str, AcceptComment], list[Rule]]:
    found = defaultdict(list)
    for rule in rules:
        if rule.accept:
            found[rule.file, rule.accept].append(rule)
    return found
