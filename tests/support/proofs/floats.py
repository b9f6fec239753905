"""Float terms read as a sign and a magnitude, with rounding left to the axioms.

The magnitude of a finite float is its absolute value. Infinity's lies above those, and those of NaNs above
that, in the order of their bits. Everything else is read as an integer.
"""

from fractions import Fraction
from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

from verirules.terms.floats import FLOAT_RESULT, FUNCTIONS, float_operands
from verirules.terms.formats import DOWN, FORMATS, NEAREST, REAL, TOWARD_ZERO
from verirules.terms.walk import subterms

from .claims import FLOAT_TESTS, is_exactly
from .formats import Formats
from .formulas import Formula, call, choose, formula, implies
from .integers import IntegerReading


class Unreadable(Exception):
    pass


def floor(x):
    return call("to_int", x)


def to_whole(direction, negative, size):
    """The magnitude of a number that is rounded to a whole one."""
    inward = floor(size)
    outward = choose(inward == size, inward, inward + 1)
    if direction == NEAREST:
        twice_rest = 2 * (size - inward)
        return choose((twice_rest < 1) | ((twice_rest == 1) & (call("mod", inward, 2) == 0)), inward, outward)
    if direction == TOWARD_ZERO:
        return inward
    return choose(negative, outward, inward) if direction == DOWN else choose(negative, inward, outward)


def is_format(width):
    return isinstance(width, int) and width in FORMATS


def _read_as_floats(terms):
    found = {term for term in terms if term.op in FLOAT_RESULT}
    found.update(operand for term in terms for operand in float_operands(term))
    groups = [
        term.args if term.op == "eq" else (term, *term.args[1:]) for term in terms if term.op in ("eq", "ite")
    ]
    while joined := [group for group in groups if found.intersection(group) and not found.issuperset(group)]:
        found.update(*joined)
    return found


class ReadingWithFloats(IntegerReading):
    """What the IEEE reading and the one over the reals share. `quick` assumes less, above all of products."""

    def __init__(self, claim, sized=False, quick=False):
        super().__init__(claim)
        self._quick, self._floors, self._wholes = quick, [], []
        self.terms = subterms(*claim.premises, claim.conclusion)
        self.formats, self.floats = Formats(self.script, sized), _read_as_floats(self.terms)

    def finish(self):
        super().finish()
        self.script.assume(*self.formats.axioms(few=self._quick))
        # These say nothing new. They tell Z3 which cases to try, where it would search for ever.
        sums = (
            [m + n for m, n in combinations_with_replacement(self._wholes, 2)]
            if len(self._wholes) > 2
            else []
        )
        for m, n in [*combinations(self._floors, 2), *product(self._wholes, [*self._wholes, *sums])]:
            self.script.assume((m <= n - 1) | (m == n) | (m >= n + 1))

    def whole(self, direction, negative, size):
        integer = self.script.name("Int", to_whole(direction, negative, size))
        self._floors += [floor(size), integer]
        self._wholes.append(choose(negative, -integer, integer))
        whole = self.formats.point(call("to_real", integer))
        self.formats.wholes.append((whole, size))
        return whole

    def integer_operand(self, term):
        (source,) = term.args
        value = self.signed(source) if term.op == "from_int" else self.number(source)
        size = self.formats.point(call("to_real", abs(value)))
        self.formats.wholes.append((size, size))
        if self.formats.sized:
            self.script.power(self.formats[term.width].precision)
        return value < 0, size

    def is_in_range(self, value, width, signed):
        power = self.script.power(width)
        return (-power <= 2 * value) & (2 * value < power) if signed else (value >= 0) & (value < power)

    def truncated(self, term, is_finite, value):
        """Unknown where it does not fit."""
        whole = self.script.name("Int", choose(value < 0, -floor(-value), floor(value)))
        fits = is_finite & self.is_in_range(whole, term.width, term.op == "to_int")
        result = self.within(self.script.declare("Int"), term.width)
        self.script.assume(
            implies(fits, result == choose(whole < 0, whole + self.script.power(term.width), whole))
        )
        return result

    def times(self, a, b):
        """Of two magnitudes."""
        if not self._quick:
            return self.script.name("Real", a * b)
        result, swapped = (self.script.apply("times", "Real Real Real", *pair) for pair in ((a, b), (b, a)))
        self.script.assume(result == swapped, (result == 0) == ((a == 0) | (b == 0)), result >= 0)
        self.script.assume(implies(a == 1, result == b), implies(b == 1, result == a))
        return result

    def quotient(self, a, b):
        result = self.script.apply("ratio", "Real Real Real", a, b)
        self.script.assume(implies(b != 0, result * b == a))
        return result

    def root(self, a):
        result = self.script.apply("root", "Real Real", a)
        self.script.assume(result >= 0, implies(a >= 0, result * result == a))
        return result


class Float(NamedTuple):
    negative: Formula
    size: Formula

    @property
    def value(self):
        return choose(self.negative, -self.size, self.size)

    @property
    def is_zero(self):
        return self.size == 0

    def is_(self, negative, size):
        return (self.negative == negative) & (self.size == size)


class FloatReading(ReadingWithFloats):
    """With `unknown`, those operations give any float, or the canonical NaN."""

    def __init__(self, claim, unknown=(), **options):
        super().__init__(claim, **options)
        self.infinity, self.nan, self._unknown = self.formats.infinity, self.script.declare("Real"), unknown
        self.script.assume(self.nan > self.infinity)
        self._floats, self.exact = {}, {}

    def is_nan(self, a):
        return a.size > self.infinity

    def is_inf(self, a):
        return a.size == self.infinity

    def is_finite(self, a):
        return a.size < self.infinity

    def _magnitude(self, term):
        """The size, if the term is all of a float but its sign."""
        if term.op == "const" and isinstance(term.param, int) and is_format(term.width + 1):
            return self._constant(term.param, term.width + 1).size
        if term.op == "extract" and is_exactly(term.param, 0) and is_format(term.args[0].width):
            return self.float(term.args[0]).size if is_exactly(term.width, term.args[0].width - 1) else None
        return None

    def _truth(self, term):
        op, args = term.op, term.args
        if op in FLOAT_TESTS:
            return self._test(term, *map(self.float, args))
        if op == "reciprocals":
            a, b = map(self.float, args)
            return self.is_finite(a) & self.is_finite(b) & (a.negative == b.negative) & (a.size * b.size == 1)
        if op == "eq" and args[0] in self.floats:
            return self.float(args[0]).is_(*self.float(args[1]))
        if op == "extract" and args[0] in self.floats and is_exactly(term.param, args[0].width - 1):
            return self.float(args[0]).negative
        if op in ("eq", "ult") and any(arg.op == "extract" for arg in args):
            a, b = map(self._magnitude, args)
            if a is not None and b is not None:
                return a == b if op == "eq" else a < b
        return super()._truth(term)

    def _test(self, term, a, b=None):
        match term.op:
            case "flt":
                return ~self.is_nan(a) & ~self.is_nan(b) & (a.value < b.value)
            case "feq":
                return ~self.is_nan(a) & ~self.is_nan(b) & (a.value == b.value)
            case "is_nan":
                return self.is_nan(a)
            case "is_inf":
                return self.is_inf(a)
            case "is_denormal":
                return (a.size > 0) & (a.size < self.formats[term.args[0].width].normal)
        return self.is_finite(a) & self.is_in_range(a.value, term.param, term.op == "fits_int")

    def _number(self, term):
        if term.op in ("to_int", "to_uint"):
            a = self.float(term.args[0])
            return self.truncated(term, self.is_finite(a), a.value)
        if term.args and term.args[0] in self.floats and term.op not in ("eq", "ite"):
            raise Unreadable(f"{term.op} looks at the bits of a float")
        return super()._number(term)

    def float(self, term):
        if term not in self._floats:
            negative, size = self._float(term)
            self._floats[term] = Float(self.script.name("Bool", negative), self.script.name("Real", size))
        return self._floats[term]

    def _any(self, width, negative=None, size=None):
        if size is None:
            negative, size = self.script.declare("Bool"), self.script.declare("Real")
        self.script.assume(self.formats[width].holds(self.formats.point(size)) | (size >= self.infinity))
        return Float(negative, size)

    def _constant(self, bits, width):
        form = FORMATS[width]
        negative, rest = formula(bits >= form.sign), bits % form.sign
        if rest < form.infinity:
            return Float(negative, self.formats.constant(width, Fraction(form.decode(rest))))
        if rest in (form.infinity, form.nan):
            return Float(negative, self.infinity if rest == form.infinity else self.nan)
        size = self.script.apply("payload", "Int Real", rest)
        self.script.assume(size > self.infinity, size < self.nan if rest < form.nan else size > self.nan)
        return Float(negative, size)

    def _result(self, is_nan, negative, size):
        is_nan = self.script.name("Bool", is_nan)
        return Float(~is_nan & negative, choose(is_nan, self.nan, size))

    def _canonical(self, a):
        return self._result(self.is_nan(a), *a)

    def _rounded(self, term, is_nan, is_inf, negative, size):
        if term.param == REAL:
            raise Unreadable("an unrounded result is no float")
        negative = self.script.name("Bool", negative)
        self.exact[term] = Float(negative, self.script.name("Real", size))
        rounded = self.formats.round(term.width, term.param, negative, size)
        return self._result(is_nan, negative, choose(is_inf, self.infinity, rounded))

    def _float(self, term):
        op = term.op
        if op == "const" and isinstance(term.param, int):
            return self._constant(term.param, term.width)
        if op == "ite":
            condition = self.truth(term.args[0])
            return [choose(condition, *parts) for parts in zip(*map(self.float, term.args[1:]), strict=True)]
        if op in self._unknown:
            return self._canonical(self._any(term.width))
        if op in ("from_int", "from_uint"):
            return self._rounded(term, False, False, *self.integer_operand(term))
        if op in FLOAT_RESULT:
            method = self._function if op in FUNCTIONS else getattr(self, f"_{op}_of")
            return method(term, *map(self.float, float_operands(term)))
        return self._any(term.width)

    def _canonical_of(self, term, a):
        return self._canonical(a)

    def _fneg_of(self, term, a):
        return self._canonical(Float(~a.negative, a.size))

    def _fabs_of(self, term, a):
        return self._canonical(Float(formula(False), a.size))

    def _flush_of(self, term, a):
        return self._canonical(Float(a.negative, choose(a.size < self.formats[term.width].normal, 0, a.size)))

    def _fround_of(self, term, a):
        whole = self.whole(term.param, *a)
        return self._result(self.is_nan(a), a.negative, choose(self.is_inf(a), a.size, whole))

    def _preferred(self, a, b, a_is_better):
        takes_a = self.script.name("Bool", self.is_nan(b) | (~self.is_nan(a) & a_is_better))
        return self._canonical(
            Float(choose(takes_a, a.negative, b.negative), choose(takes_a, a.size, b.size))
        )

    def _fmin_of(self, term, a, b):
        return self._preferred(a, b, (a.value < b.value) | (a.negative & ~b.negative))

    def _fmax_of(self, term, a, b):
        return self._preferred(a, b, (a.value > b.value) | (~a.negative & b.negative))

    def _fconvert_of(self, term, a):
        return self._rounded(term, self.is_nan(a), self.is_inf(a), *a)

    def _fscale_of(self, term, a):
        factor = self.script.apply("scale", "Int Real", self.signed(term.args[1]))
        self.script.assume(factor > 0)
        return self._rounded(term, self.is_nan(a), self.is_inf(a), a.negative, a.size * factor)

    def _sum(self, term, is_nan, a_is_inf, a, b):
        """`a` need not be a float."""
        total = self.script.name("Real", a.value + b.value)
        is_nan = is_nan | self.is_nan(b) | (a_is_inf & self.is_inf(b) & (a.negative ^ b.negative))
        zero_is_negative = a.negative | b.negative if term.param == DOWN else a.negative & b.negative
        negative = choose(self.is_inf(b), b.negative, choose(total == 0, zero_is_negative, total < 0))
        negative = choose(a_is_inf, a.negative, negative)
        return self._rounded(term, is_nan, a_is_inf | self.is_inf(b), negative, abs(total))

    def _product(self, a, b):
        """Whether it is a NaN, whether it is infinite, and else its exact value."""
        is_nan = self.is_nan(a) | self.is_nan(b) | (self.is_inf(a) & b.is_zero) | (a.is_zero & self.is_inf(b))
        exact = Float(a.negative ^ b.negative, self.times(a.size, b.size))
        return is_nan, self.is_inf(a) | self.is_inf(b), exact

    def _fadd_of(self, term, a, b):
        self.formats.sums.append((a.size, b.size))
        return self._sum(term, self.is_nan(a), self.is_inf(a), a, b)

    def _fmul_of(self, term, a, b):
        is_nan, is_inf, exact = self._product(a, b)
        return self._rounded(term, is_nan, is_inf, *exact)

    def _ffma_of(self, term, a, b, c):
        return self._sum(term, *self._product(a, b), c)

    def _fdiv_of(self, term, a, b):
        is_nan = self.is_nan(a) | self.is_nan(b) | (self.is_inf(a) & self.is_inf(b)) | (a.is_zero & b.is_zero)
        size = choose(self.is_inf(b), 0, self.quotient(a.size, b.size))
        return self._rounded(term, is_nan, self.is_inf(a) | b.is_zero, a.negative ^ b.negative, size)

    def _fsqrt_of(self, term, a):
        is_nan = self.is_nan(a) | (a.value < 0)
        return self._rounded(term, is_nan, self.is_inf(a), a.negative, self.root(a.size))

    def _function(self, term, *operands):
        """Any function with C's results at zero, one, infinity and NaN."""
        if term.param == REAL:
            raise Unreadable("an unrounded result is no float")
        parts = [part for operand in operands for part in self._canonical(operand)]
        sorts, name = (
            "Bool Real " * len(operands),
            f"{term.op}_{term.param}_{self.formats[term.width].name}",
        )
        negative = self.script.apply(f"{name}_sign", sorts + "Bool", *parts)
        r = self._canonical(self._any(term.width, negative, self.script.apply(name, sorts + "Real", *parts)))
        self.script.assume(*self._special_values(term.op, r, *operands))
        return r

    def _special_values(self, name, r, a, b=None):
        if name == "pow":
            is_trivial = b.is_zero | a.is_(False, 1)
            yield choose(
                is_trivial, r.is_(False, 1), implies(self.is_nan(a) | self.is_nan(b), self.is_nan(r))
            )
        elif name == "exp2":
            yield (self.is_nan(r) == self.is_nan(a)) & ~r.negative & implies(a.is_zero, r.size == 1)
            yield implies(self.is_inf(a), r.size == choose(a.negative, 0, self.infinity))
        elif name == "log2":
            yield self.is_nan(r) == (self.is_nan(a) | (a.value < 0))
            yield implies(a.is_zero, r.is_(True, self.infinity)) & implies(a.is_(False, 1), r.is_(False, 0))
            yield implies(a.is_(False, self.infinity), r.is_(*a))
        else:
            yield self.is_nan(r) == (self.is_nan(a) if name == "tanh" else ~self.is_finite(a))
            yield implies(a.is_zero, r.is_(False, 1) if name == "cos" else r.is_(*a))
