"""Every opcode against the results measured from Mesa's constant evaluator."""

import gzip
import json
import math
import random
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from support.vector_exceptions import APPROXIMATE, MAY_BE_POISON, ROUNDS_TOWARD_ZERO, as_float, is_excused

import verirules
from verirules.opcodes.concrete import template
from verirules.opcodes.context import FloatMode
from verirules.opcodes.releases import release_named
from verirules.opcodes.table import OPCODES
from verirules.solve.budget import Budget
from verirules.solve.smt.bits import query_for
from verirules.solve.smt.solvers import installed, solve
from verirules.terms.evaluate import arrays_of
from verirules.terms.expansion import expand
from verirules.terms.floats import FUNCTIONS, is_nan
from verirules.terms.graph import all_of, const, eq, node
from verirules.terms.walk import subterms, transform

RELEASE = "25.2"


def _read_vectors():
    by_opcode = defaultdict(list)
    with gzip.open(Path(__file__).parents[1] / "data" / "vectors.jsonl.gz", "rt") as file:
        for line in file:
            by_opcode[line.split('"', 4)[3]].append(line)
    return by_opcode


VECTORS = _read_vectors()
MEASURED = sorted(VECTORS.keys() & OPCODES.keys() - {"fmin_agx", "fmax_agx"})  # no case of theirs is right


@cache
def groups(name):
    """For each size and mode: the opcode's template, and the cases that it must reproduce."""
    opcode, found = OPCODES[name], []
    for record in map(json.loads, VECTORS[name]):
        size, mode = record["bit_size"], record["mode"].replace("default", "ieee")
        if size not in (opcode.sizes or [size]) or (name == "fquantize2f16" and size != 32):
            continue
        meaning = template(opcode, size, FloatMode.named(mode), release_named(RELEASE))
        nearest = template(opcode, size, FloatMode(), release_named(RELEASE))
        if mode == "rtz" and name not in ROUNDS_TOWARD_ZERO and meaning.results != nearest.results:
            continue
        cases = [[[int(lane, 16) for lane in value] for value in case] for case in record["cases"]]
        cases = [(c[:-1], c[-1]) for c in cases if not is_excused(opcode, size, mode, c[:-1], c[-1])]
        if cases:
            found.append((size, mode, meaning, cases))
    return found


def matches(name, size, got, measured):
    output = OPCODES[name].output
    if got == measured or not output.is_float:
        return got == measured
    width = output.size or size
    got, measured = as_float(got, width), as_float(measured, width)
    if math.isnan(got) or math.isnan(measured):
        return math.isnan(got) and math.isnan(measured)
    tolerance = 2**-9 if width == 16 else 2**-19
    close = math.isclose(got, measured, rel_tol=tolerance, abs_tol=tolerance * ("_" in name))
    return close and bool(APPROXIMATE.fullmatch(name))


@pytest.mark.parametrize("name", MEASURED)
def test_evaluator_reproduces_measurements(name):
    assert groups(name)
    for size, mode, meaning, cases in groups(name):
        columns = {
            variable: np.array([operands[index][lane] for operands, _ in cases], np.uint64)
            for index, lanes in enumerate(meaning.operands)
            for lane, variable in enumerate(lanes)
        }
        poison, *results = (
            x.tolist() for x in arrays_of([meaning.poison, *meaning.results], columns, len(cases))
        )
        assert not all(poison) or size == 1
        for row, (operands, measured) in enumerate(cases):
            got = [lane[row] for lane in results]
            context = (size, mode, [list(map(hex, lanes)) for lanes in (*operands, got, measured)])
            if poison[row]:
                assert MAY_BE_POISON.fullmatch(name), context
            else:
                assert all(matches(name, size, *pair) for pair in zip(got, measured, strict=True)), context
            if row % 16 == 0:
                assert verirules.evaluate(name, size, operands, mode, RELEASE) == (
                    None if poison[row] else got
                )


def unfolded(root, values):
    """With constants in place of the variables, and all the computing left to the solver."""
    return transform(root, lambda t, args: values[t] if t in values else node(t.op, t.width, args, t.param))


@pytest.mark.parametrize("solver", installed())
@pytest.mark.parametrize("name", [name for name in MEASURED if not APPROXIMATE.fullmatch(name)])
def test_solvers_reproduce_measurements(name, solver):
    claims, chooser = [], random.Random(name)
    for _, _, meaning, cases in groups(name):
        if any(term.op in FUNCTIONS for term in subterms(*meaning.results)):
            continue
        for operands, measured in chooser.sample(cases, min(len(cases), 3)):
            pairs = zip(meaning.operands, operands, strict=True)
            values = {
                x: const(bits, x.width)
                for names, lanes in pairs
                for x, bits in zip(names, lanes, strict=True)
            }
            same = all_of(
                is_nan(term)
                if OPCODES[name].output.is_float and math.isnan(as_float(bits, term.width))
                else eq(term, bits)
                for term, bits in zip(meaning.results, measured, strict=True)
            )
            claims.append(unfolded(expand(same | meaning.poison), values))
    goal = claims[0]
    for claim in claims[1:]:
        goal = node("and", 1, (goal, claim))
    assert solve(query_for(goal), Budget(60), solver).proved


# What the measurements cannot show: the evaluator's bugs, poison, and opcodes that came later.
@pytest.mark.parametrize(
    ("name", "size", "operands", "mode", "expected"),
    [
        ("iadd", 8, [[0xFF, 1], [2, 2]], "ieee", [1, 3]),
        ("uadd_sat", 8, [[0xFF], [1]], "ieee", [0xFF]),
        ("iadd_sat", 16, [[0x7FFF], [1]], "ieee", [0x7FFF]),
        ("isub_sat", 64, [[1 << 63], [1]], "ieee", [1 << 63]),
        ("uadd_carry", 8, [[0xFF], [1]], "ieee", [1]),
        ("udot_4x8_uadd_sat", 32, [[0], [0], [0x80000000]], "ieee", [0x80000000]),
        ("udot_2x16_uadd_sat", 32, [[0xFFFFFFFF], [0xFFFFFFFF], [0]], "ieee", None),
        ("unpack_unorm_2x16", 32, [[0xFFFF0000]], "ieee", [0, 0x3F800000]),
        ("imadsh_mix16", 32, [[3], [0x50000], [1]], "ieee", [0xF0001]),
        ("ufind_msb_rev", 64, [[1]], "ieee", [63]),
        ("ldexp", 32, [[0x7F800000], [1]], "ieee", [0x7F800000]),
        ("ldexp", 32, [[0x3F800000], [-149]], "ieee", [1]),
        ("fisnormal", 16, [[1]], "ieee", [0]),
        ("ffma", 16, [[0x3DF0], [0x3F40], [0x8001]], "ieee", [0x4161]),
        ("fadd", 32, [[0x3F800000], [0xA1800000]], "rtz", [0x3F7FFFFF]),
        ("feq", 32, [[1], [0]], "ftz", [1]),
        ("idiv", 32, [[0x80000000], [0xFFFFFFFF]], "ieee", [0]),
        ("f2u32", 32, [[0xBF000000]], "ieee", None),
        ("f2i8", 32, [[0x43000000]], "ieee", None),
        ("f2i8", 32, [[0xC3000000]], "ieee", [0x80]),
        ("f2i32", 16, [[0xFC00]], "ieee", None),
        ("f2i8_sat", 32, [[0x43000000, 0xFF800000, 0x7FC00000]], "ieee", [0x7F, 0x80, 0]),
        ("f2u16_sat", 16, [[0x7C00, 0xBC00]], "ieee", [0xFFFF, 0]),
        ("f2i32_rtne", 32, [[0x40200000, 0x40600000]], "ieee", [2, 4]),
        ("extract_u8", 16, [[0x1234], [2]], "ieee", None),
        ("ubitfield_extract", 64, [[0xAB << 56], [56], [8]], "ieee", [0xAB]),
        ("ibitfield_extract", 8, [[0xF0], [4], [5]], "ieee", None),
        ("bitfield_reverse", 8, [[0x03]], "ieee", [0xC0]),
        ("imul24_relaxed", 32, [[0x800000], [1]], "ieee", None),
        ("fcanonicalize", 32, [[0x80000001]], "ftz", [0x80000000]),
        ("fmad", 32, [[0x3F800001], [0x3F7FFFFE], [0xBF800000]], "ieee", [0]),
        ("ffma", 32, [[0x3F800001], [0x3F7FFFFE], [0xBF800000]], "ieee", [0xA8800000]),
        ("fmadz", 32, [[0], [0x7F800000], [0x3F800000]], "rtz", [0x3F800000]),
        ("fmul_rtz", 32, [[0x7F7FFFFF], [0x40000000]], "ieee", [0x7F7FFFFF]),
        ("f2f16_ru", 32, [[0x3F800001, 0xBF800001]], "ieee", [0x3C01, 0xBC00]),
        ("f2f16_rd", 32, [[0x3F800001, 0xBF800001]], "ieee", [0x3C00, 0xBC01]),
        # 1.0, 448, 464 (a tie that rounds down), 465, the least denormal and a tie below it.
        (
            "f2e4m3fn",
            32,
            [[0x3F800000, 0x43E00000, 0x43E80000, 0x43E88000]],
            "ieee",
            [0x38, 0x7E, 0x7E, 0xFF],
        ),
        ("f2e4m3fn", 32, [[0x3B000000, 0x3A800000, 0x80000000]], "ieee", [1, 0, 0x80]),
        ("f2e4m3fn_sat", 32, [[0xFF800000, 0x7FC00000]], "ieee", [0xFE, 0xFF]),
    ],
)
def test_documented_meaning(name, size, operands, mode, expected):
    assert verirules.evaluate(name, size, operands, mode) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("iadx", 8, [[1], [1]]), "unknown opcode 'iadx'; did you mean 'iadd'"),
        (("iadd", 8, [[1]]), "takes 2 operands"),
        (("fadd", 8, [[1], [1]]), "no 8-bit form"),
        (("fdot2", 32, [[1], [1]]), "needs 2 components"),
        (("iadd", 8, [[1], [1]], "fast"), "unknown float mode"),
    ],
)
def test_evaluate_refuses_bad_input(arguments, message):
    with pytest.raises(verirules.InputError, match=message):
        verirules.evaluate(*arguments)
