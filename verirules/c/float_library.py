"""The functions of <math.h> and Mesa's soft float, as the IEEE 754 operations that they stand for."""

from collections.abc import Callable
from functools import partial

from ..terms import floats
from ..terms.exponents import split_exponent
from ..terms.formats import DOWN, NEAREST, TOWARD_ZERO, UP
from ..terms.graph import FALSE, Term, ite, node, sign_bit, var
from ..terms.walk import rebuild, transform
from .narrowing import converted
from .values import BOOL, DOUBLE, FLOAT, INT, INT64, CType, CValue, NoModel, convert, typed_function

# Marks the bits of a computed float, where the sign and payload of a NaN are open. No solver knows
# this operation, so a reader fills it in, as `with_bits` does.
BITS_OF = "bits_of"
_HALF_BITS = CType("uint", 16)


def as_bits(a: Term) -> Term:
    if a.op == "ite":
        return ite(a.args[0], as_bits(a.args[1]), as_bits(a.args[2]))
    return node(BITS_OF, a.width, (a,)) if a.op in floats.FLOAT_RESULT else a


def with_bits(term: Term, bits_of: Callable[[Term], Term]) -> Term:
    """The term with each mark filled in."""
    return transform(term, lambda x, args: bits_of(args[0]) if x.op == BITS_OF else rebuild(x, args))


def any_bits(a: Term) -> Term:
    """The bits of `a`, with a variable for those of a NaN."""
    return ite(floats.is_nan(a), var(f"?nan{a.order}", a.width), a)


def as_float(bits: Term) -> Term:
    if bits.op == "ite":
        return ite(bits.args[0], as_float(bits.args[1]), as_float(bits.args[2]))
    return bits.args[0] if bits.op == BITS_OF else bits


def sign_of(a: Term) -> Term:
    """Passing a NaN on keeps its sign. Only arithmetic leaves that open."""
    if a.op in ("canonical", "flush", "fconvert"):
        return sign_of(a.args[0])
    if a.op == "ite":
        return ite(a.args[0], sign_of(a.args[1]), sign_of(a.args[2]))
    if a.op == "fneg":
        return ~sign_of(a.args[0])
    return FALSE if a.op == "fabs" else sign_bit(as_bits(a))


def _copy_sign(a: Term, b: Term) -> Term:
    return ite(sign_of(b), floats.fneg(floats.fabs(a)), floats.fabs(a))


def _is_normal(a: Term) -> Term:
    return floats.is_finite(a) & ~floats.is_zero(a) & ~floats.is_denormal(a)


def _of_any_float(test: Callable[[Term], Term], a: CValue) -> CValue:
    if a.base != "float":
        raise NoModel("a test for floats on an integer")
    return CValue(test(a.term), "bool", a.undefined)


def _to_long(kind: CType, a: CValue) -> CValue:
    a = convert(a, kind)
    return convert(a._replace(term=floats.fround(a.term, NEAREST)), INT64)


def exponent_and_significand(a: CValue, kind: CType) -> tuple[CValue, CValue]:
    """What `frexp` gives. The exponent of an infinity or a NaN is unspecified."""
    a = convert(a, kind)
    significand, exponent = split_exponent(a.term)
    special = ~floats.is_finite(a.term)
    return (
        CValue(ite(~floats.is_zero(a.term), exponent, 0), "int", special),
        a._replace(term=ite(~special & ~floats.is_zero(a.term), significand, a.term)),
    )


def _libm(kind: CType, suffix: str) -> dict[str, Callable[..., CValue]]:
    def of(count: int, body: Callable[..., Term]) -> Callable[..., CValue]:
        return typed_function([kind] * count, kind, body)

    directions = {"floor": DOWN, "ceil": UP, "trunc": TOWARD_ZERO, "rint": NEAREST, "nearbyint": NEAREST}
    functions: dict[str, Callable[..., CValue]] = {
        **{name: of(1, partial(floats.fround, direction=way)) for name, way in directions.items()},
        **{
            name: of(2 if name == "pow" else 1, partial(floats.function, name, rounding=NEAREST))
            for name in floats.FUNCTIONS
        },
        "lrint": partial(_to_long, kind),
        "llrint": partial(_to_long, kind),
        "fabs": of(1, floats.fabs),
        "fmin": of(2, floats.fmin),
        "fmax": of(2, floats.fmax),
        "copysign": of(2, _copy_sign),
        "sqrt": of(1, lambda a: floats.fsqrt(a, NEAREST)),
        "fma": of(3, lambda a, b, c: floats.ffma(a, b, c, NEAREST)),
        "ldexp": typed_function([kind, INT], kind, lambda a, n: floats.fscale(a, n, NEAREST)),
    }
    return {name + suffix: function for name, function in functions.items()}


LIBM: dict[str, Callable[..., CValue]] = {
    **_libm(DOUBLE, ""),
    **_libm(FLOAT, "f"),
    "isnan": partial(_of_any_float, floats.is_nan),
    "isinf": partial(_of_any_float, floats.is_inf),
    "isfinite": partial(_of_any_float, floats.is_finite),
    "isnormal": partial(_of_any_float, _is_normal),
    "signbit": partial(_of_any_float, sign_of),
}


def _to_single(a: Term, truncates: Term) -> Term:
    return ite(truncates, converted(a, 32, TOWARD_ZERO), converted(a, 32, NEAREST))


def _to_half(rounding: str) -> Callable[..., CValue]:
    return typed_function([FLOAT], _HALF_BITS, lambda a: as_bits(converted(a, 16, rounding)))


def _toward_zero(kind: CType, count: int, operation: Callable[..., Term]) -> Callable[..., CValue]:
    return typed_function([kind] * count, kind, lambda *operands: operation(*operands, TOWARD_ZERO))


# The functions of src/util/softfloat.c. Like libm's, they are taken at their word and never read.
SOFT_FLOAT: dict[str, Callable[..., CValue]] = {
    "_mesa_double_add_rtz": _toward_zero(DOUBLE, 2, floats.fadd),
    "_mesa_double_sub_rtz": _toward_zero(DOUBLE, 2, lambda a, b, way: floats.fadd(a, floats.fneg(b), way)),
    "_mesa_double_mul_rtz": _toward_zero(DOUBLE, 2, floats.fmul),
    "_mesa_double_fma_rtz": _toward_zero(DOUBLE, 3, floats.ffma),
    "_mesa_float_fma_rtz": _toward_zero(FLOAT, 3, floats.ffma),
    "_mesa_double_to_f32": typed_function([DOUBLE, BOOL], FLOAT, _to_single),
    "_mesa_float_to_half_rtz_slow": _to_half(TOWARD_ZERO),
}

_from_half = typed_function([_HALF_BITS], FLOAT, lambda a: floats.fconvert(as_float(a), 32, NEAREST))

# Conversions that a tree spells out bit by bit. These stand in for a text that is known or absent.
CONVERSIONS: dict[str, Callable[..., CValue]] = {
    "_mesa_float_to_half_slow": _to_half(NEAREST),
    "_mesa_float_to_half": _to_half(NEAREST),
    "_mesa_float_to_float16_rtne": _to_half(NEAREST),
    "_mesa_float_to_float16_rtz": _to_half(TOWARD_ZERO),
    "_mesa_half_to_float_slow": _from_half,
    "_mesa_half_to_float": _from_half,
    "_mesa_double_to_float_rtz": typed_function([DOUBLE], FLOAT, lambda a: converted(a, 32, TOWARD_ZERO)),
    "fui": typed_function([FLOAT], CType("uint", 32), as_bits),
    "uif": typed_function([CType("uint", 32)], FLOAT, as_float),
}
