"""Workflow commands that GitHub Actions turns into annotations."""

from collections import defaultdict
from collections.abc import Sequence

from ..rules.loading import COMMAND_LINE
from .annotations import Annotation
from .findings import printable

_LEVELS = {"error": "error", "note": "notice"}
_KEPT = 10  # of each level, from one step; GitHub drops the rest without a word
_IN_MESSAGE = str.maketrans({mark: f"%{ord(mark):02X}" for mark in "%\r\n"})
_IN_PROPERTY = str.maketrans({mark: f"%{ord(mark):02X}" for mark in "%\r\n:,"})


def _command(level: str, annotation: Annotation) -> str:
    rule = annotation.rule
    place = {"file": annotation.path, "line": rule.line, "endLine": rule.end_line}
    properties = {**(place if rule.file != COMMAND_LINE else {}), "title": f"verirules: {annotation.check}"}
    listed = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{annotation.message.translate(_IN_MESSAGE)}"


def _overflow(level: str, annotations: Sequence[Annotation]) -> list[str]:
    """One annotation that counts these, and each of them as plain lines of the log."""
    places = [printable(f"{x.path}:{x.rule.line}") for x in annotations]
    summary = printable(f"{len(places)} more, in full in the log: {', '.join(places)}")
    lines = [f"::{level} title=verirules::{summary.translate(_IN_MESSAGE)}"]
    for place, annotation in zip(places, annotations, strict=True):
        # The runner obeys "::" at the start of a line, and "##[" anywhere in it.
        text = f"{place}: {annotation.label}: {annotation.message}".replace("##[", "## [")
        lines.append(text.replace("\n", "\n  | "))
    return lines


def as_github(annotations: Sequence[Annotation]) -> str:
    by_level: dict[str, list[Annotation]] = defaultdict(list)
    for annotation in annotations:
        by_level[_LEVELS.get(annotation.label, "warning")].append(annotation)
    lines = []
    for level, listed in by_level.items():
        shown = listed if len(listed) <= _KEPT else listed[: _KEPT - 1]
        lines += [_command(level, annotation) for annotation in shown]
        if rest := listed[len(shown) :]:
            lines += _overflow(level, rest)
    return "\n".join(lines)
