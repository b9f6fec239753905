"""IEEE 754's NaN, infinities and signed zeros, spelled out over real numbers.

A float term becomes a finite real number and three truth values. What comes out has float operations only on
finite numbers, and so suits a solver for the reals. An operation whose rounding is REAL neither rounds,
overflows nor underflows. Any other does all three.
"""

from collections.abc import Collection
from typing import NamedTuple

from .floats import (
    FLOAT_OPERATIONS,
    FLOAT_RESULT,
    fabs,
    fadd,
    feq,
    flt,
    fmul,
    fneg,
    fround,
    is_inf,
    is_nan,
    is_rounded,
    is_zero,
    number,
)
from .formats import DOWN, FORMATS, NEAREST, REAL, TOWARD_ZERO, UP
from .graph import (
    CONSTRUCTORS,
    FALSE,
    Term,
    all_of,
    any_of,
    concat,
    const,
    eq,
    ite,
    node,
    ordered,
    sign_bit,
)
from .walk import rebuild

_ZERO_WINS = "zero_wins"


def unrounded_zero_wins(a: Term, b: Term) -> Term:
    """The real product, but +0.0 if a factor is zero. As a select, it would hide that it is a polynomial."""
    return node(_ZERO_WINS, a.width, ordered(a, b), REAL)


CONSTRUCTORS[_ZERO_WINS] = lambda _, a, b: unrounded_zero_wins(a, b)


class Parts(NamedTuple):
    nan: Term
    inf: Term  # never together with `nan`
    negative: Term  # the sign bit; meaningless for a NaN
    real: Term  # meaningless for a NaN or an infinity

    @property
    def finite(self) -> Term:
        return ~self.nan & ~self.inf

    @property
    def zero(self) -> Term:
        return self.finite & is_zero(self.real)


def _parts(nan: Term, inf: Term, negative: Term, real: Term) -> Parts:
    return Parts(nan, ~nan & inf, negative, real)


def _select(condition: Term, yes: Parts, no: Parts) -> Parts:
    return Parts(*(ite(condition, a, b) for a, b in zip(yes, no, strict=True)))


def _below_zero(real: Term) -> Term:
    return flt(real, real.like(0))


def _less(a: Parts, b: Parts) -> Term:
    among_numbers = ite(b.inf, ~b.negative, flt(a.real, b.real))
    return ~a.nan & ~b.nan & ite(a.inf, a.negative & ~(b.inf & b.negative), among_numbers)


def _equal(a: Parts, b: Parts) -> Term:
    same_infinity = a.inf & b.inf & eq(a.negative, b.negative)
    return same_infinity | (a.finite & b.finite & feq(a.real, b.real))


def _sum(a: Parts, b: Parts, real: Term) -> Parts:
    of_numbers = ite(is_zero(real), a.negative & b.negative, _below_zero(real))
    negative = ite(a.inf, a.negative, ite(b.inf, b.negative, of_numbers))
    return _parts(a.nan | b.nan | (a.inf & b.inf & (a.negative ^ b.negative)), a.inf | b.inf, negative, real)


def _product(a: Parts, b: Parts, real: Term) -> Parts:
    nan = a.nan | b.nan | (a.inf & b.zero) | (a.zero & b.inf)
    return _parts(nan, a.inf | b.inf, a.negative ^ b.negative, real)


def _is_whole(real: Term) -> Term:
    return feq(fround(real, TOWARD_ZERO), real)


def _overflows(exact: Term, rounding: str) -> Term:
    form = FORMATS[exact.width]
    largest = exact.like(form.largest)
    if rounding == NEAREST:
        half_unit = number(2.0 ** (form.bias - form.fraction_bits - 1), exact.width)
        return ~flt(fabs(exact), fadd(largest, half_unit, REAL))
    return {UP: flt(largest, exact), DOWN: flt(exact, fneg(largest)), TOWARD_ZERO: FALSE}[rounding]


def _is_float(term: Term) -> bool:
    return term.op in FLOAT_RESULT or term.op == _ZERO_WINS


class Specials:
    """With `ordinary`, no NaN or infinity is read or arises. `unusual` then says when one would."""

    def __init__(self, ordinary: bool, finite: Collection[Term] = ()) -> None:
        self._ordinary, self._finite = ordinary, finite
        self._unusual: list[Term] = []
        self._parts: dict[Term, Parts] = {}
        self._bits: dict[Term, Term] = {}
        self._same: dict[tuple[Term, Term], Term] = {}
        self._has_floats: dict[Term, bool] = {}
        self.inputs: set[Term] = set()  # the variables that are read as numbers

    @property
    def unusual(self) -> Term:
        return any_of(self._unusual)

    def _arises(self, condition: Term) -> Term:
        if not self._ordinary or condition.value is not None:
            return condition
        self._unusual.append(condition)
        return FALSE

    def _selects_floats(self, term: Term) -> bool:
        if term not in self._has_floats:
            arms = term.args[1:] if term.op == "ite" else ()
            self._has_floats[term] = _is_float(term) or any(map(self._selects_floats, arms))
        return self._has_floats[term]

    def parts(self, term: Term) -> Parts:
        """The term, read as a float."""
        if term not in self._parts:
            if term.op == "ite":
                found = _select(self.bits(term.args[0]), *map(self.parts, term.args[1:]))
            else:
                found = self._operation(term) if _is_float(term) else self._stored(self.bits(term))
            self._parts[term] = found
        return self._parts[term]

    def _stored(self, bits: Term) -> Parts:
        if bits.value is not None:
            real = bits if FORMATS[bits.width].is_finite(bits.value) else bits.like(0)
            return Parts(is_nan(bits), is_inf(bits), sign_bit(bits), real)
        if bits.op == "var":
            self.inputs.add(bits)
        nan, inf = (FALSE, FALSE) if bits in self._finite else map(self._arises, (is_nan(bits), is_inf(bits)))
        return _parts(nan, inf, ite(inf | is_zero(bits), sign_bit(bits), _below_zero(bits)), bits)

    def _operation(self, term: Term) -> Parts:
        if term.op in ("from_int", "from_uint"):
            operands, reals = [], [self.bits(term.args[0])]
        elif term.op == "fscale":
            operands = [self.parts(term.args[0])]
            reals = [operands[0].real, self.bits(term.args[1])]
        else:
            operands = list(map(self.parts, term.args))
            reals = [operand.real for operand in operands]
        if not is_rounded(term):
            real = fmul(reals[0], reals[1], REAL) if term.op == _ZERO_WINS else rebuild(term, tuple(reals))
            return self._exactly(term, operands, real)
        unrounded = CONSTRUCTORS[term.op](node(term.op, term.width, term.args, REAL), *reals)
        exact = self._exactly(term, operands, unrounded)
        rounded = self._exactly(term, operands, rebuild(term, tuple(reals)))
        overflows = self._arises(exact.finite & _overflows(exact.real, term.param))
        return exact._replace(inf=exact.inf | overflows, real=rounded.real)

    def _exactly(self, term: Term, operands: list[Parts], real: Term) -> Parts:
        """The result of an operation that gives `real` on finite operands within its domain."""
        if not operands:
            return Parts(FALSE, FALSE, _below_zero(real), real)
        a, b = operands[0], operands[-1]
        match term.op:
            case "canonical" | "fconvert" | "fround" | "fscale":
                return a._replace(real=real)
            case "flush":
                return a if term.args[0].param == REAL else a._replace(real=real)
            case "fneg":
                return a._replace(negative=~a.negative, real=real)
            case "fabs":
                return a._replace(negative=FALSE, real=real)
            case "fadd":
                return _sum(a, b, real)
            case "fmul":
                return _product(a, b, real)
            case "ffma":
                return _sum(_product(a, operands[1], real), b, real)
            case "zero_wins":
                wins, product = a.zero | b.zero, _product(a, b, real)
                real = ite(wins & ~(a.finite & b.finite), real.like(0), real)
                return Parts(~wins & product.nan, ~wins & product.inf, ~wins & product.negative, real)
            case "fmin" | "fmax":
                low, high = (a, b) if term.op == "fmin" else (b, a)
                first_wins = b.nan | _less(low, high) | (_equal(a, b) & low.negative)
                winner = _select(first_wins, a, b)
                plain = a.finite & b.finite
                return Parts(a.nan & b.nan, winner.inf, winner.negative, ite(plain, real, winner.real))
            case "fdiv":
                by_zero = self._arises(b.zero)
                nan = a.nan | b.nan | (a.inf & b.inf) | (a.zero & by_zero)
                return _parts(nan, a.inf | by_zero, a.negative ^ b.negative, ite(b.inf, real.like(0), real))
            case "pow":
                return self._power(a, b, real)
        return self._function(term.op, a, real)

    def _is_under_zero(self, a: Parts) -> Term:
        return self._arises(~a.nan & ite(a.inf, a.negative, _below_zero(a.real)))

    def _function(self, name: str, a: Parts, real: Term) -> Parts:
        one = number(1, real.width)
        match name:
            case "fsqrt":
                return _parts(a.nan | self._is_under_zero(a), a.inf, a.negative, real)
            case "exp2":
                return Parts(a.nan, a.inf & ~a.negative, FALSE, ite(a.inf, real.like(0), real))
            case "log2":
                at_zero = self._arises(a.zero)
                negative = at_zero | (~a.inf & flt(a.real, one))
                return _parts(a.nan | self._is_under_zero(a), a.inf | at_zero, negative, real)
            case "sin":
                return Parts(a.nan | a.inf, FALSE, ite(a.zero, a.negative, _below_zero(real)), real)
            case "cos":
                return Parts(a.nan | a.inf, FALSE, _below_zero(real), real)
            case "tanh":
                return Parts(a.nan, FALSE, a.negative, ite(a.inf, ite(a.negative, fneg(one), one), real))
        raise ValueError(f"{name} is not a float operation")

    def _power(self, base: Parts, exponent: Parts, real: Term) -> Parts:
        """As C's pow."""
        one, under, at_zero = number(1, real.width), self._is_under_zero(base), self._arises(base.zero)
        whole = exponent.finite & _is_whole(exponent.real)
        odd = whole & ~_is_whole(fmul(exponent.real, number(0.5, real.width), REAL))
        is_unit = base.finite & feq(fabs(base.real), one)
        gives_one = exponent.zero | (is_unit & (~base.negative | exponent.inf))
        extreme = base.inf | at_zero | exponent.inf
        grows = (base.inf | flt(one, fabs(base.real))) ^ exponent.negative
        nan = ~gives_one & (base.nan | exponent.nan | (under & base.finite & exponent.finite & ~whole))
        at_the_edge = ite(gives_one, one, 0)
        return _parts(
            nan,
            ~gives_one & extreme & grows,
            (under | (at_zero & base.negative)) & odd,
            ite(extreme | base.nan | exponent.nan, at_the_edge, real),
        )

    def bits(self, term: Term) -> Term:
        """The term, read as bits. Those of a number that is not zero are left as an operation on reals."""
        if term not in self._bits:
            self._bits[term] = self._read_bits(term)
        return self._bits[term]

    def _read_bits(self, term: Term) -> Term:
        if _is_float(term):
            x, form = self.parts(term), FORMATS[term.width]
            zero, infinity = (concat(x.negative, const(bits, term.width - 1)) for bits in (0, form.infinity))
            return ite(x.nan, term.like(form.nan), ite(x.inf, infinity, ite(x.zero, zero, x.real)))
        if term.op in FLOAT_OPERATIONS:
            return self._from_floats(term, *map(self.parts, term.args))
        if term.op == "eq" and any(map(self._selects_floats, term.args)):
            return self._same_bits(*term.args)
        if term.op == "extract" and self._selects_floats(term.args[0]) and term is sign_bit(term.args[0]):
            x = self.parts(term.args[0])
            return ite(x.nan, sign_bit(self.bits(term.args[0])), x.negative)
        return rebuild(term, tuple(map(self.bits, term.args)))

    def _from_floats(self, term: Term, a: Parts, *others: Parts) -> Term:
        match term.op:
            case "flt":
                return _less(a, *others)
            case "feq":
                return _equal(a, *others)
            case "is_nan":
                return a.nan
            case "is_inf":
                return a.inf
            case "is_denormal":
                least_normal = a.real.like(FORMATS[a.real.width].smallest_normal)
                return a.finite & ~a.zero & flt(fabs(a.real), least_normal)
            case "fits_int" | "fits_uint":
                return a.finite & rebuild(term, (a.real,))
        return rebuild(term, (a.real,))  # to an integer, whose value counts only where it fits

    def _same_bits(self, x: Term, y: Term) -> Term:
        if (x, y) not in self._same:
            self._same[x, y] = self._compare(x, y)
        return self._same[x, y]

    def _compare(self, x: Term, y: Term) -> Term:
        for chosen, other in ((x, y), (y, x)):
            if chosen.op == "ite" and (self._selects_floats(chosen) or self._selects_floats(other)):
                condition, yes, no = chosen.args
                return ite(self.bits(condition), self._same_bits(yes, other), self._same_bits(no, other))
        stored = [self.bits(term) for term in (x, y) if not _is_float(term)]
        if len(stored) == 2:
            return eq(*stored)
        a, b = self.parts(x), self.parts(y)
        same_nan = a.nan & b.nan & all_of(eq(bits, FORMATS[x.width].nan) for bits in stored)
        return same_nan | (_equal(a, b) & (~a.zero | eq(a.negative, b.negative)))
