"""The sequences that compilers put in place of a division by a constant, as rules.

The multipliers are derived here from their error bounds, with unlimited integers.
"""

from itertools import count

a = "a"


def _signed(value, size):
    return (value + (1 << size - 1)) % (1 << size) - (1 << size - 1)


def _shifted(opcode, x, by):
    return (opcode, x, by) if by else x


def _rounded_up(d, size, largest):
    """The least shift, and the multiplier above 2^(size + shift) / d, that serve up to `largest`."""
    critical = largest - (largest + 1) % d  # the greatest dividend with the greatest remainder
    for shift in count():
        power = 1 << size + shift
        multiplier = power // d + 1
        if (multiplier * d - power) * critical < power:
            return multiplier, shift


def unsigned_with_add(d, size):
    """Hacker's Delight: a multiplier with one bit too many is made up for by an average."""
    multiplier, shift = _rounded_up(d, size, (1 << size) - 1)
    high = ("umul_high", a, multiplier % (1 << size))
    if multiplier >> size == 0:
        return _shifted("ushr", high, shift)
    return _shifted("ushr", ("iadd", ("ushr", ("isub", a, high), 1), high), shift - 1)


def unsigned_with_increment(d, size):
    """Mesa: such a multiplier is avoided by shifting an even divisor, or by rounding down and adding one."""
    if d.bit_count() == 1:
        return "ushr", a, d.bit_length() - 1
    for before in (0, (d & -d).bit_length() - 1):
        for shift in range((d >> before).bit_length()):
            power = 1 << size + shift
            if -power % (d >> before) <= 1 << shift + before:
                high = ("umul_high", _shifted("ushr", a, before), power // (d >> before) + 1)
                return _shifted("ushr", high, shift)
    shift = next(shift for shift in count() if (1 << size + shift) % d <= 1 << shift)
    return _shifted("ushr", ("umul_high", ("uadd_sat", a, 1), (1 << size + shift) // d), shift)


def _signed_estimate(d, size):
    multiplier, shift = _rounded_up(abs(d), size, (1 << size - 1) - (d > 0))
    multiplier = _signed(multiplier if d > 0 else -multiplier, size)
    high = ("imul_high", a, multiplier)
    if (multiplier < 0) != (d < 0):
        high = ("iadd" if d > 0 else "isub", high, a)
    return _shifted("ishr", high, shift)


def signed_by_own_sign(d, size):
    """Mesa and Hacker's Delight: a negative estimate is one too low."""
    if abs(d).bit_count() == 1:
        size_of = ("ushr", ("iabs", a), abs(d).bit_length() - 1)
        return "bcsel", ("ilt" if d > 0 else "ige", a, 0), ("ineg", size_of), size_of
    estimate = _signed_estimate(d, size)
    return "iadd", estimate, ("ushr", estimate, size - 1)


def signed_by_dividend_sign(d, size):
    """Granlund and Montgomery: the correction comes from the dividend, and a power of two is biased."""
    sign = ("ishr", a, size - 1)
    if abs(d).bit_count() == 1:
        shift = abs(d).bit_length() - 1
        quotient = ("ishr", ("iadd", a, ("ushr", sign, size - shift)), shift)
    else:
        quotient = ("isub", _signed_estimate(abs(d), size), sign)
    return quotient if d > 0 else ("ineg", quotient)


def sequences(d, size):
    """Each way to a quotient, remainder or modulus by `d`, which is at least 2, and by its negative."""
    x = f"a@{size}"
    for way in (unsigned_with_add, unsigned_with_increment):
        yield ("udiv", x, d), way(d, size)
        yield ("umod", x, d), ("isub", a, ("imul", way(d, size), d))
    for divisor in (d, -d):
        for way in (signed_by_own_sign, signed_by_dividend_sign):
            yield ("idiv", x, divisor), way(divisor, size)
        rest = ("isub", a, ("imul", signed_by_own_sign(d, size), d))
        yield ("irem", x, divisor), rest
        stays = ("ior", ("ieq", rest, 0), ("ige" if divisor > 0 else "ilt", a, 0))
        yield ("imod", x, divisor), ("bcsel", stays, rest, ("iadd", rest, divisor))
