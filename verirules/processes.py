"""Child processes that leave nothing running behind them."""

import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, CompletedProcess, Popen


def _end_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def kill_group(pid: int) -> None:
    """Ends a child that was given a session of its own, and whatever that child has started."""
    with suppress(OSError):
        os.kill(pid, signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)
    _end_group(pid)


def run_as_group(
    command: Sequence[str], *, input: bytes, cwd: str, env: Mapping[str, str], timeout: float
) -> CompletedProcess[bytes]:
    """Like `subprocess.run`, with standard output kept. However it ends, the child's children end too."""
    with Popen(
        command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd=cwd, env=env, start_new_session=True
    ) as child:
        try:
            output, _ = child.communicate(input, timeout)
        finally:
            _end_group(child.pid)
            child.kill()
    return CompletedProcess(command, child.returncode, output)
