"""`verirules baseline`."""

import os
from typing import Unpack

import click

from ..errors import InputError
from ..gate.review import review_rules
from ..gate.storage import empty_baseline, read_baseline, write_baseline
from ..report.findings import counted
from ..run.verify import VerifyOptions
from .clashes import Output, refuse_clashes, rule_inputs
from .options import progress_bar, prover_options, rule_options


@click.command("baseline")
@rule_options
@prover_options
@click.option("-o", "--output", required=True, metavar="FILE", help="The baseline to write or update.")
@click.option("--prune", is_flag=True, help="Only drop entries that no longer occur; accept nothing new.")
def command(
    paths: list[str],
    output: str,
    prune: bool,
    texts: list[str],
    release: str | None,
    **settings: Unpack[VerifyOptions],
) -> None:
    """Accept today's findings, for `verify --baseline FILE`.

    Entries for rules that this run does not check are kept. PATH:LINE accepts one finding.
    """
    refuse_clashes([Output(output, "the baseline")], rule_inputs(paths, settings["extensions"]))
    before = read_baseline(output) if prune or os.path.isfile(output) else empty_baseline(output)
    if not before.folder.is_dir():
        raise InputError(f"{output}: cannot write: no such folder")
    with progress_bar() as progress:
        settings["progress"] = progress
        report = review_rules(*paths, texts=texts, release=release, **settings)
    after = (before.pruned if prune else before.accepting)(report, report.complete)
    write_baseline(output, after)
    dropped = len(before.compare(report, report.complete).stale)
    added = len(after.entries) - len(before.entries) + dropped
    total = counted(len(after.entries), "finding")
    click.echo(f"{output} accepts {total}: {added} added, {dropped} dropped.")
