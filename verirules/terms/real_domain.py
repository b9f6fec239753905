"""Where float operations are defined when they are read as operations on real numbers."""

from collections.abc import Collection

from .floats import flt, is_zero
from .graph import FALSE, Term, any_of, ite
from .walk import subterms


def undefined_at(term: Term, in_search: bool = True) -> Term:
    """When this one operation has no real value. A search's power needs a base above zero."""
    if term.op not in ("fdiv", "fsqrt", "log2", "pow"):
        return FALSE
    first, last, zero = term.args[0], term.args[-1], term.like(0)
    if term.op == "fdiv":
        return is_zero(last)
    if term.op == "fsqrt":
        return flt(first, zero)
    if term.op == "pow" and not in_search:
        return flt(first, zero) | (is_zero(first) & ~flt(zero, last))
    return ~flt(zero, first)


def outside_domain(result: Term, operands: Collection[Term], in_search: bool) -> Term:
    """When some step from the operands to the result has no real value."""
    found: dict[Term, Term] = dict.fromkeys(operands, FALSE)

    def visit(term: Term) -> Term:
        if term not in found:
            inner = [visit(arg) for arg in term.args]
            beneath = inner[0] | ite(term.args[0], *inner[1:]) if term.op == "ite" else any_of(inner)
            found[term] = beneath | undefined_at(term, in_search)
        return found[term]

    # The simplifier may have looked through an operand, so its own parts count as given too.
    found.update((part, FALSE) for part in subterms(*operands))
    return visit(result)
