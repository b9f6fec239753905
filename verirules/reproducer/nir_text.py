"""A program as Mesa 26 prints it."""

from ..ir.formats import read_document
from ..ir.program import FloatControls, Instruction
from ..terms.formats import FORMATS
from .spirv_frame import SLOT_BYTES
from .staging import StagedProgram


def execution_mode(controls: FloatControls) -> list[str]:
    """The enumerators of Mesa's `float_controls_execution_mode`."""
    return [name for name, is_set in _mode_bits(controls) if is_set]


def _mode_bits(controls: FloatControls) -> list[tuple[str, bool]]:
    """From the lowest bit up."""
    sizes_in = {
        "DENORM_PRESERVE": controls.keep_denormals,
        "DENORM_FLUSH_TO_ZERO": controls.flush,
        "ROUNDING_MODE_RTE": controls.to_nearest,
        "ROUNDING_MODE_RTZ": controls.toward_zero,
    }
    return [(f"FLOAT_CONTROLS_{name}_FP{x}", x in sizes) for name, sizes in sizes_in.items() for x in FORMATS]


def _shape(value: Instruction) -> str:
    return f"{value.size}x{value.lanes}" if value.lanes > 1 else str(value.size)


def _frame(program: StagedProgram, controls: FloatControls) -> str:
    """A shader that loads each slot, and stores what it loaded from the last ones."""
    stored = [*(given.load for given in program.inputs), *program.outputs]
    lines = ["32    %0 = load_const (0x00000000)"]
    stores = []
    for index, value in enumerate(stored):
        offset, loaded = 2 * index + 1, 2 * index + 2
        place = f"%0 (0x0), %{offset} ({index * SLOT_BYTES:#x})"
        access = f"access=none, align_mul={value.size // 8}, align_offset=0"
        mask = ("xyzw" if value.lanes <= 4 else "abcdefghijklmnop")[: value.lanes]
        lines.append(f"32    %{offset} = load_const ({index * SLOT_BYTES:#010x})")
        lines.append(f"{_shape(value):<6}%{loaded} = @load_ssbo ({place}) ({access})")
        stores.append(f"           @store_ssbo (%{loaded}, {place}) (wrmask={mask}, {access})")
    bits = sum(is_set << at for at, (_, is_set) in enumerate(_mode_bits(controls)))
    header = [
        "shader: MESA_SHADER_COMPUTE",
        "workgroup_size: 1, 1, 1",
        *([f"float_controls_execution_mode: {bits:#010x}"] if bits else []),
        "max_subgroup_size: 128",
        "min_subgroup_size: 1",
        "decl_function main () (entrypoint)",
    ]
    body = [
        "block b0:  // preds:",
        *lines,
        *stores[len(program.inputs) :],
        "           // succs: b1",
        "block b1:",
    ]
    return "\n".join([*header, "", "impl main {", *(f"    {line}" for line in body), "}", ""])


def as_nir(program: StagedProgram, controls: FloatControls) -> bytes:
    """The program is used up."""
    document = read_document(_frame(program, controls).encode(), "reproducer")
    (function,) = document.shaders[0].functions
    program.insert_into(function)
    return document.write()
