"""`verirules explain`."""

from typing import Unpack

import click

from ..gate.explanation import explain
from ..report.explanation import as_explanation
from ..run.verify import VerifyOptions
from .options import advice_options, prover_options, rule_options


@click.command("explain")
@rule_options
@prover_options
@advice_options
def command(
    paths: list[str], texts: list[str], release: str | None, **settings: Unpack[VerifyOptions]
) -> None:
    """Show what a rule assumes, how each instance was decided, and a counterexample step by step.

    Name the rule as PATH:LINE or with -e. The exit status is that of verify.
    """
    explanation = explain(*paths, texts=texts, release=release, **settings)
    click.echo(as_explanation(explanation))
    raise SystemExit(explanation.review.exit_status)
