"""Proving that two circuits agree by first merging the inner terms on which they agree.

Samples suggest which terms are equal, and each guess is proved before it is used.
"""

from ..terms.evaluate import arrays_of
from ..terms.floats import canonical, float_operands
from ..terms.graph import Term, eq, resize
from ..terms.walk import rebuild, subterms
from .bits.stages import decide
from .budget import Budget
from .outcome import Outcome
from .sampling import samples

_SAMPLES = 512
_SECONDS_FOR_ONE_MERGE = 2.0


def _signatures(goal: Term, terms: list[Term], floats: set[Term]) -> dict[Term, bytes]:
    """What each term is on the samples: as a float, or as a signed integer of any width."""
    read = [canonical(term) if term in floats else resize(term, 64, signed=True) for term in terms]
    rows = arrays_of(read, samples(goal, _SAMPLES), _SAMPLES)
    return {term: row.tobytes() for term, row in zip(terms, rows, strict=True) if len(set(row.tolist())) > 2}


def _only_read_as_floats(terms: list[Term]) -> set[Term]:
    """Those whose users all ignore a NaN's sign and payload."""
    as_floats = {arg for term in terms for arg in float_operands(term)}
    return as_floats - {arg for term in terms for arg in term.args[len(float_operands(term)) :]}


def _merged(goal: Term, budget: Budget) -> Term:
    every = subterms(goal)
    floats = _only_read_as_floats(every)
    signatures = _signatures(goal, [term for term in every if 1 < term.width <= 64], floats)
    first: dict[tuple[bytes, bool], Term] = {}
    done: dict[Term, Term] = {}
    for term in every:
        done[term] = new = rebuild(term, tuple(done[arg] for arg in term.args))
        if term not in signatures or budget.spent:
            continue
        earlier = first.setdefault((signatures[term], term in floats), new)
        if earlier is not new and (term not in floats or earlier.width == new.width):
            twin = resize(earlier, new.width, signed=True)
            same = eq(canonical(twin), canonical(new)) if term in floats else eq(twin, new)
            if decide(same, budget.at_most(_SECONDS_FOR_ONE_MERGE)).proved:
                done[term] = twin
    return done[goal]


def decide_by_parts(goal: Term, budget: Budget) -> Outcome:
    quick = decide(goal, budget.at_most(budget.left / 20))
    return quick if quick.decided else decide(_merged(goal, budget.at_most(budget.left / 2)), budget)
