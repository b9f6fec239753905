"""The verdict on one pair of dumps: their settings, each of their functions, and each way to read them."""

from dataclasses import replace

from ..garbage import without_collection
from ..ir.comparable import Comparable, Dump
from ..ir.formats import may_hide_licences, readings
from ..ir.program import Function, NotUnderstoodError
from ..prove.witness import decimal
from ..solve.budget import Budget
from ..terms.formats import FORMATS
from .refinement import refines
from .results import Conclusion, Observed, Spot
from .steps import Finding, Shown

Programs = tuple[Comparable, Comparable]
PROVED = Finding("proved")
_SECONDS_ON_A_LOWERING = 1.0


def _value(seen: Observed | None) -> str:
    if seen is None or seen.bits is None:
        return "undefined" if seen else ""
    if seen.size == 1:
        return "true" if seen.bits else "false"
    bits = f"{seen.bits:#0{seen.size // 4 + 2}x}"
    return f"{bits} ({decimal(seen.bits, seen.size)})" if seen.is_float and seen.size in FORMATS else bits


def _shown(
    programs: Programs, spot: Spot | None, seen: Observed | None = None, is_after: bool = False
) -> Shown:
    """`is_after` is for a value that has no spot."""
    is_after = spot.is_after if spot else is_after
    side, program = ("after", programs[1]) if is_after else ("before", programs[0])
    place = spot and program.place(spot.instruction)
    line, text = place or (None, "a constant or a choice")
    behaviour = spot and next(
        filter(None, (x.behaviours.get(spot.instruction) for x in program.functions.values())), None
    )
    part = behaviour.part if behaviour else ""
    if spot and spot.instruction.lanes > 1:
        part = f"component {spot.lane}"
    return Shown(side, line, f"{text} [{part}]" if part else text, _value(seen))


def _finding(programs: Programs, conclusion: Conclusion) -> Finding:
    example = conclusion.counterexample
    if example is None:
        spots = [_shown(programs, spot) for spot in conclusion.spots]
        return Finding(conclusion.verdict, conclusion.reason or None, stopped_at=spots)
    operands = example.operands or (None, None)
    return Finding(
        "refuted",
        example.summary,
        inputs=[_shown(programs, seen.spot, seen) for seen in example.inputs],
        first_difference=[
            _shown(programs, x.spot, x, bool(side)) for side, x in enumerate(example.first or ())
        ],
        effects=[
            _shown(programs, spot, seen) for spot, seen in zip(example.effects, operands, strict=True) if spot
        ],
        rule=example.rule,
    )


def _obstacle(before: Comparable, after: Comparable) -> str | None:
    """What differs outside the functions that both have."""
    names = sorted(before.settings.keys() | after.settings.keys())
    if changed := [name for name in names if before.settings.get(name) != after.settings.get(name)]:
        return f"they differ in {', '.join(changed)}"
    if before.entries != after.entries:
        return f"only one has the entry point {min(before.entries ^ after.entries)}"
    if not after.entries:
        return "they have no entry point"
    if lone := after.callees & (before.functions.keys() ^ after.functions.keys()):
        return f"only one defines {min(lone)}, which is called"
    return None


def _lowering(before: Function, after: Function) -> str | None:
    """Says so if a NIR pass brings in a kind of operation that has no model, which leaves little hope."""
    old, new = ({x.name for x in side.behaviours.values()} for side in (before, after))
    if inlined := [name for name in old - new if name.startswith("call ")]:
        return f"{min(inlined)} is gone, and calls are not followed"
    if added := [name for name in new - old if not name.startswith(("&", "deref_"))]:
        return f"{min(added)} is new, and how it relates to what it replaces has no model"
    return None


def _judge_programs(programs: Programs, is_nir: bool, budget: Budget) -> Finding:
    before, after = programs
    if obstacle := _obstacle(before, after):
        return Finding("unknown", obstacle)
    result = PROVED
    names = [
        name for name in before.functions if name in after.functions and name in after.entries | after.callees
    ]
    for done, name in enumerate(names):
        share = budget.left / (len(names) - done)
        lowering = _lowering(before.functions[name], after.functions[name]) if is_nir else None
        seconds = min(share, _SECONDS_ON_A_LOWERING) if lowering else share
        finding = _finding(programs, refines(before.functions[name], after.functions[name], seconds))
        if lowering and finding.verdict == "unknown":
            finding = replace(finding, reason=lowering)
        if len(before.functions) > 1:
            finding = replace(finding, function=name)
        if finding.verdict == "refuted" and name in before.entries:
            return finding
        if finding.verdict == "refuted":
            reason = f"{finding.reason}, but its callers may never pass such arguments"
            finding = replace(finding, verdict="unknown", reason=reason)
        if result.verdict == "proved" and finding.verdict != "proved":
            result = finding
    return result


@without_collection()
def judge_as_stated(before: Dump, after: Dump, fast_math: bool, seconds: float) -> Finding:
    """For a pass that is known to take no float licence beyond those that the reading grants."""
    budget = Budget(seconds)
    is_unchanged = (before.lines, before.binary) == (after.lines, after.binary)
    try:
        findings = [
            PROVED if is_unchanged else _judge_programs(programs, before.format == "NIR", budget)
            for programs in readings(before, after, fast_math)
        ]
    except NotUnderstoodError as obstacle:
        return PROVED if is_unchanged else Finding("unknown", str(obstacle))
    if len({finding.verdict for finding in findings}) == 1:
        return findings[0]
    reason = "the verdict depends on what float_controls_execution_mode means, which changed in Mesa 26"
    return replace(next(x for x in findings if x.verdict != "proved"), verdict="unknown", reason=reason)


def judge(before: Dump, after: Dump, fast_math: bool, seconds: float) -> Finding:
    """A file may not show all the float licences that it has. A proof takes none, and a refutation all."""
    finding = judge_as_stated(before, after, fast_math, seconds)
    if finding.verdict != "refuted" or fast_math or not may_hide_licences(before):
        return finding
    loose = judge_as_stated(before, after, True, seconds)
    if loose.verdict == "refuted":
        return loose
    reason = f"{finding.reason}, but only where floats may be relaxed; --fast-math allows that"
    return replace(finding, verdict="unknown", reason=reason)
