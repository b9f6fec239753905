"""`verirules verify`."""

from functools import partial
from itertools import chain
from typing import Unpack

import click

from ..gate.review import Review, review_rules
from ..gate.storage import read_baseline
from ..prove.results import SEVERITIES, Severity
from ..report.findings import counted, printable, run_lines, stale_lines
from ..report.formats import FORMATS, render
from ..run.verify import Interrupted, VerifyOptions
from . import audit as auditing
from .clashes import InputFile, refuse_clashes, rule_inputs
from .fix import fix_options, reviewed
from .options import advice_options, prover_options, rule_options
from .output import Reports, emit, output_options, report_outputs
from .provisional import watched

_FORMATS_WITH_NOTES = ("text", "json", "html")


def _print_part(stop: Interrupted, form: str) -> None:
    """Never to a file or in a CI format, where a part could be taken for the whole."""
    review = Review.of(stop.report)
    review.notes = [*review.notes, f"Interrupted, with {counted(stop.left, 'rule')} not checked."]
    if form in _FORMATS_WITH_NOTES:
        emit(partial(render, review), form, [])


@click.command("verify")
@rule_options
@click.option("--since", metavar="REV", help="Check only the rules that differ from this git revision.")
@click.option("--baseline", metavar="FILE", help="Accept the findings that `verirules baseline` stored.")
@click.option(
    "--severity",
    type=click.Choice(SEVERITIES, case_sensitive=False),
    help="Print each finding of at least this severity in full, and ignore the others.",
)
@prover_options
@advice_options
@fix_options
@click.option(
    "--cross-check", is_flag=True, help="Decide each instance again with a solver alone, and compare."
)
@click.option("--emit-smt", metavar="DIR", help="Write each instance as SMT-LIB, for any solver to check.")
@output_options(FORMATS)
def command(
    paths: list[str],
    baseline: str | None,
    severity: Severity | None,
    form: str,
    reports: Reports,
    fix: bool,
    diff: bool,
    cross_check: bool,
    emit_smt: str | None,
    texts: list[str],
    release: str | None,
    since: str | None,
    **settings: Unpack[VerifyOptions],
) -> None:
    """Prove each rule, or print an input on which it is wrong.

    PATH is a Mesa checkout, a folder in one, or a Python rule file, which is executed. With no PATH and no
    -e, the built-in rules are checked; or with --since, the current folder.

    Exit status: 0 all decided and clean, 1 an error or warning, 2 bad input, 3 something undecided.
    """
    outputs = report_outputs(reports)
    if emit_smt is not None:
        outputs += auditing.script_outputs(emit_smt, outputs)
    inputs = rule_inputs(paths, settings["extensions"], since)
    refuse_clashes(
        outputs, inputs if baseline is None else chain(inputs, [InputFile(baseline, "the baseline")])
    )
    accepted = None if baseline is None else read_baseline(baseline)
    try:
        with watched(with_findings=form == "text" and not (fix or diff)) as callbacks:
            settings |= callbacks
            review = partial(
                review_rules, texts=texts, release=release, since=since, baseline=accepted, severity=severity
            )
            report, tell_fixes = reviewed(
                review, paths, settings, [form, *(x for x, _ in reports)], fix, diff
            )
    except Interrupted as stop:
        _print_part(stop, form)
        raise
    emit(partial(render, report), tell_fixes(form), reports)
    if form not in _FORMATS_WITH_NOTES:
        for line in run_lines(report.files_run) + report.notes + stale_lines(report):
            click.echo(printable(line), err=True)
    if emit_smt is not None:
        auditing.write_scripts(report, emit_smt, settings["jobs"])
    if cross_check:
        auditing.require_agreement(report, settings["timeout"], settings["jobs"])
    raise SystemExit(report.exit_status)
