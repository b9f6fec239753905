"""Conditions take their meaning from the tree's C. Each test is a row of the table in docs/trees.md."""

import pytest
from support.small_tree import HELPERS, OPERAND, SmallTree, constant_test

import verirules
from verirules.opcodes.known_texts import is_known
from verirules.rules.loading import open_checkout
from verirules.run.cache import rule_key
from verirules.semantics.condition_comparison import difference_from_model
from verirules.semantics.conditions import CONDITIONS
from verirules.semantics.read_conditions import read_condition

MASKS = "(('iand', '#a@8(is_ult_32)', 31), a)"
LIMIT = "#define LIMIT (1 << 5)\n"


@pytest.fixture
def small(tmp_path):
    tree = SmallTree(tmp_path)
    tree.write(HELPERS, LIMIT + constant_test("is_ult_32", "v < LIMIT"))
    tree.rules(MASKS)
    return tree


def test_text_that_is_proved_equal_leaves_the_model_and_the_cache_key(small):
    review = small.review()
    assert (review.exit_status, review.notes) == (0, [])
    assert rule_key(review.results[0].rule) == rule_key(verirules.parse(MASKS, "26.2")[0])


def test_changed_macro_is_used_and_shown(small):
    small.edit(HELPERS, "1 << 5", "33")
    review = small.review()
    assert review.results[0].verdict == "refuted"
    assert review.notes == [
        "condition is_ult_32 has changed, and the tree's meaning is used: "
        "at 32 bits, is_ult_32(uint 0x20) is true in the tree and false in the model"
    ]


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("1 << 5", "16", "proved"),
        ("n = 0", "n = 1", "refuted"),
        ("n != count", "n != count && n < 4", "refuted"),  # right for a scalar, and up to a vec4
        ("return passes", "return passes || count == 3", "refuted"),
        ("return passes", "return passes || !nir_src_is_const(alu->src[at].src)", "proved"),
        ("v < LIMIT", "1 << v < 1ull << LIMIT", "refuted"),  # undefined from 32 on, so it may pass
        ("lanes[n]", "n", "unsupported"),
        ("alu->src[at].src, lanes", "alu->src[0].src, lanes", "unsupported"),
    ],
)
def test_every_lane_has_to_be_tested(small, old, new, verdict):
    small.edit(HELPERS, old, new)
    assert small.verdicts() == [verdict]


IS_FLOAT = "nir_alu_type_get_base_type(nir_op_infos[alu->op].input_types[at]) == nir_type_float"
AS_FLOAT = "nir_src_comp_as_float(alu->src[at].src, lanes[n])"


@pytest.mark.parametrize(
    ("test", "verdict"),
    [
        (f"{IS_FLOAT} ? {AS_FLOAT} < 32 : v < 64", "refuted"),
        (f"{IS_FLOAT} ? {AS_FLOAT} < 32 : v < 32", "proved"),
        (f"v < 64 || {AS_FLOAT} < 32", "refuted"),
    ],
)
def test_reading_a_byte_as_a_float_rules_out_that_path_only(small, test, verdict):
    small.edit(HELPERS, "v < LIMIT", test)
    assert small.verdicts() == [verdict]


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("return passes", "\n#ifdef __x86_64__\npasses = true;\n#endif\nreturn passes", "unsupported"),
        ("passes = v < LIMIT;", "\n#if !FROM_NIR_H\npasses = v < LIMIT;\n#endif\n", "unsupported"),
        (LIMIT, f"#ifndef __SSE__\n{LIMIT}#else\n#define LIMIT 64\n#endif\n", "unsupported"),
        (LIMIT, f"#if A\n#if B\n#define LIMIT 64\n#endif\n#else\n{LIMIT}#endif\n", "unsupported"),
        (LIMIT, f"#ifndef GUARD\n#define GUARD\n{LIMIT}#endif\n", "proved"),
        (LIMIT, f"#ifdef __SSE__\n#define OTHER 64\n#endif\n{LIMIT}", "proved"),
        ("return passes", "\n#if 0\n#if A\n#else\npasses = 1;\n#endif\n#endif\nreturn passes", "proved"),
        ("return passes", "\n#ifndef NDEBUG\ncheck(alu);\n#endif\nreturn passes", "proved"),
    ],
)
def test_condition_that_depends_on_the_build_is_not_read(small, old, new, verdict):
    small.edit(HELPERS, old, new)
    assert small.verdicts() == [verdict]


@pytest.mark.parametrize(("limit", "verdict"), [(32, "proved"), (64, "refuted")])
def test_the_portable_form_of_a_utility_is_its_meaning(small, limit, verdict):
    forms = f"#ifdef __SSE__\n#define LIMIT fast_limit()\n#else\n#define LIMIT {limit}\n#endif\n"
    small.write("src/util/limits.h", forms)
    small.edit(HELPERS, LIMIT, '#include "util/limits.h"\n')
    assert small.verdicts() == [verdict]


def test_known_text_whose_helper_moved_out_of_sight(small, monkeypatch):
    small.write("src/util/u_math.h", "")
    known = {x.fingerprint for x in open_checkout(small.root).condition("is_ult_32").definitions}
    monkeypatch.setattr("verirules.rules.checkout.is_known", lambda x, at: x in known or is_known(x, at))
    assert open_checkout(small.root).condition("is_ult_32").is_known
    small.edit(HELPERS, LIMIT, '#include "nir.h"\n')
    small.write("src/compiler/nir/nir.h", "#define LIMIT 64\n")
    assert small.verdicts() == ["unsupported"]


def test_condition_that_passes_what_is_not_constant_says_nothing_of_it(small):
    small.rules(MASKS.replace("#", ""))
    assert small.verdicts() == ["proved"]
    small.edit(HELPERS, "return passes", "return passes || !nir_src_is_const(alu->src[at].src)")
    assert small.verdicts() == ["refuted"]


def test_new_condition_in_a_drivers_header(small):
    small.write("src/driver/tests.h", '#include "detail/even.h"\n')
    small.write("src/driver/detail/even.h", constant_test("is_even", "!(v & 1)"))
    small.rules("(('iand', '#a(is_even)', 1), 0)", "(('iand', '#a(is_even)', 2), 0)", include="tests.h")
    assert small.verdicts() == ["proved", "refuted"]


def test_condition_that_the_tree_lacks_is_invalid(small):
    small.rules("(('iand', '#a(is_ult_23)', a), a)", "(('iand', '#a(is_odd)', 1), 1)")
    first, second = small.review().results
    assert (first.verdict, second.verdict) == ("invalid", "invalid")
    assert first.reason == "this tree has no condition 'is_ult_23'; did you mean 'is_ult_32'?"


def test_definition_is_found_behind_attributes_and_missed_aloud(small):
    small.edit(HELPERS, "static inline bool", "static __attribute__((pure)) bool")
    small.edit(HELPERS, "*lanes) {", "*lanes) __attribute__((cold)) {")
    small.edit(HELPERS, "1 << 5", "64")
    assert small.verdicts() == ["refuted"]
    small.write(HELPERS, f"bool is_ult_32({OPERAND});")
    assert small.verdicts() == ["unsupported"]


def test_header_that_is_not_there_may_hold_it(small):
    small.rules("(('iand', '#a(is_mine)', a), a)", include="generated.h")
    assert small.verdicts() == ["proved"]


def extension(folder, test):
    (folder / "ext.py").write_text(
        f"from verirules.extend import *\n@condition\ndef is_ult_32(v): return {test}"
    )
    return [folder / "ext.py"]


def test_unreadable_condition_helps_no_proof_until_an_extension_defines_it(small, tmp_path):
    small.edit(HELPERS, "v < LIMIT", "ask_the_driver(v)")
    small.rules(MASKS, "(('iand', '#a(is_ult_32)', a), a)")
    first, second = small.review().results
    assert (first.verdict, second.verdict) == ("unsupported", "proved")
    assert first.reason == (
        "the tree's C for condition 'is_ult_32' is not read, because of the function ask_the_driver, "
        "in is_ult_32; give the condition a meaning with --extend"
    )
    assert small.verdicts(extensions=extension(tmp_path, "ult(resize(v, 64), 32)")) == ["proved", "proved"]


def test_condition_on_an_instruction_that_tests_nothing_helps_no_proof(small):
    small.write(HELPERS, "bool only_lower_8_bits_used(const nir_alu_instr *alu) { return true; }")
    small.rules("(('iand(only_lower_8_bits_used)', 'a@32', 255), a)")
    assert small.verdicts() == ["unsupported"]


@pytest.mark.parametrize(("limit", "verdict"), [(32, "proved"), (31, "invalid"), (33, "invalid")])
def test_extension_has_to_agree_with_the_tree(small, tmp_path, limit, verdict):
    assert small.verdicts(extensions=extension(tmp_path, f"ult(resize(v, 64), {limit})")) == [verdict]


def test_no_repair_relies_on_a_condition_that_the_tree_changed(small):
    small.rules("(('iand', ('iand', 'b@32', 31), '#a'), ('iand', b, a))")
    assert "is_ult_32" in str(small.review(repairs=True).results[0].repairs)
    small.edit(HELPERS, "1 << 5", "64")
    assert "is_ult_32" not in str(small.review(repairs=True).results[0].repairs)


CLASSES = """NEG_INF LT_NEG_ONE NEG_ONE LT_ZERO_GT_NEG_ONE NEG_ZERO POS_ZERO GT_ZERO_LT_POS_ONE POS_ONE
GT_POS_ONE POS_INF NAN NON_INTEGRAL"""


@pytest.mark.parametrize(
    ("test", "verdict"),
    [
        ("!(found & (FP_CLASS_NAN | FP_CLASS_POS_INF))", "proved"),
        ("!(found & FP_CLASS_POS_INF)", "refuted"),
        ("found == FP_CLASS_POS_ONE", "proved"),
        ("found & FP_CLASS_POS_ONE", "refuted"),  # the analysis may only have failed to rule it out
        ("!(found & FP_CLASS_NAN) || !nir_alu_instr_is_signed_zero_preserve(alu)", "refuted"),
    ],
)
def test_range_is_read_through_the_model_of_the_analysis(small, test, verdict):
    enumerators = ", ".join(f"FP_CLASS_{name} = 1 << {at}" for at, name in enumerate(CLASSES.split()))
    body = f"unsigned found = nir_analyze_fp_class(s->range_ht, alu->src[at].src.ssa); return {test};"
    small.write(HELPERS, f"enum {{ {enumerators} }}; bool is_tame({OPERAND}) {{ {body} }}")
    small.opcodes(feq=("float, float -> bool1", "src1 == src0"))
    small.rules("(('feq', 'a@16(is_tame)', a), True)")
    assert small.verdicts(modes=("ieee",)) == [verdict]


def test_opcodes_command_lists_conditions(small):
    small.edit(HELPERS, LIMIT, "#define LIMIT 64\n" + constant_test("is_even", "!(v & 1)"))
    check = verirules.check_opcodes(small.root, names=["is_even", "is_ult_32"], jobs=1)
    assert [(x.name, x.status) for x in check.conditions] == [("is_even", "new"), ("is_ult_32", "different")]
    assert check.exit_status == 1


def test_every_test_of_values_in_mesa_is_read_and_equals_its_model(mesa):
    tree = open_checkout(mesa)
    on_values = [x for x in tree.condition_names() if x in CONDITIONS and x != "is_created_as_float"]
    on_values = [x for x in on_values if CONDITIONS[x].each_lane or CONDITIONS[x].whole_vector]
    assert len(on_values) > 55
    for name in on_values:
        assert tree.condition(name).is_known
        assert (
            difference_from_model(read_condition(tree.condition(name), tree.release), CONDITIONS[name])
            is None
        )
