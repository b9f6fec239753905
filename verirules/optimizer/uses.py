"""Conditions on a matched instruction: who uses it, and how."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from ..ir.flags import KEEPS_ZERO_SIGN, NO_SIGNED_WRAP, NO_UNSIGNED_WRAP, carried_by
from ..ir.program import BRANCH, CONSTANT, COPIES, Instruction, pick
from ..rules.conditions import FLOAT_USES, LOW_BIT_USES
from .lane_masks import is_mask_unused, is_read_as_scc

MAX_USERS = 32  # a condition on every user fails beyond this, which keeps matching linear
_DEPTH = 3

UseTest = Callable[[Instruction], bool]


def _uses(value: Instruction) -> Iterator[tuple[Instruction, int]]:
    return (
        (user, at) for user in value.users for at, operand in enumerate(user.operands) if operand is value
    )


def _every_use(value: Instruction, test: Callable[[Instruction, int], bool]) -> bool:
    few = len(value.users) <= MAX_USERS and all(user.opcode for user in value.users)
    return few and all(test(user, index) for user, index in _uses(value))


def _only_used_as_float(value: Instruction, any_zero_sign: bool, depth: int = _DEPTH) -> bool:
    def reads_float(user: Instruction, index: int) -> bool:
        assert user.opcode
        if user.op in COPIES or (user.op == "bcsel" and index):
            return depth > 0 and _only_used_as_float(user, any_zero_sign, depth - 1)
        sees_sign = user.flags & carried_by(user.opcode) & KEEPS_ZERO_SIGN or user.opcode.sees_zero_sign
        return user.opcode.inputs[index].is_float and not (any_zero_sign and sees_sign)

    return _every_use(value, reads_float)


def _only_low_bits_used(value: Instruction, bits: int) -> bool:
    def ignores_the_rest(user: Instruction, index: int) -> bool:
        if user.op == "iand" and (mask := user.operands[1 - index]).op == CONSTANT:
            return not max(pick(mask.value, user.swizzles[1 - index])) >> bits
        return user.op.startswith(("u2u", "i2i")) and user.op != "i2imp" and user.size <= bits

    return _every_use(value, ignores_the_rest)


def _only_used_by(op: str, value: Instruction, depth: int = _DEPTH) -> bool:
    def is_that(user: Instruction, index: int) -> bool:
        passes_on = op == "fadd" and user.op in ("fneg", "fabs") and depth > 0
        return user.op == op or (passes_on and _only_used_by(op, user, depth - 1))

    return _every_use(value, is_that)


def _is_branch(user: Instruction) -> bool:
    return user.op == BRANCH


def _used_by_if(value: Instruction) -> bool:
    return any(map(_is_branch, islice(value.users, MAX_USERS)))


USE_TESTS: dict[str, UseTest] = {
    "is_used_once": lambda value: value.is_used_once,
    "is_used_more_than_once": lambda value: not value.is_used_once,
    "is_used_by_if": _used_by_if,
    "is_not_used_by_if": lambda value: not _used_by_if(value),
    "is_only_used_by_if": lambda value: len(value.users) <= MAX_USERS and all(map(_is_branch, value.users)),
    "is_used_by_non_fsat": lambda value: not _only_used_by("fsat", value),
    "is_used_by_non_ldc_nv": lambda value: True,
    **{f"is_only_used_by_{op}": partial(_only_used_by, op) for op in ("fadd", "iadd", "iand", "ior")},
    "is_not_only_used_by_fadd": lambda value: not _only_used_by("fadd", value),
    "xz_components_unused": lambda value: _every_use(
        value, lambda user, at: not {0, 2} & {*user.swizzles[at]}
    ),
    "is_mask_unused": is_mask_unused,
    "is_not_read_as_scc": lambda value: not is_read_as_scc(value),
    "no_signed_wrap": lambda value: bool(value.flags & NO_SIGNED_WRAP),
    "no_unsigned_wrap": lambda value: bool(value.flags & NO_UNSIGNED_WRAP),
    **{name: partial(_only_used_as_float, any_zero_sign=free) for name, free in FLOAT_USES.items()},
    **{name: partial(_only_low_bits_used, bits=bits) for name, bits in LOW_BIT_USES.items()},
}
