"""Divisions by constants, against Python's integers and a real driver."""

import random
import re

import numpy as np
import pytest
from support.lavapipe import INVOCATIONS, Device
from support.shader_tools import built_in, built_in_rules, compiled, nir, stored, validated

import verirules
from verirules.optimizer import divisions


def toward_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


EXPECTED = {
    "udiv": lambda a, b: a // b,
    "umod": lambda a, b: a % b,
    "idiv": toward_zero,
    "irem": lambda a, b: a - b * toward_zero(a, b),
    "imod": lambda a, b: a % b,
}


def signed(bits, size):
    return bits - (bits >> size - 1 << size)


def meanings(size):
    """What a sequence may use, on unsigned numbers that the caller wraps."""
    on_signed = {
        "imul_high": lambda a, b: a * b >> size,
        "ishr": lambda a, b: a >> b,
        "ilt": lambda a, b: a < b,
    }
    return {op: lambda a, b, f=f: f(signed(a, size), signed(b, size)) for op, f in on_signed.items()} | {
        "umul_high": lambda a, b: a * b >> size,
        "imul": lambda a, b: a * b,
        "iadd": lambda a, b: a + b,
        "isub": lambda a, b: a - b,
        "ineg": lambda a: -a,
        "iand": lambda a, b: a & b,
        "ushr": lambda a, b: a >> b,
        "umin": min,
        "uge": lambda a, b: a >= b,
        "ieq": lambda a, b: a == b,
        "bcsel": lambda c, a, b: a if c else b,
        f"b2i{size}": int,
    }


def divided(op, size, divisor, optimizer=None):
    body = f"{size} %6 = @load; {size} %7 = load_const ({divisor:#x}); {size} %8 = {op} %6, %7; @store (%8)"
    (text,) = stored((optimizer or verirules.Optimizer(built_in_rules())).run(nir(body)).data)
    return text.replace("%6", "a")


@pytest.mark.parametrize("size", [8, 16, 32, 64])
@pytest.mark.parametrize("op", EXPECTED)
def test_every_kind_of_divisor_gives_the_right_result(op, size):
    pick, top, optimizer = random.Random(size), 1 << size, verirules.Optimizer(built_in_rules())
    edges = [1, 2, 3, 7, 8, 14, top // 2 - 1, top // 2, top // 2 + 1, top - 8, top - 7, top - 1]
    functions = {name: lambda *x, f=f: int(f(*x)) % top for name, f in meanings(size).items()}
    for divisor in [*edges, pick.randrange(1, top), pick.randrange(1, 100)]:
        sequence = compile(divided(op, size, divisor, optimizer), "sequence", "eval")
        last = (top - 1) // divisor * divisor
        for dividend in [0, *edges, last, last - 1, *(pick.randrange(top) for _ in range(30))]:
            a, b = (x if op[0] == "u" else signed(x, size) for x in (dividend, divisor))
            if op != "idiv" or (a, b) != (-top // 2, -1):
                assert eval(sequence, functions, {"a": dividend}) == EXPECTED[op](a, b) % top, (a, b)


def test_the_usual_sequences():
    assert divided("udiv", 32, 3) == "ushr(umul_high(a, 0xaaaaaaab), 0x1)"
    assert divided("idiv", 32, 8) == "ishr(iadd(a, ushr(ishr(a, 0x1f), 0x1d)), 0x3)"


def test_a_lane_whose_divisor_is_one_has_no_remainder():
    body = "32x2 %6 = @load; 32x2 %7 = load_const (0x1, 0x4); 32x2 %8 = umod %6, %7; @store (%8)"
    assert built_in().run(nir(body)).data.count(b"iand") == 1


def test_a_division_by_zero_stays():
    assert divided("udiv", 32, 0) == "udiv(a, 0x0)"


def test_an_option_keeps_divisions():
    assert divided("udiv", 32, 3, verirules.Optimizer(options={"keep_divisions": 1})) == "udiv(a, 0x3)"


def test_a_wrong_multiplier_does_not_fire(monkeypatch):
    (wrong,) = verirules.parse("('udiv', 'a@32', 3), ('ushr', ('umul_high', a, 0xaaaaaaaa), 1)")
    monkeypatch.setattr(divisions, "division_rule", lambda *_: wrong)
    optimizer = verirules.Optimizer(built_in_rules())
    assert divided("udiv", 32, 3, optimizer) == "udiv(a, 0x3)"
    assert optimizer.skipped == {wrong: "refuted"}


SHADER = """#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "slots.glsl"
void main() { INPUTS
    uvec2 lanes = uvec2(a, b) / uvec2(3u, 16u) + uvec2(c, d) % 7u;
    OUT(0u, lanes.x); OUT(1u, lanes.y);
    ivec2 both = ivec2(a, b) / -7 + ivec2(c, d) / ivec2(8, 1000);
    OUT(2u, uint(both.x)); OUT(3u, uint(both.y));
    OUT(4u, uint(int(a >> 1) % 10));
    OUT(5u, uint(uint16_t(a) / uint16_t(7)) + uint(int16_t(b) / int16_t(-3)));
    OUT(6u, uint(uint8_t(a) % uint8_t(11)) + uint(int8_t(b) / int8_t(5)));
    uint64_t wide = uint64_t(a) << 32 | b;
    OUT(7u, uint(wide / 1000003ul >> 9)); OUT(8u, uint(int64_t(wide) / -7l >> 20));
}"""


def test_a_driver_agrees_on_spirv():
    module = compiled(SHADER)
    result = built_in().run(module).data
    assert not re.search(r"Op[US](Div|Mod|Rem)", validated(result))
    device = Device()
    words = np.random.default_rng(0).integers(0, 1 << 32, (INVOCATIONS, 32), np.uint32).tobytes()
    assert device.run(result, words) == device.run(module, words) != words
