"""Rounding once in place of twice, against the evaluator, which rounds each step as it is written."""

import pytest

from verirules.c.narrowing import converted
from verirules.solve.sampling import test_thoroughly as sampled
from verirules.terms import floats
from verirules.terms.formats import NEAREST, TOWARD_ZERO
from verirules.terms.graph import eq, var


@pytest.mark.parametrize(("narrow", "wide"), [(16, 32), (16, 64), (32, 64)])
@pytest.mark.parametrize(
    ("name", "count"), [("fadd", 2), ("fmul", 2), ("fdiv", 2), ("fsqrt", 1), ("ffma", 3)]
)
def test_narrowed_operation_has_the_same_value(narrow, wide, name, count):
    operands = [floats.fconvert(var(x, narrow), wide, NEAREST) for x in "abc"[:count]]
    shortened = 0
    for inner in (NEAREST, TOWARD_ZERO):
        for outer in (NEAREST, TOWARD_ZERO):
            result = getattr(floats, name)(*operands, inner)
            once, twice = converted(result, narrow, outer), floats.fconvert(result, narrow, outer)
            if once is not twice:
                shortened += 1
                assert not sampled(eq(once, twice), 4096).refuted, (inner, outer)
    assert shortened
