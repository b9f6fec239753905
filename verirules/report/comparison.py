"""What `compare` found, in each of its formats."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from shlex import quote

from click import style

from ..compare.steps import Comparison, Shown, Step
from ..errors import labelled
from .findings import counted, printable

FORMATS = ("text", "json")
SCHEMA = 1
_MOST_INPUTS = 24
_COLOURS = {"refuted": "red", "unknown": "magenta"}


def _listed(title: str, step: Step, rows: list[Shown], with_sides: bool = True) -> Iterator[str]:
    if rows:
        yield title
    for shown in rows:
        place = step.files[shown.side] + (f":{shown.line}" if shown.line else "")
        side = f"{shown.side:6} " if with_sides else ""
        yield f"  {side}{place}: {shown.text}" + (f"  ->  {shown.value}" if shown.value else "")


def _details(step: Step) -> Iterator[str]:
    finding = step.finding
    yield from _listed("with these inputs:", step, finding.inputs[:_MOST_INPUTS], with_sides=False)
    if more := finding.inputs[_MOST_INPUTS:]:
        yield f"  and {len(more)} more, which --format json lists"
    yield from _listed("the first values that differ:", step, finding.first_difference)
    yield from _listed("the effect:", step, finding.effects)
    yield from _listed("at:", step, finding.stopped_at)
    if finding.rule:
        yield "the change, as a rule:"
        yield "  verirules verify -e " + (
            quote(finding.rule) if {*'"$`\\!'} & {*finding.rule} else f'"{finding.rule}"'
        )


def _block(step: Step, names_shader: bool) -> str:
    finding = step.finding
    subject = [step.pass_name, f"in the {step.shader}" if names_shader else None]
    subject.append(finding.function and f"in {finding.function}")
    headline = ": ".join(filter(None, [" ".join(filter(None, subject)), finding.reason]))
    label = style(f"{step.verdict}:", fg=_COLOURS[step.verdict], bold=True)
    first = f"{style(printable(step.after) + ':', bold=True)} {label} {printable(headline)}"
    return "\n  ".join([first, *map(printable, _details(step))])


def _as_text(comparison: Comparison) -> str:
    steps, shaders = comparison.steps, {step.shader for step in comparison.steps}
    blocks = [_block(step, len(shaders) > 1) for step in steps if step.verdict != "proved"]
    counts = Counter(step.verdict for step in steps)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("proved", "refuted", "unknown"))
    closing = [printable(labelled("note", note)) for note in comparison.notes]
    for step in comparison.first_breaks:
        if step.pass_name:
            closing.append(printable(f"{step.pass_name} is the first pass that breaks the {step.shader}."))
    closing.append(
        f"{style(tally, bold=True)} in {counted(len(steps), 'step')} of {counted(len(shaders), 'shader')}."
    )
    return "\n\n".join([*blocks, "\n".join(closing)])


def _as_json(comparison: Comparison) -> str:
    steps = [
        {"pass": x.pass_name, "shader": x.shader, "before": x.before, "after": x.after, **asdict(x.finding)}
        for x in comparison.steps
    ]
    breaks = [{"shader": x.shader, "pass": x.pass_name, "after": x.after} for x in comparison.first_breaks]
    return json.dumps(
        {
            "schema": SCHEMA,
            "verdict": comparison.verdict,
            "steps": steps,
            "first_breaks": breaks,
            "notes": comparison.notes,
        }
    )


def render_comparison(comparison: Comparison, form: str) -> str:
    return _as_json(comparison) if form == "json" else _as_text(comparison)
