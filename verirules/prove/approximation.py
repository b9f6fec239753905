"""How closely a lowering follows a function that has no exact definition."""

import numpy as np

from ..rules.pattern import Variable, expressions
from ..semantics.instances import Instance
from ..semantics.licences import licence_of
from ..semantics.lowering import Value
from ..semantics.obligation import Obligation, float_nodes
from ..terms.evaluate import arrays_of
from ..terms.float_values import decode, encode
from ..terms.floats import FUNCTIONS
from ..terms.formats import FORMATS
from ..terms.graph import TRUE
from ..terms.integers import mask
from ..terms.walk import subterms, variables

TOLERANCE = 2**-8
_SAMPLES = 2048


def sampled_error(instance: Instance) -> float | None:
    """The worst error, absolute or relative, on inputs in [-4, 4]; None if no such function is involved."""
    obligation = Obligation(instance, instance.ways[0], licence_of(instance.rule, instance.sizing))
    rule = instance.rule
    # NIR gives no precision for a reciprocal root either.
    opcodes = {node.opcode for node in expressions(rule.search) + expressions(rule.replace)}
    sides = [side.number for lane in obligation.lanes for side in lane]
    inexact = "frsq" in opcodes or any(term.op in FUNCTIONS for term in subterms(*sides))
    if not inexact or any(search.computed is not TRUE for search, _ in obligation.lanes):
        return None
    worst = max(_lane_error(obligation, *lane) for lane in obligation.lanes)
    return worst if 0 <= worst < np.inf else None


def _lane_error(obligation: Obligation, search: Value, replace: Value) -> float:
    terms = [search.number, replace.number, obligation.never_defined, replace.poison]
    floats = {node.name for node in float_nodes(obligation.instance) if isinstance(node, Variable)}
    random = np.random.default_rng(0)
    columns = {
        variable: encode(random.uniform(-4, 4, _SAMPLES), variable.width)
        if variable.width in FORMATS and variable.param.partition(".")[0] in floats
        else random.integers(-4, 5, _SAMPLES).astype(np.uint64) & np.uint64(mask(variable.width))
        for variable in variables(*terms)
    }
    *results, excluded, poison = arrays_of(terms, columns, _SAMPLES)
    wanted, got = (decode(bits, search.number.width) for bits in results)
    with np.errstate(all="ignore"):
        error = np.abs(wanted - got) / np.maximum(np.abs(wanted), 1)
    same = (wanted == got) | (np.isnan(wanted) & np.isnan(got))
    error = np.where(same & (poison == 0), 0, np.where(np.isfinite(error) & (poison == 0), error, np.inf))
    return float(error[excluded == 0].max(initial=-1))
