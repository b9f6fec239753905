"""The pool of worker processes, in which a crash costs one step of one job.

A job calls `starting` before each step. If it then raises, crashes or overruns, it is run again with that
step abandoned. Workers are started afresh, so they behave alike on every platform and the calling program
needs no `__main__` guard.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Generator, Sequence
from queue import SimpleQueue
from typing import TYPE_CHECKING, cast

from ..errors import WorkerError
from .child import NO_STEP, Failure, Job, Request, Result

if TYPE_CHECKING:
    from .workers import Worker

CAN_FORK = sys.platform == "linux"  # elsewhere it is absent, or unsafe with the system's libraries
_RETRIES_OUTSIDE_STEPS = 2
_LARGEST_BATCH = 16


def default_jobs() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class _Pool:
    """One thread talks to each worker, and puts what it hears in `finished`."""

    def __init__(
        self, jobs: Sequence[Job[object]], size: int, step_seconds: float | None, forked: bool
    ) -> None:
        self.finished: SimpleQueue[tuple[int, object] | Exception] = SimpleQueue()
        self._jobs, self._size, self._step_seconds, self._forked = jobs, size, step_seconds, forked
        self._waiting = deque(range(len(jobs)))
        self._workers: list[Worker] = []
        self._threads: list[threading.Thread] = []
        self._reported: set[str] = set()
        self._lock = threading.Lock()
        self._closed = False

    def _new_worker(self) -> "Worker":
        from .workers import Worker  # a run that needs no worker does not pay for its imports

        return Worker(self._jobs if self._forked else None)

    def start(self) -> None:
        for _ in range(self._size):  # before any thread, which a fork would not copy
            self._workers.append(self._new_worker())
        for slot in range(self._size):
            thread = threading.Thread(target=self._feed, args=[slot], daemon=True)
            thread.start()
            self._threads.append(thread)

    def _next_batch(self) -> list[int]:
        """Neighbours share a worker, and so its memo. Batches are small at both ends, for an even load."""
        with self._lock:
            left = len(self._waiting)
            count = min(min(left, len(self._jobs) - left) // (4 * self._size) + 1, _LARGEST_BATCH, left)
            return [self._waiting.popleft() for _ in range(count)]

    def _feed(self, slot: int) -> None:
        try:
            while batch := self._next_batch():
                self._run(slot, batch)
        except Exception as error:
            self.finished.put(error)

    def _run(self, slot: int, batch: list[int]) -> None:
        retries: deque[tuple[list[int], list[int]]] = deque([(batch, [])])  # with the steps to leave out
        while retries:
            batch, abandoned = retries.popleft()
            jobs: list[Job[object] | int] = [x if self._forked else self._jobs[x] for x in batch]
            answers = self._workers[slot].answers(Request(jobs, abandoned, self._step_seconds))
            for done, (index, answer) in enumerate(zip(batch, answers, strict=False), 1):
                if not isinstance(answer, Failure):
                    self.finished.put((index, answer))
                    continue
                self._note(answer, abandoned)
                retries.append(([index], [*abandoned, answer.step]))
                if answer.crashed:
                    self._replace(slot)
                    if batch[done:]:
                        retries.append((batch[done:], []))

    def _note(self, failure: Failure, abandoned: list[int]) -> None:
        if failure.step == NO_STEP and not failure.crashed:
            raise WorkerError(f"a fault in verirules:\n{failure.traceback}".strip())
        if failure.step == NO_STEP and abandoned.count(NO_STEP) == _RETRIES_OUTSIDE_STEPS:
            problem = "a worker process keeps stopping before it starts its work"
            raise WorkerError(f"{problem}\n{failure.traceback}".strip())
        if failure.step != NO_STEP and failure.traceback and failure.traceback not in self._reported:
            import logging

            self._reported.add(failure.traceback)
            message = "a fault in verirules costs one instance or file:\n%s"
            logging.getLogger("verirules").warning(message, failure.traceback.strip())

    def _replace(self, slot: int) -> None:
        with self._lock:
            if self._closed:
                raise WorkerError("the run was stopped")
            dead, self._workers[slot] = self._workers[slot], self._new_worker()
        dead.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for worker in self._workers:
            worker.kill()
        for thread in self._threads:
            thread.join()
        for worker in self._workers:
            worker.close()


def run_jobs(
    jobs: Sequence[Job[Result]], workers: int | None, step_seconds: float | None, *, forked: bool = False
) -> Generator[tuple[int, Result], None, None]:
    """Each job's index and result, as they finish. A step is abandoned after `step_seconds` of CPU.

    `forked` workers inherit the jobs and all that those refer to. Only the command line, which owns its
    process, may ask for them, and only if CAN_FORK.
    """
    pool = _Pool(jobs, min(workers or default_jobs(), len(jobs)), step_seconds, forked)
    try:
        pool.start()
        for _ in jobs:
            outcome = pool.finished.get()
            if isinstance(outcome, Exception):
                raise outcome
            yield cast(tuple[int, Result], outcome)
    finally:
        pool.close()
