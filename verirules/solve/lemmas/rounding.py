"""Facts about sums and products that look at bits: fractions, whole numbers and powers of two."""

from collections.abc import Iterator

from ...terms.expansion import fraction_mask, magnitude
from ...terms.floats import fabs, feq, fle, flt, fneg, fround, is_denormal, is_finite, number
from ...terms.formats import DOWN, FORMATS, NEAREST, UP
from ...terms.graph import Term, eq, implies, ult

Facts = Iterator[Term]


def _fraction_of(r: Term) -> Term | None:
    """x, if `r` is x - floor(x)."""
    if r.op == "fadd":
        for x, other in (r.args, r.args[::-1]):
            if other.op == "fneg" and other.args[0].op == "fround" and other.args[0] is fround(x, DOWN):
                return x
    return None


def _fraction(r: Term, x: Term) -> Facts:
    half, nearest, below = number(0.5, r.width), fround(x, NEAREST), fraction_mask(x)
    midway = ~ult(magnitude(x), FORMATS[r.width].one) & eq(magnitude(x) & below, (below >> 1) + 1)
    midway |= feq(fabs(x), half)
    yield implies(is_finite(x), fle(r, number(1, r.width))) & implies(is_denormal(r), is_denormal(x))
    yield implies(flt(r, half), feq(nearest, fround(x, DOWN)))
    yield implies(flt(half, r), feq(nearest, fround(x, UP)))
    # Just above -0.5, the sum can round to one half.
    yield implies(midway, feq(r, half)) & implies(
        feq(r, half), midway | (flt(fneg(half), x) & flt(x, x.like(0)))
    )


def _sum(r: Term) -> Facts:
    if (x := _fraction_of(r)) is not None:
        yield from _fraction(r, x)
    for u, v in (r.args, r.args[::-1]):
        if u.op == "fround" and u.param == DOWN:
            yield implies(eq(v, number(1, r.width)) & flt(u, u.args[0]), feq(r, fround(u.args[0], UP)))
        fraction = v
        while fraction.op in ("fneg", "flush"):
            fraction = fraction.args[0]
        if (x := _fraction_of(fraction)) is not None and r.param == fraction.param == NEAREST:
            # Where the fraction was rounded, the second rounding undoes it.
            yield implies(feq(u, x) & feq(v, fneg(fraction)), feq(r, fround(x, DOWN)))
            yield implies(feq(u, fneg(x)) & feq(v, fraction), feq(r, fneg(fround(x, DOWN))))


def _scaling(r: Term) -> Facts:
    """Between normal numbers, a power of two only moves the exponent."""
    form, (x, factor) = FORMATS[r.width], r.args
    if factor.value and factor.value < form.infinity and factor.value % form.smallest_normal == 0:
        step = factor.value - form.one
        least, bound = form.smallest_normal - min(step, 0), form.infinity - max(step, 0)
        yield implies(~ult(magnitude(x), least) & ult(magnitude(x), bound), eq(r, x + step))


def facts_about(r: Term) -> Facts:
    if r.op == "fadd":
        yield from _sum(r)
    elif r.op == "fmul":
        yield from _scaling(r)
