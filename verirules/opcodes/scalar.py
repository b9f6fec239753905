"""AMD's scalar ALU instructions, under ACO's names and with the meanings in AMD's ISA manuals.

An instruction that writes both a register and SCC is two opcodes, as `s_and_b64` and `s_and_b64_scc`. SCC is
a 32-bit 0 or 1, since ACO also keeps it in ordinary registers. As an operand, any value but zero sets it.
"""

from collections.abc import Callable
from functools import partial

from ..terms.graph import Term, and_, eq, extract, ite, or_, resize, sign_bit, slt, ult, xor
from .bitwise import count_for, shift_right
from .context import Context
from .opcode import define

Meaning = Callable[..., Term]

SCALAR: set[str] = set()
SCC_OF: dict[str, str] = {}  # for an instruction with two results, the opcode of the second
RESULT_OF: dict[str, str] = {}  # the other way round
SETS_SCC: set[str] = set()  # the opcodes whose value is SCC
READS_SCC: set[str] = set()  # their last operand is SCC


def _call(meaning: Meaning, o: Context, *operands: Term) -> Term:
    return meaning(*operands)


def _define(
    name: str, sizes: tuple[int, ...], size: int, meaning: Meaning, commutative: bool = False
) -> None:
    signature = f"{', '.join(f'uint{bits}' for bits in sizes)} -> uint{size}"
    define(name, signature, partial(_call, meaning), commutative=commutative)
    SCALAR.add(name)


def _define_test(name: str, sizes: tuple[int, ...], test: Meaning, commutative: bool = False) -> None:
    _define(name, sizes, 32, lambda *operands: resize(test(*operands), 32), commutative)
    SETS_SCC.add(name)


def _define_pair(
    name: str, sizes: tuple[int, ...], meaning: Meaning, scc: Meaning | None = None, commutative: bool = False
) -> None:
    """Unless `scc` says otherwise, SCC tells whether the result is nonzero."""
    second = SCC_OF[name] = f"{name}_scc"
    RESULT_OF[second] = name
    _define(name, sizes, sizes[0], meaning, commutative)
    _define_test(second, sizes, scc or (lambda *operands: ~eq(meaning(*operands), 0)), commutative)


def _absolute_difference(a: Term, b: Term) -> Term:
    """The subtraction wraps first, so this is not the distance between far-apart numbers."""
    return ite(sign_bit(a - b), b - a, a - b)


def _bit(scc: Term, width: int) -> Term:
    return resize(~eq(scc, 0), width)


def _carries(a: Term, b: Term, carry: Term) -> Term:
    return extract(resize(a, 64) + resize(b, 64) + _bit(carry, 64), 32, 1)


def _borrows(a: Term, b: Term, borrow: Term) -> Term:
    return ult(resize(a, 64), resize(b, 64) + _bit(borrow, 64))


_SYMMETRIC: dict[str, Meaning] = {
    "and": and_,
    "or": or_,
    "xor": xor,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}
_SHIFTS: dict[str, Meaning] = {
    "lshl_b": lambda a, n: a << count_for(a, n),
    "lshr_b": lambda a, n: a >> count_for(a, n),
    "ashr_i": lambda a, n: shift_right(a, count_for(a, n), signed=True),
}
for _size in (32, 64):
    for _name, _meaning in _SYMMETRIC.items():
        _define_pair(f"s_{_name}_b{_size}", (_size, _size), _meaning, commutative=True)
    for _name, _meaning in _SHIFTS.items():
        _define_pair(f"s_{_name}{_size}", (_size, 32), _meaning)
    _define_pair(f"s_andn2_b{_size}", (_size, _size), lambda a, b: a & ~b)
    _define_pair(f"s_orn2_b{_size}", (_size, _size), lambda a, b: a | ~b)
    _define_pair(f"s_not_b{_size}", (_size,), lambda a: ~a)
    _define(f"s_mov_b{_size}", (_size,), _size, lambda a: a)
    _define(f"s_cselect_b{_size}", (_size, _size, 32), _size, lambda a, b, scc: ite(eq(scc, 0), b, a))

_WORDS = (32, 32)
_define("s_mul_i32", _WORDS, 32, lambda a, b: a * b, commutative=True)
_define_pair("s_absdiff_i32", _WORDS, _absolute_difference, commutative=True)
_define_pair("s_add_u32", _WORDS, lambda a, b: a + b, lambda a, b: ult(a + b, a), commutative=True)
_define_pair("s_sub_u32", _WORDS, lambda a, b: a - b, ult)
_define_pair(
    "s_add_i32", _WORDS, lambda a, b: a + b, lambda a, b: sign_bit(~(a ^ b) & (a ^ (a + b))), commutative=True
)
_define_pair("s_sub_i32", _WORDS, lambda a, b: a - b, lambda a, b: sign_bit((a ^ b) & (a ^ (a - b))))
_define_pair("s_addc_u32", (*_WORDS, 32), lambda a, b, c: a + b + _bit(c, 32), _carries, commutative=True)
_define_pair("s_subb_u32", (*_WORDS, 32), lambda a, b, c: a - b - _bit(c, 32), _borrows)
READS_SCC.update(("s_cselect_b32", "s_cselect_b64", "s_addc_u32", "s_subb_u32"))
READS_SCC.update(("s_addc_u32_scc", "s_subb_u32_scc"))

for _kind, _size in (("i32", 32), ("u32", 32), ("u64", 64)):
    _define_test(f"s_cmp_eq_{_kind}", (_size, _size), eq, commutative=True)
    _define_test(f"s_cmp_lg_{_kind}", (_size, _size), lambda a, b: ~eq(a, b), commutative=True)

_ORDERS: dict[str, Meaning] = {
    "lt": lambda less, a, b: less(a, b),
    "gt": lambda less, a, b: less(b, a),
    "le": lambda less, a, b: ~less(b, a),
    "ge": lambda less, a, b: ~less(a, b),
}
for _name, _meaning in _ORDERS.items():
    _define_test(f"s_cmp_{_name}_i32", _WORDS, partial(_meaning, slt))
    _define_test(f"s_cmp_{_name}_u32", _WORDS, partial(_meaning, ult))
