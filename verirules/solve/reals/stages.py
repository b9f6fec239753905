"""Deciding a goal whose floats are read as real numbers."""

from collections.abc import Iterator

from ...terms.floats import FUNCTIONS
from ...terms.formats import FORMATS
from ...terms.graph import TRUE, Term, implies
from ...terms.walk import subterms
from .. import sampling
from ..budget import Budget
from ..lemmas import reals as real_lemmas
from ..memo import Memo
from ..outcome import UNKNOWN, Model, Outcome
from ..polynomials import merge_equal_reals
from ..smt.reals import real_query_for
from ..smt.solvers import is_plainly_valid, solve
from ..tautologies import is_tautology
from .identities import identities
from .values import real_values

_SOME_EFFORT = 10_000

_decided: Memo[tuple[Term, frozenset[Term]]] = Memo()


def falsifies(model: Model, goal: Term, finite: frozenset[Term]) -> bool:
    inputs_are_real = all(FORMATS[term.width].is_finite(model.get(term.param, 0)) for term in finite)
    return inputs_are_real and real_values([goal], model)[0] == 0


def _test(goal: Term, finite: frozenset[Term], count: int, budget: Budget) -> Outcome:
    for row, model in enumerate(sampling.models(goal, count)):
        for term in finite:  # with many inputs, few rows would be all finite
            if not FORMATS[term.width].is_finite(model.get(term.param, 0)):
                model[term.param] = FORMATS[term.width].encode(float(row % 5))
        if falsifies(model, goal, finite):
            return Outcome("refuted", "testing", model)
        if budget.spent:
            break
    return UNKNOWN


def is_plainly_true(goal: Term, budget: Budget) -> bool:
    """A brief try at a proof."""
    goal = real_lemmas.without_classes(goal)
    return goal is TRUE or is_plainly_valid(real_query_for(implies(real_lemmas.facts(goal), goal)), budget)


def _attempts(goal: Term, finite: frozenset[Term], budget: Budget) -> Iterator[Outcome]:
    merged = real_lemmas.without_classes(merge_equal_reals(real_lemmas.without_scaling(goal)))
    if merged is TRUE or is_tautology(merged):
        yield Outcome("proved", "polynomial")
    has_functions = any(term.op in FUNCTIONS for term in subterms(merged))
    if has_functions:  # a model of their facts takes Z3 far longer to find than a counterexample takes us
        yield _test(goal, finite, 6, budget)
    facts, method = real_lemmas.facts(merged), "real arithmetic"
    query = real_query_for(implies(facts, merged))
    if is_plainly_valid(query, budget):
        yield Outcome("proved", method)
    yield _test(goal, finite, 16, budget)
    if has_functions and (shown := identities(merged)) is not TRUE:
        query, method = real_query_for(implies(facts & shown, merged)), "sympy"
        if is_plainly_valid(query, budget):
            yield Outcome("proved", method)

    def checked(outcome: Outcome) -> Outcome:
        is_spurious = outcome.refuted and not falsifies(outcome.model, goal, finite)
        return UNKNOWN if is_spurious else outcome._replace(method=method)

    yield checked(first := solve(query, budget.with_effort(_SOME_EFFORT)))
    yield _test(goal, finite, 1024, budget)
    # After a model that was no counterexample there can be no proof, only a luckier model.
    yield checked(solve(query, budget.at_most(budget.left / 16) if first.refuted else budget))


def decide_over_reals(goal: Term, finite: frozenset[Term], budget: Budget) -> Outcome:
    """`finite` are the variables that stand for real numbers. A model gives each a finite float."""
    if goal.value is not None:
        return Outcome("proved" if goal.value else "refuted", "normal form")
    return _decided.first((goal, finite), _attempts(goal, finite, budget), budget)
