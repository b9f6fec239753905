"""Seeded goals that are small enough to be tried on every input."""

from verirules.solve import sampling
from verirules.solve.budget import Budget
from verirules.terms import floats as f
from verirules.terms import graph as g
from verirules.terms.formats import DOWN, NEAREST, TOWARD_ZERO, UP


def holds(goal):
    return sampling.exhaust(goal, Budget(60)).proved


def about_a_half(dice, wholes):
    def number(depth):
        if depth == 0:
            constant = dice.choice([0.0, -0.0, 0.5, 1, -1, 2.5, 127, 2**-14, float("inf"), float("nan")])
            return dice.choice([f.number(constant, 16), g.var("x", 16), g.var("x", 16)])
        a, b = number(depth - 1), number(depth - 1)
        made = [a, f.fneg(a), f.fabs(a), f.flush(a), f.fmin(a, b), f.fmax(a, b), g.ite(truth(0), a, b)]
        if wholes:
            made += [f.fround(a, direction) for direction in (NEAREST, TOWARD_ZERO, UP, DOWN)]
            whole = f.from_integer(f.to_integer(a, 32, True), 16, True, dice.choice([NEAREST, TOWARD_ZERO]))
            made += [g.ite(f.fits_integer(a, 32, True), whole, b), f.fconvert(f.fconvert(a, 32, UP), 16, UP)]
        return dice.choice(made)

    def truth(depth):
        a, b = number(depth), number(depth)
        found = [f.flt(a, b), f.feq(a, b), g.eq(a, b), g.sign_bit(a), f.is_denormal(a), f.is_inf(a)]
        return dice.choice([*found, f.is_nan(a), f.fits_integer(a, 8, dice.random() < 0.5)])

    return g.any_of(truth(2) ^ dice.getrandbits(1) for _ in range(3))
