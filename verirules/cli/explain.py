"""`verirules explain`."""

from typing import Any

import click

from ..gate.explanation import explain
from ..report.explanation import as_explanation
from .options import advice_options, prover_options, rule_options


@click.command("explain")
@rule_options
@prover_options
@advice_options
def command(paths: list[str], **arguments: Any) -> None:
    """Show what a rule assumes, how each instance was decided, and a counterexample step by step.

    Name the rule as PATH:LINE or with -e. The exit status is that of verify.
    """
    explanation = explain(*paths, **arguments)
    click.echo(as_explanation(explanation))
    raise SystemExit(explanation.review.exit_status)
