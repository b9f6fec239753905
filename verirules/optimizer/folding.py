"""Constant folding, with the meanings of the opcode table."""

from functools import cache, lru_cache

from ..ir.flags import KEEPS_SPECIAL_VALUES, NO_CONTRACT
from ..ir.program import COPIES, IDENTITY, RELEASE, FloatControls, Function, Instruction, constant, pick
from ..opcodes.concrete import template
from ..opcodes.context import FloatMode
from ..opcodes.opcode import Opcode
from .known_bits import possible_bits

_LEFT_TO_HARDWARE = ("fsin", "fcos", "fexp2", "flog2", "fpow", "frsq", "fmod", "frem", "flrp", "fdot", "fdph")
_KEPT_ABOVE_SELECTS = frozenset(
    {"fneg", *(f"{stem}{size}" for stem in ("u2u", "i2i") for size in (8, 16, 32))}
)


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


def _selects_constants(value: Instruction) -> bool:
    if value.op != "bcsel" or value.lanes != 1:
        return False
    condition, first, second = value.operands
    return bool(condition.lanes == 1 and first.value and second.value)


def fold_select(instruction: Instruction, function: Function, strict: bool) -> Instruction | None:
    """Fold each arm, if all that is not constant selects constants by one condition. Mesa 26 does so too."""
    if not all(x.value or _selects_constants(x) for x in instruction.operands):
        return None
    conditions = {x.operands[0] for x in instruction.operands if not x.value}
    size, lanes, op = instruction.size, instruction.lanes, instruction.op
    if len(conditions) != 1 or size > 32 or op in COPIES or op in _KEPT_ABOVE_SELECTS:
        return None
    arms = []
    for arm in (1, 2):
        chosen = [
            x if x.value else constant(x.size, pick(x.operands[arm].value, x.swizzles[arm]))
            for x in instruction.operands
        ]
        on_arm = Instruction(op, size, lanes, chosen, instruction.swizzles, instruction.flags)
        if (folded := fold(on_arm, function.controls, strict)) is None:
            return None
        arms.append(folded)
    if arms[0].value == arms[1].value:
        return arms[0]
    swizzles = [(0,) * lanes, IDENTITY[lanes], IDENTITY[lanes]]
    select = Instruction("bcsel", size, lanes, [*conditions, *arms], swizzles)
    if select.opcode and select.opcode.carries:
        select.flags = function.least_flags | KEEPS_SPECIAL_VALUES
    return select if function.target.admits(select, possible_bits) else None
