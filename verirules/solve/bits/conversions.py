"""Goals about converted numbers, taken apart at the conversion."""

from collections.abc import Iterator
from itertools import product

from ...terms.floats import canonical, is_denormal
from ...terms.formats import FORMATS
from ...terms.graph import Term, all_of, implies, var
from ...terms.walk import substitute, subterms

_NARROW_BITS = 16
_MAX_SPLITS = 2


def over_narrow_integer(goal: Term) -> Term | None:
    """A stronger goal, for floats that are computed from one narrow field of wider inputs.

    The field becomes a variable, and so does each test that does not read it.
    """
    terms = subterms(goal)
    converted = {term.args[0] for term in terms if term.op in ("from_uint", "from_int")}
    if len(converted) != 1 or all(term.op != "fmul" for term in terms):
        return None
    (field,) = converted
    if field.op == "var" or field.width > _NARROW_BITS:
        return None
    readers = {field}
    for term in terms:
        if not readers.isdisjoint(term.args):
            readers.add(term)
    unknowns = [field, *(term for term in terms if term.op in ("eq", "ult", "slt") and term not in readers)]
    return substitute(goal, {term: var(f"?part{index}", term.width) for index, term in enumerate(unknowns)})


def _is_narrowed_input(term: Term) -> bool:
    return term.op == "fconvert" and term.args[0].op == "var" and term.args[0].width > term.width


def denormal_cases(goal: Term) -> Iterator[Term]:
    """Goals that together say the same, if a narrowed float is read both flushed and as it is. Else none."""
    terms = subterms(goal)
    flushes = [term for term in terms if term.op == "flush" and _is_narrowed_input(term.args[0])]
    flushes = [x for x in flushes if any(x.args[0] in term.args for term in terms if term is not x)]
    if not 0 < len(flushes) <= _MAX_SPLITS:
        return
    for case in product((False, True), repeat=len(flushes)):
        facts, values = [], {}
        for term, is_flushed in zip(flushes, case, strict=True):
            (number,) = term.args
            facts.append(is_denormal(number) if is_flushed else ~is_denormal(number))
            values[term] = number & FORMATS[term.width].sign if is_flushed else canonical(number)
        yield implies(all_of(facts), substitute(goal, values))
