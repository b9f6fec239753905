"""Lemmas about exact scaling: a product with a power of two is not rounded, so the factor can move.

Each equates an operation with another way to compute it, which may in turn have a factor to move.
"""

from collections.abc import Iterator
from itertools import combinations

from ...terms.expansion import magnitude
from ...terms.floats import (
    fadd,
    fconvert,
    fdiv,
    feq,
    ffma,
    fmul,
    fneg,
    fround,
    fsqrt,
    is_denormal,
    is_finite,
    is_nan,
    is_zero,
    number,
)
from ...terms.formats import FORMATS, NEAREST, TOWARD_ZERO, UP
from ...terms.graph import Term, all_of, eq, extract, implies, sign_bit, ult
from ...terms.walk import subterms
from .cases import MODES, float_operation, float_operations, one_of, two_of
from .schema import Case, Claims, Fact, Facts, Operand, lemma

_ROUNDS = 3
_MAX_OPERATIONS = 16


def _with_operands(op: str, count: int) -> list[Case]:
    return [(shape, *[Operand(shape.width)] * count) for shape in float_operations(op)]


def _is_power_of_two(k: Term) -> Term:
    """Of either sign, and normal."""
    form = FORMATS[k.width]
    return eq(extract(k, 0, form.fraction_bits), 0) & is_finite(k) & ~is_zero(k)


def _grows(k: Term) -> Term:
    return ~ult(magnitude(k), FORMATS[k.width].one)


def _is_above_denormals(r: Term) -> Term:
    return ult(magnitude(r.like(FORMATS[r.width].smallest_normal)), magnitude(r))


def _did_not_overflow(r: Term, rounding: str) -> Term:
    return ult(magnitude(r), FORMATS[r.width].largest) if rounding == TOWARD_ZERO else is_finite(r)


def _is_exactly(product: Term, x: Term, k: Term, rounding: str) -> Term:
    """Whether `product` is x times the power of two k, and nothing was lost."""
    keeps_digits = _grows(k) | _is_above_denormals(product)
    is_exact = _is_power_of_two(k) & keeps_digits & _did_not_overflow(product, rounding)
    return eq(product, fmul(x, k, rounding)) & is_exact


@lemma(_with_operands("fadd", 2))
def _fuses(r: Term, x: Term, k: Term) -> Claims:
    for scaled, other in (r.args, r.args[::-1]):
        yield implies(_is_exactly(scaled, x, k, r.param), eq(r, ffma(x, k, other, r.param)))


@lemma(
    (float_operation("ffma", wide, rounding), Operand(narrow), Operand(narrow))
    for narrow, wide in combinations(FORMATS, 2)
    for rounding in MODES
)
def _needs_no_fusing(r: Term, x: Term, y: Term) -> Claims:
    """The product of two narrower floats is exact too."""
    first, second, addend = r.args
    product = fmul(first, second, r.param)
    are_narrow = eq(first, fconvert(x, r.width, NEAREST)) & eq(second, fconvert(y, r.width, NEAREST))
    yield implies(are_narrow, ~is_denormal(product))
    yield implies(are_narrow, eq(r, fadd(product, addend, r.param)))


@lemma(_with_operands("ffma", 1))
def _collects_multiples(r: Term, k: Term) -> Claims:
    """x * m + x * k is x * (m + k)."""
    first, second, addend = r.args
    for x, m in ((first, second), (second, first)):
        total = fadd(m, k, UP)
        is_exact = is_finite(total) & ~is_zero(total) & feq(total, fneg(fadd(fneg(m), fneg(k), UP)))
        premise = ~is_zero(x) & is_exact & _is_exactly(addend, x, k, r.param)
        yield implies(premise, eq(r, fmul(x, total, r.param)))


@lemma(_with_operands("fmul", 2) + _with_operands("ffma", 2))
def _moves_to_the_other_factor(r: Term, x: Term, k: Term) -> Claims:
    """(x * k) * y is x * (y * k)."""
    first, second, *addend = r.args
    for scaled, y in ((first, second), (second, first)):
        moved = fmul(y, k, r.param)
        premise = _is_exactly(scaled, x, k, r.param) & _is_exactly(moved, y, k, r.param)
        other_way = ffma(x, moved, addend[0], r.param) if addend else fmul(x, moved, r.param)
        yield implies(premise, eq(r, other_way))


@lemma(_with_operands("fsqrt", 2))
def _leaves_a_root(r: Term, x: Term, k: Term) -> Claims:
    """The root of x * k * k is k times that of x."""
    square, root = fmul(k, k, r.param), fsqrt(x, r.param)
    is_scaled = _is_exactly(r.args[0], x, square, r.param) & _is_exactly(square, k, k, r.param)
    premise = is_scaled & _grows(k) & ~sign_bit(k) & _is_above_denormals(root) & is_finite(root)
    yield implies(premise, eq(r, fmul(root, k, r.param)))
    yield is_zero(x) | ~ult(magnitude(root), 2 * FORMATS[r.width].smallest_normal)


@lemma(_with_operands("fmul", 2))
def _moves_into_a_product(r: Term, x: Term, y: Term) -> Claims:
    """(x * y) * k is x * (y * k), unless x * y was rounded as a denormal."""
    product, k = r.args
    moved, is_whole = fmul(y, k, r.param), feq(fround(y, TOWARD_ZERO), y)
    is_precise = eq(product, fmul(x, y, r.param)) & (_is_above_denormals(product) | is_whole)
    premise = is_precise & is_finite(product) & _grows(k) & _is_exactly(moved, y, k, r.param)
    yield implies(premise, eq(r, fmul(x, moved, r.param)))


@lemma(_with_operands("fadd", 3) + _with_operands("fdiv", 3))
def _is_common(r: Term, x: Term, y: Term, k: Term) -> Claims:
    both = _is_exactly(r.args[0], x, k, r.param) & _is_exactly(r.args[1], y, k, r.param)
    if r.op == "fdiv":
        yield implies(both, eq(r, fdiv(x, y, r.param)))
    else:
        total = fadd(x, y, r.param)
        for case in (_is_above_denormals(total), ~_is_above_denormals(total)):  # each is proved apart
            yield implies(both & _grows(k) & is_finite(total) & case, feq(r, fmul(total, k, r.param)))


@lemma(two_of(float_operations("fmul")))
def _larger_factor(r: Term, s: Term) -> Claims:
    """This settles the cases in which a scaling overflows."""
    for smaller, larger in ((r, s), (s, r)):
        no_larger = all_of(
            ~ult(magnitude(y), magnitude(x)) for x, y in zip(smaller.args, larger.args, strict=True)
        )
        yield implies(no_larger & ~is_nan(smaller), ~ult(magnitude(larger), magnitude(smaller)))


@lemma(one_of(float_operations("fadd", "fmul", "ffma", roundings=[TOWARD_ZERO])))
def _stays_finite(r: Term) -> Claims:
    yield implies(all_of(map(is_finite, r.args)), is_finite(r))


def _factors(term: Term) -> tuple[Term, Term]:
    """A term and a constant whose product this seems to be. The lemmas' premises check that it is."""
    if term.op == "fneg":
        x, k = _factors(term.args[0])
        return x, fneg(k)
    inner = term.args[0] if term.op == "flush" else term
    if inner.op == "fmul" and inner.args[1].value is not None:
        return inner.args[0], inner.args[1]
    return term, number(1, term.width)


def _scalings(*operands: Term) -> Iterator[tuple[Term, Term]]:
    for x, k in map(_factors, operands):
        if _is_power_of_two(k).value and magnitude(k).value != FORMATS[k.width].one:
            yield x, k


def _without_factor(term: Term, k: Term, rounding: str) -> Term | None:
    if term.value is not None:
        return fdiv(term, k, rounding)
    x, factor = _factors(term)
    if factor is fneg(k):
        return fneg(x)
    return x if factor is k else None


def _before_widening(term: Term) -> Term | None:
    """The narrower float that this seems to be."""
    if term.op in ("flush", "fneg"):
        inner = _before_widening(term.args[0])
        return fneg(inner) if inner is not None and term.op == "fneg" else inner
    return term.args[0] if term.op == "fconvert" and term.args[0].width < term.width else None


def _about(r: Term) -> Facts:
    scalings = list(_scalings(*r.args))
    for x, k in scalings:
        if r.op == "fadd":
            yield from _fuses(r, x, k)
        elif r.op in ("fmul", "ffma"):
            yield from _moves_to_the_other_factor(r, x, k)
        elif r.op == "fsqrt":
            yield from _leaves_a_root(r, x, fsqrt(k, r.param))
        if r.op in ("fadd", "fdiv"):
            first, second = (_without_factor(arg, k, r.param) for arg in r.args)
            if first is not None and second is not None:
                yield from _is_common(r, first, second, k)
    if r.op == "ffma" and _factors(r.args[2])[0] in subterms(*r.args[:2]):
        _, k = _factors(r.args[2])
        yield from _collects_multiples(r, k) + _collects_multiples(r, fneg(k))
    if r.op == "ffma":
        narrow_x, narrow_y = map(_before_widening, r.args[:2])
        if narrow_x is not None and narrow_y is not None:
            yield from _needs_no_fusing(r, narrow_x, narrow_y)
    inner = r.args[0].args[0] if r.args[0].op == "flush" else r.args[0]
    if r.op == inner.op == "fmul" and _is_power_of_two(r.args[1]).value:
        yield from _moves_into_a_product(r, *inner.args)


def facts(goal: Term) -> list[Fact]:
    """Empty if the goal has no product that may be exact."""
    found: list[Fact] = []
    seen: list[Term] = []
    for _ in range(_ROUNDS):
        for term in subterms(goal, *found):
            if (
                term.op in ("fadd", "fmul", "ffma", "fdiv", "fsqrt")
                and term not in seen
                and len(seen) < _MAX_OPERATIONS
            ):
                seen.append(term)
                found += _about(term)
    if found:
        found += [fact for term in seen for fact in _stays_finite(term)]
        products = [term for term in subterms(goal) if term in seen and term.op == "fmul"]
        found += [fact for r, s in combinations(products, 2) for fact in _larger_factor(r, s)]
    return found
