"""What `verirules opcodes` found, as text or JSON."""

import json
from collections import Counter
from dataclasses import asdict

from click import style

from ..gate.definitions import OpcodeCheck
from ..run.definitions import STATUSES, DefinitionResult
from .findings import counted, printable

FORMATS = ("text", "json")
SCHEMA = 1


def _lines(result: DefinitionResult) -> list[str]:
    status = style(result.status, fg="red", bold=True) if result.is_unexplained else result.status
    reason = f", because of {result.reason}" if result.reason else ""
    lines = [f"{printable(result.name)}: {status}{printable(reason)}"]
    for difference in result.differences:
        if difference.fault:
            lines.append(f"  a known fault of the constant folder: {difference.fault}")
        lines.append(f"  {printable(difference.describe(result.name))}")
    return lines


def _tally(results: list[DefinitionResult], noun: str) -> str:
    counts = Counter(result.status for result in results)
    excused = sum(x.status == "different" and not x.is_unexplained for x in results)
    remarks = {"different": f" ({excused} only by known faults)" if excused else ""}
    parts = (f"{counts[status]} {status}{remarks.get(status, '')}" for status in STATUSES if counts[status])
    return f"{counted(len(results), noun)}: {', '.join(parts)}."


def _as_text(check: OpcodeCheck) -> str:
    """What needs attention comes last, next to the summary."""
    results = sorted(
        check.opcodes + check.conditions, key=lambda x: (x.is_unexplained, STATUSES.index(x.status))
    )
    groups = {"opcode": check.opcodes, "condition": check.conditions}
    tallies = [style(_tally(group, noun), bold=True) for noun, group in groups.items() if group]
    return "\n".join([*(line for result in results for line in _lines(result)), "", *tallies])


def render_opcodes(check: OpcodeCheck, form: str) -> str:
    return json.dumps({"schema": SCHEMA, **asdict(check)}) if form == "json" else _as_text(check)
