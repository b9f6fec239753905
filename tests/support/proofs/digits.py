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
            for wide in self.terms if term.op in ("fadd", "fdiv", "fsqrt") else ():
                if wide.op == term.op and wide.width > term.width and NEAREST in (term.param, wide.param):
                    self.script.assume(*self._about_rounding_twice(term, wide.width, wide.param))
        for form in self.formats.used.values():
            points = self.formats.points.values()
            self.script.assume(*[axioms.significant_digits(form, self.digits, x) for x in points])
        super().finish()

    def _about_a_product(self, term):
        a, b = (self.float(arg).size for arg in term.args)
        product = self.formats.point(a * b)
        count = min(form.precision for form in self.formats.used.values())
        yield axioms.digits_of_a_product(self.digits, count, a, count, b)
        for form in self.formats.used.values():
            if 2 * count <= form.precision:
                yield axioms.more_digits(self.digits, 2 * count, form.precision, product)

    def _about_rounding_twice(self, term, wide, first_mode):
        """It goes wrong only if the first rounding ends where the second changes. No result is that near."""
        form, (negative, exact) = self.formats[term.width], self.exact[term]
        count, once = form.precision, self.formats.round(wide, first_mode, negative, exact)
        low, high = choose(exact < once, exact, once), choose(exact < once, once, exact)
        if term.param == NEAREST:
            boundary = self.formats.point(form.midpoint(low, high))
            yield axioms.nearest_changes_at_midpoints(form, self.digits, low, high)
        else:
            boundary = self.formats.round(term.width, term.param, negative, once)
            yield axioms.more_digits(self.digits, count, count + 1, boundary)
        yield axioms.more_digits(self.digits, count + 1, self.formats[wide].precision, boundary)
        is_close = axioms.nearest_is_close if first_mode == NEAREST else axioms.inward_is_close
        yield is_close(self.formats[wide], exact)
        a, b = self.float(term.args[0]), self.float(term.args[-1])
        if term.op == "fadd":
            opposite = count + 1, choose(negative, boundary, -boundary)
            sums = [
                [(count, a.value), (count, b.value), opposite],
                *([(count, x.value), opposite] for x in (a, b)),
            ]
        else:
            other, length = (b.size, count) if term.op == "fdiv" else (boundary, count + 1)
            yield axioms.digits_of_a_product(self.digits, count + 1, boundary, length, other)
            sums = [[(count, a.size), (count + 1 + length, -(boundary * other))]]
        for parts in sums:
            yield axioms.short_numbers_cancel_or_leave_a_digit(self.digits, parts)
