"""Facts about operations that are costly to bit-blast, or that have no exact definition.

A fact is stated about the real operation `r`. Abstraction then puts a fresh variable in its place. The
tests check every fact against the evaluator and, at 16 bits, prove it.
"""

from collections.abc import Callable, Iterator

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
from ...terms.graph import Term, all_of, concat, const, eq, implies, resize, sign_bit, ult
from . import integers as integer_lemmas

Facts = Iterator[Term]


def _at_most(a: Term, b: Term) -> Term:
    """|a| <= |b|, where a NaN is largest."""
    return ~ult(magnitude(b), magnitude(a))


def _same_size(a: Term, b: Term) -> Term:
    return eq(magnitude(a), magnitude(b))


def _same(a: Term, b: Term) -> Term:
    return eq(a, b) | (is_nan(a) & is_nan(b))


def _one(a: Term) -> Term:
    return number(1, a.width)


def _signed_zero(negative: Term, width: int) -> Term:
    return concat(negative, const(0, width - 1))


def _nan_product(a: Term, b: Term) -> Term:
    return is_nan(a) | is_nan(b) | (is_inf(a) & is_zero(b)) | (is_zero(a) & is_inf(b))


def _sum(r: Term, a: Term, b: Term) -> Facts:
    valid = ~is_nan(r)
    yield eq(is_nan(r), is_nan(a) | is_nan(b) | (is_inf(a) & is_inf(b) & (sign_bit(a) ^ sign_bit(b))))
    yield implies(valid, eq(is_zero(r), feq(a, fneg(b))))
    yield implies(is_zero(r), eq(sign_bit(r), sign_bit(a) & sign_bit(b)))
    for x, y in ((a, b), (b, a)):
        yield implies(valid & (is_inf(x) | (is_zero(y) & ~is_zero(x))), eq(r, x))
        yield implies(_at_most(_one(x), x), ~is_denormal(r))
        yield implies(valid & ~_at_most(x, y), eq(sign_bit(r), sign_bit(x)))
        yield implies(valid & eq(sign_bit(x), sign_bit(y)), eq(sign_bit(r), sign_bit(x)) & _at_most(x, r))
        yield implies(valid & (sign_bit(x) ^ sign_bit(y)) & _at_most(y, x), _at_most(r, x))


def _product(r: Term, a: Term, b: Term) -> Facts:
    valid = ~is_nan(r)
    yield eq(is_nan(r), _nan_product(a, b))
    yield implies(valid, eq(sign_bit(r), sign_bit(a) ^ sign_bit(b)))
    for x, y in ((a, b), (b, a)):
        yield implies(valid & (is_inf(x) | is_zero(x)), _same_size(r, x))
        yield implies(valid & _at_most(y, _one(y)), _at_most(r, x))
        yield implies(valid & _at_most(_one(y), y), _at_most(x, r))


def _quotient(r: Term, a: Term, b: Term) -> Facts:
    valid = ~is_nan(r)
    yield eq(is_nan(r), is_nan(a) | is_nan(b) | (is_inf(a) & is_inf(b)) | (is_zero(a) & is_zero(b)))
    yield implies(valid, eq(sign_bit(r), sign_bit(a) ^ sign_bit(b)))
    yield implies(valid & (is_inf(a) | is_zero(b)), is_inf(r))
    yield implies(valid & (is_zero(a) | is_inf(b)), is_zero(r))
    yield implies(valid & _at_most(b, _one(b)), _at_most(a, r))
    yield implies(valid & _at_most(_one(b), b), _at_most(r, a))
    yield implies(valid & _at_most(a, b), _at_most(r, _one(r)))
    yield implies(valid & _at_most(b, a), _at_most(_one(r), r))
    if a is _one(a):
        form = FORMATS[r.width]
        yield implies(valid & ~ult(magnitude(b), form.smallest_normal), ult(magnitude(r), form.largest))


def _fused(r: Term, a: Term, b: Term, c: Term) -> Facts:
    valid, negative, infinite = ~is_nan(r), sign_bit(a) ^ sign_bit(b), is_inf(a) | is_inf(b)
    no_product = is_zero(a) | is_zero(b)
    yield eq(is_nan(r), _nan_product(a, b) | is_nan(c) | (infinite & is_inf(c) & (negative ^ sign_bit(c))))
    yield implies(valid & infinite, is_inf(r) & eq(sign_bit(r), negative))
    yield implies(valid & (is_inf(c) | (no_product & ~is_zero(c))), eq(r, c))
    yield implies(valid & no_product & is_zero(c), eq(r, _signed_zero(negative & sign_bit(c), r.width)))
    yield implies(valid & ~no_product & is_zero(c), eq(sign_bit(r), negative))
    yield implies(valid & eq(negative, sign_bit(c)), eq(sign_bit(r), negative) & _at_most(c, r))


def _root(r: Term, a: Term) -> Facts:
    form = FORMATS[r.width]
    yield eq(is_nan(r), is_nan(a) | flt(a, a.like(0)))
    yield implies(is_zero(a) | eq(a, form.infinity), eq(r, a))
    yield implies(flt(a.like(0), a) & is_finite(a), ~ult(r, form.smallest_normal) & ult(r, form.largest))
    yield implies(fle(a.like(0), a) & fle(a, _one(a)), fle(a, r) & fle(r, _one(r)))
    yield implies(fle(_one(a), a), fle(_one(r), r) & fle(r, a))


def _conversion(r: Term, a: Term) -> Facts:
    yield eq(is_nan(r), is_nan(a))
    yield implies(~is_nan(a), eq(sign_bit(r), sign_bit(a)))
    for fixed in (is_zero, is_inf, lambda x: _same_size(x, _one(x))):
        yield eq(fixed(a), fixed(r)) if r.width > a.width else implies(fixed(a), fixed(r))


def _from_integer(r: Term, a: Term) -> Facts:
    yield ult(magnitude(r), FORMATS[r.width].infinity + 1)
    yield eq(eq(a, 0), eq(r, 0)) & (eq(a, 0) | _at_most(_one(r), r))
    yield eq(sign_bit(r), sign_bit(a)) if r.op == "from_int" else ~sign_bit(r)


def _exponential(r: Term, a: Term) -> Facts:
    yield eq(is_nan(r), is_nan(a))
    yield implies(~is_nan(a), ~sign_bit(r))
    yield implies(is_zero(a), eq(r, _one(r)))
    yield implies(is_inf(a), eq(r, resize(~sign_bit(a), r.width, signed=True) & FORMATS[r.width].infinity))


def _logarithm(r: Term, a: Term) -> Facts:
    yield eq(is_nan(r), is_nan(a) | flt(a, a.like(0)))
    yield implies(eq(a, _one(a)), eq(r, 0))
    yield implies(is_zero(a), eq(r, number(float("-inf"), r.width)))
    yield implies(eq(a, FORMATS[r.width].infinity), eq(r, a))


def _power(r: Term, a: Term, b: Term) -> Facts:
    trivial = is_zero(b) | eq(a, _one(a))
    yield implies(trivial, eq(r, _one(r)))
    yield implies(~trivial & (is_nan(a) | is_nan(b)), is_nan(r))


def _wave(r: Term, a: Term) -> Facts:
    yield eq(is_nan(r), is_nan(a) if r.op == "tanh" else ~is_finite(a))
    yield implies(is_zero(a), eq(r, _one(r) if r.op == "cos" else a))


_SINGLE: dict[str, Callable[..., Facts]] = {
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


def facts_about(r: Term) -> Facts:
    if r.op in _SINGLE:
        yield from _SINGLE[r.op](r, *r.args)
    else:
        yield from integer_lemmas.facts_about(r)


def _orders(args: tuple[Term, ...]) -> tuple[tuple[Term, ...], ...]:
    return args, (args[1], args[0], *args[2:])


def _sums(r: Term, s: Term) -> Facts:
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


def _fused_pair(r: Term, s: Term) -> Facts:
    opposed = [_product_sign(x) ^ sign_bit(x.args[2]) for x in (r, s)]
    alike = _same_product(r, s) & _same_size(r.args[2], s.args[2]) & eq(*opposed)
    flipped = _product_sign(r) ^ _product_sign(s)
    yield implies(alike, _same_size(r, s))
    yield implies(alike & ~is_nan(r) & ~(flipped & is_zero(r)), eq(sign_bit(r) ^ sign_bit(s), flipped))


def _monotonic(r: Term, s: Term) -> Facts:
    (a,), (b,) = r.args, s.args
    yield implies(fle(a, b), ~flt(s, r)) & implies(fle(b, a), ~flt(r, s))
    if r.op == "fconvert" and r.param not in (UP, DOWN):
        yield implies(_same_size(a, b), _same_size(r, s))
    if r.op == "fconvert" and r.width > a.width:
        yield implies(flt(a, b), flt(r, s)) & implies(flt(b, a), flt(s, r))


def _through_wider(narrow: Term, wide: Term) -> Facts:
    """With more than twice the precision, rounding twice in one way is rounding once. Products are exact."""
    if narrow.param == wide.param or narrow.op == "fmul":
        widened = [fconvert(arg, wide.width, NEAREST) for arg in narrow.args]
        for operands in _orders(wide.args):
            alike = all_of(map(_same, widened, operands))
            yield implies(alike, eq(fconvert(wide, narrow.width, narrow.param), narrow))


def facts_between(r: Term, s: Term) -> Facts:
    if r.op not in _SINGLE or s.op not in _SINGLE:
        yield from integer_lemmas.facts_between(r, s)
        return
    if r.op == s.op and r.op in ("fadd", "fmul") and r.width != s.width:
        yield from _through_wider(*sorted((r, s), key=lambda term: term.width))
    if (r.width, r.param, r.args[0].width) != (s.width, s.param, s.args[0].width):
        return
    if {r.op, s.op} == {"ffma", "fmul"}:
        addend = (r if r.op == "ffma" else s).args[2]
        yield implies(_same_product(r, s) & is_zero(addend), _same_size(r, s))
    if r.op != s.op:
        return
    integer = r.op in ("from_int", "from_uint")
    yield implies(all_of(map(eq if integer else _same, r.args, s.args)), eq(r, s))
    if r.op == "fadd":
        yield from _sums(r, s)
    elif r.op == "fmul":
        yield implies(_same_product(r, s), _same_size(r, s))
    elif r.op == "fdiv":
        yield implies(all_of(map(_same_size, r.args, s.args)), _same_size(r, s))
    elif r.op == "ffma":
        yield from _fused_pair(r, s)
    elif r.op in ("fconvert", "fsqrt"):
        yield from _monotonic(r, s)
