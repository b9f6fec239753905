"""Constant folding, with the meanings of the opcode table."""

from functools import cache, lru_cache

from ..ir.flags import NO_CONTRACT
from ..ir.program import COPIES, RELEASE, FloatControls, Instruction, constant, pick
from ..opcodes.concrete import template
from ..opcodes.context import FloatMode
from ..opcodes.opcode import Opcode

_LEFT_TO_HARDWARE = ("fsin", "fcos", "fexp2", "flog2", "fpow", "frsq", "fmod", "frem", "flrp", "fdot", "fdph")


@cache
def varies_by_device(opcode: Opcode) -> bool:
    """Whether NIR or SPIR-V leave the exact result open."""
    return opcode.name.startswith((*_LEFT_TO_HARDWARE, "ffma_weak")) or opcode.unnarrowed is not None


@lru_cache(maxsize=1 << 16)
def _evaluate(
    opcode: Opcode, size: int, mode: FloatMode, *operands: tuple[int, ...]
) -> tuple[int, ...] | None:
    meaning = template(opcode, size, mode, RELEASE)
    pairs = list(zip(operands, opcode.inputs, strict=True))
    results: list[int] = []
    for lane in range(max((len(lanes) for lanes, kind in pairs if not kind.lanes), default=1)):
        result = meaning.run([lanes if kind.lanes else [lanes[lane]] for lanes, kind in pairs])
        if result is None:
            return None
        results += result
    return tuple(results)


def fold(instruction: Instruction, controls: FloatControls, strict: bool) -> Instruction | None:
    """The constant that an instruction on constants gives. Poison is left for the device to decide."""
    opcode = instruction.opcode
    assert opcode
    for operand in instruction.operands:
        if not operand.value:
            return None
    operands = [
        pick(x.value, swizzle) for x, swizzle in zip(instruction.operands, instruction.swizzles, strict=True)
    ]
    if instruction.op in COPIES:
        return constant(instruction.size, sum(operands, ()))
    size = instruction.working_size
    if opcode.float_sizes(size) and not controls.allows_float_rewrites:
        return None
    if varies_by_device(opcode) and (strict or instruction.flags & NO_CONTRACT):
        return None
    value = _evaluate(opcode, size, controls.mode, *operands)
    return constant(instruction.size, value * (instruction.lanes // len(value))) if value else None
