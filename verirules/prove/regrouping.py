"""`contract` allows fusing, but not regrouping."""

import math

from ..opcodes.context import FloatMode
from ..rules.pattern import expressions
from ..terms.floats import literal
from ..terms.formats import REAL
from ..terms.graph import Term
from ..terms.walk import subterms
from .instances import Instance
from .licences import licence_of
from .obligation import RealObligation
from .polynomials import real_polynomial_up_to_sign

_ADDS_AND_MULTIPLIES = frozenset(
    {"fadd", "fsub", "fmul", "fmulz", "fneg", "fabs", "fcanonicalize"}
    | {"ffma", "ffmaz", "ffma_weak", "fmad", "fmadz"}
)


def _rounds(term: Term) -> bool:
    if term.op == "fmul" and (factor := literal(term.args[1])):
        return abs(math.frexp(factor)[0]) != 0.5  # a power of two scales exactly
    return term.op in ("fadd", "fmul", "ffma") and term.param == REAL


def regroups(instance: Instance) -> bool:
    """Whether a rule of adds and multiplies rounds a sum or product that its search never forms."""
    rule = instance.rule
    every = expressions(rule.search) + expressions(rule.replace)
    arithmetic = [node for node in every if "~" in instance.sizing.opcode(node).carries]
    if any(node.opcode not in _ADDS_AND_MULTIPLIES for node in arithmetic):
        return False
    reading = RealObligation(instance, FloatMode(), licence_of(rule, instance.sizing), None, set(every))
    search = subterms(*[value.number for value in reading.search.values.values()])
    formed = {real_polynomial_up_to_sign(term) for term in search}
    # The result itself is settled by the proof over the reals.
    results = [replace.number for _, replace in reading.lanes]
    inner = [term for term in subterms(*results) if term not in results and _rounds(term)]
    return any(real_polynomial_up_to_sign(term) not in formed for term in inner)
