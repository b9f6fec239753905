"""`contract` allows fusing, but not regrouping."""

import math

from ..opcodes.context import FloatMode
from ..opcodes.opcode import INEXACT
from ..rules.pattern import Expression, expressions
from ..solve.polynomials import real_polynomials_up_to_sign
from ..terms.floats import FUNCTIONS, literal
from ..terms.formats import REAL
from ..terms.graph import Term
from ..terms.walk import subterms, variables
from .instances import Instance
from .licences import licence_of
from .obligation import RealObligation

_BEYOND_POLYNOMIALS = frozenset({"fdiv", "fsqrt", "fscale", "fround", *FUNCTIONS})


def _rounds(term: Term) -> bool:
    if term.op == "fmul" and (factor := literal(term.args[1])):
        return abs(math.frexp(factor)[0]) != 0.5  # a power of two scales exactly
    return term.op in ("fadd", "fmul", "ffma") and term.param == REAL


def regroups(instance: Instance) -> bool:
    """Whether a rule without division or functions rounds a sum or product that its search never forms."""
    rule = instance.rule
    every = expressions(rule.search) + expressions(rule.replace)
    reading = RealObligation(instance, FloatMode(), licence_of(rule, instance.sizing), None, set(every))
    search = [value.number for value in reading.search.values.values()]
    results = [replace.number for _, replace in reading.lanes]
    if any(term.op in _BEYOND_POLYNOMIALS for term in subterms(*search, *results)):
        return False
    keys = real_polynomials_up_to_sign(*search, *results)
    formed = {keys[term] for term in subterms(*search)}
    free_to_regroup = [
        set(variables(value.number))
        for (node, _), value in reading.search.values.items()
        if isinstance(node, Expression) and INEXACT in node.flags
    ]
    # The result itself is settled by the proof over the reals.
    inner = [term for term in subterms(*results) if term not in results and _rounds(term)]
    return any(
        keys[term] not in formed and not any(free.issuperset(variables(term)) for free in free_to_regroup)
        for term in inner
    )
