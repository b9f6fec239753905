"""Splitting a vector instruction into one for each lane."""

from ..ir.program import COPIES, Instruction
from ..opcodes.table import OPCODES


def split_lanes(vector: Instruction) -> Instruction | None:
    """A vector of scalar instructions, none attached; None unless each lane is computed by itself."""
    opcode, op = vector.opcode, f"vec{vector.lanes}"
    if opcode is None or vector.op in COPIES or op not in OPCODES:
        return None
    if opcode.output.lanes or any(kind.lanes for kind in opcode.inputs):
        return None
    scalars = [
        Instruction(vector.op, vector.size, 1, list(vector.operands), swizzles, vector.flags)
        for swizzles in ([(read[lane],) for read in vector.swizzles] for lane in range(vector.lanes))
    ]
    return Instruction(op, vector.size, vector.lanes, scalars, [(0,)] * vector.lanes)
