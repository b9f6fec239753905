"""How many lanes a search can match, and whether a replacement can be built with that many."""

from functools import lru_cache
from typing import NamedTuple

from ..errors import InputError
from .pattern import Expression, Node, Rule, expressions, occurrences, signature_of
from .syntax import LANE_COUNTS

VECTOR_LENGTHS = (1, 2, 3, 4, 5, 8, 16)


class Lanes(NamedTuple):
    """See `Shape`."""

    most: int
    any_count: bool
    is_lanewise: bool
    counts: tuple[int, ...]


def _offered(node: Node) -> int | None:
    """How many lanes a node can supply, if an opcode of fixed width limits that."""
    if not isinstance(node, Expression):
        return None
    if node.component is not None:
        return 1
    opcode = signature_of(node)
    limits = (_offered(x) for x, kind in zip(node.operands, opcode.inputs, strict=True) if not kind.lanes)
    return opcode.output.lanes or min(filter(None, limits), default=None)


@lru_cache(maxsize=1024)
def lane_fault(node: Node, lanes: int, is_built: bool = True) -> str | None:
    """Why so many lanes cannot be read from the node. A new instruction has as many lanes as its user."""
    if not isinstance(node, Expression):
        return None
    opcode = signature_of(node)
    read = lanes if node.component is None else node.component + 1
    named = [LANE_COUNTS[flag] for flag in node.flags if flag in LANE_COUNTS]
    has = min(named, default=opcode.output.lanes or (lanes if is_built else read))
    if has < read:
        return f"{read} components of {node.opcode} are read, but it has {has}"
    kinds = zip(node.operands, opcode.inputs, strict=True)
    return next(filter(None, (lane_fault(x, kind.lanes or has, is_built) for x, kind in kinds)), None)


def _lanes_named(rule: Rule) -> int:
    """One more than the highest lane that the rule tells apart from the others; 0 if it tells none."""
    named = [1 + max(node.swizzle) for node in occurrences(rule.replace) if node.swizzle]
    named += [len(node.swizzle) for node in occurrences(rule.replace)]
    for node in expressions(rule.search) + expressions(rule.replace):
        opcode = signature_of(node)
        named += [kind.lanes for kind in (*opcode.inputs, opcode.output)]
        named += [LANE_COUNTS[flag] for flag in node.flags if flag in LANE_COUNTS]
        named.append(0 if node.component is None else node.component + 1)
    return max(named)


def lanes_of(rule: Rule) -> Lanes:
    """Raises InputError if the rule is ill-formed even at the fewest lanes that it can match."""
    offered, named = _offered(rule.search), _lanes_named(rule)
    if offered and signature_of(rule.search).output.lanes:
        counts = [offered]
    elif offered:  # a per-component root may read only the first lanes of its operand
        counts = [count for count in VECTOR_LENGTHS if count <= offered]
    else:  # lanes beyond those that are named are all alike, so one of them is enough
        enough = min(count for count in VECTOR_LENGTHS if count > named or count == VECTOR_LENGTHS[-1])
        counts = [count for count in VECTOR_LENGTHS if count <= enough]
    if fault := lane_fault(rule.search, counts[0], is_built=False) or lane_fault(rule.replace, counts[0]):
        raise InputError(fault)
    return Lanes(offered or 1, offered is None, named == 0, tuple(counts))
