"""What `discover` found."""

import json
from dataclasses import asdict

from ..discover.results import Discovery
from ..rules.python_text import as_python
from .findings import conditions_of, counted, printable
from .statistics import summary

FORMATS = ("text", "json")
SCHEMA = 1
_MOST_SHOWN = 20


def _as_text(discovery: Discovery, output: str) -> str:
    blocks = []
    for found in discovery.rules[:_MOST_SHOWN]:
        details = [*conditions_of(found.rule), *([str(found.measured)] if found.measured else [])]
        blocks.append("\n".join(map(printable, [found.rule.text, *(f"    {line}" for line in details)])))
    if len(discovery.rules) > _MOST_SHOWN:
        blocks.append(f"and {len(discovery.rules) - _MOST_SHOWN} more")
    if discovery.shaders:
        blocks.append(summary(discovery.shaders))
    total = printable(
        f"{counted(len(discovery.rules), 'rule')} in {output}" if discovery.rules else "No rule found"
    )
    if discovery.shaders:
        total += f"; searched {discovery.searched} of {counted(discovery.patterns, 'pattern')}"
    return "\n\n".join([*blocks, total + "."])


def _as_json(discovery: Discovery) -> str:
    rules = [
        {"text": x.rule.text, "python": as_python(x.rule), **(asdict(x.measured) if x.measured else {})}
        for x in discovery.rules
    ]
    shaders = [
        {
            "name": shader.name,
            "before": {"instructions": shader.before.instructions, "cost": shader.before.cost},
            "after": {"instructions": shader.after.instructions, "cost": shader.after.cost},
        }
        for shader in discovery.shaders
    ]
    counts = {"patterns": discovery.patterns, "searched": discovery.searched}
    return json.dumps(
        {"schema": SCHEMA, "rules": rules, "shaders": shaders, **counts, "notes": discovery.notes}
    )


def render_discovery(discovery: Discovery, output: str, form: str) -> str:
    return _as_json(discovery) if form == "json" else _as_text(discovery, output)
