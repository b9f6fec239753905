"""The measured cases that the model does not reproduce, on purpose. docs/semantics.md gives the reasons."""

import math
import re
import struct

# Functions with no exact definition: the tolerance in units of single or half precision.
APPROXIMATE = re.compile(r"f(sin|cos|exp2|log2|pow)(_.*)?")
# Opcodes whose result NIR leaves undefined for some operands, where the evaluator still gives a value.
MAY_BE_POISON = re.compile(
    r"[iu]bitfield_extract|bitfield_insert|(extract|insert)_[iu](8|16)|[iu]m(ul|ad)24_relaxed"
    r"|udiv_aligned_4|udot_2x16_uadd_sat"
)
ROUNDS_TOWARD_ZERO = {"fadd", "fsub", "fmul", "fmulz", "ffma", "ffmaz", "f2f32", "f2f16", "f2fmp"}


def as_float(bits, width):
    return struct.unpack({16: "<e", 32: "<f", 64: "<d"}[width], bits.to_bytes(width // 8, "little"))[0]


def is_denormal(bits, width):
    return 0 < bits % (1 << (width - 1)) < 1 << {16: 10, 32: 23, 64: 52}[width]


def _ldexp_is_normal(size, x, n):
    x, n = as_float(x, size), n - (n >> 31 << 32)
    low, high = (-1021, 1024) if size == 64 else (-125, 128)
    return math.isfinite(x) and (x == 0 or low <= math.frexp(x)[1] + n <= high)


def _far_apart(size, a, b):
    a, b = as_float(a, size), as_float(b, size)
    return abs(math.frexp(a)[1] - math.frexp(b)[1]) > 28


def _is_single(x):
    return not math.isfinite(x) or (abs(x) < 2**127 and struct.unpack("f", struct.pack("f", x))[0] == x)


def _quotient_is_single(a, b):
    a, b = as_float(a, 64), as_float(b, 64)
    return (
        b == 0 or _is_single(a / b) or (2**-100 < abs(a / b) < 2**10 and abs(a / b - round(a / b)) > 2**-10)
    )


def _half_rounds_wrongly(x):
    return not 2**-14 <= abs(as_float(x, 64)) < 2**100


# Each takes the size, the mode, the first lane of each operand and the measured result.
EVALUATOR_BUGS = {
    r"uadd_sat|iadd_sat|isub_sat|uadd_carry": lambda size, mode, x, r: size < 32,
    r"udot_(4x8|2x16)_uadd_sat": lambda size, mode, x, r: x[2] >> 31,
    r"unpack_[su]norm_2x16": lambda size, mode, x, r: x[0] >> 16,
    r"ldexp": lambda size, mode, x, r: not _ldexp_is_normal(size, *x),
    r"f2f16(_rtne)?": lambda size, mode, x, r: size == 64 and _half_rounds_wrongly(x[0]),
    r"ldexp16_pan": lambda size, mode, x, r: (
        not _ldexp_is_normal(16, x[0], x[1] - (x[1] >> 15 << 16) & 0xFFFFFFFF)
    ),
    r"fadd|fsub": lambda size, mode, x, r: (size, mode) == (32, "rtz") and _far_apart(size, *x),
    r"ffmaz?": lambda size, mode, x, r: mode == "rtz" and r == [1 << (size - 1)],
    r"ffma": lambda size, mode, x, r: size == 16,  # rounds twice; tests/test_rounding.py covers it
    r"fmod|frem": lambda size, mode, x, r: size == 64 and not _quotient_is_single(*x),
    r"fisnormal": lambda size, mode, x, r: size == 16 and is_denormal(x[0], 16),
    r"ufind_msb_rev": lambda size, mode, x, r: size != 32,
    r"imadsh_mix16": lambda size, mode, x, r: x[0] & 0xFFFF and x[1] >> 16,
    r"ishl|ushr|urol|uror|sh[lr][gm]_ir3": lambda size, mode, x, r: size == 1,
    # Single precision and range at 64 bits, or an argument that is scaled and then rounded to single.
    r"fexp2|flog2": lambda size, mode, x, r: (
        size == 64 and not (_is_single(y := as_float(x[0], 64)) and abs(y) < 100)
    ),
    r"f(sin|cos)_\w+": lambda size, mode, x, r: not 2**-100 < abs(as_float(x[0], size)) < 2,
}


def is_excused(opcode, size, mode, operands, result):
    if mode == "ftz":  # the measured release flushed results only
        kinds = zip(opcode.inputs, operands, strict=True)
        if any(kind.is_float and is_denormal(x, kind.size or size) for kind, lanes in kinds for x in lanes):
            return True
    first_lanes = [lanes[0] for lanes in operands]
    return any(
        re.fullmatch(names, opcode.name) and applies(size, mode, first_lanes, result)
        for names, applies in EVALUATOR_BUGS.items()
    )
