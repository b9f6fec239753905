"""Logic, shifts, bit counts and bit fields."""

from functools import partial, reduce

from ..terms.counting import highest_bit, lowest_bit, popcount, reverse
from ..terms.graph import Term, ashr, concat, const, eq, extract, ite, resize, sign_bit, ult
from .context import Context
from .opcode import define, same


def count_for(a: Term, count: Term) -> Term:
    """A shift count, taken modulo the width of `a`."""
    return resize(extract(count, 0, a.width.bit_length() - 1), a.width) if a.width > 1 else const(0, 1)


def shift_right(a: Term, count: Term, signed: bool) -> Term:
    return ashr(a, count) if signed else a >> count


def rotate_left(a: Term, count: Term) -> Term:
    return (a << count_for(a, count)) | (a >> count_for(a, -count))


def select_bits(mask: Term, ones: Term, zeros: Term) -> Term:
    return (mask & ones) | (~mask & zeros)


def _ones(count: Term) -> Term:
    return ~(count.like(-1) << count)


def _field(a: Term, offset: Term, bits: Term, signed: bool) -> Term:
    """`bits` bits from `offset`, extended. A field that runs past the top ends there."""
    shifted = shift_right(a, offset, signed)
    if not signed:
        return shifted & _ones(bits)
    spare = a.width - bits
    return ite(~eq(bits, 0), ashr(shifted << spare, spare), 0)


def _checked_field(o: Context, width: int, offset: Term, bits: Term) -> tuple[Term, Term]:
    inside = ult(offset, width + 1) & ult(bits, width + 1) & ult(offset + bits, width + 1)
    o.undefined_if(~eq(bits, 0) & ~inside)
    return resize(offset, width), resize(bits, width)


def _insert_field(o: Context, base: Term, insert: Term, offset: Term, bits: Term) -> Term:
    offset, bits = _checked_field(o, base.width, offset, bits)
    return select_bits(_ones(bits) << offset, insert << offset, base)


def _piece_offset(o: Context, piece: int, a: Term, index: Term) -> Term:
    count = max(a.width // piece, 1)
    o.undefined_if(~ult(index, count))
    if count == 1:
        return a.like(0)
    return resize(extract(index, 0, count.bit_length() - 1), a.width) * piece


def _extract_piece(piece: int, signed: bool, o: Context, a: Term, index: Term) -> Term:
    return resize(resize(a >> _piece_offset(o, piece, a, index), min(piece, a.width)), a.width, signed)


def _insert_piece(piece: int, o: Context, a: Term, index: Term) -> Term:
    return (a & ((1 << piece) - 1)) << _piece_offset(o, piece, a, index)


def _without_sign(a: Term) -> Term:
    return ite(sign_bit(a), ~a, a)


def _from_top(a: Term) -> Term:
    return ite(~eq(a, 0), (a.width - 1) - highest_bit(a, 32), -1)


def _interleave(o: Context, a: Term, b: Term) -> Term:
    return reduce(concat, (extract(resize(x, 16), bit, 1) for bit in range(15, -1, -1) for x in (b, a)))


def bit_at(a: Term, index: Term) -> Term:
    return extract(a >> count_for(a, index), 0, 1)


define("inot", same("int", 1), lambda o, a: ~a, logic=True)
define("iand", same("uint", 2), lambda o, a, b: a & b, commutative=True, logic=True)
define("ior", same("uint", 2), lambda o, a, b: a | b, commutative=True, logic=True)
define("ixor", same("uint", 2), lambda o, a, b: a ^ b, commutative=True, logic=True)
define("bitfield_select", same("uint", 3), lambda o, mask, a, b: select_bits(mask, a, b), logic=True)

SHIFTS = frozenset({"ishl", "ishr", "ushr"})
define("ishl", "int, uint32 -> int", lambda o, a, n: a << count_for(a, n))
define("ishr", "int, uint32 -> int", lambda o, a, n: ashr(a, count_for(a, n)))
define("ushr", "uint, uint32 -> uint", lambda o, a, n: a >> count_for(a, n))
define("urol", "uint, uint32 -> uint", lambda o, a, n: rotate_left(a, n))
define("uror", "uint, uint32 -> uint", lambda o, a, n: rotate_left(a, -n))
define("shfr", same("uint32", 3), lambda o, a, b, n: resize(concat(a, b) >> resize(count_for(a, n), 64), 32))
define("bitnz", "uint, uint32 -> bool1", lambda o, a, n: bit_at(a, n))
define("bitz", "uint, uint32 -> bool1", lambda o, a, n: ~bit_at(a, n))

define("bitfield_reverse", same("uint", 1), lambda o, a: reverse(a))
define("interleave", "uint16, uint16 -> uint32", _interleave)
define("bit_count", "uint -> uint32", lambda o, a: resize(popcount(a), 32))
define("find_lsb", "int -> int32", lambda o, a: lowest_bit(a, 32))
define("ufind_msb", "uint -> int32", lambda o, a: highest_bit(a, 32), sizes=(32, 64))
define("ufind_msb_rev", "uint -> int32", lambda o, a: _from_top(a), sizes=(32, 64))
define("ifind_msb", same("int32", 1), lambda o, a: highest_bit(_without_sign(a), 32))
define("ifind_msb_rev", same("int32", 1), lambda o, a: _from_top(_without_sign(a)))
define("uclz", same("uint32", 1), lambda o, a: 31 - highest_bit(a, 32))

define("bfm", "int32, int32 -> uint32", lambda o, bits, at: _ones(count_for(bits, bits)) << count_for(at, at))
define(
    "bfi",
    same("uint32", 3),
    lambda o, mask, insert, base: select_bits(mask, insert << count_for(mask, lowest_bit(mask, 32)), base),
)
define("bitfield_insert", "uint, uint, int32, int32 -> uint", _insert_field)


def _define_for(prefix: str, kind: str, signed: bool) -> None:
    define(
        prefix + "bfe",
        f"{kind}32, uint32, uint32 -> {kind}32",
        lambda o, a, offset, bits: _field(a, count_for(a, offset), count_for(a, bits), signed),
    )
    define(
        prefix + "bitfield_extract",
        f"{kind}, int32, int32 -> {kind}",
        lambda o, a, offset, bits: _field(a, *_checked_field(o, a.width, offset, bits), signed),
    )
    for piece in (8, 16):
        define(f"extract_{prefix}{piece}", same(kind, 2), partial(_extract_piece, piece, signed))


_define_for("i", "int", signed=True)
_define_for("u", "uint", signed=False)
define("insert_u8", same("uint", 2), partial(_insert_piece, 8))
define("insert_u16", same("uint", 2), partial(_insert_piece, 16))
