from support.deciding import decide, rule_from

from verirules.discover.generalize import generalize
from verirules.synthesis.safety import is_safe, with_preserve_markers


def test_a_size_is_not_freed_where_booleans_would_match_and_come_out_wrong():
    # As a signed number, a true bit is -1, and so not above zero.
    text = "(('ieq', SIZED, 1), ('iand', ('ilt', 0, a), ('ult', ('iadd', a, -1), 1)))"
    free = rule_from(text.replace("SIZED", "a"))
    assert decide(free).verdict == "proved" and not is_safe(free, 10)
    rules = generalize(rule_from(text.replace("SIZED", "'a@32'")), 10)
    assert all(instance.verdict == "proved" for rule in rules for instance in decide(rule).instances)


def test_a_replacement_that_meets_a_new_infinity_is_marked():
    rule = rule_from("(('fge', ('fsat', a), 2.0), ('flt', ('fmul', ('fsat', a), float('inf')), 0.0))", "26.2")
    assert any(instance.caveats for instance in decide(rule).instances)
    marked = with_preserve_markers(rule, 10)
    assert "fmul(preserve_nan_inf" in marked.text
    assert not any(instance.caveats for instance in decide(marked).instances)


def test_an_identity_of_reals_that_makes_noise_is_not_accurate():
    assert is_safe(rule_from("(('~fadd', ('fadd', a, b), c), ('fadd', a, ('fadd', b, c)))"), 10)
    assert not is_safe(
        rule_from("(('~fadd', 'a@32', b), ('fadd', ('fadd', a, 2.0**80), ('fadd', b, -(2.0**80))))"), 10
    )
