"""Two readings of bit-vector terms of any width: as integers, and bit by bit.

Both only say what is true of the terms, and leave open what they cannot say.
"""

from .claims import is_exactly
from .formulas import Script, choose, formula, implies

_LOGIC = {"and": lambda a, b: a & b, "or": lambda a, b: a | b, "xor": lambda a, b: a ^ b}


class IntegerReading:
    """A term of n bits is an integer from 0 up to 2^n."""

    def __init__(self, claim):
        self.claim, self.script = claim, Script(claim.known)
        self.numbers, self.unwrapped, self._truths, self._masks = {}, {}, {}, []

    def read(self):
        """Assumes the premises, and returns the conclusion."""
        self.script.assume(*[self.truth(premise) for premise in self.claim.premises])
        conclusion = self.truth(self.claim.conclusion)
        self.finish()
        return conclusion

    def finish(self):
        for result, a, b in self._masks:  # a mask of low bits takes a remainder
            for exponent, power in list(self.script.exponents.values()):
                self.script.assume(
                    implies((exponent >= 0) & (b == power - 1), result == self.divide(a, power)[1])
                )

    def truth(self, term):
        if term not in self._truths:
            self._truths[term] = self.script.name("Bool", self._truth(term))
        return self._truths[term]

    def _truth(self, term):
        op, args = term.op, term.args
        if op in _LOGIC:
            return _LOGIC[op](*map(self.truth, args))
        if op == "not":
            return ~self.truth(args[0])
        if op == "ite":
            return choose(*map(self.truth, args))
        if op == "eq" and is_exactly(args[0].width, 1):
            return self.truth(args[0]) == self.truth(args[1])
        if op == "eq":
            return self.number(args[0]) == self.number(args[1])
        if op == "ult":
            return self.number(args[0]) < self.number(args[1])
        if op == "slt":
            return self.signed(args[0]) < self.signed(args[1])
        return self._number(term) == 1

    def product(self, a, b):
        return a * b

    def divide(self, a, b):
        quotient, rest = (self.script.apply(name, "Int Int Int", a, b) for name in ("quotient", "rest"))
        self.script.assume(implies(b > 0, (a == self.product(quotient, b) + rest) & (rest >= 0) & (rest < b)))
        for near in (-1, 0, 1):  # follows from that, and saves Z3 a search
            self.script.assume(
                implies((near * b <= a) & (a < (near + 1) * b), (quotient == near) & (rest == a - near * b))
            )
        return quotient, rest

    def wrap(self, value, width):
        if isinstance(value, int) and isinstance(width, int):
            return formula(value % (1 << width))
        return self.divide(self.script.name("Int", value), self.script.power(width))[1]

    def signed(self, term):
        value, power = self.number(term), self.script.power(term.width)
        return self.script.name("Int", choose(2 * value >= power, value - power, value))

    def within(self, value, width):
        self.script.assume(value >= 0, value < self.script.power(width))
        return value

    def number(self, term):
        if term not in self.numbers:
            is_truth = is_exactly(term.width, 1)
            value = choose(self.truth(term), 1, 0) if is_truth else self._number(term)
            self.numbers[term] = self.script.name("Int", value)
        return self.numbers[term]

    def _number(self, term):
        op, width, script = term.op, term.width, self.script
        if op == "const":
            return self.wrap(term.param, width)
        if op == "ite":
            return choose(self.truth(term.args[0]), *map(self.number, term.args[1:]))
        if op == "sext":
            inner = self.signed(term.args[0])
            return choose(inner < 0, inner + script.power(width), inner)
        if op in ("eq", "ult", "slt"):
            return choose(self.truth(term), 1, 0)
        if op in _FORMULAS:
            return _FORMULAS[op](self, term, *map(self.number, term.args))
        return self.within(script.declare("Int"), width)

    def _wrapped(self, term, value):
        self.unwrapped[term] = value
        return self.wrap(value, term.width)

    def _bitwise(self, term, a, b):
        result = self.script.apply(f"bitwise_{term.op}", "Int Int Int", a, b)
        self.script.assume(
            implies(formula(term.width) == 1, (result == 1) == _LOGIC[term.op](a == 1, b == 1))
        )
        if term.op == "and":
            self._masks.append((result, a, b))
        return self.within(result, term.width)

    def _shifted_down(self, term, value, count):
        beyond = choose(value < 0, -1, 0)
        return choose(count < term.width, self.divide(value, self.script.power(count))[0], beyond)

    def _extract(self, term, a):
        self.script.power(term.args[0].width - term.param - term.width)  # brings in the laws for the rest
        above = a if is_exactly(term.param, 0) else self.divide(a, self.script.power(term.param))[0]
        return self.wrap(above, term.width)

    def _unknown(self, term, *operands):
        return self.script.apply(f"any{len(operands)}", "Int " * (len(operands) + 1), *operands)


_FORMULAS = {
    **dict.fromkeys(_LOGIC, IntegerReading._bitwise),
    "not": lambda r, t, a: r.script.power(t.width) - 1 - a,
    "neg": lambda r, t, a: r._wrapped(t, -a),
    "add": lambda r, t, a, b: r._wrapped(t, a + b),
    "mul": lambda r, t, a, b: r._wrapped(t, r.product(a, b)),
    "udiv": lambda r, t, a, b: choose(b == 0, 0, r.divide(a, b)[0]),
    "urem": lambda r, t, a, b: choose(b == 0, 0, r.divide(a, b)[1]),
    "shl": lambda r, t, a, b: choose(b < t.width, r.wrap(r.product(a, r.script.power(b)), t.width), 0),
    "lshr": IntegerReading._shifted_down,
    "ashr": lambda r, t, a, b: r.wrap(r._shifted_down(t, r.signed(t.args[0]), b), t.width),
    "extract": IntegerReading._extract,
    "concat": lambda r, t, high, low: r.within(
        r.product(high, r.script.power(t.args[1].width)) + low, t.width
    ),
    "any": IntegerReading._unknown,
}


class BitReading:
    """A term is a truth value for each position. Two terms are equal if they agree at an arbitrary one."""

    def __init__(self, claim):
        self.claim, self.numbers = claim, IntegerReading(claim)
        self.script = self.numbers.script
        self._bits, self._unknowns, self._positions, self._constants = {}, {}, {}, []

    def read(self):
        a, b = self.claim.conclusion.args
        position = self.script.declare("Int")
        self.script.assume(position >= 0, position < a.width)
        conclusion = self.bit(a, position) == self.bit(b, position)
        for index in list(self._positions.values()):
            for x, y in (premise.args for premise in self.claim.premises if premise.op == "eq"):
                self.script.assume(
                    implies((index >= 0) & (index < x.width), self.bit(x, index) == self.bit(y, index))
                )
        for premise in self.claim.premises:
            if premise.op != "eq":
                self.script.assume(self.bit(premise, formula(0)))
        for bit, value, index in self._constants:
            for exponent, power in [(0, 1), (1, 2), *self.script.exponents.values()]:
                is_mask = (index >= 0) & (exponent >= 0) & (value == power - 1)
                self.script.assume(implies(is_mask, bit == (index < exponent)))
        return conclusion

    def bit(self, term, index):
        """Meaningful for positions inside the term."""
        index = self.script.name("Int", index)
        self._positions[index.text] = index
        if (term, index.text) not in self._bits:
            self._bits[term, index.text] = self.script.name("Bool", self._bit(term, index))
        return self._bits[term, index.text]

    def _clamped(self, term, index):
        return self.bit(term, choose(index < term.width, index, term.width - 1))

    def _bit(self, term, index):
        op, args = term.op, term.args
        if op == "const":
            value = self.numbers.number(term)
            bit = self.script.apply("bit_of", "Int Int Bool", value, index)
            self._constants.append((bit, value, index))
            return bit
        if op in _LOGIC:
            return _LOGIC[op](self.bit(args[0], index), self.bit(args[1], index))
        if op == "not":
            return ~self.bit(args[0], index)
        if op == "ite":
            return choose(self.bit(args[0], 0), self.bit(args[1], index), self.bit(args[2], index))
        if op == "eq" and is_exactly(args[0].width, 1):
            return self.bit(args[0], 0) == self.bit(args[1], 0)
        if op == "extract":
            return self.bit(args[0], index + term.param)
        if op == "concat":
            high, low = args
            return choose(index < low.width, self.bit(low, index), self.bit(high, index - low.width))
        if op == "sext":
            return self._clamped(args[0], index)
        if op == "shl":
            count = self.numbers.number(args[1])
            return (index >= count) & self.bit(args[0], index - count)
        if op in ("lshr", "ashr"):
            source = index + self.numbers.number(args[1])
            return self._clamped(args[0], source) & (True if op == "ashr" else source < term.width)
        name = self._unknowns.setdefault(term, f"bits{len(self._unknowns)}")
        return self.script.apply(name, "Int Bool", index)
