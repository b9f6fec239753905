"""Deciding a goal over the extended reals: real numbers, with NaN, infinities and signed zeros."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from ...terms.floats import FLOAT_OPERATIONS, FUNCTIONS, is_inf, is_nan
from ...terms.formats import FORMATS
from ...terms.graph import FALSE, TRUE, Term, sign_bit, var
from ...terms.specials import Specials
from ...terms.walk import conjuncts, substitute, subterms
from ..budget import Budget
from ..outcome import UNKNOWN, Model, Outcome
from .stages import decide_over_reals, is_plainly_true
from .values import real_values

# What `prove_briefly` takes. The tests prove that the reals read each of these as IEEE 754 does.
EXACTLY_READ = FLOAT_OPERATIONS - FUNCTIONS - {"fadd", "fmul", "fdiv", "ffma", "fsqrt", "fscale"}
_CLASSES = {"nan": is_nan, "inf": is_inf, "sign": sign_bit}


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


def _classes_apart(case: Case) -> Case:
    """A solver gives a variable one real value. So its class and sign become variables of their own."""
    terms = subterms(case.goal)
    tested = {term.args[0] for term in terms if term.op in ("is_nan", "is_inf") and term.args[0].op == "var"}
    numbers = case.finite | tested
    apart = {test(x): var(f"{x.param}?{name}", 1) for x in numbers for name, test in _CLASSES.items()}
    return Case(substitute(case.goal, apart), numbers)


def _with_classes_apart(case: Case, budget: Budget) -> Outcome:
    goal, numbers = _classes_apart(case)
    outcome = decide_over_reals(goal, numbers, budget)
    model = dict(outcome.model)
    for x in numbers:
        form, (nan, inf, sign) = FORMATS[x.width], (model.pop(f"{x.param}?{name}", 0) for name in _CLASSES)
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


def prove_briefly(goal: Term, budget: Budget) -> Outcome:
    """Every float is an extended real, so a proof holds for the bits too. A model would say nothing."""
    if any(term.op in FLOAT_OPERATIONS and term.op not in EXACTLY_READ for term in subterms(goal)):
        return UNKNOWN
    holds = all(is_plainly_true(_classes_apart(case).goal, budget) for case in cases(goal))
    return Outcome("proved", "real arithmetic") if holds else UNKNOWN


def decide_over_extended_reals(goal: Term, budget: Budget) -> Outcome:
    if goal is TRUE:
        return Outcome("proved", "normal form")
    outcomes = []
    for case in cases(goal):
        outcomes.append(_decide(case, budget))
        if outcomes[-1].refuted:
            return outcomes[-1]
    return next((outcome for outcome in outcomes if not outcome.proved), outcomes[0])
