"""Comparing files: from the cache where possible, and in worker processes if there are many steps."""

from collections.abc import Callable, Collection, Generator
from contextlib import closing
from functools import partial
from math import isfinite
from typing import TypedDict, Unpack

from ..errors import InputError
from ..ir.formats import find_dumps
from ..remembered import code_version
from ..run.cache import Cache
from ..run.pool import default_jobs, run_jobs
from ..solve.budget import DEFAULT_TIMEOUT
from .logs import Pair, pairs_in_log, pairs_of_files
from .steps import Comparison, Finding, Step

_FEWEST_STEPS_TO_SHARE = 8
_THE_PAIR = 0  # a job's only step
_STOPPED = Finding("unknown", "its worker stopped, for lack of time or memory")


class CompareOptions(TypedDict, total=False):
    fast_math: bool  # allow every float licence that a file does not forbid
    timeout: float  # CPU seconds for one step
    jobs: int | None
    cache: bool
    progress: Callable[[int, int], None] | None


def _job(
    pair: Pair, fast_math: bool, seconds: float, abandoned: Collection[int], starting: Callable[[int], None]
) -> Finding | InputError:
    from .judging import judge  # a run from the cache does not pay for NumPy and the solvers

    if _THE_PAIR in abandoned:
        return _STOPPED
    starting(_THE_PAIR)
    try:
        return judge(pair.before, pair.after, fast_math, seconds)
    except InputError as error:
        return error


def _findings(
    pairs: list[Pair], fast_math: bool, seconds: float, jobs: int
) -> Generator[tuple[int, Finding | InputError]]:
    work = [partial(_job, pair, fast_math, seconds) for pair in pairs]
    if jobs == 1 or len(pairs) < _FEWEST_STEPS_TO_SHARE:
        yield from enumerate(job((), lambda _: None) for job in work)
    else:
        yield from run_jobs(work, jobs, 3 * seconds + 60)


def _decided(pairs: list[Pair], options: CompareOptions) -> list[Finding | InputError]:
    fast_math, seconds = options.get("fast_math", False), options.get("timeout", DEFAULT_TIMEOUT)
    jobs, progress = options.get("jobs") or default_jobs(), options.get("progress")
    if not (isfinite(seconds) and seconds > 0):
        raise InputError(f"the timeout must be a positive number of seconds, not {seconds}")

    def question(pair: Pair) -> object:
        return code_version(), fast_math, [(x.lines, x.start, x.binary) for x in (pair.before, pair.after)]

    found: dict[int, Finding | InputError] = {}
    uses_cache = options.get("cache", True)
    with closing(Cache(uses_cache)) as store:
        for index, pair in enumerate(pairs):
            if uses_cache and (answer := store.get_answer(question(pair))):
                found[index] = Finding.from_json(answer[0])
        missing = [index for index in range(len(pairs)) if index not in found]
        with closing(_findings([pairs[index] for index in missing], fast_math, seconds, jobs)) as finished:
            for place, finding in finished:
                found[missing[place]] = finding
                if uses_cache and isinstance(finding, Finding) and finding.verdict != "unknown":
                    store.put_answer(question(pairs[missing[place]]), [finding])
                if progress:
                    progress(len(found), len(pairs))
    return [found[index] for index in range(len(pairs))]


def _step(pair: Pair, finding: Finding) -> Step:
    files = {"before": pair.before.file, "after": pair.after.file}
    return Step(pair.pass_name, pair.shader, pair.before.location, pair.after.location, files, finding)


def compare(
    before: bytes,
    after: bytes,
    names: tuple[str, str] = ("<before>", "<after>"),
    **options: Unpack[CompareOptions],
) -> Comparison:
    """Whether `after` does all that `before` promises. Both are NIR text, SPIR-V or ACO text.

    Files with several shaders are compared in order. Raises InputError if they cannot be paired or read.
    """
    pairs = pairs_of_files(find_dumps(before, names[0]), find_dumps(after, names[1]))
    steps = []
    for pair, finding in zip(pairs, _decided(pairs, options), strict=True):
        if isinstance(finding, InputError):
            raise finding
        steps.append(_step(pair, finding))
    return Comparison(steps)


def compare_log(log: bytes, name: str = "<log>", **options: Unpack[CompareOptions]) -> Comparison:
    """Each step in the output of NIR_DEBUG=print. A damaged dump costs only the steps that it is in."""
    pairs, notes = pairs_in_log(find_dumps(log, name))
    findings = _decided(pairs, options)
    if all(isinstance(finding, InputError) for finding in findings):
        raise InputError(str(findings[0]))
    readable = [x if isinstance(x, Finding) else Finding("unknown", str(x)) for x in findings]
    notes += [
        f"{pair.after.location}: if another compilation with the same header starts here, "
        "this refutation is void; cut the log here"
        for pair, finding in zip(pairs, readable, strict=True)
        if pair.may_be_a_restart and finding.verdict == "refuted"
    ]
    return Comparison(list(map(_step, pairs, readable)), notes)
