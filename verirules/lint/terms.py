"""A pattern as instructions, for the optimizer's matcher and rewriter to work on."""

from collections.abc import Callable

from ..ir.program import CONSTANT, IDENTITY, Instruction, constant
from ..optimizer.matcher import ops_of
from ..rules.pattern import Constant, Expression, Node, Rule, Variable
from ..rules.sizes import Sizing
from ..semantics.guarantees import literal_bits
from ..terms.formats import FORMATS

# Supplies the value of a variable or a literal, of which so many lanes are read.
Leaf = Callable[[Variable | Constant, int], Instruction]


def literal(node: Constant, size: int, lanes: int, rule: Rule) -> Instruction:
    return constant(size, (literal_bits(node, size, rule)[:1] or (0,)) * lanes)


def build(root: Node, rule: Rule, sizing: Sizing, lanes: int, leaf: Leaf) -> dict[Node, Instruction]:
    """An instruction for each node, operands first. None is attached to a block."""
    values: dict[Node, Instruction] = {}

    def visit(node: Node, lanes: int) -> tuple[int, ...]:
        """Returns the lanes of the node's value that its user reads."""
        if not isinstance(node, Expression):
            values[node] = leaf(node, lanes)
            return tuple(min(lane, values[node].lanes - 1) for lane in range(lanes))
        opcode = sizing.opcode(node)
        own = opcode.output.lanes or (lanes if node.component is None else node.component + 1)
        swizzles = [visit(x, kind.lanes or own) for x, kind in zip(node.operands, opcode.inputs, strict=True)]
        ops = ops_of(node, rule)
        operands = [values[operand] for operand in node.operands]
        op = opcode.name if len(ops) > 1 else ops[0]
        values[node] = Instruction(op, sizing[node], own, operands, swizzles)
        return IDENTITY[lanes] if node.component is None else (node.component,) * lanes

    visit(root, lanes)
    return values


def shown(value: Instruction, names: dict[Instruction, str], as_float: bool = False) -> str:
    """A term in the notation of reports. `names` has its inputs."""
    if value in names:
        return f"{names[value]}@{value.size}"
    if value.op != CONSTANT:
        kinds = value.opcode.inputs if value.opcode else ()
        floats = [kind.is_float for kind in kinds] or [False] * len(value.operands)
        operands = (shown(x, names, is_float) for x, is_float in zip(value.operands, floats, strict=True))
        return f"{value.op}({', '.join(operands)})"
    if as_float and value.size in FORMATS:
        lanes = [repr(FORMATS[value.size].decode(bits)) for bits in value.value]
    else:
        lanes = [str(Constant(bool(bits) if value.size == 1 else bits)) for bits in value.value]
    return lanes[0] if len(lanes) == 1 else f"[{', '.join(lanes)}]"
