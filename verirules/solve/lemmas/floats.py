"""Lemmas about operations that are costly to bit-blast, or that have no exact definition.

A fact is stated about the real operation `r`. Abstraction then puts a fresh variable in its place.
"""

from itertools import combinations, product

from ...terms.expansion import magnitude
from ...terms.floats import (
    fconvert,
    feq,
    fle,
    flt,
    fneg,
    is_denormal,
    is_finite,
    is_inf,
    is_nan,
    is_zero,
    number,
)
from ...terms.formats import DOWN, FORMATS, NEAREST, UP
from ...terms.graph import Term, all_of, eq, implies, ite, sign_bit, ult
from . import integers as integer_lemmas
from .cases import MODES, conversions, float_operation, float_operations, one_of, two_of
from .schema import Claims, Facts, lemma


def _at_most(a: Term, b: Term) -> Term:
    """|a| <= |b|, where a NaN is largest."""
    return ~ult(magnitude(b), magnitude(a))


def _same_size(a: Term, b: Term) -> Term:
    return eq(magnitude(a), magnitude(b))


def _is_above_infinity(a: Term) -> Term:
    return ~_at_most(a, a.like(FORMATS[a.width].infinity))


def _same(a: Term, b: Term) -> Term:
    return eq(a, b) | (is_nan(a) & is_nan(b))


def _one(a: Term) -> Term:
    return number(1, a.width)


def _nan_product(a: Term, b: Term) -> Term:
    return is_nan(a) | is_nan(b) | (is_inf(a) & is_zero(b)) | (is_zero(a) & is_inf(b))


@lemma(one_of(float_operations("fadd")), by_order=True)
def _sum(r: Term) -> Claims:
    (a, b), valid = r.args, ~is_nan(r)
    yield eq(is_nan(r), is_nan(a) | is_nan(b) | (is_inf(a) & is_inf(b) & (sign_bit(a) ^ sign_bit(b))))
    yield implies(valid, eq(is_zero(r), feq(a, fneg(b))))
    yield implies(is_zero(r), eq(sign_bit(r), sign_bit(a) & sign_bit(b)))
    for x, y in ((a, b), (b, a)):
        yield implies(valid & (is_inf(x) | (is_zero(y) & ~is_zero(x))), eq(r, x))
        yield implies(_at_most(_one(x), x), ~is_denormal(r))
        yield implies(valid & ~_at_most(x, y), eq(sign_bit(r), sign_bit(x)))
        yield implies(valid & eq(sign_bit(x), sign_bit(y)), eq(sign_bit(r), sign_bit(x)) & _at_most(x, r))
        yield implies(valid & (sign_bit(x) ^ sign_bit(y)) & _at_most(y, x), _at_most(r, x))


@lemma(one_of(float_operations("fmul")), by_order=True)
def _product(r: Term) -> Claims:
    (a, b), valid = r.args, ~is_nan(r)
    yield eq(is_nan(r), _nan_product(a, b))
    yield implies(valid, eq(sign_bit(r), sign_bit(a) ^ sign_bit(b)))
    for x, y in ((a, b), (b, a)):
        yield implies(valid & (is_inf(x) | is_zero(x)), _same_size(r, x))
        yield implies(valid & _at_most(y, _one(y)), _at_most(r, x))
        yield implies(valid & _at_most(_one(y), y), _at_most(x, r))


@lemma(one_of(float_operations("fdiv")), by_order=True)
def _quotient(r: Term) -> Claims:
    (a, b), valid = r.args, ~is_nan(r)
    yield eq(is_nan(r), is_nan(a) | is_nan(b) | (is_inf(a) & is_inf(b)) | (is_zero(a) & is_zero(b)))
    yield implies(valid, eq(sign_bit(r), sign_bit(a) ^ sign_bit(b)))
    yield implies(valid & (is_inf(a) | is_zero(b)), is_inf(r))
    yield implies(valid & (is_zero(a) | is_inf(b)), is_zero(r))
    yield implies(valid & _at_most(b, _one(b)), _at_most(a, r))
    yield implies(valid & _at_most(_one(b), b), _at_most(r, a))
    yield implies(valid & _at_most(a, b), _at_most(r, _one(r)))
    yield implies(valid & _at_most(b, a), _at_most(_one(r), r))


@lemma(one_of(float_operations("fdiv")), by_order=True)
def _reciprocal(r: Term) -> Claims:
    (a, b), form = r.args, FORMATS[r.width]
    of_normal = eq(a, _one(a)) & ~is_nan(r) & ~ult(magnitude(b), form.smallest_normal)
    yield implies(of_normal, ult(magnitude(r), form.largest))


@lemma(one_of(float_operations("ffma")), by_order=True)
def _fused(r: Term) -> Claims:
    a, b, c = r.args
    valid, negative, infinite = ~is_nan(r), sign_bit(a) ^ sign_bit(b), is_inf(a) | is_inf(b)
    no_product, signed_zero = is_zero(a) | is_zero(b), ite(negative & sign_bit(c), number(-0.0, r.width), 0)
    yield eq(is_nan(r), _nan_product(a, b) | is_nan(c) | (infinite & is_inf(c) & (negative ^ sign_bit(c))))
    yield implies(valid & infinite, is_inf(r) & eq(sign_bit(r), negative))
    yield implies(valid & (is_inf(c) | (no_product & ~is_zero(c))), eq(r, c))
    yield implies(valid & no_product & is_zero(c), eq(r, signed_zero))
    yield implies(valid & ~no_product & is_zero(c), eq(sign_bit(r), negative))
    yield implies(valid & eq(negative, sign_bit(c)), eq(sign_bit(r), negative) & _at_most(c, r))


@lemma(one_of(float_operations("fsqrt")), by_order=True)
def _root(r: Term) -> Claims:
    (a,), form = r.args, FORMATS[r.width]
    is_ordinary = ~sign_bit(r) & ~ult(magnitude(r), form.smallest_normal) & ult(magnitude(r), form.largest)
    yield eq(is_nan(r), is_nan(a) | flt(a, a.like(0)))
    yield implies(is_zero(a) | eq(a, form.infinity), eq(r, a))
    yield implies(flt(a.like(0), a) & is_finite(a), is_ordinary)
    yield implies(fle(a.like(0), a) & fle(a, _one(a)), fle(a, r) & fle(r, _one(r)))
    yield implies(fle(_one(a), a), fle(_one(r), r) & fle(r, a))


@lemma(one_of(conversions()))
def _conversion(r: Term) -> Claims:
    (a,) = r.args
    yield eq(is_nan(r), is_nan(a))
    yield implies(~is_nan(a), eq(sign_bit(r), sign_bit(a)))
    for fixed in (is_zero, is_inf, lambda x: _same_size(x, _one(x))):
        yield eq(fixed(a), fixed(r)) if r.width > a.width else implies(fixed(a), fixed(r))
    # The simplifier sees through a conversion, and would drop the above. It keeps what is said of sizes.
    yield eq(_is_above_infinity(r), is_nan(a))
    if r.width > a.width:
        yield eq(_same_size(r, r.like(0)), is_zero(a))
        yield eq(_same_size(r, r.like(FORMATS[r.width].infinity)), is_inf(a))


@lemma(one_of(float_operations("from_int", "from_uint")))
def _from_integer(r: Term) -> Claims:
    (a,) = r.args
    yield _at_most(r, r.like(FORMATS[r.width].infinity))
    yield eq(eq(a, 0), eq(r, 0)) & (eq(a, 0) | _at_most(_one(r), r))
    yield eq(sign_bit(r), sign_bit(a)) if r.op == "from_int" else ~sign_bit(r)


@lemma(one_of(float_operations("exp2")), by_order=True)
def _exponential(r: Term) -> Claims:
    (a,) = r.args
    yield eq(is_nan(r), is_nan(a))
    yield implies(~is_nan(a), ~sign_bit(r))
    yield implies(is_zero(a), eq(r, _one(r)))
    yield implies(is_inf(a), eq(r, ite(sign_bit(a), r.like(0), FORMATS[r.width].infinity)))


@lemma(one_of(float_operations("log2")), by_order=True)
def _logarithm(r: Term) -> Claims:
    (a,) = r.args
    yield eq(is_nan(r), is_nan(a) | flt(a, a.like(0)))
    yield implies(eq(a, _one(a)), eq(r, 0))
    yield implies(is_zero(a), eq(r, number(float("-inf"), r.width)))
    yield implies(eq(a, FORMATS[r.width].infinity), eq(r, a))


@lemma(one_of(float_operations("pow")), by_order=True)
def _power(r: Term) -> Claims:
    a, b = r.args
    trivial = is_zero(b) | eq(a, _one(a))
    yield implies(trivial, eq(r, _one(r)))
    yield implies(~trivial & (is_nan(a) | is_nan(b)), is_nan(r))


@lemma(one_of(float_operations("sin", "cos", "tanh")), by_order=True)
def _wave(r: Term) -> Claims:
    (a,) = r.args
    yield eq(is_nan(r), is_nan(a) if r.op == "tanh" else ~is_finite(a))
    yield implies(is_zero(a), eq(r, _one(r) if r.op == "cos" else a))


_ABOUT_ONE = {
    "fadd": _sum,
    "fmul": _product,
    "fdiv": _quotient,
    "ffma": _fused,
    "fsqrt": _root,
    "fconvert": _conversion,
    "from_int": _from_integer,
    "from_uint": _from_integer,
    "exp2": _exponential,
    "log2": _logarithm,
    "pow": _power,
    **dict.fromkeys(("sin", "cos", "tanh"), _wave),
}
_OPERATIONS = [*conversions(), *float_operations(*(op for op in _ABOUT_ONE if op != "fconvert"))]


@lemma(one_of(_OPERATIONS), by_order=True)
def _canonical(r: Term) -> Claims:
    """The simplifier has relied on this, and would drop it if it were said with `is_nan`."""
    form = FORMATS[r.width]
    yield _at_most(r, r.like(form.infinity)) | eq(r, form.nan)


def facts_about(r: Term) -> Facts:
    if r.op not in _ABOUT_ONE:
        yield from integer_lemmas.facts_about(r)
        return
    yield from _ABOUT_ONE[r.op](r)
    yield from _canonical(r)
    if r.op == "fdiv" and r.args[0] is _one(r):
        yield from _reciprocal(r)


def _orders(args: tuple[Term, ...]) -> tuple[tuple[Term, ...], ...]:
    return args, (args[1], args[0], *args[2:])


@lemma(two_of(_OPERATIONS), by_order=True)
def _equal_operands(r: Term, s: Term) -> Claims:
    if r.op not in ("from_int", "from_uint"):
        yield implies(all_of(map(_same, r.args, s.args)), eq(r, s))
    elif r.args[0].width == s.args[0].width:
        yield implies(eq(r.args[0], s.args[0]), eq(r, s))


@lemma(two_of(float_operations("fadd")), by_order=True)
def _sums(r: Term, s: Term) -> Claims:
    a, b = r.args
    for c, d in _orders(s.args):
        yield implies(feq(a, fneg(c)) & feq(b, fneg(d)) & ~is_nan(r), feq(r, fneg(s)))
        yield implies(fle(a, c) & fle(b, d), ~flt(s, r))
        yield implies(fle(c, a) & fle(d, b), ~flt(r, s))


def _same_product(r: Term, s: Term) -> Term:
    """Whether the first two operands have the same sizes, in either order."""
    (a, b), (c, d) = r.args[:2], s.args[:2]
    return (_same_size(a, c) & _same_size(b, d)) | (_same_size(a, d) & _same_size(b, c))


def _product_sign(r: Term) -> Term:
    return sign_bit(r.args[0]) ^ sign_bit(r.args[1])


@lemma(two_of(float_operations("fmul")), by_order=True)
def _products(r: Term, s: Term) -> Claims:
    yield implies(_same_product(r, s), _same_size(r, s))


@lemma(two_of(float_operations("fdiv")), by_order=True)
def _quotients(r: Term, s: Term) -> Claims:
    yield implies(all_of(map(_same_size, r.args, s.args)), _same_size(r, s))


@lemma(two_of(float_operations("ffma")), by_order=True)
def _fused_pair(r: Term, s: Term) -> Claims:
    opposed = [_product_sign(x) ^ sign_bit(x.args[2]) for x in (r, s)]
    alike = _same_product(r, s) & _same_size(r.args[2], s.args[2]) & eq(*opposed)
    flipped = _product_sign(r) ^ _product_sign(s)
    yield implies(alike, _same_size(r, s))
    yield implies(alike & ~is_nan(r) & ~(flipped & is_zero(r)), eq(sign_bit(r) ^ sign_bit(s), flipped))


@lemma(zip(float_operations("ffma"), float_operations("fmul"), strict=True), by_order=True)
def _fused_with_zero(fused: Term, plain: Term) -> Claims:
    yield implies(_same_product(fused, plain) & is_zero(fused.args[2]), _same_size(fused, plain))


@lemma(two_of([*conversions(), *float_operations("fsqrt")]), by_order=True)
def _monotonic(r: Term, s: Term) -> Claims:
    (a,), (b,) = r.args, s.args
    yield implies(fle(a, b), ~flt(s, r)) & implies(fle(b, a), ~flt(r, s))
    if r.op == "fconvert" and r.param not in (UP, DOWN):
        yield implies(_same_size(a, b), _same_size(r, s))
    if r.op == "fconvert" and r.width > a.width:
        yield implies(flt(a, b), flt(r, s)) & implies(flt(b, a), flt(s, r))


@lemma(
    (float_operation(op, narrow, second), float_operation(op, wide, first))
    for op, (narrow, wide) in product(("fadd", "fmul", "fdiv", "fsqrt"), combinations(FORMATS, 2))
    for first, second in product(MODES, MODES)
    if first == second or op != "fadd"
)
def _through_wider(narrow: Term, wide: Term) -> Claims:
    """With more than twice the precision, rounding twice is rounding once. A sum needs both to go one way."""
    widened = [fconvert(arg, wide.width, NEAREST) for arg in narrow.args]
    narrowed = fconvert(wide, narrow.width, narrow.param)
    for operands in _orders(wide.args) if wide.op in ("fadd", "fmul") else [wide.args]:
        alike = all_of(map(_same, widened, operands))
        yield implies(alike, eq(narrowed, narrow))
    if wide.op == "fdiv":  # unlike a product, it keeps the signs that its operands were written with
        yield implies(all_of(map(_same_size, widened, wide.args)), _same_size(narrowed, narrow))


_BETWEEN_TWO = {
    "fadd": _sums,
    "fmul": _products,
    "fdiv": _quotients,
    "ffma": _fused_pair,
    "fconvert": _monotonic,
    "fsqrt": _monotonic,
}


def facts_between(r: Term, s: Term) -> Facts:
    if r.op not in _ABOUT_ONE or s.op not in _ABOUT_ONE:
        yield from integer_lemmas.facts_between(r, s)
    elif {r.op, s.op} == {"ffma", "fmul"}:
        yield from _fused_with_zero(r, s) if r.op == "ffma" else _fused_with_zero(s, r)
    elif r.op == s.op and r.width != s.width:
        yield from _through_wider(r, s) if r.width < s.width else _through_wider(s, r)
    elif r.op == s.op:
        yield from _equal_operands(r, s)
        if r.op in _BETWEEN_TWO:
            yield from _BETWEEN_TWO[r.op](r, s)
