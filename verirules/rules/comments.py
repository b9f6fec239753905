"""The comments `# verirules: accept: REASON` of a rule file, and the rule that each belongs to."""

import io
import re
import tokenize
from dataclasses import replace

from .pattern import AcceptComment, Rule

_ACCEPT = re.compile(r"#\s*verirules\s*:\s*accept\b(?:\s*:(.*))?", re.IGNORECASE)


def accept_comments(source: bytes) -> list[AcceptComment]:
    """`source` is valid Python."""
    if not re.search(rb"(?i)verirules\s*:\s*accept", source):
        return []  # finding the comments of a large file takes a tenth of a second
    lines = io.BytesIO(b"\n".join(source.splitlines()))
    return [
        AcceptComment(token.start[0], (found[1] or "").strip())
        for token in tokenize.tokenize(lines.readline)
        if token.type == tokenize.COMMENT and (found := _ACCEPT.search(token.string))
    ]


def with_comments(rules: list[Rule], source: bytes) -> list[Rule]:
    """A comment beside one rule never reaches the rule below it."""
    by_line = {comment.line: comment for comment in accept_comments(source)}
    if not by_line:
        return rules
    spans = {(rule.line, rule.end_line) for rule in rules}
    covered = {line for first, last in spans for line in range(first, last + 1)}
    above = {line + 1: comment for line, comment in by_line.items() if line not in covered}
    comments = above | by_line
    return [replace(rule, accept=comments[rule.line]) if rule.line in comments else rule for rule in rules]
