"""Lemmas about sums and products that look at bits: fractions, whole numbers and powers of two."""

from ...terms.expansion import fraction_mask, magnitude
from ...terms.floats import (
    fabs,
    fadd,
    feq,
    fle,
    flt,
    fmul,
    fneg,
    fround,
    is_denormal,
    is_finite,
    is_inf,
    is_nan,
    number,
)
from ...terms.formats import DOWN, FORMATS, NEAREST, TOWARD_ZERO, UP
from ...terms.graph import Term, const, eq, extract, implies, ite, sign_bit, ult
from ...terms.walk import subterms
from .cases import MODES, float_operations, one_of
from .schema import Claims, Facts, Operand, lemma

_FLOATS = [Operand(width) for width in FORMATS]


def _minus_floor(x: Term, rounding: str) -> Term:
    return fadd(x, fneg(fround(x, DOWN)), rounding)


def _is_midway(x: Term) -> Term:
    """Between two whole numbers."""
    below = fraction_mask(x)
    midway = ~ult(magnitude(x), FORMATS[x.width].one) & eq(magnitude(x) & below, (below >> 1) + 1)
    return midway | feq(fabs(x), number(0.5, x.width))


def _may_have_half(x: Term) -> Term:
    """Just above -0.5, the fraction can round to one half too."""
    return _is_midway(x) | (flt(number(-0.5, x.width), x) & flt(x, x.like(0)))


@lemma((x, rounding) for x in _FLOATS for rounding in MODES)
def _fraction(x: Term, rounding: str) -> Claims:
    r = _minus_floor(x, rounding)
    half, nearest = number(0.5, r.width), fround(x, NEAREST)
    yield implies(is_finite(x), fle(r, number(1, r.width))) & implies(is_denormal(r), is_denormal(x))
    yield implies(flt(r, half), feq(nearest, fround(x, DOWN)))
    yield implies(flt(half, r), feq(nearest, fround(x, UP)))
    yield implies(_is_midway(x), feq(r, half)) & implies(feq(r, half), _may_have_half(x))


@lemma((x, x, rounding) for x in _FLOATS for rounding in MODES)
def _ties_to_even(x: Term, half: Term, rounding: str) -> Claims:
    """A whole float is even if its half is whole."""
    floor, nearest = fround(x, DOWN), fround(x, NEAREST)
    halved = fmul(floor, number(0.5, x.width), rounding)
    is_even = feq(fround(half, DOWN), half) & feq(nearest, floor)
    is_odd = _is_midway(half) & feq(nearest, fround(x, UP))
    yield ~is_denormal(halved)
    yield implies(_may_have_half(x) & is_finite(x) & eq(half, halved), is_even | is_odd)


@lemma((x, x, rounding) for x in _FLOATS for rounding in MODES)
def _above_floor(x: Term, step: Term, rounding: str) -> Claims:
    floor = fround(x, DOWN)
    yield implies(
        eq(step, number(1, x.width)) & flt(floor, x), feq(fadd(floor, step, rounding), fround(x, UP))
    )


@lemma((x, x, x) for x in _FLOATS)
def _without_fraction(u: Term, v: Term, x: Term) -> Claims:
    """Where the fraction was rounded, the second rounding undoes it."""
    r, fraction = fadd(u, v, NEAREST), _minus_floor(x, NEAREST)
    yield implies(feq(u, x) & feq(v, fneg(fraction)), feq(r, fround(x, DOWN)))
    yield implies(feq(u, fneg(x)) & feq(v, fraction), feq(r, fneg(fround(x, DOWN))))


@lemma((x,) for x in _FLOATS)
def _wholes(x: Term) -> Claims:
    """Said of sizes where the simplifier would see through the rounding, and drop the claim."""
    form = FORMATS[x.width]
    floor, ceiling, infinity = fround(x, DOWN), fround(x, UP), const(form.infinity, x.width - 1)
    for r in (floor, ceiling):
        yield ite(is_nan(x), eq(r, form.nan), eq(sign_bit(r), sign_bit(x)) & ~ult(infinity, magnitude(r)))
        yield eq(magnitude(r), 0) | ~ult(magnitude(r), form.one)
        yield eq(eq(magnitude(r), form.infinity), is_inf(x))
    yield ~flt(x, floor) & ~flt(ceiling, x) & eq(flt(floor, x), flt(x, ceiling))
    yield eq(fround(x, TOWARD_ZERO), ite(sign_bit(x), ceiling, floor))
    yield eq(fround(x, NEAREST), floor) | eq(fround(x, NEAREST), ceiling)


@lemma((x,) for x in _FLOATS)
def _inward_fraction(x: Term) -> Claims:
    yield implies(is_finite(x), flt(_minus_floor(x, TOWARD_ZERO), number(1, x.width)))


def facts_about_wholes(goal: Term) -> Facts:
    """For a goal in which rounding to a whole number is hidden too."""
    terms = subterms(goal)
    for x in dict.fromkeys(term.args[0] for term in terms if term.op == "fround"):
        yield from _wholes(x)
    for r in terms:
        if r.param == TOWARD_ZERO and (floored := _fraction_of(r)) is not None:
            yield from _inward_fraction(floored)


def _is_power_of_two(a: Term) -> Term:
    """Whether `a` is a positive, normal power of two."""
    form = FORMATS[a.width]
    return eq(extract(a, 0, form.fraction_bits), 0) & ult(a, form.infinity) & ~eq(a, 0)


def _is_normal(a: Term) -> Term:
    form = FORMATS[a.width]
    return ~ult(magnitude(a), form.smallest_normal) & ult(magnitude(a), form.infinity)


@lemma(one_of(float_operations("fmul")))
def _scaling(r: Term) -> Claims:
    """Between normal numbers, a power of two only moves the exponent."""
    x, factor = r.args
    moved = x + (factor - FORMATS[r.width].one)
    stays_normal = _is_normal(x) & _is_normal(moved) & eq(sign_bit(moved), sign_bit(x))
    yield implies(_is_power_of_two(factor) & stays_normal, eq(r, moved))
    # A case of that, which ranks can read.
    reciprocal = 2 * FORMATS[r.width].one - factor
    yield implies(_is_power_of_two(factor) & _is_normal(x) & eq(x, reciprocal), eq(r, FORMATS[r.width].one))


def _fraction_of(r: Term) -> Term | None:
    """x, if `r` is x - floor(x)."""
    if r.op == "fadd":
        for x, other in (r.args, r.args[::-1]):
            if other.op == "fneg" and other.args[0].op == "fround" and other.args[0] is fround(x, DOWN):
                return x
    return None


def _about_sum(r: Term) -> Facts:
    if (x := _fraction_of(r)) is not None:
        yield from _fraction(x, r.param)
        scaled = x.args[0] if x.op == "flush" else x
        if scaled.op == "fmul" and (scaled.args[0].op, scaled.args[0].param) == ("fround", DOWN):
            yield from _ties_to_even(scaled.args[0].args[0], x, scaled.param)
    for u, v in (r.args, r.args[::-1]):
        if u.op == "fround" and u.param == DOWN:
            yield from _above_floor(u.args[0], v, r.param)
        fraction = v
        while fraction.op in ("fneg", "flush"):
            fraction = fraction.args[0]
        if (x := _fraction_of(fraction)) is not None and r.param == fraction.param == NEAREST:
            yield from _without_fraction(u, v, x)


def facts_about(r: Term) -> Facts:
    if r.op == "fadd":
        yield from _about_sum(r)
    elif r.op == "fmul" and r.args[1].value is not None and _is_power_of_two(r.args[1]).value:
        yield from _scaling(r)
