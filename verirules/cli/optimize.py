"""`verirules optimize`."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

import click

from ..errors import InputError, labelled
from ..files import write_atomically
from ..optimizer.api import Firing, Optimizer, RuleKey, ShaderResult
from ..optimizer.inputs import shader_files
from ..prove.results import EXIT_BAD_INPUT, EXIT_OK
from ..report.statistics import firing_lines, skipped_lines, skipped_summary, summary
from ..rules.loading import load
from ..rules.pattern import Rule
from ..run.ledger import Proofs, Prover, find_proofs
from ..run.pool import default_jobs
from .batch import Done, Failed, Outcome, optimize_files
from .clashes import InputFile, Output, identity, refuse_clashes, rule_inputs
from .options import compiler_options, jobs_option, progress_bar, timeout_option


def _destinations(inputs: Sequence[Path], target: str) -> dict[Path, Path]:
    """In an output folder, files keep their paths from the inputs' common folder."""
    output = Path(target)
    if len(inputs) == 1 and not (inputs[0].is_dir() or output.is_dir() or target.endswith(("/", os.sep))):
        return {inputs[0]: output}
    if output.exists() and not output.is_dir():
        raise InputError(f"{output}: with several inputs, the output must be a folder")
    common = os.path.commonpath([os.path.abspath(path if path.is_dir() else path.parent) for path in inputs])
    return {file: output / os.path.relpath(file, common) for path in inputs for file in shader_files(path)}


def _planned(destinations: dict[Path, Path], rule_paths: Sequence[str]) -> dict[Path, Path]:
    """Refuses a clash. A file that goes to one place under two names is optimized once."""
    outputs = [Output(path, f"the output for {source}", source) for source, path in destinations.items()]
    shaders = (InputFile(source, "the input", is_shader=True) for source in destinations)
    refuse_clashes(outputs, chain(shaders, rule_inputs(rule_paths)))
    distinct = {(identity(source), os.path.realpath(path)): source for source, path in destinations.items()}
    return {source: destinations[source] for source in distinct.values()}


def _store(outcome: Outcome, destination: Path) -> Outcome:
    if isinstance(outcome, Done):
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(destination, outcome.data)
        except OSError as error:
            return Failed(f"{error.filename}: {error.strerror}", EXIT_BAD_INPUT)
        except InputError as error:
            return Failed(str(error), EXIT_BAD_INPUT)
        return outcome._replace(data=b"")
    return outcome


def _prover(timeout: float, jobs: int | None) -> Prover:
    parent = os.getpid()

    def prove(rules: Sequence[Rule], modes: Sequence[str]) -> list[tuple[Proofs, str]]:
        share = jobs if os.getpid() == parent else 1  # a worker is one of the jobs already
        with progress_bar() as progress:
            return find_proofs(rules, modes, jobs=share, timeout=timeout, progress=progress)

    return prove


def _report(outcomes: Sequence[Outcome], optimizer: Optimizer, trace: bool) -> int:
    """Returns the exit status."""
    complain = partial(click.echo, err=True)
    shaders: list[ShaderResult] = []
    firings: list[Firing] = []
    skipped: dict[RuleKey, str] = {}
    status = EXIT_OK
    for outcome in outcomes:
        if isinstance(outcome, Failed):
            complain(labelled("error", outcome.message))
            status = max(status, outcome.status)
            continue
        for note in outcome.notes:
            complain(labelled("note", note))
        shaders += outcome.shaders
        firings += [Firing(place, optimizer.rule_of(key)) for place, key in outcome.firings]
        skipped |= outcome.skipped
    if reasons := {optimizer.rule_of(key): reason for key, reason in skipped.items()}:
        complain("\n".join(skipped_lines(reasons)) if trace else skipped_summary(reasons))
    if firings:
        click.echo("\n".join(firing_lines(firings)) + "\n")
    if shaders:
        click.echo(summary(shaders))
    if checked := Counter(x.checked for x in outcomes if isinstance(x, Done) and x.checked):
        click.echo(f"--check: files proved: {checked['proved']}, only sampled: {checked['sampled']}")
    return status


@click.command("optimize")
@click.argument(
    "inputs", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False), metavar="INPUT..."
)
@click.option("-o", "--output", required=True, metavar="OUTPUT", help="A file, or a folder.")
@click.option(
    "--rules", "paths", multiple=True, metavar="PATH", help="Use these instead of the built-in rules."
)
@click.option("--release", metavar="X.Y", help="Read the rules as this Mesa release does.")
@compiler_options
@click.option("--strict", is_flag=True, help="Apply only bit-exact rules.")
@click.option("--fast-math", is_flag=True, help="Allow every float licence that the input does not forbid.")
@click.option("--check", is_flag=True, help="Prove the output against the input, or else sample it.")
@click.option("--trace", is_flag=True, help="Show which rule fired where, and which were skipped.")
@timeout_option
@jobs_option
def command(
    inputs: list[Path],
    output: str,
    paths: list[str],
    release: str | None,
    options: dict[str, str | int],
    timeout: float,
    jobs: int | None,
    strict: bool,
    fast_math: bool,
    check: bool,
    trace: bool,
) -> None:
    """Rewrite shaders with proved rules only.

    INPUT is a SPIR-V binary, NIR text, ACO text, or a folder of .spv, .nir and .aco files. With several,
    OUTPUT is a folder.

    Exit status: 0 all written, 1 the rules cycled or --check found a difference, 2 bad input.
    """
    destinations = _planned(_destinations(inputs, output), paths)
    rules = load(*paths, release=release) if paths or release else None
    optimizer = Optimizer(
        rules,
        strict=strict,
        fast_math=fast_math,
        check=check,
        trace=trace,
        options=options,
        prover=_prover(timeout, jobs),
    )
    with closing(optimize_files(optimizer, list(destinations), jobs or default_jobs())) as finished:
        outcomes = {source: _store(outcome, destinations[source]) for source, outcome in finished}
    raise SystemExit(_report([outcomes[source] for source in destinations], optimizer, trace))
