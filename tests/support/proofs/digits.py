"""The IEEE reading, with the axioms that count digits. They show that rounding twice is harmless."""

from verirules.terms.formats import NEAREST

from . import axioms
from .floats import FloatReading
from .formulas import choose


class DigitReading(FloatReading):
    def __init__(self, claim):
        super().__init__(claim, sized=True)

    def digits(self, count, x):
        return self.script.apply(f"digits{count}", "Real Bool", x)

    def finish(self):
        for term in self.terms:
            if term.op == "fmul":
                self.script.assume(*self._about_a_product(term))
            if term.op in ("fadd", "fdiv", "fsqrt") and term.param == NEAREST:
                for wide in [width for width in self.formats.used if width > term.width]:
                    self.script.assume(*self._about_rounding_twice(term, wide))
        for form in self.formats.used.values():
            points = self.formats.points.values()
            self.script.assume(*[axioms.significant_digits(form, self.digits, x) for x in points])
        super().finish()

    def _about_a_product(self, term):
        count = self.formats[term.width].precision
        a, b = (self.float(arg).size for arg in term.args)
        product = self.formats.point(a * b)
        yield axioms.digits_of_a_product(self.digits, count, a, count, b)
        for form in self.formats.used.values():
            if 2 * count <= form.precision:
                yield axioms.more_digits(self.digits, 2 * count, form.precision, product)

    def _about_rounding_twice(self, term, wide):
        """It goes wrong only if the first rounding ends on a midpoint, and no result is that near to one."""
        form, (negative, exact) = self.formats[term.width], self.exact[term]
        count, once = form.precision, self.formats.round(wide, NEAREST, negative, exact)
        low, high = choose(exact < once, exact, once), choose(exact < once, once, exact)
        midpoint = self.formats.point(form.midpoint(low, high))
        yield axioms.nearest_changes_at_midpoints(form, self.digits, low, high)
        yield axioms.more_digits(self.digits, count + 1, self.formats[wide].precision, midpoint)
        yield axioms.nearest_is_close(self.formats[wide], exact)
        a, b = self.float(term.args[0]), self.float(term.args[-1])
        if term.op == "fadd":
            opposite = count + 1, choose(negative, midpoint, -midpoint)
            sums = [
                [(count, a.value), (count, b.value), opposite],
                *([(count, x.value), opposite] for x in (a, b)),
            ]
        else:
            other, length = (b.size, count) if term.op == "fdiv" else (midpoint, count + 1)
            yield axioms.digits_of_a_product(self.digits, count + 1, midpoint, length, other)
            sums = [[(count, a.size), (count + 1 + length, -(midpoint * other))]]
        for parts in sums:
            yield axioms.short_numbers_cancel_or_leave_a_digit(self.digits, parts)
