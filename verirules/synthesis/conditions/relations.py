"""A `when` clause over the constants of a rule: bounds, masks, and relations between them."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ...c.syntax import as_conjunct
from ...opcodes.context import MODES
from ...rules.pattern import Constant, Node, Rule, Variable, edited, expressions, nodes, occurrences
from ...terms.float_values import Bits, decode
from ...terms.integers import mask
from .clauses import Quantity, Topics, joined, truths
from .covering import Tests, Truths, conjunctions
from .evidence import ROWS, Columns, Evidence, Labels, Probe, owner, taken
from .offer import Conditioned, fit_of

_SEES_SIGN = re.compile(r"i(lt|ge|min|max|div|rem|mod|abs|sign|mul_high|add_sat|sub_sat|2f\d*)")
_MAX_CONSTANTS, _MAX_TESTS = 5, 3
_CANDIDATES, _GOOD, _BAD, _FEW_DRAWS, _DRAWS = 3072, 128, 256, 4, 20
_CHANCE, _WORTH_OF_A_TOKEN = 0.8, 0.99  # so a name that does about as well is preferred
_LEAST_RECALL = 0.4
_ZEROS = "zeros"  # the column of a point that says how many trailing zeros the analysis knows of


@dataclass
class _Roles:
    """How the rule uses each constant."""

    counts: list[str]
    indices: dict[str, int]
    types: dict[str, str]  # in C, of every constant


def _roles(probe: Probe, prefers_signed: bool) -> _Roles:
    written = {node.name: node.c_type for node in occurrences(probe.instance.rule.search) if node.c_type}
    constants = sorted(probe.instance.guarantees.constants)
    indices = {name: bits for name, bits in probe.indices.items() if name in constants}
    roles = _Roles([name for name in constants if name in probe.counts], indices, {})
    for name in constants:
        if name in probe.floats or probe.size_of[name] == 1:
            usual = "float" if name in probe.floats else "bool"
        else:
            usual = "int" if prefers_signed and name not in (*roles.counts, *roles.indices) else "uint"
        roles.types[name] = written.get(name, usual)
    return roles


def writes_clauses(rule: Rule) -> bool:
    """Whether a clause is the usual way to say what can also be said without one."""
    return rule.when is not None or (rule.release.named and rule.release.when_clauses)


def bit_size_of(name: str, rule: Rule) -> str:
    """In a clause, a constant's own name is its value."""
    is_constant = any(node.is_constant for node in occurrences(rule.search) if node.name == name)
    return f"{name}_def->bit_size" if is_constant else f"{name}->bit_size"


def with_clause(rule: Rule, text: str, types: Mapping[str, str] | None = None) -> Rule:
    """Once a rule has a clause, each of its constants needs a type."""
    types = types or _roles(Evidence(rule, MODES).probes[0], prefers_signed=False).types
    typed = {node.name for node in occurrences(rule.search) if node.c_type}
    marked = [node for node in occurrences(rule.search) if node.is_constant and node.name not in typed]
    first = {node.name: node for node in reversed(marked)}

    def edit(node: Node) -> Node:
        if isinstance(node, Variable) and first.get(node.name) is node:
            return replace(node, c_type=types[node.name])
        return node

    if rule.when is not None:
        text = " && ".join(map(as_conjunct, (rule.when, text)))
    return replace(edited(rule, edit), when=text)


def _sized_variable(probe: Probe, roles: _Roles) -> str:
    """The one whose size the masks and counts refer to: beside a constant, and rather not one itself."""
    sizing, written = probe.instance.sizing, occurrences(probe.instance.rule.search)
    data = [x for x in written if x.name not in (*probe.counts, *probe.indices) and sizing[x] > 1] or written
    classes = {sizing.class_of[x] for x in data if x.name in roles.types}
    return min(data, key=lambda x: (sizing.class_of[x] not in classes, x.name in roles.types)).name


class _Points:
    """Values of the constants in one probe, with many near the border between right and wrong."""

    def __init__(self, probe: Probe, roles: _Roles, width: int, zeros_of: str | None) -> None:
        self.probe, self._roles, self.width, self._zeros_of = probe, roles, width, zeros_of
        self._random = np.random.default_rng(width)
        candidates = self._candidates()
        good, bad, _ = self._labels(candidates, _FEW_DRAWS)
        self.share_good = good.sum() / max((good | bad).sum(), 1)
        likely = taken(candidates, np.flatnonzero(good)[: 2 * _GOOD])
        parts = [likely, self._nudged(likely), taken(candidates, np.flatnonzero(bad)[:_BAD])]
        self._sampled = _distinct({name: np.concatenate([x[name] for x in parts]) for name in candidates})

    def _candidates(self) -> Columns:
        """Half with each constant made from the earlier ones, and half the other way round."""
        halves = [self._made_in_order(names) for names in ([*self._roles.types], [*self._roles.types][::-1])]
        return _distinct({name: np.stack([x[name] for x in halves], axis=1).ravel() for name in halves[0]})

    def _made_in_order(self, names: list[str]) -> Columns:
        random, count = self._random, _CANDIDATES // (8 if self.probe.floats else 2)
        columns: Columns = {}
        for name in (*self._roles.counts, *self._roles.indices):
            below = self.width // self._roles.indices.get(name, 1) or 1
            usual = random.integers(0, below, count, np.uint64)
            usual = np.where(random.random(count) < 0.2, usual & ~np.uint64(7), usual)
            beyond = np.where(
                random.random(count) < 0.5, usual + np.uint64(below), self._resampled(name, count)
            )
            columns[name] = np.where(random.random(count) < 0.75, usual, beyond)
        if self._zeros_of:
            columns[_ZEROS] = random.integers(0, self.probe.size_of[self._zeros_of], count, np.uint64)
        shifts = [bits & np.uint64(self.width - 1) for bits in columns.values()]
        earlier: list[Bits] = []
        for name in names:
            if name not in columns:
                columns[name] = self._related(name, count, shifts, earlier)
                earlier.append(columns[name])
        sizes = self.probe.size_of | {_ZEROS: 8}
        return {name: bits & np.uint64(mask(sizes[name])) for name, bits in columns.items()}

    def _resampled(self, name: str, count: int) -> Bits:
        return self._random.choice(self.probe.rows[f"{name}.0"][:ROWS], count)

    def _related(self, name: str, count: int, shifts: list[Bits], earlier: list[Bits]) -> Bits:
        """A rule is often right only where one constant is made from another."""
        random, own, one = self._random, self._resampled(name, count), np.uint64(1)
        if name in self.probe.floats:
            return np.where(random.random(count) < 0.1, earlier[-1], own) if earlier else own
        ones = np.uint64(mask(self.probe.size_of[name]))
        made = [x for other in earlier for x in (other, ~other, -other, other * (own & np.uint64(15)))]
        for shift in shifts:
            made += [ones >> shift, ones << shift, one << shift, ~(ones << shift)]
            made += [np.uint64(0xFF) << shift, np.uint64(0xFFFF) << shift]
            made += [x for other in earlier for x in (other << shift, other >> shift)]
        if not made:
            return own
        exact = np.stack(made)[random.integers(0, len(made), count), np.arange(count)]
        ways = [own, own, own, exact, exact, exact | own, exact & own]
        mixed: Bits = np.stack(ways)[random.integers(0, len(ways), count), np.arange(count)]
        return mixed

    def _nudged(self, points: Columns) -> Columns:
        """Each point with one bit of one constant flipped, or with one added or taken away."""
        random, count, nudged = self._random, len(next(iter(points.values()))), {}
        chosen = random.integers(0, len(points), count)
        for index, (name, bits) in enumerate(points.items()):
            size = 8 if name == _ZEROS else self.probe.size_of[name]
            flipped = bits ^ (np.uint64(1) << random.integers(0, size, count, np.uint64))
            stepped = np.where(random.random(count) < 0.5, bits + np.uint64(1), bits - np.uint64(1))
            changed = np.where(random.random(count) < 0.5, flipped, stepped) & np.uint64(mask(size))
            nudged[name] = np.where(chosen == index, changed, bits)
        if self._zeros_of:
            nudged[_ZEROS] %= np.uint64(self.probe.size_of[self._zeros_of])
        return nudged

    def _labels(self, points: Columns, draws: int) -> Labels:
        lanes = {name: points[owner(name)] for name in self.probe.widths if owner(name) in points}
        shifts = {name: points[_ZEROS] for name in self.probe.widths if owner(name) == self._zeros_of}
        return self.probe.whatever_else(lanes, self.probe.draws(draws), shifts)

    def labelled(self) -> tuple[Columns, Labels]:
        """With the counterexamples, which are bad whatever the draws say."""
        points, known = dict(self._sampled), len(next(iter(self._sampled.values())))
        for name, bits in points.items():
            values = [
                model.get(f"{self._zeros_of if name == _ZEROS else name}.0", 0)
                for model in self.probe.counterexamples
            ]
            if name == _ZEROS:
                values = [(x & -x).bit_length() - 1 if x else self.width for x in values]
            points[name] = np.append(bits, np.array(values, np.uint64))
        good, bad, is_odd = self._labels(points, _DRAWS)
        is_learned = np.arange(len(good)) >= known
        return points, Labels(good & ~is_learned, bad | is_learned, is_odd)


def _distinct(points: Columns) -> Columns:
    return taken(points, np.sort(np.unique(np.stack(list(points.values())), axis=1, return_index=True)[1]))


class Relations:
    """The search for one kind of clause: with signed or unsigned constants, and with one analysis or none."""

    def __init__(self, evidence: Evidence, prefers_signed: bool, zeros_of: str | None) -> None:
        self._evidence, self._zeros_of = evidence, zeros_of
        self._roles = _roles(evidence.probes[0], prefers_signed)
        self._sized = _sized_variable(evidence.probes[0], self._roles)
        self._points: dict[Probe, _Points] = {}

    def _topics(self, tables: list[tuple[Probe, Columns]]) -> Topics:
        roles, instance = self._roles, tables[0][0].instance

        def constant(name: str) -> Quantity:
            parts = [_in_c(points[name], probe.size_of[name], roles.types[name]) for probe, points in tables]
            return Quantity(name, np.concatenate(parts), 1.0, frozenset([name]))

        def of_type(kind: str) -> list[Quantity]:
            others = (name for name in roles.types if name not in (*roles.counts, *roles.indices))
            return [constant(name) for name in others if roles.types[name] == kind]

        node = next(x for x in occurrences(instance.rule.search) if x.name == self._sized)
        choices = instance.shape.choices[instance.shape.class_of[node]]
        member = bit_size_of(node.name, instance.rule)
        widths = [
            np.full(len(points[min(roles.types)]), x.size_of[node.name], np.uint64) for x, points in tables
        ]
        every = (*nodes(instance.rule.search), *nodes(instance.rule.replace))
        return Topics(
            Quantity(member if len(choices) > 1 else str(choices[0]), np.concatenate(widths), 0.9),
            of_type("uint"),
            of_type("int"),
            of_type("float"),
            [constant(name) for name in roles.counts if roles.types[name] == "uint"],
            [(constant(name), bits) for name, bits in roles.indices.items() if roles.types[name] == "uint"],
            [x.value for x in every if isinstance(x, Constant) and not isinstance(x.value, bool)],
            (self._zeros_of, np.concatenate([x[_ZEROS] for _, x in tables])) if self._zeros_of else None,
        )

    def offers(self, refused: Container[object]) -> Iterator[Conditioned]:
        """At most one: the best clause that turns away every known failure and is not among `refused`."""
        tables, labels, ordinary = [], [], []
        for probe in self._evidence.probes:
            if probe not in self._points:
                self._points[probe] = _Points(probe, self._roles, probe.size_of[self._sized], self._zeros_of)
            points, found = self._points[probe].labelled()
            tables.append((probe, points))
            labels.append(found)
            ordinary.append(probe.ordinary({f"{name}.0": bits for name, bits in points.items()}))
        good, bad, is_odd = (np.concatenate(column) for column in zip(*labels, strict=True))
        good &= ~is_odd
        if not (good.any() and bad.any()) or not (known := self._topics(tables).tests()):
            return
        worth = _WORTH_OF_A_TOKEN ** np.array([test.cost for test in known])
        tests = Tests(truths(known), worth, np.arange(len(known)))

        def clause_of(chosen: tuple[int, ...]) -> Quantity:
            return reduce(lambda left, right: joined(left, "&&", right), (known[index] for index in chosen))

        for chosen in conjunctions(tests, good, bad, _MAX_TESTS):
            clause = clause_of(chosen)
            rest: Truths = good & ~clause.values
            if (
                not self._zeros_of
                and rest.sum() > good.sum() / 4
                and (others := conjunctions(tests, rest, bad, 2))
            ):
                other = clause_of(others[0])
                if (other.values & rest).sum() > good.sum() / 5:
                    clause = joined(clause, "||", other)
            form = with_clause(self._evidence.rule, clause.text, self._roles.types)
            if form.content in refused:
                continue
            fit = fit_of(clause.values, good, bad, np.concatenate(ordinary), is_odd)
            share = fit.recall * float(np.mean([points.share_good for points in self._points.values()]))
            uses_analysis = "num_lsb_zero" in clause.text
            if fit.admitted and fit.recall >= _LEAST_RECALL and uses_analysis == bool(self._zeros_of):
                chance = _CHANCE * _WORTH_OF_A_TOKEN ** (clause.cost / 2)
                yield Conditioned(form, chance, fit._replace(share=share))
            return


def _in_c(bits: Bits, size: int, kind: str) -> np.ndarray:
    if kind == "float":
        with np.errstate(all="ignore"):
            return decode(bits, size)
    return (bits << np.uint64(64 - size)).view(np.int64) >> (64 - size) if kind == "int" else bits


def kinds_of_clause(evidence: Evidence) -> list[Relations]:
    """Those that may suit the rule, the plainest first."""
    probe, rule = evidence.probes[0], evidence.rule
    constants = probe.instance.guarantees.constants
    if not 0 < len(constants) <= _MAX_CONSTANTS or any(f"{name}.0" not in probe.widths for name in constants):
        return []
    kinds = [Relations(evidence, False, None)]
    every = expressions(rule.search) + expressions(rule.replace)
    if any(_SEES_SIGN.fullmatch(x.opcode) or x.condition == "no_signed_wrap" for x in every):
        kinds.append(Relations(evidence, True, None))
    integers = [name for name, size in probe.size_of.items() if size > 1 and name not in probe.floats]
    return kinds + [Relations(evidence, False, name) for name in integers if name not in constants][:2]
