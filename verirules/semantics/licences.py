"""What a rule's markers allow. A marker counts only where the release's matcher enforces it."""

from collections.abc import Collection
from dataclasses import dataclass

from ..opcodes.opcode import INEXACT, NINF, NNAN, NSZ
from ..rules.pattern import Expression, Rule, expressions
from ..rules.sizes import Sizing, signature_of
from .enabling import enabling

FLOAT_FLAGS = (NSZ, NNAN, NINF)
CONTRACT = "contract"


@dataclass(frozen=True)
class Licence:
    flags: dict[Expression, frozenset[str]]  # nsz, nnan and ninf, for each node of the search
    inexact: frozenset[Expression] = frozenset()  # the nodes that may lose their rounding
    may_regroup: bool = False  # all of them are under `~`, none only under `contract`


def _covered(rule: Rule, sizing: Sizing, marked: list[Expression]) -> frozenset[Expression]:
    if not rule.release.markers_are_scoped:
        beneath = expressions(rule.search) if marked else []
        return frozenset(node for node in beneath if sizing.opcode(node).carries)
    beneath = [node for top in marked for node in expressions(top)]
    return frozenset(node for node in beneath if INEXACT in sizing.opcode(node).carries)


def licence_of(rule: Rule, sizing: Sizing, extra: Collection[str] = (), contract: bool = True) -> Licence:
    """The licence that the rule has, or would have with `extra` markers on every node of its search."""
    search, switch = expressions(rule.search), enabling(rule.condition)
    flags = {}
    for node in search:
        written = frozenset(FLOAT_FLAGS) & {*node.flags, *extra}
        opcode = sizing.opcode(node)
        if rule.release.markers_are_scoped:
            flags[node] = written & opcode.carries
        elif sizing[node] < 16:  # the matcher looked the flag up by the size of the result
            flags[node] = frozenset()
        else:
            flags[node] = written & node.flags if opcode.moves else written
        if float_sizes := opcode.float_sizes(sizing.instruction_size(node)):
            flags[node] |= frozenset.intersection(*map(switch.waived_flags, float_sizes))
    tilde = _covered(rule, sizing, [node for node in search if INEXACT in node.flags or INEXACT in extra])
    contracted = _covered(rule, sizing, [node for node in search if CONTRACT in node.flags and contract])
    return Licence(flags, tilde | contracted, contracted <= tilde)


def finite_arithmetic(rule: Rule) -> Licence:
    """Exact but for NaN, infinity and the signs of zeros."""
    search = expressions(rule.search)
    return Licence({node: frozenset(() if signature_of(node).moves else FLOAT_FLAGS) for node in search})
