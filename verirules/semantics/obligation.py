"""The formula that says: the replacement refines the search."""

import dataclasses
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice, product

from ..opcodes.context import FloatMode
from ..rules.conditions import FLOAT_USES, LOW_BIT_USES
from ..rules.pattern import Expression, Node, Variable, nodes
from ..solve.outcome import Model
from ..terms.floats import (
    FLOAT_RESULT,
    canonical,
    fabs,
    feq,
    flt,
    flush,
    is_denormal,
    is_finite,
    is_nan,
    is_zero,
)
from ..terms.formats import FORMATS
from ..terms.graph import FALSE, TRUE, Term, all_of, any_of, eq, implies, ite, resize
from ..terms.walk import rebuild, substitute, subterms, transform, variables
from .instances import Instance
from .licences import Licence
from .lowering import Choice, Side, Value
from .search_side import SearchSide

MAX_PICKS = 256


def float_nodes(instance: Instance) -> set[Node]:
    """The nodes that hold floats: those next to a float operation, or joined to one by moves."""
    rule, sizing = instance.rule, instance.sizing
    found: set[object] = {rule.search} if rule.search.condition in FLOAT_USES else set()
    links: list[tuple[object, object]] = [(rule.search, rule.replace)]
    every = [*nodes(rule.search), *nodes(rule.replace)]
    for node in every:
        if isinstance(node, Variable):
            links.append((node, node.name))
        elif isinstance(node, Expression):
            opcode = sizing.opcode(node)
            parts = zip((node, *node.operands), (opcode.output, *opcode.inputs), strict=True)
            found.update(part for part, kind in parts if kind.is_float)
            if opcode.moves:
                links += [(node, operand) for operand in node.operands[bool(opcode.selector) :]]
    while fresh := [link for link in links if (link[0] in found) != (link[1] in found)]:
        found.update(*fresh)
    return {node for node in every if node in found}


class Obligation:
    """For one instance in one float mode. With `inputs`, everything but the search's choices is concrete."""

    over_reals = False

    def __init__(
        self,
        instance: Instance,
        mode: FloatMode,
        licence: Licence,
        inputs: Model | None = None,
        unrounded: Collection[Expression] = (),
        replace: Side | None = None,
    ) -> None:
        self.instance, self.mode, self.licence, self.unrounded = instance, mode, licence, unrounded
        self.search = SearchSide(instance, mode, inputs, self.over_reals, unrounded, licence=licence)
        self.replace = replace or Side(instance, mode, inputs, self.over_reals, unrounded)
        self.lanes = [
            (self.search.value(instance.rule.search, lane), self.replace.value(instance.rule.replace, lane))
            for lane in range(instance.shape.lanes)
        ]

    def replayed(self, inputs: Model | None) -> "Obligation":
        return type(self)(self.instance, self.mode, self.licence, inputs, self.unrounded)

    @property
    def matchable(self) -> Term:
        return all_of(self.search.matchable + self.replace.matchable)

    def assuming(self, claim: Term) -> Term:
        return implies(all_of(self.search.assumptions + self.replace.assumptions), claim)

    @property
    def never_defined(self) -> Term:
        """Valid if no input meets the conditions with a defined search."""
        return self.assuming(all_of(search.poison for search, _ in self.lanes))

    def agrees(self, search: Value, replace: Value) -> Term:
        use = self.instance.rule.search.condition or ""
        if use in LOW_BIT_USES:
            used = min(LOW_BIT_USES[use], search.number.width)
            return eq(resize(search.bits, used), resize(replace.bits, used))
        read = flush if use in FLOAT_USES and search.number.width in self.mode.flush else canonical
        if use not in FLOAT_USES and search.computed is FALSE:
            return eq(search.number, replace.bits)
        same = eq(read(search.number), read(replace.number))
        if FLOAT_USES.get(use):
            return same | (is_zero(read(search.number)) & is_zero(read(replace.number)))
        if use in FLOAT_USES:
            return same
        return (
            same if search.computed is TRUE else ite(search.computed, same, eq(search.number, replace.bits))
        )

    @cached_property
    def refines(self) -> Term:
        """The claim for one set of the search's choices, which are its `?search` variables."""
        lanes = (s.poison | (~r.poison & self.agrees(s, r)) for s, r in self.lanes)
        return self.assuming(all_of(lanes))

    def _candidates(self, choice: Choice) -> list[Term]:
        """The picks worth trying for a choice of the search."""
        if choice.pick.width == 1:
            return [FALSE, TRUE]
        offers = [other for other in self.replace.choices.values() if other.pick.width == choice.pick.width]
        twins = [other.pick for other in offers if other.nan_of is choice.nan_of]
        if twins:
            return twins
        leaves = [term for term in subterms(*[replace.bits for _, replace in self.lanes]) if not term.args]
        leaves = [term for term in leaves if term.width == choice.pick.width]
        if choice.nan_of is not None:
            leaves = [term for term in leaves if is_nan(term) is not FALSE]
        return list(dict.fromkeys([*(other.pick for other in offers), *leaves, choice.pick.like(0)]))

    def _picks(self) -> Iterator[dict[Term, Term]]:
        present = set(variables(self.refines))
        choices = [choice for choice in self.search.choices.values() if choice.pick in present]
        for picks in islice(product(*map(self._candidates, choices)), MAX_PICKS):
            yield {choice.pick: pick for choice, pick in zip(choices, picks, strict=True)}

    @cached_property
    def goal(self) -> Term:
        """Valid only if, for every input and pick of the replacement, some pick of the search matches."""
        claim = self.refines
        if not self.search.choices:
            return claim
        goal = FALSE
        for picks in self._picks():
            goal |= substitute(claim, picks)
            if goal is TRUE:
                break
        return goal

    @property
    def goal_without_nan_choices(self) -> Term:
        """Weaker than `goal`: it leaves out the inputs on which an untried pick might match."""
        defaults = {choice.pick: choice.pick.like(0) for choice in self.search.choices.values()}
        open_choices = [is_nan(c.nan_of) for c in self.search.choices.values() if c.nan_of is not None]
        return self.goal | substitute(any_of(open_choices), defaults)


class DenormalObligation(Obligation):
    """The replacement passes on no denormal that the search would have flushed."""

    def agrees(self, search: Value, replace: Value) -> Term:
        if search.number.width not in self.mode.flush:
            return TRUE
        if self.instance.rule.search.condition in FLOAT_USES:
            return TRUE
        return ~(search.computed & is_denormal(replace.number))

    def _ignores_denormals(self, side: Side, root: Node, lane: int) -> Term:
        floats = (node for node in float_nodes(self.instance) if isinstance(node, Variable))
        names = {node.name for node in floats if self.instance.sizing[node] in self.mode.flush}
        again = dataclasses.replace(side, values={}, assumptions=[], matchable=[], flushed=names)
        return eq(side.value(root, lane).number, again.value(root, lane).number)

    def _holds(self, lane: int) -> Term:
        (search, replace), rule = self.lanes[lane], self.instance.rule
        if search.computed is not FALSE or rule.search.condition in FLOAT_USES:
            return search.poison | self.agrees(search, replace)
        # Within an integer, a denormal shows only as a dependence on it.
        flushes = self._ignores_denormals(self.search, rule.search, lane)
        return search.poison | implies(flushes, self._ignores_denormals(self.replace, rule.replace, lane))

    @cached_property
    def refines(self) -> Term:
        return self.assuming(all_of([self._holds(lane) for lane in range(len(self.lanes))]))


class RealObligation(Obligation):
    """Wherever the search is defined over the reals, the replacement is defined and equal."""

    over_reals = True

    def _read_as_floats(self, node: Node, as_float: bool) -> Iterator[Node]:
        if isinstance(node, Variable) and as_float:
            yield node
        elif isinstance(node, Expression):
            opcode = self.instance.sizing.opcode(node)
            for index, (operand, kind) in enumerate(zip(node.operands, opcode.inputs, strict=True)):
                passed_on = opcode.moves and not (opcode.selector and index == 0)
                yield from self._read_as_floats(operand, as_float if passed_on else kind.is_float)

    @cached_property
    def real_inputs(self) -> frozenset[Term]:
        """The lanes of the variables that the search reads as floats. They range over finite values."""
        computes = any(s.computed is not FALSE or r.computed is not FALSE for s, r in self.lanes)
        read = set(self._read_as_floats(self.instance.rule.search, computes))
        lanes = (value.number for (node, _), value in self.search.values.items() if node in read)
        return frozenset(lane for lane in lanes if lane.op == "var")

    def assuming(self, claim: Term) -> Term:
        def build(term: Term, args: tuple[Term, ...]) -> Term:
            term = rebuild(term, args)
            if term.op not in ("is_nan", "is_inf", "is_denormal"):
                return term
            (x,) = term.args
            if x.op not in FLOAT_RESULT and x not in self.real_inputs:
                return term
            least_normal = x.like(FORMATS[x.width].smallest_normal)
            return ~feq(x, x.like(0)) & flt(fabs(x), least_normal) if term.op == "is_denormal" else FALSE

        return transform(super().assuming(claim), build)

    def agrees(self, search: Value, replace: Value) -> Term:
        computed = search.computed | replace.computed
        if self.instance.rule.search.condition in FLOAT_USES:
            computed = TRUE
        if computed is FALSE:
            return super().agrees(search, replace)
        finite = is_finite(search.number)
        equal = is_finite(replace.number) & feq(search.number, replace.number)
        return ite(computed & finite, equal, eq(search.number, replace.number))
