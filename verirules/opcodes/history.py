"""Which opcodes and conditions each release has, and with which signature. Names are regular expressions."""

import re
from dataclasses import replace
from functools import cache, partial
from typing import Any

from .opcode import OPCODES, Opcode, parse_signature, same
from .releases import Release, Version

_TESTS = "(f(lt|ge|eq|ne[ou]?|ltu|geu|equ|ord|unord)|i(lt|ge|eq|ne)|u(lt|ge))"
_REDUCTIONS = r"(b\d*(all_[fi]equal|any_[fi]nequal)|fall_equal|fany_nequal|fdot)"
_BYTES = "(usadd|ussub|umin|umax|umul_unorm)_4x8"

# The opcodes that each release added, and those that it removed. Mesa's release notes do not date every
# opcode that came between 25.2 and 26.2; those are listed under 25.2.
_CHANGES: dict[Version, tuple[str, str]] = {
    (20, 1): (r"b2b\d+|f2fmp|umad24|umul24", ""),
    (20, 2): (
        f"{_REDUCTIONS}(8|16)|fdot_replicated(8|16)|fclamp_pos|fsat_signed|i2imp|u2ump|(un)?pack_32_4x8",
        "",
    ),
    (20, 3): (
        r"f2[iu]mp|[iu]2fmp|fdot(2|3|4|8|16)_replicated|fisfinite|fisnormal|fneu\d*",
        r"fdot_replicated\d+|[fiu](min|max|med)3|fne\d*|u2ump",
    ),
    (21, 0): (f"{_REDUCTIONS}5|fdot5_replicated|vec5", ""),
    (21, 1): (r"\w+_r600|(f|i32)csel_g[et]|[iu]find_msb_rev|(un)?pack_double_2x32_dxil", ""),
    (21, 2): (
        rf"cube_face_\w+_amd|(fclamp_pos|fsat_signed)_mali|fsin_agx|\w+24_relaxed|insert_u\d+|sad_u8x4|{_BYTES}_vc4",
        f"cube_face_(coord|index)|fclamp_pos|fsat_signed|{_BYTES}",
    ),
    (21, 3): (r"fdd[xy]_must_abs_mali|fisfinite32|iadd3|pack_32_4x8_split|(s|u|su)dot_\w+", ""),
    (22, 0): ("ffmaz|fmulz", ""),
    (22, 1): ("pack_[su]int_2x16", ""),
    (22, 2): ("f(sin|cos)_amd", "f(sin|cos)_r600"),
    (23, 0): ("", r"i2b\d+"),
    (23, 1): ("extr_agx|f(sin|cos)_mdg|pack_half_2x16_rtz_split", r"f2b\d+"),
    (23, 2): (
        r"b32fcsel_mdg|bitn?z\d*|cube_amd|im(ad|sub)shl_agx|interleave_agx",
        r"cube_face_\w+_amd|cube_r600",
    ),
    (24, 0): (r"(f2|pack_)\w+_v3d|msad_4x8", "sad_u8x4"),
    (24, 1): ("imad|mqsad_4x8|shfr", ""),
    (24, 2): (r"f(equ|geu|ltu|neo|ord|unord)\d*|prmt_nv", r"\w+_flush_to_zero"),
    (24, 3): ("(bounds|fmin|fmax)_agx|fclamp_pos|fsat_signed", r"\w+_mali|fdd[xy]\w*"),
    (25, 0): ("alignbyte_amd|(andg|sh[lr][gm])_ir3|icsel_eqz|[iu]lea_agx|udiv_aligned_4", ""),
    (25, 1): ("ldexp16_pan|lea_nv", ""),
    (25, 2): (
        r"bf2f|f2bf|bfdot\d+|bfdot2_bfadd|bf(mul|fma)\w*|e4m3fn2f|e5m22f|f2e[45]m\w+|byte_perm_amd"
        r"|bitfield_insert_etna|fcopysign_pco|[su]norm2f_16_v3d|u(add|mad)64_32|unpack_half_x_dxil"
        rf"|f2[iu]32_rtne|({_TESTS}|bcsel|\w+_(and|or|xor))_pan",
        "",
    ),
    (25, 3): (r"f2[iu]\d+_sat|interleave|umul_16x16", "interleave_agx|umul_low"),
    (26, 0): ("fcanonicalize|f2f16_r[ud]", ""),
    (26, 1): (
        r"fmul_rtz|f(sin|cos)_normalized_2_pi|\w+dot[24]_fadd",
        r"f(sin|cos)_amd|(fall_equal|fany_nequal)\d+|unpack_half_2x16_split_[xy]",
    ),
    (26, 2): ("fmadz?|ffma_weak", rf"({_TESTS}|b2b)(8|16)|b(8|16)(csel|all_\w+|any_\w+)|bitn?z\d+"),
    (26, 3): (
        "fadd_rtne|ftanh|umad_2x32_64|uadd_with_carry_out|usub_with_borrow_out|fma_rscale_pan|fclamp_nv"
        "|(isub_sat|[iu]mad_32x16|ishl|ishr|ushr)_intel",
        "",
    ),
}

_FOUR_COPIES = {
    name: f"float[{lanes}], float[{lanes}] -> float[4]"
    for lanes in (2, 3, 4, 5, 8, 16)
    for name in (f"fdot{lanes}_replicated", f"fdot_replicated{lanes}")
}
# The signatures that opcodes had before each release. The meaning is the one in the table.
_FORMER: dict[Version, dict[str, str]] = {
    (20, 1): {"imadsh_mix16": same("int32[1]", 3)},
    (20, 3): {"f2fmp": "float -> float16", "i2imp": "int -> int16"},
    (21, 2): {"umul_unorm_4x8": same("int32", 2)},
    (21, 3): {"ifind_msb_rev": "uint -> int32"},
    (22, 1): {
        **_FOUR_COPIES,
        "fdph_replicated": "float[3], float[4] -> float[4]",
        **dict.fromkeys(("slt", "seq", "sne"), same("float32", 2)),
    },
    (22, 2): {
        "fisfinite32": "float -> int32",
        **dict.fromkeys(("fsin_r600", "fcos_r600"), same("float32", 1)),
    },
    (23, 1): {
        "ifind_msb_rev": "int -> int32",
        **dict.fromkeys(("pack_unorm_2x16", "pack_snorm_2x16"), "float32[2] -> uint32[1]"),
    },
    (24, 2): {"umul_unorm_4x8_vc4": same("int32", 2)},
    (25, 2): {
        "bitfield_reverse": same("uint32", 1),
        "bitfield_insert": "uint32, uint32, int32, int32 -> uint32",
        "ubitfield_extract": "uint32, int32, int32 -> uint32",
        "ibitfield_extract": same("int32", 3),
    },
    (26, 0): {
        "fquantize2f16": same("float", 1),
        **dict.fromkeys(("udot_4x8_uadd_sat", "udot_2x16_uadd_sat"), "uint32, uint32, int32 -> int32"),
    },
}
_PIECES = {
    f"{verb}_{kind[0]}{bits}": kind
    for verb, kind in (("extract", "int"), ("extract", "uint"), ("insert", "uint"))
    for bits in (8, 16)
}
# The rule files that use when(...) give an extracted piece a 32-bit index. No release is known for that.
WITH_WHEN = {name: f"{kind}, uint32 -> {kind}" for name, kind in _PIECES.items() if "extract" in name}
# Signatures that only a tree's own declaration brings in.
_LATER = [
    {"interleave": "uint, uint -> uint32"},
    *(
        {name: f"{kind}, {index} -> {kind}" for name, kind in _PIECES.items()}
        for index in ("uint32", "int32")
    ),
]


@cache
def _changes_of(name: str) -> list[tuple[Version, bool]]:
    return [
        (version, present)
        for version, patterns in _CHANGES.items()
        for pattern, present in zip(patterns, (True, False), strict=True)
        if re.fullmatch(pattern, name)
    ]


def why_absent(name: str, release: Release) -> str | None:
    """None if the release has the opcode, or may have it."""
    changes = _changes_of(name) if release.named else []
    if release.devel and any(version == release.version for version, _ in changes):
        return None
    past = [change for change in changes if release.has_reached(change[0])]
    if past:
        return None if past[-1][1] else "it went in {}.{}".format(*past[-1][0])
    return "it came in {}.{}".format(*changes[0][0]) if changes and changes[0][1] else None


def former_signature(name: str, release: Release) -> str | None:
    """The opcode's signature in that release, if it is not the one in the table."""
    return next(
        (old[name] for at, old in _FORMER.items() if name in old and not release.has_reached(at)), None
    )


def _copies(opcode: Opcode, count: int, *arguments: Any) -> list[Any]:
    return [opcode.meaning(*arguments)] * count


@cache
def with_signature(name: str, signature: str) -> Opcode | None:
    """The opcode as it is, or once was, with this signature; None if no meaning is known for that."""
    opcode = OPCODES.get(name)
    if opcode is None or opcode.signature == signature:
        return opcode
    if all(known.get(name) != signature for known in (*_FORMER.values(), *_LATER)):
        return None
    inputs, output = parse_signature(signature)
    former = replace(opcode, inputs=inputs, output=output)
    return replace(former, meaning=partial(_copies, opcode, output.lanes)) if output.lanes > 1 else former
