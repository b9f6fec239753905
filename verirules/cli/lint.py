"""`verirules lint`."""

from functools import partial
from typing import Unpack

import click

from ..gate.linting import lint_rules
from ..report.lint import FORMATS, render_lint
from ..run.verify import VerifyOptions
from .clashes import refuse_clashes, rule_inputs
from .options import effort_options, rule_options
from .output import Reports, emit, output_options, report_outputs


@click.command("lint")
@rule_options
@click.option("--since", metavar="REV", help="Report only on rules that differ from this git revision.")
@effort_options
@output_options(FORMATS)
def command(
    paths: list[str],
    form: str,
    reports: Reports,
    texts: list[str],
    release: str | None,
    since: str | None,
    **settings: Unpack[VerifyOptions],
) -> None:
    """Find loops, duplicates, and rules that can never fire.

    Exit status: 0 nothing but notes, 1 an error or warning, 2 bad input, 3 some rule could not be analysed.
    """
    refuse_clashes(report_outputs(reports), rule_inputs(paths, settings["extensions"], since))
    lint = lint_rules(*paths, texts=texts, release=release, since=since, **settings)
    emit(partial(render_lint, lint), form, reports)
    raise SystemExit(lint.exit_status)
