"""`discover` on shaders, from the harvest to the written file."""

import json
import runpy
import sys

import pytest
from click.testing import CliRunner
from support.shader_tools import DATA, nir, stored

import verirules
from verirules.cli import main
from verirules.discover.corpus import Corpus
from verirules.discover.harvest import as_written, harvested
from verirules.discover.merging import GivenRules
from verirules.discover.results import Discovery, FoundRule, Measured
from verirules.discover.rounds import Rounds
from verirules.discover.selection import Selection

ABSORBED = nir("32x2 %6 = @load; 32x2 %7 = @load; 32x2 %8 = ior %6, %7; 32x2 %9 = iand %8, %6; @store (%9)")
GIVEN = "optimizations = [(('iadd', 'a', 0), 'a')]\n"


def rules_of(*texts):
    return [rule for text in texts for rule in verirules.parse(text)]


def corpus_of(tmp_path, *bodies, given=()):
    for number, body in enumerate(bodies):
        (tmp_path / f"{number}.nir").write_bytes(nir(body))
    return Corpus(sorted(tmp_path.glob("*.nir")), verirules.Optimizer(rules_of(*given)))


def test_the_file_is_proved_and_does_what_the_report_says(run_cli, tmp_path):
    (tmp_path / "given.py").write_text(GIVEN)
    (tmp_path / "a.nir").write_bytes(ABSORBED)
    finished = run_cli(
        "discover", "a.nir", "-o", "new.py", "--rules", "given.py", "--report", "json=r.json", "-j1"
    )
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "total ALU instructions: 4 -> 0 (-100.00%)\nhelped: 1\nHURT: 0" in finished.stdout
    assert (
        "    # 2 hits in 1 shader, instructions -4, cost -4; a.nir:13\n" in (tmp_path / "new.py").read_text()
    )
    report = json.loads((tmp_path / "r.json").read_text())
    assert [(rule["hits"], rule["place"]) for rule in report["rules"]] == [(2, "a.nir:13")]
    found = verirules.load(tmp_path / "new.py")
    assert verirules.verify(found, jobs=1).exit_status == 0
    assert stored(verirules.optimize(ABSORBED, found).data) == ["%6"]

    again = run_cli("discover", "a.nir", "-o", "more.py", "--rules", "given.py", "--rules", "new.py", "-j1")
    assert again.returncode == 3
    assert not (tmp_path / "more.py").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either shaders or -e"),
        (["a.nir", "-e", "('inot', a)"], "not both"),
        (["missing.spv"], "missing.spv: No such file"),
        (["given.py", "--rules", "given.py"], "neither a SPIR-V binary"),
        (["empty"], "no .spv or .nir files"),
        (["a.nir", "--time", "nan"], "the time must be"),
        (["a.nir", "-o", "a.nir"], "would replace the shader"),
        (["a.nir", "-o", "given.py", "--rules", "given.py"], "would replace the rule file"),
        (["a.nir", "-o", "no/new.py"], "does not exist"),
    ],
)
def test_bad_input(run_cli, tmp_path, arguments, message):
    (tmp_path / "given.py").write_text(GIVEN)
    (tmp_path / "a.nir").write_bytes(ABSORBED)
    (tmp_path / "empty").mkdir()
    finished = run_cli("discover", "-o", "new.py", *arguments)
    assert finished.returncode == 2
    assert message in finished.stderr
    assert not (tmp_path / "new.py").exists()


def test_a_file_counts_once_under_all_its_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.nir").write_bytes(ABSORBED)
    found = verirules.discover("a.nir", tmp_path, rules=[], patterns=1, jobs=1)
    assert len(found.shaders) == 1


def test_aco_text_is_refused():
    with pytest.raises(verirules.InputError, match="not in ACO text"):
        verirules.discover(DATA.parent.parent / "examples" / "aco_booleans.aco", rules=[])


def test_the_harvest_has_literals_sizes_and_known_bits(tmp_path):
    body = "32 %6 = load_const (0x00000003); 32 %7 = ishl %1, %6; 32 %8 = iand %6, %7; @store (%8)"
    (sample,) = corpus_of(tmp_path, body).samples
    assert {as_written(tree) for tree in harvested(sample.settled, 4)} == {
        ("ishl", "a@32", 3),
        ("iand", "a@32", 3),
        ("iand", "a@32(is_unsigned_multiple_of_8)", 3),
        ("iand", ("ishl", "a@32", 3), 3),
    }


def test_both_zeros_are_harvested_apart(tmp_path):
    bodies = [f"32 %6 = load_const ({x:#010x}); 32 %7 = fadd %1, %6; @store (%7)" for x in (0, 1 << 31)]
    functions = [x for sample in corpus_of(tmp_path, *bodies).samples for x in sample.settled]
    assert sorted(repr(as_written(tree)[2]) for tree in harvested(functions, 4)) == ["-0.0", "0.0"]


DE_MORGAN = "(('iand', ('inot', a), ('inot', b)), ('inot', ('ior', a, b)))"
BOTH_FALSE = "32 %6 = inot %1; 32 %7 = inot %2; 32 %8 = iand %6, %7; @store (%8)"


def adopted(corpus, text):
    selection = Selection(corpus)
    selection.offer([], *rules_of(text))
    return {rule.text: gain.instructions for rule, gain in selection.gains.items()}


def test_a_rule_spares_the_shaders_that_it_would_hurt(tmp_path):
    corpus = corpus_of(tmp_path, BOTH_FALSE, BOTH_FALSE + "; @store (%6); @store (%7)")
    ((text, gain),) = adopted(corpus, DE_MORGAN).items()
    assert ("is_used_once" in text, gain) == (True, 1)


def test_a_multiply_add_counts_as_one_instruction_where_its_operand_stays(tmp_path):
    """Were the conversion shared, a test and a select would take the place of one fused instruction."""
    body = (
        "32 %6 = @load; 32 %7 = load_const (0x2); 32 %8 = iand %6, %7; 32 %9 = u2f32 %8;"
        "32 %10 = load_const (0x40000000); 32 %11 = fmul %9, %10; 32 %12 = fadd %11, %10; @store (%12)"
    )
    search = "('fadd', ('fmul', ('u2f32', ('iand', 'a@32', 2)), 2.0), 2.0)"
    (text,) = adopted(corpus_of(tmp_path, body), f"{search}, ('bcsel', ('ieq', ('iand', a, 2), 0), 2.0, 6.0)")
    assert "u2f32(is_used_once)" in text


def test_a_rule_that_the_given_ones_undo_is_dropped(tmp_path):
    back = "(('inot', ('ior', a, b)), ('iand', ('inot', a), ('inot', b)))"
    assert adopted(corpus_of(tmp_path, BOTH_FALSE, given=[back]), DE_MORGAN) == {}


def test_a_rule_is_switched_off_where_it_would_undo_a_lowering():
    back = "(('inot', ('ior', a, b)), ('iand', ('inot', a), ('inot', b)), 'options->lower_nor')"
    given = GivenRules(verirules.Optimizer(rules_of(back)), {})
    (kept,) = given.without_loops(rules_of(DE_MORGAN)).values()
    assert kept.condition == "!options->lower_nor"


def test_what_a_skipped_rule_would_do_is_not_missing(tmp_path):
    corpus = corpus_of(tmp_path, BOTH_FALSE, given=["(('fneg', ('fneg', a)), a)", "(('fadd', a, 0.0), a)"])
    given = GivenRules(corpus.optimizer, {})
    assert given.derive(*rules_of("(('fadd(nsz,is_only_used_as_float)', 'a@32', 0.0), a)"))
    assert not given.derive(*rules_of(DE_MORGAN))


def test_what_the_late_pass_does_is_not_missing(tmp_path):
    (tmp_path / "late.py").write_text(f"a, b = 'ab'\nlate_optimizations = [{DE_MORGAN}]")
    given = GivenRules(verirules.Optimizer(verirules.load(tmp_path / "late.py")), {})
    assert given.derive(*rules_of(DE_MORGAN))


def test_a_pattern_gets_a_replacement_unless_the_given_rules_derive_it():
    pattern = "('iand', ('ior', a, b), a)"
    (found,) = verirules.discover(expressions=[pattern], jobs=1).rules
    assert str(found.rule.replace) == "a"
    known = verirules.discover(expressions=[pattern], rules=[found.rule], jobs=1)
    assert known.exit_status == 3
    assert "derive" in known.notes[0]


def test_a_files_name_stays_in_its_comment(tmp_path):
    place = "a\nraise SystemExit\r\udc80.nir:1"
    text = Discovery([FoundRule(*rules_of(DE_MORGAN), Measured(1, 1, place, 1, 1))]).text
    (tmp_path / "new.py").write_text(text)
    assert [rule.text for rule in verirules.load(tmp_path / "new.py")] == [rules_of(DE_MORGAN)[0].text]


def test_mesas_generator_accepts_the_file(tmp_path, mesa, monkeypatch):
    pytest.importorskip("mako", reason="Mesa's generator needs Mako")
    rule = "('iand', ('ushr', 'a@32', 8), 0xffffff), ('ushr', a, 8)"
    (tmp_path / "new.py").write_text(verirules.discover(expressions=[rule], jobs=1).text)
    monkeypatch.syspath_prepend(mesa / "src/compiler/nir")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    rules = runpy.run_path(tmp_path / "new.py")["optimizations"]
    assert "nir_op_iand" in __import__("nir_algebraic").AlgebraicPass("found", rules).render()


def test_ctrl_c_keeps_what_was_found(tmp_path, monkeypatch):
    adopt = Rounds._adopt

    def interrupted(*arguments):
        adopt(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(Rounds, "_adopt", interrupted)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "given.py").write_text(GIVEN)
    (tmp_path / "a.nir").write_bytes(ABSORBED)
    finished = CliRunner().invoke(main, ["discover", "a.nir", "-o", "new.py", "--rules", "given.py", "-j1"])
    assert finished.exit_code == 130
    assert stored(verirules.optimize(ABSORBED, verirules.load(tmp_path / "new.py")).data) == ["%6"]


@pytest.mark.parametrize("replacement", ["('iadd', a, b)", "('iadd', b, a)"])
def test_a_rule_that_loops_by_itself_is_left_out(replacement):
    found = verirules.discover(expressions=[f"('iadd', a, b), {replacement}"], jobs=1)
    assert (found.rules, len(found.notes)) == ([], 1)
    assert "loop" in found.notes[0]


def test_a_general_form_still_rewrites():
    (found,) = verirules.discover(expressions=["('fmul', 'a@16', 2.0), ('fadd', a, a)"], jobs=1).rules
    assert found.rule.text == "fmul(a, 2.0) -> fadd(a, a)"


def test_a_pattern_gets_no_opcode_that_is_lowered():
    given = rules_of("(('fsat', a), ('fmax', ('fmin', ('fmax', a, 0.0), 1.0), 0.0), 'options->lower_fsat')")

    def replacements(**options):
        clamp = "('fmin', ('fmax', ('fmax', a, -1.0), 0.0), 1.0),"
        found = verirules.discover(expressions=[clamp], rules=given, options=options, jobs=1)
        return [str(x.rule.replace) for x in found.rules]

    assert replacements() == ["fsat(a)"]
    (lowered,) = replacements(lower_fsat=1)
    assert "fsat" not in lowered


def test_an_option_lowers_its_opcode_without_given_rules():
    clamp = "('fmin', ('fmax', ('fmax', a, -1.0), 0.0), 1.0)"
    (found,) = verirules.discover(expressions=[clamp], options={"lower_fsat": 1}, jobs=1).rules
    assert "fsat" not in found.rule.text
    assert "fsat" not in GivenRules(verirules.Optimizer(options={"lower_fsat": 1}), {}).usable_opcodes


def test_two_texts_with_one_answer_give_one_rule():
    texts = ["('iand', ('ior', a, b), a)", "('iand', ('ior', a, b), a), a"]
    assert len(verirules.discover(expressions=texts, jobs=1).rules) == 1


def test_what_a_dot_products_range_removes_is_not_harvested(tmp_path):
    body = "32x2 %6 = @load; 32x2 %7 = @load; 32 %8 = fdot2 %6, {}; 32 %9 = fabs %8; @store (%9)"
    given = ["(('fabs(nsz)', 'a(is_not_negative)'), ('fcanonicalize', a))"]
    samples = corpus_of(tmp_path, *map(body.format, ["%6", "%7", "%6.yx"]), given=given).samples
    assert [("fabs", "a@32") in harvested(x.settled, 4) for x in samples] == [False, True, True]


BYTE = "('iand', ('ushr', 'a@32', 8), 255)"
BYTE_RULES = (
    f"({BYTE}, ('extract_u8', a, 1), '!options->lower_bytes')",
    "(('extract_u8', a, 'b@32'), ('iand', ('ushr', a, ('imul', b, 8)), 255), 'options->lower_bytes')",
)


def test_a_lowering_that_names_32_bits_counts_and_one_of_doubles_does_not():
    doubles = "(('ffloor@64', a), ('fadd', a, ('fneg', ('ffract', a))), 'options->lower_bytes')"
    options = {"lower_bytes": 1}
    given = GivenRules(verirules.Optimizer(rules_of(*BYTE_RULES, doubles), options=options), options)
    assert given.lowered == {"extract_u8"}


def test_a_rule_for_booleans_alone_does_not_lower_its_opcode():
    rules = verirules.parse("(('ixor', 'a@bool', 'b@bool'), ('ine', a, b))", "25.1")
    assert not GivenRules(verirules.Optimizer(rules), {}).lowered


@pytest.mark.parametrize(
    ("option", "pattern", "opcode"),
    [("lower_extract_byte", BYTE, "extract_u8"), ("lower_flrp32", "('fdiv', 'a@32', a)", "flrp")],
)
def test_an_option_need_not_be_named_after_the_opcode_that_it_lowers(option, pattern, opcode):
    given = rules_of(f"(('iadd', a, 0), a, 'options->{option}')")
    found = verirules.discover(expressions=[pattern], rules=given, options={option: 1}, jobs=1)
    assert opcode not in found.text


def test_a_loop_is_seen_behind_a_rule_that_an_option_switches_off():
    given = GivenRules(verirules.Optimizer(rules_of(*BYTE_RULES)), {})
    (kept,) = given.without_loops(rules_of(f"({BYTE}, ('extract_u8', a, 1))")).values()
    assert kept.condition == "!options->lower_bytes"


def test_a_rule_that_loops_under_two_given_options_together_is_left_out():
    back = (
        "(('inot', ('ior', a, b)), ('ixor', ('ior', a, b), -1), 'options->one')",
        "(('ixor', ('ior', a, b), -1), ('iand', ('inot', a), ('inot', b)), 'options->other')",
    )
    options = {"one": 1, "other": 1}
    given = GivenRules(verirules.Optimizer(rules_of(*back), options=options), options)
    assert given.without_loops(rules_of(DE_MORGAN)) == {}


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("!options->x", ["!options->x && !options->lower_nor"]),
        ("!options->x || options->y", ["(!options->x || options->y) && !options->lower_nor"]),
        ("options->lower_nor", []),
    ],
)
def test_a_guard_covers_the_rules_own_condition_and_never_contradicts_it(own, expected):
    back = "(('inot', ('ior', a, b)), ('iand', ('inot', a), ('inot', b)), 'options->lower_nor')"
    given = GivenRules(verirules.Optimizer(rules_of(back)), {})
    forth = f"(('iand', ('inot', a), ('inot', b)), ('inot', ('ior', a, b)), '{own}')"
    assert [x.condition for x in given.without_loops(rules_of(forth)).values()] == expected
