"""The main program of a worker process. It runs the jobs that arrive on standard input.

A job is a pickled function. It may call `starting` before each step: if the worker then crashes or overruns,
the parent runs the job again with that step abandoned.
"""

import os
import pickle
import signal
import sys
import threading
import time
import traceback

_PARENT_POLL_SECONDS = 0.2


def exit_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    exit_with_parent(int(sys.argv[1]))
    sys.setrecursionlimit(20_000)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a solver that prints must not corrupt the replies

    progress = open(sys.argv[2], "r+b", buffering=0)  # noqa: SIM115

    def reply(kind: str, value: object) -> None:
        replies.write(pickle.dumps((kind, value)))
        replies.flush()

    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        job, abandoned, step_seconds = pickle.load(requests)

        def starting(step: int, seconds: float = step_seconds) -> None:
            if sys.platform != "win32":  # for the work that no solver's time-out covers
                signal.setitimer(signal.ITIMER_PROF, seconds)
            # Kept in a file, which outlives a crash and does not wake the parent.
            progress.seek(0)
            progress.write(b"%12d" % step)

        starting(-1)
        try:
            reply("done", job(abandoned, starting))
        except MemoryError:
            os._exit(1)
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            progress.seek(0)
            reply("failed", (int(progress.read()), f"{error!r:.300} at {where.filename}:{where.lineno}"))


if __name__ == "__main__":
    main()
