"""Values for the `#` variables of a rule, each with inputs on which to test a replacement's constants."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...rules.pattern import Constant
from ...semantics.instances import Instance
from ...solve.outcome import Model
from ...synthesis.arrays import Columns, evaluated
from ...synthesis.bank import fingerprints
from ...synthesis.holes import OpenClaim
from ...synthesis.samples import InputSampler, steered, tame
from ...terms.float_values import Bits
from ...terms.graph import Term, var
from ...terms.integers import mask

CASES, _INPUTS, _AIMS = 128, 36, 4
Shares = NDArray[np.float64]


def _mutants(origin: int, width: int, noise: Bits, random: np.random.Generator) -> Bits:
    """Values that share something with the origin, since a condition that it meets may be a rare one."""
    value, ones = np.full(CASES, origin, np.uint64), np.uint64(mask(width))
    small, shift = (random.integers(0, top, CASES, np.uint64) for top in (5, width))
    low = np.uint64(mask(width // 2))
    ways = [
        value + small - np.uint64(2),
        value << small,
        value >> small,
        (value << shift) | (value >> (np.uint64(width) - shift)),
        ~((~value & ones) >> small),
        (value & low) | (noise & ~low),
        (value & ~low) | (noise & low),
        shift,
        shift >> np.uint64(1),
    ]
    mutants: Bits = np.choose(random.integers(0, len(ways), CASES), ways) & ones
    return mutants


class CaseTable:
    """A case is a value for each `#` variable. The concrete rule's is first, and then counterexamples."""

    def __init__(
        self,
        instance: Instance,
        holes: Sequence[Constant],
        origin: Mapping[str, int],
        counterexamples: Sequence[Model],
    ) -> None:
        self._claim = claim = OpenClaim(instance, holes)
        sampler, names = InputSampler(instance), sorted(instance.guarantees.constants)
        widths = {x.param.partition(".")[0]: x.width for x in claim.inputs}
        first = {name: var(f"{name}.0", widths[name]) for name in names if name in widths}
        drawn = self._drawn(sampler, list(first.values()), origin, claim.is_defined)
        known: list[Model] = [{f"{name}.0": bits for name, bits in origin.items()}, *counterexamples]
        for case, model in enumerate(known):
            for term, column in drawn.items():
                column[case] = model.get(term.param, column[case])
        self.constants: dict[str, Bits] = {name: drawn[term] for name, term in first.items()}

        lanes = {x: x.param.partition(".")[0] for x in claim.inputs}
        given = {x: np.repeat(self.constants[name], _INPUTS) for x, name in lanes.items() if name in first}
        count, varying = CASES * _INPUTS, [x for x in claim.inputs if x not in given]
        rows = steered(sampler.draw(varying, count, series=2, given=given), claim.is_defined, count, given)
        self._inputs: Columns = {x: rows[x].reshape(CASES, _INPUTS).copy() for x in varying}
        self._inputs |= {x: self.constants[lanes[x]][:, None] for x in given}
        for term in varying:
            for case, model in enumerate(counterexamples, start=1):
                self._inputs[term][case, 0] = model.get(term.param, 0)
        self._varying = varying
        # Next to a constant, rounding would decide a rule that may regroup.
        self._steps = np.array([0, 0, 0] if instance.guarantees.inexact else [0, 1, -1]).astype(np.uint64)
        self.aim([])

    def _aimed(self, inputs: Columns, holes: Sequence[Bits]) -> Columns:
        """A constant that an input is compared with is tested only by inputs at it and next to it."""
        aimed = dict(inputs)
        pairs = [
            (x, bits)
            for hole, bits in zip(self._claim.holes, holes, strict=False)
            for x in self._varying
            if x.width == hole.width > 1
        ]
        for number, (term, bits) in enumerate(pairs[:_AIMS], start=1):
            aimed[term] = aimed[term].copy()
            aimed[term][:, -3 * number :][:, :3] = (bits[:, None] + self._steps) & np.uint64(mask(term.width))
        return aimed

    def aim(self, holes: Sequence[Bits]) -> None:
        """Finds the search's results, on the inputs that these values of the holes would be tested with."""
        self._tested = self._aimed(self._inputs, holes)
        roots = [self._claim.is_defined, self._claim.result]
        defined, self._results = evaluated(roots, self._tested, (CASES, _INPUTS))
        self._defined = defined == 1
        self.counts = self._defined.any(axis=1)  # the cases in which the search has a value at all

    @staticmethod
    def _drawn(
        sampler: InputSampler, terms: list[Term], origin: Mapping[str, int], required: Term
    ) -> Columns:
        drawn, random = sampler.draw(terms, CASES), np.random.default_rng(CASES)
        alone = np.where(np.arange(CASES) % 4 == 3, random.integers(0, max(len(terms), 1), CASES), -1)
        for place, term in enumerate(terms):
            noise = random.integers(0, 1 << 64, CASES, np.uint64)
            bits = origin.get(term.param.partition(".")[0])
            if sampler.is_float(term):
                other = tame(term.width, noise >> np.uint64(34))
            else:
                other = _mutants(bits or 0, term.width, noise, random)
            values = np.where(random.random(CASES) < 0.5, drawn[term], other)
            stays = np.where(alone < 0, random.random(CASES) < 0.15, alone != place)
            drawn[term] = values if bits is None else np.where(stays, np.uint64(bits), values)
        return steered(drawn, required, CASES)

    def right(self, holes: Sequence[Bits], cases: int = CASES) -> Shares:
        """By case and guess: the share of inputs that come out right. Each hole has a row for each case."""
        values = np.stack(
            np.broadcast_arrays(np.arange(cases, dtype=np.uint64)[:, None], *(x[:cases] for x in holes))
        )
        flat = values.reshape(len(values), -1)
        _, first, back = np.unique(fingerprints(flat), return_index=True, return_inverse=True)
        case, *guesses = flat[:, first]
        columns = self._aimed({x: rows[case.astype(np.intp)] for x, rows in self._inputs.items()}, guesses)
        columns |= {hole: bits[:, None] for hole, bits in zip(self._claim.holes, guesses, strict=True)}
        (holds,) = evaluated([self._claim.goal], columns, (len(first), _INPUTS))
        shares: Shares = holds.mean(axis=1)[back].reshape(values.shape[1:])
        return shares

    def usual_results(self) -> Bits:
        """For each case, the search's value on an input for which it has one."""
        results: Bits = self._results[np.arange(CASES), self._defined.argmax(axis=1)]
        return results

    def input(self, name: str) -> Bits:
        return next(rows for term, rows in self._tested.items() if term.param.startswith(f"{name}."))

    def right_as_result(self, values: Bits) -> NDArray[np.bool_]:
        """The cases in which these values, by case and input, are the search's."""
        right: NDArray[np.bool_] = ((values == self._results) | ~self._defined).all(axis=1)
        return right

    def plainest(self, cases: NDArray[np.bool_], count: int) -> list[dict[str, int]]:
        """Those least likely to be lucky: results vary, and constants are small but not 0 or 1."""

        def luck(case: int) -> tuple[bool, int, int]:
            values = [int(column[case]) for column in self.constants.values()]
            is_flat = len(set(self._results[case, self._defined[case]].tolist())) == 1
            return is_flat, len(values) - len({*values} - {0, 1}), sum(map(int.bit_length, values))

        chosen = sorted(np.flatnonzero(cases & self.counts).tolist(), key=luck)[:count]
        return [{name: int(values[case]) for name, values in self.constants.items()} for case in chosen]
