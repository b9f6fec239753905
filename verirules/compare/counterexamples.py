"""Finding inputs on which two shaders differ."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..ir.flags import KEEPS_ZERO_SIGN
from ..ir.program import Function
from ..solve.bits.stages import decide
from ..solve.budget import Budget, ExhaustedError
from ..terms.float_values import Bits
from ..terms.formats import FORMATS
from ..terms.graph import any_of, eq
from .blame import first_difference, smallest_rule
from .claim import Claim
from .graph import SELECT, STATE, Graph, Scalar, by_index, cone
from .meanings import names_of
from .replay import Replay
from .results import Observed, ShaderCounterexample, Spot
from .simulation import Rows, Simulation, mixed
from .sweep import Inputs, Sweep
from .traces import Difference, Differences, values_under
from .unfolding import Unfolded
from .windows import WHOLE, window

_MOST_TO_SOLVE = 600  # scalars
_SHRINKING_WORK = 1500  # in scalars replayed


class Found(NamedTuple):
    run: Replay  # of one row
    difference: Difference


class Search:
    def __init__(
        self,
        graph: Graph,
        functions: tuple[Function, Function],
        sides: tuple[Unfolded, Unfolded],
        budget: Budget,
    ) -> None:
        self._graph, self._sides, self._budget = graph, sides, budget
        self._roots = sides[0].root, sides[1].root
        self._differences = Differences(graph, functions, self._roots)
        self.scalars = cone(self._roots)
        self._unmodelled = [x for x in self.scalars if x.call and x.size != STATE]
        old, new = ({x.call for x in cone([root])} for root in self._roots)
        self.is_lowered = not new <= old  # the later shader has operations that the earlier lacks

    def _digests(self, simulation: Simulation) -> dict[Scalar, tuple[Bits, Bits]]:
        """For each state: a hash of the effects so far, and how many of their operands are undefined."""
        zeros = np.zeros(simulation.count, np.uint64)
        digests: dict[Scalar, tuple[Bits, Bits]] = {}
        for state in (x for x in self.scalars if x.size == STATE):
            if state.op == SELECT:
                condition = simulation[state.operands[0]]
                yes, no = (digests[x] for x in state.operands[1:])
                digest, undefined = (np.where(condition.bits, *pair) for pair in zip(yes, no, strict=True))
                columns = [condition._replace(bits=zeros)]
            elif state.call:
                digest, undefined = digests[state.operands[0]]
                columns = [simulation[x] for x in state.operands[1:]]
                digest = mixed(digest, state.call.number)
                for column in columns:
                    digest = mixed(digest, column.bits)
            else:  # the start, or the end of a run that was cut short
                digest, columns = zeros, []
                undefined = zeros if state is self._graph.start else zeros + np.uint64(1 << 32)
            for column in columns:
                undefined = undefined if column.poison is None else undefined + column.poison
            digests[state] = digest, undefined
        return digests

    def sampled(self, simulation: Simulation) -> Iterator[Inputs]:
        """The samples on which the effects differ, the plainest first."""
        simulation.evaluate(self._roots)
        digests = self._digests(simulation)
        (old, old_undefined), (new, new_undefined) = (digests[root] for root in self._roots)
        is_worth: Rows = ((old != new) | (new_undefined > old_undefined)) & (
            old_undefined + new_undefined < 1 << 32
        )
        rows = sorted(
            np.flatnonzero(is_worth), key=lambda r: (old_undefined[r], old[r] == new[r], r % 4 != 1)
        )
        for row in rows:
            yield {x: int(simulation[x].bits[row]) for x in self._unmodelled}

    def solved(self, merged: Scalar) -> Iterator[Inputs]:
        """A solver's inputs for two runs that end in different states. `merged` stands for the later."""
        whole = window(self._roots[0], merged, lambda _: False, *WHOLE)
        if whole.cuts or len(whole.sides) > _MOST_TO_SOLVE or self._budget.spent:
            return
        claim = Claim(whole, self._graph.mode, False)
        stopped = [
            claim.variables[x] for side in self._sides for x in side.unfinished if x in claim.variables
        ]
        is_cut_short = any_of(eq(root, state) for root in claim.roots for state in stopped)
        budget = self._budget.at_most(self._budget.left / 4)
        if (outcome := decide(claim.goal | is_cut_short, budget)).refuted:
            yield claim.inputs(outcome.model)

    def among(self, candidates: Iterable[Inputs], most: int, may_be_undefined: bool = False) -> Found | None:
        """The first of the inputs that replays as a counterexample."""
        for inputs in islice(candidates, most):
            if found := self._replayed(inputs, may_be_undefined):
                return self._shrunk(found, may_be_undefined)
            if self._budget.spent:
                break
        return None

    def _inputs_in(self, replay: Replay) -> Inputs:
        return {x: int(replay[x].bits[0]) for x in self._unmodelled}

    def _replayed(self, inputs: Inputs, may_be_undefined: bool) -> Found | None:
        replay = Replay(self._graph.mode, inputs, self._budget)
        plain = replay.first_run()
        try:
            if len(inputs) != len(self._unmodelled):  # calls that they leave open must not get in first
                replay.evaluate([x for x in inputs if x.call and x.size != STATE])
            difference = self._differences.first(replay, plain if may_be_undefined else None)
        except ExhaustedError:
            return None
        return difference and Found(plain, difference)

    def _shrunk(self, found: Found, may_be_undefined: bool) -> Found:
        tries = _SHRINKING_WORK // (len(self.scalars) + 100)
        for scalar in self._inputs_of(found.difference)[:tries]:
            run = found.run
            if run[scalar].bits[0] > 1 and not scalar.is_float:
                zeros = {x: 0 for x in self._unmodelled if run.application(x) == run.application(scalar)}
                found = self._replayed(self._inputs_in(run) | zeros, may_be_undefined) or found
        return found

    def _inputs_of(self, difference: Difference) -> list[Scalar]:
        old, new = difference.causes
        return sorted((x for x in values_under(old + new) if x.call), key=by_index)

    def _spot(self, scalar: Scalar | None, is_after: bool) -> Spot | None:
        origin = scalar and self._sides[is_after].origins.get(scalar)
        return Spot(is_after, *origin) if origin else None

    def _observed(self, replay: Replay, scalar: Scalar, is_after: bool) -> Observed:
        bits, poison = replay[scalar]
        shown = None if poison is not None and poison[0] else int(bits[0])
        return Observed(
            self._spot(scalar, is_after), scalar.size, shown, scalar.is_float and scalar.size in FORMATS
        )

    def explained(self, found: Found, sweep: Sweep) -> ShaderCounterexample:
        plain, difference = found
        inputs = {plain.application(x): x for x in reversed(self._inputs_of(difference))}
        first = first_difference(plain, difference, sweep)

        def both(pair: tuple[Scalar, Scalar] | None) -> tuple[Observed, Observed] | None:
            return pair and (self._observed(plain, pair[0], False), self._observed(plain, pair[1], True))

        return ShaderCounterexample(
            [
                self._observed(plain, x, x not in self._sides[0].origins)
                for x in sorted(inputs.values(), key=by_index)
                if x.call and (x.call.behaviour.is_input or x.size != 64)
            ],
            _summary(plain, difference),
            (self._spot(difference.before, False), self._spot(difference.after, True)),
            both(difference.operands),
            both(first),
            first and smallest_rule(*first, sweep, self._graph.mode),
        )


def _summary(replay: Replay, difference: Difference) -> str:
    effect = difference.before or difference.after
    assert effect and effect.call
    name, operands = effect.call.behaviour.name, difference.operands
    if operands is None:
        return f"{name} no longer happens" if difference.before else f"{name} now happens"
    if replay.is_defined(operands[1]):
        return f"{name} gets another value"
    source = replay.source_of_poison(operands[1])
    promises = " and ".join(sorted(names_of(source.freedoms & ~KEEPS_ZERO_SIGN)))
    cause = f" from {source.op}" + (f", which has {promises}" if promises else "")
    return f"{name} gets an undefined value{cause if source.opcode else ''}"
