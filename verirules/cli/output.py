"""Choosing the format of standard output, and further reports in files."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from ..files import write_atomically
from .clashes import Output
from .options import Command

Reports = list[tuple[str, str]]  # each a format and a file


def output_options(formats: Sequence[str]) -> Callable[[Command], Command]:
    """The arguments `form` and `reports` of `emit`."""

    def parse_reports(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> Reports:
        reports = []
        for text in texts:
            form, _equals, file = text.partition("=")
            if form.lower() not in formats or not file:
                raise click.BadParameter(f"{text!r} is not FORMAT=FILE with one of {', '.join(formats)}")
            if not Path(file).parent.is_dir() or Path(file).is_dir():  # say so before the work, not after
                raise click.BadParameter(f"{file} is not a file name in a folder that exists")
            reports.append((form.lower(), file))
        return reports

    form = click.option(
        "--format",
        "form",
        type=click.Choice(formats, case_sensitive=False),
        default="text",
        help="What to write to standard output.",
    )
    reports = click.option(
        "--report",
        "reports",
        multiple=True,
        callback=parse_reports,
        metavar="FORMAT=FILE",
        help="Also write this format to a file. May be repeated.",
    )
    return lambda command: form(reports(command))


def report_outputs(reports: Reports) -> list[Output]:
    """With standard output, which the shell may have sent to one of these files."""
    outputs = [Output(file, f"the {form} report") for form, file in reports]
    if outputs and os.path.isfile("/dev/stdout"):
        outputs.insert(0, Output("/dev/stdout", "standard output"))
    return outputs


def emit(render: Callable[[str], str], form: str | None, reports: Reports) -> None:
    for name, file in reports:
        write_atomically(file, click.unstyle(render(name)) + "\n")
    if document := form and render(form):
        click.echo(document)
