"""Child processes that leave nothing running behind them. It uses the standard library only."""

import os
import signal
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import CompletedProcess

_PARENT_POLL_SECONDS = 0.2


def _end_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def kill_group(pid: int) -> None:
    """Ends a child that was given a session of its own, and whatever that child has started."""
    with suppress(OSError):
        os.kill(pid, signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)
    _end_group(pid)


def end_with_parent(parent: int) -> None:
    """For such a child to call: a parent that is killed outright cannot end it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_SECONDS)
        _end_group(os.getpid())
        os._exit(1)

    if sys.platform != "win32":  # there, the parent's id outlives it, and may be that of a launcher
        threading.Thread(target=watch, daemon=True).start()


def run_as_group(
    command: Sequence[str], *, input: bytes, cwd: str, env: Mapping[str, str], timeout: float
) -> "CompletedProcess[bytes]":
    """Like `subprocess.run`, with standard output kept. However it ends, the child's children end too."""
    from subprocess import DEVNULL, PIPE, CompletedProcess, Popen  # the children have no use for it

    with Popen(
        command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd=cwd, env=env, start_new_session=True
    ) as child:
        try:
            output, _ = child.communicate(input, timeout)
        finally:
            _end_group(child.pid)
            child.kill()
    return CompletedProcess(command, child.returncode, output)
