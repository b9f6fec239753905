"""Formulas about integers and reals, as SMT-LIB text for Z3."""

from fractions import Fraction
from functools import cache
from itertools import combinations, combinations_with_replacement

import z3

# Z3's own count of its work, so that a proof found once is found on any machine.
EFFORT = 2_000_000
MILLISECONDS = 60_000  # some of its work goes uncounted


def _text(value):
    if isinstance(value, Formula):
        return value.text
    if isinstance(value, bool):
        return "true" if value else "false"
    if value < 0:
        return f"(- {_text(-value)})"
    return f"(/ {value.numerator}.0 {value.denominator}.0)" if isinstance(value, Fraction) else str(value)


def call(name, *operands):
    return Formula(f"({name} {' '.join(map(_text, operands))})")


def _operator(name):
    return lambda a, b: call(name, a, b)


def _reflected(name):
    return lambda a, b: call(name, b, a)


class Formula:
    def __init__(self, text):
        self.text = text

    __add__, __sub__, __mul__, __and__, __or__, __xor__ = map(_operator, ("+", "-", "*", "and", "or", "xor"))
    __radd__, __rsub__, __rmul__, __rand__, __ror__ = map(_reflected, ("+", "-", "*", "and", "or"))
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(_operator, ("=", "distinct", "<", "<=", ">", ">="))

    def __neg__(self):
        return call("-", self)

    def __invert__(self):
        return call("not", self)

    def __abs__(self):
        return choose(self < 0, -self, self)

    def __bool__(self):
        raise TypeError("a formula has no truth value")


def formula(value):
    return Formula(_text(value))


def choose(condition, yes, no):
    return call("ite", condition, yes, no)


def every(conditions):
    return call("and", True, *conditions)


def implies(premise, conclusion):
    """For formulas, and for NumPy's truth values."""
    return ~premise | conclusion


class Script:
    """Symbols, and what is assumed of them."""

    def __init__(self, start=None):
        self.lines = dict(start.lines) if start else {}
        self.exponents = dict(start.exponents) if start else {}
        self._count = start._count if start else 0
        self._names = {}

    def declare(self, sort):
        self._count += 1
        self.lines[f"(declare-const v{self._count} {sort})"] = None
        return Formula(f"v{self._count}")

    def assume(self, *conditions):
        self.lines.update((f"(assert {_text(condition)})", None) for condition in conditions)

    def name(self, sort, value):
        """A short way to say the same."""
        text = _text(value)
        if len(text) < 20:
            return Formula(text)
        if text not in self._names:
            self._count += 1
            self.lines[f"(define-fun v{self._count} () {sort} {text})"] = None
            self._names[text] = Formula(f"v{self._count}")
        return self._names[text]

    def apply(self, function, signature, *operands):
        """A function of which nothing is known. The signature lists the operands' sorts and the result's."""
        *sorts, result = signature.split()
        self.lines[f"(declare-fun {function} ({' '.join(sorts)}) {result})"] = None
        return self.name(result, call(function, *operands))

    def power(self, exponent):
        """2^exponent, for an exponent that is not negative."""
        if isinstance(exponent, int):
            value = formula(1 << exponent)
        else:
            value = self.apply("power", "Int Int", exponent)
        self.exponents[_text(exponent)] = formula(exponent), value
        return value

    def _laws_of_powers(self, products):
        if all(text.isdigit() for text in self.exponents):
            return
        powers = [(formula(0), formula(1)), *self.exponents.values()]
        for m, p in powers:
            yield implies(m >= 0, p > m)
        for (m, p), (n, q) in combinations(powers, 2):
            yield implies(m == n, p == q)
            yield implies((m >= 0) & (m < n), 2 * p <= q) & implies((n >= 0) & (n < m), 2 * q <= p)
            yield implies((m >= 0) & (m + 1 == n), 2 * p == q) & implies((n >= 0) & (n + 1 == m), 2 * q == p)
        for (m, p), (n, q) in combinations_with_replacement(powers[1:], 2) if products else ():
            for total, product in powers[1:]:
                if total is not m and total is not n:
                    yield implies((m >= 0) & (n >= 0) & (m + n == total), p * q == product)

    def check(self, condition, products=False, options=":random_seed 0"):
        """Whether the condition can hold: sat, unsat or unknown. `products` adds 2^m * 2^n = 2^(m+n)."""
        laws = every(self._laws_of_powers(products))
        return _check(
            "\n".join([*self.lines, f"(assert {laws.text})", f"(assert {_text(condition)})"]), options
        )

    def proves(self, goal, products=False):
        """Z3's luck with nonlinear arithmetic varies, so it gets a few tries."""
        answers = (self.check(~goal, products, f":random_seed {seed}") for seed in range(3))
        return next((answer for answer in answers if answer != "unknown"), None) == "unsat"

    def rules_out(self, condition):
        """A quick look only: Z3 can take far longer to build a model than to find a proof."""
        return self.check(condition, options=":arith.nl false :max_conflicts 10") == "unsat"


@cache
def _context():
    return z3.Context()


@cache
def _check(text, options):
    limits = f"(set-option :rlimit {EFFORT})(set-option :timeout {MILLISECONDS})"
    commands = f"(reset){limits}\n{text}\n(check-sat-using (using-params smt {options}))"
    return z3.Z3_eval_smtlib2_string(_context().ref(), commands).strip()
