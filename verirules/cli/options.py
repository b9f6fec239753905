"""What the commands that prove rules have in common: choosing rules, the prover's options, progress."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import click

from ..gate.selection import select
from ..rules.pattern import Rule
from ..solve.budget import DEFAULT_TIMEOUT

Command = TypeVar("Command", bound=Callable[..., Any])


def _words(_: click.Context, __: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [word.strip().lower() for word in text.split(",")]


def _numbers(context: click.Context, parameter: click.Parameter, text: str | None) -> list[int] | None:
    words = _words(context, parameter, text)
    if words is not None and not all(word.isdecimal() for word in words):
        raise click.BadParameter(f"{text!r} is not a list of numbers such as 16,32")
    return None if words is None else list(map(int, words))


def _settings(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> dict[str, str | int]:
    return {name: value if equals else 1 for name, equals, value in (x.partition("=") for x in texts)}


def _all(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


# The arguments of `chosen_rules`.
rule_options = _all(
    click.argument("paths", nargs=-1, metavar="[PATH[:LINE]]..."),
    click.option("-e", "texts", multiple=True, metavar="RULE", help="A rule as Python text."),
    click.option("--release", metavar="X.Y", help="Read the rules as this Mesa release does."),
)
jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Workers. [default: all cores]"
)
timeout_option = click.option(
    "--timeout",
    type=float,
    default=DEFAULT_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="CPU time for one instance.",
)
compiler_options = click.option(
    "--option",
    "options",
    multiple=True,
    callback=_settings,
    metavar="NAME[=VALUE]",
    help="Set a compiler option.",
)
cache_option = click.option("--cache/--no-cache", default=True, help="Reuse and keep verdicts between runs.")
effort_options = _all(
    jobs_option,
    timeout_option,
    cache_option,
    click.option(
        "--extend", "extensions", multiple=True, metavar="FILE", help="Read your own opcodes and conditions."
    ),
)
# The keyword arguments of `verify`.
prover_options = _all(
    click.option("--modes", callback=_words, metavar="ieee,ftz,rtz", help="Check only these float modes."),
    click.option(
        "--sizes", callback=_numbers, metavar="8,16,32,64", help="Give free sizes only these values."
    ),
    effort_options,
)
advice_options = _all(
    click.option(
        "--repairs/--no-repairs",
        default=None,
        help="Search for proved forms of refuted rules. [default: if they are few]",
    ),
    click.option("--needless", is_flag=True, help="Tell what proved rules can do without."),
)


def chosen_rules(paths: Sequence[str], texts: Sequence[str], release: str | None) -> list[Rule]:
    return select(paths, texts, release).rules


@contextmanager
def progress_bar(title: str = "Proving") -> Iterator[Callable[[int, int], None] | None]:
    """A callback that draws a bar on standard error, if that is a terminal and the work is long enough."""
    if not sys.stderr.isatty():
        yield None
        return
    with ExitStack() as stack:
        bars: list[Any] = []

        def update(done: int, total: int) -> None:
            if not bars and done < total:
                from rich.console import Console
                from rich.progress import Progress

                bars.append(stack.enter_context(Progress(console=Console(stderr=True), transient=True)))
                bars[0].add_task(title)
            for bar in bars:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield update
