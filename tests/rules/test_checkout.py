"""Opcodes take their meaning from the tree's C. Each test is a row of the table in docs/trees.md."""

import json
import re

import pytest
from support.small_tree import COMMUTATIVE, SmallTree

import verirules
from verirules.gate.meanings import changed_meanings
from verirules.run.cache import rule_key

NEVER_ABOVE = "(('ult', a, ('usub_sat', 'a@8', b)), False)"
BINARY = "uint, uint -> uint"


@pytest.fixture
def small(tmp_path):
    return SmallTree(tmp_path)


def test_text_that_is_proved_equal_leaves_the_model_and_the_cache_key(small):
    small.rules(NEVER_ABOVE)
    review = small.review()
    assert (review.exit_status, review.notes) == (0, [])
    assert rule_key(review.results[0].rule) == rule_key(verirules.parse(NEVER_ABOVE, "26.2")[0])


@pytest.mark.parametrize("where", ["opcode", "helper"])
def test_changed_meaning_is_used_and_shown(small, where):
    small.rules(NEVER_ABOVE)
    assert small.verdicts() == ["proved"]
    if where == "opcode":
        small.opcodes(usub_sat=(BINARY, "src0 - src1"))
    else:
        small.edit("src/util/order.h", "other : one", "other : other")
    review = small.review()
    assert [result.verdict for result in review.results] == ["refuted"]
    (note,) = review.notes
    assert note.startswith(
        "opcode usub_sat has changed, and the tree's meaning is used: at 32 bits, usub_sat("
    )
    a, b, in_tree = (int(x, 16) for x in re.findall(r"0x[\da-f]+", note)[:3])
    assert a < b and in_tree == (a - b) % 2**32 and note.endswith("and 0x0 in the model")


def test_new_opcode_needs_no_extension(small):
    small.opcodes(
        uavg=(BINARY, "(src0 & src1) + ((src0 ^ src1) >> 1)", COMMUTATIVE),
        swap2=("uint[2] -> uint[2]", "dst.x = src0.y; dst.y = src0.x;"),
        shift=("uint32, uint32 -> uint32", "src0 << src1"),
        fsquare=("float -> float", "src0 * src0"),
        fmul=("float, float -> float", "src1 * src0", COMMUTATIVE),
    )
    small.rules(
        "(('uavg', a, a), a)",
        "(('uavg', a, 0), a)",
        "(('swap2', ('swap2', a)), a)",
        "(('shift', a, 32), 5)",  # undefined in C, so anything refines it
        "(('iand', 'a@32', 0), ('shift', 0, a))",
        "(('fsquare', a), ('fmul', a, a))",
    )
    assert small.verdicts() == ["proved", "refuted", "proved", "proved", "refuted", "proved"]


def test_opcode_that_no_longer_commutes_is_matched_both_ways(small):
    small.rules("(('iadd', 'a@8', 0), a)", "(('iadd', a, a), 0)")
    small.opcodes(iadd=("int, int -> int", "(uint64_t)src0 - src1"))
    assert small.verdicts() == ["proved", "proved"]
    small.opcodes(iadd=("int, int -> int", "(uint64_t)src0 - src1", COMMUTATIVE))
    assert small.verdicts() == ["refuted", "proved"]


@pytest.mark.parametrize("body", ["fui(src0) & 0x80000000", "fui(src0) >= 0x80000000", "fui(src0) >> 31"])
def test_new_opcode_that_reads_a_float_as_bits_sees_which_nan_it_is(small, body):
    small.opcodes(
        top=("float32 -> uint32", body), fmul=("float32, float32 -> float32", "src0 * src1", COMMUTATIVE)
    )
    small.rules("(('top', a), ('top', ('fmul', a, 1.0)))", "(('top', 2.0), 0)")
    assert small.verdicts() == ["refuted", "proved"]


def test_new_opcode_that_copies_a_sign_sees_that_of_a_nan(small):
    unary = {"fabs": ("float -> float", "fabs((double)src0)"), "fneg": ("float -> float", "-(double)src0")}
    small.opcodes(fsigned=("float, float -> float", "copysign(src0, src1)"), **unary)
    small.rules(
        "(('fsigned', 'a@32', '#b(is_nan)'), ('fabs', a))", "(('fsigned', a, -1.0), ('fneg', ('fabs', a)))"
    )
    assert small.verdicts() == ["refuted", "proved"]


def test_lint_knows_new_opcodes(small):
    small.opcodes(uavg=(BINARY, "(src0 & src1) + ((src0 ^ src1) >> 1)", COMMUTATIVE))
    small.rules(
        "(('uavg', a, 0), ('iand', a, a))",
        "(('uavg', 0, a), ('iand', a, a))",
        "(('iand', ('uavg', a, a), b), ('iand', b, ('uavg', a, a)))",
        "(('umin', a, a), ('uavg', a, a))",
        "(('uavg', a, a), ('umin', a, a))",
    )
    assert 4 in [fault.rule.line for fault in verirules.lint_rules(small.root, jobs=1).faults]


def test_known_fault_of_the_folder_is_excused_only_as_it_is(small):
    body = "dst = bit_size == 64 ? ldexp(src0, src1) : ldexpf(src0, src1); if (!isnormal(dst)) dst = {};"
    small.rules("(('ldexp', 'a@32', 0), a)", "(('iabs', ('iabs', a)), ('iabs', a))")
    for otherwise, least, verdicts in (
        ("signbit(src0) ? -0.0f : 0.0f", "-src0", []),
        ("1.0f", "(src0 == INT32_MIN ? 0 : -src0)", ["ldexp", "iabs"]),
    ):
        iabs = ("int -> int", f"src0 >= 0 ? src0 : {least}")
        small.opcodes(ldexp=("float, int32 -> float", body.format(otherwise)), iabs=iabs)
        assert [note.split()[1] for note in changed_meanings(verirules.load(small.root))] == verdicts


def test_unsized_conversion_follows_each_size(small):
    table = {f"u2u{n}": (f"uint -> uint{n}", "src0 + 0") for n in (8, 16, 32, 64)}
    small.rules("(('ult', ('u2u', 'a@8'), 2), ('ult', a, 2))")
    small.opcodes(**table)
    assert small.verdicts() == ["proved"]
    small.opcodes(**table | {"u2u16": ("uint -> uint16", "src0 + 1")})
    assert small.verdicts() == ["refuted"]


def test_unreadable_opcode_is_unsupported_until_an_extension_defines_it(small, tmp_path):
    small.opcodes(usub_sat=(BINARY, "saturate_somehow(src0, src1)"))
    small.rules(NEVER_ABOVE, "(('iadd', a, 0), a)")
    review = small.review()
    assert [result.verdict for result in review.results] == ["unsupported", "proved"]
    assert review.results[0].reason == (
        "the tree's C for opcode 'usub_sat' is not read, because of the function saturate_somehow; "
        "give the opcode a meaning with --extend"
    )
    assert review.exit_status == 3
    assert (
        small.verdicts(extensions=[extension(tmp_path, "usub_sat", "ite(~ult(a, b), a - b, 0)")])
        == ["proved"] * 2
    )


def extension(folder, name, meaning, signature=BINARY):
    path = folder / "extension.py"
    lines = [
        "from verirules.extend import *",
        f"@opcode({signature!r})",
        f"def {name}(o, a, b): return {meaning}",
    ]
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("name", ["umin", "uleast"])
def test_extension_has_to_agree_with_the_tree(small, tmp_path, name):
    small.opcodes(uleast=(BINARY, "lesser(src0, src1)"))
    small.rules(f"(({name!r}, a, a), a)")
    assert small.verdicts(extensions=[extension(tmp_path, name, "ite(ult(a, b), a, b)")]) == ["proved"]
    review = small.review(extensions=[extension(tmp_path, name, "ite(slt(a, b), a, b)")])
    assert (review.results[0].verdict, review.exit_status) == ("invalid", 1)
    assert f"and the tree both define opcode '{name}', and differ: at 32 bits" in review.results[0].reason


def test_extension_may_follow_the_rounding_mode_where_c_cannot(small, tmp_path):
    signature = "float, float -> float"
    small.opcodes(fsum=(signature, "src0 + src1"))
    small.rules("(('fsum', a, b), ('fsum', b, a))")
    assert small.verdicts(extensions=[extension(tmp_path, "fsum", "o.add(a, b)", signature)]) == ["proved"]


def test_headers_with_other_line_ends_read_alike(small):
    small.rules(NEVER_ABOVE)
    text = "#define LESS(x, y) \\\n  (x < y)\n"
    text += "uint64_t lesser(uint64_t x, uint64_t y) { return LESS(x, y) ? x : y; }\n"
    small.write("src/util/order.h", "\ufeff" + text.replace("\n", "\r\n"))
    assert small.verdicts() == ["proved"]


def test_no_cache_keeps_no_comparison(small, tmp_path, monkeypatch):
    monkeypatch.setenv("VERIRULES_CACHE_DIR", str(tmp_path / "cache"))
    small.rules(NEVER_ABOVE)
    assert small.review(cache=False).exit_status == 0
    assert not (tmp_path / "cache").exists()
    small.opcodes(usub_sat=(BINARY, "src0 - src1"))
    assert small.verdicts() == ["refuted"]
    for kept in (tmp_path / "cache" / "answers").iterdir():
        kept.write_text(kept.read_text().replace("false", "true"))
    assert small.verdicts() == ["refuted"]


def test_opcodes_command(small, run_cli):
    assert run_cli("opcodes", ".", "-j1", "iadd").stdout == "iadd: equal\n\n1 opcode: 1 equal.\n"
    small.opcodes(
        iabs=("int -> int", "src0 >= 0 ? src0 : -src0"),
        inot=("int -> int", "-src0"),
        ineg=("int -> int", "negate(src0)"),
        twice=("uint -> uint", "src0 << 1"),
    )
    finished = run_cli("opcodes", ".", "-j1", "--format", "json")
    found = {row["name"]: row for row in json.loads(finished.stdout)["opcodes"]}
    assert finished.returncode == 1
    assert {name: row["status"] for name, row in found.items() if row["status"] != "equal"} == {
        "iabs": "different",
        "ineg": "unread",
        "inot": "different",
        "twice": "new",
    }
    assert found["ineg"]["reason"] == "the function negate"
    assert [(x["operands"], x["tree"], bool(x["fault"])) for x in found["iabs"]["differences"]] == [
        (["0x80000000"], "poison", True)
    ]
    (wrong,) = found["inot"]["differences"]
    assert int(wrong["tree"], 16) == -int(wrong["operands"][0], 16) % 2**32 and wrong["fault"] is None
    statuses = [verirules.check_opcodes(small.root, names=[x], jobs=1).exit_status for x in ("iabs", "ineg")]
    assert statuses == [0, 3]


def test_opcodes_command_refuses_bad_input(small, run_cli, tmp_path_factory):
    for arguments, message in (
        (["missing"], "no such file"),
        ([tmp_path_factory.mktemp("empty")], "not in a Mesa tree"),
        ([".", "nothing"], "no opcode or condition 'nothing'"),
        ([".", "--report", "json=src/util/order.h"], "order.h"),
    ):
        finished = run_cli("opcodes", *arguments)
        assert finished.returncode == 2 and message in finished.stderr
