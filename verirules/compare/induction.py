"""Relating the variables of two functions' loops, so that one iteration of each stands for all.

Samples suggest the relations. Each becomes an operand of the effects that enter and repeat the loop, so it is
proved with them: on entry, and for the next iteration.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..terms.formats import FORMATS
from .graph import SELECT, Graph, Scalar, cone
from .simulation import ORDINARY_ROWS, Column, Simulation
from .unfolding import Carried, CutLoop, Unfolded, step_of_loop

_ROUNDS = 5
_ROWS = 2 * ORDINARY_ROWS

Conversion = Callable[[Scalar], Scalar]


@dataclass
class _Side:
    """What one function's graph becomes."""

    unfolded: Unfolded
    defined: dict[Scalar, Scalar] = field(default_factory=dict)  # variables, in terms of the other side's
    # For each loop: what it hands over, as a conversion and the variable whose values it converts.
    handed: dict[CutLoop, list[tuple[Conversion, Carried]]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        self.carried = {x.variable: x for cut in self.unfolded.cut for x in cut.carried}
        self.unchanging = {x.variable: x.first for x in self._unchanging()}
        self.live = self._live()

    def _unchanging(self) -> Iterator[Carried]:
        """The variables that only ever pass on their first value."""
        number_of = {x.variable: n for n, cut in enumerate(self.unfolded.cut) for x in cut.carried}
        for carried in self.carried.values():
            seen, stack = {carried.variable, carried.first}, [carried.next]
            while stack:
                scalar = stack.pop()
                if scalar in seen:
                    continue
                seen.add(scalar)
                if scalar.op == SELECT:
                    stack += scalar.operands[1:]
                elif number_of.get(scalar, -1) >= number_of[carried.variable]:  # of this loop or an inner one
                    stack += self.carried[scalar][1:]
                else:
                    break
            else:
                yield carried

    def _live(self) -> set[Scalar]:
        seen, stack = set(), [self.unfolded.root]
        while stack:
            scalar = stack.pop()
            if scalar not in seen:
                seen.add(scalar)
                stack += self.carried[scalar][1:] if scalar in self.carried else scalar.operands
        return seen

    def varying(self, cut: CutLoop) -> list[Carried]:
        return [x for x in cut.carried if x.variable in self.live and x.variable not in self.unchanging]

    def rebuilt(self, graph: Graph) -> Unfolded:
        unfolded, image = self.unfolded, dict[Scalar, Scalar]()
        steps: dict[Scalar, tuple[str, int, list[tuple[Conversion, Scalar]]]] = {}
        for number, cut in enumerate(unfolded.cut):
            steps[cut.entering] = "entering", number, [(to, x.first) for to, x in self.handed[cut]]
            if cut.repeating:
                steps[cut.repeating] = "repeating", number, [(to, x.next) for to, x in self.handed[cut]]
        for scalar in cone(self.live):
            if scalar in steps:
                what, number, handed = steps[scalar]
                values = tuple([convert(image[x]) for convert, x in handed])
                image[scalar] = step_of_loop(graph, what, number, image[scalar.operands[0]], values)
            elif scalar in self.unchanging:
                image[scalar] = image[self.unchanging[scalar]]
            elif scalar in self.defined:
                image[scalar] = self.defined[scalar]
            else:
                image[scalar] = graph.rebuilt(scalar, tuple([image[x] for x in scalar.operands]))
        origins = {image[x]: origin for x, origin in reversed(unfolded.origins.items()) if x in image}
        return Unfolded(image[unfolded.root], origins, [], unfolded.unfinished)


def _same(scalar: Scalar) -> Scalar:
    return scalar


def _conversions(source: int, size: int) -> list[str]:
    """The opcodes by which passes turn a variable of one size into one of another."""
    if source == 1:
        return [f"b2i{size}", *([f"b2b{size}"] if size < 64 else [])]
    if size == 1:
        return []
    names = [f"u2u{size}"]
    if source < size:
        names.append(f"i2i{size}")
    if source < size and source in FORMATS:
        names.append(f"f2f{size}")
    if source == 2 * size >= 32:
        names.append(f"unpack_{source}_2x{size}_split_y")
    return names


def _histories(graph: Graph, cuts: Sequence[CutLoop]) -> dict[Scalar, Column]:
    """The values of each variable over a few rounds, in which every loop that would go round does."""
    current: dict[Scalar, Column] = {}
    simulation = Simulation(graph.mode, _ROWS)
    for cut in cuts:
        for carried in cut.carried:
            current[carried.variable] = simulation.columns[carried.variable] = simulation[carried.first]
    rounds = [current]
    for _ in range(_ROUNDS):
        current = dict(current)
        for cut in cuts:
            # Some rows go round regardless, or a loop that samples seldom enter would show nothing.
            goes = simulation[cut.continues or graph.false].bits != 0
            if not goes.any():
                goes = ~goes
            for carried in cut.carried:
                bits = np.where(goes, simulation[carried.next].bits, current[carried.variable].bits)
                current[carried.variable] = Column(bits)
        rounds.append(current)
        simulation.columns = dict(current)
    return {x: Column(np.concatenate([values[x].bits for values in rounds])) for x in current}


class _Relating:
    def __init__(self, graph: Graph, before: _Side, after: _Side) -> None:
        self._graph, self._before, self._after = graph, before, after
        cuts = [
            CutLoop(
                cut.loop,
                cut.entering,
                None,
                cut.continues,
                [x for x in cut.carried if x.variable in side.live],
            )
            for side in (before, after)
            for cut in side.unfolded.cut
        ]
        self._history = Simulation(graph.mode, _ROWS * (_ROUNDS + 1))
        self._history.columns.update(_histories(graph, cuts))

    def _signature(self, scalar: Scalar, rows: int | None = None) -> tuple[int, bytes]:
        return scalar.size, self._history[scalar].bits[:rows].tobytes()

    def relate(self, old: CutLoop, new: CutLoop) -> None:
        self._cut_of = {id(self._before): old, id(self._after): new}
        self._related: set[Scalar] = set()
        self._halved: set[tuple[Scalar, bool]] = set()  # the variables of which one half defines another
        befores, afters = self._before.varying(old), self._after.varying(new)
        self._pair_alike(befores, afters, self._signature, with_copies=True)
        for widening in (True, False):
            self._convert(self._before, befores, self._after, afters, widening)
            self._convert(self._after, afters, self._before, befores, widening)
        # Under fast math, only the first values agree. Failing that, the order is all that is left to go by.
        for rows in (_ROWS, 0):
            befores, afters = (
                [x for x in side if x.variable not in self._related] for side in (befores, afters)
            )
            self._pair_alike(befores, afters, lambda x, rows=rows: self._signature(x, rows))  # type: ignore[misc]

    def _define(
        self, side: _Side, carried: Carried, other: _Side, source: Carried, convert: Conversion
    ) -> None:
        side.defined[carried.variable] = convert(other.defined.get(source.variable, source.variable))
        side.handed[self._cut_of[id(side)]].append((_same, carried))
        other.handed[self._cut_of[id(other)]].append((convert, source))
        self._related |= {carried.variable, source.variable}

    def _pair_alike(
        self,
        befores: list[Carried],
        afters: list[Carried],
        signature: Callable[[Scalar], object],
        with_copies: bool = False,
    ) -> None:
        classes: dict[object, tuple[list[Carried], list[Carried]]] = defaultdict(lambda: ([], []))
        for side, variables in enumerate((befores, afters)):
            for carried in variables:
                classes[signature(carried.variable)][side].append(carried)
        for old, new in classes.values():
            if len(old) == len(new) or not with_copies:
                for source, carried in zip(old, new, strict=False):
                    self._define(self._after, carried, self._before, source, _same)
            elif old and new:  # copies may have been merged
                self._define(self._after, new[0], self._before, old[0], _same)
                for carried in old[1:]:
                    self._define(self._before, carried, self._after, new[0], _same)

    def _convert(
        self, other: _Side, sources: list[Carried], side: _Side, variables: list[Carried], widening: bool
    ) -> None:
        """A wider variable is defined by a narrower one if it can be, as that also tells its upper bits."""
        left = [x for x in variables if x.variable not in self._related]
        offers: dict[object, list[tuple[Carried, str]]] = defaultdict(list)
        for size in {x.variable.size for x in left}:
            for source in sources:
                if size != source.variable.size and (size > source.variable.size) == widening:
                    for op in _conversions(source.variable.size, size):
                        offers[self._signature(self._converted(op, size, source.variable))].append(
                            (source, op)
                        )
        for carried in left:
            for source, op in offers[self._signature(carried.variable)]:
                is_high = op.startswith("unpack")
                if side is self._before or self._is_unclaimed(source.variable, is_high, widening):
                    if not widening:
                        self._halved.add((source.variable, is_high))
                    self._define(
                        side, carried, other, source, partial(self._converted, op, carried.variable.size)
                    )
                    break

    def _converted(self, op: str, size: int, scalar: Scalar) -> Scalar:
        return self._graph.compute(op, size, (scalar,))

    def _is_unclaimed(self, source: Scalar, is_high: bool, widening: bool) -> bool:
        """Two variables that refine the same bits may differ, so the bits define only one."""
        if source not in self._related:
            return True
        return (
            not widening and (source, not is_high) in self._halved and (source, is_high) not in self._halved
        )


def in_step(graph: Graph, before: Unfolded, after: Unfolded) -> tuple[Unfolded, Unfolded]:
    """Both functions, over the same variables. They must have as many loops that are cut."""
    old, new = _Side(before), _Side(after)
    relating = _Relating(graph, old, new)
    for pair in zip(before.cut, after.cut, strict=True):
        relating.relate(*pair)
    return old.rebuilt(graph), new.rebuilt(graph)
