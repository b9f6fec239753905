"""Deciding a bit-precise goal. Each stage takes what it can and passes the rest on."""

from collections.abc import Iterator
from functools import lru_cache

from ...terms.expansion import define
from ...terms.floats import FLOAT_OPERATIONS, FUNCTIONS, ROUNDING
from ...terms.graph import TRUE, Term, all_of, implies
from ...terms.walk import rebuild, subterms, transform
from .. import sampling
from ..algebra import cases
from ..budget import Budget
from ..lemmas import integers as integer_lemmas
from ..lemmas import rounding as rounding_lemmas
from ..lemmas import scaling as scaling_lemmas
from ..memo import Memo
from ..outcome import UNKNOWN, Outcome
from ..outcome import falsifies as falsifies
from ..polynomials import merge_equal_integers
from ..reals import extended
from ..smt.bits import query_for
from ..smt.integers import integer_query_for
from ..smt.ranks import Ranked
from ..smt.solvers import installed, solve
from ..tautologies import is_tautology
from . import conversions, orders, reductions, splitting
from .abstraction import abstract
from .diagrams import by_diagrams
from .reductions import Reduced

# Exhaustive evaluation costs as much as a quick solver call at the first, and a slow one at the last.
_FEW_BITS, _SOME_BITS, _MANY_BITS = 10, 14, 22
_FEW_STEPS, _MANY_STEPS = 40_000, 3_000_000
_FEWEST_NODES, _FEW_NODES, _SOME_NODES, _MANY_NODES = 1 << 12, 1 << 15, 1 << 18, 1 << 21
_LITTLE_EFFORT, _SOME_EFFORT, _MUCH_EFFORT = 3_000, 15_000, 1_500_000
_WHOLE_NUMBERS = ("fround", "to_int", "to_uint")

_decided: Memo[Term] = Memo()
_decided_by_order: Memo[Term] = Memo()
_solved_by_ranks: Memo[Term] = Memo()
_ranked = lru_cache(maxsize=64)(Ranked)
_solved: Memo[tuple[Term, str | None, int | None]] = Memo()


def is_function(term: Term) -> bool:
    return term.op in FUNCTIONS


def _rounds(term: Term) -> bool:
    return term.op in FUNCTIONS or (term.op in ROUNDING and term.op != "fscale")


def _multiplies(term: Term) -> bool:
    return term.op in FUNCTIONS or term.op in ("fmul", "fdiv", "ffma", "fsqrt")


def _is_arithmetic(term: Term) -> bool:
    return term.op in orders.BY_LEMMAS


def _is_nonlinear(term: Term) -> bool:
    return term.op in integer_lemmas.OPERATIONS and term.args[1].value is None


def _is_costly(term: Term) -> bool:
    return _rounds(term) or _is_nonlinear(term) or term.op == "fround"


def _solve(goal: Term, budget: Budget, solver: str | None = None) -> Outcome:
    """Abstraction often leaves one goal of several, as of those for each rounding mode."""
    key = goal, solver, budget.effort
    return _solved.once(key, lambda: solve(query_for(goal), budget, solver), budget)


def solve_for(
    goal: Term, stronger: Term, budget: Budget, method: str = "", solver: str | None = None
) -> Outcome:
    """Solve a goal that implies `goal`. A model counts only if it makes `goal` itself false."""
    outcome = _solve(stronger, budget, solver)
    if outcome.refuted and not falsifies(outcome.model, goal):
        return UNKNOWN
    return outcome._replace(method=method or outcome.method)


def _by_ranks(goal: Term, stronger: Term, budget: Budget, method: str) -> tuple[Outcome, bool]:
    """As `solve_for`, and whether the bits of `stronger` could tell no more."""
    if stronger.value is not None:
        return solve_for(goal, stronger, budget, method), True
    ranked = _ranked(stronger)
    outcome = _solved_by_ranks.once(
        stronger, lambda: solve(ranked.query, budget.with_effort(_MUCH_EFFORT)), budget
    )
    if outcome.refuted:
        model = ranked.lift(outcome.model)
        outcome = outcome._replace(model=model) if falsifies(model, goal) else UNKNOWN
    return outcome._replace(method=method), ranked.is_exact


def _by_order(half: Term, budget: Budget) -> Outcome:
    def attempt() -> Outcome:
        query = Ranked(abstract(half, _is_arithmetic, by_order=True)).query
        return solve(query, budget.with_effort(_MUCH_EFFORT))._replace(method="order")

    return _decided_by_order.once(half, attempt, budget)


def _over_reals(goal: Term, budget: Budget) -> Outcome:
    """Where nothing is computed but whole numbers, which a solver finds far harder in bits."""
    has_wholes = any(term.op in _WHOLE_NUMBERS for term in subterms(goal))
    return extended.prove_briefly(goal, budget) if has_wholes else UNKNOWN


def _exhaust(reduced: Reduced, bits: int, budget: Budget) -> Outcome:
    if sampling.input_bits(reduced.goal) > bits:
        return UNKNOWN
    outcome = reduced.lift(sampling.exhaust(reduced.goal, budget))
    # The evaluator's sine is only one of those that a proof must cover.
    return UNKNOWN if outcome.proved and any(map(is_function, subterms(reduced.goal))) else outcome


def _at_conversions(goal: Term, budget: Budget) -> Outcome:
    stronger = conversions.over_narrow_integer(goal)
    if stronger is not None and (outcome := _exhaust(Reduced(stronger), 18, budget)).proved:
        return outcome
    outcome = UNKNOWN
    for case in conversions.denormal_cases(goal):
        if not (outcome := decide(case, budget.at_most(budget.left / 2))).proved:
            break
    return outcome


def _without_fixed_exponents(goal: Term) -> Term:
    """Scaling by a constant exponent, spelt out as its definition's products."""

    def build(term: Term, args: tuple[Term, ...]) -> Term:
        is_fixed = term.op == "fscale" and args[1].value is not None
        return define(term, args) if is_fixed else rebuild(term, args)

    return transform(goal, build)


def _by_scaling(goal: Term, budget: Budget) -> Outcome:
    spelt_out = _without_fixed_exponents(goal)
    facts = scaling_lemmas.facts(spelt_out)
    if not facts:
        return UNKNOWN
    stronger = abstract(implies(all_of(facts), spelt_out), _rounds)
    return solve_for(goal, stronger, budget.with_effort(_MUCH_EFFORT), "abstraction")


def _float_attempts(goal: Term, budget: Budget) -> Iterator[Outcome]:
    half = orders.at_half_precision(goal)
    if half is not None and _decided_by_order.peek(half).proved:
        yield _decided_by_order.peek(half)
    yield sampling.test(goal, 256)
    yield _at_conversions(goal, budget)
    if half is not None and (outcome := _by_order(half, budget)).proved:
        yield outcome
    yield _over_reals(goal, budget)
    is_exact = half is not None
    if half is None:
        facts = all_of(rounding_lemmas.facts_about_wholes(goal))
        outcome, is_exact = _by_ranks(goal, abstract(implies(facts, goal), _rounds), budget, "abstraction")
        yield outcome
    small = reductions.without_unread_bits(Reduced(goal))
    yield _exhaust(small, 17, budget)
    yield sampling.test_thoroughly(goal, 2048)
    yield from _by_abstraction(goal, budget, not is_exact)
    yield _exhaust(small, _MANY_BITS, budget)


def _by_abstraction(goal: Term, budget: Budget, everything: bool) -> Iterator[Outcome]:
    terms = subterms(goal)
    tried: list[list[Term]] = [list(filter(is_function, terms))]
    for hides in (_rounds, _is_arithmetic, _multiplies):
        hidden = list(filter(hides, terms))
        if hidden not in tried and (everything or hides is not _rounds):
            stronger = abstract(goal, hides, _rounds)
            yield solve_for(goal, stronger, budget.with_effort(_MUCH_EFFORT), "abstraction")
        if len(tried) == 1:
            yield _by_scaling(goal, budget)
        tried.append(hidden)


def _product_attempts(goal: Term, unsplit: Term, budget: Budget) -> Iterator[Outcome]:
    yield cases.by_normal_form(unsplit, _FEW_STEPS, budget)
    linear = reductions.on_zero_and_one(reductions.without_unread_bits(Reduced(goal)))
    yield _exhaust(linear, _SOME_BITS, budget)
    plain = reductions.without_inverses(Reduced(unsplit))
    yield plain.lift(cases.by_cases(plain.goal, _FEW_STEPS, budget))
    yield sampling.test_thoroughly(goal, 2048)
    yield linear.lift(by_diagrams(linear.goal, _FEW_NODES, budget))
    yield _exhaust(linear, 16, budget)
    stronger = abstract(linear.goal, _is_nonlinear)
    if stronger is not linear.goal:
        yield linear.lift(solve_for(linear.goal, stronger, budget.with_effort(_SOME_EFFORT), "abstraction"))
    yield solve_for(goal, goal, budget.with_effort(_LITTLE_EFFORT))
    yield plain.lift(
        cases.by_cases(plain.goal, _MANY_STEPS, budget.at_most(budget.left / 4), with_solver=True)
    )
    yield _exhaust(linear, _MANY_BITS, budget)
    yield linear.lift(solve_for(linear.goal, stronger, budget.with_effort(_MUCH_EFFORT), "abstraction"))
    yield linear.lift(by_diagrams(linear.goal, _MANY_NODES, budget))
    outcome = solve(integer_query_for(goal), budget.at_most(budget.left / 8))
    if outcome.proved or (outcome.refuted and falsifies(outcome.model, goal)):
        yield outcome._replace(method="integer arithmetic")
    yield linear.lift(solve_for(linear.goal, linear.goal, budget.at_most(budget.left / 4)))


def _integer_attempts(goal: Term, unsplit: Term, budget: Budget) -> Iterator[Outcome]:
    operations = {term.op for term in subterms(goal)}
    if operations & {"add", "mul", "shl", "urem"} and (goal := merge_equal_integers(goal)) is TRUE:
        yield Outcome("proved", "polynomial")
    small = reductions.without_unread_bits(Reduced(goal))
    yield _exhaust(small, _FEW_BITS, budget)
    yield sampling.test(goal, 256)
    if operations & integer_lemmas.OPERATIONS:
        yield from _product_attempts(goal, unsplit, budget)
        return
    if operations & {"ult", "slt"} and _ranked(goal).is_exact:
        yield _by_ranks(goal, goal, budget, "order")[0]
    for nodes in (_FEWEST_NODES, _FEW_NODES):  # making room for more takes longer than most goals do
        yield small.lift(by_diagrams(small.goal, nodes, budget))
    linear = reductions.on_zero_and_one(small)
    if linear.goal is not small.goal:
        yield linear.lift(by_diagrams(linear.goal, _SOME_NODES, budget))
    if any(term.op == "add" and term.width == 2 for term in subterms(goal)):  # it counts bits
        yield cases.by_normal_form(unsplit, 4 * _FEW_STEPS, budget)
        yield solve_for(goal, goal, budget.with_effort(_LITTLE_EFFORT))
    else:
        yield solve_for(goal, goal, budget.with_effort(4 * _SOME_EFFORT))
        yield cases.by_normal_form(unsplit, _FEW_STEPS, budget)
    yield linear.lift(by_diagrams(linear.goal, _MANY_NODES, budget))
    yield _exhaust(linear, _MANY_BITS, budget)


def _attempts(goal: Term, budget: Budget) -> Iterator[Outcome]:
    if is_tautology(goal) or splitting.on_boolean_inputs(goal) is TRUE:
        yield Outcome("proved", "case split")
    unsplit = goal
    goal = splitting.on_selected_operands(goal, _is_costly)
    if goal.value is not None:
        yield Outcome("proved" if goal.value else "refuted", "case split")
    yield _exhaust(Reduced(goal), _FEW_BITS, budget)
    if any(term.op in FLOAT_OPERATIONS for term in subterms(goal)):
        yield from _float_attempts(goal, budget)
    else:
        yield from _integer_attempts(goal, unsplit, budget)
    if sampling.input_bits(goal) > 32:  # solvers are slow to find rare counterexamples, too
        yield solve_for(goal, abstract(goal, is_function), budget.with_effort(_SOME_EFFORT))
        yield sampling.test_thoroughly(goal, 1 << 15)
    stronger, solvers = abstract(goal, is_function), installed()
    for solver in solvers:  # the second joins only if the first stalls
        share = budget if solver == solvers[-1] else budget.at_most(budget.left * 0.75)
        yield solve_for(goal, stronger, share, solver=solver)
        if not share.spent:
            return


def decide(goal: Term, budget: Budget) -> Outcome:
    """Whether a one-bit term is true for all values of its variables."""
    if goal.value is not None:
        return Outcome("proved" if goal.value else "refuted", "normal form")
    return _decided.first(goal, _attempts(goal, budget), budget)
