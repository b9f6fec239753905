"""Workflow commands that GitHub Actions turns into annotations."""

from collections.abc import Sequence

from ..rules.loading import COMMAND_LINE
from .annotations import Annotation

_LEVELS = {"error": "error", "note": "notice"}
_IN_MESSAGE = str.maketrans({mark: f"%{ord(mark):02X}" for mark in "%\r\n"})
_IN_PROPERTY = str.maketrans({mark: f"%{ord(mark):02X}" for mark in "%\r\n:,"})


def _command(annotation: Annotation) -> str:
    rule = annotation.rule
    place = {"file": annotation.path, "line": rule.line, "endLine": rule.end_line}
    properties = {**(place if rule.file != COMMAND_LINE else {}), "title": f"verirules: {annotation.check}"}
    listed = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    level = _LEVELS.get(annotation.label, "warning")
    return f"::{level} {listed}::{annotation.message.translate(_IN_MESSAGE)}"


def as_github(annotations: Sequence[Annotation]) -> str:
    return "\n".join(map(_command, annotations))
