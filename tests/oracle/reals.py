"""Opcodes that may lose their rounding, computed with MPFR at a precision far beyond any format's.

A value is a bit pattern (an int) or a finite, nonzero real number (an mpfr). NaN, infinities and zeros are
always bit patterns, and behave as in IEEE 754.
"""

import math
import operator
from functools import cache, lru_cache

import gmpy2
import numpy as np
from gmpy2 import mpfr

from verirules.terms.evaluate import scalar_step
from verirules.terms.formats import DOWN, FORMATS, NEAREST, TOWARD_ZERO, UP
from verirules.terms.walk import subterms

from .bits import PRECISION, is_denormal, sign_bit

LARGEST_EXPONENT = 1100  # beyond it, a sum could need more bits than there are


def _slack():
    return gmpy2.mul_2exp(mpfr(1), -3 * gmpy2.get_context().precision // 4)


def close(a, b):
    """Equal, but for the error of MPFR itself."""
    return a == b or (gmpy2.is_finite(a) and abs(a - b) <= abs(a) * _slack())


def _add(a, b):
    return mpfr(0) if gmpy2.is_regular(a) and close(a, -b) else a + b


def _extreme(choose, a, b):
    if gmpy2.is_nan(a) or gmpy2.is_nan(b):
        return b if gmpy2.is_nan(a) else a
    return choose(a, b, key=lambda x: (x, not gmpy2.is_signed(x)))


_ROUNDED = {
    "fadd": _add,
    "fmul": operator.mul,
    "fdiv": operator.truediv,
    "ffma": lambda a, b, c: _add(a * b, c),
    "fsqrt": gmpy2.sqrt,
    "fconvert": operator.pos,
    "from_int": mpfr,
    "from_uint": mpfr,
    "fscale": lambda a, power: a * gmpy2.exp2(max(-9999, min(power, 9999))),
    "pow": operator.pow,
    **{name: getattr(gmpy2, name) for name in ("sin", "cos", "tanh", "exp2", "log2")},
}
_EXACT = {
    "canonical": operator.pos,
    "fneg": operator.neg,
    "fabs": abs,
    "fmin": lambda a, b: _extreme(min, a, b),
    "fmax": lambda a, b: _extreme(max, a, b),
}
_WHOLE = {NEAREST: gmpy2.rint, TOWARD_ZERO: gmpy2.rint_trunc, UP: gmpy2.rint_ceil, DOWN: gmpy2.rint_floor}
_TESTS = {
    "flt": lambda term, a, b: a < b and not close(a, b),
    "feq": lambda term, a, b: close(a, b),
    "is_nan": lambda term, a: gmpy2.is_nan(a),
    "is_inf": lambda term, a: gmpy2.is_infinite(a),
    "fits_int": lambda term, a: -sign_bit(term.param) <= a < sign_bit(term.param),
    "fits_uint": lambda term, a: 0 <= a < 1 << term.param,
    "to_int": lambda term, a: int(gmpy2.rint_trunc(a)) % (1 << term.width) if gmpy2.is_finite(a) else 0,
}
_TESTS["to_uint"] = _TESTS["to_int"]


def number(value, size):
    return mpfr(FORMATS[size].decode(value)) if isinstance(value, int) else value


def _bits(value, size, rounding=NEAREST):
    if isinstance(value, int):
        return value
    if not gmpy2.is_regular(value):
        return FORMATS[size].encode(float(value))
    return FORMATS[size].round(*map(int, value.as_integer_ratio()), rounding)


def _signed(bits, size):
    return bits - 2 * (bits & sign_bit(size))


def _significand(value):
    return abs(mpfr(gmpy2.frexp(value)[1], 100))


@cache
def _steps(*roots):
    return subterms(*roots)


_integer_step = lru_cache(maxsize=1 << 14)(scalar_step)


class Reals:
    """For each sample, `shares` is the chance that a rounding is dropped where it may be.

    `formed` collects, for each sample, the significands that are rounded and at how few bits. With `only`,
    the record of another run, a rounding is dropped only if it is no new one: see `_is_no_worse`.
    """

    def __init__(self, shares, formed, random, only=None, nudged=()):
        self.shares, self.formed, self.random, self.only, self.nudged = shares, formed, random, only, nudged
        self.out_of_reach = np.zeros(len(shares), bool)

    def literal(self, literal, lane):
        """A nudged constant stands for either end of the numbers that round to it."""
        if literal not in self.nudged:
            return lane
        value = number(literal.bits, literal.size)
        ends = [(value + number(literal.bits + step, literal.size)) / 2 for step in (-1, 1)]
        return lane._replace(unrounded=self.random.choice(np.array(ends, object), len(self.shares)))

    def evaluate(self, roots, given, may_drop):
        """For each root, its bits and its unrounded values."""
        count, columns = len(self.shares), {}
        for term in _steps(*roots):
            if term.op == "var":
                bits, unrounded = given[term].bits.tolist(), given[term].unrounded
                pairs = zip(bits, [None] * count if unrounded is None else unrounded, strict=True)
                columns[term] = [pattern if real is None else real for pattern, real in pairs]
            elif term.value is not None:
                columns[term] = [term.value] * count
            else:
                drops = ((self.random.random(count) < self.shares) & may_drop).tolist()
                rows = zip(range(count), drops, *(columns[arg] for arg in term.args), strict=True)
                columns[term] = [self._step(term, *row) for row in rows]
        return [
            (
                np.array([_bits(value, root.width) for value in columns[root]], np.uint64),
                np.array([None if isinstance(value, int) else value for value in columns[root]], object),
            )
            for root in roots
        ]

    def _step(self, term, sample, drops, *operands):
        op, size = term.op, term.width
        if op == "ite":
            return operands[1] if operands[0] else operands[2]
        if op == "flush":
            (value,) = operands
            return value & sign_bit(size) if isinstance(value, int) and is_denormal(value, size) else value
        if op not in _ROUNDED and op not in _EXACT and op not in _TESTS and op != "fround":
            return _integer_step(term, tuple(map(_bits, operands, [arg.width for arg in term.args])))
        if op in ("from_int", "from_uint"):
            numbers = [_signed(operands[0], term.args[0].width) if op == "from_int" else operands[0]]
        elif op == "fscale":
            numbers = [number(operands[0], size), _signed(operands[1], 32)]
        else:
            numbers = [number(value, arg.width) for value, arg in zip(operands, term.args, strict=True)]
        if op in _TESTS:
            return int(_TESTS[op](term, *numbers))
        if op in _ROUNDED and not (op == "fconvert" and size >= term.args[0].width):
            return self._rounded(term, sample, drops, numbers)
        result = _WHOLE[term.param](*numbers) if op == "fround" else _EXACT.get(op, operator.pos)(*numbers)
        is_real = gmpy2.is_regular(result) and not all(isinstance(value, int) for value in operands)
        return result if is_real else _bits(result, size)

    def _rounded(self, term, sample, drops, numbers):
        huge = term.op in ("exp2", "pow") and math.inf > abs(numbers[-1]) > 2 * LARGEST_EXPONENT
        result = _ROUNDED[term.op](*numbers)
        if huge or (gmpy2.is_regular(result) and abs(gmpy2.get_exp(result)) > LARGEST_EXPONENT):
            self.out_of_reach[sample] = True
            return 0
        if not gmpy2.is_regular(result):
            return _bits(result, term.width)
        short = mpfr(result, gmpy2.get_context().precision // 2)
        result = short if close(result, short) else result  # sqrt(2) * sqrt(2) is 2
        if self.only:
            drops = drops and _is_no_worse(term, result, self.only[sample])
        elif self.formed:
            formed = self.formed[sample]
            for key in (_significand(result), term.op, "anything"):
                formed[key] = min(term.width, formed.get(key, 64))
        return result if drops else _bits(result, term.width, term.param)


def _is_no_worse(term, value, formed):
    """Whether `contract` lets a replacement round this value, given what the search rounded.

    A sum or product that the search never formed is a regrouping, except that a power may be multiplied out.
    """
    if mpfr(value, PRECISION[term.width]) == value:
        return True
    if term.width >= formed.get(_significand(value), math.inf):
        return True
    multiplies_out = term.op == "fmul" and any(name in formed for name in ("pow", "exp2", "log2"))
    regroups = term.op in ("fadd", "fmul", "ffma") and not multiplies_out
    return not regroups and term.width >= formed.get("anything", math.inf)
