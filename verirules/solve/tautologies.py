"""Goals that hold by propositional logic alone, whatever their comparisons and tests say."""

from collections.abc import Callable
from functools import cache

from ..terms.graph import Term
from ..terms.integers import mask
from ..terms.walk import subterms

_MAX_ATOMS = 14
# On columns of a truth table, each the bits of an integer.
_CONNECTIVES: dict[str, Callable[..., int]] = {
    "not": lambda a: ~a,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "ite": lambda condition, yes, no: (condition & yes) | (~condition & no),
}


@cache
def _columns(count: int) -> list[int]:
    """Together they have each combination of truth values in some row."""
    return [mask(1 << count) // ((1 << (1 << index)) + 1) for index in range(count)]


def is_tautology(goal: Term) -> bool:
    """False also where the table would be too large."""
    reached, atoms, connectives = {goal}, [], []
    for term in reversed(subterms(goal)):
        if term in reached and term.op in _CONNECTIVES:
            reached.update(term.args)
            connectives.append(term)
        elif term in reached:
            atoms.append(term)
    if len(atoms) > _MAX_ATOMS:
        return False
    columns = dict(zip(atoms, _columns(len(atoms)), strict=True))
    for term in reversed(connectives):
        columns[term] = _CONNECTIVES[term.op](*[columns[arg] for arg in term.args])
    return ~columns[goal] & mask(1 << len(atoms)) == 0
