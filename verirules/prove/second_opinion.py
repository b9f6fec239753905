"""The workers' part of `audit`."""

from collections.abc import Callable, Collection
from functools import partial
from hashlib import sha256
from time import process_time
from typing import TypeVar

from ..rules.sizes import infer_shape
from ..semantics.instances import instances_of
from ..solve.budget import DEFAULT_TIMEOUT, Budget
from ..solve.memo import Memo
from . import direct
from .refinement import Finding, check
from .results import RuleResult, SecondOpinion

Answer = TypeVar("Answer")
_solved: Memo[bytes] = Memo()


def for_each_instance(
    work: Callable[[Finding], Answer],
    result: RuleResult,
    abandoned: Collection[int],
    starting: Callable[[int], None],
) -> dict[int, Answer | None]:
    """What `work` makes of each decided instance, by position; None where it crashed."""
    decided = {
        (tuple(instance.class_sizes), instance.mode): position
        for position, instance in enumerate(result.instances)
        if instance.verdict in ("proved", "refuted", "vacuous")
    }
    answers: dict[int, Answer | None] = {}
    for instance in instances_of(result.rule, infer_shape(result.rule)) if decided else ():
        position = decided.get((instance.sizing.sizes, instance.mode))
        if position is not None:
            starting(position)
            answers[position] = (
                None if position in abandoned else work(check(instance, Budget(DEFAULT_TIMEOUT)))
            )
    return answers


def second_opinion(finding: Finding, timeout: float, solver: str | None) -> SecondOpinion:
    started, budget, status = process_time(), Budget(timeout), "proved"
    for obligation in finding.rests_on:
        encoded = direct.encode(obligation)
        attempt = partial(direct.solve_directly, encoded, budget, solver)
        status = _solved.once(sha256(encoded.query.text.encode()).digest(), attempt, budget).status
        if status != "proved":
            break
    return SecondOpinion(status, process_time() - started)


def scripts(finding: Finding) -> list[str]:
    status = {"proved": "unsat", "refuted": "sat", "unknown": "unknown"}[finding.outcome.status]
    queries = [direct.encode(obligation, with_identities=True).query for obligation in finding.rests_on]
    return [f"(set-info :status {status})\n{query.script}(check-sat)\n" for query in queries]
