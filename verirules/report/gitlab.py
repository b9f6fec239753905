"""GitLab's code quality report."""

import json
from collections.abc import Sequence

from .annotations import Annotation, fingerprints

_SEVERITIES = {
    "error": "critical",
    "warning": "major",
    "unsupported": "minor",
    "unknown": "minor",
    "note": "info",
}


def as_gitlab(annotations: Sequence[Annotation]) -> str:
    issues = [
        {
            "check_name": f"verirules/{annotation.check}",
            # A merge request shows the description as one paragraph.
            "description": annotation.message.replace("\n", " | "),
            "severity": _SEVERITIES[annotation.label],
            "fingerprint": fingerprint,
            "location": {
                "path": annotation.path,
                "lines": {"begin": annotation.rule.line, "end": annotation.rule.end_line},
            },
        }
        for annotation, fingerprint in zip(annotations, fingerprints(annotations), strict=True)
    ]
    return json.dumps(issues, indent=1)
