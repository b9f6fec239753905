"""The part of the graph that a local proof looks at. What lies below it may be anything."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from heapq import heappop, heappush
from operator import or_

from ..ir.flags import EXACT, carried_by
from .graph import Scalar

BEFORE, AFTER, BOTH = 1, 2, 3
WHOLE = 1 << 30, 5000  # the layers and scalars of a window that goes down to the inputs, if they are near


@dataclass(frozen=True)
class Window:
    before: Scalar
    after: Scalar
    sides: dict[Scalar, int]  # which roots depend on each scalar; operands come first
    cuts: frozenset[Scalar]  # those that have operands, but stand for any value

    def only(self, side: int) -> list[Scalar]:
        """The modelled operations that one root has and the other lacks."""
        return [x for x in self.opened(side) if self.sides[x] == side]

    def opened(self, side: int) -> list[Scalar]:
        """The modelled operations that one root has, whether or not the other has them too."""
        return [x for x, sides in self.sides.items() if sides & side and x.opcode and x not in self.cuts]

    @cached_property
    def withheld(self) -> int:
        """The float freedoms that some instruction of the earlier root could have had, and did not."""
        return _kept_by_some(self.opened(BEFORE))

    @cached_property
    def _licence(self) -> int:
        """The float freedoms that a new instruction may have: those of all that it replaces."""
        return reduce(or_, (x.freedoms for x in self.only(BEFORE)), 0) & ~self.withheld

    @cached_property
    def _exactness(self) -> int:
        return _kept_by_some(x for x in self.opened(BOTH) if x.rounds) & EXACT

    def rounds_too_freely(self, scalar: Scalar) -> bool:
        """Whether an operation of the later root may round in ways that a proof here must not overlook."""
        if self.sides[scalar] == BOTH:  # it could be mistaken for an exact one that computes the same
            return bool(scalar.freedoms & self._exactness) and scalar.rounds
        return bool(scalar.freedoms & EXACT & ~self._licence) and scalar.rounds


def _kept_by_some(scalars: Iterable[Scalar]) -> int:
    return reduce(or_, (carried_by(x.opcode) & ~x.freedoms for x in scalars if x.opcode), 0)


def window(
    before: Scalar,
    after: Scalar,
    is_common: Callable[[Scalar], bool],
    layers: int,
    most: int,
    closed: Container[Scalar] = (),
) -> Window:
    """What differs between the roots, with `layers` of what does not. It opens at `most` scalars a side.

    Those in `closed` are not opened where the later root depends on them.
    """
    sides = {before: BEFORE, after: AFTER}
    slack = {before: layers, after: layers}
    room = {BEFORE: most, AFTER: most, BOTH: most}
    latest = sorted((-root.index, root) for root in sides)
    order, cuts = [], set()
    while latest:  # users come before their operands, so each scalar knows all of its own
        scalar = heappop(latest)[1]
        order.append(scalar)
        side = sides[scalar]
        if not scalar.operands:
            continue
        is_shared = side == BOTH or (scalar not in (before, after) and is_common(scalar))
        left = slack[scalar] - 1 if is_shared else slack[scalar]
        if left < 0 or room[side] == 0 or (side & AFTER and scalar in closed):
            cuts.add(scalar)
            continue
        room[side] -= 1
        for operand in scalar.operands:
            if operand not in sides:
                heappush(latest, (-operand.index, operand))
            sides[operand] = sides.get(operand, 0) | side
            slack[operand] = max(slack.get(operand, 0), left)
    return Window(before, after, {scalar: sides[scalar] for scalar in reversed(order)}, frozenset(cuts))
