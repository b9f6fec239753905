"""Building the replacement of a matched rule, and choosing the flags of its instructions."""

from collections.abc import Sequence

from ..ir.flags import (
    EXACT,
    GUARANTEES,
    KEEPS_INF,
    KEEPS_NAN,
    KEEPS_SPECIAL_VALUES,
    KEEPS_ZERO_SIGN,
    carried_by,
)
from ..ir.program import IDENTITY, Function, Instruction, Swizzle, constant, move, pick
from ..opcodes.bitwise import SHIFTS
from ..opcodes.table import OPCODES
from ..rules.pattern import Constant, Expression, Node, Variable
from .folding import fold
from .known_bits import possible_bits
from .rulebook import Match

# A NaN operand of these gives NaN, an infinite one gives no finite result, and a zero's sign can change
# only a zero's sign. The tests prove it.
PROPAGATING = frozenset({"fadd", "fsub", "fmul", "fneg", "fabs", "fcanonicalize", "ffma", "ffma_weak"})
_MARKERS = {
    "!": EXACT,
    "preserve_sz": KEEPS_ZERO_SIGN,
    "preserve_nan_inf": KEEPS_NAN | KEEPS_INF,
    "preserve_nan_inf_sz": KEEPS_SPECIAL_VALUES,
}


class _InexpressibleError(Exception):
    pass


def _safe_licences(match: Match) -> int:
    """The guarantees that new instructions need not keep, if only propagating ones lie above them.

    The replacement is proved with every guarantee in place. But a special value in such an instruction
    reaches the result, where the matched root had already given the guarantee up.
    """
    root = match.values[0]
    assert root.opcode
    given_up = carried_by(root.opcode) & ~root.flags if root.opcode.output.is_float else 0
    if match.form.relaxed:
        return given_up & KEEPS_ZERO_SIGN  # it may overflow where the search did not
    return given_up & (KEEPS_SPECIAL_VALUES if given_up & KEEPS_NAN else KEEPS_ZERO_SIGN)


class _Builder:
    def __init__(self, match: Match, function: Function, strict: bool) -> None:
        self.match = match
        self.form = match.form
        self.function = function
        self.strict = strict
        self.inherited = function.least_flags
        for index in self.form.expressions:
            self.inherited |= match.values[index].flags & GUARANTEES

    def build(self, node: Node, lanes: int, licences: int) -> tuple[Instruction, Swizzle]:
        if isinstance(node, Constant):
            return constant(self.form.sizing[node], (self.form.constants[node],)), (0,) * lanes
        if isinstance(node, Variable):
            index = self.form.variables[node.name]
            wanted = node.swizzle[:lanes] if node.swizzle else IDENTITY[lanes]
            if len(wanted) < lanes or max(wanted) >= len(self.match.swizzles[index]):
                raise _InexpressibleError
            return self.match.values[index], pick(self.match.swizzles[index], wanted)
        value, swizzle = self._expression(node, lanes, licences)
        return value, swizzle[:lanes] if node.component is None else (swizzle[node.component],) * lanes

    def _op(self, node: Expression) -> str:
        op = self.form.sizing.opcode(node).name
        # A relaxed rule does not depend on the rounding, so it can do with a multiply-add that may be split.
        weak = self.form.relaxed and not self.function.target.promises_fusion
        return "ffma_weak" if op == "ffma" and (weak or not self.form.rule.release.ffma_is_fused) else op

    def _expression(self, node: Expression, lanes: int, licences: int) -> tuple[Instruction, Swizzle]:
        opcode, size, function = OPCODES[self._op(node)], self.form.sizing[node], self.function
        lanes = opcode.output.lanes or (lanes if node.component is None else node.component + 1)
        licences = licences if opcode.name in PROPAGATING else 0
        pairs = zip(node.operands, opcode.inputs, strict=True)
        operands = [self.build(operand, kind.lanes or lanes, licences) for operand, kind in pairs]
        source = operands[0][0].opcode
        if opcode.converts and isinstance(node.operands[0], Variable) and source and source.unnarrowed:
            raise _InexpressibleError  # another rule could then drop a narrowing that the proof counted on
        if opcode.name in SHIFTS and (counts := operands[1][0].value):
            operands[1] = constant(32, tuple([count % size for count in counts])), operands[1][1]
        flags = 0
        if opcode.carries:
            flags = self.inherited | KEEPS_SPECIAL_VALUES & ~licences
            for marker in node.flags:
                flags |= _MARKERS.get(marker, 0)
        new = Instruction(opcode.name, size, lanes, [x for x, _ in operands], [s for _, s in operands], flags)
        if folded := fold(new, function.controls, self.strict):
            return folded, IDENTITY[lanes]
        if function.target.admits(new, possible_bits) and (
            new.op != "ffma" or function.target.promises_fusion
        ):
            return new, IDENTITY[lanes]
        if new.op == "fcanonicalize" and size not in function.controls.flush:
            return operands[0]  # it would only pick other bits for a NaN
        raise _InexpressibleError


def build_replacement(match: Match, function: Function, strict: bool) -> Instruction | None:
    """The value that replaces the root; None if the format cannot express it. Nothing is attached yet."""
    root = match.values[0]
    try:
        value, swizzle = _Builder(match, function, strict).build(
            match.form.rule.replace, root.lanes, _safe_licences(match)
        )
    except _InexpressibleError:
        return None
    return value if swizzle == IDENTITY[value.lanes] else move(value, swizzle)


def unattached(value: Instruction) -> Sequence[Instruction]:
    """The new instructions beneath a value, operands first."""
    if value.block:
        return ()
    return [*(new for operand in value.operands for new in unattached(operand)), value]
