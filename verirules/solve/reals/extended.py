"""Deciding a goal over the extended reals: real numbers, with NaN, infinities and signed zeros."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from ...terms.floats import is_inf, is_nan
from ...terms.formats import FORMATS
from ...terms.graph import FALSE, TRUE, Term, sign_bit, var
from ...terms.specials import Specials
from ...terms.walk import conjuncts, substitute, subterms
from ..budget import Budget
from ..outcome import Model, Outcome
from .stages import decide_over_reals
from .values import real_values


class Case(NamedTuple):
    goal: Term  # over the reals
    finite: frozenset[Term]  # the variables that it takes to be finite


def _case(goal: Term, finite: frozenset[Term]) -> Case:
    return Case(substitute(goal, {test(x): FALSE for x in finite for test in (is_nan, is_inf)}), finite)


def _finite_in_any_failure(goal: Term) -> frozenset[Term]:
    needed = set(conjuncts(~goal))
    tested = (part.args[0].args[0] for part in needed if part.op == "not" and part.args[0].op == "is_nan")
    return frozenset(x for x in tested if x.op == "var" and ~is_inf(x) in needed)


@lru_cache(maxsize=256)
def cases(goal: Term) -> list[Case]:
    """Goals that together say the same. The first has no NaN or infinity, and so suits algebra."""
    finite = _finite_in_any_failure(goal)
    plain = Specials(ordinary=True, finite=finite)
    in_plain_numbers = plain.bits(goal)
    found = [_case(plain.unusual | in_plain_numbers, frozenset(plain.inputs))]
    if plain.unusual is not FALSE:
        found.append(_case(~plain.unusual | Specials(ordinary=False, finite=finite).bits(goal), finite))
    return found


@lru_cache(maxsize=256)
def _in_full(goal: Term) -> Term:
    return Specials(ordinary=False).bits(goal)


def falsifies(model: Model, goal: Term) -> bool:
    return bool(real_values([_in_full(goal)], model)[0] == 0)


def _without_flushes(case: Case) -> Term:
    """A variable that is only ever read flushed is just another real number, as it is in ieee mode."""
    terms = subterms(case.goal)
    readers = Counter(arg for term in terms for arg in term.args)
    flushes = [term for term in terms if term.op == "flush" and term.args[0] in case.finite]
    return substitute(case.goal, {term: term.args[0] for term in flushes if readers[term.args[0]] == 1})


def _with_classes_apart(case: Case, budget: Budget) -> Outcome:
    """A solver gives a variable one real value. So its class and sign become variables of their own."""
    terms = subterms(case.goal)
    tested = {term.args[0] for term in terms if term.op in ("is_nan", "is_inf") and term.args[0].op == "var"}
    numbers = tested | case.finite
    tests = {"nan": is_nan, "inf": is_inf, "sign": sign_bit}
    apart = {test(x): var(f"{x.param}?{name}", 1) for x in numbers for name, test in tests.items()}
    outcome = decide_over_reals(substitute(case.goal, apart), frozenset(numbers), budget)
    model = dict(outcome.model)
    for x in numbers:
        form, (nan, inf, sign) = FORMATS[x.width], (model.pop(f"{x.param}?{name}", 0) for name in tests)
        if nan:
            model[x.param] = form.nan
        elif inf or not model.get(x.param, 0) & ~form.sign:
            model[x.param] = (form.infinity if inf else 0) | (form.sign if sign else 0)
    return outcome._replace(model=model)


def _decide(case: Case, budget: Budget) -> Outcome:
    wider = _without_flushes(case)
    if wider is not case.goal and (outcome := _with_classes_apart(case._replace(goal=wider), budget)).proved:
        return outcome
    outcome = _with_classes_apart(case, budget)
    if outcome.refuted and real_values([case.goal], outcome.model)[0] != 0:  # a variable is read as bits too
        return decide_over_reals(case.goal, case.finite, budget)
    return outcome


def decide_over_extended_reals(goal: Term, budget: Budget) -> Outcome:
    if goal is TRUE:
        return Outcome("proved", "normal form")
    outcomes = []
    for case in cases(goal):
        outcomes.append(_decide(case, budget))
        if outcomes[-1].refuted:
            return outcomes[-1]
    return next((outcome for outcome in outcomes if not outcome.proved), outcomes[0])
