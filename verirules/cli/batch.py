"""Optimizing many files on several cores.

Workers are forked after one file, so they inherit the proofs and compiled rules. They only read: the
parent writes every file. Where forking is not safe, which is all but Linux, the files go one by one.
"""

import os
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..ir.formats import MAX_FILE_BYTES
from ..optimizer.api import Optimizer, RuleKey, ShaderResult
from ..optimizer.rewriter import RewriteError
from ..prove.results import EXIT_BAD_INPUT, EXIT_FINDINGS
from ..run.pool import CAN_FORK, run_jobs

_FEWEST_FILES_TO_SHARE = 8
_THE_FILE = 0  # a job's only step


class Done(NamedTuple):
    """Rules are given by their keys in the optimizer, since a copy of a rule is another rule."""

    data: bytes
    shaders: list[ShaderResult]
    firings: list[tuple[str, RuleKey]]
    notes: list[str]
    skipped: dict[RuleKey, str]
    checked: str | None


class Failed(NamedTuple):
    message: str
    status: int


Outcome = Done | Failed


class _Work:
    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer

    def __call__(self, source: Path) -> Outcome:
        try:
            with source.open("rb") as file:
                result = self._optimizer.run(file.read(MAX_FILE_BYTES + 1), str(source))
        except OSError as error:
            return Failed(f"{source}: {error.strerror}", EXIT_BAD_INPUT)
        except InputError as error:
            return Failed(str(error), EXIT_FINDINGS if isinstance(error, RewriteError) else EXIT_BAD_INPUT)
        firings = [(place, self._optimizer.key_of(rule)) for place, rule in result.firings]
        skipped = {self._optimizer.key_of(rule): reason for rule, reason in self._optimizer.skipped.items()}
        return Done(result.data, result.shaders, firings, result.notes, skipped, result.checked)


def _job(work: _Work, source: Path, abandoned: Collection[int], starting: Callable[[int], None]) -> Outcome:
    if _THE_FILE in abandoned:
        return Failed(f"{source}: its worker stopped, perhaps for lack of memory", EXIT_BAD_INPUT)
    starting(_THE_FILE)
    return work(source)


def _size(source: Path) -> int:
    return source.stat().st_size if os.path.isfile(source) else 0


def optimize_files(
    optimizer: Optimizer, sources: Sequence[Path], jobs: int
) -> Generator[tuple[Path, Outcome]]:
    """Each source with its outcome, as they finish."""
    work = _Work(optimizer)
    if jobs == 1 or len(sources) < _FEWEST_FILES_TO_SHARE or not CAN_FORK:
        yield from zip(sources, map(work, sources), strict=True)
        return
    largest_first = sorted(sources, key=_size, reverse=True)
    typical = largest_first.pop(len(sources) // 2)
    yield typical, work(typical)
    shared = [partial(_job, work, source) for source in largest_first]
    with closing(run_jobs(shared, jobs, None, forked=True)) as finished:
        for index, outcome in finished:
            yield largest_first[index], outcome
