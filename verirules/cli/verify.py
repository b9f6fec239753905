"""`verirules verify`."""

from typing import Any

import click

from ..errors import InputError
from ..prove.verify import verify
from ..report.json import as_json
from ..report.text import as_text
from .options import chosen_rules, progress_bar, prover_options, rule_options

FORMATS = {"text": as_text, "json": as_json}


@click.command("verify")
@rule_options
@prover_options
@click.option("--format", "form", type=click.Choice(list(FORMATS), case_sensitive=False), default="text")
def command(paths: list[str], texts: list[str], release: str | None, form: str, **settings: Any) -> None:
    """Prove each rule, or print an input on which it is wrong.

    PATH is a Mesa checkout, a folder in one, or a Python rule file, which is executed. With no PATH and no
    -e, the built-in rules are checked.

    Exit status: 0 all decided and clean, 1 an error or warning, 2 bad input, 3 something undecided.
    """
    rules = chosen_rules(paths, texts, release)
    with progress_bar() as progress:
        report = verify(rules, progress=progress, **settings)
    if not report.results:
        raise InputError("no rule has an instance at the sizes and modes asked for")
    click.echo(FORMATS[form](report))
    raise SystemExit(report.exit_status)
