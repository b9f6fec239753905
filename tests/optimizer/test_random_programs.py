"""Under --strict, random programs store the same values before and after. Damaged ones get a message."""

import functools
import random
import re
from array import array
from contextlib import suppress

import numpy as np
import pytest
from support.shader_tools import DATA, built_in, built_in_rules, compiled_file

import verirules
from verirules.ir.formats import read_document
from verirules.ir.interpret import Simulator
from verirules.ir.validate import use_lists_agree
from verirules.optimizer.sampler import Sampler
from verirules.rules.pattern import Constant, Expression
from verirules.semantics.guarantees import shape_of
from verirules.terms.formats import FORMATS

SAMPLES = 96
INTEGERS = [0, 1, 2, 3, 4, 7, 8, 15, 16, 24, 31, 32, 33, 63, 0xFF, 0xFFFF, -1, -2, -8, 1 << 31, (1 << 31) - 1]
FLOATS = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    2.0,
    0.5,
    3.0,
    0.1,
    1e-7,
    1e-39,
    6e4,
    3e38,
    float("inf"),
    float("-inf"),
    float("nan"),
]
CONTROLS = [0, 0b111 << 3, 0b010 << 3, 0b111 << 9]  # none, flush, flush at 32 bits, toward zero


class RandomProgram:
    """Made of the built-in searches, with their parts shared and now and then replaced at random.

    A float never becomes an integer operand, since the bits of a computed NaN are open.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.pool = [], []
        self.lanes = self.random.choice([1, 1, 2])
        rules = [x for x in built_in_rules() if cached_shape_of(x).any_lane_count and "mp" not in x.text]
        for rule in self.random.sample(rules, 14):
            shape = cached_shape_of(rule)
            sizings = [x for x in shape.sizings() if not x.has_free_bit] or list(shape.sizings())
            self.sizing, self.bound = self.random.choice(sizings), {}
            if "pack" not in rule.text and not re.search(r"b2[if]\d*(\(\w+\))?\(\w@32", rule.text):
                name, is_float = self.node(rule.search, False)
                self.lines.append(f"@store ({name}) (float={is_float})")
        header = f"float_controls_execution_mode: {self.random.choice(CONTROLS):#010x} // exact"
        self.text = "\n".join(
            ["shader: MESA_SHADER_COMPUTE", header, "impl main {", "block b0:", *self.lines, "}"]
        )

    def define(self, size, is_float, text):
        name = f"%{len(self.lines)}"
        self.lines.append(f"{size}{'x2' * (self.lanes - 1)} {name} = {text}")
        self.pool.append((name, size, is_float))
        return name, is_float

    def constant(self, size, is_float, value=None):
        numbers = [
            self.random.choice(FLOATS if is_float else INTEGERS) if value is None else value for _ in "xy"
        ]
        bits = [FORMATS[size].encode(x) if isinstance(x, float) else x % (1 << size) for x in numbers]
        return self.define(size, is_float, f"load_const ({', '.join(map(hex, bits[: self.lanes]))})")

    def leaf(self, size, is_float):
        known = [name for name, *kind in self.pool if kind == [size, is_float]]
        if known and self.random.random() < 0.6:
            return self.random.choice(known), is_float
        if self.random.random() < 0.2:
            return self.constant(size, is_float)
        return self.define(size, is_float, f"@load (float={is_float})")

    def node(self, node, is_float):
        size = self.sizing[node]
        if isinstance(node, Constant):
            return self.constant(size, is_float, node.value if self.random.random() < 0.9 else None)
        if not isinstance(node, Expression):
            if (node.name, is_float) not in self.bound or self.random.random() < 0.1:
                self.bound[node.name, is_float] = (self.constant if node.is_constant else self.leaf)(
                    size, is_float
                )
            return self.bound[node.name, is_float]
        opcode = self.sizing.opcode(node)
        kinds = zip(node.operands, opcode.inputs, strict=True)
        parts = [
            self.node(x, kind.is_float or (opcode.moves and is_float and kind.base != "bool"))
            for x, kind in kinds
        ]
        operands = [
            name + (self.random.choice(["", "", "", ".yx", ".xx"]) * (self.lanes - 1)) for name, _ in parts
        ]
        if opcode.commutative and self.random.random() < 0.5:
            operands[:2] = operands[1::-1]
        wraps = ".nsw.nuw" * ("wrap" in (node.condition or ""))
        result_is_float = opcode.output.is_float or (opcode.moves and any(flag for _, flag in parts))
        return self.define(size, result_is_float, f"{opcode.name}{wraps} {', '.join(operands)}")


cached_shape_of = functools.cache(shape_of)


def stores(text):
    """For each lane of each store: its bits with every NaN made the same, and where it is poison."""
    lines = text.splitlines()

    def load(value):
        generator = np.random.default_rng(int(value.origin.name[1:]))
        is_float = "True" in lines[value.origin.number]
        edges = (
            [FORMATS[value.size].encode(x) for x in FLOATS]
            if is_float
            else [x % (1 << value.size) for x in INTEGERS]
        )
        shape = value.lanes, SAMPLES
        choices = generator.choice(np.array(edges, np.uint64), shape)
        return list(
            np.where(
                generator.random(shape) < 0.6,
                choices,
                generator.integers(0, 1 << value.size, shape, np.uint64),
            )
        )

    (function,) = read_document(text.encode(), "random").shaders[0].functions
    interpreter = Simulator(function.controls.mode, SAMPLES, load)
    for store in (x for x in function.instructions() if "@store" in lines[x.origin.number]):
        for bits, poison in interpreter.read(store.operands[0]):
            if "True" in lines[store.origin.number]:
                form = FORMATS[store.operands[0].size]
                bits = np.where(bits % form.sign > form.infinity, form.nan, bits)
            yield bits, poison


@pytest.mark.parametrize("batch", range(4))
def test_strict_changes_no_result(batch):
    fired = 0
    for seed in range(50 * batch, 50 * batch + 50):
        text = RandomProgram(seed).text
        result = built_in(strict=True, check=seed % 8 == 0).run(text.encode())
        fired += result.fired.total()
        for (old, undefined), (new, poison) in zip(stores(text), stores(result.data.decode()), strict=True):
            assert (undefined | (old == new) & ~poison).all(), f"seed {seed}"
    assert fired > 200


def test_with_every_licence_the_check_passes_and_use_lists_stay_right():
    for seed in range(1000, 1060):
        document = read_document(RandomProgram(seed).text.encode(), "random")
        (function,) = document.shaders[0].functions
        built_in().rewrite(function, Sampler(function))
        assert use_lists_agree(function)
        read_document(document.write(), "result")


def survivors(variants):
    """How many are accepted. Any exception but InputError fails the test, as does an unreadable result."""
    optimizer, accepted = verirules.Optimizer(built_in_rules()), 0
    for data in variants:
        result = None
        with suppress(verirules.InputError):
            result = optimizer.run(data)
        if result:
            accepted += 1
            read_document(result.data, "result")
    return accepted


def damaged_text(dumps, seed):
    generator = random.Random(seed)
    tokens = re.split(r"(\W)", generator.choice(dumps))
    for _ in range(generator.choice([1, 1, 3])):
        at = generator.randrange(len(tokens))
        tokens[at : at + generator.choice([0, 1, 1, 1, 9])] = [
            generator.choice(generator.choice([tokens, ["", "\n"]]))
        ]
    return "".join(tokens).encode()


def damaged_binary(modules, seed):
    generator = random.Random(seed)
    words = array("I", generator.choice(modules))
    for _ in range(generator.choice([1, 1, 3])):
        at = generator.randrange(1, len(words))
        options = words[at] ^ 1 << generator.randrange(20), generator.choice(words), generator.randrange(300)
        words[at] = generator.choice(options)
    return words.tobytes()


def test_damaged_text():
    dumps = [path.read_text() for path in sorted((DATA / "nir").glob("*.nir"))]
    assert 0 < survivors(damaged_text(dumps, seed) for seed in range(600)) < 600


def test_damaged_binaries():
    modules = [compiled_file(name) for name in ("integers", "sizes", "floats", "control_flow")]
    assert 0 < survivors(damaged_binary(modules, seed) for seed in range(600)) < 600
