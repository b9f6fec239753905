"""The values that a program may give, where each instruction may have several results."""

from collections.abc import Callable, Sequence
from itertools import product
from math import prod

from ..ir.program import CONSTANT, Instruction
from ..opcodes.context import Context
from ..terms.evaluate import values_of
from ..terms.floats import is_nan
from ..terms.formats import FORMATS
from ..terms.graph import const
from .staging import StagedProgram

ANY_NAN = -1  # in place of the bits of a computed NaN
_MAX_CASES = 4096

Outcome = frozenset[int] | None  # the bits that one lane may have; None if it may have any
# What one lane of an instruction may be, given the bits of each lane that it reads, operand by operand.
Step = Callable[[Instruction, int, Sequence[int]], Outcome]
# The same for an instruction that only passes values on, given all of its arms and those that it passes.
Passing = Callable[[Instruction, Sequence[Outcome], Outcome], Outcome]


def union(parts: Sequence[Outcome]) -> Outcome:
    return None if None in parts else frozenset(bits for part in parts for bits in part or ())


def holds_nan(bits: int, size: int) -> bool:
    return bits == ANY_NAN or (size in FORMATS and bool(is_nan(const(bits, size)).value))


def admits(outcome: Outcome, bits: int, size: int) -> bool:
    return outcome is None or bits in outcome or (ANY_NAN in outcome and holds_nan(bits, size))


def computed(instruction: Instruction, lane: int, read: Sequence[int], context: Context) -> int | None:
    """One lane by the opcode's meaning; None if it is poison."""
    opcode, remaining = instruction.opcode, iter(read)
    assert opcode
    operands = [
        [
            const(FORMATS[operand.size].nan if (bits := next(remaining)) == ANY_NAN else bits, operand.size)
            for _ in range(kind.lanes or 1)
        ]
        for operand, kind in zip(instruction.operands, opcode.inputs, strict=True)
    ]
    results, poison = opcode.apply(context, operands)
    is_poison, bits = values_of([poison, results[lane if opcode.output.lanes else 0]], {})
    if is_poison:
        return None
    return ANY_NAN if opcode.output.is_float and holds_nan(bits, instruction.size) else bits


def _lane(
    value: Instruction, lane: int, operands: list[list[Outcome]], step: Step, passing: Passing
) -> Outcome:
    opcode = value.opcode
    assert opcode
    pairs = zip(opcode.inputs, operands, strict=True)
    read = [x for kind, lanes in pairs for x in (lanes if kind.lanes else [lanes[lane]])]
    if opcode.selector and opcode.inputs[0].base == "bool":  # the other selects compare, and may flush
        condition, yes, no = read
        chosen = None if condition is None else union([yes if bits else no for bits in condition])
        return passing(value, [yes, no], chosen)
    if opcode.moves and not opcode.selector:
        return passing(value, read, read[lane if opcode.output.lanes else 0])
    known = [x for x in read if x is not None]
    if len(known) < len(read) or prod(map(len, known)) > _MAX_CASES:
        return None
    return union([step(value, lane, case) for case in product(*known)])


def outcomes(
    program: StagedProgram, step: Step, passing: Passing = lambda _, __, passed: passed
) -> list[list[Outcome]]:
    """For each lane of each output."""
    values: dict[Instruction, list[Outcome]] = {
        given.load: [frozenset([bits]) for bits in given.bits] for given in program.inputs
    }
    for value in program.body():
        if value.op == CONSTANT:
            values[value] = [frozenset([bits]) for bits in value.value]
            continue
        pairs = zip(value.operands, value.swizzles, strict=True)
        operands = [[values[operand][lane] for lane in swizzle] for operand, swizzle in pairs]
        values[value] = [_lane(value, lane, operands, step, passing) for lane in range(value.lanes)]
    return [values[output] for output in program.outputs]


def folded(program: StagedProgram, context: Context) -> list[list[int | None]]:
    """The outputs by NIR's meanings, with open choices made as Mesa's constant folder makes them."""

    def step(instruction: Instruction, lane: int, read: Sequence[int]) -> Outcome:
        bits = computed(instruction, lane, read, context)
        return None if bits is None else frozenset([bits])

    return [[None if lane is None else min(lane) for lane in lanes] for lanes in outcomes(program, step)]
