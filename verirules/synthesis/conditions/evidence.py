"""Where a rule is right and where it is wrong, on samples and on the counterexamples found so far.

The kernel's own obligations are evaluated. Still, this only steers the search: the prover has the last word.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ...opcodes.context import MODES, FloatMode
from ...prove.refinement import Answer
from ...rules.pattern import Expression, Rule, Variable, expressions, occurrences
from ...semantics.guarantees import float_nodes
from ...semantics.instances import Instance
from ...semantics.obligation import Obligation
from ...solve.outcome import Model
from ...terms.float_values import Bits, decode, encode
from ...terms.floats import is_nan
from ...terms.formats import FORMATS
from ...terms.graph import Term, any_of, var
from ...terms.integers import mask
from ...terms.walk import variables
from ..arrays import evaluated
from ..holding import counted_instances
from ..roles import counts_in
from ..samples import InputSampler, steered
from .covering import Truths, any_in_rows

Columns = dict[str, Bits]  # by the names that a model has, such as "a.0"
ROWS = 512
_MAX_PROBES = 4
_TOLERANCE = 2.0**-6  # for a rule that may lose its rounding


class Labels(NamedTuple):
    good: Truths  # it matches, the search is defined, and the replacement is right
    bad: Truths
    is_odd: Truths  # the search computes a NaN somewhere, or has next to nothing to do


def owner(column: str) -> str:
    """The variable that a column is a lane of."""
    return column.rpartition(".")[0]


def taken(columns: Columns, rows: Iterable[int] | Truths) -> Columns:
    return {name: bits[rows if isinstance(rows, np.ndarray) else [*rows]] for name, bits in columns.items()}


def is_ordinary(bits: Bits, width: int) -> Truths:
    """Of floats: not zero, NaN or infinite, and neither huge nor tiny."""
    with np.errstate(all="ignore"):
        size = np.abs(decode(bits, width))
    return (size > 2.0**-8) & (size < 2.0**12)


@lru_cache(maxsize=256)
def _plain_column(width: int, is_float: bool, index: int) -> Bits:
    """What shaders hold more often than the prover's samples do. These floats add up without rounding."""
    random = np.random.default_rng([width, index])
    if is_float:
        steps = random.choice([1 / 32, 1 / 32, 1 / 8, 1 / 8, 1], ROWS)
        return encode(random.integers(1, 40, ROWS) * steps * random.choice([1, -1], ROWS), width)
    bits, shifts = (random.integers(0, top, ROWS, np.uint64) for top in (1 << width, width))
    small = bits >> np.maximum(shifts, np.uint64(max(width - 12, 0)))
    shaped = np.choose(random.integers(0, 4, ROWS), [bits >> shifts, bits << shifts, small, small])
    return np.where(random.random(ROWS) < 0.2, ~shaped, shaped) & np.uint64(mask(width))


def _near_values(columns: list[Bits]) -> Bits:
    """For each point, a row of values at which a comparison with it tips over."""
    one, half = np.uint64(1), np.uint64(32)
    near = [x for bits in columns[:2] for x in (bits, bits - one, bits + one, -bits, bits >> half)]
    if len(columns) > 1:
        near += [columns[0] - columns[1], columns[1] - columns[0]]
    return np.stack(near, axis=1)


class Probe:
    """One instance of the rule, in one way of being in its mode."""

    def __init__(self, instance: Instance, way: FloatMode) -> None:
        self.instance, self.way = instance, way
        rule, obligation = instance.rule, Obligation(instance, way)
        floats = {node for node in float_nodes(rule, instance.sizing) if instance.sizing[node] in FORMATS}
        self.floats = {node.name for node in floats if isinstance(node, Variable)}
        self.size_of = {node.name: instance.sizing[node] for node in occurrences(rule.search)}
        self.counts, self.indices = counts_in(rule.search)
        self._count_limit = max([8, *(x for name, x in self.size_of.items() if name not in self.counts)])
        self._compares_floats = bool(instance.guarantees.inexact) and rule.search in floats

        goal, steps = obligation.goal, obligation.search.values.items()
        computed = (x.number for (node, _), x in steps if isinstance(node, Expression) and node in floats)
        self._roots = [goal, obligation.matchable & ~obligation.never_defined, any_of(map(is_nan, computed))]
        if self._compares_floats:
            self._roots += [value.number for value in obligation.lanes[0]]
        selects = (x for x in expressions(rule.search) if instance.sizing.opcode(x).selector)
        self._choices = [
            obligation.search.value(x.operands[0], 0).number for x in selects if instance.lanes == 1
        ]
        self._result = obligation.lanes[0][0].number
        read = (value.number for (node, _), value in steps if isinstance(node, Variable))
        self._variables = variables(*self._roots, self._result, *read)
        self.widths = {term.param: term.width for term in self._variables}
        self.counterexamples: list[Model] = []

    @cached_property
    def _samples(self) -> Columns:
        edges, columns = InputSampler(self.instance).draw(self._variables, ROWS), {}
        for index, term in enumerate(self._variables):
            name = owner(term.param)
            plain = _plain_column(term.width, name in self.floats, index)
            if name in self.counts:
                plain = plain % np.uint64(self._count_limit + 1)
            is_plain = np.random.default_rng(index).random(ROWS) < 0.4
            columns[term] = np.where(is_plain | (np.arange(ROWS) % 4 == 0), plain, edges[term])
            if (first := var(f"{name}.0", term.width)) in columns:  # a condition must hold for every lane
                columns[term] = np.where(np.arange(ROWS) % 5 > 0, columns[first], columns[term])
        return {term.param: bits for term, bits in steered(columns, self._roots[1], ROWS).items()}

    @property
    def rows(self) -> Columns:
        """The samples, and then the counterexamples."""
        return {
            name: np.append(bits, np.array([model.get(name, 0) for model in self.counterexamples], np.uint64))
            for name, bits in self._samples.items()
        }

    def labels_of_rows(self) -> Labels:
        good, bad, makes_nan = self.labels(self.rows)
        is_learned = np.arange(len(good)) >= ROWS
        return Labels(good & ~is_learned, bad | is_learned, makes_nan)

    def labels(self, columns: Columns) -> Labels:
        count = max(map(len, columns.values()), default=ROWS + len(self.counterexamples))
        values = evaluated(self._roots, {term: columns[term.param] for term in self._variables}, (count,))
        right, is_live, makes_nan = (bits == 1 for bits in values[:3])
        if self._compares_floats:
            with np.errstate(all="ignore"):
                wanted, got = (decode(bits, self._roots[-1].width) for bits in values[3:])
                is_close = np.abs(wanted - got) <= _TOLERANCE * np.maximum(1, np.abs(wanted))
            right |= is_close & np.isfinite(wanted) & ((wanted != 0) | (got != 0))
        return Labels(right & is_live, ~right, makes_nan)

    def _on_samples(self, terms: list[Term]) -> list[Bits]:
        return evaluated(terms, {term: self._samples[term.param] for term in self._variables}, (ROWS,))

    @cached_property
    def results(self) -> Bits:
        """The search's value on each sample."""
        return self._on_samples([self._result])[0]

    @cached_property
    def choices(self) -> list[Truths]:
        """For each select of the search that often takes either arm: the samples that take the first."""
        firsts = (bits != 0 for bits in self._on_samples(self._choices)) if self._choices else ()
        return [first for first in firsts if 12 < first.sum() < ROWS - 12]

    def idle(self, columns: Columns) -> Truths:
        """The rows with an integer zero, or a shift by nothing. Simpler rules take those."""
        found = np.zeros(max(map(len, columns.values()), default=1), bool)
        for name, bits in columns.items():
            if owner(name) in self.counts:
                found |= bits % np.uint64(self._count_limit) == 0
            elif self.size_of.get(owner(name), 1) > 1 and owner(name) not in (*self.floats, *self.indices):
                found |= bits == 0
        return found

    def ordinary(self, columns: Columns) -> Truths:
        """The rows that are not idle, and in which every float is ordinary."""
        found = ~self.idle(columns)
        for name, bits in columns.items():
            if owner(name) in self.floats:
                found &= is_ordinary(bits, self.widths[name])
        return found

    def draws(self, count: int) -> Columns:
        """A few rows to stand for all values: counterexamples, samples that fail, and others."""
        failing = np.flatnonzero(self.labels_of_rows().bad[:ROWS])[: count // 2].tolist()
        learned = range(ROWS, ROWS + len(self.counterexamples))
        return taken(self.rows, [*learned, *failing, *range(count - len(failing))])

    def whatever_else(self, points: Columns, draws: Columns, shifts: Columns | None = None) -> Labels:
        """Labels for values of some variables: a point is bad if any draw of the others makes it so.

        With `shifts`, a variable's draws get as many trailing zeros as the point says.
        """
        count, near = max(map(len, points.values())), _near_values(list(points.values()))
        drawn = max(map(len, draws.values())) + near.shape[1]
        crossed = {
            name: np.hstack([np.tile(bits, (count, 1)), near & np.uint64(mask(self.widths[name]))]).ravel()
            for name, bits in draws.items()
        }
        crossed |= {name: np.repeat(bits, drawn) for name, bits in points.items()}
        for name, zeros in (shifts or {}).items():
            crossed[name] = np.asarray(
                crossed[name] << np.repeat(zeros, drawn) & mask(self.widths[name]), np.uint64
            )
        good, bad, makes_nan = (x.reshape(count, drawn) for x in self.labels(crossed))
        is_odd = (makes_nan | ~good).all(axis=1) | self.idle(points)
        return Labels(any_in_rows(good) & ~any_in_rows(bad), any_in_rows(bad), is_odd)


def _commonness(instance: Instance) -> tuple[int, bool, int]:
    sizing = instance.sizing
    return MODES.index(instance.mode), sizing.has_free_bit, sum(size != 32 for size in sizing.sizes)


class Evidence:
    """A few probes of one rule. A counterexample in another instance adds a probe there."""

    def __init__(self, rule: Rule, modes: Collection[str]) -> None:
        self.rule = rule
        instances = sorted(counted_instances(rule, modes), key=_commonness)
        chosen = [instance for instance in instances if instance.mode == instances[0].mode][:_MAX_PROBES]
        if chosen and chosen[0].guarantees.inexact:  # halves round too coarsely to be compared loosely
            chosen = chosen[:1]
        self.probes = [Probe(instance, instance.ways[0]) for instance in chosen]

    def learn(self, failure: Answer) -> None:
        """From the failure of a form of the rule that has more conditions."""
        failed, way = failure.obligation.instance, failure.obligation.mode
        place = failed.sizing.sizes, failed.lanes, way
        probe = next(
            (x for x in self.probes if (x.instance.sizing.sizes, x.instance.lanes, x.way) == place), None
        )
        if probe is None:
            own = self.probes[0].instance.guarantees
            guarantees = replace(own, sizing=replace(own.sizing, sizes=failed.sizing.sizes))
            self.probes.append(probe := Probe(replace(failed, guarantees=guarantees), way))
        probe.counterexamples.append(failure.outcome.model)
