"""Theorems about remainders that Z3 does not find alone, and an integer reading that applies them.

Each returns its statement, and the instances of `unique` from which Z3 proves it.
"""

from itertools import permutations, product

from .formulas import formula, implies
from .integers import IntegerReading


def unique(r, a, d, quotient, rest):
    found = r.divide(a, d)
    return implies(
        (a == quotient * d + rest) & (rest >= 0) & (rest < d), (found[0] == quotient) & (found[1] == rest)
    )


def of_a_remainder(r, x, m, n):
    large, small, between = map(r.script.power, (m, n, m - n))
    high, low = r.divide(x, large)
    middle, lowest = r.divide(low, small)
    statement = implies((n >= 0) & (n <= m), r.divide(x, small)[1] == lowest)
    return statement, [(x, small, high * between + middle, lowest)]


def of_a_sum(r, a, b, d):
    (p, x), (q, y) = r.divide(a, d), r.divide(b, d)
    carry, rest = r.divide(x + y, d)
    return implies(d > 0, r.divide(a + b, d)[1] == rest), [(a + b, d, p + q + carry, rest)]


def of_a_negative(r, a, d):
    p, x = r.divide(a, d)
    carry, rest = r.divide(-x, d)
    return implies(d > 0, r.divide(-a, d)[1] == rest), [(-a, d, carry - p, rest)]


def of_a_product(r, a, b, d):
    (p, x), (q, y) = r.divide(a, d), r.divide(b, d)
    carry, rest = r.divide(r.product(x, y), d)
    return implies(d > 0, r.divide(r.product(a, b), d)[1] == rest), [
        (a * b, d, p * q * d + p * y + q * x + carry, rest)
    ]


def of_minus_one(r, a, b, d):
    carry, rest = r.divide(-a, d)
    statement = implies((d > 0) & (b == d - 1), r.divide(r.product(a, b), d)[1] == rest)
    return statement, [(a * b, d, a + carry, rest)]


def of_a_shift(r, x, m, count):
    large, factor, small = map(r.script.power, (m, count, m - count))
    high, low = r.divide(x, small)
    statement = implies(
        (count >= 0) & (count <= m), r.divide(r.product(x, factor), large)[1] == r.product(low, factor)
    )
    return statement, [(x * factor, large, high, low * factor)]


def of_a_multiple(r, a, d, k):
    quotient, rest = r.divide(a, d)
    return implies((d > 0) & (a == r.product(k, d)), (quotient == k) & (rest == 0)), [(a, d, k, formula(0))]


def signs_of_a_product(r, a, b):
    result = r.product(a, b)
    is_zero = (a == 0) | (b == 0)
    signs = ((result == 0) == is_zero) & (is_zero | ((result < 0) == ((a < 0) ^ (b < 0))))
    return signs & (r.product(abs(a), abs(b)) == abs(result)), []


def size_of_a_product(r, a, b, n):
    small, large = r.script.power(n), r.script.power(2 * n)
    unsigned = implies((a < small) & (b < small), r.product(a, b) < large)
    signed = implies((2 * a <= small) & (2 * b <= small), 4 * r.product(a, b) <= large)
    return implies((n >= 0) & (a >= 0) & (b >= 0), unsigned & signed), []


THEOREMS = (
    *(of_a_remainder, of_a_sum, of_a_negative, of_a_product, of_a_shift, of_a_multiple),
    *(of_minus_one, signs_of_a_product, size_of_a_product),
)
_OF_OPERATION = {"add": of_a_sum, "neg": of_a_negative, "mul": of_a_product}


class LowBitsReading(IntegerReading):
    """Knows that the low bits of a result depend on the low bits of its operands only.

    Of products it knows little else, which keeps Z3 to linear arithmetic.
    """

    def product(self, a, b):
        result, swapped = (self.script.apply("product", "Int Int Int", *pair) for pair in ((a, b), (b, a)))
        self.script.assume(result == swapped, implies(a == 0, result == 0), implies(b == 1, result == a))
        return result

    def finish(self):
        terms = list(self.numbers)
        widths = {formula(term.width).text: formula(term.width) for term in terms if term.op == "extract"}
        for term, width in product(terms, widths.values()):
            operands = list(map(self.number, term.args))
            if term.op in _OF_OPERATION:
                self._use(_OF_OPERATION[term.op], *operands, self.script.power(width))
                self._use(of_a_remainder, self.unwrapped[term], term.width, width)
            elif term.op == "shl":
                self._use(of_a_shift, operands[0], term.width, operands[1])
        for term in terms:
            for a, b in permutations(map(self.number, term.args)) if term.op == "mul" else ():
                self._use(of_minus_one, a, b, self.script.power(term.width))
        super().finish()

    def _use(self, theorem, *values):
        self.script.assume(theorem(self, *values)[0])


class WholeProductReading(LowBitsReading):
    """Knows that a product of extended factors is exact, and what dividing it by one of them gives."""

    def finish(self):
        terms = list(self.numbers)
        divisions = [term for term in terms if term.op in ("udiv", "urem")]
        for term, value in product((term for term in terms if term.op == "mul"), (self.number, self.signed)):
            (a, b), extended = map(value, term.args), term.args[0]
            self._use(of_a_product, a, b, self.script.power(term.width))
            self._use(signs_of_a_product, a, b)
            if extended.op in ("sext", "concat"):
                self._use(size_of_a_product, abs(a), abs(b), formula(extended.args[-1].width))
            for division in divisions:
                self._use(of_a_multiple, *map(self.number, division.args), abs(a))
        IntegerReading.finish(self)
