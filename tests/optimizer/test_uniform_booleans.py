"""The transformation on small programs and on RADV's dumps."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest
from support.aco_tools import (
    DUMPS,
    OPENING,
    block,
    boolean_logic,
    halves,
    opcodes,
    optimized,
    optimizer,
    program,
    tested,
)

import verirules

both_waves = pytest.mark.parametrize("wave", [32, 64])


def logic_after(lines, wave):
    """With `bW` for the instructions that are still as wide as a mask."""
    return set(boolean_logic(optimized(program(lines, wave), wave)))


@both_waves
@pytest.mark.parametrize(
    ("op", "narrow"), [("and", "s_and_b32"), ("or", "s_or_b32"), ("xor", "s_absdiff_i32")]
)
def test_logic_is_narrowed(op, narrow, wave):
    found = logic_after(f"M: %30, s1: %31:scc = s_{op}_bW %21, %22;" + tested(30), wave)
    assert found == {f"{narrow}(%11, %12)", f"test({narrow}(%11, %12).scc)"}


@both_waves
def test_definitions_are_swapped_unless_scc_is_needed(wave):
    chain = "M: %30, s1: %31:scc = s_and_bW %21, %22; M: %32, s1: %33:scc = s_or_bW %30, %23;" + tested(32)
    assert "s_or_b32(%13, s_and_b32(%11, %12))" in logic_after(chain, wave)
    for reader in (tested(30, 80), "p_cbranch_z %31:scc"):
        assert "s_or_b32(%13, s_and_b32(%11, %12).scc)" in logic_after(chain + reader, wave)


@both_waves
def test_a_mask_that_is_used_stays_and_is_read_through_its_scc(wave):
    lines = "M: %30, s1: %31:scc = s_and_bW %21, %22; v1: %40 = v_cndmask_b32 0, %4, %30;"
    wide = f"s_and_b{wave}(mask(%11), mask(%12))"
    narrow = f"s_or_b32(%13, {wide}.scc)"
    found = logic_after(lines + "M: %32, s1: %33:scc = s_or_bW %30, %23;" + tested(32), wave)
    assert found == {"mask(%11)", "mask(%12)", wide, narrow, f"test({narrow}.scc)"}


def test_readers_in_two_branches_share_one_instruction():
    text = block(
        0, [], OPENING + "M: %30, s1: %31:scc = s_or_bW %21, %22; p_unit_test %30; p_cbranch_z %13:scc"
    )
    text += "".join(block(n, [0], f"p_logical_start; {tested(30, 40 * n)} s_endpgm") for n in (1, 2))
    found = opcodes(optimized(text))
    assert (found["s_or_b64"], found["s_and_b64"]) == (1, 0)


@both_waves
def test_divergent_logic_stays(wave):
    text = program("M: %30, s1: %31:scc = s_and_bW %21, %24; p_unit_test %22, %23;" + tested(30), wave)
    assert optimized(text, wave) == text


@both_waves
@pytest.mark.parametrize("op", ["andn2", "orn2", "nand", "nor", "xnor"])
def test_other_opcodes_stay(op, wave):
    text = program(f"M: %30, s1: %31:scc = s_{op}_bW %21, %22; p_unit_test %23;" + tested(30), wave)
    assert optimized(text, wave) == text


@both_waves
@pytest.mark.parametrize("operand", ["5", "0x1234", "%0:exec", "%30"])
def test_unsuitable_operands(operand, wave):
    """Mesa abcc83e7134: an operand was a constant, or had been combined into another opcode."""
    lines = f"M: %30, s1: %31:scc = s_andn2_bW %22, %23; M: %32, s1: %33:scc = s_xor_bW %21, {operand};"
    found = opcodes(optimized(program(lines + tested(32), wave), wave))
    assert (found[f"s_xor_b{wave}"], found[f"s_and_b{wave}"], found["s_absdiff_i32"]) == (1, 1, 0)


@both_waves
def test_negation_that_is_masked_with_exec(wave):
    """Mesa 4d34abd15c9: this s_and counted as a uniform boolean even after it became s_andn2."""
    negation = "M: %30, s1: %31:scc = s_not_bW %21; M: %32, s1: %33:scc = s_and_bW %30, %0:exec;"
    combined = "M: %32, s1: %33:scc = s_andn2_bW %0:exec, %21;"
    for first in (negation, combined):
        lines = first + "M: %34, s1: %35:scc = s_xor_bW %32, %22; p_unit_test %35;" + tested(34)
        found = opcodes(optimized(program(lines, wave), wave, runs=32))
        assert (found[f"s_xor_b{wave}"], found["s_absdiff_i32"]) == (1, 0)


@both_waves
@pytest.mark.parametrize("constant", ["0", "-1", "7", "0x12345"])
def test_negated_constant(constant, wave):
    """Mesa 6dc182b6b21: the constant's value was taken for the number of a temporary."""
    lines = f"M: %30, s1: %31:scc = s_not_bW {constant}; M: %32, s1: %33:scc = s_and_bW %30, %21;"
    found = logic_after(lines + "p_unit_test %31:scc;" + tested(32), wave)
    assert ("mask(%11)" in found) == (constant not in ("0", "-1"))


@both_waves
def test_negation_is_narrowed(wave):
    lines = "M: %30, s1: %31:scc = s_not_bW %21; M: %32, s1: %33:scc = s_and_bW %30, %22;" + tested(32)
    assert "test(s_and_b32(%12, s_absdiff_i32(%11, ?)).scc)" in logic_after(lines, wave)


@both_waves
def test_a_condition_that_may_be_above_one_is_compared_first(wave):
    lines = "M: %30 = s_cselect_bW -1, 0, %1:scc; M: %32, s1: %33:scc = s_xor_bW %30, %22;" + tested(32)
    found = opcodes(optimized(program(lines, wave), wave, runs=32))
    assert (found["s_cmp_lg_u32"], found["s_absdiff_i32"]) == (1, 1)


@pytest.mark.parametrize(
    "lines",
    [
        "p_logical_end;" + tested(21),
        "s2: %0:exec = p_parallelcopy 0;" + tested(21),
        *(
            "s1: %30 = s_cselect_b32 -1, 0, %11:scc;"
            f"s1: %31, s1: %32:scc = s_and_b32 %30, %0:exec_{half}; p_unit_test %32"
            for half in ("lo", "hi")
        ),
    ],
    ids=["linear code", "written", "low half", "high half"],
)
def test_exec_that_may_be_empty(lines):
    assert "%0:exec" in optimized(program(lines), runs=32).partition("s_and")[2]


def test_a_write_to_the_high_half_of_exec_as_mesa_22_prints_it():
    after = optimized(program("s1: %0:s[127] = p_parallelcopy 0;" + tested(21)), runs=0)
    assert opcodes(after)["s_and_b64"] == 1


def test_exec_is_not_merged_or_moved():
    def masked(at):
        return f"M: %{at}, s1: %{at + 1}:scc = s_and_bW %24, %0:exec; p_demote_to_helper %24;"

    text = program(masked(30) + masked(32) + "M: %34, s1: %35:scc = s_not_bW %30; p_unit_test %32, %34")
    assert opcodes(optimized(text))["s_and_b64"] == 2
    moving = verirules.Optimizer(
        verirules.parse("(('s_not_b64', ('s_and_b64', a, b)), ('s_nand_b64', a, b))")
    )
    assert opcodes(optimized(text, using=moving))["s_nand_b64"] == 1


def test_a_long_chain_collapses():
    links = "".join(
        f"M: %{100 + 2 * n}, s1: %{101 + 2 * n}:scc = s_{('xor', 'and', 'xor', 'or')[n % 4]}_bW "
        f"%{98 + 2 * n if n else 23}, %{21 + n % 3};"
        for n in range(2000)
    )
    after = optimized(program(links + tested(4098)), using=optimizer(check=False), runs=2)
    assert "b64" not in after and sum(key.count(".scc") for key in boolean_logic(after)) == 1


def test_a_rule_of_the_users_own():
    rules = verirules.parse(
        "[(('s_and_b64', a, ('s_not_b64', b)), ('s_andn2_b64', a, b)),"
        " (('s_xor_b32', a, b), ('s_absdiff_i32', a, b)),"
        " (('s_or_b32', a, a), ('iand', a, a))]"
    )
    own = verirules.Optimizer(rules)
    lines = """M: %30, s1: %31:scc = s_not_bW %21; M: %32, s1: %33:scc = s_and_bW %30, %24
        s1: %34, s1: %35:scc = s_xor_b32 %1, %2; s1: %36, s1: %37:scc = s_or_b32 %34, %34
        p_unit_test %32, %36"""
    found = opcodes(optimized(program(lines), using=own))
    assert [found[op] for op in ("s_andn2_b64", "s_not_b64", "s_xor_b32", "s_or_b32")] == [1, 0, 1, 1]
    assert list(own.skipped.values()) == ["refuted"]


def masks(logic):
    return Counter({key: count for key, count in logic.items() if key.startswith("mask(")})


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_dumps_get_the_rewrites_that_aco_made(dump):
    before, allocated = halves(dump)
    after = optimized(before, 32 if "wave32" in dump.name else 64, runs=4)
    last_selected = max(map(int, re.findall(r"%(\d+)", before)))
    ours, theirs = boolean_logic(after), boolean_logic(allocated, last_selected)
    if dump.name.startswith("negated"):  # ACO makes an s_andn2 there, which needs both masks
        assert masks(ours) < masks(theirs)
    else:
        assert ours == theirs != boolean_logic(before)
    assert optimized(after, runs=0) == after


def test_further_dumps_get_the_rewrites_that_aco_made():
    if "VERIRULES_ACO" not in os.environ:
        pytest.skip("set VERIRULES_ACO to a folder of NAME.isel.aco and NAME.ra.aco")
    dumps = sorted(Path(os.environ["VERIRULES_ACO"]).glob("*.isel.aco"))
    assert dumps
    for dump in dumps:
        after = optimized(dump.read_text(), 32 if "wave32" in dump.name else 64)
        assert boolean_logic(after) == boolean_logic(
            dump.with_name(dump.name.replace("isel", "ra")).read_text()
        )
