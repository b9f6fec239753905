"""Repairs of the replacement alone. They keep every match, so they come first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..opcodes.bitwise import SHIFTS
from ..prove.refinement import Answer
from ..rules.pattern import Constant, Expression, Node, Rule, expressions, nodes
from ..semantics.guarantees import float_nodes, shape_of
from ..semantics.instances import Instance
from ..synthesis.conditions.evidence import ROWS, Columns, Evidence, taken
from ..synthesis.cost import Price, Prices
from ..synthesis.holding import Judge, counted_instances
from ..synthesis.holes import with_solved_constants
from ..synthesis.replacements import QUICK, ReplacementSearch, is_sized_alike, plainest_instance
from ..synthesis.vocabulary import OPTIONAL, PORTABLE, stem_of
from ..synthesis.writing import instruction, with_nodes, with_sizes
from .corrections import GUARD, ONE_STEP, OTHER_TOKEN, Correction, Corrections, are_similar
from .draft import Draft
from .purpose import idle_steps, is_needed_lowering, price, rebuilds_search
from .scan import Scan

_BAD_ROWS, _GOOD_ROWS = 24, 32
_MAX_PROOFS = 16  # in one round
# Each place that is scanned costs about as much as the rule has nodes.
_SCAN_WORK, _SECOND_SCAN_WORK = 12_000, 4_000
_MAX_FIRST_CHANGES, _MAX_SOLVED_CONSTANTS, _MAX_TIDIED = 36, 6, 4
# What is left of a rule whose replacement costs more than its search, or that not all hardware can run.
_DEARER, _MAY_BE_MISSING = 0.6, 0.5
_MAX_CLOSER, _RARE = 3, 0.05  # a fault on fewer of the samples is a corner case
_FARTHEST = GUARD + 1
_ALWAYS_LOWERED_IF_MISSING = ("ibitfield_extract", "ubitfield_extract")


class Closer(NamedTuple):
    """A small change after which the rule is still wrong, but much less often."""

    rule: Rule
    is_nearly_right: bool


def _copy(node: Node, new: Mapping[Node, Node], constants: Mapping[Node, int]) -> Node:
    """No node is used twice, as each has a size of its own."""
    if node in new:
        return _copy(new[node], {}, constants)
    if isinstance(node, Expression):
        return replace(node, operands=tuple(_copy(operand, new, constants) for operand in node.operands))
    return Constant(constants[node]) if node in constants else replace(node)


def _changed(rule: Rule, change: Correction, constants: Mapping[Node, int] | None = None) -> Rule:
    return replace(
        rule, replace=_copy(rule.replace, dict.fromkeys(change.places, change.new), constants or {})
    )


def _places(instance: Instance) -> list[tuple[Node, ...]]:
    """Parts that are written alike may be one Python variable, so they change together or one at a time."""
    alike: dict[tuple[str, int], list[Node]] = defaultdict(list)
    for node in nodes(instance.rule.replace):
        alike[str(node), instance.shape.class_of[node]].append(node)
    singles = [(node,) for group in alike.values() if len(group) > 1 for node in group]
    return [*map(tuple, alike.values()), *singles]


def _opcodes(side: Node) -> set[str]:
    return {node.opcode for node in expressions(side)}


def _brings_back_opcode(rule: Rule, form: Rule) -> bool:
    """The one that the rule is there to remove."""
    return rule.search.opcode in _opcodes(form.replace) - _opcodes(rule.replace)


def _needs_option(name: str, rule: Rule) -> bool:
    """Whether a back end gets the opcode only if it asks, and the rule does not test that."""
    return name in OPTIONAL and OPTIONAL[name].partition("{")[0] not in rule.condition


def _is_exotic(name: str, rule: Rule) -> bool:
    """Not every back end has it, and the rule has no opcode of its kind."""
    if stem_of(name) in PORTABLE or name in OPTIONAL or name in _ALWAYS_LOWERED_IF_MISSING:
        return False
    own = (x for x in _opcodes(rule.search) | _opcodes(rule.replace) if stem_of(x) not in PORTABLE)
    return not any(are_similar(name, other) for other in own)


def _node_count(rule: Rule) -> int:
    return len([*nodes(rule.search), *nodes(rule.replace)])


class _Attempt:
    """The changes of one rule, on the rows of one instance."""

    def __init__(self, instance: Instance, rows: Columns) -> None:
        self.rule, self.scan, shape = instance.rule, Scan(instance, rows), instance.shape
        free = [group for group, sizes in enumerate(shape.choices) if len(sizes) > 1]
        self._free = free[0] if len(free) == 1 else None
        self.changes = Corrections(
            self.rule, instance.sizing, instance.sizing.sizes[free[0]] if len(free) == 1 else None
        )
        self.places = _places(instance)[: _SCAN_WORK // _node_count(self.rule)]

    def wrong_rows(self, nearest: float, farthest: float) -> dict[Correction, int]:
        found: dict[Correction, int] = {}
        for places in self.places:
            changes = [x for x in self.changes.of(places, farthest) if x.distance > nearest]
            found |= {x: int((~right).sum()) for x, right in self.scan.right(places, changes).items()}
        return found

    def forms(self, change: Correction) -> tuple[Rule, ...]:
        """One rule, or one for each size if the change speaks of the size."""
        offsets = {
            node: self.changes.per_size[node] for node in nodes(change.new) if node in self.changes.per_size
        }
        if not offsets or self._free is None:
            return (_changed(self.rule, change),)
        shape = self.scan.instance.shape
        sizes = sorted({instance.sizing.sizes[self._free] for instance in counted_instances(self.rule)})
        forms = []
        for bits in sizes:
            built = _changed(self.rule, change, {node: bits + more for node, more in offsets.items()}).replace
            forms.append(replace(with_sizes(self.rule, shape, {self._free: bits}), replace=built))
        return tuple(forms)


class Mending:
    def __init__(self, rule: Rule, failure: Answer, judge: Judge) -> None:
        self._rule, self._judge, self._tried = rule, judge, set[object]()
        evidence = Evidence(rule, [failure.obligation.instance.mode])
        evidence.learn(failure)
        labelled = [(probe, probe.labels_of_rows()) for probe in evidence.probes]
        probe, (good, bad, _) = min(labelled, key=lambda x: (not x[1].bad[:ROWS].any(), not x[1].bad.any()))
        self._is_relaxed = bool(probe.instance.guarantees.inexact)
        failing = np.flatnonzero(bad[:ROWS])[:_BAD_ROWS].tolist()
        if not (self._is_relaxed and failing):  # a counterexample over the reals may not be one in floats
            failing += range(ROWS, len(bad))
        self._failing = len(failing)
        self._share_wrong = bad.sum() / (good | bad).sum()
        self._rows = taken(probe.rows, failing + np.flatnonzero(good)[:_GOOD_ROWS].tolist())
        self._instance = replace(probe.instance, ways=(probe.way,))
        self._attempt = _Attempt(self._instance, self._rows)
        self._near = self._attempt.wrong_rows(0, ONE_STEP)

    def _draft(self, forms: tuple[Rule, ...], is_leap: bool = False) -> Draft | None:
        """None if the rule would lose its point. A leap is more than one change. Nothing is proved here."""
        rule, form = self._rule, forms[len(forms) // 2]
        try:
            before, after = plainest_instance(rule), plainest_instance(form)
        except InputError:
            return None
        if not (before and after) or rebuilds_search(form):
            return None
        if idle_steps(form) > idle_steps(rule):
            return None
        searched, old = (price(rule, side, before.sizing) for side in (rule.search, rule.replace))
        new = price(form, form.replace, after.sizing)
        grows = len(expressions(form.replace)) > len(expressions(rule.replace))
        if (
            old < searched <= new
            and new > old + 0.5
            and (grows or is_leap or _brings_back_opcode(rule, form))
        ):
            return None
        if is_leap and new >= searched and _brings_back_opcode(rule, form):
            return None
        added = _opcodes(form.replace) - _opcodes(rule.search) - _opcodes(rule.replace)
        widens = max(after.sizing.sizes) == 64 > max(before.sizing.sizes)
        if widens or any(_needs_option(name, rule) for name in added):
            return Draft(forms, ("replacement",), _MAY_BE_MISSING, needs_review=True)
        is_dearer = new > max(searched, old) + 0.5 and not is_needed_lowering(rule)
        is_exotic = any(_is_exotic(name, rule) for name in added)
        survives = _DEARER if is_dearer and grows else 1.0
        return Draft(forms, ("replacement",), survives, is_exotic or is_dearer)

    def _tidied(self, draft: Draft, change: Correction) -> Draft:
        """Without the steps that the change has made idle."""
        if len(draft.rules) > 1 or not isinstance(change.new, Expression):
            return draft
        (rule,) = draft.rules
        alike = [x for x in expressions(rule.replace) if x.opcode in (change.new.opcode, "fcanonicalize")]
        for node in alike[::-1] if 1 < len(alike) <= _MAX_TIDIED else ():
            shorter = _changed(rule, Correction(0, (node,), node.operands[0]))
            if shorter.text != self._rule.text and self._draft((shorter,)) and self._judge.holds(shorter):
                return draft._replace(rules=(shorter,))
        return draft

    def _first_proved(
        self, attempt: _Attempt, changes: Iterable[Correction], fits: bool = True
    ) -> Draft | None:
        """`fits`: the changes keep the sizes, so that each counterexample can sort out the later ones."""
        proofs = learned = 0
        for change in changes:
            if learned and not self._is_right(attempt, change):
                continue
            forms = attempt.forms(change)
            if forms[0].content in self._tried or not (
                draft := self._draft(forms, attempt is not self._attempt)
            ):
                continue
            self._tried.add(forms[0].content)
            ruling = next((x for x in map(self._judge.rule_on, forms) if not x.holds), None)
            if ruling is None:
                plain = tuple(self._with_plain_counts(form, self._rule) for form in forms)
                return self._tidied(draft._replace(rules=plain), change)
            if fits and not self._is_relaxed and (failure := ruling.failure):
                failed = failure.obligation
                if is_sized_alike(self._instance, failed.instance) and failed.mode == self._instance.ways[0]:
                    attempt.scan.learn(failure.outcome.model)
                    learned += 1
            if (proofs := proofs + 1) == _MAX_PROOFS and fits:
                break
        return None

    def _is_right(self, attempt: _Attempt, change: Correction) -> bool:
        return all(right.all() for right in attempt.scan.right(change.places, [change]).values())

    def _promising(self, wrong_rows: Mapping[Correction, int]) -> list[Correction]:
        """Rounding may spoil a few rows of a rule that is free to round otherwise."""
        allowed = min(3, self._failing // 4) if self._is_relaxed else 0
        found = (change for change, wrong in wrong_rows.items() if wrong <= allowed)
        return sorted(found, key=lambda x: (wrong_rows[x] > 0, x.distance, len(x.places)))

    def by_one_token(self) -> Draft | None:
        attempt = self._attempt
        resized = (change for places in attempt.places for change in attempt.changes.resized(places))
        return self._first_proved(attempt, self._promising(self._near)) or self._first_proved(
            attempt, sorted(resized, key=lambda change: change.distance), fits=False
        )

    def by_one_change(self) -> Draft | None:
        return self._first_proved(
            self._attempt, self._promising(self._attempt.wrong_rows(ONE_STEP, _FARTHEST))
        )

    @property
    def _constants(self) -> list[Constant]:
        return [
            x for x in nodes(self._rule.replace) if isinstance(x, Constant) and self._instance.sizing[x] > 1
        ]

    def _with_more_holes(self) -> Iterator[tuple[Rule, list[Constant]]]:
        rule, sizing, written = self._rule, self._instance.sizing, self._constants
        if len(written) <= 3:
            yield from ((rule, list(pair)) for pair in combinations(written, 2))
        if sizing[rule.search] > 1 and not isinstance(rule.replace, Constant):
            is_float = rule.search in float_nodes(rule, sizing)
            for name in ("fmul", "fadd") if is_float else ("iand", "iadd"):
                hole = Constant(2.0 if is_float else 2)  # any value that does something
                yield replace(rule, replace=instruction(rule, name, rule.replace, hole)), [hole]

    def by_solving_a_constant(self) -> Draft | None:
        return self._solved((self._rule, [node]) for node in self._constants[:_MAX_SOLVED_CONSTANTS])

    def by_solving_more(self) -> Draft | None:
        """For two constants, or for a mask, a factor or a term that is missing."""
        return self._solved(self._with_more_holes())

    def _solved(self, forms: Iterable[tuple[Rule, list[Constant]]]) -> Draft | None:
        for form, holes in forms:
            with suppress(InputError):
                if form is self._rule or self._draft((form,)):
                    solved = with_solved_constants(form, holes, self._judge)
                    if solved and (draft := self._draft((self._with_plain_counts(solved, form),))):
                        return draft
        return None

    def _with_plain_counts(self, solved: Rule, form: Rule) -> Rule:
        """A shift count that was found may be right only because it wraps round: -1 for 63."""
        shape, written = shape_of(solved), {str(x) for x in nodes(form.replace)}
        plain: dict[Node, Node] = {}
        for node in expressions(solved.replace):
            count, sizes = node.operands[-1], shape.choices[shape.class_of[node]]
            if node.opcode not in SHIFTS or not isinstance(count, Constant) or str(count) in written:
                continue
            if len(sizes) == 1 and not 0 <= count.value < sizes[0]:
                plain[count] = Constant(count.value % sizes[0])
        shorter = with_nodes(solved, plain)
        return shorter if plain and self._judge.holds(shorter) else solved

    def _first_changes(self) -> list[Correction]:
        slips = [change for change in self._near if change.distance <= OTHER_TOKEN]
        best = sorted(self._near, key=lambda change: (self._near[change], change.distance))[
            : _MAX_FIRST_CHANGES // 3
        ]
        return list(dict.fromkeys(best + sorted(slips, key=lambda x: (x.distance, self._near[x]))))

    def _attempt_after(self, change: Correction) -> _Attempt | None:
        with suppress(InputError):
            for instance in counted_instances(_changed(self._rule, change), [self._instance.mode]):
                if is_sized_alike(self._instance, instance):
                    return _Attempt(replace(instance, ways=self._instance.ways), self._rows)
        return None

    def by_two_tokens(self) -> Draft | None:
        """A rule that is nearly right has one fault, and not two that almost cancel."""
        work = len(self._attempt.places) * _node_count(self._rule)
        count = min(_MAX_FIRST_CHANGES, 2 + _SECOND_SCAN_WORK // max(work, 1))
        for first in self._first_changes()[: count if self._share_wrong >= _RARE else 0]:
            if (attempt := self._attempt_after(first)) and not self._judge.is_spent:
                seconds = self._promising(attempt.wrong_rows(0, ONE_STEP))[:4]
                if draft := self._first_proved(attempt, seconds):
                    return draft._replace(survives=0.95 * draft.survives)
        return None

    def anew(self) -> Draft | None:
        """Another replacement altogether, which is cheaper than the search."""
        rule = self._rule
        with suppress(InputError):
            search = ReplacementSearch(rule, self._judge, QUICK)
            own = Prices(rule, self._instance.sizing)[rule.replace]
            found = search.best(Price(search.price.cost - 1, own.instructions + 1))
            if found and found.keeps_sizes and (draft := self._draft((found.rule,), is_leap=True)):
                return draft._replace(survives=0.8, needs_review=True)
        return None

    def _right_but_for_booleans(self) -> Iterator[Rule]:
        """At one bit a search's number is its lowest bit, and a replacement's is whether it is not zero.

        So the constant that a bitwise rule needs at all other sizes may be wrong there.
        """
        rule, shape = self._rule, self._instance.shape
        group = shape.class_of[rule.search]
        if 1 not in shape.choices[group] or (bits := self._instance.sizing[rule.search]) == 1:
            return
        sized = replace(with_sizes(rule, shape, {group: bits}), replace=rule.replace)
        forms = [(sized, [node]) for node in self._constants[:_MAX_SOLVED_CONSTANTS]]
        if forms and not self._judge.holds(sized) and (draft := self._solved(forms)):
            yield replace(rule, replace=draft.rules[0].replace)

    def closer(self) -> list[Closer]:
        """The changes that may be half of a repair."""
        found = [Closer(form, True) for form in self._right_but_for_booleans()]
        for change in sorted(self._near, key=lambda change: (self._near[change], change.distance)):
            is_nearly_right = self._near[change] <= self._failing / 4
            if len(found) == _MAX_CLOSER or self._near[change] >= self._failing or self._share_wrong < _RARE:
                break
            if change.distance < OTHER_TOKEN or (is_nearly_right and change.distance == OTHER_TOKEN):
                form = _changed(self._rule, change)
                found += [Closer(form, is_nearly_right)] if self._draft((form,), is_leap=True) else []
        return found
