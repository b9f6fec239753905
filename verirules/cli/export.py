"""`verirules export`."""

from pathlib import Path

import click

from ..errors import InputError
from ..files import write_atomically
from ..optimizer.export import export, exported_rules, is_nir
from ..report.statistics import skipped_lines
from ..run.verify import verify
from .clashes import Output, refuse_clashes, rule_inputs
from .options import chosen_rules, progress_bar, rule_options, timeout_option


@click.command("export")
@rule_options
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path, dir_okay=False), metavar="FILE"
)
@timeout_option
def command(paths: list[str], texts: list[str], release: str | None, output: Path, timeout: float) -> None:
    """Write the proved rules as a file for Mesa's generator, narrowed to where each holds."""
    refuse_clashes([Output(output, "the exported rules")], rule_inputs(paths))
    rules = list(filter(is_nir, chosen_rules(paths, texts, release)))
    if not rules:
        raise InputError("rules over ACO's opcodes cannot be exported: Mesa's generator knows only NIR")
    with progress_bar() as progress:
        results = verify(rules, timeout=timeout, progress=progress).results
    skipped = {
        result.rule: "inaccurate" if result.loses_accuracy else str(result.verdict)
        for result in results
        if not exported_rules(result)
    }
    for line in skipped_lines(skipped):
        click.echo(line, err=True)
    if len(skipped) == len(results):
        raise InputError("no rule is proved, so there is nothing to export")
    write_atomically(output, export(results))
    click.echo(f"{output}: {len(results) - len(skipped)} of {len(results)} rules")
