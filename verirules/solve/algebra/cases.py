"""Splitting a goal into cases until algebra shows that each has no counterexample."""

from collections.abc import Iterator

from ...terms.graph import FALSE, TRUE, Term
from ...terms.walk import conjuncts, substitute, subterms
from .. import ring
from ..budget import Budget, ExhaustedError, Steps
from ..outcome import UNKNOWN, Model, Outcome, falsifies
from ..smt.inequalities import solve_inequalities
from .elimination import ContradictionError
from .words import Cuts, Words, cuts_of

METHOD = "algebra"
_PROVED = Outcome("proved", METHOD)
_EFFORT_OF_A_CASE = 20_000
# A term that is nested too deeply for recursion is left to the solvers.
_GIVING_UP = (ExhaustedError, ring.TooLargeError, RecursionError)


def _divisions(terms: list[Term]) -> list[Term]:
    return [term for term in terms if term.op in ("udiv", "urem")]


def _turn(condition: Term) -> tuple[int, bool, bool, int]:
    """What is assumed first shapes the rest: input bits, then equations, and quotients last."""
    terms = subterms(condition)
    return len(_divisions(terms)), len(terms) > 3, condition.op != "eq", len(terms)


def _sign_of_an_operand(failure: Term) -> Term | None:
    """A quotient of a select has no normal form, so such a case is not worth a try."""
    operands = (arg for term in _divisions(subterms(failure)) for arg in term.args)
    return next((arg.args[0] for arg in operands if arg.op == "ite"), None)


def _assuming(failure: Term, cuts: Cuts, thorough: bool, steps: Steps) -> Words:
    conditions = sorted(conjuncts(failure), key=_turn)
    while True:
        words, count = Words(cuts, thorough, steps), sum(map(len, cuts.values()))
        for condition in conditions:
            words.assume(condition)
        if count == sum(map(len, cuts.values())):
            return words


def _model(words: Words, atoms: dict[int, int]) -> Model:
    values = {atom: ring.constant(atoms.get(atom, low)) for atom, (low, _) in enumerate(words.facts.ranges)}
    model: dict[str, int] = {}
    for (variable, start, end), atom in words.pieces.items():
        piece = ring.substitute(words.facts.current({(atom,): 1}), values).get(ring.ONE, 0)
        model[variable.param] = model.get(variable.param, 0) | (piece % (1 << (end - start))) << start
    return model


class _Search:
    def __init__(self, goal: Term, steps: int, budget: Budget, with_solver: bool) -> None:
        self.goal, self.budget, self.with_solver = goal, budget, with_solver
        self.cuts = cuts_of(goal)
        self.steps = Steps(steps, budget)

    def outcomes(self, failure: Term, split_on: frozenset[Term]) -> Iterator[Outcome]:
        """One outcome for each case of `failure`, which is what a counterexample makes true."""
        self.steps.take(10 * len(subterms(failure)))
        if failure is FALSE:
            return
        condition = _sign_of_an_operand(failure)
        if condition is None or condition in split_on:
            try:
                words = _assuming(failure, self.cuts, True, self.steps)
                system = words.facts.eliminated()
            except ContradictionError:
                return
            for pick in (min, max):
                atoms = {m[0]: value for m, value in system.guess(pick).items() if len(m) == 1}
                if (outcome := self._refuted_by(words, atoms)).refuted:
                    yield outcome
            condition = next((x for x in words.open_conditions if x not in split_on), None)
            if condition is None:
                yield self._last_resort(words)
                return
        for value, holds in ((FALSE, ~condition), (TRUE, condition)):
            yield from self.outcomes(holds & substitute(failure, {condition: value}), split_on | {condition})

    def _refuted_by(self, words: Words, atoms: dict[int, int]) -> Outcome:
        model = _model(words, atoms)
        return Outcome("refuted", METHOD, model) if falsifies(model, self.goal) else UNKNOWN

    def _last_resort(self, words: Words) -> Outcome:
        if not self.with_solver:
            return UNKNOWN
        outcome = solve_inequalities(
            words.facts.bearing_on([]), words.facts.ranges, self.budget.with_effort(_EFFORT_OF_A_CASE)
        )
        if outcome.refuted:
            return self._refuted_by(words, {int(atom): value for atom, value in outcome.model.items()})
        return outcome


def by_normal_form(goal: Term, steps: int, budget: Budget) -> Outcome:
    """Proves, or says nothing. It makes no case split."""
    if _divisions(subterms(goal)):
        return UNKNOWN
    try:
        _assuming(~goal, cuts_of(goal), False, Steps(steps, budget))
    except ContradictionError:
        return _PROVED
    except _GIVING_UP:
        pass
    return UNKNOWN


def by_cases(goal: Term, steps: int, budget: Budget, with_solver: bool = False) -> Outcome:
    """`with_solver` hands each case that elimination leaves open to Z3."""
    result = _PROVED
    try:
        for outcome in _Search(goal, steps, budget, with_solver).outcomes(~goal, frozenset()):
            if outcome.refuted or not (outcome.decided or with_solver):
                return outcome
            if not outcome.proved:  # another case may still hold a counterexample
                result = UNKNOWN
    except _GIVING_UP:
        return UNKNOWN
    return result
