"""`verirules discover`."""

from functools import partial
from itertools import chain
from pathlib import Path

import click

from ..discover.api import DEFAULT_SECONDS, discover, input_files
from ..discover.results import Discovery, DiscoveryInterrupted
from ..errors import InputError, labelled
from ..files import write_atomically
from ..report.discovery import FORMATS, render_discovery
from ..rules.loading import load
from .clashes import InputFile, Output, refuse_clashes, rule_inputs
from .options import cache_option, compiler_options, jobs_option, progress_bar, timeout_option
from .output import Reports, emit, output_options, report_outputs


def _deliver(discovery: Discovery, output: Path, form: str, reports: Reports) -> None:
    for note in discovery.notes:
        click.echo(labelled("note", note), err=True)
    if discovery.rules:
        write_atomically(output, discovery.text)
    emit(partial(render_discovery, discovery, str(output)), form, reports)


@click.command("discover")
@click.argument("shaders", nargs=-1, type=click.Path(path_type=Path, readable=False), metavar="[SHADER]...")
@click.option(
    "-e", "texts", multiple=True, metavar="TEXT", help="A pattern to replace, or a rule to generalize."
)
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path, dir_okay=False), metavar="RULES.py"
)
@click.option(
    "--rules",
    "paths",
    multiple=True,
    metavar="PATH",
    help="Find what these rules lack. [default: the built-in rules]",
)
@click.option("--release", metavar="X.Y", help="Read and write rules as this Mesa release does.")
@compiler_options
@click.option(
    "--time",
    "seconds",
    type=float,
    default=DEFAULT_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="How long to search the shaders.",
)
@click.option("--patterns", type=click.IntRange(min=1), metavar="N", help="Search at most so many patterns.")
@jobs_option
@timeout_option
@cache_option
@output_options(FORMATS)
def command(
    shaders: list[Path],
    texts: list[str],
    output: Path,
    paths: list[str],
    release: str | None,
    options: dict[str, str | int],
    seconds: float,
    patterns: int | None,
    jobs: int | None,
    timeout: float,
    cache: bool,
    form: str,
    reports: Reports,
) -> None:
    """Find proved rules that make shaders smaller than the given rules do.

    SHADER is a SPIR-V binary, NIR text, or a folder of .spv and .nir files.

    Exit status: 0 rules were found, 2 bad input, 3 none was found, and nothing is written.
    """
    if not output.parent.is_dir():  # say so before the work, not after
        raise InputError(f"{output}: its folder does not exist")
    read = (InputFile(file, "the shader") for file in input_files(shaders))
    refuse_clashes(
        [Output(output, "the found rules"), *report_outputs(reports)], chain(read, rule_inputs(paths))
    )
    try:
        with progress_bar("Searching") as progress:
            discovery = discover(
                *shaders,
                expressions=texts,
                rules=load(*paths, release=release) if paths else None,
                release=release,
                options=options,
                seconds=seconds,
                patterns=patterns,
                jobs=jobs,
                timeout=timeout,
                cache=cache,
                progress=progress,
            )
    except DiscoveryInterrupted as stop:
        _deliver(stop.discovery, output, form, reports)
        raise
    _deliver(discovery, output, form, reports)
    raise SystemExit(discovery.exit_status)
