"""The work of the pool: a cheaper form for each pattern, and then the general forms of each find."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import TypeVar

from ..errors import InputError
from ..rules.pattern import Constant, Node, Rule, edited, nodes
from ..run.cache import Cache, rule_key
from ..run.pool import run_jobs
from ..synthesis.cheaper import cheaper
from ..synthesis.holding import Judge
from .generalize import generalize
from .generalize.parts import without_needless_parts
from .harvest import MULTIPLES, RANGES

_PROOF_SECONDS = 2.0  # a rule that is harder than this would slow every later run of `verify`
_JOB_SECONDS = 30.0
_THE_RULE = 0  # a job's only step

Answer = TypeVar("Answer")


def _weaker(condition: str) -> list[str | None]:
    """The weakest first."""
    for scale in (MULTIPLES, RANGES):
        if condition in scale:
            return [None, *scale[: scale.index(condition) : -1]]
    return [None] if condition.startswith("no_") else []


def _with_condition(rule: Rule, node: Node, condition: str | None) -> Rule:
    return edited(
        rule, lambda x: replace(x, condition=condition) if x is node and not isinstance(x, Constant) else x
    )


def _with_weakest_conditions(rule: Rule, judge: Judge) -> Rule:
    for place in range(len(list(nodes(rule.search)))):
        node = list(nodes(rule.search))[place]
        if not isinstance(node, Constant) and node.condition:
            tries = (_with_condition(rule, node, weaker) for weaker in _weaker(node.condition))
            rule = next(filter(judge.holds, tries), rule)
    return rule


def _find(pattern: Rule, opcodes: Collection[str]) -> list[Rule]:
    try:
        found = cheaper(pattern, Judge(_PROOF_SECONDS), opcodes=opcodes)
    except InputError:  # the release has no such opcode, or none at this size
        return []
    if found is None:
        return []
    judge = Judge(_PROOF_SECONDS)
    return [without_needless_parts(_with_weakest_conditions(found, judge), judge)]


def _generalize(rule: Rule, opcodes: Collection[str]) -> list[Rule]:
    return generalize(rule, _PROOF_SECONDS, opcodes=opcodes)


def _job(
    work: Callable[[], list[Rule]], abandoned: Collection[int], starting: Callable[[int], None]
) -> list[Rule] | None:
    if _THE_RULE in abandoned:
        return None
    starting(_THE_RULE)
    return work()


@dataclass(frozen=True)
class Proposer:
    opcodes: frozenset[str]  # what a replacement may bring in
    jobs: int | None
    cache: bool

    def _answers(
        self, work: Callable[[Rule, Collection[str]], list[Rule]], rules: Sequence[Rule], deadline: float
    ) -> Iterator[tuple[Rule, list[Rule] | None]]:
        jobs = [partial(_job, partial(work, rule, self.opcodes)) for rule in rules]
        with closing(run_jobs(jobs, self.jobs, _JOB_SECONDS)) as finished:
            for index, answer in finished:
                yield rules[index], answer
                if monotonic() > deadline:
                    return

    def finds(self, patterns: Sequence[Rule], deadline: float) -> Iterator[tuple[Rule, Rule | None]]:
        """Each pattern that there was time for, with its cheaper form. The cache keeps those with none."""
        opcodes = sorted(self.opcodes)
        questions = {pattern: ("no cheaper form", rule_key(pattern), opcodes) for pattern in patterns}
        with closing(Cache(self.cache)) as store:
            known = {pattern for pattern in patterns if store.get_answer(questions[pattern]) is not None}
            yield from ((pattern, None) for pattern in known)
            for pattern, found in self._answers(_find, [x for x in patterns if x not in known], deadline):
                if found == []:
                    store.put_answer(questions[pattern], [])
                yield pattern, found[0] if found else None

    def general_forms(self, rules: Sequence[Rule], deadline: float) -> dict[Rule, list[Rule]]:
        return {rule: forms or [] for rule, forms in self._answers(_generalize, rules, deadline)}
