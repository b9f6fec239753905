"""The float operations that are defined through other terms. The evaluator and the solvers share these."""

from collections.abc import Callable
from functools import lru_cache

from . import floats
from .formats import FORMATS, NEAREST, UP
from .graph import Term, concat, const, eq, extract, ite, node, resize, sign_bit, slt, ult


def magnitude(a: Term) -> Term:
    return extract(a, 0, a.width - 1)


def _is_nan(a: Term) -> Term:
    return ult(const(FORMATS[a.width].infinity, a.width - 1), magnitude(a))


def _unless_nan(a: Term, result: Term) -> Term:
    return ite(~_is_nan(a), result, FORMATS[a.width].nan)


def _both_zero(a: Term, b: Term) -> Term:
    return eq(magnitude(a), 0) & eq(magnitude(b), 0)


def _comes_before(a: Term, b: Term) -> Term:
    """The order of numbers in which -0.0 is below +0.0."""
    smaller, larger = ult(magnitude(a), magnitude(b)), ult(magnitude(b), magnitude(a))
    return ite(sign_bit(a), ~sign_bit(b) | larger, ~sign_bit(b) & smaller)


def _prefer(a: Term, b: Term, a_wins: Term) -> Term:
    return ite(_is_nan(a), _unless_nan(b, b), ite(_is_nan(b) | a_wins, a, b))


def _below_normal(a: Term) -> Term:
    form = FORMATS[a.width]
    return eq(extract(a, form.fraction_bits, form.exponent_bits), 0)


def _fits(a: Term, width: int, signed: bool) -> Term:
    form = FORMATS[a.width]
    bound = form.encode(float(1 << (width - signed)), UP)
    least = min(bound, form.largest) if signed else 0
    return ite(sign_bit(a), ult(magnitude(a), least + 1), ult(magnitude(a), bound))


def _power_of_two(exponent: Term) -> Term:
    return concat(const(0, 1), concat(resize(exponent + 1023, 11), const(0, 52)))


def _scale(a: Term, exponent: Term, rounding: str) -> Term:
    def clamp(value: Term, least: int, greatest: int) -> Term:
        return ite(slt(value, least), value.like(least), ite(slt(value, greatest), value, greatest))

    if a.width < 64:
        factor = _power_of_two(clamp(exponent, -400, 400))
        return floats.fconvert(
            floats.fmul(floats.fconvert(a, 64, NEAREST), factor, NEAREST), a.width, rounding
        )
    # Up to three factors. A downward step stops 53 bits short, so that only the last one can round a
    # value that the result still depends on.
    for _ in range(2):
        upward = ite(slt(exponent, 1024), exponent.like(0), 1023)
        step = ite(slt(exponent, -1022), exponent.like(53 - 1022), upward)
        a, exponent = floats.fmul(a, _power_of_two(step), rounding), exponent - step
    return floats.fmul(a, _power_of_two(clamp(exponent, -1022, 1023)), rounding)


_DEFINITIONS: dict[str, Callable[..., Term]] = {
    "canonical": lambda _, a: _unless_nan(a, a),
    "fneg": lambda _, a: _unless_nan(a, concat(~sign_bit(a), magnitude(a))),
    "fabs": lambda _, a: _unless_nan(a, resize(magnitude(a), a.width)),
    "flush": lambda _, a: _unless_nan(a, concat(sign_bit(a), ite(~_below_normal(a), magnitude(a), 0))),
    "fmin": lambda _, a, b: _prefer(a, b, _comes_before(a, b)),
    "fmax": lambda _, a, b: _prefer(a, b, _comes_before(b, a)),
    "flt": lambda _, a, b: ~(_is_nan(a) | _is_nan(b) | _both_zero(a, b)) & _comes_before(a, b),
    "feq": lambda _, a, b: (eq(a, b) & ~_is_nan(a)) | _both_zero(a, b),
    "is_nan": lambda _, a: _is_nan(a),
    "is_inf": lambda _, a: eq(magnitude(a), FORMATS[a.width].infinity),
    "is_denormal": lambda _, a: _below_normal(a) & ~eq(magnitude(a), 0),
    "fits_int": lambda param, a: _fits(a, param, signed=True),
    "fits_uint": lambda param, a: _fits(a, param, signed=False),
    "fscale": lambda param, a, exponent: _scale(a, exponent, param),
}
DEFINED = frozenset(_DEFINITIONS)


@lru_cache(maxsize=4096)
def definition(op: str, param: str | int, widths: tuple[int, ...]) -> tuple[Term, tuple[Term, ...]]:
    """The body of a defined operation, and the variables that stand for its operands."""
    operands = tuple(node("var", width, (), f"x{index}") for index, width in enumerate(widths))
    return _DEFINITIONS[op](param, *operands), operands


def definition_of(term: Term) -> tuple[Term, tuple[Term, ...]]:
    return definition(term.op, term.param, tuple([arg.width for arg in term.args]))
