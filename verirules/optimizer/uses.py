"""Who uses a value, and how."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice

from ..ir.flags import KEEPS_ZERO_SIGN, carried_by
from ..ir.program import BRANCH, CONSTANT, COPIES, Instruction, pick

MAX_USERS = 32  # a condition on every user fails beyond this, which keeps matching linear
_DEPTH = 3


def _uses(value: Instruction) -> Iterator[tuple[Instruction, int]]:
    return (
        (user, at) for user in value.users for at, operand in enumerate(user.operands) if operand is value
    )


def _every_use(value: Instruction, test: Callable[[Instruction, int], bool]) -> bool:
    few = len(value.users) <= MAX_USERS and all(user.opcode for user in value.users)
    return few and all(test(user, index) for user, index in _uses(value))


def only_used_as_float(value: Instruction, any_zero_sign: bool, depth: int = _DEPTH) -> bool:
    def reads_float(user: Instruction, index: int) -> bool:
        assert user.opcode
        if user.op in COPIES or (user.op == "bcsel" and index):
            return depth > 0 and only_used_as_float(user, any_zero_sign, depth - 1)
        sees_sign = user.flags & carried_by(user.opcode) & KEEPS_ZERO_SIGN or user.opcode.sees_zero_sign
        as_number = user.opcode.inputs[index].is_float and index not in user.opcode.sees_nan_sign
        return as_number and not (any_zero_sign and sees_sign)

    return _every_use(value, reads_float)


def only_low_bits_used(value: Instruction, bits: int) -> bool:
    def ignores_the_rest(user: Instruction, index: int) -> bool:
        if user.op == "iand" and (mask := user.operands[1 - index]).op == CONSTANT:
            return not max(pick(mask.value, user.swizzles[1 - index])) >> bits
        return user.op.startswith(("u2u", "i2i")) and user.op != "i2imp" and user.size <= bits

    return _every_use(value, ignores_the_rest)


def only_used_by(op: str, value: Instruction, depth: int = _DEPTH) -> bool:
    def is_that(user: Instruction, index: int) -> bool:
        passes_on = op == "fadd" and user.op in ("fneg", "fabs") and depth > 0
        return user.op == op or (passes_on and only_used_by(op, user, depth - 1))

    return _every_use(value, is_that)


def _is_branch(user: Instruction) -> bool:
    return user.op == BRANCH


def used_by_if(value: Instruction) -> bool:
    return any(map(_is_branch, islice(value.users, MAX_USERS)))


def only_used_by_if(value: Instruction) -> bool:
    return len(value.users) <= MAX_USERS and all(map(_is_branch, value.users))


def lanes_unused(value: Instruction, lanes: Collection[int]) -> bool:
    return _every_use(value, lambda user, at: {*user.swizzles[at]}.isdisjoint(lanes))
