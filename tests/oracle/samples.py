"""Inputs for a program: edge cases, ordinary numbers and noise, related to each other now and then."""

from functools import cache

import numpy as np

from .bits import PRECISION, float_bits, infinity, ones, random_bits, sign_bit
from .program import FLOAT_SIZES, Input, Literal, instructions_in, values_in

POOL = 256  # values of each style


def _pool(values, size, random):
    return random.choice(np.array([int(value) & ones(size) for value in values], np.uint64), POOL)


@cache
def _integer_styles(size):
    random = np.random.default_rng(size)
    powers = [1 << place for place in range(size)]
    half = ones(size // 2)
    noise = random_bits(random, size, POOL)
    runs = [high - low for high in (*powers, 1 << size) for low in powers if low < high]
    pairs = [high + low for high in powers for low in powers]
    styles = [
        [0, 0, 0, -1, -1, -1, 1, 1, 2, sign_bit(size), sign_bit(size) - 1, sign_bit(size) + 1],
        [*range(-4, 9), *range(34), 63, 64, 65],
        [sign * power + step for power in powers for sign in (1, -1) for step in (-1, 0, 0, 1)],
        [*_pool(runs, size, random), *_pool(pairs, size, random)],
        [part for x in noise.tolist() for part in (x & half, x & ~half, x | half, x | ~half, x << 6)],
        noise >> random.integers(0, size, POOL, np.uint64),
        noise,
    ]
    return np.array([_pool(style, size, random) for style in styles])


@cache
def _float_styles(size):
    random = np.random.default_rng(size)
    normal, top = 1 << (PRECISION[size] - 1), infinity(size)
    limits = float_bits(
        [2.0**x for x in (-24, -14, -1, 0, 7, 8, 10, 11, 15, 16, 23, 24, 31, 32, 52, 63)], size
    )
    styles = [
        [*float_bits([0, 0, 0, 1, 1, np.inf, np.inf, np.nan], size), top + 1 + normal // 2],
        [0, 1, normal // 2, normal - 1, normal, normal + 1, top - 1, top - normal, top - 2 * normal, top + 1],
        float_bits([0, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 7, 255, 65504], size),
        [limit + step for limit in limits.tolist() for step in (-1, 0, 1)],
        float_bits(random.uniform(0, 4, POOL), size),
        float_bits(2.0 ** random.uniform(-PRECISION[size], PRECISION[size], POOL), size),
        random_bits(random, size, POOL),
    ]
    signs = random_bits(random, 1, (len(styles), POOL)) << (size - 1)
    return np.array([_pool(style, size, random) for style in styles]) ^ signs


def _float_share(value, instructions):
    """How many of an input's samples are drawn as floats."""
    if value.size not in FLOAT_SIZES:
        return 0
    uses = [
        (kind, source.value)
        for instruction in instructions
        for kind, source in zip(instruction.opcode.inputs, instruction.sources, strict=True)
    ]
    if any(kind.is_float and read is value for kind, read in uses):
        return 0.95
    return 0.4 if any(kind.is_float and read.size == value.size for kind, read in uses) else 0.05


def draw(programs, guards, mode, count, random):
    """For each input of the programs, an array with a row for each lane. All samples meet the guards."""
    values = list(dict.fromkeys(value for program in programs for value in values_in(program)))
    instructions = [instruction for program in programs for instruction in instructions_in(program)]
    common_style = random.integers(0, 7, count)
    inputs = {}
    for value in values:
        if not isinstance(value, Input):
            continue
        size, shape = value.size, (value.lanes, count)

        def sometimes(share, shape=shape):
            return random.random(shape) < share

        styles = np.where(sometimes(0.5, count), common_style, random.integers(0, 7, shape))
        places = random.integers(0, POOL, shape)
        everything = _integer_styles(size)
        bits = everything[styles, places]
        if share := _float_share(value, instructions):
            bits = np.where(sometimes(share), _float_styles(size)[styles, places], bits)
            everything = np.concatenate([everything, _float_styles(size)])
        if literals := [x.bits for x in values if isinstance(x, Literal) and x.size == size]:
            near = [bits + step for bits in literals for step in (-1, 0, 0, 1, sign_bit(size))]
            bits = np.where(sometimes(0.1), _pool(near, size, random)[places], bits)
        for other, earlier in inputs.items():
            if other.size == size:
                row = earlier[0]
                related = np.choose(places % 4, [row, row, row ^ sign_bit(size), -row & ones(size)])
                bits = np.where(sometimes(0.4 / len(inputs), count), related, bits)
        bits = np.where(sometimes(0.5, count), bits[0], bits)  # whichever lanes are read, they are related
        inputs[value] = _steered(bits, value, everything.ravel(), guards, mode, random)
    admitted = np.ones(count, bool)
    for guard in guards:
        value = guard.source.value
        lanes = inputs[value] if isinstance(value, Input) else np.full((1, count), value.bits, np.uint64)
        admitted &= guard.holds(lanes, mode)
    return {value: bits[:, admitted] for value, bits in inputs.items()}, int(admitted.sum())


def _steered(bits, value, candidates, guards, mode, random):
    """The samples, with those that miss a guard drawn again from values that meet it."""
    guards = [guard for guard in guards if guard.source.value is value]
    if not guards:
        return bits
    fitting = np.all([guard.holds([candidates] * value.lanes, mode) for guard in guards], 0)
    if not fitting.any():
        return bits
    for share in (0.5, 1):
        missed = ~np.all([guard.holds(bits, mode) for guard in guards], 0)
        again = missed & (random.random(bits.shape) < share)
        bits = np.where(again, random.choice(candidates[fitting], bits.shape), bits)
    return bits
