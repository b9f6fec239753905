"""Guessing how the variables of two loops correspond. A wrong guess only costs the proof."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..terms.formats import FORMATS
from .graph import Graph, Scalar
from .simulation import ORDINARY_ROWS, Column, Simulation
from .unfolding import Carried, CutLoop

_ROUNDS = 5
_ROWS = 2 * ORDINARY_ROWS
_LOW, _HIGH = "low", "high"


class Relation(NamedTuple):
    """In every iteration, a variable of one function is a variable of the other, perhaps converted."""

    defined: Carried
    source: Carried
    conversion: str | None
    defines_after: bool

    def converted(self, graph: Graph, value: Scalar) -> Scalar:
        size = self.defined.variable.size
        return graph.compute(self.conversion, size, (value,)) if self.conversion else value

    def is_in_range(self, graph: Graph, value: Scalar) -> Scalar:
        """Whether the conversion gives this value for some operand."""
        size = self.source.variable.size
        if value.size <= size:
            return graph.true
        if size == 1:
            narrow = graph.compute("ine", 1, (value, graph.constant(value.size, 0)))
        else:
            narrow = graph.compute(f"u2u{size}", size, (value,))
        return graph.compute("ieq", 1, (value, self.converted(graph, narrow)))

    @property
    def halves(self) -> set[str]:
        """Those of the source that it reads."""
        if self.defined.variable.size >= self.source.variable.size:
            return {_LOW, _HIGH}
        return {_HIGH if str(self.conversion).startswith("unpack") else _LOW}


def _conversions(source: int, size: int, defines_after: bool) -> list[str]:
    """The opcodes by which passes turn a variable of one size into one of another."""
    if source == 1:
        return [f"b2i{size}", *([f"b2b{size}"] if size < 64 else [])]
    if size == 1:
        return []
    names = [f"u2u{size}"]
    if source < size:
        names.append(f"i2i{size}")
    if source < size and source in FORMATS and not defines_after:
        names.append(f"f2f{size}")
    if source == 2 * size >= 32:
        names.append(f"unpack_{source}_2x{size}_split_y")
    return names


def histories(graph: Graph, loops: Mapping[CutLoop, Sequence[Carried]]) -> Simulation:
    """The values of each variable over a few rounds, in which every loop that would go round does."""
    simulation, current = Simulation(graph.mode, _ROWS), {}
    for variables in loops.values():
        for carried in variables:
            current[carried.variable] = simulation.columns[carried.variable] = simulation[carried.first]
    rounds = [current]
    for _ in range(_ROUNDS):
        current = dict(current)
        for cut, variables in loops.items():
            goes = simulation[cut.continues or graph.false].bits != 0
            if not goes.any():  # a loop that no sample enters would show nothing
                goes = ~goes
            for carried in variables:
                bits = np.where(goes, simulation[carried.next].bits, current[carried.variable].bits)
                current[carried.variable] = Column(bits)
        rounds.append(current)
        simulation.columns = dict(current)
    history = Simulation(graph.mode, _ROWS * len(rounds))
    history.columns = {x: Column(np.concatenate([values[x].bits for values in rounds])) for x in current}
    return history


class _Guess:
    def __init__(self, graph: Graph, history: Simulation) -> None:
        self._graph, self._history = graph, history
        self.relations: list[Relation] = []
        self._claimed: dict[Scalar, set[str]] = defaultdict(set)  # the halves of each that are in a relation

    def _signature(self, scalar: Scalar, rows: int | None = None) -> tuple[int, bytes]:
        return scalar.size, self._history[scalar].bits[:rows].tobytes()

    def _unrelated(self, variables: Iterable[Carried]) -> list[Carried]:
        return [x for x in variables if not self._claimed[x.variable]]

    def _add(self, relation: Relation) -> None:
        """Two variables that refine the same bits may differ, so those bits define only one."""
        defined, source = self._claimed[relation.defined.variable], self._claimed[relation.source.variable]
        if not defined and not (relation.defines_after and source & relation.halves):
            self.relations.append(relation)
            defined |= {_LOW, _HIGH}
            source |= relation.halves

    def pair(self, befores: list[Carried], afters: list[Carried], rows: int | None) -> None:
        """Those that agree on so many rows go together, in their order."""
        classes: dict[object, tuple[list[Carried], list[Carried]]] = defaultdict(lambda: ([], []))
        for side, variables in enumerate((befores, afters)):
            for carried in self._unrelated(variables):
                classes[self._signature(carried.variable, rows)][side].append(carried)
        for old, new in classes.values():
            for source, carried in zip(old, new, strict=False):
                self._add(Relation(carried, source, None, defines_after=True))
            if rows is None and new:  # copies may have been merged
                for carried in old[len(new) :]:
                    self._add(Relation(carried, new[0], None, defines_after=False))

    def convert(
        self, sources: list[Carried], variables: list[Carried], defines_after: bool, widens: bool
    ) -> None:
        left = self._unrelated(variables)
        offers: dict[object, list[tuple[Carried, str]]] = defaultdict(list)
        for size in sorted({x.variable.size for x in left}):
            for source in sources:
                if size != source.variable.size and (size > source.variable.size) == widens:
                    for op in _conversions(source.variable.size, size, defines_after):
                        converted = self._graph.compute(op, size, (source.variable,))
                        offers[self._signature(converted)].append((source, op))
        for carried in left:
            for source, op in offers[self._signature(carried.variable)]:
                self._add(Relation(carried, source, op, defines_after))


def guessed(
    graph: Graph, history: Simulation, befores: list[Carried], afters: list[Carried]
) -> list[Relation]:
    """No variable is defined twice, or after it has served as a source."""
    guess = _Guess(graph, history)
    guess.pair(befores, afters, None)
    for widens in (True, False):  # to define a wide variable by a narrow one also tells its upper bits
        guess.convert(befores, afters, True, widens)
        guess.convert(afters, befores, False, widens)
    guess.pair(befores, afters, _ROWS)  # under fast math, only the first values agree
    guess.pair(befores, afters, 0)
    return guess.relations
