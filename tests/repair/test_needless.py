"""Restrictions that a proved rule does not need."""

import pytest

import verirules
from verirules.repair.needless import find_needless

SECONDS = 120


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
