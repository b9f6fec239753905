"""Findings on standard error, as they are found. The report on standard output is the same on every run."""

import math
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import click

from ..prove.results import RuleResult
from ..report.loops import origin_of
from ..report.text import PROVISIONAL_LINES, provisional_line
from ..run.verify import VerifyOptions
from .options import progress_bar

QUIET_SECONDS = 2.0  # a run that decides its rules sooner would only say everything twice
_THE_REST = "More findings follow in the report."


class _Announcer:
    """Names each error and warning: of the rules that one loop makes, the first.

    A log will hold the report too, so it gets only the first few.
    """

    def __init__(self, bar: Callable[[int, int], None] | None) -> None:
        self._bar = bar
        self._held: list[RuleResult] | None = []  # None once the quiet time is over
        self._places: set[object] = set()
        self._limit = math.inf if sys.stderr.isatty() else PROVISIONAL_LINES
        self._lock = threading.Lock()
        self._timer = threading.Timer(QUIET_SECONDS, self._end_quiet)
        self._timer.daemon = True

    def progress(self, done: int, total: int) -> None:
        if done == total:
            self._timer.cancel()
        if self._bar:
            self._bar(done, total)

    def decided(self, result: RuleResult) -> None:
        with self._lock:
            if self._timer.ident is None:
                self._timer.start()
            if self._held is None:
                self._announce(result)
            else:
                self._held.append(result)

    def close(self) -> None:
        self._timer.cancel()
        with self._lock:
            self._held = []

    def _end_quiet(self) -> None:
        with self._lock:
            held, self._held = self._held, None
            for result in held or ():
                self._announce(result)

    def _announce(self, result: RuleResult) -> None:
        place = result.severity, origin_of(result.rule)
        if result.severity in ("error", "warning") and place not in self._places:
            self._places.add(place)
            if len(self._places) <= self._limit:
                line = provisional_line(result) if len(self._places) < self._limit else _THE_REST
                # Not `err=True`, which goes round the progress bar's stand-in for this stream.
                click.echo(line, file=sys.stderr)


@contextmanager
def watched(with_findings: bool) -> Iterator[VerifyOptions]:
    """The callbacks through which the user follows a run."""
    with progress_bar() as bar, closing(_Announcer(bar)) as announcer:
        if with_findings:
            yield {"progress": announcer.progress, "decided": announcer.decided}
        else:
            yield {"progress": bar}
