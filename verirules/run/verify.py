"""Deciding many rules: from the cache where possible, in worker processes otherwise."""

from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from functools import partial
from os import PathLike
from typing import TypedDict

from ..errors import InputError
from ..opcodes.extensions import Extension
from ..prove.results import Decision, Report, RuleResult
from ..prove.settings import Settings
from ..rules.pattern import Rule
from ..rules.vocabulary import extended
from ..solve.budget import DEFAULT_TIMEOUT
from .advice import advise
from .cache import Cache, rule_key
from .pool import run_jobs


class Effort(TypedDict, total=False):
    """The keyword arguments of `verify` that say how to work."""

    jobs: int | None
    timeout: float
    cache: bool
    progress: Callable[[int, int], None] | None
    extensions: Collection[str | PathLike[str]]


class VerifyOptions(Effort, total=False):
    """All the keyword arguments of `verify`, for the functions that pass them on."""

    modes: Collection[str] | None
    sizes: Collection[int] | None
    repairs: bool | None
    needless: bool


def _decide(
    rule: Rule, settings: Settings, abandoned: Collection[int], starting: Callable[[int], None]
) -> Decision | None:
    from ..prove.checker import decide_rule  # only workers pay for NumPy and the solvers

    return decide_rule(rule, settings, abandoned, starting)


def verify(
    rules: Iterable[Rule],
    *,
    modes: Iterable[str] | None = None,
    sizes: Iterable[int] | None = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    cache: bool = True,
    progress: Callable[[int, int], None] | None = None,
    extensions: Iterable[str | PathLike[str]] = (),
    repairs: bool | None = False,
    needless: bool = False,
) -> Report:
    """Prove or refute each rule. `progress` is told how many distinct rules are done, and of how many.

    `extensions` are files that define opcodes and conditions. `repairs` searches for proved forms of the
    refuted rules; None does so only if they are few. `needless` finds what proved rules can do without.
    """
    settings = Settings.checked(modes, sizes, timeout)
    if jobs is not None and jobs < 1:
        raise InputError("the number of jobs must be at least 1")
    keyed = [(rule_key(rule), rule) for rule in extended(rules, [*map(Extension.read, extensions)])]
    distinct = dict(keyed)
    with closing(Cache(settings, cache)) as store:
        decisions = {key: store.get(key) for key in distinct}
        missing = [key for key, decision in decisions.items() if decision is None]
        work = [partial(_decide, distinct[key], settings) for key in missing]
        # An instance has one budget for its verdict and another for the licence that it lacks.
        with closing(run_jobs(work, jobs, 3 * timeout + 10)) as finished:
            for done, (index, decision) in enumerate(finished, 1):
                decisions[missing[index]] = decision
                if decision is not None:
                    store.put(missing[index], decision)
                if progress:
                    progress(done, len(missing))
        results = [
            RuleResult(rule, decision.verdict, decision.instances, decision.reason)
            for key, rule in keyed
            if (decision := decisions[key]) is not None
        ]
        advise(results, repairs, needless, timeout, jobs, store)
    return Report(results, len(keyed) - len(results))
