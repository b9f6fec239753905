"""The command line: a thin layer over the API, with one module for each command."""

import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from ..errors import ClashError, InputError, WorkerError, labelled
from ..prove.results import EXIT_BAD_INPUT
from .signals import unwinding_on_signals

EXIT_INTERRUPTED = 130

# Each module has a `command`, and is imported only when that command runs.
COMMANDS = {
    "verify": "verify",
    "optimize": "optimize",
    "compare": "compare",
    "discover": "discover",
    "export": "export",
    "ledger": "ledger",
    "explain": "explain",
    "reproduce": "reproduce",
    "lint": "lint",
    "baseline": "baseline",
    "opcodes": "opcodes",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{COMMANDS[cmd_name]}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with unwinding_on_signals():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(EXIT_INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly
        except (ClashError, InputError, WorkerError, OSError) as error:
            click.echo(labelled("error", str(error)), err=True)
            ctx.exit(EXIT_BAD_INPUT)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="verirules")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Prove or refute compiler rewrite rules, and optimize with the proved ones."""
    if os.environ.get("NO_COLOR"):
        ctx.color = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
