"""IEEE 754 binary formats: their bit patterns, and exact rounding into them."""

import math
import struct
from fractions import Fraction
from functools import cached_property

# Rounding modes. REAL does not round: terms that use it have a value only when read as real numbers.
NEAREST, TOWARD_ZERO, UP, DOWN, REAL = "RNE", "RTZ", "RTP", "RTN", "real"


class Format:
    def __init__(self, exponent_bits: int, fraction_bits: int, struct_code: str) -> None:
        self.exponent_bits = exponent_bits
        self.fraction_bits = fraction_bits
        self.width = 1 + exponent_bits + fraction_bits
        self.bias = (1 << (exponent_bits - 1)) - 1
        self.sign = 1 << (self.width - 1)
        self.smallest_normal = 1 << fraction_bits
        self.one = self.bias << fraction_bits
        self.infinity = self.sign - self.smallest_normal
        self.largest = self.infinity - 1
        self.nan = self.infinity | (self.smallest_normal >> 1)
        self._struct = struct.Struct("<" + struct_code)

    def decode(self, bits: int) -> float:
        return float(self._struct.unpack(bits.to_bytes(self.width // 8, "little"))[0])

    def encode(self, value: float | Fraction, rounding: str = NEAREST) -> int:
        if isinstance(value, float) and math.isnan(value):
            return self.nan
        if isinstance(value, float) and (math.isinf(value) or value == 0):
            return (self.infinity if value else 0) | (self.sign if math.copysign(1, value) < 0 else 0)
        return self.round(*value.as_integer_ratio(), rounding)

    def round(self, numerator: int, denominator: int, rounding: str) -> int:
        """The bits of numerator / denominator, for a positive denominator."""
        if numerator == 0:
            return 0
        negative, numerator = numerator < 0, abs(numerator)
        exponent = numerator.bit_length() - denominator.bit_length()
        if numerator << max(-exponent, 0) < denominator << max(exponent, 0):
            exponent -= 1
        exponent = max(exponent, 1 - self.bias)
        shift = self.fraction_bits - exponent
        denominator <<= max(-shift, 0)
        whole, rest = divmod(numerator << max(shift, 0), denominator)
        outward = rounding == (DOWN if negative else UP)
        if rounding == NEAREST:
            if 2 * rest > denominator or (2 * rest == denominator and whole % 2 == 1):
                whole += 1
        elif outward and rest > 0:
            whole += 1
        bits = ((exponent + self.bias - 1) << self.fraction_bits) + whole
        limit = self.infinity if outward or rounding == NEAREST else self.largest
        return min(bits, limit) | (self.sign if negative else 0)

    @cached_property
    def reciprocals(self) -> dict[int, int]:
        """The bits of 1/x for those of x, wherever both are floats."""
        powers = [1 << bit for bit in range(self.fraction_bits)]
        powers += range(self.smallest_normal, self.infinity, self.smallest_normal)
        one = powers.index(self.one)
        pairs = list(zip(powers[one:], powers[one::-1], strict=False))
        pairs += [(small, large) for large, small in pairs]
        return {sign | x: sign | y for x, y in pairs for sign in (0, self.sign)}

    def is_finite(self, bits: int) -> bool:
        return bits & (self.sign - 1) < self.infinity


FORMATS = {16: Format(5, 10, "e"), 32: Format(8, 23, "f"), 64: Format(11, 52, "d")}
