"""Where float operations are defined when they are read as operations on real numbers."""

from collections.abc import Collection

from .floats import fle, flt, is_zero
from .graph import FALSE, Term, any_of, ite
from .walk import subterms


def undefined_at(term: Term) -> Term:
    """When this one operation has no real value. A power is taken through the logarithm of its base."""
    if term.op not in ("fdiv", "fsqrt", "log2", "pow"):
        return FALSE
    first, last, zero = term.args[0], term.args[-1], term.like(0)
    if term.op == "fdiv":
        return is_zero(last)
    if term.op == "fsqrt":
        return flt(first, zero)
    return fle(first, zero)


def _has_no_value(term: Term) -> Term:
    if term.op == "pow":  # zero has powers after all, but for exponents that are not above zero
        base, exponent = term.args
        return flt(base, term.like(0)) | (is_zero(base) & fle(exponent, term.like(0)))
    return undefined_at(term)


def outside_domain(result: Term, operands: Collection[Term], ops: Collection[str]) -> Term:
    """When one of these operations between the operands and the result has no real value."""
    if not any(term.op in ops for term in subterms(result)):
        return FALSE
    # The simplifier may have looked through an operand, so its own parts count as given too.
    found: dict[Term, Term] = dict.fromkeys(subterms(*operands), FALSE)

    def visit(term: Term) -> Term:
        if term not in found:
            inner = [visit(arg) for arg in term.args]
            beneath = inner[0] | ite(term.args[0], *inner[1:]) if term.op == "ite" else any_of(inner)
            found[term] = beneath | (_has_no_value(term) if term.op in ops else FALSE)
        return found[term]

    return visit(result)
