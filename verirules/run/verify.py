"""Deciding many rules: from the cache where possible, in worker processes otherwise."""

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, combinations
from os import PathLike
from typing import TypedDict

from ..errors import InputError
from ..opcodes.context import MODES
from ..opcodes.extensions import Extension
from ..prove.results import VERDICTS, Decision, InstanceResult, Report, RuleResult
from ..prove.settings import Settings
from ..rules.pattern import Rule, expressions
from ..rules.vocabulary import extended
from ..solve.budget import DEFAULT_TIMEOUT
from .advice import advise
from .cache import Cache, rule_key
from .pool import run_jobs

Decisions = dict[str, Decision | None]  # by `rule_key`; None if the settings leave the rule no instance
# From here on, large rules start first, lest one keep a worker busy at the end. Fewer go in their own order.
_MANY_RULES = 256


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
    context: Sequence[Rule]
    decided: Callable[[RuleResult], None] | None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the rules that were decided by then, and the number that were not."""

    def __init__(self, report: Report, left: int) -> None:
        super().__init__()
        self.report, self.left = report, left


def _decide(
    rule: Rule,
    settings: Settings,
    settled: list[InstanceResult],
    abandoned: Collection[int],
    starting: Callable[[int], None],
) -> Decision | None:
    from ..prove.checker import decide_rule  # only workers pay for NumPy and the solvers

    return decide_rule(rule, settings, abandoned, starting, settled)


def _size_class(rule: Rule) -> int:
    """Coarse, so that the rules of one loop stay together."""
    return len(expressions(rule.search) + expressions(rule.replace)).bit_length()


def _decisions(
    rules: dict[str, Rule],
    settings: Settings,
    store: Cache,
    jobs: int | None,
    progress: Callable[[int, int], None] | None,
) -> Generator[tuple[str, Decision | None]]:
    """Each rule's key and decision: first those in the cache, then the others as they come."""
    cached = store.decisions(rules, settings)
    yield from cached.items()
    if progress and cached:
        progress(len(cached), len(rules))
    missing = [key for key in rules if key not in cached]
    if len(missing) >= _MANY_RULES and jobs != 1:
        missing.sort(key=lambda key: _size_class(rules[key]), reverse=True)
    work = [partial(_decide, rules[key], settings, store.settled_instances(key)) for key in missing]
    # An instance has one budget for its verdict and another for the licence that it lacks.
    with closing(run_jobs(work, jobs, 3 * settings.timeout + 10)) as finished:
        for done, (index, decision) in enumerate(finished, len(cached) + 1):
            store.put(missing[index], settings, decision)
            yield missing[index], decision
            if progress:
                progress(done, len(rules))


def _result(rule: Rule, decision: Decision) -> RuleResult:
    return RuleResult(rule, decision.verdict, decision.instances, decision.reason)


def _report(keyed: list[tuple[str, Rule]], decisions: Decisions) -> Report:
    results = [_result(rule, decision) for key, rule in keyed if (decision := decisions.get(key))]
    return Report(results, sum(key in decisions for key, _ in keyed) - len(results))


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
    context: Sequence[Rule] = (),
    decided: Callable[[RuleResult], None] | None = None,
) -> Report:
    """Prove or refute each rule. `progress` is told how many distinct rules are done, and of how many.

    `extensions` are files that define opcodes and conditions. `repairs` searches for proved forms of the
    refuted rules; None does so only if they are few. `needless` finds what proved rules can do without.
    `context` has the other rules of their files, which tell a repair what it need not keep.
    `decided` is given each result as soon as it is known, in no fixed order and without repairs.
    """
    settings = Settings.checked(modes, sizes, timeout)
    if jobs is not None and jobs < 1:
        raise InputError("the number of jobs must be at least 1")
    own = [*map(Extension.read, extensions)]
    keyed = [(rule_key(rule), rule) for rule in extended(rules, own)]
    alike: dict[str, list[Rule]] = defaultdict(list)
    for key, rule in keyed:
        alike[key].append(rule)
    decisions: Decisions = {}
    try:
        with closing(Cache(cache)) as store:
            distinct = {key: group[0] for key, group in alike.items()}
            with closing(_decisions(distinct, settings, store, jobs, progress)) as arriving:
                for key, decision in arriving:
                    decisions[key] = decision
                    if decided and decision:
                        for rule in alike[key]:
                            decided(_result(rule, decision))
            report = _report(keyed, decisions)
            advise(
                report.results,
                repairs,
                needless,
                timeout,
                jobs,
                store,
                own,
                context or [rule for _, rule in keyed],
            )
    except KeyboardInterrupt:
        left = sum(key not in decisions for key, _ in keyed)
        raise Interrupted(_report(keyed, decisions), left) from None
    return report


def recall(rules: Iterable[Rule], modes: Collection[str], timeout: float) -> dict[Rule, RuleResult | None]:
    """The verdicts in `modes` that the cache has from runs in those modes or more. It starts no worker.

    None stands for a rule with no instance there. Severities and notes may stem from the other modes.
    """
    keys = {rule: rule_key(rule) for rule in rules}
    others = [mode for mode in MODES if mode not in modes]
    found: Decisions = {}
    with closing(Cache()) as store:
        for more in chain.from_iterable(combinations(others, count) for count in range(len(others) + 1)):
            missing = set(keys.values()) - found.keys()
            found |= store.decisions(missing, Settings.checked([*modes, *more], None, timeout))
    return {rule: _in_modes(rule, found[key], modes) for rule, key in keys.items() if key in found}


def _in_modes(rule: Rule, decision: Decision | None, modes: Collection[str]) -> RuleResult | None:
    if decision is None or not decision.instances:
        return _result(rule, decision) if decision else None
    instances = [instance for instance in decision.instances if instance.mode in modes]
    counted = [instance.verdict for instance in instances if not instance.advisory]
    return RuleResult(rule, min(counted, key=VERDICTS.index), instances) if counted else None
