"""Suggested repairs, and restrictions that a rule does not need."""

import json

import pytest

import verirules
from verirules.repair.search import find_needless, find_repairs
from verirules.rules.python_text import as_python
from verirules.run import advice

SECONDS = 120
WRONG = "(('ixor', a, 0xffffffff), ('inot', a))"
MODE = "(info->float_controls_execution_mode, 32)"


@pytest.mark.parametrize(
    ("release", "mode", "wrong", "best"),
    [
        ("26.2", "ieee", WRONG, "(('ixor', 'a@32', 0xffffffff), ('inot', 'a'))"),
        (
            "26.2",
            "ieee",
            "(('inot', ('flt', 'a@16', b)), ('fge', a, b))",
            "(('inot', ('flt(nnan)', 'a@16', 'b')), ('fge', 'a', 'b'))",
        ),
        (
            "22.0",
            "ieee",
            "(('inot', ('flt', 'a@16', b)), ('fge', a, b))",
            "(('inot', ('flt', 'a@16(is_a_number)', 'b(is_a_number)')), ('fge', 'a', 'b'))",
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
            "(('fmul', ('~fmul', 'a@16', 3.0), 3.0), ('fmul', 'a', 9.0))",
        ),
        (
            "26.2",
            "ieee",
            "(('udiv', '#a@8', a), 1)",
            "(('udiv', '#a@8(is_not_uint_zero)', 'a'), 1)",
        ),
        (
            "26.2",
            "ieee",
            "(('ilt', 'a@8', ('iadd', a, 1)), True)",
            "(('ilt', 'a@8', ('iadd(no_signed_wrap)', 'a', 1)), True)",
        ),
    ],
)
def test_least_restrictive_repair_comes_first(decide, release, mode, wrong, best):
    repairs = [x.text for x in find_repairs(*verirules.parse(wrong, release), mode, SECONDS, lambda: None)]
    assert repairs[0] == best
    assert {decide(text, release).verdict for text in repairs} == {"proved"}


@pytest.mark.parametrize(
    "hopeless",
    [
        "(('iadd', a, 1), a)",
        "(('fadd', '#a@16(is_nan)', 1.0), 0.0)",  # nnan would leave no input with a result
        "(('flt', 'a@16', a), True)",
    ],
)
def test_no_repair_that_could_never_fire(hopeless):
    assert find_repairs(*verirules.parse(hopeless), "ieee", SECONDS, lambda: None) == []


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("(('~fmul', a, 2.0), ('fadd', a, a))", [("~ on fmul", "(('fmul', 'a', 2.0), ('fadd', 'a', 'a'))")]),
        (
            "(('fmul(nnan,ninf,nsz)', a, 0.0), 0.0)",
            [("ninf on fmul", "(('fmul(nnan,nsz)', 'a', 0.0), 0.0)")],
        ),
        (
            "(('~fsub', a, a), 0.0)",
            [("~ on fsub, given flags", "(('fsub(nnan)', 'a', 'a'), 0.0)")],
        ),
        ("(('isub@32', a, 'a@32'), 0)", [("@32", "(('isub', 'a', 'a'), 0)")]),
        (
            "(('imul(is_used_once)', '#a(is_odd)', 1), a)",
            [("is_odd", "(('imul(is_used_once)', '#a', 1), 'a')")],
        ),
        ("(('ixor', 'a@32', 0xffffffff), ('inot', a))", []),
    ],
)
def test_needless_restrictions(rule, expected):
    assert find_needless(*verirules.parse(rule), SECONDS, lambda: None) == expected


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
    assert wrong["repairs"][0] == "(('ixor', 'a@32', 0xffffffff), ('inot', 'a'))"
    assert narrow["needless"] == [{"part": "@32", "rule": "(('isub', 'a', 'a'), 0)"}]
