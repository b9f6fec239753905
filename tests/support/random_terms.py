"""Seeded random terms, shaped so that the simplifier's rewrites come up often."""

import random

from verirules.terms import floats as f
from verirules.terms import graph as g

INTEGER_WIDTHS = (1, 8, 16, 32, 64)
FLOAT_WIDTHS = (16, 32, 64)


class Terms:
    """The same seed makes the same choices, whether or not the simplifier is on."""

    def __init__(self, seed, floats=True, widths=INTEGER_WIDTHS):
        self.random, self.floats, self.widths = random.Random(seed), floats, widths
        self.made = []

    def _reuse(self, kind, make):
        earlier = [term for other, term in self.made if other == kind]
        if earlier and self.random.random() < 0.2:
            return self.random.choice(earlier)
        self.made.append((kind, term := make()))
        return term

    def integer(self, width, depth):
        return self._reuse(("int", width), lambda: self._integer(width, depth))

    def number(self, width, depth):
        return self._reuse(("float", width), lambda: self._number(width, depth))

    def _integer(self, width, depth):
        pick = self.random.choice
        if depth <= 0 or self.random.random() < 0.12:
            value = pick(
                [0, 1, -1, 2, 3, 7, 8, 255, width - 1, 1 << (width - 1), self.random.getrandbits(width)]
            )
            return (
                g.const(value, width) if self.random.random() < 0.4 else g.var(f"{pick('ab')}{width}", width)
            )

        def part(width=width):
            return self.integer(width, depth - 1)

        other, size = pick(self.widths), pick(FLOAT_WIDTHS)
        makers = [
            lambda: pick([g.not_, g.neg])(part()),
            lambda: pick([g.and_, g.or_, g.xor])(part(), part()),
            lambda: pick([g.add, g.add, g.mul, g.mul, g.udiv, g.urem])(part(), part()),
            lambda: pick([g.shl, g.lshr, g.ashr])(
                part(), g.and_(self.integer(width, 0), g.const(2 * width - 1, width))
            ),
            lambda: g.ite(part(1), part(), part()),
            lambda: g.resize(part(other), width, pick([False, True])),
        ]
        if other > width:
            makers.append(lambda: g.extract(part(other), self.random.randint(0, other - width), width))
        if width > 1:
            low = pick([1, width // 2, width - 1])
            makers.append(lambda: g.concat(part(width - low), part(low)))
        else:
            makers += [lambda: pick([g.eq, g.ult, g.slt])(part(other), part(other))] * 4
        if self.floats and width == 1:
            makers += [
                lambda: pick([f.flt, f.feq])(self.number(size, depth - 1), self.number(size, depth - 1)),
                lambda: pick([f.is_nan, f.is_inf, f.is_denormal])(self.number(size, depth - 1)),
            ] * 3
        if self.floats and width in (8, 32, 64):
            makers.append(lambda: self._truncated(self.number(size, depth - 1), width, pick([False, True])))
        return pick(makers)()

    @staticmethod
    def _truncated(number, width, signed):
        return g.ite(f.fits_integer(number, width, signed), f.to_integer(number, width, signed), 0)

    def _number(self, width, depth):
        pick = self.random.choice
        if depth <= 0 or self.random.random() < 0.12:
            value = pick([0.0, -0.0, 1.0, -1.0, 2.0, 0.5, -3.0, float("inf"), float("nan")])
            return (
                f.number(value, width)
                if self.random.random() < 0.35
                else g.var(f"{pick('xy')}{width}", width)
            )

        def part(width=width):
            return self.number(width, depth - 1)

        rounding, direction = pick(["RNE", "RTZ"]), pick(["RNE", "RTZ", "RTP", "RTN"])
        return pick(
            [
                lambda: pick([f.fneg, f.fneg, f.fabs, f.flush, f.canonical])(part()),
                lambda: pick([f.fneg, f.fabs, f.flush])(part()),
                lambda: pick([f.fmin, f.fmax])(part(), part()),
                lambda: pick([f.fadd, f.fadd, f.fmul, f.fmul, f.fdiv])(part(), part(), rounding),
                lambda: f.ffma(part(), part(), part(), rounding),
                lambda: f.fsqrt(part(), rounding),
                lambda: f.fround(part(), direction),
                lambda: f.fconvert(part(pick(FLOAT_WIDTHS)), width, direction),
                lambda: f.fconvert(part(pick(FLOAT_WIDTHS)), width, rounding),
                lambda: f.from_integer(
                    self.integer(pick(self.widths), depth - 1), width, pick([False, True]), rounding
                ),
                lambda: g.ite(self.integer(1, depth - 1), part(), part()),
            ]
        )()

    def any(self, depth):
        if self.floats and self.random.random() < 0.5:
            return self.number(self.random.choice(FLOAT_WIDTHS), depth)
        return self.integer(self.random.choice(self.widths), depth)
