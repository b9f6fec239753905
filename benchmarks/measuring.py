"""Wall time, CPU time and peak memory of a piece of work, with all the processes that it starts."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import psutil
from tabulate import tabulate


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def _resident_megabytes() -> float:
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 2**20


def measure(work: Callable[[], Any]) -> tuple[Any, Cost]:
    finished, sizes = threading.Event(), [0.0]

    def watch() -> None:
        while not finished.wait(0.5):
            sizes.append(_resident_megabytes())

    threading.Thread(target=watch, daemon=True).start()
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    try:
        result = work()
    finally:
        finished.set()
    return result, Cost(time.perf_counter() - wall, sum(os.times()[:4]) - cpu, max(sizes))


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"### {title}\n\n{tabulate(rows, headers, 'github', floatfmt='.2f', intfmt=',')}\n", flush=True)
