"""`--check`: the bytes that are to be written are read back, and proved to refine the input."""

from collections.abc import Callable

from ..compare.api import compare
from ..compare.steps import Step
from ..errors import InputError
from ..ir.formats import read_document
from .sampler import MismatchError

SECONDS = 5.0  # for one shader


def _refutation(step: Step) -> MismatchError:
    finding = step.finding
    values = " became ".join(f"{x.text} = {x.value}" for x in finding.first_difference)
    details = "; ".join(filter(None, [finding.reason, values, finding.rule and f"as a rule, {finding.rule}"]))
    return MismatchError(f"{step.before}: --check: {details}")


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
        steps = compare(before, after, names, fast_math=fast_math, timeout=SECONDS, jobs=1, cache=False).steps
    except InputError as error:
        read_document(after, names[1])  # it raises too if the output is damaged, and not only an excerpt
        sample()
        return [f"{name}: --check could only sample it: {error}"]
    doubtful = [step for step in steps if step.verdict != "proved"]
    if doubtful:
        sample()  # it can name the rule at fault
    for step in doubtful:
        if step.verdict == "refuted":
            raise _refutation(step)
    return [f"{step.before}: --check could only sample it: {step.finding.reason}" for step in doubtful]
