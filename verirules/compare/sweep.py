"""Proving that one graph refines another, from the inputs up.

Where a scalar of the later shader refines one of the earlier, that one takes its place. All that is computed
from it in the same way is then the same object, and needs no proof. Two that refine the same scalar may still
differ from each other, so only equal ones may share its place.
"""

from collections.abc import Generator, Iterator
from enum import Enum, auto
from itertools import islice

from ..ir.program import CONSTANT, UNDEFINED
from ..solve.budget import Budget
from .as_rule import decide_as_rule
from .claim import Claim
from .graph import SELECT, STATE, Graph, Scalar, cone
from .meanings import read_as_floats
from .partners import Partners
from .simulation import Simulation
from .windows import BEFORE, WHOLE, Window, window

# How many layers of what both shaders compute a window takes in, and how many scalars of a side it opens.
_NEAR = ((0, 24), (1, 100), (3, 200), (8, 400))
_RULE_NODES = 60
_TRIED = 3
_SECONDS_IN_PASSING, _SECONDS_BEFORE_RULE = 1.5, 0.05


class Status(Enum):
    EQUAL = auto()
    REFINED = auto()  # by a freedom of the earlier scalar
    FAILED = auto()  # it may still hold where it matters, or for reasons further away
    TIMED_OUT = auto()

    @property
    def holds(self) -> bool:
        return self in (Status.EQUAL, Status.REFINED)


Pair = tuple[Scalar, Scalar, bool]  # before, after, and whether they are only read as floats
Steps = Generator[Pair, Status, Status]
Inputs = dict[Scalar, int]


class Sweep:
    def __init__(self, graph: Graph, simulation: Simulation, before: Scalar, budget: Budget) -> None:
        self._graph, self.simulation, self._root, self._budget = graph, simulation, before, budget
        self._in_passing = min(_SECONDS_IN_PASSING, budget.left / 8)
        self._before = cone([before])
        self._is_before = set(self._before)
        self._common: set[Scalar] = set()
        # Each of these stands for a scalar of the later shader that need not have its value. So what it is
        # computed from says nothing of that scalar, and windows keep it closed.
        self._refined: set[Scalar] = set()
        self._known: dict[Pair, Status] = {}
        self._is_last_try, self._attempt = False, budget
        self.image: dict[Scalar, Scalar] = {}  # what each scalar of the later shader has become
        self.suspects: list[Inputs] = []  # inputs on which two scalars differ, though no sample showed it
        self.obstacle: tuple[Scalar, Scalar, Status] | None = None  # the first pair that the proof needed

    def is_common(self, scalar: Scalar) -> bool:
        return scalar in self._common

    def merge(self, after: Scalar) -> Scalar:
        """A scalar that allows all that `after` does, and shares most with the earlier shader."""
        for _ in self.merging(after):
            pass
        return self.image[after]

    def merging(self, after: Scalar) -> Iterator[Inputs]:
        """Fills in `image`, and yields the last suspect of each scalar that has some."""
        scalars, image = cone([after]), self.image
        self._common = self._is_before.intersection(scalars)
        guesses = Partners(self.simulation, self._before, self._common)
        patience = self._budget.left / 4  # with failures, which abound downstream of a real difference
        for scalar in scalars:
            new = self._graph.rebuilt(scalar, tuple([image[x] for x in scalar.operands]))
            if new in self._refined and new.size != STATE:
                new = self._graph.twin(new)
            elif new not in self._is_before and new.operands and patience > 0 and not self._budget.spent:
                suspects, self._attempt = len(self.suspects), self._budget.at_most(patience)
                partners = islice(guesses.of(new), _TRIED)
                new = next((partner for partner in partners if self._takes_place(partner, new)), new)
                if new not in self._is_before:
                    patience = self._attempt.left
                yield from self.suspects[suspects:][-1:]
            if new in self._is_before:
                self._common.add(new)
            image[scalar] = new

    def _takes_place(self, partner: Scalar, new: Scalar) -> bool:
        is_value = partner.size != STATE  # a run passes a state only once
        if is_value and partner in self._refined:
            return False
        status = self._refines((partner, new, False))
        if status is not Status.REFINED:
            return status.holds
        if is_value and partner in self._common:
            return False
        self._refined.add(partner)
        return True

    def proves(self, after: Scalar) -> bool:
        """The last word, after merging: it looks as far as it can, and may take all of the time."""
        self._known = {pair: status for pair, status in self._known.items() if status.holds}
        self._is_last_try, self._attempt, self.obstacle = True, self._budget, None
        if self._refines((self._root, self.image.get(after, after), False)).holds:
            return True
        if not self._refined or self._budget.spent:
            return False
        # A merge by a freedom may have given away what a later proof needs.
        unmerged = Sweep(
            self._graph, self.simulation, self._root, self._budget.at_most(self._budget.left / 2)
        )
        unmerged._common = self._is_before.intersection(cone([after]))
        return unmerged.proves(after)

    def _refines(self, pair: Pair) -> Status:
        """Runs `_steps` without recursion."""
        stack: list[tuple[Pair, Steps]] = []
        status: Status | None = self._known.get(pair)
        if status is None:
            stack.append((pair, self._steps(*pair)))
        while stack:
            pair, steps = stack[-1]
            try:
                needed = next(steps) if status is None else steps.send(status)
            except StopIteration as stop:
                status = self._known[pair] = stop.value
                stack.pop()
                continue
            status = self._known.get(needed)
            if status is None:
                stack.append((needed, self._steps(*needed)))
        assert status
        return status

    def _steps(self, before: Scalar, after: Scalar, as_float: bool) -> Steps:
        """Yields the pairs that it needs decided."""
        if before is after:
            return Status.EQUAL
        if before.op == UNDEFINED:
            return Status.REFINED
        status, obstacle = Status.FAILED, self.obstacle
        for pairs, is_equal in self._reductions(before, after, as_float):
            status = yield from _all_of(pairs, is_equal)
            if status.holds:
                break
        if status is Status.FAILED and not (before.call and before.is_like(after)):
            status = self._within_windows(before, after, as_float)
        if status.holds:
            self.obstacle = obstacle
        elif self.obstacle is None:
            self.obstacle = before, after, status
        return status

    def _reductions(self, before: Scalar, after: Scalar, as_float: bool) -> Iterator[tuple[list[Pair], bool]]:
        """Sets of smaller pairs that would do, each with whether their equality would give an equality."""
        if before.operands and before.is_like(after) and not after.freedoms & ~before.freedoms:
            for pairs in self._operand_pairs(before, after, as_float):
                yield pairs, before.freedoms == after.freedoms
        if before.op == SELECT:  # its condition may have been folded
            condition, yes, no = before.operands
            for truth, arm in ((self._graph.true, yes), (self._graph.false, no)):
                if self.simulation.may_refine(condition, truth, loosely=False) and self._is_plausible(
                    arm, after
                ):
                    yield [(condition, truth, False), (arm, after, as_float)], True

    def _operand_pairs(self, before: Scalar, after: Scalar, as_float: bool) -> Iterator[list[Pair]]:
        """Each way for the operands to correspond that the samples allow."""
        orders = list(after.operand_orders())
        if after.op == SELECT:
            condition, yes, no = after.operands
            orders.append((self._graph.negation(condition), no, yes))
        for order in orders:
            pairs = [
                (old, new, _reads_float(before, position, as_float))
                for position, (old, new) in enumerate(zip(before.operands, order, strict=True))
                if old is not new
            ]
            if before.call or all(self._is_plausible(old, new) for old, new, _ in pairs):
                yield pairs

    def _is_plausible(self, before: Scalar, after: Scalar) -> bool:
        return before.size == STATE or self.simulation.may_refine(before, after, loosely=True)

    def _within_windows(self, before: Scalar, after: Scalar, as_float: bool) -> Status:
        if before.op == after.op == CONSTANT and not as_float:
            return Status.FAILED
        if before.size != STATE and not self._is_plausible(before, after):
            return Status.FAILED
        last = None
        for layers, most in (*_NEAR, WHOLE) if self._is_last_try else _NEAR:
            if self._attempt.spent:
                return Status.TIMED_OUT
            part = window(before, after, self.is_common, layers, most, self._refined)
            if last and (part.cuts, len(part.sides)) == (last.cuts, len(last.sides)):
                continue
            status, last = self._within(part, as_float), part
            if status is not Status.FAILED:
                return status
        return Status.FAILED

    def _within(self, part: Window, as_float: bool) -> Status:
        mode = self._graph.mode
        budget = self._attempt if self._is_last_try else self._attempt.at_most(self._in_passing)
        claim = Claim(part, mode, as_float)
        has_picks = part.before.size != STATE and any(map(_may_have_picks, part.only(BEFORE)))
        # A change of rounding can be hard to tell bit for bit, and plain over the real numbers.
        outcome = claim.decided(budget.at_most(_SECONDS_BEFORE_RULE) if has_picks else budget)
        if has_picks and not outcome.proved:
            as_rule = decide_as_rule(part, mode, _RULE_NODES, budget.at_most(budget.left / 2))
            if as_rule.proved:
                return Status.REFINED
            outcome = outcome if outcome.decided else claim.decided(budget)
        if outcome.proved:
            return Status.EQUAL if claim.is_equation else Status.REFINED
        if not outcome.refuted:
            self._in_passing *= 0.75  # what is downstream of a hard change is often as hard
            return Status.TIMED_OUT
        if all(x.opcode is None for x in part.cuts):
            self.suspects.append(claim.inputs(outcome.model))
        return Status.FAILED


def _may_have_picks(scalar: Scalar) -> bool:
    return scalar.opcode is not None and bool(scalar.opcode.carries or scalar.opcode.unnarrowed)


def _all_of(pairs: list[Pair], is_equal: bool) -> Steps:
    for pair in pairs:
        status = yield pair
        if not status.holds:
            return status
        is_equal &= status is Status.EQUAL
    return Status.EQUAL if is_equal else Status.REFINED


def _reads_float(scalar: Scalar, position: int, is_read_as_float: bool) -> bool:
    """Whether any NaN would do for the operand."""
    if scalar.call:
        return scalar.call.reads_float(position)
    opcode = scalar.opcode
    assert opcode
    if opcode.moves:
        return is_read_as_float and position > 0
    return read_as_floats(opcode)[position] and not opcode.sees_nan_sign
