"""Opcodes that stand for one vendor's instructions."""

from collections.abc import Callable
from functools import partial

from ..terms.floats import fabs, flt, fneg, fscale, is_nan
from ..terms.graph import Term, and_, concat, const, eq, extract, ite, or_, resize, sign_bit, slt, ult, xor
from .bitwise import count_for, rotate_left, shift_right
from .comparison import COMPARISONS, Test, define_select
from .context import Context
from .integer import pieces
from .opcode import OPCODES, SPECIAL_VALUES, define, same
from .packing import join, pack_normalized, unpack_halves

Binary = Callable[[Term, Term], Term]

_SHIFTS: dict[str, Binary] = {
    "lshift": lambda a, n: a << count_for(a, n),
    "rshift": lambda a, n: a >> count_for(a, n),
    "arshift": lambda a, n: shift_right(a, count_for(a, n), signed=True),
    "lrot": rotate_left,
    "rrot": lambda a, n: rotate_left(a, -n),
}
_WORDS = same("uint32", 3)


def _shift_then(shift: str, combine: Binary, o: Context, a: Term, count: Term, b: Term) -> Term:
    return combine(_SHIFTS[shift](a, count), b)


def _shift_as_in_c(o: Context, a: Term, count: Term) -> Term:
    """No mask is applied, so a count that C does not allow leaves the result undefined."""
    o.undefined_if(~ult(resize(count, 64, signed=True), max(a.width, 32)))
    return a << resize(count, a.width)


def _byte_at(high: Term, low: Term, index: Term) -> Term:
    return resize(concat(high, low) >> resize(index, 64) * 8, 8)


def _sign_fill(byte: Term) -> Term:
    return resize(sign_bit(byte), 8, signed=True)


# AMD


def _permute_amd(o: Context, high: Term, low: Term, selectors: Term) -> Term:
    def byte(selector: Term) -> Term:
        sign = _sign_fill(_byte_at(high, low, (selector & 3) * 2 + 1))
        special = ite(ult(selector, 12), sign, ite(eq(selector, 12), const(0, 8), 0xFF))
        return ite(ult(selector, 8), _byte_at(high, low, selector), special)

    return join(map(byte, pieces(selectors, 8)))


define("byte_perm_amd", _WORDS, _permute_amd)
define("alignbyte_amd", _WORDS, lambda o, a, b, n: resize(concat(a, b) >> resize(n & 3, 64) * 8, 32))


# Apple


def _extract_agx(o: Context, low: Term, high: Term, offset: Term, bits: Term) -> Term:
    mask = ite(eq(bits, 0), const(-1, 32), _shift_as_in_c(o, const(1, 32), bits) - 1)
    return resize(concat(high, low) >> resize(offset & 0x7F, 64), 32) & mask


def _extreme_agx(beats: Binary, o: Context, a: Term, b: Term) -> Term:
    """Compares as floats do, but passes the winner on unflushed."""
    return ite(beats(o.flush(a), o.flush(b)) | is_nan(b), a, b)


def _address_agx(signed: bool, o: Context, base: Term, index: Term, count: Term) -> Term:
    return base + _shift_as_in_c(o, resize(index, 64, signed), count)


define("extr_agx", same("uint32", 4), _extract_agx)
define("imadshl_agx", same("int", 4), lambda o, a, b, c, n: a * b + _shift_as_in_c(o, c, n))
define("imsubshl_agx", same("int", 4), lambda o, a, b, c, n: a * b - _shift_as_in_c(o, c, n))
define("ilea_agx", "uint64, int32, uint32 -> uint64", partial(_address_agx, True))
define("ulea_agx", "uint64, uint32, uint32 -> uint64", partial(_address_agx, False))
define("bounds_agx", same("int", 3), lambda o, a, end, limit: ite(~slt(limit, end), a, 0))
for _name, _beats in (("fmin_agx", flt), ("fmax_agx", lambda a, b: flt(b, a))):
    _meaning = partial(_extreme_agx, _beats)
    define(_name, same("uint32", 2), _meaning, commutative=True, carries=SPECIAL_VALUES, hidden_floats=(32,))


# Arm Mali


def _compare_pan(test: Test, o: Context, a: Term, b: Term) -> Term:
    return resize(test(a, b), a.width, signed=True)


for _name, (_kind, _test, _symmetric) in COMPARISONS.items():
    define(
        f"{_name}_pan",
        f"{_kind}, {_kind} -> uint",
        partial(_compare_pan, _test),
        commutative=_symmetric,
        carries=OPCODES[_name].carries,
    )
for _shift in _SHIFTS:
    _kind = "int" if _shift == "arshift" else "uint"
    for _name, _combine in (("and", and_), ("or", or_), ("xor", xor)):
        _meaning = partial(_shift_then, _shift, _combine)
        define(f"{_shift}_{_name}_pan", f"{_kind}, uint8, uint -> {_kind}", _meaning)
define_select("bcsel_pan", same("uint", 3), lambda c: ~eq(c, 0), boolean_operands=(0,))
define(
    "ldexp16_pan", "float16, int16 -> float16", lambda o, a, n: fscale(a, resize(n, 32, True), o.rounding(16))
)


# Broadcom


def _normalized_v3d(signed: bool, o: Context, a: Term) -> Term:
    return resize(pack_normalized(16, signed, o, [a]), 32)


def _fields(widths: tuple[int, ...], o: Context, a: Term, b: Term) -> Term:
    return join(map(resize, [*pieces(a, 16), *pieces(b, 16)], widths))


for _name, _signed in (("f2unorm_16_v3d", False), ("f2snorm_16_v3d", True)):
    define(_name, same("uint32", 1), partial(_normalized_v3d, _signed))
define("pack_4x16_to_4x8_v3d", same("uint32", 2), partial(_fields, (8, 8, 8, 8)))
define("pack_uint_32_to_r10g10b10a2_v3d", same("uint32", 2), partial(_fields, (10, 10, 10, 2)))
define(
    "pack_2x32_to_2x16_v3d",
    "uint32[1], uint32[1] -> uint32[1]",
    lambda o, *lanes: join(resize(lane, 16) for lane in lanes),
)


# Intel


def _shift_intel(shift: str, o: Context, a: Term, count: Term) -> Term:
    wide = resize(a, max(a.width, 32), signed=shift == "arshift")
    return resize(_SHIFTS[shift](wide, count), a.width)


def _subtract_intel(o: Context, a: Term, b: Term) -> Term | list[Term]:
    o.undefined_if(eq(b, 1 << (b.width - 1)))
    return OPCODES["isub_sat"].meaning(o, a, b)


define("ishl_intel", "int, uint16 -> int", partial(_shift_intel, "lshift"))
define("ishr_intel", "int, uint16 -> int", partial(_shift_intel, "arshift"))
define("ushr_intel", "uint, uint16 -> uint", partial(_shift_intel, "rshift"))
define("isub_sat_intel", same("int", 2), _subtract_intel)
define("imad_32x16_intel", "int32, int16, int32 -> int32", lambda o, a, b, c: a * resize(b, 32, True) + c)
define("umad_32x16_intel", "uint32, uint16, uint32 -> uint32", lambda o, a, b, c: a * resize(b, 32) + c)


# NVIDIA


def _permute_nv(o: Context, selectors: Term, low: Term, high: Term) -> Term:
    def byte(selector: Term) -> Term:
        chosen = _byte_at(high, low, extract(selector, 0, 3))
        return ite(sign_bit(selector), _sign_fill(chosen), chosen)

    return join(map(byte, pieces(selectors, 4)[:4]))


define("prmt_nv", _WORDS, _permute_nv)
define("lea_nv", "uint, uint, uint32 -> uint", lambda o, a, b, n: a + _SHIFTS["lshift"](b, n))


# Qualcomm

for _name, _shift, _combine in (
    ("shrm", "rshift", and_),
    ("shlm", "lshift", and_),
    ("shrg", "rshift", or_),
    ("shlg", "lshift", or_),
):
    define(f"{_name}_ir3", "uint, uint32, uint -> uint", partial(_shift_then, _shift, _combine))
define("andg_ir3", same("uint", 3), lambda o, a, b, c: (a & b) | c, commutative=True)


# Imagination, Microsoft and Vivante


def _insert_etna(o: Context, base: Term, insert: Term, field: list[Term]) -> Term | list[Term]:
    return OPCODES["bitfield_insert"].meaning(o, base, insert, *field)


define(
    "fcopysign_pco",
    same("float", 2),
    lambda o, a, b: ite(sign_bit(b), fneg(fabs(a)), fabs(a)),
    sees_zero_sign=True,
    sees_nan_sign=(1,),
)
define("unpack_half_x_dxil", "uint32 -> float32", lambda o, a: unpack_halves(o, a)[0], hidden_floats=(16,))
define("bitfield_insert_etna", "uint, uint, int32[2] -> uint", _insert_etna)
