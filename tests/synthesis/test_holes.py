import pytest
from support.deciding import rule_from

from verirules.rules.pattern import Constant, nodes
from verirules.synthesis.holding import Judge
from verirules.synthesis.holes import with_solved_constants


def solved(text):
    """Each 7 of the replacement is a hole."""
    rule = rule_from(text)
    holes = [node for node in nodes(rule.replace) if isinstance(node, Constant) and node.value == 7]
    found = with_solved_constants(rule, holes, Judge(10))
    return found and [node.value for node in nodes(found.replace) if isinstance(node, Constant)]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("(('imul', ('iadd', a, 77), 1001), ('iadd', ('imul', a, 1001), 7))", [1001, 77 * 1001]),
        (
            "(('iadd', ('imul', ('iadd', 'a@32', 77), 1001), a), ('iadd', ('imul', a, 7), 7))",
            [1002, 77 * 1001],
        ),
        ("(('ieq', ('iadd', ('ixor', 'a@32', 77), 5), 1700), ('ieq', a, 7))", [1695 ^ 77]),
        ("(('~fmul', ('fmul', a, 3.0), 5.0), ('fmul', a, 7.0))", [15.0]),
        ("(('inot', a), ('ixor', a, 7))", [-1]),
        ("(('imul', 'a@32', a), ('iadd', a, 7))", None),
    ],
)
def test_constants_are_solved_for(text, values):
    assert solved(text) == values
