"""Suggested repairs. Each expected one is what the arithmetic asks for, and is proved again from its text."""

import json

import pytest

import verirules
from verirules.repair.search import find_repairs
from verirules.rules.python_text import as_python
from verirules.run import advice

WRONG = "(('umod', a, 8), ('iand', a, 8))"
MODE = "(info->float_controls_execution_mode, 32)"


def repairs_of(text, release="26.2", mode="ieee"):
    return find_repairs(*verirules.parse(text, release), mode, 120, lambda: None)


def assert_proved(repair, release):
    report = verirules.verify(verirules.parse(repair.text, release), jobs=1)
    assert [result.verdict for result in report.results] == ["proved"] * len(repair.rules)


@pytest.mark.parametrize(
    ("search", "wrong", "right"),
    [
        ("('b2i32', ('ilt', 'a@32', 0))", "('ishr', a, 31)", "ushr(a, 31)"),
        ("('ilt', 'a@64', 0)", "('ine', ('ushr', a, 31), 0)", "ine(ushr(a, 63), 0)"),
        ("('ineg', ('isub', a, b))", "('isub', a, b)", "isub(b, a)"),
        ("('umod', a, 8)", "('iand', a, 8)", "iand(a, 7)"),
        ("('imul', 'a@8', 16)", "('ishl', a, 6)", "ishl(a, 4)"),  # not 12, which wraps round to 4
        ("('fdiv', 'a@16', 4.0)", "('fmul', a, 0.5)", "fmul(a, 0.25)"),
        ("('imul', ('iadd', 'a@32', 301), 77)", "('iadd', ('imul', a, 77), 5)", "iadd(imul(a, 77), 0x5a89)"),
        ("('ushr', ('ishl', 'a@32', 24), 24)", "a", "iand(a, 0xff)"),
        ("('fmul', 'a@16', 1.0)", "('fneg', a)", "fcanonicalize(a)"),
        ("('u2u32', ('u2u16', ('iand', 'a@32', -1)))", "('u2u32', ('u2u8', a))", "u2u32(u2u16(a))"),
        ("('unpack_32_2x16_split_y', ('pack_32_2x16', a))", "'a.x'", "a.y"),
        ("('~fmul', ('fmul', 'a@32', 3.0), 3.0)", "('fmul', a, 6.0)", "fmul(a, 9.0)"),
        ("('bcsel', a, ('iadd', b, 1), b)", "('iadd', b, ('b2i', b))", "iadd(b, b2i(a))"),
        ("('ior', ('ishl', 'a@32', 8), ('ushr', a, 24))", "('uror', a, 8)", "uror(a, 24)"),
        ("('ineg', ('ineg', a))", "('inot', a)", "a"),
        ("('imul', 'a@8', 3)", "('iadd', ('iadd', a, a), ('iadd', a, a))", "iadd(a, iadd(a, a))"),
        ("('ushr', ('ishl', a, 8), 8)", "a", "iand(a, ushr(-1, 8))"),
        ("('idiv', ('imul(no_signed_wrap)', 'a@8', b), b)", "a", "bcsel(ine(b, 0), a, 0)"),
        # Two faults
        ("('fneg', ('fmin', 'a@16', b))", "('fmin', ('fneg', a), b)", "fmax(fneg(a), fneg(b))"),
        (
            "('inot', ('iand', ('ilt', 'a@8', b), ('ult', 'c@8', d)))",
            "('iand', ('ige', a, b), ('ige', c, d))",
            "ior(ige(a, b), uge(c, d))",
        ),
        # A relation between constants, in a release without when(...)
        (
            "('udiv', ('udiv', 'a@8', '#b'), '#c')",
            "('udiv', a, ('imul', b, c))",
            "bcsel(ieq(umul_high(b, c), 0), udiv(a, imul(b, c)), 0)",
        ),
    ],
)
def test_replacement_is_mended_first(search, wrong, right):
    (rule,) = verirules.parse(f"({search}, {wrong})", "26.2")
    best = find_repairs(rule, "ieee", 120, lambda: None)[0]
    assert [form.text for form in best.rules] == [f"{rule.search} -> {right}"]
    assert (best.kinds, best.unattended) == (("replacement",), True)


@pytest.mark.parametrize(
    ("release", "mode", "wrong", "best"),
    [
        (
            "26.2",
            "ieee",
            "(('ishl', a, -32), a)",
            "[(('ishl', f'a@{bits}', -32), 'a') for bits in (8, 16, 32)]",
        ),
        (  # 48 | 6 is 54, which a replacement takes for true at one bit, where the search has two zeros
            "26.2",
            "ieee",
            "(('ior', ('ior', a, 48), 6), ('ior', a, 6))",
            "[(('ior', ('ior', f'a@{bits}', 48), 6), ('ior', 'a', 54)) for bits in (8, 16, 32, 64)]",
        ),
        ("26.3", "ieee", "(('ishl', a, -32), a)", "(('ishl', 'a', -32), 'a', when('a->bit_size <= 32'))"),
        (
            "26.2",
            "ieee",
            "(('ishr', ('ishr', a, '#b'), '#c'), ('ishr', a, ('iadd', b, c)))",
            "[(('ishr', ('ishr', f'a@{bits}', '#b'), '#c'), ('ishr', 'a', ('bcsel', ('ult', ('iadd', "
            "('iand', 'b', bits - 1), ('iand', 'c', bits - 1)), bits), ('iadd', 'b', 'c'), bits - 1))) "
            "for bits in (8, 16, 32, 64)]",
        ),
        (
            "26.2",
            "ieee",
            "(('inot', ('flt', 'a@16', b)), ('fge', a, b))",
            # Mesa lets is_a_number pass on an instruction that has nnan, so this matches more than the flag.
            "(('inot', ('flt', 'a@16(is_a_number)', 'b(is_a_number)')), ('fge', 'a', 'b'))",
        ),
        (
            "26.2",
            "ieee",
            "(('feq', ('fsat', 'a@16'), '#b'), ('feq', a, b))",
            "(('feq', ('fsat', 'a@16'), '#b(is_gt_0_and_lt_1)'), ('feq', 'a', 'b'))",
        ),
        (  # is_odd with is_pos_power_of_two would leave only b = 1
            "26.2",
            "ieee",
            "(('udiv', ('imul', 'a@8', '#b'), b), a)",
            "(('udiv', ('imul(no_unsigned_wrap)', 'a@8', '#b(is_not_uint_zero)'), 'b'), 'a')",
        ),
        (  # the pairs of sizes at which the float has no fraction just below the least integer
            "26.2",
            "ieee",
            "(('f2i', ('ftrunc', a)), ('f2i', a))",
            "[((f'f2i{bits}', ('ftrunc', f'a@{bits2}')), (f'f2i{bits}', 'a')) for bits, bits2 in "
            "((16, 16), (32, 16), (32, 32), (64, 16), (64, 32), (64, 64))]",
        ),
        (
            "26.2",
            "ieee",
            "(('fdiv', 'a@32', 3.0), ('fmul', a, 0.333))",
            f"(('~fdiv', 'a@32', 3.0), ('fmul', 'a', {1 / 3}))",
        ),
        (
            "22.0",
            "ieee",
            "(('inot', ('flt', 'a@16', b)), ('fge', a, b))",
            "(('~inot', ('flt', 'a@16', 'b')), ('fge', 'a', 'b'))",
        ),
        (
            "26.2",
            "ieee",
            "(('fadd', 'a@16', 0.0), a)",
            "(('fadd(nsz)', 'a@16', 0.0), ('fcanonicalize', 'a'))",
        ),
        (
            "25.0",
            "ftz",
            "(('fmax', 'a@32', a), a, 'c->x || c->y')",
            f"(('fmax', 'a@32', 'a'), 'a', '(c->x || c->y) && !nir_is_denorm_flush_to_zero{MODE}')",
        ),
        (
            "26.2",
            "ieee",
            "(('fmul', ('fmul', 'a@16', 3.0), 3.0), ('fmul', a, 9.0))",
            "(('fmul', ('fmul(contract)', 'a@16', 3.0), 3.0), ('fmul', 'a', 9.0))",
        ),
        ("26.2", "ieee", "(('udiv', '#a@8', a), 1)", "(('udiv', '#a@8(is_not_uint_zero)', 'a'), 1)"),
        (
            "26.2",
            "ieee",
            "(('ilt', 'a@8', ('iadd', a, 1)), True)",
            "(('ilt', 'a@8', ('iadd(no_signed_wrap)', 'a', 1)), True)",
        ),
        (  # a slip in the replacement, and a condition that is missing
            "26.2",
            "ieee",
            "(('udiv', 'a@8', '#b'), ('ishl', a, ('find_lsb', b)))",
            "(('udiv', 'a@8', '#b(is_pos_power_of_two)'), ('ushr', 'a', ('find_lsb', 'b')))",
        ),
        (  # a slip, and a product that comes back whole only if it is rounded
            "26.2",
            "ieee",
            "(('f2u32', ('fmul', ('fmul', ('u2f32', ('extract_u16', 'a@32', b)), 0x37800080), 65535.0)), "
            f"('extract_u8', a, b), '!nir_is_rounding_mode_rtz{MODE}')",
            "(('f2u32', ('fround_even', ('fmul', ('fmul', ('u2f32', ('extract_u16', 'a@32', 'b')), "
            f"0x37800080), 65535.0))), ('extract_u16', 'a', 'b'), '!nir_is_rounding_mode_rtz{MODE}')",
        ),
    ],
)
def test_repair_that_keeps_most_comes_first(release, mode, wrong, best):
    repairs = repairs_of(wrong, release, mode)
    assert repairs[0].text == best
    assert_proved(repairs[0], release)


@pytest.mark.parametrize(
    "hopeless",
    [
        "(('iadd', a, 1), a)",  # adding the 1 would rewrite the term to itself
        "(('idiv', a, 4), ('ishr', a, 2))",
        "(('fsqrt', 'a@16'), ('fsin', a))",
        "(('i2imp', ('f2u32', 'a@32')), ('f2ump', a))",  # is_zero_to_one would miss the point
        "(('fsin', 'a@32'), ('fsin', ('fmod', a, 6.25)))",  # fmin for fmod would be the search in disguise
        # No wrapping of -c would leave only c = 0.
        "(('bcsel', ('ieq', c, 0), 'a@32', ('ior', ('ishl', b, ('ineg', c)), ('ushr', a, c))), "
        "('shfr', b, a, c))",
        # With a constant b, constant folding would take the conversion out of every match.
        "(('u2u8', ('idiv', ('i2i32', 'a@8'), ('i2i32', 'b@8'))), ('idiv', a, b))",
        # Flags would leave instructions that the back end cannot compile.
        "(('ffloor@16', a), ('fsub', a, ('ffract', a)), 'options->lower_ffloor')",
    ],
)
def test_no_repair_where_none_is_honest(hopeless):
    assert [repair.text for repair in repairs_of(hopeless)] == []


def test_repairs_are_the_same_in_every_process(run_cli, monkeypatch):
    rule, seen = "(('ushr', ('iand', 'a@16', '#b'), '#c'), ('ushr', a, c))", []
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        finished = run_cli("verify", "-e", rule, "--no-cache", "-j1", "--format", "json")
        seen.append(json.loads(finished.stdout)["rules"][0]["repairs"])
    assert seen[0] == seen[1] != []


def test_opcode_that_needs_an_option_is_left_to_a_person():
    rule = "(('inot', ('flt', 'a@16', b)), ('fge', a, b){})"
    (unordered,) = (x for x in repairs_of(rule.format("")) if "fgeu" in x.text)
    assert not unordered.unattended
    best = repairs_of(rule.format(", 'options->has_fneo_fcmpu'"))[0]
    assert "fgeu" in best.text and best.unattended


@pytest.mark.parametrize(
    "rule",
    [
        "(('i2f16', ('f2i32', ('fsign', 'a@16'))), ('fsign', a))",
        "(('flog2(contract)', ('fexp2', 'a@16')), ('fcanonicalize', a))",
    ],
)
def test_flag_comes_before_an_extra_instruction(rule):
    first, second = repairs_of(rule)
    assert (first.kinds, first.unattended) == (("flag",), True) and "nsz" in first.text
    assert "'fadd'" in second.text


def test_two_changes_do_not_trade_a_cheap_instruction_for_a_dear_one():
    assert not [x for x in repairs_of("(('umod', a, 0x100), ('ior', a, 0xff))") if "imod" in x.text]


def test_replacement_dearer_than_the_search_is_left_to_a_person():
    best = repairs_of("(('imad24_ir3', a, 1, c), ('iadd', a, c))")[0]
    assert "ibitfield_extract" in best.text and not best.unattended


def test_a_dearer_opcode_is_left_to_a_person():
    best = repairs_of("(('fmul', 'a@16', 2.0), ('fmul', a, 3.0))")[0]
    assert "fdiv" in best.text and not best.unattended


def test_lowering_keeps_each_size_that_no_other_rule_takes():
    lowest, option = "('iand', a, ('ineg', a))", "'options->lower_find_lsb'"
    wide = f"(('find_lsb', 'a@64'), ('ufind_msb', {lowest}), {option})"
    narrow = f"(('find_lsb', a), ('ufind_msb', ('u2u32', {lowest})), {option})"
    (alone,) = verirules.verify(verirules.parse(narrow, "26.2"), jobs=1, repairs=True).results
    assert [(x.kinds, x.unattended) for x in alone.proposals] == [(("replacement",), False)]
    both = verirules.parse(f"[{wide}, {narrow}]", "26.2")
    (second,) = verirules.verify(both[1:], jobs=1, repairs=True, context=both).results
    assert second.repairs[0].endswith("for bits in (8, 16, 32)]") and second.proposals[0].unattended


def test_repair_that_repeats_another_rule_is_left_to_a_person():
    rule = "(('{}', a, 4), ('ishl', a, 2))"
    rules = verirules.parse(f"[{rule.format('umul24_relaxed')}, {rule.format('umul24')}]", "26.2")
    for context, unattended in ((rules, False), (rules[1:], True)):
        (result,) = verirules.verify(rules[1:], jobs=1, repairs=True, context=context).results
        assert [x.unattended for x in result.proposals if "relaxed" in x.text] == [unattended]


def test_condition_that_makes_a_variable_a_constant_is_left_to_a_person():
    (repair,) = repairs_of("(('umod', 'a@8', b), ('iand', a, ('iadd', b, -1)))")
    assert "'#b(is_pos_power_of_two)'" in repair.text and not repair.unattended


def test_no_condition_leaves_the_search_one_value():
    repairs = repairs_of("(('fsat', ('fmax', 'a@16', '#b')), ('fsat', a))")
    assert [x.text for x in repairs] == ["(('fsat', ('fmax', 'a@16', '#b(is_not_positive)')), ('fsat', 'a'))"]


@pytest.mark.parametrize("cached", [False, True])
def test_repair_that_loops_with_another_rule_is_not_offered(cached):
    wrong, back = "(('iadd', a, ('ineg', b)), ('iadd', a, b))", "(('isub', a, b), ('iadd', a, ('ineg', b)))"
    for text, offered in ((f"[{wrong}]", True), (f"[{wrong}, {back}]", False)):
        for _ in range(1 + cached):
            review = verirules.review_rules(texts=[text], jobs=1, repairs=True, cache=cached)
        assert any("('isub', 'a', 'b')" in x for x in review.results[0].repairs) == offered


def test_python_text_reads_back():
    text = (
        "(('~fmin@32(is_used_once,nsz)', '#a(float,is_finite)', float('-inf')), -0.0, 'c->x', when('a > 0'))"
    )
    assert as_python(*verirules.parse(text)) == text


def test_repairs_are_automatic_only_for_a_few_rules_and_are_cached(monkeypatch):
    rules = (f"(('ixor', a, {0xFFFFFFFF ^ n}), ('inot', ('ixor', a, {n})))" for n in range(9))
    many = verirules.parse(f"[{', '.join(rules)}]")
    assert not any(result.repairs for result in verirules.verify(many, jobs=1, repairs=None).results)
    assert all(result.repairs for result in verirules.verify(many, jobs=1, repairs=True).results)
    asked = []
    monkeypatch.setattr(advice, "run_jobs", lambda work, *_: (x for x in asked.extend(work) or ()))
    assert all(result.repairs for result in verirules.verify(many, jobs=1, repairs=True).results)
    assert asked == []


def test_command_line_prints_both_directions(run_cli):
    finished = run_cli(
        "verify", "-e", WRONG, "-e", "(('isub@32', a, a), 0)", "--needless", "--format", "json"
    )
    wrong, narrow = json.loads(finished.stdout)["rules"]
    assert wrong["repairs"][0] == "(('umod', 'a', 8), ('iand', 'a', 7))"
    assert narrow["needless"] == [{"part": "@32", "rule": "(('isub', 'a', 'a'), 0)"}]
