"""What NIR's intrinsics depend on, by Mesa's nir_intrinsics.py. One that is not here is an effect."""

import re
from functools import lru_cache
from typing import NamedTuple

from ..behaviour import Kind

_IMAGE = "(?:image|image_deref|image_heap|bindless_image)"
# Any value at all can come from these.
_INPUTS = re.compile(
    r"load_(?:push_constant|ubo|ubo_vec4|uniform|kernel_input|global_constant(?:_offset|_bounded)?|smem_amd"
    r"|(?:per_vertex_|per_primitive_|interpolated_)?input|input_vertex|push_data_intel|inline_data_intel"
    r"|(?:ubo|global_constant)_uniform_block_intel)"
)
_PURE = re.compile(
    r"load_(?:param|constant|preamble|vulkan_descriptor|heap_descriptor|ssbo_address|(?:scalar|vector)_arg_amd"
    r"|frag_coord(?:_xy|_z|_w|_w_rcp)?|(?:pixel|point|line)_coord|front_face(?:_fsign)?|frag_shading_rate"
    r"|(?:vertex|instance|draw|sample|primitive|invocation|layer|subgroup)_id|vertex_id_zero_base|view_index"
    r"|first_vertex|is_indexed_draw|base_(?:vertex|instance)|sample_(?:pos(?:_or_center|_from_id)?|mask_in)"
    r"|tess_(?:coord(?:_xy)?|level_(?:outer|inner)(?:_default)?)|patch_vertices_in|user_clip_plane"
    r"|(?:base_)?(?:workgroup|global_invocation)_id|(?:workgroup|(?:local|global)_invocation)_index"
    r"|local_invocation_id|num_(?:workgroups|subgroups|vertices)|(?:workgroup|subgroup|global)_size|work_dim"
    r"|subgroup_(?:invocation|(?:eq|ge|gt|le|lt)_mask)|(?:scratch|constant|shared|global)_base_ptr"
    r"|barycentric_(?:coord_)?(?:pixel|centroid|sample|model|at_sample)|viewport_(?:[xyz]_)?(?:scale|offset)"
    r"|blend_const_color_\w+|ray_launch_(?:id|size)|const_buf_base_addr_lvp|reloc_const_intel"
    r"|simd_width_intel|ring_\w+_amd)"
    r"|vulkan_resource_(?:re)?index|get_[su]s?bo_size|deref_buffer_array_length|(?:deref|addr)_mode_is"
    r"|convert_alu_types|interp_deref_at_(?:centroid|sample|vertex)|is_sparse_texels_resident|resource_intel"
    r"|sparse_residency_code_and|inverse_ballot|ballot_(?:bitfield_extract|bit_count_\w+|find_[lm]sb)"
    rf"|mbcnt_amd|{_IMAGE}_(?:size|levels|samples|format|order|descriptor_amd)"
)
_READS = re.compile(
    r"load_(?:deref|reg|reg_indirect|ssbo|shared|shared2_amd|scratch|task_payload|helper_invocation"
    r"|global(?:_bounded|_2x32|_offset|_amd)?|(?:per_vertex_|per_view_|per_primitive_)?output"
    rf"|(?:typed_)?buffer_amd)|is_helper_invocation|{_IMAGE}_(?:sparse_)?load"
)
_CONVERGENT = re.compile(
    r"dd[xy](?:_fine|_coarse)?|quad_(?:broadcast|swap_\w+|vote_\w+|swizzle_amd)|ballot(?:_relaxed)?|elect"
    r"|read_(?:first_)?invocation|(?:first|last)_invocation|vote_(?:any|all|[fi]eq)|rotate|reduce|as_uniform"
    r"|shuffle(?:_xor|_up|_down)?|(?:in|ex)clusive_scan|masked_swizzle_amd|lane_permute_16_amd"
    r"|dpp16_shift_amd|write_invocation_amd|load_barycentric_(?:coord_)?at_offset|interp_deref_at_offset"
)

# Range analysis bounds these by the hardware, the pipeline, or their operands in other invocations.
BOUNDED = re.compile(
    r"load_(?:\w*subgroup\w*|sample_(?:id|mask_in)|invocation_id|view_index|\w+_arg_amd|simd_width_intel)"
    rf"|load_typed_buffer_amd|mbcnt_amd|{_IMAGE}_samples|{_CONVERGENT.pattern}"
)
DISCARDS = re.compile(r"(terminate|demote|discard)(_if)?")

NO_MEMORY = "no memory"  # no store changes what is read from here
_SPACES = {
    "buffer": re.compile(
        rf"(?:load|store)_(?:ssbo|global)|(?:ssbo|global)_atomic(?:_swap)?|{_IMAGE}_(?:load|store|atomic(?:_swap)?)"
    ),
    "shared": re.compile(r"(?:load|store)_shared|shared_atomic(?:_swap)?"),
    "private": re.compile(r"(?:load|store)_scratch"),
    "output": re.compile(r"(?:load|store)_(?:per_vertex_|per_view_|per_primitive_)?output"),
    "registers": re.compile(r"(?:load|store)_reg(?:_indirect)?"),
}
SPACE_OF_MODE = {
    "ssbo": "buffer",
    "global": "buffer",
    "shared": "shared",
    "function_temp": "private",
    "shader_temp": "private",
    "shader_out": "output",
}
INPUT_MODES = frozenset({"shader_in", "uniform", "ubo", "push_const"})

# These promise something about an access, and change no value.
_ALIGNMENT = frozenset({"align_mul", "align_offset"})
_RANGE = frozenset({"range", "range_base"})  # but on an image or an atomic counter, this says which it is
ACCESS_HINTS = frozenset(
    [
        "none",
        "restrict",
        "readonly",
        "writeonly",
        "reorderable",
        "speculatable",
        "non-temporal",
        "in-bounds",
        "keep-scalar",
    ]
)

PLAIN_STORES = re.compile(r"store_(?:deref|ssbo|global|shared|scratch|task_payload|(?:per_vertex_)?output)")
# Accesses whose lanes lie side by side at the byte offset in the last operand, or in consecutive components.
BY_OFFSET = re.compile(
    r"load_(?:push_constant|ubo|constant|global_constant|kernel_input)"
    r"|(?:load|store)_(?:ssbo|global|shared|scratch|task_payload)"
)
BY_COMPONENT = re.compile(r"load_(?:per_vertex_|interpolated_)?input|(?:load|store)_(?:per_vertex_)?output")


class Intrinsic(NamedTuple):
    kind: Kind
    space: str | None
    is_input: bool


@lru_cache(maxsize=1024)
def hints_of(name: str) -> frozenset[str]:
    has_range = BY_OFFSET.fullmatch(name) or BY_COMPONENT.fullmatch(name) or name == "load_uniform"
    return _ALIGNMENT | _RANGE if has_range else _ALIGNMENT


@lru_cache(maxsize=1024)
def intrinsic_named(name: str) -> Intrinsic:
    space = next((space for space, names in _SPACES.items() if names.fullmatch(name)), None)
    if _INPUTS.fullmatch(name):
        return Intrinsic(Kind.PURE, None, True)
    if _PURE.fullmatch(name):
        return Intrinsic(Kind.PURE, None, False)
    if _READS.fullmatch(name):
        return Intrinsic(Kind.READ, space, space == "buffer")
    if _CONVERGENT.fullmatch(name):
        return Intrinsic(Kind.CONVERGENT, NO_MEMORY, False)
    return Intrinsic(Kind.EFFECT, space, False)
