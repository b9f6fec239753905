"""Adding repairs and needless restrictions to results: from the cache, or else from workers."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from ..opcodes.context import MODES
from ..opcodes.extensions import Extension
from ..prove.results import Repair, RuleResult
from ..rules.pattern import Rule
from ..rules.python_text import as_data
from ..rules.syntax import parse_rule
from ..rules.vocabulary import extended, in_place_of
from .cache import Cache, rule_key
from .pool import run_jobs

# Unless they are asked for, repairs are searched only for this many refuted rules, and briefly.
FEW_RULES = 8
BRIEF_SECONDS = 5.0  # for one instance of one candidate


class _Question(NamedTuple):
    rule: str  # its key
    mode: str | None  # the first in which the rule fails; None for a proved rule
    seconds: float
    lowered_elsewhere: tuple[tuple[int, ...], ...] = ()


def _search(
    rule: Rule, question: _Question, abandoned: Collection[int], starting: Callable[[int], None]
) -> list[Any] | None:
    from ..repair.needless import find_needless  # only workers pay for NumPy and the solvers
    from ..repair.search import find_repairs

    if abandoned:
        return None
    restart = partial(starting, 0)  # the limit on a step applies to each candidate
    _, mode, seconds, elsewhere = question
    if mode is None:
        return find_needless(rule, seconds, restart)
    return [
        [[(as_data(form), rule_key(form)) for form in repair.rules], repair.kinds, repair.unattended]
        for repair in find_repairs(rule, mode, seconds, restart, elsewhere)
    ]


def _repairs(
    answer: list[Any], rule: Rule, extensions: Sequence[Extension], context: Sequence[Rule]
) -> Iterator[Repair]:
    """A worker takes the names that it adds as the release has them. The tree and extensions must agree."""
    from ..repair.purpose import repeats_another

    for forms, kinds, unattended in answer:
        placed = extended(
            (in_place_of(rule, parse_rule(data, rule.release)) for data, _ in forms), extensions
        )
        if [rule_key(form) for form in placed] == [key for _, key in forms]:
            is_new = not any(repeats_another(form, rule, context) for form in placed if "search" in kinds)
            yield Repair(tuple(placed), tuple(kinds), unattended and is_new)


def _failing_mode(result: RuleResult) -> str | None:
    modes = {x.mode for x in result.instances if x.verdict == "refuted" and not x.advisory}
    return min(modes, key=MODES.index, default=None)


def advise(
    results: list[RuleResult],
    repairs: bool | None,
    needless: bool,
    timeout: float,
    jobs: int | None,
    store: Cache,
    extensions: Sequence[Extension],
    context: Sequence[Rule],
) -> None:
    """Fills in `proposals` and `needless`. For `repairs`, None means: if few rules are refuted."""
    refuted = [result for result in results if result.verdict == "refuted"]
    few = repairs is None and len({rule_key(result.rule) for result in refuted}) <= FEW_RULES
    chosen = refuted if repairs or few else []
    if needless:
        chosen = chosen + [result for result in results if result.verdict == "proved"]
    if not chosen:
        return
    from ..repair.purpose import lowered_elsewhere  # a run with nothing to advise on does not load the kernel

    alike: dict[_Question, list[RuleResult]] = defaultdict(list)
    for result in chosen:
        mode = _failing_mode(result)
        seconds = min(timeout, BRIEF_SECONDS) if mode and few else timeout
        elsewhere = lowered_elsewhere(result.rule, context) if mode else ()
        alike[_Question(rule_key(result.rule), mode, seconds, elsewhere)].append(result)
    answers = {key: store.get_answer(key) for key in alike}
    missing = [key for key, answer in answers.items() if answer is None]
    work = [partial(_search, alike[key][0].rule, key) for key in missing]
    with closing(run_jobs(work, jobs, 3 * timeout + 10)) as finished:
        for index, answer in finished:
            answers[missing[index]] = answer
            if answer is not None:
                store.put_answer(missing[index], answer)
    for key, group in alike.items():
        for result in group:
            if result.verdict == "refuted":
                result.proposals = list(_repairs(answers[key] or [], result.rule, extensions, context))
            else:
                result.needless = [(part, text) for part, text in answers[key] or []]
