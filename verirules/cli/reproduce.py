"""`verirules reproduce`."""

from functools import partial
from typing import Unpack

import click

from ..report.reproduction import FORMATS, render_reproduction
from ..reproducer.api import reproduce
from ..reproducer.summary import FILE_PATTERNS
from ..run.verify import VerifyOptions
from .clashes import outputs_in, refuse_clashes, rule_inputs
from .options import progress_bar, prover_options, rule_options
from .output import Reports, emit, output_options, report_outputs


@click.command("reproduce")
@rule_options
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write to.")
@click.option("--run", is_flag=True, help="Run the shader on the installed Vulkan driver.")
@prover_options
@output_options(FORMATS)
def command(
    paths: list[str],
    output: str,
    run: bool,
    form: str,
    reports: Reports,
    texts: list[str],
    release: str | None,
    **settings: Unpack[VerifyOptions],
) -> None:
    """Write NIR text, a Mesa test and a compute shader that show a wrong rule.

    Name the rule as PATH:LINE or with -e. For a whole file, each wrong rule gets its own.

    Exit status: 0 written, and with --run the driver is right; 1 the driver is wrong; 2 bad input or no
    driver; 3 some rule has no reproducer, or with --run some shader was not run or cannot judge the driver.
    """
    outputs = report_outputs(reports)
    outputs += outputs_in(output, FILE_PATTERNS, "a reproducer's file", outputs)
    refuse_clashes(outputs, rule_inputs(paths, settings["extensions"]))
    with progress_bar() as settings["progress"]:
        reproduction = reproduce(*paths, output=output, run=run, texts=texts, release=release, **settings)
    emit(partial(render_reproduction, reproduction), form, reports)
    raise SystemExit(reproduction.exit_status)
