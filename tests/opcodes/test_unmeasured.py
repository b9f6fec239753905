"""Opcodes that the measured vectors lack, against values worked out from their definitions."""

import math
import struct

import pytest

from verirules import evaluate


def single(value):
    return struct.unpack("<I", struct.pack("<f", value))[0]


def small_float(byte, fraction_bits):
    exponent, fraction = divmod(byte & 0x7F, 1 << fraction_bits)
    bias = (1 << (6 - fraction_bits)) - 1
    magnitude = math.ldexp(
        fraction + ((exponent > 0) << fraction_bits), max(exponent, 1) - bias - fraction_bits
    )
    return -magnitude if byte >> 7 else magnitude


@pytest.mark.parametrize(("name", "fraction_bits", "largest"), [("e4m3fn", 3, 0x7E), ("e5m2", 2, 0x7B)])
def test_every_8_bit_float_and_every_tie(name, fraction_bits, largest):
    finite = [byte for byte in range(256) if byte & 0x7F <= largest]
    values = [single(small_float(byte, fraction_bits)) for byte in finite]
    assert evaluate(f"{name}2f", 32, [finite]) == values
    assert evaluate(f"f2{name}", 32, [values]) == finite
    for low in range(largest):
        tie = single((small_float(low, fraction_bits) + small_float(low + 1, fraction_bits)) / 2)
        assert evaluate(f"f2{name}", 32, [[tie - 1, tie, tie + 1]]) == [low, low + low % 2, low + 1]


ONE, TWO, INFINITY = single(1), single(2), single(math.inf)


@pytest.mark.parametrize(
    ("name", "size", "operands", "expected"),
    [
        ("f2e5m2", 32, [[single(61439), single(61440), INFINITY + 1]], [0x7B, 0x7C, 0xFE]),
        ("f2e5m2_sat", 32, [[single(-math.inf)]], [0xFB]),
        ("f2e4m3fn_satfn", 32, [[INFINITY, single(1000)]], [0x7F, 0x7E]),
        ("e4m3fn_e5m2_dot4_fadd", 32, [[0x4038], [0x4040], [ONE]], [single(1 * 2 + 2 * 2 + 1)]),
        ("f16dot2_fadd", 32, [[0x3C00, 0x4000], [0x4000, 0x4000], [ONE]], [single(7)]),
        ("bfdot2_fadd", 32, [[0x3F80, 0x4000], [0x4000, 0x4000], [ONE]], [single(7)]),
        ("bfmul_mixed_intel", 32, [[0x4000], [single(1.5)]], [0x4040]),
        ("bffma_mixed_intel", 32, [[single(1.5)], [0x4000], [0x3F80]], [0x4080]),
        ("byte_perm_amd", 32, [[0x87060504], [0x03020100], [0x0D0C0B05]], [0xFF00FF05]),
        ("flt_pan", 16, [[0x3C00, 0x7E00], [0x4000, 0x4000]], [0xFFFF, 0]),
        ("bcsel_pan", 8, [[0, 2], [5, 5], [7, 7]], [7, 5]),
        ("arshift_xor_pan", 8, [[0x80], [9], [0x01]], [0xC1]),
        ("lrot_and_pan", 16, [[0x8001], [17], [0xFF]], [3]),
        ("rrot_or_pan", 8, [[0x01], [1], [0x02]], [0x82]),
        ("fcopysign_pco", 32, [[TWO], [0x80000000]], [single(-2)]),
        ("unpack_half_x_dxil", 32, [[0x12343C00]], [ONE]),
        ("bitfield_insert_etna", 32, [[0xFFFF], [0], [4, 8]], [0xF00F]),
        ("uadd64_32", 32, [[0xFFFFFFFF], [1], [2]], [1, 2]),
        ("umad64_32", 32, [[0x80000000], [4], [5], [1]], [5, 3]),
        ("umad_2x32_64", 32, [[0x80000000], [4], [5]], [0x200000005]),
        ("uadd_with_carry_out", 8, [[0xFF], [2]], [1, 1]),
        ("usub_with_borrow_out", 8, [[1], [2]], [0xFF, 1]),
        ("ishl_intel", 16, [[1, 1], [16, 33]], [0, 2]),
        ("ishr_intel", 8, [[0x80], [20]], [0xFF]),
        ("imad_32x16_intel", 32, [[3], [0xFFFF], [10]], [7]),
        ("isub_sat_intel", 8, [[0], [0x80]], None),
        ("imadshl_agx", 32, [[0], [0], [1], [32]], None),
        ("imed3", 8, [[0xFF], [5], [2]], [2]),
        ("umed3", 8, [[0xFF], [5], [2]], [5]),
        ("fmax3", 32, [[ONE], [0x7FC00000], [TWO]], [TWO]),
        ("f2b32", 16, [[0x8000, 0x7E00]], [0, 0xFFFFFFFF]),
        ("i2b1", 64, [[1 << 40]], [1]),
        ("sad_u8x4", 32, [[0x0500], [0x0203], [1]], [7]),
        ("unpack_half_2x16_flush_to_zero", 32, [[0x3C008001]], [0x80000000, ONE]),
    ],
)
def test_worked_example(name, size, operands, expected):
    assert evaluate(name, size, operands) == expected


def test_modes_that_an_opcode_ignores():
    assert evaluate("fadd_rtne", 32, [[ONE], [single(-(2**-30))]], "rtz") == [ONE]
    assert evaluate("fmax_agx", 32, [[1], [single(-1)]], "ftz") == [1]
