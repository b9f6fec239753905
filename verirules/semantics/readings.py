"""Which nodes of a relaxed rule are read without their rounding.

In the search, those that a marker covers. In the replacement, those that stand in for them: a node that
rounds what the search kept exact, or that `contract` cannot account for, is read as it is.
"""

from collections.abc import Iterator
from itertools import combinations

from ..opcodes.opcode import CONTRACT, INEXACT
from ..rules.pattern import Expression, Node, Variable, expressions, occurrences
from .guarantees import Guarantees
from .instances import Instance
from .lowering import Reading
from .steps import Steps


def _sources(guarantees: Guarantees, node: Node) -> set[str]:
    """The variables whose values go into the node's, and do not only steer it."""
    if not isinstance(node, Expression):
        return {node.name} if isinstance(node, Variable) else set()
    opcode = guarantees.sizing.opcode(node)
    read = zip(opcode.arms(node.operands), opcode.arms(opcode.inputs), strict=True)
    return {name for operand, kind in read if kind.base != "bool" for name in _sources(guarantees, operand)}


def _inputs_of(guarantees: Guarantees, covered: frozenset[Expression]) -> set[str]:
    """The variables that may meet a new rounding.

    They are those beneath a marker, and those that a covered value is compared with: `a + b < c` says no more
    than `a < c - b`, and a comparison has no exactness of its own to keep.
    """
    names: set[str] = set()
    for node in expressions(guarantees.rule.search):
        opcode = guarantees.sizing.opcode(node)
        compares = opcode.inputs[0].is_float and opcode.output.base == "bool"
        is_marked = not node.flags.isdisjoint((INEXACT, CONTRACT)) or INEXACT in guarantees.extra
        if node in covered or ((compares or is_marked) and not covered.isdisjoint(expressions(node))):
            names.update(variable.name for variable in occurrences(node))
    return names


def _may_lose_rounding(instance: Instance) -> list[Expression]:
    """The nodes of the replacement that may be read without rounding."""
    guarantees, steps = instance.guarantees, Steps(instance)
    regrouped, contracted = (_inputs_of(guarantees, x) for x in (guarantees.regroupable, guarantees.inexact))
    built = expressions(instance.rule.replace)
    kept = {inner for node in built if steps.restores_exact_value(node) for inner in expressions(node)}

    def may_lose(node: Expression) -> bool:
        sources = _sources(guarantees, node)
        if guarantees.regroupable and sources <= regrouped:
            return True
        return sources <= contracted and steps.rounds_nothing_new(node)

    return [node for node in built if node not in kept and may_lose(node)]


def readings(instance: Instance) -> Iterator[Reading]:
    """Any one of them may prove the rule, since the replacement may repeat what the search keeps rounded."""
    covered, opcode, free = instance.guarantees.inexact, instance.sizing.opcode, _may_lose_rounding(instance)
    kept = {opcode(node) for node in expressions(instance.rule.search) if node not in covered}
    # An operation at the narrow size rounds just as a narrowing of its exact result does.
    kept_sizes = {x.output.size for x in kept if x.converts and x.output.is_float and INEXACT in x.carries}
    repeats = [
        node
        for node in free
        if INEXACT in opcode(node).carries and (opcode(node) in kept or instance.sizing[node] in kept_sizes)
    ]
    for count in range(len(repeats), -1, -1):
        for rounded in combinations(repeats, count):
            yield Reading(covered.union(free).difference(rounded))
