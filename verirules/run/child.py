"""The main program of a worker process. It runs the jobs that arrive on a pipe, and answers each on another.

Its standard error is a file, which outlives a crash and does not wake the parent. The file starts with the
step that is under way; after that comes the traceback, if the worker dies.
"""

import faulthandler
import mmap
import os
import pickle
import signal
import struct
import sys
from collections.abc import Callable, Collection, Sequence
from io import BufferedReader, BufferedWriter
from typing import NamedTuple, TypeVar

from ..garbage import collect_rarely
from ..processes import end_with_parent

Result = TypeVar("Result")
# Takes the steps to leave out, and a function to call as each step starts.
Job = Callable[[Collection[int], Callable[[int], None]], Result]

STEP = struct.Struct("q")
NO_STEP = -1


class Request(NamedTuple):
    jobs: list[Job[object] | int]  # a forked worker has the jobs already, and is sent their positions
    abandoned: list[int]
    step_seconds: float | None


class Failure(NamedTuple):
    """The answer of a job that raised an exception or took its worker down."""

    step: int
    traceback: str
    crashed: bool


def _answer(job: Job[object], request: Request, record: mmap.mmap) -> bytes:
    def starting(step: int) -> None:
        if request.step_seconds and sys.platform != "win32":  # for work that no solver's time-out covers
            signal.setitimer(signal.ITIMER_PROF, request.step_seconds)
        STEP.pack_into(record, 0, step)

    starting(NO_STEP)
    try:
        return pickle.dumps(job(request.abandoned, starting))
    except MemoryError:
        os._exit(1)
    except Exception:
        import traceback

        return pickle.dumps(Failure(STEP.unpack(record)[0], traceback.format_exc(-20), crashed=False))
    finally:
        starting(NO_STEP)


def serve(
    parent: int, requests: BufferedReader, replies: BufferedWriter, inherited: Sequence[Job[object]] = ()
) -> None:
    end_with_parent(parent)
    record, last_words = mmap.mmap(2, STEP.size), os.dup(2)
    faulthandler.enable(last_words, all_threads=False)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):  # a solver that prints must not corrupt the replies
        os.dup2(nowhere, descriptor)
    try:
        while requests.peek(1):
            request: Request = pickle.load(requests)
            for job in request.jobs:
                replies.write(_answer(inherited[job] if isinstance(job, int) else job, request, record))
                replies.flush()
    finally:
        os.dup2(last_words, 2)


def main() -> None:
    sys.setrecursionlimit(20_000)
    with collect_rarely():
        serve(int(sys.argv[1]), os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb"))
