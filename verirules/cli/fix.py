"""`--fix` and `--diff` of `verirules verify`."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from ..errors import labelled
from ..gate.git import repository_root
from ..gate.review import Review
from ..report.findings import counted, printable
from ..rules.loading import split_line
from ..run.verify import Effort, VerifyOptions
from .options import Command

if TYPE_CHECKING:
    from ..fix.plan import FixPlan


def fix_options(command: Command) -> Command:
    fix = click.option("--fix", is_flag=True, help="Write proved repairs into the rule files.")
    diff = click.option("--diff", is_flag=True, help="Print what --fix would change, and write nothing.")
    return fix(diff(command))


def _plan(review: Review, search: bool, settings: VerifyOptions) -> "FixPlan":
    from ..fix.api import plan_fixes  # most runs need none of it

    effort = {name: value for name, value in settings.items() if name in Effort.__annotations__}
    return plan_fixes(review, search=search, **cast(Effort, effort))


def _moved(paths: Sequence[str], plan: "FixPlan") -> Iterator[str]:
    """Each `PATH:LINE` names the same rule in the edited file."""
    edited = {file.path.resolve(): file for file in plan.files}
    for given in paths:
        path, line = split_line(given)
        file = edited.get(path.resolve())
        yield f"{path}:{file.source.moved_line(line, file.splices)}" if file and line else given


def _told(plan: "FixPlan", verb: str, is_written: bool) -> Iterator[str]:
    """The rules of one loop that are left for one reason get one line."""
    edited = {file.path.resolve(): file for file in plan.files if is_written}
    lines = []
    for rule, reason in plan.left.items():
        file = edited.get(split_line(rule.file)[0].resolve())
        line = file.source.moved_line(rule.line, file.splices) if file else rule.line
        lines.append(labelled("note", f"{rule.file}:{line}: not fixed: {reason}"))
    yield from dict.fromkeys(lines)
    rules, files = counted(len(plan.fixed), "rule"), counted(len(plan.files), "file")
    yield f"{verb} {rules} in {files}; {len(plan.left)} left."


def _print_patch(plan: "FixPlan") -> None:
    """Git reads names from the top of its repository, and changes nothing outside the current folder."""
    paths, here = [file.path.resolve() for file in plan.files], Path.cwd().resolve()
    is_below = all(path.is_relative_to(here) for path in paths)
    folder = here if is_below else Path(os.path.commonpath([path.parent for path in paths]))
    top = repository_root(folder) or folder
    for file, path in zip(plan.files, paths, strict=True):
        click.echo(b"".join(file.diff(os.fsencode(path.relative_to(top).as_posix()))), nl=False)
    if not is_below:
        click.echo(printable(labelled("note", f"apply the patch in {top}")), err=True)


def reviewed(
    review: Callable[..., Review],
    paths: Sequence[str],
    settings: VerifyOptions,
    forms: Collection[str],
    fix: bool,
    diff: bool,
) -> tuple[Review, Callable[[str], str | None]]:
    """The review to report, which after `--fix` is that of the edited files.

    With it comes a function to call once the progress bar is gone. It says what was fixed, and given the
    format that was asked for, returns the one that standard output is still to get.
    """
    if fix and diff:
        raise click.UsageError("--fix and --diff exclude each other")
    if not (fix or diff):
        report = review(*paths, **settings)
        if "sarif" in forms and any(result.proposals for result in report.results):
            report.edits = _plan(report, False, settings).fixed
        return report, lambda form: form
    report = review(*paths, **settings | VerifyOptions(repairs=False))
    plan = _plan(report, True, settings)
    if fix:
        plan.write()
        report = review(*_moved(paths, plan), **settings)
    else:
        report.edits = plan.fixed

    def tell(form: str) -> str | None:
        prints_diff = diff and form == "text"
        if prints_diff:
            _print_patch(plan)
        for line in _told(plan, "Fixed" if fix else "Would fix", fix):
            click.echo(printable(line), err=True)
        return None if prints_diff else form

    return report, tell
