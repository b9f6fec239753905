"""Checking the models against a tree's C on all inputs. A text is read even if it is known."""

import os
import re
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..prove.results import EXIT_FINDINGS, EXIT_OK, EXIT_UNDECIDED
from ..prove.settings import Settings
from ..rules.checkout import Checkout
from ..rules.condition_text import ConditionText
from ..rules.discovery import candidates, tree_root
from ..rules.loading import open_checkout
from ..run.child import Job
from ..run.definitions import DefinitionResult, check_condition, check_opcode
from ..run.pool import run_jobs
from ..solve.budget import DEFAULT_TIMEOUT


@dataclass
class OpcodeCheck:
    release: str
    opcodes: list[DefinitionResult]
    conditions: list[DefinitionResult]

    @property
    def exit_status(self) -> int:
        """A fault of the constant folder that the documentation lists is no failure."""
        results = self.opcodes + self.conditions
        if any(result.is_unexplained for result in results):
            return EXIT_FINDINGS
        return EXIT_UNDECIDED if any(x.status in ("unread", "unknown") for x in results) else EXIT_OK


def _conditions(checkout: Checkout, tree: Path) -> dict[str, ConditionText]:
    """Those of nir_search_helpers.h, and those that the drivers under `tree` define."""
    root = tree_root(tree) or tree
    try:
        files = [file.path.resolve().relative_to(root).as_posix() for file in candidates([tree])[tree]]
    except InputError:
        files = []  # it has no rule file
    texts: dict[str, ConditionText] = {}
    for file in (None, *files):
        for name in checkout.condition_names(file):
            # A driver's headers hold many other tests of instructions, which no rule names.
            is_named = file is None or re.search(rf"\b{name}\b", checkout.sources.text(file) or "")
            if is_named and name not in texts and (text := checkout.condition(name, file)):
                texts[name] = text
    return texts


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
    """Compare each opcode and condition of a Mesa tree, or those in `names`, with its model.

    The tree's nir_opcodes.py is executed. `timeout` is CPU time for one size and float mode.
    """
    timeout = Settings.checked(None, None, timeout).timeout
    if jobs is not None and jobs < 1:
        raise InputError("the number of jobs must be at least 1")
    checkout = open_checkout(Path(tree), release)
    opcodes = checkout.opcodes or {}
    if not opcodes:
        raise InputError(f"{tree}: its nir_opcodes.py declares no opcode")
    conditions = _conditions(checkout, Path(tree)) if not names or {*names} - {*opcodes} else {}
    if missing := sorted({*names} - {*opcodes, *conditions}):
        raise InputError(f"{tree}: this tree has no opcode or condition {missing[0]!r}")
    wanted = {*names} or {*opcodes, *conditions}
    work: list[Job[DefinitionResult]] = [
        partial(check_opcode, name, checkout.opcode_text(name), checkout.release, timeout, cache)
        for name in sorted(wanted & {*opcodes})
    ]
    count = len(work)
    work += [
        partial(check_condition, conditions[x], checkout.release, cache)
        for x in sorted(wanted & {*conditions})
    ]
    results = {}
    with closing(run_jobs(work, jobs, 100 * timeout + 10)) as finished:
        for index, result in finished:
            results[index] = result
            if progress:
                progress(len(results), len(work))
    ordered = [results[index] for index in range(len(work))]
    return OpcodeCheck(checkout.release.name, ordered[:count], ordered[count:])
