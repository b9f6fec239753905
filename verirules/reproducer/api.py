"""`verirules.reproduce`."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Unpack

from ..errors import InputError
from ..files import write_atomically
from ..gate.selection import select
from ..lint.passes import Passes
from ..prove.results import RuleResult
from ..run.pool import run_jobs
from ..run.verify import VerifyOptions, verify
from ..solve.budget import DEFAULT_TIMEOUT
from .results import Reproducer, Reproduction
from .running import driver_name, run_shaders
from .summary import as_markdown
from .switches import Rival, Rivals


def _make(
    name: str,
    result: RuleResult,
    rivals: Rivals,
    timeout: float,
    abandoned: Collection[int],
    starting: Callable[[int], None],
) -> Reproducer | None:
    from .making import reproducer_for  # only workers pay for NumPy and the solvers

    if abandoned:
        return None
    starting(0)
    return reproducer_for(name, result, rivals, timeout)


def _rivals(result: RuleResult, passes: Passes) -> Rivals:
    if (pattern := passes.pattern_of(result.rule)) is None:
        return {}
    order = passes.order_of(pattern)
    return {
        sizing.sizes: [Rival(x.rule.line, x.rule.condition, x.guards) for x in order.covers(pattern, sizing)]
        for sizing in filter(pattern.can_match, pattern.proved_shape.sizings())
    }


def _names(results: Sequence[RuleResult]) -> list[str]:
    """Rules that share a line number are numbered."""
    totals, seen, names = Counter(x.rule.line for x in results), Counter[int](), []
    for line in (x.rule.line for x in results):
        seen[line] += 1
        names.append(f"line_{line}_{seen[line]}" if totals[line] > 1 else f"line_{line}")
    return names


def _write(reproduction: Reproduction) -> None:
    try:
        reproduction.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{reproduction.folder}: cannot make the folder: {error.strerror}") from None
    for reproducer in reproduction.reproducers:
        reproducer.contents[f"{reproducer.name}.md"] = as_markdown(reproducer, reproduction.driver).encode()
        for name, content in reproducer.contents.items():
            write_atomically(reproduction.folder / name, content)


def reproduce(
    *paths: str | os.PathLike[str],
    output: str | os.PathLike[str],
    run: bool = False,
    texts: Sequence[str] = (),
    release: str | None = None,
    **settings: Unpack[VerifyOptions],
) -> Reproduction:
    """What `verirules reproduce` does. `settings` are the keyword arguments of `verify`."""
    if not paths and not texts:
        raise InputError("name a rule, as PATH:LINE or with -e")
    if not os.fspath(output):
        raise InputError("the name of the output folder is empty")
    if os.path.exists(output) and not os.path.isdir(output):
        raise InputError(f"{os.fspath(output)} is not a folder")
    extensions = settings["extensions"] = list(settings.get("extensions", ()))
    chosen = select(paths, texts, release, extensions=extensions, cache=settings.get("cache", True))
    reproduction = Reproduction(Path(output), driver=driver_name() if run else None)
    results = verify(chosen.rules, **settings).results
    wrong = [x for x in results if x.verdict == "refuted" or x.loses_accuracy]
    for result in results:
        if result.verdict in ("invalid", "unknown", "unsupported"):
            reason = f": {result.reason}" if result.reason else ""
            reproduction.left_out.append((result.rule, f"its verdict is {result.verdict}{reason}"))
    if not wrong and not reproduction.left_out:
        place = f"{results[0].rule.location}: " if len({x.rule.location for x in results}) == 1 else ""
        raise InputError(f"{place}nothing to reproduce: no rule here has a counterexample")
    passes, timeout = Passes(chosen.context), settings.get("timeout", DEFAULT_TIMEOUT)
    work = [
        partial(_make, name, result, _rivals(result, passes), timeout)
        for name, result in zip(_names(wrong), wrong, strict=True)
    ]
    made: dict[int, Reproducer | None] = {}
    with closing(run_jobs(work, settings.get("jobs"), 10 * timeout + 10)) as finished:
        for index, reproducer in finished:
            made[index] = reproducer
            if progress := settings.get("progress"):
                progress(len(made), len(work))
    for index, result in enumerate(wrong):
        if reproducer := made[index]:
            reproducer.rule = result.rule  # the worker's is a copy
            reproduction.reproducers.append(reproducer)
        else:
            reproduction.left_out.append((result.rule, "its counterexample was not found again in time"))
    if run:
        run_shaders(reproduction.reproducers)
    _write(reproduction)
    return reproduction
