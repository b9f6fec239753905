"""Does one function refine another? This chooses how to treat their loops, and what to try in which order."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from ..ir.program import CONSTANT, Function
from ..solve.bits.stages import decide
from ..solve.budget import DEFAULT_TIMEOUT, Budget
from .claim import Claim
from .counterexamples import Found, Search
from .graph import Graph, Scalar, cone
from .induction import in_step
from .loops import Loop, nest
from .obstacles import described
from .results import Conclusion, OutOfReachError
from .simulation import Simulation
from .sweep import Sweep
from .unfolding import LoopPlan, Unfolded, Unfolding
from .windows import window

# A loop is unrolled this often if it surely goes round, and this often if that depends on the inputs.
SURE_ITERATIONS, POSSIBLE_ITERATIONS = 256, 8
MORE_ITERATIONS, _SMALL = 32, 1500  # in a second try, if the first made few scalars
MAX_UNROLLED = 50_000  # scalars, beyond those of the functions themselves
_FEW_ROWS, _MANY_ROWS = 64, 1024
_FEW_SUSPECTS = 4
_REPLAY_WORK = 30_000  # in scalars
_GLANCE_SECONDS, _EXPLAINING_SECONDS = 0.2, 1.0

Sides = tuple[Unfolded, Unfolded]
PROVED = Conclusion("proved")


class _TooLongError(Exception):
    def __init__(self, loop: Loop) -> None:
        self.loop = loop


class _Comparison:
    def __init__(self, before: Function, after: Function, budget: Budget) -> None:
        self._functions, self._budget = (before, after), budget
        self._nests = nest(before), nest(after)
        self._graph = Graph(before.controls.mode)
        self._size = sum(x.lanes + 1 for function in self._functions for x in function.instructions())

    def _unfolded(self, side: int, plan: LoopPlan) -> Unfolded:
        return Unfolding(self._graph, self._functions[side], plan).of(self._nests[side][0])

    def conclusion(self) -> Conclusion:
        old, new = (loops for _, loops in self._nests)
        if not old and not new:
            return self._decided((self._unfolded(0, LoopPlan()), self._unfolded(1, LoopPlan())))
        inductive = None
        if len(old) == len(new):
            cut = self._unfolded(0, LoopPlan(cut=set(old))), self._unfolded(1, LoopPlan(cut=set(new)))
            inductive = self._by_induction(cut, self._budget.at_most(self._budget.left / 3))
            if inductive.verdict == "proved":
                return inductive
        unrolled = self._by_unrolling()
        if unrolled.verdict != "unknown" or self._budget.spent:
            return unrolled
        return self._partly_unrolled(inductive or unrolled)

    def _never_holds(self, guard: Scalar) -> bool:
        part = window(self._graph.false, guard, lambda _: False, 0, 300)
        return decide(Claim(part, self._graph.mode, False).goal, self._budget.at_most(_GLANCE_SECONDS)).proved

    def _limit(self, possible: int) -> Callable[[Loop, int, Scalar], bool]:
        graph = self._graph
        most = len(graph) + self._size + MAX_UNROLLED // 2

        def goes_on(loop: Loop, done: int, condition: Scalar) -> bool:
            allowed = SURE_ITERATIONS if condition is graph.true else possible
            return done <= allowed and len(graph) < most and not self._budget.spent

        return goes_on

    def _unrolled(self, side: int, possible: int) -> Unfolded:
        return self._unfolded(side, LoopPlan(goes_on=self._limit(possible), never_holds=self._never_holds))

    def _by_unrolling(self) -> Conclusion:
        sides = self._unrolled(0, POSSIBLE_ITERATIONS), self._unrolled(1, POSSIBLE_ITERATIONS)
        conclusion = self._decided(sides)
        is_small = len(self._graph) < _SMALL and not self._budget.spent
        if conclusion.verdict == "unknown" and is_small and any(side.unfinished for side in sides):
            return self._decided((self._unrolled(0, MORE_ITERATIONS), self._unrolled(1, MORE_ITERATIONS)))
        return conclusion

    def _with_short_loops_unrolled(self, side: int, skipped: set[Loop]) -> Unfolded:
        cut: set[Loop] = set()

        def insisting(loop: Loop, done: int, condition: Scalar) -> bool:
            if not goes_on(loop, done, condition):
                raise _TooLongError(loop)
            return True

        while True:
            goes_on = self._limit(POSSIBLE_ITERATIONS)
            try:
                return self._unfolded(side, LoopPlan(cut, skipped, insisting, self._never_holds))
            except _TooLongError as error:
                cut.add(error.loop)

    def _partly_unrolled(self, otherwise: Conclusion) -> Conclusion:
        """For a pass that unrolls or removes some loops, and leaves others whose count is not known."""
        if len(self._nests[0][1]) == len(self._nests[1][1]):
            return otherwise
        before, after = (self._with_short_loops_unrolled(side, set()) for side in (0, 1))
        if len(before.cut) > len(after.cut):  # a loop that does nothing may be taken to end
            before = self._with_short_loops_unrolled(0, {x.loop for x in before.cut if x.loop.is_dead})
        return self._by_induction((before, after), self._budget) if before.cut or after.cut else otherwise

    def _by_induction(self, cut: Sides, budget: Budget) -> Conclusion:
        if len(cut[0].cut) != len(cut[1].cut):
            return Conclusion(
                "unknown", reason="the loops differ in structure, and their counts are not known"
            )
        sides = in_step(self._graph, *cut)
        before, after = (side.root for side in sides)
        if before is after:
            return PROVED
        sweep = Sweep(self._graph, self._simulation(cone([before, after]), _FEW_ROWS), before, budget)
        if sweep.proves(sweep.merge(after)):
            return PROVED
        stopped = described(sweep, sides)
        return replace(stopped, reason=f"with loops compared one iteration at a time, {stopped.reason}")

    def _simulation(self, scalars: list[Scalar], rows: int) -> Simulation:
        return Simulation(self._graph.mode, rows, [x for x in scalars if x.op == CONSTANT])

    def _decided(self, sides: Sides) -> Conclusion:
        """For graphs in which no loop is cut, so that a difference can be replayed."""
        before, after = (side.root for side in sides)
        if before is after:
            return PROVED
        search = Search(self._graph, self._functions, sides)
        simulation = self._simulation(search.scalars, _FEW_ROWS)
        found = search.among(search.sampled(simulation), 1)
        can_prove = not found and not any(side.unfinished for side in sides)
        budget = self._budget.at_most(self._budget.left * 0.8 if can_prove else _EXPLAINING_SECONDS)
        sweep = Sweep(self._graph, simulation, before, budget)
        merged = sweep.merge(after)
        if merged is before:
            return PROVED
        found = found or search.among(reversed(sweep.suspects), _FEW_SUSPECTS)
        if not found and can_prove and sweep.proves(merged):
            return PROVED
        found = found or self._searched(search, sweep, merged)
        return Conclusion("refuted", search.explained(found, sweep)) if found else described(sweep, sides)

    def _searched(self, search: Search, sweep: Sweep, merged: Scalar) -> Found | None:
        """All that is left to try for a counterexample, the cheapest first."""
        size = len(search.scalars)
        tries = max(2, min(24, _REPLAY_WORK // size))
        simulation = self._simulation(search.scalars, _MANY_ROWS if size < _REPLAY_WORK else _FEW_ROWS)
        samples, suspects = list(islice(search.sampled(simulation), tries)), sweep.suspects[::-1]
        return (
            search.among(suspects, tries)
            or search.among(samples, tries)
            or search.among(search.solved(merged, self._budget.at_most(self._budget.left / 4)), 1)
            or search.among(samples, tries, may_be_undefined=True)
            or search.among(suspects, tries, may_be_undefined=True)
        )


def refines(before: Function, after: Function, seconds: float = DEFAULT_TIMEOUT) -> Conclusion:
    """Whether all that `after` can do, `before` can too. They must have the same float controls."""
    try:
        return _Comparison(before, after, Budget(seconds)).conclusion()
    except OutOfReachError as error:
        return Conclusion("unknown", reason=str(error))
