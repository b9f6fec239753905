"""The results that Vulkan allows a shader, by "Precision and Operation of SPIR-V Instructions".

A driver is called wrong only for a result outside them, so every doubt here widens the set.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from ..ir.flags import KEEPS_INF, KEEPS_NAN, KEEPS_SPECIAL_VALUES, KEEPS_ZERO_SIGN, NO_CONTRACT, WRAP_FLAGS
from ..ir.program import RELEASE, FloatControls, Instruction
from ..ir.spirv.operations import KEEP_SPECIAL_VALUES, family
from ..opcodes.bitwise import SHIFTS
from ..opcodes.context import Context
from ..opcodes.wrapping import wraps
from ..terms.formats import DOWN, FORMATS, NEAREST, TOWARD_ZERO, UP
from ..terms.graph import const
from .outcomes import ANY_NAN, Outcome, computed, holds_nan, outcomes, union
from .staging import StagedProgram

_DIVISIONS = frozenset({"udiv", "umod", "idiv", "irem", "imod"})
_COMPARISONS = frozenset({"feq", "fequ", "fneo", "fneu", "flt", "fltu", "fge", "fgeu"})
_EXTREMES = frozenset({"fmin", "fmax", "fsat"})
_TO_WHOLE = frozenset({"ffloor", "fceil", "ftrunc", "fround_even"})
# Correctly rounded, or in no need of rounding.
_CORRECT = _COMPARISONS | _EXTREMES | _TO_WHOLE
_CORRECT |= {"fneg", "fabs", "fadd", "fsub", "fmul", "f2f", "f2i", "f2u", "i2f", "u2f", "b2f"}
_CORRECT_IF_FINITE = frozenset({"ffract", "fsign", "ldexp"})
_ULPS = {"fdiv": 2.5, "frcp": 2.5, "frsq": 2, "fsqrt": 10, "flog2": 3}  # a root is 1 / inversesqrt
_ANY_ZERO = _EXTREMES | _CORRECT_IF_FINITE  # GLSL.std.450 does not say which zero these give
_MUST_FLUSH = _EXTREMES | _TO_WHOLE | {"fneg", "fabs", "fadd", "fsub", "fmul", "f2f", "ffract"}
_MUST_KEEP = _COMPARISONS | _EXTREMES | {"fneg", "fabs", "fadd", "fsub", "fmul", "f2f", "fsign"}


@dataclass(frozen=True)
class Environment:
    """What a shader declares about its floats."""

    controls: FloatControls
    preserves: bool = False  # SignedZeroInfNanPreserve, at each size
    is_decorated: bool = False  # FloatControls2: each instruction has its own flags


class _UndefinedBehaviourError(Exception):
    pass


def _signed(bits: int, size: int) -> int:
    return bits - (bits >> (size - 1) << size)


def _zeros(size: int) -> set[int]:
    return {0, FORMATS[size].sign}


def _magnitude(bits: int, size: int) -> int:
    return FORMATS[size].nan if bits == ANY_NAN else bits & ~FORMATS[size].sign


def _is_single(bits: int) -> bool:
    """Doubles need only be as precise as singles."""
    if holds_nan(bits, 64):
        return True
    value = FORMATS[64].decode(bits)
    single = FORMATS[32].encode(value)
    return (
        FORMATS[32].decode(single) == value and not 0 < _magnitude(single, 32) < FORMATS[32].smallest_normal
    )


def _on_integers(instruction: Instruction, lane: int, read: Sequence[int]) -> Outcome:
    op, size = instruction.op, instruction.working_size
    if op in _DIVISIONS:
        overflows = op[0] == "i" and (_signed(read[0], size), _signed(read[1], size)) == (
            -1 << (size - 1),
            -1,
        )
        if overflows or read[1] in (0, ANY_NAN):
            raise _UndefinedBehaviourError
    if ANY_NAN in read or (op in SHIFTS and read[1] >= size):
        return None
    if op in ("irem", "imod") and any(_signed(bits, size) < 0 for bits in read):
        return None
    for flag, bit in WRAP_FLAGS.items():
        operands = [const(bits, x.size) for bits, x in zip(read, instruction.operands, strict=False)]
        if instruction.flags & bit and wraps(op, flag, operands).value != 0:
            raise _UndefinedBehaviourError
    bits = computed(instruction, lane, read, Context(RELEASE))
    return None if bits is None else frozenset([bits])


class _FloatStep:
    def __init__(self, instruction: Instruction, environment: Environment) -> None:
        assert instruction.opcode
        self.instruction, self.opcode, self.op = instruction, instruction.opcode, family(instruction.op)
        self.controls = environment.controls
        self.keeps = 0
        if environment.is_decorated:
            self.keeps = instruction.flags
        elif environment.preserves and self.op in KEEP_SPECIAL_VALUES:
            self.keeps = KEEPS_SPECIAL_VALUES

    def _variants(self, bits: int, size: int, is_result: bool) -> Outcome:
        """What a float may be taken for, as an operand or a result."""
        form, magnitude = FORMATS[size], _magnitude(bits, size)
        if magnitude >= form.infinity:
            is_signalling = form.infinity < magnitude < form.nan
            if self.op not in _CORRECT or (is_signalling and self.op in _EXTREMES):
                return None
            needed = KEEPS_INF if magnitude == form.infinity else KEEPS_NAN
            return frozenset([bits]) if self.keeps & needed else None
        if size == 64 and not _is_single(bits):
            return None
        found = {bits}
        if magnitude == 0 and (self.op in _ANY_ZERO or not self.keeps & KEEPS_ZERO_SIGN):
            found |= _zeros(size)
        # A result may count as denormal before it is rounded.
        is_tiny = 0 < magnitude < form.smallest_normal + is_result
        if is_tiny and not (size in self.controls.keep_denormals and self.op in _MUST_KEEP):
            must_flush = is_result and size in self.controls.flush and self.op in _MUST_FLUSH
            found = _zeros(size) | (set() if must_flush and magnitude < form.smallest_normal else found)
        return frozenset(found)

    def _ulps(self, read: Sequence[int]) -> float | None:
        """The error that is allowed an approximation; None where there is no bound."""
        form = FORMATS[self.instruction.size]
        last = form.decode(read[-1])
        if self.op == "fexp2":
            return 3 + 2 * abs(last)
        if self.op == "flog2" and 0.5 <= last <= 2:
            return None
        if self.op in ("fdiv", "frcp") and not 2.0 ** (1 - form.bias) <= abs(last) <= 2.0 ** (form.bias - 1):
            return None
        return _ULPS.get(self.op)

    def _approximated(self, lane: int, read: Sequence[int]) -> Sequence[int | None]:
        size = self.instruction.size
        bits, ulps = computed(self.instruction, lane, read, Context(RELEASE)), self._ulps(read)
        if bits is None or ulps is None or size == 64:
            return [None]
        steps = int(2 * ulps) + 2  # below a power of two, floats lie twice as close
        form = FORMATS[size]
        is_inside = form.smallest_normal + steps < _magnitude(bits, size) < form.largest - steps
        return range(bits - steps, bits + steps + 1) if is_inside else [None]

    def _results(self, lane: int, read: Sequence[int]) -> Sequence[int | None]:
        size = self.instruction.size
        if self.op in _ULPS or self.op == "fexp2":
            return self._approximated(lane, read)
        if self.op not in _CORRECT | _CORRECT_IF_FINITE:
            return [None]
        if self.op == "ldexp" and not -FORMATS[size].bias < _signed(read[1], 32) <= FORMATS[size].bias + 1:
            return [None]
        if size in self.controls.toward_zero | self.controls.to_nearest:
            return [self._rounded(lane, read, TOWARD_ZERO if size in self.controls.toward_zero else NEAREST)]
        return [self._rounded(lane, read, UP), self._rounded_down(lane, read)]

    def _rounded(self, lane: int, read: Sequence[int], rounding: str) -> int | None:
        return computed(self.instruction, lane, read, Context(RELEASE, forced_rounding=rounding))

    def _rounded_down(self, lane: int, read: Sequence[int]) -> int | None:
        """Terms have no sum that rounds down. A fraction is not negative, and any other sum is mirrored."""
        if self.op not in ("fadd", "fsub"):
            return self._rounded(lane, read, TOWARD_ZERO if self.op == "ffract" else DOWN)
        sign = FORMATS[self.instruction.size].sign
        mirrored = self._rounded(lane, [bits if bits == ANY_NAN else bits ^ sign for bits in read], UP)
        return mirrored if mirrored is None or mirrored == ANY_NAN else mirrored ^ sign

    def outcome(self, lane: int, read: Sequence[int]) -> Outcome:
        instruction = self.instruction
        is_open = any(kind.lanes for kind in (*self.opcode.inputs, self.opcode.output))
        if is_open or not instruction.flags & NO_CONTRACT:
            return None
        readings = []
        for bits, operand, kind in zip(read, instruction.operands, self.opcode.inputs, strict=True):
            variants = self._variants(bits, operand.size, False) if kind.is_float else frozenset([bits])
            if variants is None or (bits == ANY_NAN and not kind.is_float):
                return None
            readings.append(variants)
        found: list[Outcome] = []
        for case in product(*readings):
            for result in self._results(lane, case):
                if result is None:
                    return None
                is_float = self.opcode.output.is_float
                found.append(
                    self._variants(result, instruction.size, True) if is_float else frozenset([result])
                )
        return union(found)


def gives_floats(value: Instruction) -> bool:
    """Whether the writer may give it a float type."""
    if value.opcode is None or not value.opcode.moves:
        return value.opcode is not None and value.opcode.output.is_float
    return any(map(gives_floats, value.opcode.arms(value.operands)))


def allowed(program: StagedProgram, environment: Environment) -> list[Outcome]:
    """For each lane of the result."""

    def step(instruction: Instruction, lane: int, read: Sequence[int]) -> Outcome:
        assert instruction.opcode
        if instruction.opcode.float_sizes(instruction.working_size):
            return _FloatStep(instruction, environment).outcome(lane, read)
        return _on_integers(instruction, lane, read)

    def passing(instruction: Instruction, arms: Sequence[Outcome], passed: Outcome) -> Outcome:
        """A select of floats may assume of both arms what any float instruction may."""
        size, every = instruction.size, union(arms)
        if passed is None or instruction in program.outputs or not gives_floats(instruction):
            return passed
        if environment.is_decorated:
            return passed | {ANY_NAN for bits in passed if holds_nan(bits, size)}
        if every is None or any(_magnitude(bits, size) >= FORMATS[size].infinity for bits in every):
            return None
        return passed | _zeros(size) if passed & _zeros(size) else passed

    try:
        return outcomes(program, step, passing)[0]
    except _UndefinedBehaviourError:
        return [None] * program.result.lanes
