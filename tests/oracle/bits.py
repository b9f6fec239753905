"""Arrays of bit patterns, read as integers and floats."""

import numpy as np

_TYPES = {16: (np.uint16, np.float16), 32: (np.uint32, np.float32), 64: (np.uint64, np.float64)}
PRECISION = {16: 11, 32: 24, 64: 53}


def ones(size):
    return (1 << size) - 1


def sign_bit(size):
    return 1 << (size - 1)


def infinity(size):
    return sign_bit(size) - (1 << (PRECISION[size] - 1))


def magnitude(bits, size):
    return bits & ones(size - 1)


def is_nan(bits, size):
    return magnitude(bits, size) > infinity(size)


def is_denormal(bits, size):
    return (bits & infinity(size) == 0) & (magnitude(bits, size) != 0)


def as_signed(bits, size):
    return (bits << (64 - size)).view(np.int64) >> (64 - size)


def as_floats(bits, size):
    integer, real = _TYPES[size]
    with np.errstate(all="ignore"):
        return np.asarray(bits, np.uint64).astype(integer).view(real).astype(np.float64)


def float_bits(numbers, size):
    integer, real = _TYPES[size]
    with np.errstate(all="ignore"):
        return np.asarray(numbers, np.float64).astype(real).view(integer).astype(np.uint64)


def random_bits(random, size, count):
    return random.integers(0, ones(size), count, np.uint64, endpoint=True)
