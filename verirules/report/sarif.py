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


def _location(annotation: Annotation) -> dict[str, Any]:
    path, rule = annotation.path, annotation.rule
    artifact = (
        {"uri": Path(path).as_uri()}
        if os.path.isabs(path)
        else {"uri": quote(os.fsencode(path)), "uriBaseId": "SRCROOT"}
    )
    region = {"startLine": rule.line, "endLine": rule.end_line}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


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
        }
        for annotation, fingerprint in zip(annotations, fingerprints(annotations), strict=True)
    ]
    run = {"tool": {"driver": driver}, "results": results}
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1)
