"""`verirules opcodes`."""

from functools import partial
from pathlib import Path

import click

from ..gate.definitions import check_opcodes
from ..report.definitions import FORMATS, render_opcodes
from .clashes import refuse_clashes, tree_inputs
from .options import cache_option, jobs_option, progress_bar, timeout_option
from .output import Reports, emit, output_options, report_outputs


@click.command("opcodes")
@click.argument("tree", type=click.Path(path_type=Path))
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--release", metavar="X.Y", help="Compare with the models of this Mesa release.")
@jobs_option
@timeout_option
@cache_option
@output_options(FORMATS)
def command(
    tree: Path,
    names: tuple[str, ...],
    release: str | None,
    jobs: int | None,
    timeout: float,
    cache: bool,
    form: str,
    reports: Reports,
) -> None:
    """Compare the C of a Mesa tree's opcodes and conditions with their models, on all inputs.

    Exit status: 0 equal but for known faults of the constant folder, 1 another difference, 2 bad input,
    3 something is unread or undecided.
    """
    refuse_clashes(report_outputs(reports), tree_inputs(tree))
    with progress_bar() as progress:
        check = check_opcodes(
            tree, names=names, release=release, jobs=jobs, timeout=timeout, cache=cache, progress=progress
        )
    emit(partial(render_opcodes, check), form, reports)
    raise SystemExit(check.exit_status)
