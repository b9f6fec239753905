"""Packing lanes into a wider integer, unpacking them, and arithmetic on packed bytes."""

from collections.abc import Callable, Iterable
from functools import partial, reduce

from ..terms.floats import fround, number, to_integer
from ..terms.formats import NEAREST, TOWARD_ZERO
from ..terms.graph import Term, concat, ite, or_, resize, udiv, ult
from ..terms.ordering import maximum, minimum
from .context import Context
from .floating import clamp
from .integer import pieces, saturate
from .opcode import EVERY_FLAG, INEXACT, NSZ, define, same


def join(lanes: Iterable[Term]) -> Term:
    """The first lane is the lowest."""
    return reduce(lambda low, high: concat(high, low), lanes)


def pack_normalized(bits: int, signed: bool, o: Context, lanes: list[Term]) -> Term:
    scale = number((1 << (bits - signed)) - 1, 32)
    scaled = [o.multiply(clamp(o.convert(lane, 32), -signed, 1), scale) for lane in lanes]
    return join(resize(to_integer(fround(lane, NEAREST), 32, signed), bits) for lane in scaled)


def _unpack_normalized(bits: int, signed: bool, o: Context, a: Term) -> list[Term]:
    scale = number((1 << (bits - signed)) - 1, 32)
    lanes = [o.divide(o.from_integer(piece, 32, signed), scale) for piece in pieces(a, bits)]
    return [clamp(lane, -1, 1) for lane in lanes] if signed else lanes


def _pack_halves(fixed: str | None, o: Context, *lanes: Term) -> Term:
    return join(o.bits_of(o.convert(lane, 16, fixed)) for lane in lanes)


def unpack_halves(o: Context, a: Term) -> list[Term]:
    halves = pieces(a, 16)
    return [o.convert(o.flush(x) if o.release.unpack_half_obeys_flush else x, 32) for x in halves]


def _pack_bytes(o: Context, lanes: list[Term]) -> Term:
    if o.release.pack_uvec4_masks:
        return join(resize(lane, 8) for lane in lanes)
    return reduce(or_, (lane << 8 * index for index, lane in enumerate(lanes)))


def _per_byte(operation: Callable[[Term, Term], Term]) -> Callable[..., Term]:
    def meaning(o: Context, a: Term, b: Term) -> Term:
        pairs = zip(pieces(a, 8), pieces(b, 8), strict=True)
        return join(resize(operation(resize(x, 16), resize(y, 16)), 8) for x, y in pairs)

    return meaning


def _define_plain(name: str, whole: int, piece: int) -> None:
    vector = f"uint{piece}[{whole // piece}]"
    define(f"pack_{name}", f"{vector} -> uint{whole}[1]", lambda o, lanes: join(lanes))
    define(f"unpack_{name}", f"uint{whole}[1] -> {vector}", lambda o, a: pieces(a, piece))


def _define_split(name: str, whole: int) -> None:
    half = whole // 2
    define(f"pack_{name}_split", f"uint{half}, uint{half} -> uint{whole}", lambda o, *lanes: join(lanes))
    define(f"unpack_{name}_split_x", f"uint{whole} -> uint{half}", lambda o, a: pieces(a, half)[0])
    define(f"unpack_{name}_split_y", f"uint{whole} -> uint{half}", lambda o, a: pieces(a, half)[1])


for _whole, _piece in ((64, 32), (64, 16), (32, 16), (32, 8)):
    _define_plain(f"{_whole}_{_whole // _piece}x{_piece}", _whole, _piece)
_define_plain("double_2x32_dxil", 64, 32)
_define_split("64_2x32", 64)
_define_split("32_2x16", 32)
define("pack_32_4x8_split", "uint8, uint8, uint8, uint8 -> uint32", lambda o, *lanes: join(lanes))
define("pack_uvec2_to_uint", "uint32[2] -> uint32[1]", lambda o, a: join(resize(lane, 16) for lane in a))
define("pack_uvec4_to_uint", "uint32[4] -> uint32[1]", _pack_bytes)
define("pack_uint_2x16", "uint32[2] -> uint32[1]", lambda o, a: join(saturate(x, 16, False) for x in a))
define("pack_sint_2x16", "int32[2] -> int32[1]", lambda o, a: join(saturate(x, 16, True) for x in a))

for _kind, _signed in (("snorm", True), ("unorm", False)):
    for _count, _bits, _source in ((2, 16, "float"), (4, 8, "float32")):
        define(
            f"pack_{_kind}_{_count}x{_bits}",
            f"{_source}[{_count}] -> uint32[1]",
            partial(pack_normalized, _bits, _signed),
            carries=EVERY_FLAG - {NSZ},
            hidden_floats=(32,),
        )
        define(
            f"unpack_{_kind}_{_count}x{_bits}",
            f"uint32[1] -> float32[{_count}]",
            partial(_unpack_normalized, _bits, _signed),
            carries={NSZ, INEXACT},
        )

_define_halves = partial(define, hidden_floats=(16,), sees_zero_sign=True)
_TWO_FLOATS = "float32[1], float32[1] -> uint32[1]"
_define_halves("pack_half_2x16", "float32[2] -> uint32[1]", lambda o, a: _pack_halves(None, o, *a))
_define_halves("pack_half_2x16_split", _TWO_FLOATS, partial(_pack_halves, None))
_define_halves("pack_half_2x16_rtz_split", _TWO_FLOATS, partial(_pack_halves, TOWARD_ZERO))
_define_halves("unpack_half_2x16", "uint32[1] -> float32[2]", unpack_halves)

_BYTES = same("int32", 2)
define("usadd_4x8_vc4", _BYTES, _per_byte(lambda a, b: minimum(a + b, 255, False)), commutative=True)
define("ussub_4x8_vc4", _BYTES, _per_byte(lambda a, b: ite(ult(b, a), a - b, 0)))
define("umin_4x8_vc4", _BYTES, _per_byte(lambda a, b: minimum(a, b, False)), commutative=True)
define("umax_4x8_vc4", _BYTES, _per_byte(lambda a, b: maximum(a, b, False)), commutative=True)
define(
    "umul_unorm_4x8_vc4",
    same("uint32", 2),
    _per_byte(lambda a, b: udiv(a * b, a.like(255))),
    commutative=True,
)
