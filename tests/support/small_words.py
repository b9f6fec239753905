"""Seeded random integer terms over words so small that every input can be tried."""

import random

import numpy as np

from verirules.terms import graph as g
from verirules.terms.counting import popcount
from verirules.terms.evaluate import arrays_of
from verirules.terms.ordering import absolute


class SmallWords:
    """Terms reuse each other, so that quotients, carries and masks meet their own operands."""

    def __init__(self, seed, divides=True):
        self.random = random.Random(seed)
        self.width = width = self.random.choice([3, 4, 4, 6, 8])
        self.inputs = [g.var(name, width) for name in "abc"[: 12 // width]]
        rows = np.arange(1 << width * len(self.inputs), dtype=np.uint64)
        self.count = len(rows)
        self.columns = {x: rows >> index * width & (1 << width) - 1 for index, x in enumerate(self.inputs)}
        self.words = self.inputs * 2
        self.divides = divides
        for _ in range(self.random.randint(2, 9)):
            self.words.append(self._new_word())

    def values(self, term):
        return arrays_of([term], self.columns, self.count)[0]

    def word(self):
        return self.random.choice(self.random.choice([self.words, self.words[-3:]]))

    def _constant(self):
        value = self.random.choice([1, 2, 3, 5, 6, -1, -2, 1 << self.width - 1, self.random.getrandbits(8)])
        return g.const(value, self.width)

    def _new_word(self):
        pick, width, x = self.random.choice, self.width, self.word()
        y = self._constant() if self.random.random() < 0.35 else self.word()
        signed, cut = pick([False, True]), self.random.randrange(1, width)
        factor = y if self.divides else self._constant()
        makers = [
            lambda: x + y,
            lambda: x - y,
            lambda: x * factor,
            lambda: pick([g.neg, g.not_, absolute])(x),
            lambda: pick([g.and_, g.or_, g.xor])(x, y),
            lambda: pick([g.shl, g.lshr, g.ashr])(x, pick([y, y & 3, x.like(cut), x.like(cut)])),
            lambda: g.extract(
                g.resize(x, 2 * width, signed) * g.resize(factor, 2 * width, signed), width, width
            ),
            lambda: g.extract(g.resize(x, width + 1, signed) + g.resize(y, width + 1, signed), 1, width),
            lambda: g.resize(g.extract(x, 0, cut), width, signed),
            lambda: g.concat(g.extract(x, 0, cut), g.extract(y, cut, width - cut)),
            lambda: g.ite(self.condition(), x, y),
            lambda: g.resize(self.condition(), width, signed),
            lambda: g.resize(popcount(x), width),
        ]
        if self.divides:
            makers += [lambda: g.udiv(x, y), lambda: g.urem(x, y)] * 2
        return pick(makers)()

    def condition(self):
        pick, x, wide = self.random.choice, self.word(), 2 * self.width
        y, signed = pick([self.word(), self.word(), self._constant()]), pick([False, True])
        operation = pick([g.add, g.mul]) if self.divides else g.add
        makers = [
            *[lambda: pick([g.eq, g.ult, g.slt])(x, y)] * 4,
            lambda: g.sign_bit(x),
            lambda: pick([g.and_, g.or_, g.xor])(g.ult(y, x), self.condition()),
            lambda: g.eq(  # no wrapping
                g.resize(operation(x, y), wide, signed),
                operation(g.resize(x, wide, signed), g.resize(y, wide, signed)),
            ),
        ]
        return pick(makers)()

    def tight_goals(self):
        """Under some conditions, a word is at most its greatest value, and it is less than that."""
        row = self.random.randrange(self.count)
        conditions = [self.condition() for _ in range(self.random.randint(0, 3))]
        given = g.all_of(x if self.values(x)[row] else ~x for x in conditions)
        word = self.random.choice([self.words[-1], ~self.words[-1], self.words[-1] - self.word()])
        greatest = word.like(int(self.values(word)[self.values(given) == 1].max()))
        return g.implies(given, ~g.ult(greatest, word)), g.implies(given, g.ult(word, greatest))
