"""`verirules compare`."""

from functools import partial
from pathlib import Path

import click

from ..compare.api import CompareOptions, compare, compare_log
from ..errors import InputError
from ..ir.formats import MAX_FILE_BYTES
from ..report.comparison import FORMATS, render_comparison
from ..solve.budget import DEFAULT_TIMEOUT
from .clashes import InputFile, refuse_clashes
from .options import cache_option, jobs_option, progress_bar
from .output import Reports, emit, output_options, report_outputs


def _contents(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


@click.command("compare")
@click.argument("first", type=click.Path(path_type=Path, readable=False), metavar="(BEFORE AFTER | LOG)")
@click.argument("second", required=False, type=click.Path(path_type=Path, readable=False), metavar="")
@click.option("--fast-math", is_flag=True, help="Allow every float licence that the input does not forbid.")
@click.option(
    "--timeout",
    type=float,
    default=DEFAULT_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="CPU time for one step.",
)
@jobs_option
@cache_option
@output_options(FORMATS)
def command(
    first: Path,
    second: Path | None,
    fast_math: bool,
    timeout: float,
    jobs: int | None,
    cache: bool,
    form: str,
    reports: Reports,
) -> None:
    """Prove that a pass kept a shader's meaning, or show an input on which it did not.

    BEFORE and AFTER are NIR text, SPIR-V binaries or ACO text. LOG is what a debug build of Mesa prints under
    NIR_DEBUG=print, and each of its steps is checked.

    Exit status: 0 all proved, 1 some step is refuted, 2 bad input, 3 some step is unknown.
    """
    refuse_clashes(report_outputs(reports), [InputFile(x, "the input") for x in (first, second) if x])
    with progress_bar() as progress:
        options = CompareOptions(
            fast_math=fast_math, timeout=timeout, jobs=jobs, cache=cache, progress=progress
        )
        if second is None:
            comparison = compare_log(_contents(first), str(first), **options)
        else:
            comparison = compare(_contents(first), _contents(second), (str(first), str(second)), **options)
    emit(partial(render_comparison, comparison), form, reports)
    raise SystemExit(comparison.exit_status)
