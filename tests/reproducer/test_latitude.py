"""What Vulkan allows a shader. The expected sets follow from its specification."""

import os
import random
import struct

import pytest
from support.lavapipe import Device

from verirules.ir.flags import GUARANTEES, NO_CONTRACT
from verirules.ir.program import OPAQUE, FloatControls, Instruction
from verirules.opcodes.table import OPCODES
from verirules.reproducer.driver import MissingFeatureError
from verirules.reproducer.latitude import Environment, allowed
from verirules.reproducer.outcomes import ANY_NAN, admits
from verirules.reproducer.spirv_frame import SLOT_BYTES, as_spirv, needs_of
from verirules.reproducer.staging import Input, StagedProgram, operation

SINGLE = frozenset([32])
PLAIN = Environment(FloatControls())
NEAREST = Environment(FloatControls(to_nearest=SINGLE))
PRESERVING = Environment(FloatControls(to_nearest=SINGLE), preserves=True)
DECORATED = Environment(FloatControls(to_nearest=SINGLE), is_decorated=True)
FLUSHING = Environment(FloatControls(flush=SINGLE))
KEEPING = Environment(FloatControls(keep_denormals=SINGLE))
INF, NAN, MINUS_ZERO = 0x7F800000, 0x7FC00000, 0x80000000


def bits(value):
    return value if isinstance(value, int) else struct.unpack("I", struct.pack("f", value))[0]


def program_of(op, *operands, size=32, flags=GUARANTEES):
    inputs = [Input(f"x{at}", Instruction(OPAQUE, size, 1, []), (bits(x),)) for at, x in enumerate(operands)]
    result = operation(op, *(x.load for x in inputs), size=OPCODES[op].output.size)
    result.flags &= flags
    return StagedProgram(inputs, [operation("b2i32", result, size=32) if result.size == 1 else result])


@pytest.mark.parametrize(
    ("environment", "op", "operands", "expected"),
    [
        (PLAIN, "fadd", (1.0, 2.0), {bits(3.0)}),
        (PLAIN, "fadd", (1.0, 2.0**-30), {0x3F800000, 0x3F800001}),
        (PLAIN, "fadd", (-1.0, -(2.0**-30)), {0xBF800000, 0xBF800001}),
        (NEAREST, "fadd", (1.0, 2.0**-30), {0x3F800000}),
        (PLAIN, "ffract", (-7e-9,), {0x3F7FFFFF, 0x3F800000}),
        (NEAREST, "fmul", (-1.0, 0.0), {0, MINUS_ZERO}),
        (PRESERVING, "fmul", (-1.0, 0.0), {MINUS_ZERO}),
        (PRESERVING, "ffloor", (-0.0,), {0, MINUS_ZERO}),
        (DECORATED, "ffloor", (-0.0,), {MINUS_ZERO}),
        (DECORATED, "fmin", (-0.0, 0.0), {0, MINUS_ZERO}),
        (NEAREST, "fmul", (INF, 0.0), None),
        (PRESERVING, "fmul", (INF, 0.0), {ANY_NAN}),
        (PLAIN, "flt", (NAN, 1.0), None),
        (PLAIN, "fmul", (1, 1.0), {0, MINUS_ZERO, 1}),
        (KEEPING, "fmul", (1, 1.0), {1}),
        (FLUSHING, "fmul", (1, 1.0), {0, MINUS_ZERO}),
        (PLAIN, "fsin", (1.0,), None),
        (PLAIN, "fdiv", (1.0, 2.0**127), None),
        (PLAIN, "f2u32", (-2.0,), None),
        (PLAIN, "ishl", (1, 31), {1 << 31}),
        (PLAIN, "ishl", (1, 32), None),
        (PLAIN, "udiv", (1, 0), None),
        (PLAIN, "idiv", (1 << 31, 0xFFFFFFFF), None),
        (PLAIN, "irem", (0xFFFFFFFF, 3), None),
    ],
)
def test_one_instruction(environment, op, operands, expected):
    assert allowed(program_of(op, *operands), environment) == [expected]


def test_a_quotient_may_be_off_by_more_than_two_units():
    (outcome,) = allowed(program_of("fdiv", 3.0, 1.0), PLAIN)
    assert bits(3.0) + 2 in outcome and bits(3.0) - 2 in outcome and bits(3.001) not in outcome


def test_an_instruction_that_may_be_rearranged_is_open():
    assert allowed(program_of("fadd", 1.0, 2.0, flags=~NO_CONTRACT), NEAREST) == [None]


def test_doubles_need_only_be_as_precise_as_singles():
    one, tiny = 0x3FF0000000000000, 0x3CB0000000000000
    assert allowed(program_of("fadd", one, one, size=64), PLAIN) == [{0x4000000000000000}]
    assert allowed(program_of("fadd", one, tiny, size=64), PLAIN) == [None]


OPERATIONS = [
    *("fadd", "fsub", "fmul", "fdiv", "frcp", "fneg", "fabs", "fmin", "fmax", "fsat", "ffloor", "fceil"),
    *("ftrunc", "fround_even", "ffract", "fsign", "fsqrt", "frsq", "fexp2", "flog2", "flt", "fge", "feq"),
    *("fneu", "f2i32", "f2u32", "i2f32", "u2f32", "f2f16", "ishl", "ishr", "udiv", "idiv", "imod"),
]
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -7e-9, 3e38, 1e-38, 1e-44, 65520.0, INF, NAN, 3, 0xFFFFFFFF]


def test_lavapipe_stays_within_what_is_allowed():
    device, generator, bounded, outside = Device(), random.Random(0), 0, []
    for op in OPERATIONS * int(os.environ.get("VERIRULES_DRIVER_ROUNDS", 2)):
        operands = [generator.choice([*EDGES, generator.uniform(-9, 9)]) for _ in OPCODES[op].inputs]
        environment = generator.choice([PLAIN, NEAREST, PRESERVING, DECORATED])
        program = program_of(op, *operands)
        (outcome,), size, needs = (
            allowed(program, environment),
            program.result.size,
            needs_of(program, environment),
        )
        given = b"".join(bits(x).to_bytes(SLOT_BYTES, "little") for x in [*operands, 0])
        try:
            buffer = device.run(as_spirv(program, needs), given, needs)
        except MissingFeatureError:
            continue
        result = int.from_bytes(buffer[-SLOT_BYTES:], "little")
        if not admits(outcome, result, size):
            outside.append((op, operands, environment, hex(result)))
        bounded += outcome is not None
    assert not outside
    assert bounded > len(OPERATIONS) // 2
