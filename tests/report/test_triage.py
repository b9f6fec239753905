"""The order and the wording of findings. The expected causes are model-labelled."""

import json
import re

import click
import pytest

from verirules import InputError, load, parse, render, review_rules, verify
from verirules.gate.causes import shown_instance

# The most harmful first.
BY_HARM = [
    ("wrong-value", "(('imin@32', a, b), ('imax', a, b))"),
    ("wrong-value", "(('udiv@32', a, a), 1)"),
    ("wrong-value", "(('ishl', a, 32), a)"),
    ("wrong-value", "(('umax@32', a, b), ('umin', a, b), 'options->lower_umax')"),
    ("extreme-input", "(('ilt', ('iabs', 'a@32'), 0), False)"),
    ("invalid", "(('iadd', 'a@1', 'b@8'), a)"),
    ("undefined", "(('iand@32', a, 0), ('extract_u8', 0, 7))"),
    ("rounding", "(('fadd@32', ('fadd', a, b), c), ('fadd', a, ('fadd', b, c)))"),
    ("nan-or-infinity", "(('fge', 'a@32', b), ('inot', ('flt', a, b)))"),
    ("zero-sign", "(('fadd@32', a, 0.0), ('fcanonicalize', a))"),
    ("ftz", "(('bcsel', ('flt', 0, 'a@32'), 'b@32', c), ('fcsel_gt', a, b, c))"),
    ("unsupported", "(('isub', 'a(is_special)', b), a)"),
]


def lines_for(*texts):
    return click.unstyle(render(review_rules(texts=texts, jobs=1), "text")).splitlines()


def test_the_order_does_not_depend_on_the_file(project):
    project.rules(*(text for _, text in reversed(BY_HARM)))
    report = review_rules("rules.py", jobs=1)
    expected = list(range(len(BY_HARM) + 2, 2, -1))
    document = json.loads(render(report, "json"))
    listed = [
        (group["cause"], document["rules"][at]["line"])
        for group in document["groups"]
        for at in group["rules"]
    ]
    assert listed == [(cause, line) for (cause, _), line in zip(BY_HARM, expected, strict=True)]
    for form, pattern in (("text", r"(?m)^rules.py:(\d+): "), ("html", r"<small>rules.py:(\d+)")):
        assert list(map(int, re.findall(pattern, click.unstyle(render(report, form))))) == expected


def test_a_value_is_preferred_to_the_bits_of_a_nan():
    (result,) = verify(parse(BY_HARM[-2][1]), jobs=1).results
    shown = shown_instance(result)
    assert (result.severity, shown.mode) == ("error", "ftz")
    assert (shown.counterexample.search, shown.counterexample.replace) == ([1], [0])


def test_an_ordinary_input_is_preferred_even_if_it_is_rare():
    rule = "(('iand', ('ilt', 'a@32', 0x70000000), ('ine', ('imul', a, 3), 37035)), True)"
    (result,) = verify(parse(rule), jobs=1).results
    assert shown_instance(result).counterexample.inputs == {"a": [12345]}


def test_a_long_report_is_shortened_and_names_every_error(project):
    project.rules(*(f"(('iadd@8', a, {n}), a)" for n in range(1, 81)))
    short = click.unstyle(render(review_rules("rules.py", jobs=1), "text"))
    whole = click.unstyle(render(review_rules("rules.py", jobs=1, severity="note"), "text"))
    assert 270 < len(short.splitlines()) <= 290 and "--severity note" in short
    assert short.count(": error: ") == whole.count(": error: ") == whole.count("  search ") == 80
    assert "shortened" not in whole


@pytest.mark.parametrize(
    ("rule", "extent"),
    [
        ("(('u2u32', ('ushr', 'a@64', 8)), ('ushr', ('u2u32', a), 8))", "wrong at 64 bits of a"),
        ("(('u2u32', ('ushr', 'x@64', b)), ('ushr', ('u2u32', x), b))", "wrong at 64 bits of x"),
        ("(('find_lsb', v), ('find_lsb', ('u2u32', v)))", "wrong at 64 bits of v; proved at 8, 16, 32"),
        ("(('u2u', ('ishl', a, 32)), ('u2u', a))", "wrong at 64 bits of a; proved at 8, 16, 32"),
    ],
)
def test_the_size_that_matters_is_named(rule, extent):
    assert lines_for(rule)[1] == f"  {extent}"


def test_a_long_witness_has_one_operation_a_line():
    lines = lines_for(
        "(('iadd', ('imul', ('ixor', ('ior', ('iand', 'a@8', 0), 5), 3), ('ior', ('iand', a, 0), 5)), 1), 0)"
    )
    assert lines[3:9] == [
        "  search   iand(0x0, 0) = 0x0",
        "           ior(0x0, 5) = 0x5",
        "           ixor(0x5, 3) = 0x6",
        "           imul(0x6, 0x5) = 0x1e",
        "           iadd(0x1e, 1) = 0x1f",
        "  replace  0x0",
    ]


def test_the_failing_members_of_a_loop_are_named(project):
    project.rules("*[((op, x, 0), x) for op in ('iadd@8', 'imul@8', 'ior@8') for x in (a, ('ineg', a))]")
    for report in (review_rules("rules.py", jobs=1), verify(load("rules.py"), jobs=1)):
        assert "  2 of the 6 rules of this line: imul@8 a; imul@8 ineg(a)\n" in render(report, "text")


def test_rules_given_as_text_are_numbered():
    right, wrong = "(('iadd', a, 0), a)", "(('iadd', a, 1), a)"
    assert lines_for(right, wrong)[0] == "<rule>:2: error: iadd(a, 1) -> a"
    with pytest.raises(InputError, match="<rule>:2: SyntaxError"):
        lines_for(right, "((")


@pytest.mark.parametrize(
    ("earlier", "cause"), [("('iand', a, 0xffffffffff)", "protected"), ("0", "wrong-value")]
)
def test_only_a_proved_rule_protects(project, earlier, cause):
    project.rules(
        f"(('ushr', ('ishl', 'a@64', 24), 24), {earlier})",
        "(('ushr', ('ishl', a, 24), 24), ('iand', a, 0xff))",
    )
    (rule,) = json.loads(render(review_rules("rules.py:4", jobs=1), "json"))["rules"]
    assert (rule["cause"], rule["remark"] is not None) == (cause, cause == "protected")
