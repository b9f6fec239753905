"""The rule that replaces a division by one constant, after Granlund and Montgomery and Hacker's Delight.

Nothing here is trusted: each rule is proved before it fires.
"""

from functools import cache
from itertools import count
from typing import Any

from ..ir.program import RELEASE
from ..rules.pattern import Constant, Rule, occurrences
from ..rules.syntax import parse_rule

DIVISIONS = ("udiv", "umod", "idiv", "irem", "imod")
SOURCE = "(divisions)"  # in place of a file

Tree = Any  # as a rule file has it
_DIVIDEND = "a"


def _signed(bits: int, size: int) -> int:
    return (bits + (1 << size - 1)) % (1 << size) - (1 << size - 1)


def _shifted(op: str, value: Tree, by: int) -> Tree:
    return (op, value, by) if by else value


def _multiplier(divisor: int, size: int, largest: int) -> tuple[int, int]:
    """The multiplier above 2^(size + shift) / divisor and the least shift that serve up to `largest`."""
    critical = largest - (largest + 1) % divisor  # the greatest dividend with the greatest remainder
    shift = next(s for s in count() if (divisor - (1 << size + s) % divisor) * critical < 1 << size + s)
    return (1 << size + shift) // divisor + 1, shift


def _unsigned_quotient(divisor: int, size: int) -> Tree:
    zeros = (divisor & -divisor).bit_length() - 1
    if divisor == 1 << zeros:
        return _shifted("ushr", _DIVIDEND, zeros)
    if divisor >> size - 1:
        return f"b2i{size}", ("uge", _DIVIDEND, divisor)
    for before in (0, zeros):
        multiplier, shift = _multiplier(divisor >> before, size, (1 << size - before) - 1)
        if multiplier < 1 << size:
            return _shifted("ushr", ("umul_high", _shifted("ushr", _DIVIDEND, before), multiplier), shift)
    # The multiplier has one bit too many, which an average makes up for.
    high = "umul_high", _DIVIDEND, multiplier % (1 << size)
    return _shifted("ushr", ("iadd", ("ushr", ("isub", _DIVIDEND, high), 1), high), shift - 1)


def _unsigned_remainder(divisor: int, size: int) -> Tree:
    if divisor.bit_count() == 1:
        return "iand", _DIVIDEND, divisor - 1
    if divisor >> size - 1:
        return "umin", _DIVIDEND, ("iadd", _DIVIDEND, (1 << size) - divisor)
    return "isub", _DIVIDEND, ("imul", _unsigned_quotient(divisor, size), divisor)


def _biased(power: int, size: int) -> Tree:
    """The dividend, raised if it is negative so that rounding down goes toward zero."""
    sign = _DIVIDEND if power == 2 else ("ishr", _DIVIDEND, size - 1)
    return "iadd", _DIVIDEND, ("ushr", sign, size - power.bit_length() + 1)


def _signed_quotient(divisor: int, size: int) -> Tree:
    magnitude = abs(divisor)
    if magnitude >> size - 1:
        return f"b2i{size}", ("ieq", _DIVIDEND, divisor)
    if divisor == -1:  # NIR gives zero where the quotient does not fit
        return "bcsel", ("ieq", _DIVIDEND, -(1 << size - 1)), 0, ("ineg", _DIVIDEND)
    if magnitude.bit_count() == 1:
        shift = magnitude.bit_length() - 1
        quotient = ("ishr", _biased(magnitude, size), shift) if shift else _DIVIDEND
        return quotient if divisor > 0 else ("ineg", quotient)
    multiplier, shift = _multiplier(magnitude, size, (1 << size - 1) - 1)
    high: Tree = "imul_high", _DIVIDEND, _signed(multiplier, size)
    if multiplier >> size - 1:
        high = "iadd", high, _DIVIDEND
    estimate, sign = _shifted("ishr", high, shift), ("ishr", _DIVIDEND, size - 1)
    return ("isub", estimate, sign) if divisor > 0 else ("isub", sign, estimate)


def _signed_remainder(divisor: int, size: int) -> Tree:
    """It has the sign of the dividend."""
    magnitude = abs(divisor)
    if magnitude.bit_count() == 1:
        return "isub", _DIVIDEND, ("iand", _biased(magnitude, size), -magnitude)
    return "isub", _DIVIDEND, ("imul", _signed_quotient(magnitude, size), magnitude)


def _modulus(divisor: int, size: int) -> Tree:
    """It has the sign of the divisor."""
    if abs(divisor).bit_count() == 1:
        if divisor > 0:
            return "iand", _DIVIDEND, divisor - 1
        return "ineg", ("iand", ("ineg", _DIVIDEND), -divisor - 1)
    rest = _signed_remainder(divisor, size)
    has_other_sign = ("ilt", rest, 0) if divisor > 0 else ("ilt", 0, rest)
    return "bcsel", has_other_sign, ("iadd", rest, divisor), rest


_SEQUENCES = {
    "udiv": _unsigned_quotient,
    "umod": _unsigned_remainder,
    "idiv": _signed_quotient,
    "irem": _signed_remainder,
    "imod": _modulus,
}


@cache
def division_rule(op: str, size: int, bits: int) -> Rule:
    """For a divisor with these bits, which are not zero."""
    divisor = bits if op.startswith("u") else _signed(bits, size)
    search = op, f"{_DIVIDEND}@{size}", divisor
    is_zero = abs(divisor) == 1 and not op.endswith("div")
    return parse_rule((search, 0 if is_zero else _SEQUENCES[op](divisor, size)), RELEASE, file=SOURCE)


def division_of(rule: Rule) -> tuple[str, int, int]:
    """What `division_rule` made the rule from."""
    size, divisor = occurrences(rule.search)[0].size, rule.search.operands[1]
    assert size and isinstance(divisor, Constant)
    return rule.search.opcode, size, int(divisor.value) % (1 << size)
