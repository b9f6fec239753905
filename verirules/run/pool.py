"""A pool of worker processes, in which a crash costs one step of one job.

Workers are started afresh, never forked, so they behave alike on every platform and the calling program
needs no `__main__` guard.
"""

import logging
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

Result = TypeVar("Result")
# Takes the steps to leave out, and a function to call as each step starts.
Job = Callable[[Collection[int], Callable[[int], None]], Result]

_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
_RETRIES_OUTSIDE_STEPS = 2


class WorkerError(RuntimeError):
    """A fault in verirules itself, or workers that cannot run at all."""


def default_jobs() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class _Worker:
    def __init__(self, folder: str) -> None:
        descriptor, self._progress = tempfile.mkstemp(dir=folder)
        os.write(descriptor, b"%12d" % -1)
        os.close(descriptor)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "verirules.run.child", str(os.getpid()), self._progress],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **_ENVIRONMENT, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C reaches the parent only, which then stops the workers
        )

    def ask(self, request: object) -> tuple[str, object]:
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(pickle.dumps(request))
            self.process.stdin.flush()
            return cast(tuple[str, object], pickle.load(self.process.stdout))
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.stop()
            return "crashed", int(Path(self._progress).read_bytes())

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with suppress(OSError):
                pipe.close()


class _Pool:
    def __init__(self, folder: str, step_seconds: float) -> None:
        self._folder, self._step_seconds = folder, step_seconds
        self._workers: dict[int, _Worker] = {}  # by the thread that talks to it
        self._lock = threading.Lock()
        self._closed = False

    def _worker(self) -> _Worker:
        with self._lock:
            if self._closed:
                raise WorkerError("the run was stopped")
            worker = self._workers.get(threading.get_ident())
            if worker is None or worker.process.returncode is not None:
                worker = self._workers[threading.get_ident()] = _Worker(self._folder)
            return worker

    def run(self, job: Job[Result]) -> Result:
        abandoned: list[object] = []
        while abandoned.count(-1) <= _RETRIES_OUTSIDE_STEPS:
            kind, value = self._worker().ask((job, abandoned, self._step_seconds))
            if kind == "done":
                return cast(Result, value)
            if kind == "failed":
                step, problem = cast(tuple[int, str], value)
                if step < 0:
                    raise WorkerError(f"a fault in verirules: {problem}")
                logging.getLogger("verirules").warning("a fault in verirules costs one instance: %s", problem)
                value = step
            abandoned.append(value)
        raise WorkerError("a worker process keeps stopping before it starts its work")

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for worker in self._workers.values():
            worker.process.kill()
        for worker in self._workers.values():
            worker.stop()


def run_jobs(
    jobs: Sequence[Job[Result]], workers: int, step_seconds: float
) -> Generator[tuple[int, Result], None, None]:
    """Each job's index and result, as they finish. A step is abandoned after `step_seconds` of CPU."""
    if not jobs:
        return
    with tempfile.TemporaryDirectory(prefix="verirules-") as folder:
        pool, threads = _Pool(folder, step_seconds), ThreadPoolExecutor(min(workers, len(jobs)))
        try:
            futures = {threads.submit(pool.run, job): index for index, job in enumerate(jobs)}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            pool.close()
            threads.shutdown()
