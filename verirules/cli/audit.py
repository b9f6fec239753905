"""`--cross-check` and `--emit-smt`. They report on standard error, so that any format can go with them."""

from collections.abc import Sequence
from pathlib import Path

import click

from ..errors import InputError
from ..prove.results import Report
from ..report.findings import printable
from ..run.audit import CROSS_CHECK_TIMEOUT, cross_check, emit_smt
from .clashes import Output, outputs_in
from .options import progress_bar

EXIT_DISAGREEMENT = 4


def script_outputs(folder: str, others: Sequence[Output]) -> list[Output]:
    """The scripts' names follow from the verdicts, so any `.smt2` file in the folder counts as one."""
    if Path(folder).exists() and not Path(folder).is_dir():
        raise InputError(f"{folder}: --emit-smt needs a folder, and this is a file")
    return outputs_in(folder, ["*.smt2"], "an SMT-LIB script", others)


def write_scripts(report: Report, folder: str, jobs: int | None) -> None:
    click.echo(
        printable(f"wrote {len(emit_smt(report, folder, jobs=jobs))} SMT-LIB files to {folder}"), err=True
    )


def require_agreement(report: Report, timeout: float, jobs: int | None) -> None:
    with progress_bar() as progress:
        checked = cross_check(report, timeout=min(timeout, CROSS_CHECK_TIMEOUT), jobs=jobs, progress=progress)
    wrong = [entry for entry in checked if entry.disagrees]
    for entry in wrong:
        rule, instance = entry.result.rule, entry.instance
        where = f"at sizes {instance.sizes} in {instance.mode}"
        said = f"{instance.verdict} by {instance.method}, but {entry.opinion.status} by the solver alone"
        click.echo(printable(f"FAULT IN VERIRULES: {rule.location}: {rule.text} {where} is {said}"), err=True)
    undecided = sum(entry.opinion.status == "unknown" for entry in checked)
    agree = len(checked) - len(wrong) - undecided
    click.echo(
        f"cross-check: {agree} instances agree, {len(wrong)} disagree, {undecided} not decided again",
        err=True,
    )
    if wrong:
        raise SystemExit(EXIT_DISAGREEMENT)
