"""A real driver computes the same buffers before and after."""

import random

import numpy as np
import pytest
from support.lavapipe import INVOCATIONS, Device
from support.shader_tools import assembled, built_in, compiled, compiled_file, run_tool, validated
from support.spirv_layouts import LAYOUTS

EDGES = [0, 1, 2, 31, 32, 255, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF]


@pytest.fixture(scope="module")
def device():
    return Device()


def inputs(seed):
    generator = np.random.default_rng(seed)
    words = np.zeros((INVOCATIONS, 32), np.uint32)
    shape = (INVOCATIONS, 4)
    edges, others = generator.choice(EDGES, shape), generator.integers(0, 1 << 32, shape)
    words[:, :4] = np.where(generator.random(shape) < 0.4, edges, others)
    words[:, 4:8] = generator.uniform(-4, 4, shape).astype(np.float32).view(np.uint32)
    return words.tobytes()


@pytest.mark.parametrize("already_optimized", [False, True], ids=["glslang", "spirv-opt"])
@pytest.mark.parametrize("name", ["integers", "sizes", "floats", "control_flow"])
def test_strict_keeps_every_bit(device, name, already_optimized):
    module = compiled_file(name)
    if already_optimized:
        module = run_tool("spirv-opt", "-O", "IN", "-o", "OUT", data=module)
    result = built_in(strict=True).run(module)
    validated(result.data)
    assert result.shaders[0].after.cost < result.shaders[0].before.cost
    for seed in range(2):
        expected = device.run(module, inputs(seed))
        assert expected != inputs(seed)
        assert device.run(result.data, inputs(seed)) == expected


@pytest.mark.parametrize("fast_math", [False, True])
def test_inexact_rules_change_only_the_rounding(device, fast_math):
    module = compiled_file("floats")
    result = built_in(fast_math=fast_math).run(module)
    assert "Fma" in validated(result.data)
    before, after = (
        np.frombuffer(device.run(code, inputs(0)), np.float32).reshape(INVOCATIONS, 32)[:, 8:]
        for code in (module, result.data)
    )
    np.testing.assert_allclose(after, before, rtol=1e-4, atol=1e-4)


class RandomShader:
    """Integer vectors of both signs in local variables, under branches and loops. All of it is defined."""

    TYPES = ("uint", "int", "uvec2", "ivec2", "uvec4", "ivec4")

    def __init__(self, seed):
        self.pick = random.Random(seed).choice
        start = [
            f"{kind} {kind}_v = {kind}({'uvec4(a, b, c, d).yzwx' if n % 2 else 'uvec4(d, a, c, b)'});"
            for n, kind in enumerate(self.TYPES)
        ]
        body = [self.statement(2, slot) for slot in range(14)]
        end = [f"OUT({14 + n}u, {self.read('uint', kind)});" for n, kind in enumerate(self.TYPES)]
        head = '#version 450\n#extension GL_GOOGLE_include_directive : require\n#include "slots.glsl"\n'
        self.text = head + "void main() { INPUTS\n" + "\n".join(start + body + end) + "\n}"

    def read(self, kind, source):
        offered, wanted = (int(x[-1]) if "vec" in x else 1 for x in (source, kind))
        return f"{kind}({source}_v.{''.join(self.pick('xyzw'[:offered]) for _ in range(wanted))})"

    def value(self, kind, depth=3):
        if not depth:
            return self.read(kind, self.pick([kind, kind, *self.TYPES]))
        x, y, z = (self.value(kind, self.pick(range(depth))) for _ in range(3))
        number, count = (
            f"{kind}({self.pick([0, 1, 2, 3, 8, 15, 255, -1, -4])})",
            self.pick([0, 1, 4, 16, 24, 31]),
        )
        unsigned, op = "u" + kind.removeprefix("u").replace("ivec", "vec"), self.pick("++-*&|^")
        test = f"lessThan({x}, {y})" if "vec" in kind else f"{x} {self.pick(['<', '>=', '==', '!='])} {y}"
        return self.pick(
            [
                *(f"({x} {op} {other})" for other in (x, y, y, number, number, number)),
                f"(({x} * {y}) {op} ({x} * {z}))",
                f"(({x} {self.pick(['<<', '>>'])} {count}) {self.pick(['<< 4', '>> 16', '& 7'])})",
                f"({x} >> ({y} & {kind}(31)))",
                f"{kind}({unsigned}({x}) {self.pick('/%')} {self.pick([1, 2, 3, 16])}u)",
                f"({self.pick('-~')}{x})",
                f"{self.pick(['min', 'max'])}({x}, {self.pick([y, number])})",
                f"mix({self.pick([x, z, number])}, {self.pick([y, kind + '(1)'])}, {test})",
            ]
        )

    def statement(self, depth, slot):
        kind, form = self.pick(self.TYPES), self.pick(range(6 if depth else 4))
        if form > 3:
            first, second, third = (self.statement(depth - 1, slot) for _ in range(3))
            branch = f"if ({self.value('int', 1)} < {self.value('int', 1)})"
            if form == 4:
                return f"{branch} {{ {first} {second} }} else {{ {third} }}"
            loop = "for (uint i = 0u; i < a % 4u; i++)"
            return f"{loop} {{ {first} {branch} {self.pick(['break', 'continue'])}; {second} }}"
        if form == 0:
            return f"{kind}_v.x = {self.value('uint' if kind[0] == 'u' else 'int')};"
        return f"{kind}_v = {self.value(kind)}; OUT({slot}u, {self.read('uint', kind)});"


@pytest.mark.parametrize("seed", range(10))
def test_random_shaders(device, seed):
    module = compiled(RandomShader(seed).text)
    result = built_in(strict=True).run(module)
    validated(result.data)
    assert result.fired
    assert device.run(result.data, inputs(seed)) == device.run(module, inputs(seed))


@pytest.mark.parametrize("seed", range(12))
def test_every_legal_layout_gives_the_same_result(device, seed):
    names = ["control_flow", "sizes", "precise"]
    module = compiled_file(names[seed // 2]) if seed < 6 else compiled(RandomShader(seed).text)
    if seed % 2:  # this one has phis
        module = run_tool("spirv-opt", "--ssa-rewrite", "IN", "-o", "OUT", data=module)
    text = run_tool("spirv-dis", "--raw-id", "--no-header", "--no-indent", "IN", data=module)
    lines, generator = text.splitlines(), random.Random(seed)
    for layout in LAYOUTS:
        lines = layout(lines, generator)
    laid_out = assembled("\n".join(lines))
    validated(laid_out)
    plain, result = (built_in(strict=True, check=False).run(data) for data in (module, laid_out))
    validated(result.data)
    assert not result.notes
    assert result.shaders[0].before == plain.shaders[0].before
    assert result.shaders[0].after.cost < result.shaders[0].before.cost
    assert device.run(result.data, inputs(seed)) == device.run(module, inputs(seed))


def test_precise_multiply_adds_of_equal_inputs_stay_equal(device):
    # 4097 * 4097 is 16785409, which rounds to 16785408: the result is 1 if fused, and 0 if not.
    module = compiled("""#version 450
        layout(std430, binding = 0) buffer B { float x, known, loaded; };
        void main() {
            float u = 4097.0, m = -16785408.0;
            precise float p = fma(u, u, m), q = fma(x, x, m);
            known = p; loaded = q;
        }""")
    contents = np.array([4097, 5, 7], np.float32).tobytes()
    _, known, loaded = np.frombuffer(device.run(built_in().run(module).data, contents), np.float32)
    assert known == loaded
