"""Which loops of a function are unrolled, and how far."""

from ..ir.program import Block, Function
from ..solve.budget import Budget
from .claim import Claim
from .graph import Graph, Scalar
from .loops import Loop, nest
from .unfolding import LoopPlan, Unfolded, Unfolding
from .windows import window

# A loop is unrolled this often if it surely goes round, and this often if that depends on the inputs.
SURE_ITERATIONS, POSSIBLE_ITERATIONS = 256, 8
FEW_ITERATIONS = 2  # for loops that are large
MAX_UNROLLED = 10_000  # scalars, beyond those of a few iterations
_GLANCE_SECONDS, _GLANCE_SCALARS = 0.1, 150


class _TooLongError(Exception):
    def __init__(self, loop: Loop) -> None:
        self.loop = loop


def _size(parts: list[Block | Loop], iterations: int) -> int:
    """How many instructions there are if every loop goes round so often."""
    return sum(
        len(part.instructions)
        if isinstance(part, Block)
        else (1 + iterations) * _size(part.parts, iterations)
        for part in parts
    )


class Unroller:
    def __init__(self, graph: Graph, function: Function, budget: Budget) -> None:
        self._graph, self._function, self._budget = graph, function, budget
        self._body, self.loops = nest(function)
        self._scalars = sum(x.lanes + 1 for x in function.instructions())

    def can_afford(self, iterations: int) -> bool:
        return _size(self._body, iterations) - _size(self._body, 0) <= MAX_UNROLLED // 2

    def with_loops_cut(self) -> Unfolded:
        return self._unfolded(LoopPlan(cut=set(self.loops)))

    def unrolled(self, iterations: int) -> Unfolded:
        """A run that needs more iterations ends in one of the `unfinished` states."""
        self._allow(iterations)
        return self._unfolded(LoopPlan(goes_on=self._goes_on, never_holds=self._never_holds))

    def with_short_loops_unrolled(self, skipped: frozenset[Loop] = frozenset()) -> Unfolded:
        """The others are cut."""

        def insisting(loop: Loop, done: int, condition: Scalar) -> bool:
            if not self._goes_on(loop, done, condition):
                raise _TooLongError(loop)
            return True

        cut: set[Loop] = set()
        while not self._budget.spent:
            self._allow(POSSIBLE_ITERATIONS)
            try:
                return self._unfolded(LoopPlan(cut, skipped, insisting, self._never_holds))
            except _TooLongError as error:
                cut.add(error.loop)
        return self.with_loops_cut()

    def _allow(self, iterations: int) -> None:
        self._iterations = iterations
        self._most = len(self._graph) + (1 + FEW_ITERATIONS) * self._scalars + MAX_UNROLLED

    def _unfolded(self, plan: LoopPlan) -> Unfolded:
        return Unfolding(self._graph, self._function, plan).of(self._body)

    def _goes_on(self, loop: Loop, done: int, condition: Scalar) -> bool:
        allowed = SURE_ITERATIONS if condition is self._graph.true else self._iterations
        return done <= allowed and len(self._graph) < self._most and not self._budget.spent

    def _never_holds(self, guard: Scalar) -> bool:
        part = window(self._graph.false, guard, lambda _: False, 0, _GLANCE_SCALARS)
        return Claim(part, self._graph.mode, False).decided(self._budget.at_most(_GLANCE_SECONDS)).proved
