"""When an integer operation overflows. Under a no-wrap flag, that is poison."""

from collections.abc import Callable, Sequence
from functools import partial

from ..terms.graph import FALSE, Term, const, eq, resize
from .scalar import RESULT_OF

NSW, NUW = "no_signed_wrap", "no_unsigned_wrap"

Widen = Callable[[Term], Term]


def _shifted(wide: Widen, a: Term, count: Term) -> Term:
    return wide(a) << resize(count & const(a.width - 1, count.width), 2 * a.width)


# Each operation at twice its width, where it cannot overflow.
_IN_FULL: dict[str, Callable[..., Term]] = {
    **dict.fromkeys(("iadd", "s_add_u32", "s_add_i32"), lambda wide, a, b: wide(a) + wide(b)),
    **dict.fromkeys(("isub", "s_sub_u32", "s_sub_i32"), lambda wide, a, b: wide(a) - wide(b)),
    **dict.fromkeys(("imul", "amul", "s_mul_i32"), lambda wide, a, b: wide(a) * wide(b)),
    **dict.fromkeys(("ishl", "s_lshl_b32", "s_lshl_b64"), _shifted),
    "s_addc_u32": lambda wide, a, b, carry: wide(a) + wide(b) + resize(~eq(carry, 0), 64),
    "s_subb_u32": lambda wide, a, b, borrow: wide(a) - wide(b) - resize(~eq(borrow, 0), 64),
    "ineg": lambda wide, a: -wide(a),
}


def can_wrap(opcode: str) -> bool:
    """An SCC result has the flags of the instruction that it belongs to."""
    return RESULT_OF.get(opcode, opcode) in _IN_FULL


def wraps(opcode: str, flag: str, operands: Sequence[Term]) -> Term:
    """`flag` is NSW or NUW."""
    if not can_wrap(opcode):
        return FALSE
    operation, width = _IN_FULL[RESULT_OF.get(opcode, opcode)], operands[0].width
    wide = partial(resize, width=2 * width, signed=flag == NSW)
    in_full = operation(wide, *operands)
    return ~eq(in_full, wide(resize(in_full, width)))
