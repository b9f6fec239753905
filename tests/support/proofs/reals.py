"""Float terms read as real numbers, as a relaxed rule reads them."""

from fractions import Fraction

from verirules.terms.floats import FLOAT_RESULT, FUNCTIONS, ROUNDING, float_operands
from verirules.terms.formats import FORMATS, REAL
from verirules.terms.walk import subterms

from .floats import ReadingWithFloats, Unreadable
from .formulas import call, choose, formula, implies

_EXACT = {
    **dict.fromkeys(("canonical", "fconvert"), lambda a: a),
    "fneg": lambda a: -a,
    "fabs": abs,
    "fmin": lambda a, b: choose(a < b, a, b),
    "fmax": lambda a, b: choose(a < b, b, a),
    "fadd": lambda a, b: a + b,
}


def rounds(term):
    if term.op not in ROUNDING | FUNCTIONS:
        return False
    return term.param != REAL and (term.op != "fconvert" or term.width < term.args[0].width)


class RealReading(ReadingWithFloats):
    """`on_floats` is for a rewrite: operands are floats if the term rounds, or flushes what was widened."""

    def __init__(self, claim, on_floats=False, **options):
        super().__init__(claim, **options)
        replaced = claim.conclusion.args[-1]
        given = {*subterms(*replaced.args), *(term for term in self.terms if term.op == "var")}
        widened = replaced.op in ("flush", "is_denormal") and any(
            term.op == "fconvert" for term in self.terms
        )
        self._are_floats = given if on_floats and (rounds(replaced) or widened) else set()
        self._reals, self._exponents = {}, {}

    def _truth(self, term):
        op, args = term.op, term.args
        if op in ("is_nan", "is_inf"):
            return formula(False)
        if op in ("feq", "eq") and args[0] in self.floats:
            return self.real(args[0]) == self.real(args[1])
        if op == "flt":
            return self.real(args[0]) < self.real(args[1])
        if op == "reciprocals":
            return self.real(args[0]) * self.real(args[1]) == 1
        if op in ("fits_int", "fits_uint"):
            return self.is_in_range(self.real(args[0]), term.param, op == "fits_int")
        if op == "is_denormal":
            return (self.real(args[0]) != 0) & (abs(self.real(args[0])) < self.formats[args[0].width].normal)
        return super()._truth(term)

    def _number(self, term):
        if term.op in ("to_int", "to_uint"):
            return self.truncated(term, True, self.real(term.args[0]))
        return super()._number(term)

    def real(self, term):
        if term not in self._reals:
            value = self.script.name("Real", self._exact(term))
            if rounds(term):
                size = self.formats.round(term.width, term.param, value < 0, abs(value))
                value = self.script.name("Real", choose(value < 0, -size, size))
            if term in self._are_floats:
                self.script.assume(self.formats[term.width].holds(self.formats.point(abs(value))))
            self._reals[term] = value
        return self._reals[term]

    def _exact(self, term):
        op = term.op
        if op == "const" and isinstance(term.param, int):
            if not FORMATS[term.width].is_finite(term.param):
                raise Unreadable("the constant is no real number")
            value = Fraction(FORMATS[term.width].decode(term.param))
            size = self.formats.constant(term.width, abs(value))
            return -size if value < 0 else size
        if op == "ite":
            return choose(self.truth(term.args[0]), *map(self.real, term.args[1:]))
        if op in ("from_int", "from_uint"):
            negative, size = self.integer_operand(term)
            return choose(negative, -size, size)
        if op not in FLOAT_RESULT:
            return self.script.declare("Real")
        operands = list(map(self.real, float_operands(term)))
        a = operands[0]
        if op == "flush":
            return choose(abs(a) < self.formats[term.width].normal, 0, a)
        if op == "fround":
            size = self.whole(term.param, a < 0, self.script.name("Real", abs(a)))
            return choose(a < 0, -size, size)
        if op == "fscale":
            return a * self.exp2(call("to_real", self.signed(term.args[1])))
        if op in FUNCTIONS:
            return getattr(self, op)(*operands)
        if op in ("fmul", "ffma"):
            size = self.times(abs(a), abs(operands[1]))
            return sum(operands[2:], choose((a < 0) ^ (operands[1] < 0), -size, size))
        if op == "fdiv":
            return self.quotient(*operands)
        return self.root(a) if op == "fsqrt" else _EXACT[op](*operands)

    # The axioms of the real functions.

    def exp2(self, x):
        x = self.script.name("Real", x)
        self._exponents[x.text] = x
        return self.script.apply("exp2", "Real Real", x)

    def _laws_of_exp2(self):
        """exp2 rises, exp2(1) is 2, and exp2(x + y) is exp2(x) * exp2(y)."""
        constants = [self.real(term) for term in self.terms if term.op == "const" and term in self.floats]
        exponents = [*self._exponents.values(), formula(Fraction(0))]
        doubling = [Fraction(2**count) for count in range(11 if self.formats.sized else 1)]
        sums = [(x, x) for x in doubling] + [(x, -x) for x in doubling + exponents]
        yield self.exp2(Fraction(1)) == 2
        for x, y in sums:
            yield (self.exp2(x) > 0) & (self.exp2(x + y) == self.exp2(x) * self.exp2(y))
        for x in exponents:
            for y in [*exponents, *constants]:
                yield ((x < y) == (self.exp2(x) < self.exp2(y))) & ((y < x) == (self.exp2(y) < self.exp2(x)))

    def finish(self):
        if self._exponents:
            self.script.assume(*self._laws_of_exp2())
        super().finish()

    def log2(self, x):
        result = self.script.apply("log2", "Real Real", x)
        self.script.assume(implies(x > 0, self.exp2(result) == x))
        return result

    def pow(self, x, y):
        result = self.script.apply("real_power", "Real Real Real", x, y)
        self.script.assume(implies(x > 0, result == self.exp2(y * self.log2(x))))
        self.script.assume(implies((x == 0) & (y > 0), result == 0))
        return result

    def _on_circle(self, x):
        sine, cosine = (self.script.apply(name, "Real Real", x) for name in ("sine", "cosine"))
        self.script.assume(sine * sine + cosine * cosine == 1)
        return sine, cosine

    def sin(self, x):
        return self._on_circle(x)[0]

    def cos(self, x):
        return self._on_circle(x)[1]

    def tanh(self, x):
        squared = self.exp2(self.script.apply("twice_in_base_two", "Real Real", x))  # e^2x
        return self.quotient(squared - 1, squared + 1)
