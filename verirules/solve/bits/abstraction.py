"""Putting fresh variables in place of operations. Abstraction may prove a goal, never refute it."""

from collections.abc import Callable, Iterator
from itertools import combinations, islice

from ...terms.graph import Term, all_of, implies, var
from ...terms.walk import rebuild, subterms, transform
from ..lemmas import rounding as rounding_lemmas
from ..lemmas.floats import facts_about, facts_between
from ..lemmas.schema import Fact, only_by_order

_RELATE_ALL_UP_TO = 5
_MAX_PAIRS = 200


def _forget(goal: Term, terms: list[Term]) -> Term:
    fresh = {term: var(f"?{term.op}{index}", term.width) for index, term in enumerate(terms)}
    return transform(goal, lambda term, args: fresh[term] if term in fresh else rebuild(term, args))


def _pairs(terms: list[Term]) -> Iterator[tuple[Term, Term]]:
    """The pairs worth relating. Among many, those are the ones that compute from the same inputs."""
    if len(terms) <= _RELATE_ALL_UP_TO:
        yield from combinations(terms, 2)
        return
    parts = {term: set(subterms(term)) for term in terms}
    inputs = {term: {part for part in parts[term] if part.op == "var"} for term in terms}
    for r, s in combinations(terms, 2):
        if r not in parts[s] and (inputs[r] <= inputs[s] or inputs[s] <= inputs[r]):
            yield r, s


def abstract(
    goal: Term,
    hides: Callable[[Term], bool],
    relates: Callable[[Term], bool] | None = None,
    by_order: bool = False,
) -> Term:
    """A goal that implies this one, without the hidden operations.

    Related ones stay, but take part in facts. `by_order` keeps to the facts that `orders` allows.
    """
    terms = list(filter(relates or hides, subterms(goal)))
    hidden = list(filter(hides, terms))
    with only_by_order(by_order):
        facts: list[Fact] = [fact for term in hidden for fact in facts_about(term)]
        facts += [fact for term in hidden for fact in rounding_lemmas.facts_about(term)]
        facts += [fact for r, s in islice(_pairs(terms), _MAX_PAIRS) for fact in facts_between(r, s)]
    return _forget(implies(all_of(facts), goal), hidden) if hidden or facts else goal
