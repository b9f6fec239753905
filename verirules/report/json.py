"""`--format json`."""

import json
from typing import Any

from ..gate.causes import cause_of
from ..gate.review import Review
from ..lint.fault import Fault
from ..prove.results import Counterexample, InstanceResult, Report, RuleResult
from .groups import cause_groups

SCHEMA = 1


def _hex(lanes: list[int] | None) -> list[str] | None:
    return None if lanes is None else list(map(hex, lanes))


def counterexample_fields(example: Counterexample) -> dict[str, Any]:
    return {
        "inputs": {name: _hex(lanes) for name, lanes in example.inputs.items()},
        "search": _hex(example.search),
        "replace": _hex(example.replace),
        "mode_sizes": example.mode_sizes,
        "search_steps": example.search_steps,
        "replace_steps": example.replace_steps,
        "remark": example.remark,
        "difference": example.difference,
    }


def _instance(result: InstanceResult) -> dict[str, Any]:
    return {
        "sizes": result.sizes,
        "result_size": result.result_size,
        "mode": result.mode,
        "verdict": result.verdict,
        "semantics": result.semantics,
        "method": result.method,
        "seconds": result.seconds,
        "holds_with": result.holds_with,
        "licences_decided": result.licences_decided,
        "counterexample": result.counterexample and counterexample_fields(result.counterexample),
        "advisory": result.advisory,
        "sampled_error": result.sampled_error,
        "failing_share": result.failing_share,
        "needs_preserve_nan_inf": [opcode for caveat in result.caveats for opcode in caveat.opcodes],
        "holds_for": result.holds_for,
        "caveats": [
            {
                "kind": caveat.kind,
                "severity": caveat.severity,
                "message": caveat.message,
                "example": caveat.example and counterexample_fields(caveat.example),
            }
            for caveat in result.caveats
        ],
    }


def _rule(result: RuleResult, review: Review) -> dict[str, Any]:
    rule = result.rule
    return {
        "file": rule.file,
        "line": rule.line,
        "pass": rule.pass_name,
        "text": rule.text,
        "verdict": result.verdict,
        "severity": result.severity,
        "reason": result.reason,
        "condition": rule.condition,
        "unchecked": rule.unchecked,
        "xfail": rule.expected_to_fail,
        "repairs": result.repairs,
        "edits": [edit._asdict() for edit in review.edits.get(rule, ())],
        "needless": [{"part": part, "rule": text} for part, text in result.needless],
        "remark": review.remarks.get(rule),
        "accepted": review.accepts(result),
        "accept_reason": rule.accept.reason if rule.accept and result.is_accepted else None,
        "cause": cause_of(result, rule in review.protected),
        "drivers": review.reaches[rule]._asdict() if rule in review.reaches else None,
        "instances": list(map(_instance, result.instances)),
    }


def _groups(review: Review) -> list[dict[str, Any]]:
    positions = {result.rule: at for at, result in enumerate(review.results)}
    return [
        {"cause": group.cause, "title": group.title, "rules": [positions[x.rule] for x in group.results]}
        for group in cause_groups(review)
    ]


def _comment(fault: Fault) -> dict[str, Any]:
    place = {"file": fault.rule.file, "line": fault.rule.line}
    return {**place, "severity": fault.severity, "message": "\n".join(fault.lines)}


def as_json(report: Report) -> str:
    review = Review.of(report)
    stale = [entry.rule for entry in review.comparison.stale] if review.comparison else []
    return json.dumps(
        {
            "schema": SCHEMA,
            "release": ", ".join(report.releases),
            "summary": report.summary,
            "skipped": report.skipped,
            "rules": [_rule(result, review) for result in report.results],
            "groups": _groups(review),
            "comment_faults": list(map(_comment, review.open_faults)),
            "severity": review.severity,
            "since": review.since,
            "files_run": [str(file.path) for file in review.files_run],
            "notes": review.notes,
            "stale": [{"file": rule.file, "pass": rule.pass_name, "text": rule.text} for rule in stale],
        }
    )
