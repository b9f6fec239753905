"""A worker process, as its parent sees it. It has its own session, so Ctrl-C reaches only the parent."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from ..processes import kill_group
from .child import NO_STEP, STEP, Failure, Job, Request, serve

_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
_MAIN = "from verirules.run.child import main; main()"
_MAX_TRACEBACK_BYTES = 8000


class _Process(NamedTuple):
    pid: int
    requests: IO[bytes]
    replies: IO[bytes]
    wait: Callable[[], object]


def _fresh(record: IO[bytes]) -> _Process:
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _MAIN, str(os.getpid())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=record,
        env={**os.environ, **_ENVIRONMENT, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    return _Process(process.pid, process.stdin, process.stdout, process.wait)


def _forked(record: IO[bytes], jobs: Sequence[Job[object]]) -> _Process:
    (child_reads, parent_writes), (parent_reads, child_writes), parent = os.pipe(), os.pipe(), os.getpid()
    pid = os.fork()
    if pid == 0:
        try:
            os.setsid()
            os.dup2(record.fileno(), 2)
            serve(parent, os.fdopen(child_reads, "rb"), os.fdopen(child_writes, "wb"), jobs)
        finally:
            os._exit(1)  # never back into the parent's code
    os.close(child_reads)
    os.close(child_writes)
    return _Process(
        pid, os.fdopen(parent_writes, "wb"), os.fdopen(parent_reads, "rb"), lambda: os.waitpid(pid, 0)
    )


class Worker:
    def __init__(self, inherited: Sequence[Job[object]] | None) -> None:
        """It is forked if there are jobs for it to inherit."""
        self._record = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._record.write(STEP.pack(NO_STEP))
        self._process = _fresh(self._record) if inherited is None else _forked(self._record, inherited)

    def answers(self, request: Request) -> Iterator[object]:
        """One for each job, as it comes. If the worker dies, the last is a Failure that says so."""
        message = pickle.dumps(request)
        try:
            self._process.requests.write(message)
            self._process.requests.flush()
            for _ in request.jobs:
                yield pickle.load(self._process.replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._record.seek(0)
            (step,) = STEP.unpack(self._record.read(STEP.size))
            yield Failure(step, self._record.read(_MAX_TRACEBACK_BYTES).decode(errors="replace"), True)

    def kill(self) -> None:
        kill_group(self._process.pid)

    def close(self) -> None:
        self.kill()
        self._process.wait()
        for file in (self._process.requests, self._process.replies, self._record):
            with suppress(OSError):
                file.close()
