"""Rounding, in the evaluator and in each solver, against MPFR."""

import random

import gmpy2
import numpy as np
import pytest
from support.vector_exceptions import as_float

from verirules.solve.budget import Budget
from verirules.solve.sampling import samples
from verirules.solve.smt.bits import query_for
from verirules.solve.smt.solvers import installed, solve
from verirules.terms import floats
from verirules.terms.evaluate import arrays_of
from verirules.terms.graph import all_of, eq, implies, var
from verirules.terms.rewriting import as_written
from verirules.terms.walk import variables

MPFR_ROUNDING = {
    "RNE": gmpy2.RoundToNearest,
    "RTZ": gmpy2.RoundToZero,
    "RTP": gmpy2.RoundUp,
    "RTN": gmpy2.RoundDown,
}
TO_WHOLE = {"RNE": "rint", "RTZ": "rint_trunc", "RTP": "rint_ceil", "RTN": "rint_floor"}


def signed(bits, width):
    return bits - (bits >> (width - 1) << width)


def exact(value):
    return gmpy2.mpfr(value, 200)


def cases(width, rounding):
    """Each term, and how MPFR computes it from the exact operands."""
    a, b, c = (var(name, width) for name in "abc")
    yield floats.fround(a, rounding), lambda m, a: getattr(m, TO_WHOLE[rounding])(a)
    for source in (16, 32, 64):
        if source != width:
            yield floats.fconvert(var("a", source), width, rounding), lambda m, a: m.mul(a, 1)
    if rounding in ("RTP", "RTN"):
        return
    yield floats.fadd(a, b, rounding), lambda m, a, b: m.add(a, b)
    yield floats.fmul(a, b, rounding), lambda m, a, b: m.mul(a, b)
    yield floats.fdiv(a, b, rounding), lambda m, a, b: m.div(a, b)
    yield floats.ffma(a, b, c, rounding), lambda m, a, b, c: m.fma(a, b, c)
    yield floats.fsqrt(a, rounding), lambda m, a: m.sqrt(a)
    scale = floats.fscale(a, var("n", 32), rounding)
    yield scale, lambda m, a, n: m.mul(a, gmpy2.exp2(max(-5000, min(5000, signed(n, 32)))))
    for source in (8, 32, 64):
        n = var("n", source)
        yield floats.from_integer(n, width, False, rounding), lambda m, n: m.mul(exact(n), 1)
        yield (
            floats.from_integer(n, width, True, rounding),
            lambda m, n, w=source: m.mul(exact(signed(n, w)), 1),
        )


@pytest.mark.parametrize("rounding", MPFR_ROUNDING)
@pytest.mark.parametrize("width", [16, 32, 64])
def test_agrees_with_mpfr(width, rounding):
    context = gmpy2.ieee(width)
    context.round = MPFR_ROUNDING[rounding]
    with as_written():
        listed = list(cases(width, rounding))
    for term, reference in listed:
        columns, names = samples(term, 3000), variables(term)
        if term.op == "fscale":
            columns[names[1]][::2] = (
                np.random.default_rng(1).integers(-2200, 2200, 1500) // (64 // width) ** 3 % 2**32
            )
        (results,) = arrays_of([term], columns, 3000)
        rows = list(zip(*(columns[name].tolist() for name in names), results.tolist(), strict=True))
        for *inputs, result in rows:
            pairs = zip(names, inputs, strict=True)
            operands = [bits if x.param == "n" else exact(as_float(bits, x.width)) for x, bits in pairs]
            assert repr(as_float(result, width)) == repr(float(reference(context, *operands))), (term, inputs)
        for solver in installed():
            for *inputs, result in random.Random(0).sample(rows, 2):
                goal = implies(all_of(map(eq, names, inputs)), eq(term, result))
                assert solve(query_for(goal), Budget(60), solver).proved, (solver, term, inputs)
