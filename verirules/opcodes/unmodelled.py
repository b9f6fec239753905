"""Opcodes that Mesa has, or had, and that have no model. Outside a tree, their rules are unsupported."""

import re

_NAMES = """
b32fcsel_mdg bfdot2 bfdot3 bfdot4 bfdot5 bfdot8 bfdot16 cube_amd cube_face_coord cube_face_coord_amd
cube_face_index cube_face_index_amd cube_r600 fclamp_nv fddx fddx_coarse fddx_fine fddx_must_abs_mali fddy
fddy_coarse fddy_fine fddy_must_abs_mali fma_rscale_pan ftanh pack_2x16_to_snorm_2x8_v3d
pack_2x16_to_unorm_10_2_v3d pack_2x16_to_unorm_2x10_v3d pack_2x16_to_unorm_2x8_v3d pack_32_to_r11g11b10_v3d
snorm2f_16_v3d unorm2f_16_v3d
"""
UNMODELLED = frozenset(_NAMES.split())

# Their C is no meaning: a constant's derivative is zero, and the last two mistake values for bits.
FOLDED_WRONGLY = re.compile(r"fdd[xy](_\w+)?|fnoise\d_\d|b32fcsel_mdg|bfdot\d+")
