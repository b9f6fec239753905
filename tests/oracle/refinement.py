"""Whether every behaviour of the program after a rewrite is a behaviour of the program before it.

A sample is a suspect while no run of the first program explains what the second gave. Each stage tries harder
on fewer suspects, and the one that is left is the witness.
"""

from typing import NamedTuple

import gmpy2
import numpy as np

from .bits import PRECISION, as_floats, is_nan, magnitude, ones
from .interpreter import Run
from .program import (
    FLOAT_SIZES,
    FORMULA,
    ROUNDING,
    Literal,
    can_keep,
    instructions_in,
    listing,
    uses_of,
    values_in,
)
from .reals import Reals, close, number
from .samples import draw

SAMPLES = 400
# (suspects, runs of each) with random picks; and (suspects, runs of each, bits) over the reals.
PICKING_STAGES = ((SAMPLES, 4), (96, 16))
LAST_PICKING_STAGE = (2, 2048)
REAL_STAGES = ((48, 1, 256), (16, 12, 256), (3, 160, 256), (2, 48, 8192))


class Difference(NamedTuple):
    before: object
    after: object
    mode: object
    reason: str
    inherited: bool = False  # it shows only with the flags that new instructions inherit
    is_claimed: bool = True  # the prover's verdicts rule it out

    def __str__(self):
        mode = f"flushing {sorted(self.mode.flush)}, rounding toward zero {sorted(self.mode.toward_zero)}"
        lines = [self.reason, mode, "before:", *listing(self.before), "after:", *listing(self.after)]
        return "\n".join(f"    {line}" for line in lines)


def _agrees(old, bits):
    same = old.poison | (old.bits == bits)
    return same | (old.any_nan & is_nan(bits, old.size)) if old.size in FLOAT_SIZES else same


def _shown(bits, size):
    floats = [f" ({float(as_floats(x, size))!r})" if size in FLOAT_SIZES else "" for x in bits]
    return ", ".join(f"{int(x):#x}{text}" for x, text in zip(bits, floats, strict=True))


class Comparison:
    def __init__(self, before, after, guards, mode, random, inherit=False):
        self.before, self.after, self.mode, self.random = before, after, mode, random
        self.inherit = inherit
        self.inputs, self.count = draw([before, after], guards, mode, SAMPLES, random)
        self.first = Run(self.inputs, self.count, mode, inherit=inherit)
        self.old = self.first.result_of(before)
        self.new = Run(self.inputs, self.count, mode, random, after=True, inherit=inherit).result_of(after)

    def difference(self):
        agreeing = [_agrees(old, new.bits) for old, new in zip(self.old, self.new, strict=True)]
        # A suspect is a sample and a lane of the result.
        suspects = np.argwhere(~np.array(agreeing).T & ~self.first.ill_formed[:, None])
        for limit, runs in PICKING_STAGES:
            suspects = self.despite_picks(self.most_telling(suspects, limit), runs)
        loose = self.is_loose(suspects)
        doubtful = suspects[loose]
        for limit, runs, precision in REAL_STAGES:
            with gmpy2.context(precision=precision):
                doubtful = self.despite_rounding(self.most_telling(doubtful, limit), runs)
        limit, runs = LAST_PICKING_STAGE
        suspects = self.despite_picks(np.concatenate([suspects[~loose][:limit], doubtful]), runs)
        return self.witness(*suspects[0]) if len(suspects) else None

    def is_loose(self, suspects):
        return np.array([lane.loose for lane in self.old])[suspects[:, 1], suspects[:, 0]]

    def most_telling(self, suspects, limit):
        """Some whose results lie far apart, and some of any kind."""
        if len(suspects) <= limit:
            return suspects
        old, new = (
            np.array([x.bits for x in side])[suspects[:, 1], suspects[:, 0]] for side in (self.old, self.new)
        )
        near = (old ^ new) >> (self.before.size * 3 // 4) == 0
        order = self.random.permutation(len(suspects))
        far_first = order[np.argsort(near[order], kind="stable")]
        return suspects[list(dict.fromkeys([*far_first[: limit // 2], *order]))[:limit]]

    def repeated(self, suspects, runs):
        samples, lanes = np.repeat(suspects, runs, axis=0).T
        return {value: bits[:, samples] for value, bits in self.inputs.items()}, samples, lanes

    def despite_picks(self, suspects, runs):
        if not (len(suspects) and self.first.has_picks):
            return suspects
        inputs, samples, lanes = self.repeated(suspects, runs)
        again = Run(inputs, len(samples), self.mode, self.random).result_of(self.before)
        agreeing = [_agrees(old, new.bits[samples]) for old, new in zip(again, self.new, strict=True)]
        explained = np.array(agreeing)[lanes, np.arange(len(samples))]
        return suspects[~explained.reshape(-1, runs).any(1)]

    def despite_rounding(self, suspects, runs):
        """Keeps those on which the programs differ whichever of their loose roundings they lose."""
        if not len(suspects):
            return suspects
        waived = set().union(*(instruction.waives for instruction in instructions_in(self.before)))
        formed = [record for _ in suspects for record in [{}] * runs]
        olds = self.outcomes(self.before, suspects, runs, [1, 1, 1, 0.5], formed=formed)
        only = None if FORMULA in waived else formed
        news = self.outcomes(self.after, suspects, runs, [1, 0, 0.5, 0.8, 0.2], only=only)
        left = [not _meet(old, new, self.before.size) for old, new in zip(olds, news, strict=True)]
        if FORMULA in waived and runs > 1 and any(left) and (nudged := self.rounded_constants()):
            shares = [1] if self.is_wholly_loose() else [1, 0, 0.5]
            news = self.outcomes(self.after, suspects, runs, shares, nudged=nudged)
            left = [
                suspect and not _lies_among(old, new, self.before.size)
                for suspect, old, new in zip(left, olds, news, strict=True)
            ]
        return suspects[left]

    def outcomes(self, program, suspects, runs, shares, formed=None, **options):
        """For each suspect, the set of results. ANYTHING and ANY_NAN stand for many."""
        inputs, samples, lanes = self.repeated(suspects, runs)
        reals = Reals(np.tile(np.resize(shares, runs), len(suspects)), formed, self.random, **options)
        after = program is self.after
        random = None if after or runs == 1 else self.random
        result = Run(inputs, len(samples), self.mode, random, after=after, reals=reals).result_of(program)
        found = [set() for _ in suspects]
        for index, lane in enumerate(result[x] for x in lanes):
            if lane.poison[index] or reals.out_of_reach[index]:
                outcome = ANYTHING
            elif lane.any_nan[index] and not after:
                outcome = ANY_NAN
            elif lane.unrounded is not None and lane.unrounded[index] is not None:
                outcome = ("real", lane.unrounded[index])
            else:
                outcome = ("bits", int(lane.bits[index]))
            found[index // runs].add(outcome)
        return found

    def is_wholly_loose(self):
        return not any(
            ROUNDING in x.keeps for x in instructions_in(self.before) if x.opcode.name != "fcanonicalize"
        )

    def rounded_constants(self):
        """The new constants that may stand for a real number nearby.

        Beside a rounding that must stay, only those that use their low bits do: slack would hide its loss.
        """
        found = []
        for value in values_in(self.after):
            if isinstance(value, Literal) and value.new and value.size in FLOAT_SIZES:
                size = value.size
                is_float = any(can_keep(user.opcode) for user, _ in uses_of(value, self.after))
                ordinary = magnitude(value.bits, size) > 0 and not is_nan(value.bits + 2, size)
                is_long = value.bits & ones(PRECISION[size] // 2)
                if is_float and ordinary and (is_long or self.is_wholly_loose()):
                    found.append(value)
        return found

    def witness(self, sample, lane):
        lines = [
            f"{value.name} = {_shown(bits[:, sample], value.size)}" for value, bits in self.inputs.items()
        ]
        old, new = (_shown([side[lane].bits[sample]], self.before.size) for side in (self.old, self.new))
        reason = "\n    ".join([f"lane {lane} was {old} and is {new}", *lines])
        return Difference(self.before, self.after, self.mode, reason, self.inherit)


ANYTHING, ANY_NAN = ("anything", None), ("NaN", None)


def _numbers(outcomes, size):
    return [number(value, size) for _, value in outcomes if value is not None]


def _meet(old, new, size):
    if ANYTHING in old | new or old & new:
        return True
    if size not in FLOAT_SIZES:
        return False
    olds, news = _numbers(old, size), _numbers(new, size)
    if ANY_NAN in old and any(map(gmpy2.is_nan, news)):
        return True
    return any(a != 0 and close(a, b) for a in olds for b in news)


def _lies_among(old, new, size):
    if _meet(old, new, size):
        return True
    if size not in FLOAT_SIZES:
        return False
    news = list(filter(gmpy2.is_finite, _numbers(new, size)))
    return bool(news) and any(min(news) < value < max(news) for value in _numbers(old, size))
