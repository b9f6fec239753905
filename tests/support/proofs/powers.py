"""The IEEE reading, with the axioms about products with a power of two."""

from itertools import permutations

from verirules.terms.formats import FORMATS

from . import axioms
from .claims import is_exactly
from .floats import FloatReading, floor
from .formulas import call, choose, implies


def asks_for_a_power_of_two(term):
    """Whether it is a test that the fraction of a float is zero."""
    if term.op != "eq" or term.args[1].op != "const" or not is_exactly(term.args[1].param, 0):
        return False
    part = term.args[0]
    form = FORMATS.get(part.args[0].width) if part.op == "extract" and is_exactly(part.param, 0) else None
    return form is not None and is_exactly(part.width, form.fraction_bits)


class PowerReading(FloatReading):
    """Z3 is lost among these products, so they are unknown but for the laws in `_laws_of_products`."""

    def __init__(self, claim):
        super().__init__(claim, quick=True)
        self._powers = []

    def digits(self, count, x):
        return self.script.apply(f"digits{count}", "Real Bool", x)

    def _truth(self, term):
        if not asks_for_a_power_of_two(term):
            return super()._truth(term)
        k = self.float(term.args[0].args[0])
        has_no_fraction = self.script.declare("Bool")
        self.script.assume(implies(has_no_fraction & self.is_finite(k), self.digits(1, k.size)))
        self._powers.append(term.args[0].args[0])
        return has_no_fraction

    def finish(self):
        for term in self.terms:
            if term.op == "fmul" and term.args[1] in self._powers:
                self.script.assume(*self._about_scaling(term, *term.args))
        self.script.assume(*self._laws_of_products())
        self.script.assume(*self.formats.axioms(few=False))
        super().finish()

    def _laws_of_products(self):
        times, k = self.times, self.float(next(term for term in self._powers if term.op == "var")).size
        products = [term for term in self.terms if term.op == "fmul"]
        unknowns = dict.fromkeys(arg for term in products for arg in term.args if arg.op == "var")
        for x, y in permutations([self.float(term).size for term in unknowns if term not in self._powers], 2):
            yield times(times(x, k), y) == times(x, times(y, k))
            yield times(times(x, y), k) == times(x, times(y, k))
            yield implies((k > 0) & (y > 0), self.ratio(times(x, k), times(y, k)) == self.ratio(x, y))
        for x in (self.float(term.args[0]).size for term in self.terms if term.op == "fsqrt"):
            yield self.root(times(x, times(k, k))) == times(self.root(x), k)
        for term, other in (pair for product in products for pair in permutations(product.args)):
            if term.op == "fadd":
                (a, b), factor = map(self.float, term.args), self.float(other).size
                first, second = times(a.size, factor), times(b.size, factor)
                total = abs(choose(a.negative, -first, first) + choose(b.negative, -second, second))
                yield times(self.exact[term].size, factor) == total
                yield implies(factor > 0, (first < second) == (a.size < b.size))

    def ratio(self, a, b):
        return self.script.apply("ratio", "Real Real Real", a, b)

    quotient = ratio

    def root(self, a):
        result = self.script.apply("root", "Real Real", a)
        self.script.assume(result >= 0, (result == 0) == (a == 0))
        return result

    def _about_scaling(self, term, scaled, factor):
        form, x, k = self.formats[term.width], self.float(scaled).size, self.float(factor).size
        yield axioms.scaling_keeps_digits(form, self.digits, self.times, k, x)
        way = axioms.NEAREST if term.param == "RNE" else axioms.INWARD
        for inner in self.terms:
            if inner.op in ("fadd", "fmul", "fsqrt") and self._is_same(inner, scaled):
                a, b = self.float(inner.args[0]), self.float(inner.args[-1])
                yield axioms.scaling_keeps_rounding(
                    form, self.digits, self.times, way, k, self.exact[inner].size
                )
                if inner.op == "fadd":
                    yield axioms.small_sums_are_exact(form, a.value, b.value)
                elif inner.op == "fmul":
                    yield axioms.small_multiples_are_exact(
                        form, self.times, a.size, b.size, self._is_whole(inner.args[1])
                    )

    def _is_same(self, inner, scaled):
        """The operand is that operation, or a premise may say so."""
        return inner is scaled or any(term.op == "eq" and term.args == (scaled, inner) for term in self.terms)

    def _is_whole(self, term):
        size = self.float(term).size
        return size == call("to_real", floor(size))
