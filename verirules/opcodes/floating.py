"""Float arithmetic. `Opcode.apply` flushes operands and results; the context supplies the rounding."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from ..terms.exponents import split_exponent
from ..terms.floats import (
    fabs,
    fadd,
    fconvert,
    flt,
    fmax,
    fmin,
    fneg,
    fround,
    fscale,
    is_finite,
    is_nan,
    is_zero,
    literal,
    number,
)
from ..terms.formats import DOWN, NEAREST, REAL, TOWARD_ZERO, UP
from ..terms.graph import Term, eq, ite
from ..terms.specials import unrounded_zero_wins
from .context import Context
from .opcode import EVERY_FLAG, INEXACT, NSZ, define, same

Meaning = Callable[..., Term]
UNARY, BINARY, TERNARY = (same("float", count) for count in (1, 2, 3))
NEVER_ROUNDS = EVERY_FLAG - {INEXACT}


def clamp(a: Term, least: float, greatest: float) -> Term:
    """A NaN goes to the lower bound."""
    return fmin(fmax(a, number(least, a.width)), number(greatest, a.width))


def _saturate(o: Context, a: Term) -> Term:
    return clamp(a, 0, 1) if o.release.saturate_clears_nan else ite(is_nan(a), a, clamp(a, 0, 1))


def _extreme(pick: Callable[[Term, Term], Term], o: Context, a: Term, b: Term) -> Term:
    """Where the zeros are not ordered, either of two opposite ones may result."""
    result = pick(a, b)
    if o.release.min_max_order_zeros or o.forced_rounding == REAL or a is b:
        return result
    if any(x.value is not None and literal(x) != 0 for x in (a, b)):
        return result
    return ite(o.choose() & is_zero(a) & is_zero(b) & ~eq(a, b), fneg(result), result)


def _exponent(o: Context, a: Term) -> Term:
    o.undefined_if(~is_finite(a))
    return ite(~is_zero(a), split_exponent(a)[1], 0)


def _sign(o: Context, a: Term) -> Term:
    unit = ite(flt(a, a.like(0)), number(-1, a.width), number(1, a.width))
    return ite(~is_nan(a), ite(is_zero(a), a, unit), 0)


def _in_single(meaning: Meaning) -> Meaning:
    """An opcode of several steps keeps a half's intermediate values in single precision, as Mesa does."""

    def widened(o: Context, *operands: Term | list[Term]) -> Term:
        first = operands[0][0] if isinstance(operands[0], list) else operands[0]
        if first.width > 16 or o.forced_rounding == REAL:
            return meaning(o, *operands)
        wide = [
            [fconvert(lane, 32, NEAREST) for lane in a] if isinstance(a, list) else fconvert(a, 32, NEAREST)
            for a in operands
        ]
        return o.convert(meaning(replace(o, forced_rounding=o.rounding(16)), *wide), 16)

    return widened


def _multiply_zero_wins(o: Context, a: Term, b: Term) -> Term:
    if o.forced_rounding == REAL:
        return unrounded_zero_wins(a, b)
    return ite(~(is_zero(a) | is_zero(b)), o.multiply(a, b), 0)


def _split(o: Context, a: Term, b: Term, c: Term) -> Term:
    return o.add(o.flush(o.multiply(a, b)), c)


def _fused_or_split(o: Context, a: Term, b: Term, c: Term) -> Term:
    return (
        _split(o, a, b, c)
        if o.forced_rounding == REAL
        else ite(o.choose(), _split(o, a, b, c), o.fused(a, b, c))
    )


def _fused(o: Context, a: Term, b: Term, c: Term) -> Term:
    return o.fused(a, b, c) if o.release.ffma_is_fused else _fused_or_split(o, a, b, c)


def _zero_wins(multiply_add: Meaning, o: Context, a: Term, b: Term, c: Term) -> Term:
    if o.forced_rounding == REAL:
        return o.add(unrounded_zero_wins(a, b), c)
    return ite(is_zero(a) | is_zero(b), o.add(c.like(0), c), multiply_add(o, a, b, c))


def _remainder(direction: str, o: Context, a: Term, b: Term) -> Term:
    return o.subtract(a, o.multiply(b, fround(o.divide(a, b), direction)))


def _interpolate(o: Context, a: Term, b: Term, t: Term) -> Term:
    return o.add(o.multiply(a, o.subtract(number(1, t.width), t)), o.multiply(b, t))


def _dot(o: Context, a: list[Term], b: list[Term]) -> Term:
    return reduce(o.add, map(o.multiply, a[::-1], b[::-1]))  # Mesa adds from the last lane down


def _homogeneous_dot(o: Context, a: list[Term], b: list[Term]) -> Term:
    return reduce(o.add, [*map(o.multiply, a, b), b[3]])


def _sum(o: Context, a: list[Term]) -> Term:
    return reduce(o.add, a)


def _scaled(name: str, factor: float, o: Context, a: Term) -> Term:
    """A function of `a` times a factor. The product is formed in doubles, as in Mesa's evaluator."""
    wide = replace(o, forced_rounding=o.rounding(a.width))
    return o.convert(wide.function(name, wide.multiply(o.convert(a, 64), number(factor, 64))), a.width)


define("fcanonicalize", UNARY, lambda o, a: a)
define("fneg", UNARY, lambda o, a: fneg(a))
define("fabs", UNARY, lambda o, a: fabs(a))
define("fsign", UNARY, _sign)
define("fsat", UNARY, _saturate)
define("fsat_signed", UNARY, lambda o, a: clamp(a, -1, 1))
define("fclamp_pos", UNARY, lambda o, a: fmax(a, a.like(0)))
define("fmin", BINARY, partial(_extreme, fmin), commutative=True, carries=NEVER_ROUNDS)
define("fmax", BINARY, partial(_extreme, fmax), commutative=True, carries=NEVER_ROUNDS)

define("ftrunc", UNARY, lambda o, a: fround(a, TOWARD_ZERO))
define("fceil", UNARY, lambda o, a: fround(a, UP))
define("ffloor", UNARY, lambda o, a: fround(a, DOWN))
define("fround_even", UNARY, lambda o, a: fround(a, NEAREST))
define("ffract", UNARY, lambda o, a: o.subtract(a, fround(a, DOWN)))

define("fadd", BINARY, Context.add, commutative=True)
define("fadd_rtne", BINARY, lambda o, a, b: fadd(a, b, o.rounding(a.width, NEAREST)), commutative=True)
define("fsub", BINARY, Context.subtract)
define("fmul", BINARY, Context.multiply, commutative=True)
define("fmul_rtz", same("float32", 2), lambda o, a, b: o.multiply(a, b, TOWARD_ZERO), commutative=True)
define("fmulz", same("float32", 2), _multiply_zero_wins, commutative=True)
define("fdiv", BINARY, Context.divide, sees_zero_sign=True)
define("frcp", UNARY, lambda o, a: o.divide(number(1, a.width), a), sees_zero_sign=True)
define("fsqrt", UNARY, Context.root)
define("frsq", UNARY, _in_single(lambda o, a: o.divide(number(1, a.width), o.root(a))), sees_zero_sign=True)
define("fmod", BINARY, _in_single(partial(_remainder, DOWN)))
define("frem", BINARY, _in_single(partial(_remainder, TOWARD_ZERO)))
define("flrp", TERNARY, _in_single(_interpolate))
define("ldexp", "float, int32 -> float", lambda o, a, n: fscale(a, n, o.rounding(a.width)))
define("frexp_sig", UNARY, lambda o, a: ite(is_finite(a) & ~is_zero(a), split_exponent(a)[0], a))
define("frexp_exp", "float -> int32", _exponent, carries=EVERY_FLAG - {NSZ})

define("ffma", TERNARY, _fused, commutative=True)
define("fmad", TERNARY, _split, commutative=True)
define("ffma_weak", TERNARY, _fused_or_split, commutative=True)
define("ffmaz", same("float32", 3), partial(_zero_wins, _fused), commutative=True)
define("fmadz", same("float32", 3), partial(_zero_wins, _split), commutative=True)

for _suffix, _result in (("", "float[1]"), ("_replicated", "float")):
    define("fdph" + _suffix, f"float[3], float[4] -> {_result}", _in_single(_homogeneous_dot))
    for _lanes in (2, 3, 4, 5, 8, 16):
        _operands = f"float[{_lanes}], float[{_lanes}]"
        define(f"fdot{_lanes}{_suffix}", f"{_operands} -> {_result}", _in_single(_dot), commutative=True)
for _lanes in (2, 3, 4):
    define(f"fsum{_lanes}", f"float[{_lanes}] -> float[1]", _in_single(_sum))

define("fexp2", UNARY, lambda o, a: o.function("exp2", a))
define("flog2", UNARY, lambda o, a: o.function("log2", a))
define("fsin", UNARY, lambda o, a: o.function("sin", a))
define("fcos", UNARY, lambda o, a: o.function("cos", a))
define("fpow", BINARY, lambda o, a, b: o.function("pow", a, b), sees_zero_sign=True)
define("fsin_agx", UNARY, partial(_scaled, "sin", math.pi / 2))
for _function in ("sin", "cos"):
    define(f"f{_function}_normalized_2_pi", UNARY, partial(_scaled, _function, math.tau))
    define(f"f{_function}_mdg", UNARY, partial(_scaled, _function, math.pi))
