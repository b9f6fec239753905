"""Operations over all the bits of a value."""

from functools import reduce

from .graph import Term, concat, const, eq, extract, ite, resize


def popcount(a: Term) -> Term:
    """The number of set bits, as narrow as it can be."""
    if a.width == 1:
        return a
    half, width = a.width // 2, a.width.bit_length()
    low, high = popcount(extract(a, 0, half)), popcount(extract(a, half, a.width - half))
    return resize(low, width) + resize(high, width)


def reverse(a: Term) -> Term:
    return reduce(concat, (extract(a, bit, 1) for bit in range(a.width)))


def _bit_index(a: Term, highest: bool) -> Term:
    """Binary search for the highest or lowest set bit of a nonzero value whose width is a power of two."""
    index = []
    while a.width > 1:
        half = a.width // 2
        low, high = extract(a, 0, half), extract(a, half, half)
        in_high = ~eq(high, 0) if highest else eq(low, 0)
        index.append(in_high)
        a = ite(in_high, high, low)
    return reduce(concat, index) if index else const(0, 1)


def highest_bit(a: Term, width: int) -> Term:
    """The index of the highest set bit, or -1."""
    return ite(~eq(a, 0), resize(_bit_index(a, highest=True), width), -1)


def lowest_bit(a: Term, width: int) -> Term:
    """The index of the lowest set bit, or -1."""
    return ite(~eq(a, 0), resize(_bit_index(a, highest=False), width), -1)
