"""A replacement for a search whose literals have become `#` variables.

Its constants become formulas of those. Where that is not always right, a select on constants takes over the
other cases, since Mesa folds such a select away. Failing that, the rule gets the weakest condition.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...rules.pattern import Constant, Node, Rule, Variable, edited, expressions, nodes, occurrences
from ...semantics.guarantees import built_bits, float_nodes, shape_of
from ...semantics.instances import Instance
from ...semantics.obligation import Obligation
from ...solve.outcome import Model
from ...synthesis.arrays import evaluated
from ...synthesis.bank import Tree
from ...synthesis.conditions.weakest import conditions_around
from ...synthesis.cost import Price, Prices
from ...synthesis.holding import Judge, counted_instances
from ...synthesis.replacements import QUICK, ReplacementSearch, is_sized_alike, plainest_instance
from ...synthesis.vocabulary import BOOLEAN, kind_of
from ...synthesis.writing import Writer, constant, instruction, with_nodes
from ...terms.walk import variables
from .fitting import Filling, Fitter
from .formulas import Formulas
from .parts import still_rewrites
from .sizes import widest
from .symbols import Symbolic
from .table import CaseTable

_MOST_HOLES = 8
_ROUNDS = 6  # of fitting and learning
_OTHER_CASES, _OTHER_SHAPES = 6, 2


class Freed(NamedTuple):
    rule: Rule
    is_total: bool  # the new variables have no conditions


def _holes(rule: Rule) -> list[Constant]:
    return [node for node in nodes(rule.replace) if isinstance(node, Constant)]


class _Shape:
    """One replacement with its constants as holes. Formulas are sought that would suit any size."""

    def __init__(self, symbolic: Symbolic, judge: Judge) -> None:
        self._rule, self._origin, self._judge = symbolic.rule, symbolic.origin, judge
        self._counterexamples: list[Model] = []
        narrow = plainest_instance(self._rule)
        assert narrow
        alike = {x.mode: x for x in counted_instances(widest(self._rule)) if is_sized_alike(narrow, x)}
        self._instances, self._instance = alike, alike.get(narrow.mode, narrow)
        self._floats = float_nodes(self._instance.rule, self._instance.sizing)
        self._holes = _holes(self._instance.rule)
        self.fits: list[Filling] = []
        self.table: CaseTable

    def _literal(self, node: Constant) -> Tree:
        kind = kind_of(node, self._instance.shape, self._instance.sizing)
        return Tree(kind, bits=built_bits(node, kind.size))

    def _written(self, fit: Filling, otherwise: tuple[Tree, Tree] | None, explicit: bool) -> Rule:
        instance = self._instance
        free = [group for group, sizes in enumerate(instance.shape.choices) if len(sizes) > 1]
        narrow = shape_of(self._rule)
        pairs = zip(nodes(instance.rule.search), nodes(self._rule.search), strict=True)
        stay_free = {
            instance.shape.class_of[x] for x, own in pairs if len(narrow.choices[narrow.class_of[own]]) > 1
        }
        writer = Writer(instance.rule, instance.shape, instance.sizing, {*free} - stay_free, explicit)
        new: dict[Node, Node] = {
            own: writer.write(tree, hole in self._floats)
            for own, hole, tree in zip(_holes(self._rule), self._holes, fit.trees, strict=True)
            if tree.operation or tree.node
        }
        rule = with_nodes(self._rule, new)
        if otherwise is None:
            return rule
        test, other = (
            writer.write(otherwise[0], False),
            writer.write(otherwise[1], instance.rule.search in self._floats),
        )
        return replace(rule, replace=instruction(rule, "bcsel", test, rule.replace, other))

    def written(self, fit: Filling, otherwise: tuple[Tree, Tree] | None = None) -> Rule | None:
        for explicit in (False, True):
            with suppress(InputError):
                shape_of(rule := self._written(fit, otherwise, explicit))
                return rule
        return None

    def _others(self, formulas: Formulas, wrong: np.ndarray) -> Iterator[tuple[Tree, np.ndarray]]:
        """Replacements without instructions, each with the cases in which it is right."""
        instance, search = self._instance, self._instance.rule.search
        kind = kind_of(search, instance.shape, instance.sizing)
        right = self.table.right_as_result(self.table.usual_results()[:, None])
        if right[wrong].all() and (found := formulas.giving(kind, self.table.usual_results(), wrong)):
            yield found.tree, self.table.right_as_result(found.values[:, None])
        for node in {x.name: x for x in occurrences(search)}.values():
            if kind_of(node, instance.shape, instance.sizing) == kind:
                yield Tree(kind, node=node), self.table.right_as_result(self.table.input(node.name))

    def _guarded(self, fit: Filling, fitter: Fitter, formulas: Formulas) -> Rule | None:
        """With a test for the cases in which the fit is right, and a value for the others."""
        self.table.aim(fit.values)
        for other, right in self._others(formulas, ~fit.right):
            decisive = (right != fit.right) & self.table.counts
            if not (right | fit.right).all() or not (decisive & fit.right).any():
                continue
            if test := formulas.giving(BOOLEAN, fit.right.astype(np.uint64), decisive):
                return self.written(fitter.plainest(fit, test.values == 1), (test.tree, other))
        return None

    def _guess(self) -> Rule | None:
        self.table = CaseTable(self._instance, self._holes, self._origin, self._counterexamples)
        formulas = Formulas(self._instance, self.table)
        fitter = Fitter(self.table, formulas, list(map(self._literal, self._holes)))
        self.fits = fitter.fits()
        if self.fits and self.fits[0].right.all():
            return self.written(self.fits[0])
        return next(filter(None, (self._guarded(fit, fitter, formulas) for fit in self.fits)), None)

    def has_room(self, fit: Filling) -> bool:
        """Whether it is right for other values of each new variable, so that a condition could be of use."""
        right = fit.right & self.table.counts
        return all(len(set(self.table.constants[name][right].tolist())) > 2 for name in self._origin)

    def total(self) -> Rule | None:
        """Proved for all values of the new variables."""
        tried: set[str] = set()
        while len(tried) < _ROUNDS and (rule := self._guess()) and rule.text not in tried:
            tried.add(rule.text)
            ruling = self._judge.rule_on(rule)
            if ruling.holds:
                return rule
            if not (ruling.failure and is_sized_alike(self._instance, ruling.failure.obligation.instance)):
                break
            self._counterexamples.append(ruling.failure.outcome.model)
            self._instance = self._instances.get(ruling.failure.obligation.instance.mode, self._instance)
        return None


def _at(symbolic: Symbolic, instance: Instance, values: dict[str, int]) -> Rule:
    """The search with literals again."""
    floats = float_nodes(instance.rule, instance.sizing)

    def literal(node: Node) -> Node:
        if isinstance(node, Variable) and node.name in symbolic.origin:
            return constant(values[node.name], kind_of(node, instance.shape, instance.sizing), node in floats)
        return node

    return edited(symbolic.rule, literal)


def _other_shapes(
    symbolic: Symbolic, cases: Sequence[dict[str, int]], most: Price, judge: Judge, opcodes: Collection[str]
) -> Iterator[Symbolic]:
    """The concrete rule may be a lucky case. These have the replacements that some other cases need."""
    instance = plainest_instance(symbolic.rule)
    assert instance
    seen = {tuple(node.opcode for node in expressions(symbolic.rule.replace))}
    for values in cases:
        with suppress(InputError):
            concrete = _at(symbolic, instance, values)
            found = ReplacementSearch(concrete, judge, QUICK, opcodes).best(most)
            if found is None:  # then no rule is right for all cases, and cheap
                return
            shape = tuple(node.opcode for node in expressions(found.rule.replace))
            is_new = shape and shape not in seen and still_rewrites(found.rule)
            if is_new and str(found.rule.search) == str(concrete.search):
                seen.add(shape)
                rule = replace(symbolic.rule, replace=found.rule.replace, condition=found.rule.condition)
                yield symbolic._replace(rule=rule, origin={name: values[name] for name in symbolic.origin})
                if len(seen) > _OTHER_SHAPES:
                    return


def _keeps_the_concrete_rule(symbolic: Symbolic, rule: Rule) -> bool:
    """Whether the literals meet the new conditions, whatever the other variables are."""
    for instance in counted_instances(rule):
        for test in Obligation(instance, instance.ways[0]).search.matchable:
            origin = {x: symbolic.origin.get(x.param.partition(".")[0]) for x in variables(test)}
            known = {x: bits % (1 << x.width) for x, bits in origin.items() if bits is not None}
            if known and (len(known) < len(origin) or not evaluated([test], known, (1,))[0][0]):
                return False
    return True


def freed(symbolic: Symbolic, judge: Judge, opcodes: Collection[str], only_total: bool) -> Freed | None:
    """A proved rule with this search, that matches at least what the concrete one did."""
    if len(_holes(symbolic.rule)) > _MOST_HOLES:
        return None
    try:
        instance, shape = plainest_instance(symbolic.rule), _Shape(symbolic, judge)
    except InputError:  # a float literal was what kept the search to float sizes
        return None
    if rule := shape.total():
        return Freed(rule, is_total=True)
    assert instance
    if not shape.fits:
        return None
    prices = Prices(symbolic.rule, instance.sizing)
    before, after = prices[symbolic.rule.search], prices[symbolic.rule.replace]
    most = after if after.instructions else Price(before.cost - 1, before.instructions)
    cases = shape.table.plainest(~shape.fits[0].right, _OTHER_CASES)
    for other in _other_shapes(symbolic, cases, most, judge, opcodes) if symbolic.frees_all else ():
        with suppress(InputError):
            if rule := _Shape(other, judge).total():
                return Freed(rule, is_total=True)
    if only_total:
        return None
    for rule in filter(None, (shape.written(fit) for fit in shape.fits if shape.has_room(fit))):
        for found in conditions_around(rule, symbolic.origin, judge):
            if _keeps_the_concrete_rule(symbolic, found.rule):
                return Freed(found.rule, is_total=False)
    return None
