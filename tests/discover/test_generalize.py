import pytest
from support.deciding import decide, rule_from

from verirules.discover.generalize import generalize
from verirules.discover.generalize.uses import with_use_conditions


def general(text, release="26.2"):
    rules = generalize(rule_from(text, release), 10)
    assert all(decide(rule).verdict == "proved" for rule in rules)
    return rules


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("(('imul', 'a@32', 8), ('ishl', a, 3))", "imul(a, #b(is_pos_power_of_two)) -> ishl(a, find_lsb(b))"),
        (
            "(('iadd', ('iadd', 'a@16', 3), 4), ('iadd', a, 7))",
            "iadd(iadd(a, #b), #c) -> iadd(a, iadd(b, c))",
        ),
        (
            "(('iand', ('ult', 'a@32', 100), ('ult', a, 37)), ('ult', a, 37))",
            "iand(ult(a, #b), ult(a, #c)) -> ult(a, umin(b, c))",
        ),
        (
            "(('imul', ('iadd', 'a@32', 3), 5), ('iadd', ('imul', a, 5), 15))",
            "imul(iadd(a, #b), #c) -> iadd(imul(a, c), imul(b, c))",
        ),
        (
            "(('ine', ('bcsel', a, 3, ('u2u32', b)), 3), ('bcsel', a, False, ('ine', ('u2u32', b), 3)))",
            "ine(bcsel(a, #b, c), #d) -> bcsel(a, ine(b, d), ine(c, d))",
        ),
        (
            "(('~fmul', ('fmul', 'a@32', 3.0), 5.0), ('fmul', a, 15.0))",
            "~fmul(fmul(a, #b), #c) -> fmul(a, fmul(b, c))",
        ),
        (
            "(('feq', ('fsat', 'a@32'), 0.75), ('feq', a, 0.75))",
            "feq(fsat(a), b(is_gt_0_and_lt_1)) -> feq(a, b)",
        ),
        # At 8 bits any index would do, and that rule holds at no other size.
        (
            "(('ior', ('extract_u8', 'a@8', 0), ('extract_u8', c, 0)), ('extract_u8', ('ior', a, c), 0))",
            "ior(extract_u8(a, b), extract_u8(c, b)) -> extract_u8(ior(a, c), b)",
        ),
    ],
)
def test_literals_become_variables_and_sizes_are_freed(text, wanted):
    assert [rule.text for rule in general(text)] == [wanted]


@pytest.mark.parametrize(
    "text", ["(('ushr', ('ushr', 'a@32', 3), 4), ('ushr', a, 7))", "(('ushr', ('ushr', 'a@32', 20), 20), 0)"]
)
def test_a_select_on_constants_takes_the_other_cases_at_each_size(text):
    rules = general(text)
    assert [str(rule.search) for rule in rules] == [
        f"ushr(ushr(a@{size}, #b), #c)" for size in (32, 8, 16, 64)
    ]
    assert {tuple(map(str, rule.replace.operands[1:])) for rule in rules} == {("ushr(a, iadd(b, c))", "0")}


def test_a_comparison_is_narrowed_for_every_constant():
    rule, *_ = general("(('ieq', ('u2u32', 'a@8'), 24), ('ieq', a, 24))")
    assert str(rule.search) == "ieq(u2u(a@8), #b)"
    assert list(map(str, rule.replace.operands[1:])) == ["ieq(a, u2u8(b))", "False"]


def test_a_clause_is_written_only_where_the_release_has_them():
    text = "(('iand', ('ior', 'a@32', 48), 15), ('iand', a, 15))"
    assert general(text, "26.3")[0].when == "(b & c) == 0"
    assert all(rule.when is None for rule in general(text, None))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            "(('ixor', ('ineg', ('ineg', ('imul', 'a@32', b))), c), ('ixor', ('imul', a, b), c))",
            "ineg(ineg(c)) -> c",
        ),
        ("(('iand', 'a(is_unsigned_multiple_of_4)', a), a)", "iand(a, a) -> a"),
        ("(('~fabs(nsz)', ('fneg', 'a@32')), ('fabs', a))", "fabs(fneg(a)) -> fabs(a)"),
    ],
)
def test_needless_parts_go(text, wanted):
    assert [rule.text for rule in general(text)] == [wanted]


def test_a_rule_that_only_reorders_keeps_its_hash():
    text = "(('iadd', ('iadd', 'a(is_not_const)', 5), 'c(is_not_const)'), ('iadd', ('iadd', a, c), 5))"
    assert general(text)[0].text == "iadd(iadd(a(is_not_const), #b), c(is_not_const)) -> iadd(iadd(a, c), b)"


@pytest.mark.parametrize(
    ("text", "search"),
    [
        ("(('iadd', ('iadd', a, '#b'), '#c'), ('iadd', a, ('iadd', b, c)))", "iadd(iadd(a, #b), #c)"),
        (
            "(('ior', ('iand', a, b), ('iand', a, c)), ('iand', a, ('ior', b, c)))",
            "ior(iand(is_used_once)(a, b), iand(a, c))",
        ),
        (
            "(('iand', ('ushr', ('iand', a, b), c), ('ushr', a, c)), ('ushr', ('iand', a, b), c))",
            "iand(ushr(iand(a, b), c), ushr(a, c))",
        ),
        ("(('iadd', ('imul', a, 3), a), ('imul', a, 4))", "iadd(imul(is_used_once)(a, 3), a)"),
    ],
)
def test_is_used_once_stands_where_other_users_would_make_the_rule_a_loss(text, search):
    assert str(with_use_conditions(rule_from(text)).search) == search
