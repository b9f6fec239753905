"""What `lint` found, in each of its formats."""

import json
from collections import Counter, defaultdict

from click import style

from ..gate.linting import Lint
from ..lint.fault import KINDS, Fault
from ..prove.results import SEVERITIES
from ..rules.pattern import Rule
from .annotations import ANNOTATION_FORMATS, CHECKS, Annotation, render_annotations
from .findings import conditions_of, counted, printable, run_lines
from .loops import by_origin, member_lines, origin_of
from .text import block

FORMATS = ("text", "json", *ANNOTATION_FORMATS)
SCHEMA = 1


def _annotations(lint: Lint) -> list[Annotation]:
    """Rules that one line made and that fail alike are told once."""
    groups: dict[object, list[Fault]] = defaultdict(list)
    for fault in lint.faults:
        groups[fault.kind, fault.severity, origin_of(fault.rule)].append(fault)
    found, origins = [], by_origin(lint.context)
    for faults in groups.values():
        fault = faults[0]
        lines = [*member_lines([x.rule for x in faults], origins), *conditions_of(fault.rule), *fault.lines]
        found.append(Annotation(fault.kind, KINDS[fault.kind], fault.severity, fault.rule, lines))
    return found + [
        Annotation("unsupported", CHECKS["unsupported"], "unsupported", rule, [f"not analysed: {reason}"])
        for rule, reason in lint.unread.items()
    ]


def _as_text(lint: Lint) -> str:
    counts = Counter(fault.severity for fault in lint.faults)
    tally = style(", ".join(counted(counts[severity], severity) for severity in SEVERITIES), bold=True)
    unread = f"; {len(lint.unread)} not analysed" if lint.unread else ""
    blocks = [block(x.label, x.rule, x.lines) for x in _annotations(lint)]
    total = f"{tally} in {counted(lint.rules, 'rule')}{unread}."
    return "\n\n".join([*blocks, "\n".join([total, *map(printable, run_lines(lint.files_run))])])


def _place(rule: Rule) -> dict[str, object]:
    return {"file": rule.file, "line": rule.line, "pass": rule.pass_name, "text": rule.text}


def _as_json(lint: Lint) -> str:
    faults = [
        {
            **_place(fault.rule),
            "kind": fault.kind,
            "severity": fault.severity,
            "message": "\n".join(fault.lines),
            "others": list(map(_place, fault.others)),
        }
        for fault in lint.faults
    ]
    unread = [{**_place(rule), "reason": reason} for rule, reason in lint.unread.items()]
    files = [str(file.path) for file in lint.files_run]
    return json.dumps(
        {"schema": SCHEMA, "rules": lint.rules, "faults": faults, "unread": unread, "files_run": files}
    )


def render_lint(lint: Lint, form: str) -> str:
    if form in ANNOTATION_FORMATS:
        return render_annotations(_annotations(lint), form)
    return _as_json(lint) if form == "json" else _as_text(lint)
