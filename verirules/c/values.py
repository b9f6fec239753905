"""C's arithmetic on terms, with its promotions, for a machine whose `long` has 64 bits."""

import operator
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from ..terms import floats
from ..terms.formats import FORMATS, NEAREST, TOWARD_ZERO
from ..terms.graph import FALSE, Term, any_of, ashr, const, eq, ite, resize, sign_bit, udiv, ult, urem
from ..terms.ordering import absolute, less
from .narrowing import converted


class NoModel(Exception):
    """C that verirules cannot read. The message names the construct."""


class CType(NamedTuple):
    base: str  # int, uint, float or bool
    width: int


BOOL, INT, UNSIGNED = CType("bool", 1), CType("int", 32), CType("uint", 32)
INT64, UINT64 = CType("int", 64), CType("uint", 64)
FLOAT, DOUBLE = CType("float", 32), CType("float", 64)

COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")


class CValue(NamedTuple):
    term: Term
    base: str
    undefined: Term = FALSE  # computing it has undefined behaviour, so nothing follows from it

    @property
    def type(self) -> CType:
        return CType(self.base, self.term.width)

    @property
    def truth(self) -> Term:
        return ~(floats.is_zero(self.term) if self.base == "float" else eq(self.term, 0))


def integer(value: int, kind: CType = INT) -> CValue:
    return CValue(const(value, kind.width), kind.base)


def _float_literal(text: str) -> CValue:
    digits, width = text.removesuffix("f"), 32 if text.endswith("f") else 64
    # A decimal is rounded once, straight to its type.
    exact = float.fromhex(digits) if "x" in digits else Fraction(digits)
    return CValue(const(FORMATS[width].encode(exact), width), "float")


def _integer_literal(text: str) -> CValue:
    digits = text.rstrip("ul")
    suffix, is_decimal = text[len(digits) :], not digits.startswith("0")
    value = int(digits, 8 if digits.isdecimal() and not is_decimal else 0)
    for kind in (INT64, UINT64) if "l" in suffix else (INT, UNSIGNED, INT64, UINT64):
        if kind.base == "int":
            fits = "u" not in suffix and value < 1 << (kind.width - 1)
        else:
            fits = ("u" in suffix or not is_decimal) and value < 1 << kind.width
        if fits:
            return integer(value, kind)
    raise OverflowError


def literal(text: str, is_float: bool) -> CValue:
    try:
        if is_float and re.search(r"[eE][-+]?\d{5}", text):
            raise OverflowError
        return _float_literal(text.lower()) if is_float else _integer_literal(text.lower())
    except (ValueError, OverflowError):
        raise NoModel(f"the number {text}") from None


def convert(value: CValue, to: CType) -> CValue:
    if value.type == to:
        return value  # a copy keeps the bits of a NaN
    term, undefined = value.term, value.undefined
    if to == BOOL:
        term = value.truth
    elif value.base != "float":
        signed = value.base == "int"
        is_float = to.base == "float"
        term = (
            floats.from_integer(term, to.width, signed, NEAREST)
            if is_float
            else resize(term, to.width, signed)
        )
    elif to.base == "float":
        term = converted(term, to.width, NEAREST)
    else:
        undefined |= ~floats.fits_integer(floats.fround(term, TOWARD_ZERO), to.width, to.base == "int")
        term = floats.to_integer(term, to.width, to.base == "int")
    return CValue(term, to.base, undefined)


def _promoted(value: CValue) -> CValue:
    return convert(value, INT) if value.term.width < 32 else value


def balanced(a: CValue, b: CValue) -> tuple[CValue, CValue]:
    """The usual arithmetic conversions."""
    kinds = _promoted(a).type, _promoted(b).type
    common = max(kinds, key=lambda kind: (kind.base == "float", kind.width, kind.base == "uint"))
    return convert(a, common), convert(b, common)


def select(condition: CValue, yes: CValue, no: CValue) -> CValue:
    (yes, no), truth = balanced(yes, no), condition.truth
    undefined = condition.undefined | ite(truth, yes.undefined, no.undefined)
    return CValue(ite(truth, yes.term, no.term), yes.base, undefined)


def unary(op: str, a: CValue, wraps: bool = False) -> CValue:
    a = _promoted(a)
    match op, a.base:
        case "+", _:
            return a
        case "-", "float":
            return a._replace(term=floats.fneg(a.term))
        case "-", _:
            return binary("-", integer(0), a, wraps)
        case "~", "int" | "uint":
            return a._replace(term=~a.term)
    raise NoModel(f"{op} of a float")


def _shift(op: str, a: CValue, b: CValue) -> CValue:
    a, count = _promoted(a), convert(b, UINT64).term
    undefined = a.undefined | b.undefined | ~ult(count, a.term.width)
    # Where it is defined, the count is its low bits. Saying so makes the solvers' work much smaller.
    count = resize(resize(count, a.term.width.bit_length() - 1), a.term.width)
    if op == ">>":
        return CValue(ashr(a.term, count) if a.base == "int" else a.term >> count, a.base, undefined)
    return CValue(a.term << count, a.base, undefined)  # GCC and Clang define this for signed values too


def _division(op: str, a: Term, b: Term, signed: bool) -> tuple[Term, Term]:
    divide = udiv if op == "/" else urem
    if not signed:
        return divide(a, b), eq(b, 0)
    magnitude, negative = divide(absolute(a), absolute(b)), sign_bit(a ^ b if op == "/" else a)
    return ite(negative, -magnitude, magnitude), eq(b, 0) | (eq(a, 1 << (a.width - 1)) & eq(b, -1))


_RING: dict[str, Callable[[Term, Term], Term]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_BITWISE: dict[str, Callable[[Term, Term], Term]] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_ROUNDED: dict[str, Callable[[Term, Term, str], Term]] = {
    "+": floats.fadd,
    "-": lambda a, b, rounding: floats.fadd(a, floats.fneg(b), rounding),
    "*": floats.fmul,
    "/": floats.fdiv,
}


def _comparison(op: str, a: Term, b: Term, base: str) -> Term:
    if base == "float":
        equal, below, above = floats.feq(a, b), floats.flt(a, b), floats.flt(b, a)
        at_most, at_least = below | equal, above | equal
    else:
        equal, below, above = eq(a, b), less(a, b, base == "int"), less(b, a, base == "int")
        at_most, at_least = ~above, ~below
    return {"==": equal, "!=": ~equal, "<": below, ">": above, "<=": at_most, ">=": at_least}[op]


def binary(op: str, left: CValue, right: CValue, wraps: bool = False) -> CValue:
    """With `wraps`, signed overflow is not undefined."""
    if op in ("<<", ">>") and "float" not in (left.base, right.base):
        return _shift(op, left, right)
    (a, base, first), (b, _, second) = balanced(left, right)
    undefined = first | second
    if op in COMPARISONS:
        return CValue(_comparison(op, a, b, base), "bool", undefined)
    if base == "float":
        if op not in _ROUNDED:
            raise NoModel(f"{op} of floats")
        return CValue(_ROUNDED[op](a, b, NEAREST), base, undefined)
    if op in _BITWISE:
        return CValue(_BITWISE[op](a, b), base, undefined)
    if op in ("/", "%"):
        result, fails = _division(op, a, b, base == "int")
        return CValue(result, base, undefined | fails)
    result = _RING[op](a, b)
    if base == "int" and not wraps:
        undefined |= _overflows(op, a, b, result)
    return CValue(result, base, undefined)


def _significant_bits(a: Term) -> int:
    """A width at which the signed number still fits."""
    if a.value is not None:
        magnitude = ~a if sign_bit(a).value else a
        return int(magnitude.param).bit_length() + 1
    if a.op == "concat" and a.args[0].value == 0:
        return a.args[1].width + 1
    return a.args[0].width if a.op == "sext" else a.width


def _overflows(op: str, a: Term, b: Term, result: Term) -> Term:
    sizes = _significant_bits(a), _significant_bits(b)
    width = sum(sizes) if op == "*" else max(sizes) + 1
    if width <= result.width:
        return FALSE
    return ~eq(_RING[op](resize(a, width, True), resize(b, width, True)), resize(result, width, True))


def typed_function(
    parameters: Sequence[CType], result: CType, body: Callable[..., Term]
) -> Callable[..., CValue]:
    """As in C, each argument is converted to the type of its parameter."""

    def call(*given: CValue) -> CValue:
        if len(given) != len(parameters):
            raise TypeError
        arguments = list(map(convert, given, parameters))
        return CValue(body(*(x.term for x in arguments)), result.base, any_of(x.undefined for x in arguments))

    return call
