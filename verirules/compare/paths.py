"""The conditions under which blocks run, and the values and memory that meet where paths join."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from .graph import Graph, Scalar

Lanes = tuple[Scalar, ...]
# The state after the last effect that may have written each space. None is for a read that may see any.
Memory = Mapping[Hashable, Scalar]
TRACE = "(trace)"  # the key of the state after all effects, and after the steps of loops too


@dataclass(eq=False)
class Visit:
    """One run of a block. A block of an unrolled loop has several."""

    parent: Visit | None  # the last that every path to it passes
    condition: Scalar  # when it runs, given that its parent does
    depth: int = 0
    _guard: Scalar | None = None

    def guard(self, graph: Graph) -> Scalar:
        """When it runs."""
        pending, visit = [], self
        while visit._guard is None and visit.parent:
            pending.append(visit)
            visit = visit.parent
        known = visit._guard or visit.condition
        for visit in reversed(pending):
            known = visit._guard = graph.both(known, visit.condition)
        return known


class Edge(NamedTuple):
    source: Visit
    condition: Scalar  # given that the source runs
    memory: Memory
    values: Sequence[Lanes] = ()  # for the phis of its target


class Join(NamedTuple):
    visit: Visit
    memory: Memory
    values: list[Lanes]


def _reaching(graph: Graph, visits: Sequence[Visit]) -> tuple[Visit, dict[Visit, Scalar]]:
    """The last visit that all of these come after, and when each runs, given that it does."""
    seen = set(visits)
    deepest = [(-visit.depth, id(visit), visit) for visit in seen]
    heapify(deepest)
    while len(deepest) > 1:
        parent = heappop(deepest)[2].parent
        assert parent
        if parent not in seen:
            seen.add(parent)
            heappush(deepest, (-parent.depth, id(parent), parent))
    top = deepest[0][2]
    reached = {top: graph.true}
    for visit in visits:
        pending = []
        while visit not in reached:
            assert visit.parent
            pending.append(visit)
            visit = visit.parent
        known = reached[visit]
        for visit in reversed(pending):
            known = reached[visit] = graph.both(known, visit.condition)
    return top, reached


def condition_within(graph: Graph, visit: Visit, outer: Visit) -> Scalar:
    """When a visit runs, given that one which it comes after does."""
    return _reaching(graph, [visit, outer])[1][visit]


def chosen(graph: Graph, conditions: Sequence[Scalar], options: Sequence[Scalar]) -> Scalar:
    """The first option whose condition holds. The last needs none."""
    result = options[-1]
    for index in reversed(range(len(options) - 1)):
        result = graph.select(conditions[index], options[index], result)
    return result


def join(graph: Graph, edges: Sequence[Edge]) -> Join:
    first = edges[0]
    if len(edges) == 1:
        return Join(
            Visit(first.source, first.condition, first.source.depth + 1), first.memory, [*first.values]
        )
    top, reached = _reaching(graph, [edge.source for edge in edges])
    taken = [graph.both(reached[edge.source], edge.condition) for edge in edges]
    runs = graph.false
    for condition in reversed(taken):
        runs = graph.either(condition, runs)
    memory = {space: chosen(graph, taken, [edge.memory[space] for edge in edges]) for space in first.memory}
    values = [
        tuple([chosen(graph, taken, options) for options in zip(*offers, strict=True)])
        for offers in zip(*(edge.values for edge in edges), strict=True)
    ]
    return Join(Visit(top, runs, top.depth + 1), memory, values)
