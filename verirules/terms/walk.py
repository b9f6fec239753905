"""Walking and rebuilding term graphs, without recursion."""

from collections.abc import Callable, Mapping

from .graph import CONSTRUCTORS, Term


def subterms(*roots: Term) -> list[Term]:
    """Every term under the roots once, operands before their users."""
    seen: set[Term] = set()
    result: list[Term] = []
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        term, operands_done = stack.pop()
        if operands_done:
            result.append(term)
        elif term not in seen:
            seen.add(term)
            stack.append((term, True))
            stack += [(arg, False) for arg in term.args if arg not in seen]
    return result


def variables(*roots: Term) -> list[Term]:
    return sorted((term for term in subterms(*roots) if term.op == "var"), key=lambda term: term.param)


def rebuild(term: Term, args: tuple[Term, ...]) -> Term:
    return term if args == term.args else CONSTRUCTORS[term.op](term, *args)


def transform(root: Term, build: Callable[[Term, tuple[Term, ...]], Term]) -> Term:
    """Replace each term, bottom up, by what `build` makes of it and its replaced operands."""
    done: dict[Term, Term] = {}
    for term in subterms(root):
        done[term] = build(term, tuple([done[arg] for arg in term.args]))
    return done[root]


def substitute(root: Term, replacements: Mapping[Term, Term]) -> Term:
    return transform(
        root, lambda term, args: replacements[term] if term in replacements else rebuild(term, args)
    )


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
