"""The second route: an obligation, encoded as written, handed straight to a solver.

It skips the simplifier, testing, algebra, case splits and every lemma but those that say what a function
with no exact definition is. Goals over the reals keep the simplifier, which their encoding relies on.
"""

from typing import NamedTuple

from ..semantics.obligation import Obligation
from ..solve.bits.abstraction import abstract
from ..solve.bits.stages import is_function
from ..solve.budget import Budget
from ..solve.lemmas import reals as real_lemmas
from ..solve.outcome import UNKNOWN, Outcome
from ..solve.reals.extended import cases
from ..solve.reals.identities import identities
from ..solve.smt.bits import Query, query_for
from ..solve.smt.reals import real_query_for
from ..solve.smt.solvers import solve
from ..terms.graph import all_of, implies
from ..terms.rewriting import as_written
from . import witness


class Direct(NamedTuple):
    query: Query
    obligation: Obligation


def encode(obligation: Obligation, with_identities: bool = False) -> Direct:
    """`with_identities` lets a real goal assume the equations that SymPy has shown."""
    if obligation.over_reals:
        goal = real_lemmas.without_scaling(all_of(case.goal for case in cases(obligation.goal)))
        goal = real_lemmas.without_classes(goal)
        facts = real_lemmas.facts(goal)
        facts = facts & identities(goal) if with_identities else facts
        return Direct(real_query_for(implies(facts, goal)), obligation)
    with as_written():
        plain = obligation.replayed(None)
        return Direct(query_for(abstract(plain.goal, is_function)), plain)


def solve_directly(direct: Direct, budget: Budget, solver: str | None = None) -> Outcome:
    outcome = solve(direct.query, budget, solver)
    return UNKNOWN if outcome.refuted and not witness.replays(direct.obligation, outcome.model) else outcome
