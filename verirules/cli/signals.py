"""SIGTERM and SIGHUP unwind the program, so that it removes its scratch files and ends its children."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING = (signal.SIGTERM,) if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP)


class _Ended(BaseException):
    """Not a SystemExit, which the loader of extensions would take for the extension's own."""


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """The status is then 128 plus the signal's number. A signal that `nohup` has turned off stays off."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    caught = [number for number in _ENDING if in_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    received: list[int] = []

    def end(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # `timeout` sends two, and the second must not stop the clearing up
            raise _Ended

    try:
        for number in caught:
            signal.signal(number, end)
        yield
    except _Ended:
        raise SystemExit(128 + received[0]) from None
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
