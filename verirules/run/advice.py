"""Adding repairs and needless restrictions to results: from the cache, or else from workers."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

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
BRIEF_SECONDS = 2.0  # for one instance of one candidate


def _search(
    rule: Rule, mode: str | None, seconds: float, abandoned: Collection[int], starting: Callable[[int], None]
) -> list[Any] | None:
    from ..repair.search import find_needless, find_repairs  # only workers pay for NumPy and the solvers

    if abandoned:
        return None
    restart = partial(starting, 0)  # the limit on a step applies to each candidate
    if mode is None:
        return find_needless(rule, seconds, restart)
    return [
        [[(as_data(form), rule_key(form)) for form in repair.rules], repair.kinds, repair.unattended]
        for repair in find_repairs(rule, mode, seconds, restart)
    ]


def _repairs(answer: list[Any], rule: Rule, extensions: Sequence[Extension]) -> Iterator[Repair]:
    """A worker takes the names that it adds as the release has them. The tree and extensions must agree."""
    for forms, kinds, unattended in answer:
        placed = extended(
            (in_place_of(rule, parse_rule(data, rule.release)) for data, _ in forms), extensions
        )
        if [rule_key(form) for form in placed] == [key for _, key in forms]:
            yield Repair(tuple(placed), tuple(kinds), unattended)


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
) -> None:
    """Fills in `proposals` and `needless`. For `repairs`, None means: if few rules are refuted."""
    refuted = [result for result in results if result.verdict == "refuted"]
    few = repairs is None and len({rule_key(result.rule) for result in refuted}) <= FEW_RULES
    chosen = refuted if repairs or few else []
    if needless:
        chosen = chosen + [result for result in results if result.verdict == "proved"]
    alike: dict[tuple[str, str | None, float], list[RuleResult]] = defaultdict(list)
    for result in chosen:
        mode = _failing_mode(result)
        seconds = min(timeout, BRIEF_SECONDS) if mode and few else timeout
        alike[rule_key(result.rule), mode, seconds].append(result)
    answers = {key: store.get_answer(key) for key in alike}
    missing = [key for key, answer in answers.items() if answer is None]
    work = [partial(_search, alike[key][0].rule, *key[1:]) for key in missing]
    with closing(run_jobs(work, jobs, 3 * timeout + 10)) as finished:
        for index, answer in finished:
            answers[missing[index]] = answer
            if answer is not None:
                store.put_answer(missing[index], answer)
    for key, group in alike.items():
        for result in group:
            if result.verdict == "refuted":
                result.proposals = list(_repairs(answers[key] or [], result.rule, extensions))
            else:
                result.needless = [(part, text) for part, text in answers[key] or []]
