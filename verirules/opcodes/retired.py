"""Opcodes that Mesa has since removed or renamed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..terms.floats import feq, flush, fmax, fmin, is_zero, number
from ..terms.graph import Term, all_of, eq, ite, resize, ult
from ..terms.ordering import maximum, minimum
from . import conversion, floating  # noqa: F401
from .bitwise import bit_at
from .comparison import as_boolean
from .context import Context
from .integer import pieces
from .opcode import OPCODES, define, same
from .packing import unpack_halves

Binary = Callable[[Term, Term], Term]

_RENAMED = {
    **{f"fne{size}": f"fneu{size}" for size in ("", 8, 16, 32)},
    **{f"fdot_replicated{lanes}": f"fdot{lanes}_replicated" for lanes in (2, 3, 4, 8, 16)},
    **{f"f{name}_{chip}": f"f{name}_normalized_2_pi" for name in ("sin", "cos") for chip in ("amd", "r600")},
    **{f"{name}_4x8": f"{name}_4x8_vc4" for name in ("usadd", "ussub", "umin", "umax", "umul_unorm")},
    "fclamp_pos_mali": "fclamp_pos",
    "fsat_signed_mali": "fsat_signed",
    "interleave_agx": "interleave",
    "umul_low": "umul_16x16",
}


def _define_for_three(prefix: str, kind: str, least: Binary, greatest: Binary) -> None:
    signature = same(kind, 3)
    define(prefix + "min3", signature, lambda o, a, b, c: least(a, least(b, c)))
    define(prefix + "max3", signature, lambda o, a, b, c: greatest(a, greatest(b, c)))
    define(prefix + "med3", signature, lambda o, a, b, c: greatest(least(greatest(a, b), c), least(a, b)))


def _all_equal(if_so: float, o: Context, a: list[Term], b: list[Term]) -> Term:
    return ite(all_of(map(feq, a, b)), number(if_so, 32), number(1 - if_so, 32))


def _flushed_halves(o: Context, a: Term) -> list[Term]:
    return [o.convert(flush(half), 32) for half in pieces(a, 16)]


def _define_unpacking(suffix: str, unpack: Callable[[Context, Term], list[Term]]) -> None:
    halves = partial(define, signature="uint32 -> float32", hidden_floats=(16,))
    halves(f"unpack_half_2x16_split_x{suffix}", meaning=lambda o, a: unpack(o, a)[0])
    halves(f"unpack_half_2x16_split_y{suffix}", meaning=lambda o, a: unpack(o, a)[1])


def _differences(o: Context, a: Term, b: Term, total: Term) -> Term:
    for x, y in zip(pieces(a, 8), pieces(b, 8), strict=True):
        total += resize(ite(ult(x, y), y - x, x - y), 32)
    return total


def _define_booleans(size: int) -> None:
    result = f" -> bool{size}"
    define(f"i2b{size}", "int" + result, partial(as_boolean, size, lambda a: ~eq(a, 0)), converts=True)
    define(f"f2b{size}", "float" + result, partial(as_boolean, size, lambda a: ~is_zero(a)), converts=True)
    if size > 1:
        define(f"bitnz{size}", "uint, uint32" + result, partial(as_boolean, size, bit_at))
        define(f"bitz{size}", "uint, uint32" + result, partial(as_boolean, size, lambda *x: ~bit_at(*x)))


for _old, _new in _RENAMED.items():
    OPCODES[_old] = replace(OPCODES[_new], name=_old)
OPCODES["u2ump"] = replace(OPCODES["u2u16"], name="u2ump", unnarrowed="u2u32")
for _size in (1, 8, 16, 32):
    _define_booleans(_size)
for _lanes in (2, 3, 4, 5, 8, 16):
    _signature = f"float32[{_lanes}], float32[{_lanes}] -> float32[1]"
    define(f"fall_equal{_lanes}", _signature, partial(_all_equal, 1), commutative=True)
    define(f"fany_nequal{_lanes}", _signature, partial(_all_equal, 0), commutative=True)
_define_for_three("f", "float", fmin, fmax)
_define_for_three("i", "int", partial(minimum, signed=True), partial(maximum, signed=True))
_define_for_three("u", "uint", partial(minimum, signed=False), partial(maximum, signed=False))
_define_unpacking("", unpack_halves)
_define_unpacking("_flush_to_zero", _flushed_halves)
define("unpack_half_2x16_flush_to_zero", "uint32[1] -> float32[2]", _flushed_halves)
define("sad_u8x4", "uint[1], uint[1], uint[1] -> uint[1]", _differences, sizes=(32,))
