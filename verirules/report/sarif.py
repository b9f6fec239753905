"""SARIF 2.1.0."""

import json
import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .annotations import Annotation, fingerprints

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "note": "note"}


def _plain(text: str) -> str:
    """In a SARIF message, {0} is a placeholder and [text](target) is a link."""
    return text.replace("{", "{{").replace("}", "}}").replace("](", "] (")


def _artifact(path: str) -> dict[str, str]:
    if os.path.isabs(path):
        return {"uri": Path(path).as_uri()}
    return {"uri": quote(os.fsencode(path)), "uriBaseId": "SRCROOT"}


def _location(annotation: Annotation) -> dict[str, Any]:
    region = {"startLine": annotation.rule.line, "endLine": annotation.rule.end_line}
    return {"physicalLocation": {"artifactLocation": _artifact(annotation.path), "region": region}}


def _fix(annotation: Annotation) -> dict[str, Any]:
    replacements = [
        {
            "deletedRegion": {
                "startLine": edit.line,
                "startColumn": edit.column,
                "endLine": edit.end_line,
                "endColumn": edit.end_column,
            },
            "insertedContent": {"text": edit.text},
        }
        for edit in annotation.edits
    ]
    return {
        "description": {"text": "Apply the proved repair."},
        "artifactChanges": [{"artifactLocation": _artifact(annotation.path), "replacements": replacements}],
    }


def as_sarif(annotations: Sequence[Annotation]) -> str:
    checks = {annotation.check: annotation.description for annotation in annotations}
    driver = {
        "name": "verirules",
        "version": version("verirules"),
        "rules": [{"id": check, "shortDescription": {"text": text}} for check, text in checks.items()],
    }
    results = [
        {
            "ruleId": annotation.check,
            "ruleIndex": list(checks).index(annotation.check),
            "level": _LEVELS.get(annotation.label, "warning"),
            "message": {"text": _plain(annotation.message)},
            "locations": [_location(annotation)],
            # GitHub reads no other name. Its own hash of the line would merge the findings of one line.
            "partialFingerprints": {"primaryLocationLineHash": fingerprint, "ruleContent/v1": fingerprint},
            **({"fixes": [_fix(annotation)]} if annotation.edits else {}),
        }
        for annotation, fingerprint in zip(annotations, fingerprints(annotations), strict=True)
    ]
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1)
