"""Reading and writing ACO text."""

import os
import random
import re

import pytest
from support.aco_tools import (
    DUMPS,
    OPENING,
    ROOT,
    block,
    halves,
    opcodes,
    optimized,
    optimizer,
    program,
    tested,
)

from verirules.errors import InputError
from verirules.ir.formats import read_document

SIMPLE = program("M: %30, s1: %31:scc = s_and_bW %21, %22;" + tested(30))
MUTANTS = int(os.environ.get("VERIRULES_ACO_MUTANTS", 1000))


def rewritten(text):
    return optimizer().run(text.encode(), "in.aco")


def test_command_reports_the_selects_saved(run_cli, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.aco").write_text(SIMPLE)
    finished = run_cli("optimize", "in", "-o", "out")
    assert finished.returncode == 0
    assert "total s_cselect instructions: 4 -> 1 (-75.00%)" in finished.stdout
    assert "total ALU instructions: 9 -> 4 " in finished.stdout
    assert opcodes((tmp_path / "out/a.aco").read_text())["s_and_b32"] == 1


@pytest.mark.parametrize("title", ["", "After RA:\n"])
def test_a_dump_after_register_allocation_is_refused(title):
    with pytest.raises(
        InputError, match=r"in.aco:\d: .* register allocation .* 'After Instruction Selection'"
    ):
        rewritten(title + halves(DUMPS[0])[1])


def test_a_whole_log():
    nir = (ROOT / "tests/data/nir/control_flow.mesa22-radv.nir").read_text()
    before, allocated = halves(DUMPS[0])
    tail = f"After RA:\n{allocated}\nCompute Shader\ndisasm:\n\ts_endpgm ; bf810000\n"
    result = rewritten(nir + before + tail + SIMPLE)
    assert result.data == nir.encode() + rewritten(before).data + tail.encode() + rewritten(SIMPLE).data
    assert len({shader.name for shader in result.shaders}) == 2
    assert ["register allocation" in note for note in result.notes] == [True, False]
    assert rewritten(nir + tail).data == rewritten(nir).data + tail.encode()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.replace("\t", "    "),
        lambda text: text.replace("\t", ""),
        lambda text: "radv: 100% prêt\n" + text + "\n/* constant data */\n[000000] 00000001\n50% done",
        lambda text: text.partition("\n")[2],
    ],
)
def test_other_spellings_give_the_same_program(change):
    def statements(result):
        return [line.strip() for line in result.data.decode().splitlines() if re.search(r"%\d", line)]

    assert statements(rewritten(change(SIMPLE))) == statements(rewritten(SIMPLE))


def test_unmodelled_statements_pass_through_with_their_operands_renamed():
    kept = [
        "// shader.comp:12",
        "v1: (precise)(SzPreserve)%40 = v_fma_f32 -|%4|, (is16bit)%1, 1.0 clamp",
        "v2b: %41 = v_cvt_f16_f32 hi(%40).xx",
        "s1: %42, s1: %43:scc = s_and_b32 %1, 0.5",
        "s1: (noCSE)%44 = s_mov_b32 %1",
        "s2: %45, s1: %46:scc = s_or_b64 %24, 0x80000000",
        "p_parallelcopy",
        "s1: %47:m0 = %1",
        "exp %40, v1: undef, (%4, %41) en:r*** mrt0",
    ]
    lines = "s1: %30 = p_parallelcopy %1;" + ";".join(kept).replace("%1", "%30")
    written = [line.strip() for line in rewritten(program(lines)).data.decode().splitlines()]
    assert written[-len(kept) - 2 : -2] == kept


def test_an_instruction_gets_one_literal_at_most():
    lines = """s1: %30 = p_parallelcopy 0x1234; s1: %31 = s_cselect_b32 %30, 0x5678, %11:scc
        s2: %32, s1: %33:scc = s_lshl_b64 0x12345, 30; p_unit_test %31, %32, %33:scc"""
    after = optimized(program(lines))
    assert all(line.count("0x") <= 1 for line in after.splitlines() if " = s_" in line)
    assert "p_create_vector 0x40000000, 0x48d1" in after


def test_a_value_that_dominates_its_use_only_logically():
    text = block(0, [], OPENING + "p_cbranch_z %24")
    text += block(1, [0], "p_logical_start; M: %30, s1: %31:scc = s_or_bW %21, %22; p_branch")
    text += block(2, [0], "p_branch")
    text += block(3, [1, 2], "p_logical_start; s1: %32 = s_cselect_b32 %1, %2, %31:scc; p_unit_test %32")
    assert opcodes(optimized(text))["s_or_b32"] == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("%21, %22", "%21, %77", "13: %77 is used before it is defined"),
        ("%21, %22", "%21, %30", "13: %30 is used before it is defined"),
        ("%21, %22", "%21", r"13: s_and_b64 needs 2 definition\(s\) and 2 operand\(s\)"),
        ("s2: %30", "s2: %21", "13: %21 is defined twice"),
        ("s2: %30", "%30", "13: '%30' is not a definition"),
        ("s_and_b64 %21", "? %21", "13: .* is not an ACO instruction"),
        ("\ts2: %30", "radv: warning\n\ts2: %30", "13: this line is not ACO text"),
        ("linear preds: ", "linear preds: BB7, ", "2: there is no BB7"),
        ("/* logical", "\t/* illogical", "2: the label is not followed"),
        ("BB0\n", "\tp_branch\nBB1\n", "2: expected the label BB0"),
        ("\tp_logical_start", "\ts1: %70 = p_linear_phi %71", "5: %71 is never defined"),
        ("p_unit_test %92", "p_unit_test %" + "9" * 5000, "16: %9+ is too large"),
    ],
    ids=range(12),
)
def test_bad_input(old, new, message):
    with pytest.raises(InputError, match=f"^in.aco:{message}"):
        rewritten(SIMPLE.replace(old, new))


def mutant(text, rng):
    pieces = re.findall(rng.choice([r".*\n", r"\w+|\W", r"\S+|\s+"]), text)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(pieces)), rng.choice(pieces)
        pieces[at : at + 1] = rng.choice([[], [other], [other, pieces[at]], [rng.choice("%:,(=0\n\0٣")]])
    return "".join(pieces[: rng.randrange(len(pieces)) if rng.random() < 0.1 else None])


def test_damaged_dumps_are_refused_or_give_readable_output():
    rng, accepted = random.Random(1), 0
    texts = [SIMPLE] * 8 + [halves(dump)[0] for dump in DUMPS if dump.name.startswith(("loop", "divergent"))]
    for _ in range(MUTANTS):
        data = mutant(rng.choice(texts), rng).encode()
        try:
            result = optimizer(check=False).run(data, "in.aco")
        except InputError as error:
            assert str(error).startswith("in.aco:")
            continue
        accepted += 1
        assert len(read_document(result.data, "out.aco").shaders) == len(result.shaders), data
    assert MUTANTS / 10 < accepted < MUTANTS * 0.9


def test_export_refuses_scalar_rules(run_cli):
    finished = run_cli("export", ROOT / "examples/aco_peephole.py", "-o", "out.py")
    assert finished.returncode == 2 and "knows only NIR" in finished.stderr


def test_a_long_copy_may_have_an_undefined_operand():
    copies = (
        "\tp_parallelcopy\n\t    s1: %800 = 1\n\t    v1: %801 =  v1: undef\n\t    s1: %802 =  s1: undef\n"
    )
    result = rewritten(SIMPLE.replace("\tp_logical_end", copies + "\tp_logical_end", 1))
    assert result.fired and copies.encode() in result.data


def test_an_unknown_mark_keeps_its_instruction():
    text = rewritten(SIMPLE.replace("%30,", "(novel)%30,", 1)).data.decode()
    assert re.search(r"\(novel\)%30, .* = s_and_b(32|64) %21, %22", text)
