"""Evaluating terms over the reals, exactly where possible and with intervals elsewhere."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from ...terms.evaluate import scalar_step
from ...terms.floats import FLOAT_OPERATIONS, is_rounded
from ...terms.formats import DOWN, FORMATS, NEAREST, TOWARD_ZERO, UP
from ...terms.graph import Term
from ...terms.integers import mask, signed
from ...terms.walk import variables
from ..outcome import Model

# A value is an int (bits), a Fraction or an mpmath interval (a real number), or None (not determined).
Real = Any

_PRECISION = 300
_SETTLED_BY = {"and": 0, "or": 1}
_LARGEST_EXACT_EXPONENT = 4096
_TO_WHOLE: dict[str, Callable[[Fraction], int]] = {
    NEAREST: round,
    TOWARD_ZERO: math.trunc,
    UP: math.ceil,
    DOWN: math.floor,
}


class _Undetermined(ArithmeticError):
    pass


def _intervals() -> Any:
    from mpmath import iv

    iv.prec = _PRECISION
    return iv


@lru_cache(maxsize=1024, typed=True)
def _interval(x: Real) -> Real:
    return _intervals().mpf(x.numerator) / x.denominator if isinstance(x, Fraction) else x


def _alike(*values: Real) -> Sequence[Real]:
    return values if all(isinstance(x, Fraction) for x in values) else [_interval(x) for x in values]


def _less(a: Real, b: Real) -> bool:
    a, b = _alike(a, b)
    if isinstance(a, Fraction):
        return bool(a < b)
    if a.b < b.a or a.a >= b.b:
        return bool(a.b < b.a)
    raise _Undetermined


def _bounds(x: Real) -> list[Fraction]:
    if isinstance(x, Fraction):
        return [x]
    if any(abs(exponent) > 1 << 16 or size < 0 for _, _, exponent, size in x._mpi_):
        raise _Undetermined
    return [
        (-1) ** sign * int(digits) * Fraction(2) ** int(exponent) for sign, digits, exponent, _ in x._mpi_
    ]


def _stepwise(function: Callable[[Fraction], int], x: Real) -> int:
    """A monotonic step function of `x`, if it is the same all over the interval."""
    results = set(map(function, _bounds(x)))
    if len(results) > 1:
        raise _Undetermined
    return results.pop()


def nearest_bits(x: Real, width: int) -> int:
    try:
        return FORMATS[width].encode(_bounds(x)[0])
    except _Undetermined:
        return FORMATS[width].encode(float(x.mid))


@lru_cache(maxsize=4096)
def _from_bits(bits: int, width: int) -> Fraction:
    if not FORMATS[width].is_finite(bits):
        raise _Undetermined
    return Fraction(FORMATS[width].decode(bits))


def _to_bits(x: Real, width: int) -> int:
    bits = nearest_bits(x, width)
    if not isinstance(x, Fraction) or _from_bits(bits, width) != x:
        raise _Undetermined
    return bits


def _positive(x: Real) -> Real:
    if not _less(Fraction(0), x):
        raise _Undetermined
    return _interval(x)


def _is_small_whole(x: Real) -> bool:
    return isinstance(x, Fraction) and x.denominator == 1 and abs(x) <= _LARGEST_EXACT_EXPONENT


@lru_cache(maxsize=1024, typed=True)
def _power(base: Real, exponent: Real) -> Real:
    if isinstance(base, Fraction) and (base in (0, 1) or (_is_small_whole(exponent) and abs(exponent) <= 64)):
        return base ** int(exponent) if _is_small_whole(exponent) else base
    if isinstance(base, Fraction) and base == 2 and _is_small_whole(exponent):
        return base ** int(exponent)
    return _intervals().exp(_moderate(_intervals().log(_positive(base)) * _interval(exponent)))


def _moderate(x: Real) -> Real:
    if not abs(_interval(x)).b < 2**70:
        raise _Undetermined
    return _interval(x)


def _root(x: Real) -> Real:
    if isinstance(x, Fraction) and x >= 0:
        root = Fraction(math.isqrt(x.numerator), math.isqrt(x.denominator))
        if root * root == x:
            return root
    return _intervals().sqrt(_positive(x))


@lru_cache(maxsize=1024, typed=True)
def _logarithm(x: Real) -> Real:
    if isinstance(x, Fraction) and x > 0 and (x.numerator * x.denominator).bit_count() == 1:
        return Fraction(x.numerator.bit_length() - x.denominator.bit_length())
    return _intervals().log(_positive(x)) / _intervals().log(2)


def _divide(a: Real, b: Real) -> Real:
    _positive(abs(b))
    return a / b


def _tanh(x: Real) -> Real:
    return 1 - 2 / (_intervals().exp(2 * _moderate(x)) + 1)


_ARITHMETIC: dict[str, Callable[..., Real]] = {
    **dict.fromkeys(("canonical", "fconvert"), lambda a: a),
    "fneg": lambda a: -a,
    "fabs": abs,
    "fadd": lambda a, b: a + b,
    "fmul": lambda a, b: a * b,
    "ffma": lambda a, b, c: a * b + c,
    "fdiv": _divide,
    "fsqrt": _root,
    "fmin": lambda a, b: a if _less(a, b) else b,
    "fmax": lambda a, b: b if _less(a, b) else a,
    "flt": lambda a, b: int(_less(a, b)),
    "feq": lambda a, b: int(not _less(a, b) and not _less(b, a)),
    "exp2": lambda a: _power(Fraction(2), a),
    "log2": _logarithm,
    "pow": _power,
    "sin": lambda a: _intervals().sin(_moderate(a)),
    "cos": lambda a: _intervals().cos(_moderate(a)),
    "tanh": _tanh,
}


def _float_step(term: Term, operands: list[Real]) -> Real:
    op, source = term.op, term.args[0]
    if op in ("from_int", "from_uint"):
        bits = _bits(operands[0], source)
        return Fraction(signed(bits, source.width) if op == "from_int" else bits)
    if op in ("is_nan", "is_inf", "is_denormal"):
        if isinstance(operands[0], int):
            return scalar_step(term, operands)
        if op != "is_denormal":
            return 0
        size = abs(_number(operands[0], source))
        least_normal = _from_bits(FORMATS[source.width].smallest_normal, source.width)
        return int(_less(Fraction(0), size) and _less(size, least_normal))
    first = _number(operands[0], source)
    if op == "fscale":
        first, factor = _alike(
            first, _power(Fraction(2), Fraction(signed(_bits(operands[1], term.args[1]), 32)))
        )
        return first * factor
    if op == "flush":
        least_normal = _from_bits(FORMATS[term.width].smallest_normal, term.width)
        return Fraction(0) if _less(abs(first), least_normal) else first
    if op == "fround":
        return Fraction(_stepwise(_TO_WHOLE[term.param], first))
    if op in ("to_int", "to_uint"):
        return _stepwise(math.trunc, first) & mask(term.width)
    if op in ("fits_int", "fits_uint"):
        bound = Fraction(1 << (term.param - (op == "fits_int")))
        return int(not _less(first, -bound if op == "fits_int" else Fraction(0)) and _less(first, bound))
    numbers = list(map(_number, operands, term.args))
    return _ARITHMETIC[op](*(numbers if op == "pow" else _alike(*numbers)))


def _number(value: Real, term: Term) -> Real:
    if value is None:
        raise _Undetermined
    return _from_bits(value, term.width) if isinstance(value, int) else value


def _bits(value: Real, term: Term) -> int:
    if value is None:
        raise _Undetermined
    return value if isinstance(value, int) else _to_bits(value, term.width)


def _step(term: Term, operands: list[Real]) -> Real:
    if term.op not in FLOAT_OPERATIONS:
        return scalar_step(term, list(map(_bits, operands, term.args)))
    exact = _float_step(term, operands)
    if is_rounded(term):
        return _from_bits(_stepwise(lambda x: FORMATS[term.width].encode(x, term.param), exact), term.width)
    return exact


def _settle(term: Term, values: dict[Term, Real]) -> Term | None:
    """Gives the term its value, or returns an operand whose value it needs first."""
    if term.op == "ite":
        condition, yes, no = term.args
        if condition not in values:
            return condition
        chosen = condition if values[condition] is None else yes if values[condition] else no
        if chosen not in values:
            return chosen
        values[term] = values[chosen]
        return None
    if term.width == 1 and term.op in _SETTLED_BY and _SETTLED_BY[term.op] in map(values.get, term.args):
        values[term] = _SETTLED_BY[term.op]
        return None
    for arg in term.args:
        if arg not in values:
            return arg
    try:
        values[term] = _step(term, [values[arg] for arg in term.args])
    except ArithmeticError:
        values[term] = None
    return None


def real_values(roots: Sequence[Term], inputs: Model) -> list[Real]:
    """Only what bears on the roots is evaluated."""
    values: dict[Term, Real] = {x: inputs.get(x.param, 0) for x in variables(*roots)}
    stack = list(roots)
    while stack:
        if stack[-1] in values or (needed := _settle(stack[-1], values)) is None:
            stack.pop()
        else:
            stack.append(needed)
    return [values[root] for root in roots]
