"""Does one function refine another? This chooses how to treat their loops, and what to try in which order."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import islice

from ..ir.program import CONSTANT, Function
from ..solve.budget import DEFAULT_TIMEOUT, Budget
from .counterexamples import Found, Search
from .graph import Graph, Scalar, cone
from .induction import in_step
from .obstacles import described
from .results import Conclusion, OutOfReachError
from .simulation import Simulation, is_loose
from .sweep import Sweep
from .unfolding import Unfolded
from .unrolling import FEW_ITERATIONS, POSSIBLE_ITERATIONS, Unroller

_FEW_ROWS, _SOME_ROWS, _MANY_ROWS = 64, 256, 2048
_SMALL = 5000  # in scalars
_FEW_SUSPECTS = 4
_REPLAY_WORK = 30_000  # in scalars
_EXPLAINING_SECONDS = 0.5
_MANY_ITERATIONS = 32  # for a second try on small loops

Sides = tuple[Unfolded, Unfolded]
PROVED = Conclusion("proved")
_OUT_OF_TIME = Conclusion("unknown", reason="the time ran out")


def _unmodelled_in(function: Function) -> set[Hashable]:
    return {(x.kind, x.key) for x in function.behaviours.values()}


class _Comparison:
    def __init__(self, before: Function, after: Function, budget: Budget) -> None:
        self._functions, self._budget = (before, after), budget
        self._graph = Graph(before.controls.mode)
        self._old, self._new = Unroller(self._graph, before, budget), Unroller(self._graph, after, budget)

    def conclusion(self) -> Conclusion:
        old, new = self._old, self._new
        cut = old.with_loops_cut(), new.with_loops_cut()
        if not cut[0].cut and not cut[1].cut:
            return self._decided(cut)
        if len(cut[0].cut) != len(cut[1].cut):
            unrolled = self._by_unrolling()
            return unrolled if unrolled.verdict != "unknown" else self._partly_unrolled() or unrolled
        # Unrolling is costly, and does not tell what a new intrinsic means.
        is_lowered = not _unmodelled_in(self._functions[1]) <= _unmodelled_in(self._functions[0])
        may_unroll = not is_lowered or self._can_afford(_MANY_ITERATIONS)
        return self._by_induction(cut, may_unroll)

    def _can_afford(self, iterations: int) -> bool:
        return self._old.can_afford(iterations) and self._new.can_afford(iterations)

    def _by_unrolling(self) -> Conclusion:
        if self._budget.spent:
            return _OUT_OF_TIME
        iterations = POSSIBLE_ITERATIONS if self._can_afford(POSSIBLE_ITERATIONS) else FEW_ITERATIONS
        sides = self._old.unrolled(iterations), self._new.unrolled(iterations)
        conclusion = self._decided(sides)
        is_worth_more = any(side.unfinished for side in sides) and self._can_afford(2 * _MANY_ITERATIONS)
        if conclusion.verdict == "unknown" and is_worth_more and not self._budget.spent:
            return self._decided((self._old.unrolled(_MANY_ITERATIONS), self._new.unrolled(_MANY_ITERATIONS)))
        return conclusion

    def _partly_unrolled(self) -> Conclusion | None:
        """For a pass that unrolls or removes some loops, and leaves others whose count is not known."""
        if self._budget.spent:
            return None
        before, after = self._old.with_short_loops_unrolled(), self._new.with_short_loops_unrolled()
        if len(before.cut) > len(after.cut):  # a loop that does nothing may be taken to end
            before = self._old.with_short_loops_unrolled(
                frozenset(x.loop for x in before.cut if x.loop.is_dead)
            )
        return self._by_induction((before, after), may_unroll=False)

    def _by_induction(self, cut: Sides, may_unroll: bool) -> Conclusion:
        if len(cut[0].cut) != len(cut[1].cut):
            return Conclusion(
                "unknown", reason="the loops differ in structure, and their counts are not known"
            )
        sides = in_step(self._graph, *cut)
        before, after = (side.root for side in sides)
        if before is after:
            return PROVED
        sweep = Sweep(self._graph, self._simulation(cone([before, after]), _FEW_ROWS), before, self._budget)
        if sweep.merge(after) is before:
            return PROVED
        if may_unroll and (unrolled := self._by_unrolling()).verdict != "unknown":
            return unrolled
        if sweep.proves(after):
            return PROVED
        stopped = described(sweep, sides)
        if not cut[0].cut:
            return stopped
        return replace(stopped, reason=f"with loops compared one iteration at a time, {stopped.reason}")

    def _simulation(self, scalars: list[Scalar], rows: int) -> Simulation:
        return Simulation(self._graph.mode, rows, [x for x in scalars if x.op == CONSTANT])

    def _decided(self, sides: Sides) -> Conclusion:
        """For graphs in which no loop is cut, so that a difference can be replayed."""
        before, after = (side.root for side in sides)
        if before is after:
            return PROVED
        search = Search(self._graph, self._functions, sides, self._budget)
        simulation = self._simulation(
            search.scalars, _SOME_ROWS if len(search.scalars) < _SMALL else _FEW_ROWS
        )
        # Under fast math nearly every sample differs, and to replay one in vain takes as long as a proof.
        merges_first = len(search.scalars) >= _SMALL and any(map(is_loose, search.scalars))
        found = None if merges_first else search.among(search.sampled(simulation), 1)
        can_prove = not any(side.unfinished for side in sides)
        sweep, merged = (
            Sweep(self._graph, simulation, before, self._budget.at_most(self._budget.left * 0.7)),
            after,
        )
        if can_prove and not found:
            for number, suspect in enumerate(sweep.merging(after)):
                if number < _FEW_SUSPECTS and (found := search.among([suspect], 1)):
                    break
            merged = sweep.image.get(after, after)
        if merges_first and not found and merged is not before:
            found = search.among(search.sampled(simulation), 1)
        if not found and can_prove and sweep.proves(after):
            return PROVED
        found = found or self._searched(search, sweep, merged)
        if not found:
            return described(sweep, sides)
        sweep = Sweep(self._graph, simulation, before, Budget(_EXPLAINING_SECONDS))
        sweep.merge(after)
        return Conclusion("refuted", search.explained(found, sweep))

    def _searched(self, search: Search, sweep: Sweep, merged: Scalar) -> Found | None:
        """All that is left to try for a counterexample, the cheapest first."""
        if search.is_lowered:  # nearly every difference would then rest on what a new intrinsic means
            return None
        if self._budget.spent:
            return None
        size = len(search.scalars)
        tries = max(2, min(24, _REPLAY_WORK // size))
        simulation = self._simulation(search.scalars, _MANY_ROWS if size < _SMALL else _SOME_ROWS)
        samples, suspects = list(islice(search.sampled(simulation), tries)), sweep.suspects[::-1]
        return (
            search.among(suspects, tries)
            or search.among(samples, tries)
            or search.among(search.solved(merged), 1)
            or search.among(samples, tries, may_be_undefined=True)
            or search.among(suspects, tries, may_be_undefined=True)
        )


def refines(before: Function, after: Function, seconds: float = DEFAULT_TIMEOUT) -> Conclusion:
    """Whether all that `after` can do, `before` can too. They must have the same float controls."""
    try:
        return _Comparison(before, after, Budget(seconds)).conclusion()
    except OutOfReachError as error:
        return Conclusion("unknown", reason=str(error))
