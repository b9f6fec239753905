"""Walking and rebuilding term graphs, without recursion."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from .graph import CONSTRUCTORS, Term


@lru_cache(maxsize=1024)  # each stage of the prover looks through the same goal
def _subterms(*roots: Term) -> tuple[Term, ...]:
    done: dict[Term, None] = {}
    for root in roots:
        stack = [(root, reversed(root.args))]
        while stack:
            term, operands = stack[-1]
            for arg in operands:
                if arg not in done:
                    stack.append((arg, reversed(arg.args)))
                    break
            else:
                done[term] = None
                stack.pop()
    return tuple(done)


def subterms(*roots: Term) -> list[Term]:
    """Every term under the roots once, operands before their users."""
    return list(_subterms(*roots))


@lru_cache(maxsize=1024)
def _variables(*roots: Term) -> list[Term]:
    return sorted([term for term in _subterms(*roots) if term.op == "var"], key=lambda term: term.param)


def variables(*roots: Term) -> list[Term]:
    return list(_variables(*roots))


def rebuild(term: Term, args: tuple[Term, ...]) -> Term:
    return term if args == term.args else CONSTRUCTORS[term.op](term, *args)


def transform(root: Term, build: Callable[[Term, tuple[Term, ...]], Term]) -> Term:
    """Replace each term, bottom up, by what `build` makes of it and its replaced operands."""
    done: dict[Term, Term] = {}
    for term in _subterms(root):
        done[term] = build(term, tuple(map(done.__getitem__, term.args)))
    return done[root]


def substitute(root: Term, replacements: Mapping[Term, Term]) -> Term:
    if not replacements:
        return root
    changed = dict(replacements)
    is_unchanged = changed.keys().isdisjoint
    for term in _subterms(root):
        if not is_unchanged(term.args) and term not in changed:
            changed[term] = rebuild(term, tuple(map(changed.get, term.args, term.args)))
    return changed.get(root, root)


def conjuncts(term: Term) -> list[Term]:
    """One-bit terms that all hold exactly when `term` does."""
    found: dict[Term, None] = {}
    seen: set[Term] = set()
    stack = [term]
    while stack:
        term = stack.pop()
        if term in seen:
            continue
        seen.add(term)
        if term.op == "and":
            stack += term.args
        elif term.op == "not" and term.args[0].op == "or":
            stack += [~arg for arg in term.args[0].args]
        elif term.value != 1:
            found[term] = None
    return list(found)
