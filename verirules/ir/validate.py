"""Whether a function is well-formed SSA."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from ..errors import InputError
from ..opcodes.opcode import Opcode
from .program import PHI, Block, Function, Instruction, Swizzle, signature_fits


@lru_cache(maxsize=4096)
def _shape_fault(opcode: Opcode, size: int, lanes: int, *operands: tuple[int, int, Swizzle]) -> str | None:
    if not signature_fits(opcode, size, lanes, *[operand_size for operand_size, _, _ in operands]):
        return f"the number or sizes of the operands and result do not fit {opcode.name}"
    for kind, (_, offered, swizzle) in zip(opcode.inputs, operands, strict=True):
        if len(swizzle) != (kind.lanes or lanes) or max(swizzle) >= offered:
            return f"an operand of {opcode.name} does not have the components that are read"
    return None


def _phi_fault(phi: Instruction, block: Block) -> str | None:
    if len(phi.operands) != len(block.predecessors):
        return "a phi needs one operand for each predecessor of its block"
    for operand, source in zip(phi.operands, block.predecessors, strict=True):
        if (operand.size, operand.lanes) != (phi.size, phi.lanes):
            return "a phi and its operands differ in size"
        if source.is_reachable and not (operand.block and operand.block.dominates(source)):
            return "an operand of a phi is not defined on every path to its predecessor"
    return None


def validate(function: Function, locate: Callable[[Instruction], str] = repr) -> None:
    """Raises InputError for the first instruction with wrong sizes or an operand that does not reach it."""
    defined: set[Instruction] = set()
    for block in function.order:
        position = block.first
        for instruction in block.instructions:
            if instruction.op == PHI:
                fault = _phi_fault(instruction, block)
            else:
                fault = None
                if instruction.opcode:
                    reads = []
                    for index, operand in enumerate(instruction.operands):
                        reads.append((operand.size, operand.lanes, instruction.swizzles[index]))
                    fault = _shape_fault(instruction.opcode, instruction.size, instruction.lanes, *reads)
                for operand in instruction.operands:
                    if not (operand in defined and operand.block and position <= operand.block.last):
                        fault = "an operand is not defined on every path to its use"
            if fault:
                raise InputError(f"{locate(instruction)}: {fault}")
            defined.add(instruction)


def use_lists_agree(function: Function) -> bool:
    listed = {(value, user): n for value in function.instructions() for user, n in value.users.items()}
    return listed == Counter((value, user) for user in function.instructions() for value in user.operands)
