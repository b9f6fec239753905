"""The float operations that are defined through other terms. The evaluator and the solvers share these."""

from collections.abc import Callable
from functools import lru_cache

from .formats import DOWN, FORMATS, NEAREST, UP
from .graph import FALSE, TRUE, Term, concat, const, eq, extract, ite, node, resize, sign_bit, slt, ult, var
from .integers import OPERATIONS
from .walk import rebuild, transform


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
    return ult(magnitude(a), FORMATS[a.width].smallest_normal)


def _fits(a: Term, width: int, signed: bool) -> Term:
    form = FORMATS[a.width]
    bound = form.encode(float(1 << (width - 1 if signed else width)), UP)
    least = min(bound, form.largest) if signed else 0
    return ite(sign_bit(a), ult(magnitude(a), least + 1), ult(magnitude(a), bound))


def _exponent(a: Term) -> Term:
    form = FORMATS[a.width]
    return extract(a, form.fraction_bits, form.exponent_bits)


def fraction_mask(a: Term) -> Term:
    """For a magnitude of at least 1: which of its bits lie after the point."""
    form = FORMATS[a.width]
    return const(form.smallest_normal - 1, a.width - 1) >> resize(_exponent(a) - form.bias, a.width - 1)


def _to_whole(a: Term, direction: str) -> Term:
    form, size, fraction = FORMATS[a.width], magnitude(a), fraction_mask(a)
    if direction == NEAREST:
        odd = ~eq(size & (fraction + 1), 0)
        carry = ite(~eq(fraction, 0), (fraction >> 1) + resize(odd, size.width), 0)
        small_goes_to_one = ult(size.like(form.one - form.smallest_normal), size)
    else:
        outward = {UP: ~sign_bit(a), DOWN: sign_bit(a)}.get(direction, FALSE)
        carry, small_goes_to_one = ite(outward, fraction, 0), outward & ~eq(size, 0)
    small = ite(small_goes_to_one, size.like(form.one), 0)
    return _unless_nan(a, concat(sign_bit(a), ite(ult(size, form.one), small, (size + carry) & ~fraction)))


def _to_integer(a: Term, width: int, signed: bool) -> Term:
    form = FORMATS[a.width]
    wide = max(width, form.fraction_bits + 1, 16)
    significand = resize(concat(TRUE, extract(a, 0, form.fraction_bits)), wide)
    at_top = significand << (wide - 1 - form.fraction_bits)
    whole = resize(at_top >> ((form.bias + wide - 1) - resize(_exponent(a), wide)), width)
    value = ite(sign_bit(a), -whole, whole) if signed else whole
    return ite(~ult(magnitude(a), form.one), value, 0)


def _power_of_two(exponent: Term) -> Term:
    return concat(const(0, 1), concat(resize(exponent + 1023, 11), const(0, 52)))


def _scale(a: Term, exponent: Term, rounding: str) -> Term:
    def clamp(value: Term, least: int, greatest: int) -> Term:
        return ite(slt(value, least), value.like(least), ite(slt(value, greatest), value, greatest))

    def times_power(double: Term, power: Term) -> Term:
        return node("fmul", 64, (double, _power_of_two(power)), rounding)

    if a.width < 64:  # the product is exact in a double
        double = times_power(node("fconvert", 64, (a,), NEAREST), clamp(exponent, -400, 400))
        return node("fconvert", a.width, (double,), rounding)
    # Up to three factors. A downward step stops 53 bits short, so that only the last one can round a
    # value that the result still depends on.
    for _ in range(2):
        upward = ite(slt(exponent, 1024), exponent.like(0), 1023)
        step = ite(slt(exponent, -1022), exponent.like(53 - 1022), upward)
        if step.value != 0:
            a, exponent = times_power(a, step), exponent - step
    return times_power(a, clamp(exponent, -1022, 1023))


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
    "fits_int": lambda like, a: _fits(a, like.param, signed=True),
    "fits_uint": lambda like, a: _fits(a, like.param, signed=False),
    "fscale": lambda like, a, exponent: _scale(a, exponent, like.param),
    "fround": lambda like, a: _to_whole(a, like.param),
    "to_int": lambda like, a: _to_integer(a, like.width, signed=True),
    "to_uint": lambda like, a: _to_integer(a, like.width, signed=False),
}
DEFINED = frozenset(_DEFINITIONS)


def define(like: Term, args: tuple[Term, ...]) -> Term:
    """The definition of an operation like `like`, applied to `args`."""
    return _DEFINITIONS[like.op](like, *args)


def expand(root: Term) -> Term:
    """`root` with every defined operation replaced by its definition."""

    def build(term: Term, args: tuple[Term, ...]) -> Term:
        if term.op in DEFINED:
            return define(term, args)
        if term.op in OPERATIONS:
            return rebuild(term, args)
        # A float operation's constructor could bring defined operations back.
        return node(term.op, term.width, args, term.param)

    return transform(root, build)


@lru_cache(maxsize=4096)
def _definition(op: str, width: int, param: str | int, *widths: int) -> tuple[Term, tuple[Term, ...]]:
    operands = tuple(var(f"x{index}", size) for index, size in enumerate(widths))
    return define(node(op, width, operands, param), operands), operands


def definition_of(term: Term) -> tuple[Term, tuple[Term, ...]]:
    """The body of a defined operation, and the variables that stand for its operands."""
    return _definition(term.op, term.width, term.param, *[arg.width for arg in term.args])
