"""Deciding a bit-precise goal. Each stage takes what it can and passes the rest on."""

from collections.abc import Iterator

from ..terms.evaluate import value_of
from ..terms.floats import FUNCTIONS, ROUNDING
from ..terms.graph import FALSE, TRUE, Term, ite
from ..terms.walk import substitute, subterms, variables
from . import sampling
from .abstraction import abstract
from .budget import Budget
from .outcome import UNKNOWN, Model, Outcome
from .polynomials import merge_equal_integers
from .smtlib import query_for
from .solvers import solve

_COSTLY = frozenset({"fmul", "fdiv", "ffma", "fsqrt"})
_decided: dict[Term, Outcome] = {}


def falsifies(model: Model, goal: Term) -> bool:
    return not value_of(goal, {variable: model.get(variable.param, 0) for variable in variables(goal)})


def _solve(
    goal: Term, stronger: Term, budget: Budget, method: str = "", solver: str | None = None
) -> Outcome:
    """Solve a goal that implies `goal`. A model counts only if it makes `goal` itself false."""
    outcome = solve(query_for(stronger), budget, solver)
    if outcome.refuted and not falsifies(outcome.model, goal):
        return UNKNOWN
    return outcome._replace(method=method or outcome.method)


def split_selects(goal: Term) -> Term:
    for _ in range(3):
        costly = [term for term in subterms(goal) if term.op in ROUNDING or term.op in FUNCTIONS]
        below = subterms(*[arg for term in costly for arg in term.args])
        condition = next((term.args[0] for term in below if term.op == "ite"), None)
        if condition is None:
            break
        goal = ite(condition, substitute(goal, {condition: TRUE}), substitute(goal, {condition: FALSE}))
    return goal


def _attempts(goal: Term, budget: Budget) -> Iterator[Outcome]:
    if sampling.input_bits(goal) <= 10:
        yield sampling.exhaust(goal, budget)
    yield sampling.test(goal, 256)
    ops = {term.op for term in subterms(goal)}
    if ops & {"add", "mul", "shl"}:
        goal = merge_equal_integers(goal)
        if goal is TRUE:
            yield Outcome("proved", "polynomial")
    if sampling.input_bits(goal) <= 17:
        yield sampling.exhaust(goal, budget)
    if ops & (ROUNDING | FUNCTIONS):
        goal = split_selects(goal)
        if goal is TRUE:
            yield Outcome("proved", "case split")
        yield _solve(
            goal, abstract(goal, (ROUNDING | FUNCTIONS) - {"fscale"}), budget.at_most(1), "abstraction"
        )
        yield sampling.test(goal, 8192)
        if ops & _COSTLY:
            yield _solve(
                goal,
                abstract(goal, _COSTLY | FUNCTIONS, ROUNDING - {"fscale"}),
                budget.at_most(1),
                "abstraction",
            )
    yield _solve(goal, abstract(goal, FUNCTIONS), budget)


def decide(goal: Term, budget: Budget) -> Outcome:
    """Whether a one-bit term is true for all values of its variables."""
    if goal.value is not None:
        return Outcome("proved" if goal.value else "refuted", "normal form")
    if goal in _decided:
        return _decided[goal]
    outcome = _decided[goal] = next(
        (outcome for outcome in _attempts(goal, budget) if outcome.decided), UNKNOWN
    )
    return outcome
