"""Putting fresh variables in place of operations. Abstraction may prove a goal, never refute it."""

from collections.abc import Collection, Iterable
from itertools import combinations

from ..terms.floats import FLOAT_RESULT
from ..terms.graph import Term, all_of, eq, implies, node, var
from ..terms.walk import rebuild, subterms, transform
from .lemmas import facts_about, facts_between

MAX_PAIRS = 300


def forget(goal: Term, terms: Iterable[Term]) -> Term:
    """`goal` with a fresh variable for each of the terms."""
    fresh = {term: var(f"?{term.op}{index}", term.width) for index, term in enumerate(terms)}
    return transform(goal, lambda term, args: fresh[term] if term in fresh else rebuild(term, args))


def abstract(goal: Term, hidden: Collection[str], related: Collection[str] = ()) -> Term:
    """A goal that implies this one, without the `hidden` operations. `related` ones stay, with facts."""
    terms = [term for term in subterms(goal) if term.op in hidden or term.op in related]
    gone = [term for term in terms if term.op in hidden]
    facts = [fact for term in gone for fact in facts_about(term)]
    pairs = list(combinations(terms, 2))
    if len(pairs) <= MAX_PAIRS:
        facts += [fact for r, s in pairs for fact in facts_between(r, s)]
    # The simplifier has relied on these results being canonical.
    facts += [eq(term, node("canonical", term.width, (term,))) for term in gone if term.op in FLOAT_RESULT]
    return forget(implies(all_of(facts), goal), gone)
