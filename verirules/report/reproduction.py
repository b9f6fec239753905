"""What `verirules reproduce` prints."""

import json
from collections.abc import Iterator
from typing import Any

from ..reproducer.results import Reproducer, Reproduction
from ..reproducer.summary import failure_lines
from .findings import printable
from .json import SCHEMA, counterexample_fields

FORMATS = ("text", "json")


def _lines(reproduction: Reproduction) -> Iterator[str]:
    for reproducer in reproduction.reproducers:
        yield f"{reproducer.rule.location}: {reproducer.rule.text}"
        yield from (f"    {line}" for line in failure_lines(reproducer))
        yield f"    wrote {', '.join(sorted(reproducer.contents))} in {reproduction.folder}"
        yield from (f"    note: {note}" for note in reproducer.notes)
        if reproducer.run:
            yield f"    {reproducer.run.verdict}: {reproduction.driver} {reproducer.run.message}"
    for rule, reason in reproduction.left_out:
        yield f"{rule.location}: note: no reproducer, as {reason}"


def _fields(reproducer: Reproducer, reproduction: Reproduction) -> dict[str, Any]:
    rule, shader, run = reproducer.rule, reproducer.shader, reproducer.run
    return {
        "file": rule.file,
        "line": rule.line,
        "text": rule.text,
        "mode": reproducer.mode,
        "options": reproducer.options,
        "counterexample": counterexample_fields(reproducer.example),
        "files": [str(reproduction.folder / name) for name in sorted(reproducer.contents)],
        "notes": reproducer.notes,
        "shader": shader
        and {
            "result_offset": shader.result_offset,
            "result_size": shader.result_size,
            "right": list(map(hex, shader.result_in(shader.expected))),
            "forbids_the_rule": shader.is_decisive,
        },
        "run": run
        and {
            "verdict": run.verdict,
            "message": run.message,
            "result": run.result and [*map(hex, run.result)],
        },
    }


def render_reproduction(reproduction: Reproduction, form: str) -> str:
    if form == "text":
        return "\n".join(map(printable, _lines(reproduction)))
    document = {
        "schema": SCHEMA,
        "driver": reproduction.driver,
        "reproducers": [_fields(x, reproduction) for x in reproduction.reproducers],
        "left_out": [
            {"file": rule.file, "line": rule.line, "text": rule.text, "reason": reason}
            for rule, reason in reproduction.left_out
        ],
    }
    return json.dumps(document, indent=2)
