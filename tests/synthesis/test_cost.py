import pytest
from support.deciding import rule_from

from verirules.semantics.guarantees import shape_of
from verirules.synthesis.cost import Prices


@pytest.mark.parametrize(
    ("replacement", "cost", "instructions"),
    [
        ("a", 0, 0),
        ("('imul', a, ('imul', b, b))", 4, 1),
        ("('ixor', ('iadd', a, b), ('iadd', b, a))", 2, 2),
        ("('bcsel', ('ult', b, 5), ('imul', a, b), ('ineg', a))", 4, 1),
        ("('b2i32', ('iand', ('ult', b, 5), ('ult', a, b)))", 2, 2),
    ],
)
def test_constants_fold_and_equal_subtrees_count_once(replacement, cost, instructions):
    rule = rule_from(f"(('iadd', 'a@32', '#b'), {replacement})")
    assert Prices(rule, shape_of(rule).widest)[rule.replace] == (cost, instructions)
