"""`--check`: the bytes that are to be written are read back, and proved to refine the input."""

from collections.abc import Callable

from ..compare.judging import judge_as_stated
from ..compare.logs import pairs_of_files
from ..compare.steps import Finding
from ..errors import InputError
from ..ir.formats import find_dumps, read_document
from .sampler import MismatchError

SECONDS = 5.0  # for one shader


def _findings(before: bytes, after: bytes, names: tuple[str, str], fast_math: bool) -> dict[str, Finding]:
    """By where each shader of the input starts."""
    pairs = pairs_of_files(find_dumps(before, names[0]), find_dumps(after, names[1]))
    return {x.before.location: judge_as_stated(x.before, x.after, fast_math, SECONDS) for x in pairs}


def _can_be_compared(data: bytes, name: str) -> bool:
    try:
        _findings(data, data, (name, name), fast_math=False)
    except InputError:
        return False
    return True


def _refutation(location: str, finding: Finding) -> MismatchError:
    values = " became ".join(f"{x.text} = {x.value}" for x in finding.first_difference)
    details = "; ".join(filter(None, [finding.reason, values, finding.rule and f"as a rule, {finding.rule}"]))
    return MismatchError(f"{location}: --check: {details}")


def unproved(
    before: bytes, after: bytes, name: str, fast_math: bool, sample: Callable[[], object]
) -> list[str]:
    """A note on each shader that could only be sampled. Raises MismatchError if one has changed its meaning.

    `sample` optimizes once more, runs each change on sample inputs, and raises for the first that is wrong.
    """
    if after == before:
        return []
    names = name, f"{name} (optimized)"
    try:
        findings = _findings(before, after, names, fast_math)
    except InputError as error:
        if _can_be_compared(before, name):
            raise MismatchError(f"{name}: --check: the output is damaged: {error}") from None
        read_document(after, names[1])  # an excerpt cannot be compared, but it must read back
        findings = {name: Finding("unknown", str(error))}
    doubtful = {location: x for location, x in findings.items() if x.verdict != "proved"}
    if doubtful:
        sample()  # it can name the rule at fault
    for location, finding in doubtful.items():
        if finding.verdict == "refuted":
            raise _refutation(location, finding)
    return [f"{location}: --check could only sample it: {x.reason}" for location, x in doubtful.items()]
