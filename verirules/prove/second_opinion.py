"""The workers' part of `audit`."""

from collections.abc import Callable, Collection
from functools import partial
from hashlib import sha256
from time import process_time
from typing import TypeVar

from ..semantics.guarantees import shape_of
from ..semantics.instances import instances_of
from ..solve.budget import DEFAULT_TIMEOUT, Budget
from ..solve.memo import Memo
from . import direct
from .refinement import Answer, check
from .results import RuleResult, SecondOpinion

Made = TypeVar("Made")
_solved: Memo[bytes] = Memo()


def for_each_instance(
    work: Callable[[Answer], Made],
    result: RuleResult,
    abandoned: Collection[int],
    starting: Callable[[int], None],
) -> dict[int, Made | None]:
    """What `work` makes of each decided instance, by position; None where it crashed."""
    decided = {
        (tuple(instance.class_sizes), instance.mode): position
        for position, instance in enumerate(result.instances)
        if instance.verdict in ("proved", "refuted", "vacuous")
    }
    answers: dict[int, Made | None] = {}
    for instance in instances_of(result.rule, shape_of(result.rule)) if decided else ():
        position = decided.get((instance.sizing.sizes, instance.mode))
        if position is not None:
            starting(position)
            answers[position] = (
                None if position in abandoned else work(check(instance, Budget(DEFAULT_TIMEOUT)))
            )
    return answers


def second_opinion(answer: Answer, timeout: float, solver: str | None) -> SecondOpinion:
    started, budget, status = process_time(), Budget(timeout), "proved"
    for obligation in answer.rests_on:
        encoded = direct.encode(obligation)
        attempt = partial(direct.solve_directly, encoded, budget, solver)
        status = _solved.once(sha256(encoded.query.text.encode()).digest(), attempt, budget).status
        if status != "proved":
            break
    return SecondOpinion(status, process_time() - started)


def scripts(answer: Answer) -> list[str]:
    status = {"proved": "unsat", "refuted": "sat", "unknown": "unknown"}[answer.outcome.status]
    queries = [direct.encode(obligation, with_identities=True).query for obligation in answer.rests_on]
    return [f"(set-info :status {status})\n{query.script}(check-sat)\n" for query in queries]
