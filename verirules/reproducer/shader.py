"""A failure as a compute shader, with the float modes under which Vulkan forbids the rule's result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from ..ir.flags import KEEPS_SPECIAL_VALUES, carried_by
from ..ir.program import FloatControls, Instruction, pick
from ..ir.spirv.target import has_shader_form
from ..terms.formats import FORMATS
from .latitude import Environment, allowed
from .outcomes import ANY_NAN, Outcome, admits
from .spirv_frame import SLOT_BYTES, Needs, as_spirv, casts_floats, float_sizes_of, needs_of
from .staging import StagedProgram, operation, splat

_EXTRACTS = {"extract_u8": 8, "extract_i8": 8, "extract_u16": 16, "extract_i16": 16}


class InexpressibleError(Exception):
    """SPIR-V cannot say what the search says."""


@dataclass(frozen=True)
class ComputeShader:
    """One invocation, with one storage buffer at set 0, binding 0."""

    code: bytes
    needs: Needs
    given: bytes  # what the buffer holds before
    expected: bytes  # and after, by NIR's meanings
    result_offset: int
    result_size: int
    right: list[int]  # each lane of the result, with ANY_NAN for a NaN that is computed
    allowed: list[Outcome]  # by Vulkan, for each lane of the result
    is_decisive: bool  # Vulkan forbids what the rule gives

    def result_in(self, buffer: bytes) -> list[int]:
        width = self.result_size // 8
        starts = range(self.result_offset, self.result_offset + width * len(self.allowed), width)
        return [int.from_bytes(buffer[start : start + width], "little") for start in starts]

    def allows(self, result: Sequence[int]) -> bool:
        return all(admits(x, bits, self.result_size) for x, bits in zip(self.allowed, result, strict=True))


def _become(value: Instruction, other: Instruction) -> None:
    value.op, value.opcode = other.op, other.opcode
    value.operands, value.swizzles = other.operands, other.swizzles


def _spell_extract(value: Instruction) -> None:
    """As the shifts and masks from which Mesa makes it."""
    width, indices = _EXTRACTS[value.op], {*pick(value.operands[1].value or (-1,) * 16, value.swizzles[1])}
    offset = width * min(indices)
    if len(indices) > 1 or offset < 0 or value.size == width:
        return
    source = Instruction("mov", value.size, value.lanes, value.operands[:1], value.swizzles[:1])
    if value.op.startswith("extract_u"):
        shifted = operation("ushr", source, splat(offset, value, 32)) if offset else source
        _become(value, operation("iand", shifted, splat((1 << width) - 1, value)))
    else:
        above = value.size - width - offset
        shifted = operation("ishl", source, splat(above, value, 32)) if above else source
        _become(value, operation("ishr", shifted, splat(value.size - width, value, 32)))


def _has_wide_boolean(value: Instruction) -> bool:
    kinds = (value.opcode.output, *value.opcode.inputs) if value.opcode else ()
    typed = zip(kinds, (value, *value.operands), strict=False)
    return any(kind.base == "bool" and x.size > 1 for kind, x in typed)


def _environments(program: StagedProgram, mode: FloatControls) -> list[Environment]:
    """Those in which the rule's flags can be given up, the ones that fewer devices lack first."""
    floats, found = float_sizes_of(program), []
    waives = any(x.opcode and carried_by(x.opcode) & KEEPS_SPECIAL_VALUES & ~x.flags for x in program.body())
    for keeps, special, rounds in product((False, True), ("free", "preserved", "decorated"), (False, True)):
        controls = replace(
            mode,
            keep_denormals=floats - mode.flush if keeps else mode.keep_denormals,
            to_nearest=floats - mode.toward_zero if rounds else mode.to_nearest,
        )
        if special != "preserved" or not (waives or casts_floats(program)):
            found.append(Environment(controls, special == "preserved", special == "decorated"))
    return found


def _forbids(outcomes: Sequence[Outcome], wrong: Sequence[int | None], size: int) -> bool:
    def forbidden(outcome: Outcome, bits: int | None) -> bool:
        if bits is None:
            return outcome is not None
        return not admits(outcome, FORMATS[size].nan if bits == ANY_NAN else bits, size)

    return any(map(forbidden, outcomes, wrong))


def _slots(values: Sequence[tuple[int, Sequence[int]]]) -> Iterator[bytes]:
    for size, lanes in values:
        yield b"".join(bits.to_bytes(size // 8, "little") for bits in lanes).ljust(SLOT_BYTES, b"\0")


def compute_shader(
    program: StagedProgram,
    mode: FloatControls,
    is_enabled: Callable[[FloatControls], bool],
    right: Sequence[Sequence[int | None]],
    wrong: Sequence[int | None],
) -> ComputeShader:
    """`right` has the lanes of each output, `wrong` those of the rule's result. The program is used up."""
    for value in program.body():
        if value.op in _EXTRACTS:
            _spell_extract(value)
    for value in program.body():
        if _has_wide_boolean(value):
            raise InexpressibleError(f"{value.op} has a boolean of more than one bit, which SPIR-V lacks")
        if value.opcode and not has_shader_form(value):
            shape = f"{value.working_size} bits" + (f" and {value.lanes} lanes" if value.lanes > 4 else "")
            raise InexpressibleError(f"SPIR-V has no form of {value.op} at {shape} that verirules can write")
    if any(given.load.lanes > 4 for given in program.inputs):
        raise InexpressibleError("a vector of SPIR-V has at most 4 lanes")
    size = program.result.size
    first, *stricter = _environments(program, mode)
    judged = [(x, allowed(program, x)) for x in (first, *(x for x in stricter if is_enabled(x.controls)))]
    environment, outcomes = next((x for x in judged if _forbids(x[1], wrong, size)), judged[0])
    inputs = [(given.load.size, given.bits) for given in program.inputs]
    outputs = [
        (x.size, [FORMATS[x.size].nan if bits == ANY_NAN else bits or 0 for bits in lanes])
        for x, lanes in zip(program.outputs, right, strict=True)
    ]
    # A store that never happens must not look right.
    unwritten = [(width, [(bits ^ 0x5555555555555555) % (1 << width) for bits in x]) for width, x in outputs]
    needs = needs_of(program, environment)
    return ComputeShader(
        code=as_spirv(program, needs),
        needs=needs,
        given=b"".join(_slots([*inputs, *unwritten])),
        expected=b"".join(_slots([*inputs, *outputs])),
        result_offset=SLOT_BYTES * len(inputs),
        result_size=size,
        right=[bits or 0 for bits in right[0]],
        allowed=outcomes,
        is_decisive=_forbids(outcomes, wrong, size),
    )
