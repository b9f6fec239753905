"""The text that Z3 gets for a goal over the extended reals, beside the goal's IEEE 754 reading."""

from fractions import Fraction

from verirules.solve.smt.reals import _RealPrinter
from verirules.terms import floats as f
from verirules.terms.formats import FORMATS, REAL
from verirules.terms.graph import eq, node, sign_bit, var
from verirules.terms.specials import Parts, Specials

from . import axioms
from .claims import Claim
from .floats import Float, FloatReading, floor
from .formulas import Formula, choose, implies


class BothReadings:
    """`ieee` reads the original terms. The other methods read what `specials` makes of them."""

    def __init__(self, term, ordinary):
        self.ieee = FloatReading(Claim(node("eq", 1, (term, term))), sized=True)
        self.specials, self.printer, self._premises = Specials(ordinary), _RealPrinter(), []

    def printed(self, name):
        self.ieee.script.lines.update(dict.fromkeys(self.printer.lines))
        return Formula(name)

    def truth(self, term):
        return self.printed(self.printer.name(term))

    def integer(self, term, signed):
        return self.printed(self.printer.integer(term, signed))

    def real(self, term):
        return self.printed(self.printer.real(term))

    def stands_for(self, parts, number):
        """The induction's hypothesis. It leaves open a NaN's sign, and the real of what is not finite."""
        ieee, x = self.ieee, self.ieee.float(number)
        classes = (self.truth(parts.nan) == ieee.is_nan(x)) & (self.truth(parts.inf) == ieee.is_inf(x))
        sign = implies(~ieee.is_nan(x), self.truth(parts.negative) == x.negative)
        return classes & sign & implies(ieee.is_finite(x), self.real(parts.real) == x.value)

    def assume_of_operand(self, number):
        """Any parts that stand for it."""
        name = f"operand{len(self._premises)}"
        parts = Parts(*(var(f"{name}.{field}", 1) for field in Parts._fields[:3]), var(name, number.width))
        self.specials._parts[number] = parts
        self._premises.append(self.stands_for(parts, number))

    def assume_of_stored(self, bits):
        """The solver's unknowns about a word get the values that its bits give them."""
        self.ieee.floats.add(bits)
        tests = [f.is_nan(bits), f.is_inf(bits), sign_bit(bits), eq(bits, FORMATS[bits.width].nan)]
        self._premises += [self.truth(test) == self.ieee.truth(test) for test in tests]
        x = self.ieee.float(bits)
        self._premises.append(implies(self.ieee.is_finite(x), self.real(bits) == x.value))

    def assume_of_integer(self, word):
        for signed, read in ((False, self.ieee.number), (True, self.ieee.signed)):
            self.printer._integers[word, signed] = read(word).text

    def spelt(self, bits):
        """The float with these bits. Those of a real number that is not zero are that float's."""
        if bits.op == "ite":
            arms = zip(*map(self.spelt, bits.args[1:]), strict=True)
            return Float(*(choose(self.truth(bits.args[0]), *pair) for pair in arms))
        if bits.op == "concat":
            return Float(self.truth(bits.args[0]), self.ieee._magnitude(bits.args[1]))
        if bits.value is not None:
            return self.ieee.float(bits)
        real, any_sign = self.real(bits), self.ieee.script.declare("Bool")
        return Float(choose(real == 0, any_sign, real < 0), abs(real))

    def _rounding(self, term):
        """The solver's unknown for a rounded result is that result, as the lemmas over the reals read it."""
        exact, formats = self.real(node(term.op, term.width, term.args, REAL)), self.ieee.formats
        size = formats.round(term.width, term.param, exact < 0, abs(exact))
        return self.real(term) == choose(exact < 0, -size, size)

    def proves(self, conclusion):
        script = self.ieee.script
        self._premises += map(self._rounding, filter(f.is_rounded, list(self.printer.reals)))
        is_ordinary = ~self.truth(self.specials.unusual)
        for term in self.printer.reals:
            if (term.op, term.param) == ("fsqrt", REAL):  # the solver's unknown for it
                real = self.real(term.args[0])
                self._premises.append(self.real(term) == self.ieee.root(script.name("Real", abs(real))))
            if term.op == "fround":  # tells Z3 which cases to try
                real = self.real(term.args[0])
                self.ieee._floors += [abs(floor(x)) for x in (real, -real, real + Fraction(1, 2))]
        self.ieee.finish()
        for form in self.ieee.formats.used.values():
            script.assume(*(axioms.nearest_overflows(form, x) for _, x in form.rounded.values()))
        script.assume(*self._premises, is_ordinary)
        return script.proves(conclusion) and not script.rules_out(True)
