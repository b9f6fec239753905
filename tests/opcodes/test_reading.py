"""The C of Mesa 26.2's opcodes, as it is read, against results measured from that C when compiled."""

import gzip
import json
import re
from pathlib import Path

import pytest

from verirules.c.float_library import CONVERSIONS, with_bits
from verirules.c.library import FUNCTIONS
from verirules.c.program import Program
from verirules.c.statements import Interpreter
from verirules.c.values import CValue
from verirules.opcodes.concrete import template
from verirules.opcodes.context import FloatMode
from verirules.opcodes.reading import read_opcode
from verirules.rules.loading import open_checkout
from verirules.solve.bits.stages import decide
from verirules.solve.budget import Budget
from verirules.terms.floats import canonical, is_nan
from verirules.terms.formats import FORMATS
from verirules.terms.graph import eq, var

VECTORS = Path(__file__).parents[1] / "data" / "vectors-26.2.jsonl.gz"
FROM_LIBM = re.compile(r"f(sin|cos|exp2|log2|pow)(_.*)?")
# What these give for a NaN depends on whether it signals, or on a conversion that C leaves open.
SEES_NAN_BITS = re.compile(r"f2u\d+_sat|pack_2x16_to_[su]norm_2x8_v3d")


def is_nan_bits(bits, size):
    return bits & (FORMATS[size].sign - 1) > FORMATS[size].infinity


def has_nan(opcode, size, operands):
    if opcode.name.endswith("_v3d"):
        return any(is_nan_bits(operands[0][0] >> shift & 0xFFFF, 16) for shift in (0, 16))
    pairs = zip(opcode.inputs, operands, strict=True)
    return any(kind.is_float and is_nan_bits(lanes[0], kind.size or size) for kind, lanes in pairs)


def agrees(opcode, size, ours, measured):
    width = opcode.output.size or size
    if ours is None or not opcode.output.is_float:
        return ours == measured
    if FROM_LIBM.fullmatch(opcode.name) and not is_nan_bits(measured[0], width):
        in_single = width == 64 and opcode.name not in ("fsin", "fcos", "fpow")
        return abs(ours[0] - measured[0]) <= (1 << 29 if in_single else 1)  # one unit in the last place
    return ours == [FORMATS[width].nan if is_nan_bits(bits, width) else bits for bits in measured]


def test_every_opcode_is_read_and_gives_the_measured_results(mesa):
    tree, names, wrong, compared = open_checkout(mesa), set(), [], 0
    with gzip.open(VECTORS, "rt") as file:
        records = list(map(json.loads, file))
    for record in records:
        size, mode = record["bit_size"], FloatMode.named(record["mode"].replace("default", "ieee"))
        opcode = read_opcode(tree.opcode_text(record["op"]), wraps=True)
        meaning = template(opcode, size, mode, tree.release)
        names.add(opcode.name)
        for case in record["cases"]:
            *operands, measured = ([int(lane, 16) for lane in value] for value in case)
            if not (SEES_NAN_BITS.fullmatch(opcode.name) and has_nan(opcode, size, operands)):
                compared += 1
                if not agrees(opcode, size, meaning.run(operands), measured):
                    wrong.append((opcode.name, size, record["mode"], case))
    assert names == set(tree.opcodes) and len(names) == 446
    assert not wrong and compared > 104_000


def test_every_text_of_the_release_is_known(mesa):
    tree = open_checkout(mesa)
    assert [name for name in tree.opcodes if not tree.is_known(tree.opcode_text(name))] == []


@pytest.mark.parametrize(
    ("name", "operand"),
    [
        ("_mesa_float_to_half", CValue(var("x", 32), "float")),
        ("_mesa_half_to_float", CValue(var("x", 16), "uint")),
    ],
)
def test_stand_in_equals_the_c_that_it_stands_for(mesa, name, operand):
    program = Program(x for x in open_checkout(mesa).folder_headers.needed_by([name]) if x.kind != "variant")
    read, modelled = Interpreter(program, {}, FUNCTIONS).enter(name, [operand]), CONVERSIONS[name](operand)
    same = is_nan(operand.term) | (~read.undefined & eq(read.term, modelled.term))
    assert decide(with_bits(same, canonical), Budget(120)).proved
