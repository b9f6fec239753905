"""Optimizing many files on several cores.

Workers are forked after the first file, so they inherit the proofs and compiled rules. They only read: the
parent writes every file. Where forking is not safe, which is all but Linux, the files go one by one.
"""

import os
import signal
import sys
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..ir.formats import MAX_FILE_BYTES
from ..optimizer.api import Optimizer, ShaderResult
from ..optimizer.rewriter import RewriteError
from ..prove.results import EXIT_BAD_INPUT, EXIT_FINDINGS
from ..run.child import exit_with_parent
from ..run.pool import WorkerError

_FEWEST_FILES_TO_SHARE = 8


class Done(NamedTuple):
    """Rules are given by their position in the optimizer, since a copy of a rule is another rule."""

    data: bytes
    shaders: list[ShaderResult]
    firings: list[tuple[str, int]]
    notes: list[str]
    skipped: dict[int, str]


class Failed(NamedTuple):
    message: str
    status: int


class _Work:
    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer
        self._positions = {rule: position for position, rule in enumerate(optimizer.rules)}

    def __call__(self, source: Path) -> Done | Failed:
        try:
            with source.open("rb") as file:
                result = self._optimizer.run(file.read(MAX_FILE_BYTES + 1), str(source))
        except OSError as error:
            return Failed(f"{source}: {error.strerror}", EXIT_BAD_INPUT)
        except InputError as error:
            return Failed(str(error), EXIT_FINDINGS if isinstance(error, RewriteError) else EXIT_BAD_INPUT)
        firings = [(place, self._positions[rule]) for place, rule in result.firings]
        skipped = {self._positions[rule]: reason for rule, reason in self._optimizer.skipped.items()}
        return Done(result.data, result.shaders, firings, result.notes, skipped)


_inherited: _Work


def _start_worker(work: _Work, parent: int) -> None:
    global _inherited
    _inherited = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops the workers
    exit_with_parent(parent)


def _in_worker(source: Path) -> Done | Failed:
    return _inherited(source)


def _shared(work: _Work, sources: Sequence[Path], jobs: int) -> Generator[Done | Failed]:
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    start = (work, os.getpid())
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker, start) as pool:
        try:
            yield from pool.map(_in_worker, sources, chunksize=min(16, 1 + len(sources) // (16 * jobs)))
        except BrokenProcessPool:
            raise WorkerError("a worker was killed, perhaps for lack of memory; try --jobs 1") from None
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.kill()
            raise


def optimize_files(optimizer: Optimizer, sources: Sequence[Path], jobs: int) -> Generator[Done | Failed]:
    """One outcome for each source, in their order."""
    work = _Work(optimizer)
    if jobs == 1 or len(sources) < _FEWEST_FILES_TO_SHARE or sys.platform != "linux":
        yield from map(work, sources)
    else:
        yield work(sources[0])
        yield from _shared(work, sources[1:], min(jobs, len(sources) - 1))
