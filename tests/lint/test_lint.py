import json

import pytest

from verirules import lint_rules, review_rules


@pytest.fixture
def lint(project):
    def run(*rules, **options):
        project.rules(*rules)
        return lint_rules("rules.py", jobs=1, **options).faults

    return run


def brief(faults):
    return [(x.kind, x.severity, x.rule.line, *sorted(other.line for other in x.others)) for x in faults]


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        ("('iadd', a, 0), a", "('iadd', 0, b), b", "duplicate"),
        ("('iand', a, -1), a", "('iand', 'a@8', 0xff), a", "duplicate"),
        ("('imul', a, 2), ('iadd', a, a)", "('imul(is_used_once)', a, 2), ('iadd', a, a)", "duplicate"),
        ("('ior', a, ('iand', a, b)), a", "('ior', ('iand', c, d), d), d, 'options->x'", "duplicate"),
        ("('isub', a, b), ('iadd', a, ('ineg', b))", "('isub', a, a), 0", "shadowed"),
        ("('isub', a, '#b'), ('iadd', a, ('ineg', b))", "('isub', a, 0), a", "shadowed"),
        (
            "('udiv', a, '#b(is_pos_power_of_two)'), ('ushr', a, ('find_lsb', b))",
            "('udiv@32', a, 1), a",
            "shadowed",
        ),
        ("('fadd(nsz)', a, 0.0), ('fcanonicalize', a)", "('fadd(nsz,nnan)', a, 0.0), a", "shadowed"),
    ],
)
def test_a_rule_that_an_earlier_one_covers(lint, first, second, kind):
    assert brief(lint(f"({first})", f"({second})")) == [(kind, "warning", 4, 3)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("('isub', a, a), 0", "('isub', a, b), b"),
        ("('isub', 0, a), a", "('isub', a, 0), a"),
        ("('isub', a, '#b'), a", "('isub', a, b), b"),
        ("('isub', 'a@32', b), a", "('isub', a, b), b"),
        ("('ieq', ('ishl', 'a@32', b), 0), ('ieq', a, b)", "('ieq', ('ishl', 'a@64', b), 0), False"),
        ("('isub(is_used_once)', a, b), a", "('isub', a, b), b"),
        ("('isub', 'a(is_not_const)', b), a", "('isub', a, b), b"),
        ("('isub', a, b), a, 'options->x'", "('isub', a, b), b"),
        ("('isub', a, b), a, 'options->x && options->y'", "('isub', a, b), b, 'options->x'"),
        ("('isub', '#a(uint)', b), a, when('a > 3')", "('isub', '#a', b), b"),
        ("('udiv', a, '#b(is_pos_power_of_two)'), a", "('udiv@32', a, 3), 0"),
        ("('~fsub', a, b), a", "('fsub', a, b), b"),
        ("('~fsub', a, b), a", "('fsub(contract)', a, b), b"),
        ("('~fsub', ('fabs', a), b), a", "('fsub', ('~fabs', a), b), b"),
        ("('fsub(nsz)', a, b), a", "('fsub(nnan)', a, b), b"),
        ("('fsub', a, 0.0), a", "('fsub', a, -0.0), 0.0"),
        ("('fsub', a, 1), a", "('fsub', a, 1.0), 0.0"),
        ("('b2f32', 'a@1'), 0.0", "('b2f32', a), 1.0"),
        ("('inot', ('unpack_64_2x32.x', a)), 0", "('inot', ('unpack_64_2x32.y', a)), 1"),
    ],
)
def test_a_rule_that_can_still_match_is_left_alone(first, second):
    faults = lint_rules(texts=[f"[({first}), ({second})]"], jobs=1).faults
    assert [fault for fault in faults if fault.kind in ("duplicate", "shadowed")] == []


def test_the_release_decides_what_a_zero_matches(lint):
    rules = "(('fsub', a, 0.0), ('fabs', a))", "(('fsub', a, -0.0), a)"
    assert brief(lint(*rules, release="25.2")) == [("shadowed", "warning", 4, 3)]


def test_several_rules_cover_one_between_them(lint):
    sizes = [f"(('fneg', ('fneg', 'a@{size}')), a)" for size in (16, 32, 64)]
    assert brief(lint(*sizes, "(('fneg', ('fneg', a)), a)")) == [("duplicate", "warning", 6, 3, 4, 5)]
    options = "(('isub', a, b), a, 'options->x')", "(('isub', a, b), b, '!options->x')"
    assert brief(lint(*options, "(('isub', a, a), 0)")) == [("shadowed", "warning", 5, 3, 4)]


def test_repeats_that_can_still_fire_are_notes(lint):
    assert brief(lint("(('iadd@32', a, 0), a)", "(('iadd', a, 0), a)")) == [("duplicate", "note", 3, 4)]
    twins = "(('iadd', a, 0), a, 'options->x')", "(('iadd', a, 0), a, 'options->y')"
    assert brief(lint(*twins)) == [("duplicate", "note", 4, 3)]


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("(('fneg', ('fmin', ('b2f', a), 'b@1')), b)", "no instruction has these sizes"),
        ("(('fmul@32', a, 0.1), a)", "no operand can equal one of its literals"),
        ("(('iadd', a, 0), a, 'options->x && !options->x')", "its condition is always false"),
        ("(('iadd', a, 0), a, 'options->y || (options->x && !options->x)')", "false: options->x && "),
    ],
)
def test_dead_rules(lint, rule, reason):
    (fault,) = lint(rule, release="26.2")
    assert fault.kind == "dead" and reason in fault.lines[0]


def test_rules_after_a_list_that_was_closed_too_early(project):
    project.write("rules.py", "rules = [(('iadd', 'a', 0), 'a')]\n(('imul', 'a', 1), 'a'),\n(1, 2)\n")
    assert brief(lint_rules("rules.py").faults) == [("dead", "warning", 2)]


@pytest.mark.parametrize(
    ("rules", "term"),
    [
        (["(('iadd', a, b), ('iadd', b, a))"], "iadd(a@32, b@32)"),
        (["(('inot', a), ('ixor', a, -1))", "(('ixor', a, -1), ('inot', a))"], "inot(a@32)"),
        (["(('ineg', a), ('ineg', ('ior', a, 0)))"], "ineg(a@32)"),
        (  # only a vector gets past the first two
            [
                "(('bcsel', True, a, b), a)",
                "(('bcsel', False, a, b), b)",
                "(('bcsel', '#a', b, c), ('bcsel', ('inot', a), c, b))",
            ],
            "bcsel([True, False], b@32, c@32)",
        ),
    ],
)
def test_a_loop_comes_with_its_term(lint, rules, term):
    (fault,) = lint(*rules)
    assert (fault.kind, fault.severity) == ("loop", "error")
    assert fault.lines[0] == f"loop: this term is rewritten for ever: {term}"


def test_rules_that_settle_are_no_loop(lint):
    gather = "(('iadd', '#a', ('iadd', b, '#c')), ('iadd', ('iadd', a, c), b))"
    lower, fuse = (
        "(('inot', a), ('ixor', a, -1), 'options->x')",
        "(('ixor', a, -1), ('inot', a), '!options->x')",
    )
    assert lint(gather, lower, fuse) == []
    (fault,) = lint(gather, release="25.2")
    assert fault.severity == "note" and "unless constants are folded" in fault.lines[1]


def test_undoing_a_lowering(lint):
    lowering = "(('isub', a, b), ('iadd', a, ('ineg', b)), 'options->lower_sub')"
    (fault,) = lint(lowering, "(('iadd', a, ('ineg', b)), ('isub', a, b))")
    assert (
        brief([fault]) == [("undoes-lowering", "error", 4, 3)] and "with the options lower_sub" in fault.lines
    )
    unlikely = lint(lowering, "(('iadd', a, ('ineg', b)), ('isub', a, b), 'options->has_sub')")
    assert brief(unlikely) == [("undoes-lowering", "note", 4, 3)]


@pytest.mark.parametrize(("condition", "count"), [("true", 1), ("!options->lower_sub", 0)])
def test_a_late_rule_that_forms_what_was_lowered(project, condition, count):
    project.write(
        "rules.py",
        "main = [(('isub', 'a', 'b'), ('iadd', 'a', ('ineg', 'b')), 'options->lower_sub')]\n"
        f"late = [(('iadd', 'a', ('ineg', 'b')), ('isub', 'a', 'b'), {condition!r})]\n",
    )
    assert brief(lint_rules("rules.py").faults) == [("undoes-lowering", "note", 2, 1)] * count


@pytest.mark.parametrize(("name", "severity"), [("nir_opt_things", "error"), ("gpu_scale_sine", "note")])
def test_a_driver_may_run_its_pass_once(project, name, severity):
    rules = "[(('fsin', 'a'), ('fsin', ('fmul', 'a', 0.5)))]"
    project.write("rules.py", f"import nir_algebraic\nnir_algebraic.AlgebraicPass({name!r}, {rules})\n")
    assert brief(lint_rules("rules.py").faults) == [("loop", severity, 2)]


def test_a_change_is_judged_among_its_neighbours(project, run_cli):
    old = "(('imul', a, 1), a)", "(('imul', 1, a), a)", "(('isub', a, a), 0)"
    project.rules(*old)
    project.commit()
    project.rules("(('isub', a, b), ('iadd', a, ('ineg', b)))", *old)
    finished = run_cli(
        "lint", "--since", "HEAD", "--report", "json=lint.json", "--report", "sarif=lint.sarif"
    )
    assert finished.returncode == 1
    assert finished.stdout == (
        "rules.py:6: warning: isub(a, a) -> 0\n"
        "  shadowed: all that it matches is taken first at line 3\n"
        "  line 3: isub(a, b) -> iadd(a, ineg(b))\n"
        "\n"
        "0 errors, 1 warning, 0 notes in 1 rule.\n"
        "ran rules.py\n"
    )
    assert json.loads((project.root / "lint.json").read_text())["faults"][0]["others"][0]["line"] == 3
    assert (
        json.loads((project.root / "lint.sarif").read_text())["runs"][0]["results"][0]["ruleId"] == "shadowed"
    )
    assert brief(lint_rules("rules.py:5").faults) == [("duplicate", "warning", 5, 4)]


def test_an_ill_formed_rule_never_passes(run_cli):
    assert run_cli("lint", "-e", "(('iadd', a), a)").returncode == 1
    assert run_cli("lint", "-e", "(('isub', '#a', b), a, when('a > 3'))").returncode == 1


def test_the_built_in_rules_are_clean():
    assert [(x.rule.location, x.lines) for x in lint_rules().faults if x.severity != "note"] == []


NARROW = "(('ushr', ('ishl', a, 24), 24), ('iand', a, 0xff))"  # wrong at 64 bits
WIDE = "(('ushr', ('ishl', 'a@64', 24), 24), ('iand', a, 0xffffffffff)%s)"
SELF = "(('udiv', ('iand', '#a', a), a), 1)"  # wrong for zero
MASK = "(('ubfe', a, 0, '#b'), ('iand', a, ('ushr', -1, ('ineg', b))))"  # wrong for multiples of 32


@pytest.mark.parametrize(
    ("rules", "remark"),
    [
        (
            [WIDE % "", NARROW],
            "every failing case is taken first at line 3, so the rule depends on that order",
        ),
        ([WIDE % ", 'options->x'", NARROW], None),
        (
            ["(('udiv', a, 0), 0)", "(('udiv', a, 1), a)", SELF],
            "every failing case is taken first at line 3, for scalars; "
            "a vector constant that has such a value in only some lanes gets here",
        ),
        (["(('udiv', a, 0), 0)", SELF.replace("#", "")], None),
        (["(('udiv', a, 1), a)", SELF], None),
        (
            ["(('ubfe', a, b, 0), 0)", MASK],
            "some failing cases are taken first at line 3, but not a = 0x1, b = 0x20",
        ),
    ],
)
def test_what_earlier_rules_take_of_a_refuted_rule(project, rules, remark):
    project.rules(*rules)
    report = review_rules(f"rules.py:{len(rules) + 2}", jobs=1)
    assert (report.exit_status, report.remarks.get(report.results[0].rule)) == (1, remark)
    kinds = [fault.kind for fault in lint_rules("rules.py", jobs=1).faults]
    assert kinds == ["protected"] * str(remark).startswith("every")


def test_mesa(mesa):
    faults = lint_rules(mesa / "src/compiler/nir/nir_opt_algebraic.py").faults
    assert "error" not in {fault.severity for fault in faults}
    assert {("duplicate", "warning", 1982, 1981), ("protected", "note", 2713)} <= set(brief(faults))
