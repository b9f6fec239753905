"""What an instruction costs, and what one side of a rule does.

The weights are issue cycles for each lane on AMD's RDNA, from the table in Mesa's aco_statistics.cpp: 1 for
most instructions, 2 for 64-bit integers, 4 for 32-bit integer multiplies and transcendental functions, and 16
for doubles. What the hardware lacks costs as much as its usual expansion.
"""

from collections.abc import Collection, Hashable
from functools import cache
from typing import NamedTuple

from ..opcodes.opcode import Opcode
from ..rules.pattern import Constant, Expression, Node, Rule, Variable, occurrences
from ..rules.sizes import Sizing

SLOW = 4
_DOUBLE = 16
_DIVISION = 34  # the sum over the sequence in nir_lower_idiv.c
_WEIGHTS = {
    **dict.fromkeys(("imul", "amul", "imad", "imul_high", "umul_high"), SLOW),
    **dict.fromkeys(("frcp", "frsq", "fsqrt", "fexp2", "flog2", "fsin", "fcos"), SLOW),
    "fdiv": SLOW + 1,
    "fpow": 2 * SLOW + 1,
    **dict.fromkeys(("fmod", "frem"), SLOW + 3),
    "flrp": 2,
    "udiv": _DIVISION,
    "umod": _DIVISION - 2,
    **dict.fromkeys(("idiv", "irem", "imod"), _DIVISION + 6),
}


@cache
def weight(opcode: Opcode, size: int) -> int:
    """For one lane. `size` is the largest among the first operand and the result."""
    plain = opcode.inputs[0].lanes if opcode.name.startswith("fdot") else _WEIGHTS.get(opcode.name, 1)
    if size < 64:
        return plain
    return _DOUBLE * -(-plain // SLOW) if opcode.float_sizes(size) else plain * (2 if plain == 1 else SLOW)


class Price(NamedTuple):
    cost: int
    instructions: int

    def is_within(self, most: "Price") -> bool:
        return self.cost <= most.cost and self.instructions <= most.instructions


def total(instructions: dict[Hashable, int]) -> Price:
    return Price(sum(instructions.values()), len(instructions))


class Prices:
    """For the nodes of one rule at one sizing. Equal subtrees are one instruction, and constants fold."""

    def __init__(self, rule: Rule, sizing: Sizing) -> None:
        self.sizing = sizing
        self.constants: Collection[str] = {x.name for x in occurrences(rule.search) if x.is_constant}

    def folds(self, node: Node) -> bool:
        return all(variable.name in self.constants for variable in occurrences(node))

    def identity(self, node: Node) -> Hashable:
        """Equal for nodes that compute the same from the same."""
        if isinstance(node, Variable):
            return node.name, node.swizzle
        if isinstance(node, Constant):
            return str(node)
        opcode, operands = self.sizing.opcode(node), list(map(self.identity, node.operands))
        if opcode.commutative:
            return opcode.name, node.component, frozenset(operands[:2]), *operands[2:]
        return opcode.name, node.component, *operands

    def _folds_away(self, node: Expression) -> bool:
        """A copy, or logic with a constant truth value."""
        opcode = self.sizing.opcode(node)
        if opcode.name in ("iand", "ior") and self.sizing[node] == 1:
            return any(map(self.folds, node.operands))
        return opcode.moves and not opcode.selector

    def own(self, node: Node) -> dict[Hashable, int]:
        """The node's own instruction with its weight, if it has one."""
        if not isinstance(node, Expression) or self.folds(node) or self._folds_away(node):
            return {}
        size = max(self.sizing[node], self.sizing[node.operands[0]])
        return {self.identity(node): weight(self.sizing.opcode(node), size)}

    def instructions(self, node: Node) -> dict[Hashable, int]:
        """Those of the node and beneath it. Of a select on constants, the dearer arm's."""
        if not isinstance(node, Expression):
            return {}
        beneath = [self.instructions(operand) for operand in node.operands]
        if self.sizing.opcode(node).selector and self.folds(node.operands[0]):
            return max(beneath, key=total)
        return self.own(node) | {key: cost for found in beneath for key, cost in found.items()}

    def __getitem__(self, node: Node) -> Price:
        return total(self.instructions(node))
