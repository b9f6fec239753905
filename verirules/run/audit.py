"""Checking the prover itself: deciding instances again by a second route, and writing them out for others."""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..files import write_atomically
from ..prove.results import InstanceResult, Report, RuleResult, SecondOpinion
from ..solve.budget import DEFAULT_TIMEOUT
from .cache import rule_key
from .pool import run_jobs

Answer = TypeVar("Answer")
CROSS_CHECK_TIMEOUT = 5.0


@dataclass
class Checked:
    result: RuleResult
    instance: InstanceResult
    opinion: SecondOpinion

    @property
    def disagrees(self) -> bool:
        refuted = self.instance.verdict == "refuted"
        return self.opinion.status == ("proved" if refuted else "refuted")


def _second_opinions(
    timeout: float,
    solver: str | None,
    result: RuleResult,
    abandoned: Collection[int],
    starting: Callable[[int], None],
) -> dict[int, SecondOpinion | None]:
    from ..prove.second_opinion import for_each_instance, second_opinion  # only workers pay for the solvers

    work = partial(second_opinion, timeout=timeout, solver=solver)
    return for_each_instance(work, result, abandoned, starting)


def _scripts(
    result: RuleResult, abandoned: Collection[int], starting: Callable[[int], None]
) -> dict[int, list[str] | None]:
    from ..prove.second_opinion import for_each_instance, scripts

    return for_each_instance(scripts, result, abandoned, starting)


def _for_decided_instances(
    report: Report,
    job: Callable[[RuleResult, Collection[int], Callable[[int], None]], dict[int, Answer]],
    jobs: int | None,
    progress: Callable[[int, int], None] | None = None,
) -> Iterator[tuple[RuleResult, InstanceResult, Answer]]:
    distinct = list({rule_key(result.rule): result for result in report.results}.values())
    work = [partial(job, result) for result in distinct]
    with closing(run_jobs(work, jobs, 10 * DEFAULT_TIMEOUT)) as finished:
        for done, (index, answers) in enumerate(finished, 1):
            for position, answer in answers.items():
                yield distinct[index], distinct[index].instances[position], answer
            if progress:
                progress(done, len(work))


def cross_check(
    report: Report,
    *,
    timeout: float = CROSS_CHECK_TIMEOUT,
    solver: str | None = None,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Checked]:
    """Hand each decided instance straight to a solver, with `timeout` CPU seconds for each."""
    answers = _for_decided_instances(report, partial(_second_opinions, timeout, solver), jobs, progress)
    return [
        Checked(result, instance, opinion or SecondOpinion("unknown", timeout))
        for result, instance, opinion in answers
    ]


def emit_smt(report: Report, folder: str | os.PathLike[str], *, jobs: int | None = None) -> list[Path]:
    """Write each instance as SMT-LIB: all files are `unsat` for a proof, and one is `sat` otherwise."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    written = []
    for result, instance, scripts in _for_decided_instances(report, _scripts, jobs):
        rule = result.rule
        stem = re.sub(r"\W", "", Path(rule.file).stem, flags=re.ASCII)[:60]
        digest = hashlib.sha256(ascii(rule_key(rule)).encode()).hexdigest()[:8]
        sizes = "_".join(map(str, instance.class_sizes[:12]))
        position = result.instances.index(instance)
        for number, script in enumerate(scripts or ()):
            path = Path(
                folder, f"{stem}-{rule.line}-{digest}-{position}-{sizes}-{instance.mode}-{number}.smt2"
            )
            write_atomically(path, f"; {rule.location!a}\n; {rule.text!a}\n{script}".encode())
            written.append(path)
    return sorted(written)
