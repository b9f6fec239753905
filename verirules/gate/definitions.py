"""Checking the models against a tree's C on all inputs. No text is taken as known here."""

import os
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..prove.results import EXIT_FINDINGS, EXIT_OK, EXIT_UNDECIDED
from ..prove.settings import Settings
from ..rules.loading import open_checkout
from ..run.definitions import DefinitionResult, check_opcode
from ..run.pool import run_jobs
from ..solve.budget import DEFAULT_TIMEOUT


@dataclass
class OpcodeCheck:
    release: str
    opcodes: list[DefinitionResult]

    @property
    def exit_status(self) -> int:
        """A fault of the constant folder that the documentation lists is no failure."""
        if any(result.is_unexplained for result in self.opcodes):
            return EXIT_FINDINGS
        return EXIT_UNDECIDED if any(x.status in ("unread", "unknown") for x in self.opcodes) else EXIT_OK


def check_opcodes(
    tree: str | os.PathLike[str],
    *,
    names: Collection[str] = (),
    release: str | None = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    cache: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> OpcodeCheck:
    """Compare each opcode of a Mesa tree, or those in `names`, with its model.

    The tree's nir_opcodes.py is executed. `timeout` is CPU time for one size and float mode.
    """
    timeout = Settings.checked(None, None, timeout).timeout
    if jobs is not None and jobs < 1:
        raise InputError("the number of jobs must be at least 1")
    checkout = open_checkout(Path(tree), release)
    opcodes = checkout.opcodes or {}
    if missing := sorted({*names} - {*opcodes}):
        raise InputError(f"{tree}: this tree has no opcode {missing[0]!r}")
    if not opcodes:
        raise InputError(f"{tree}: its nir_opcodes.py declares no opcode")
    work = [
        partial(check_opcode, name, checkout.opcode_text(name), checkout.release, timeout, cache)
        for name in sorted({*names} or opcodes)
    ]
    results = {}
    with closing(run_jobs(work, jobs, 100 * timeout + 10)) as finished:
        for index, result in finished:
            results[index] = result
            if progress:
                progress(len(results), len(work))
    return OpcodeCheck(checkout.release.name, [results[index] for index in range(len(work))])
