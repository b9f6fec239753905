"""SPIR-V is compared by structure: through calls and local variables, and with all that it declares."""

import random

import pytest
from support import spirv_machine
from support.shader_tools import assembled, compiled, run_tool

import verirules

SOURCE = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
layout(local_size_x = 8) in;
layout(constant_id = 3) const uint SCALE = 5;
layout(binding = 0) buffer Data { uint a, b; float f; uint results[]; };
layout(binding = 1) uniform Settings { mat2 turn; uvec2 pair; };
shared uint first[8], second[8];
"""
WHOLE = """
struct Range { uint low, high; };
uint total;
void widen(inout Range range, uint x) {
    if (x < range.low) { range.low = x; return; }
    range.high = max(range.high, x);
}
void main() {
    Range range = Range(a, b);
    widen(range, pair.x);
    widen(range, pair.y * SCALE);
    uint table[3] = uint[](range.low, range.high, 7u);
    total = 0u;
    for (uint i = 0u; i < a; i++) total += table[i % 3u] ^ i;
    switch (b) { case 1u: total++; case 2u: total *= 3u; break; default: total -= a; }
    first[gl_LocalInvocationIndex] = total;
    second[gl_LocalInvocationIndex] = range.low;
    barrier();
    results[gl_LocalInvocationIndex] = first[1] + subgroupAdd(second[2]);
    f = (turn * vec2(f, 2.0)).y;
}"""


def verdict(before, after, **options):
    return verirules.compare(before, after, cache=False, **options).verdict


def main(body):
    return compiled(f"{SOURCE}void main() {{ {body} }}")


def test_the_output_of_spirv_opt_is_proved():
    before = compiled(SOURCE + WHOLE)
    after = run_tool("spirv-opt", "-O", "--strip-debug", "--compact-ids", "IN", "-o", "OUT", data=before)
    assert verdict(before, after) == "proved"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LocalSize 8 1 1", "LocalSize 4 1 1"),
        ("Binding 1", "Binding 2"),
        ("SpecId 3", "SpecId 4"),
        ("OpSpecConstant %uint 5", "OpSpecConstant %uint 6"),
        ("%Data 2 Offset 8", "%Data 2 Offset 256"),
        ("ColMajor", "RowMajor"),
        ("ArrayStride 4", "ArrayStride 8"),
        ("BuiltIn LocalInvocationIndex", "BuiltIn SubgroupId"),
        (" Reduce ", " InclusiveScan "),
        ("%second %int_2", "%first %int_2"),
        ("OpControlBarrier %uint_2", "OpControlBarrier %uint_3"),
        ("OpDecorate %Data Block", "OpDecorate %Data Block\nOpDecorate %total RelaxedPrecision"),
        ("OpDecorate %Data Block", "OpDecorate %Data Block\nOpDecorate %x RelaxedPrecision"),
    ],
)
def test_a_change_outside_the_arithmetic_is_not_proved(old, new):
    before = compiled(SOURCE + WHOLE)
    text = run_tool("spirv-dis", "IN", data=before)
    assert old in text
    assert verdict(before, assembled(text.replace(old, new)), timeout=0.5) != "proved"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a = a << (b & 31u);", "a = a << b;"),
        ("a = b == 0u ? 0u : a / b;", "a = a / b;"),
        ("uint t[2] = uint[](a, b); a = t[min(b, 1u)];", "uint t[2] = uint[](a, b); a = t[b];"),
        (
            "uint t[2] = uint[](a, b); if (b < 2u) t[b] = 1u; a = t[0];",
            "uint t[2] = uint[](a, b); t[b] = 1u; a = t[0];",
        ),
        ("uint t = 0u; if (b > 1u) t = a; a = t;", "uint t; if (b > 1u) t = a; a = t;"),
    ],
)
def test_what_spirv_leaves_undefined_may_be_taken_away_but_not_added(before, after):
    assert verdict(main(before), main(after)) != "proved"
    assert verdict(main(after), main(before)) != "refuted"


@pytest.mark.parametrize(
    ("product", "by_hand"),
    [
        ("(turn * v).y", "dot(vec2(turn[0].y, turn[1].y), v)"),
        ("(v * turn).y", "dot(v, turn[1])"),
        ("(turn * mat3x2(v, v.yx, v.xx))[1].x", "dot(vec2(turn[0].x, turn[1].x), v.yx)"),
        ("(transpose(turn) * f)[0].y", "turn[1].x * f"),
    ],
)
def test_matrices_mean_what_glsl_says(product, by_hand):
    before, after, wrong = (
        main(f"vec2 v = vec2(f, 3.0); f = {x};") for x in (product, by_hand, f"-{by_hand}")
    )
    assert (verdict(before, after), verdict(before, wrong)) == ("proved", "refuted")


@pytest.mark.parametrize("after", ["a = pair.y; b = pair.x;", "a = pair.x; b = SCALE;", "a = pair.x;"])
def test_another_input_or_a_lost_store_is_refuted(after):
    assert verdict(main("a = pair.x; b = pair.y; f = tan(turn[0].x);"), main(after)) == "refuted"


@pytest.mark.parametrize("length", [100, 300], ids=["scalars", "one handle"])
def test_a_large_table_is_compared_by_what_it_holds(length):
    def with_last(number):
        values = ", ".join(f"{x}u" for x in [*range(length - 1), number])
        table = f"const uint TABLE[] = uint[]({values}); uint at(uint i) {{ return TABLE[i]; }}"
        return compiled(f"{SOURCE}{table} void main() {{ a = at(a) + at(b); }}")

    inlined = run_tool("spirv-opt", "-O", "IN", "-o", "OUT", data=with_last(1))
    assert verdict(with_last(1), inlined) == "proved"
    assert verdict(with_last(2), inlined, timeout=0.3) != "proved"


def test_a_difference_that_vulkan_allows_is_no_alarm():
    before, after = main("a = f == f ? 1u : 0u;"), main("a = 1u;")
    (step,) = verirules.compare(before, after).steps
    assert step.verdict == "unknown"
    assert "--fast-math" in step.finding.reason
    assert verdict(before, after, fast_math=True) == "proved"


def test_no_mutant_that_the_interpreter_tells_apart_is_proved():
    before = run_tool("spirv-opt", "-O", "IN", "-o", "OUT", data=compiled(SOURCE + WHOLE))
    lines = spirv_machine.parse(run_tool("spirv-dis", "--raw-id", "IN", data=before))
    expected = [spirv_machine.observed(lines, run) for run in range(6)]
    pick, verdicts = random.Random(1), []
    while len(verdicts) < 12:
        changed, kind = spirv_machine.mutant(lines, pick)
        if kind in ("opcode", "order", "dropped", "literal") and any(
            seen and spirv_machine.observed(changed, run) not in (None, seen)
            for run, seen in enumerate(expected)
        ):
            verdicts.append(verdict(before, assembled(spirv_machine.unparse(changed)), timeout=0.5))
    assert "proved" not in verdicts
    assert "refuted" in verdicts


def test_damage_gives_a_message_or_a_verdict():
    before, pick, refused = main("a = b < 3u ? a : pair.x; f = (turn * vec2(f)).x;"), random.Random(1), 0
    for _ in range(150):
        words = bytearray(before)
        words[4 * pick.randrange(5, len(words) // 4)] = pick.randrange(70)
        try:
            verdict(before, bytes(words), timeout=0.2)
        except verirules.InputError:
            refused += 1
    assert 0 < refused < 150


def test_a_shift_or_division_by_a_plain_constant_leaves_nothing_open():
    """Each rewrite rests on the one before it, so they must be known as equalities."""
    stores = "results[r] = q; results[r + 1u] = f > 0.0 ? r : q;"
    before = main(f"uint i = a % 16u, q = i / 8u, r = i - 8u * q; {stores}")
    assert verdict(before, main(f"uint q = bitfieldExtract(a, 3, 1), r = a & 7u; {stores}")) == "proved"
    assert verdict(main("a = uint(-int(b));"), main("a = uint(int(b) / -1);"), timeout=0.5) != "proved"


def test_an_unread_member_that_asks_for_sample_shading_counts():
    text = """OpCapability Shader; OpCapability SampleRateShading; OpMemoryModel Logical GLSL450
    OpEntryPoint Fragment %main "main" %input; OpExecutionMode %main OriginUpperLeft
    OpDecorate %block Block; OpDecorate %input Location 0; OpMemberDecorate %block 0 Sample
    %void = OpTypeVoid; %type = OpTypeFunction %void; %float = OpTypeFloat 32; %block = OpTypeStruct %float
    %pointer = OpTypePointer Input %block; %input = OpVariable %pointer Input
    %main = OpFunction %void None %type; %start = OpLabel; OpReturn; OpFunctionEnd""".replace(";", "\n")
    assert verdict(assembled(text), assembled(text.replace("0 Sample", "0 Centroid"))) == "unknown"
