"""`verirules ledger`."""

from pathlib import Path

import click

from ..files import write_atomically
from ..prove.results import EXIT_FINDINGS, exit_status_of
from ..report.text import as_text
from ..rules.discovery import shipped
from ..rules.loading import load
from ..run.ledger import ledger_files
from ..run.verify import verify
from .options import progress_bar


@click.command("ledger")
@click.option("--check", is_flag=True, help="Write nothing, and fail if the ledger is out of date.")
def command(check: bool) -> None:
    """Prove the built-in rules and record the proofs in proofs/."""
    with progress_bar() as progress:
        report = verify(load(), progress=progress)
    if status := exit_status_of(report.results):  # no comment accepts a built-in rule
        click.echo(as_text(report))
        raise SystemExit(status)
    folder = shipped("proofs")
    wanted: dict[Path, bytes | None] = dict.fromkeys(folder.glob("*.json"))
    wanted |= {folder / name: text.encode() for name, text in ledger_files(report.results).items()}
    stale = {file: data for file, data in wanted.items() if not file.exists() or file.read_bytes() != data}
    for file, data in sorted(stale.items()):
        if not check:
            folder.mkdir(exist_ok=True)
            file.unlink() if data is None else write_atomically(file, data)
        click.echo(f"proofs/{file.name}: {'out of date' if check else 'updated'}")
    click.echo(f"{len(report.results)} rules proved")
    if check and stale:
        raise SystemExit(EXIT_FINDINGS)
