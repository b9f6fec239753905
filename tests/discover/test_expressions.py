import pytest

from verirules.discover.expressions import rules_for
from verirules.errors import InputError


def texts(text, release="26.2"):
    return [(rule.text, rule.condition) for rule in rules_for(text, release, 10)]


def test_a_pattern_gets_a_replacement():
    assert texts(" ('bcsel', ('ult', a, b), b, a)  # the greater\r\n") == [
        ("bcsel(ult(a, b), b, a) -> umax(a, b)", "true")
    ]


def test_a_pattern_with_no_cheaper_form_gets_nothing():
    assert texts("('iadd', a, b)") == []


def test_a_portable_rule_follows_one_that_needs_an_option():
    assert texts("('iand', ('ushr', ('iand', 'a@32', 0xff0), 4), 15)") == [
        ("iand(ushr(iand(a@32, 0xff0), 4), 15) -> ubfe(a, 4, 4)", "options->has_bfe"),
        ("iand(ushr(is_used_once)(iand(a@32, 0xff0), 4), 15) -> iand(ushr(a, 4), 15)", "true"),
    ]


def test_an_option_that_gains_nothing_is_not_asked_for():
    assert texts("('ior', ('iand', a, b), ('iand', a, c))") == [
        ("ior(iand(is_used_once)(a, b), iand(a, c)) -> iand(a, ior(b, c))", "true")
    ]


def test_an_exact_rule_does_not_hide_a_cheaper_one_with_flags():
    # 0/0 and inf/inf are NaN, and every other number over itself is one.
    assert texts("('fdiv', 'a@32', a)")[0] == ("fdiv(nnan)(a@32, a) -> 1.0", "true")


def test_a_rule_is_generalized():
    assert texts("(('umod', 'a@32', 16), ('iand', a, 15))") == [
        ("umod(a, #b(is_pos_power_of_two)) -> iand(a, isub(b, 1))", "true")
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(('imul', a, 3), ('ishl', a, 1))", "only a proved rule can be generalized, and it is wrong"),
        ("('iad', a, b)", "unknown opcode 'iad'; did you mean"),
        ("('iadd', a)", "iadd takes 2 operands, not 1"),
        ("('iadd', 'a@8', 'b@16')", "size clash"),
        ("('iadd', a, b", "never closed"),
    ],
)
def test_bad_input_is_named(text, message):
    with pytest.raises(InputError, match=rf"^<rule>:1: .*{message}"):
        texts(text)
