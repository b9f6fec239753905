"""The bits of `Instruction.flags`."""

from functools import cache

from ..opcodes.opcode import CONTRACT, INEXACT, NINF, NNAN, NSZ, Opcode
from ..opcodes.wrapping import NSW, NUW

# Float guarantees. An instruction with none of them allows every licence.
KEEPS_ZERO_SIGN, KEEPS_INF, KEEPS_NAN = 1, 2, 4
NO_CONTRACT, NO_TRANSFORM = 8, 16
KEEPS_SPECIAL_VALUES = KEEPS_ZERO_SIGN | KEEPS_INF | KEEPS_NAN
EXACT = NO_CONTRACT | NO_TRANSFORM
GUARANTEES = KEEPS_SPECIAL_VALUES | EXACT

NO_SIGNED_WRAP, NO_UNSIGNED_WRAP = 32, 64
WRAP_FLAGS = {NSW: NO_SIGNED_WRAP, NUW: NO_UNSIGNED_WRAP}
# The format promises less than the opcode about NaN and the sign of zero, as with GLSL's min().
LOOSE_ON_NAN = 128
PINNED = 256  # a phi that means more than its operands, and so is not replaced by one
PARTIAL = 512  # a shift by the size or more, a division by zero and its overflow have no defined result

# The guarantees that each marker of a search needs to be absent.
EXCLUDED_BY = {
    NSZ: KEEPS_ZERO_SIGN,
    NINF: KEEPS_INF,
    NNAN: KEEPS_NAN,
    INEXACT: EXACT,
    CONTRACT: NO_CONTRACT,
}


@cache
def carried_by(opcode: Opcode) -> int:
    return sum(EXCLUDED_BY[marker] for marker in opcode.carries)
