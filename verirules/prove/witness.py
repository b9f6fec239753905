"""Replaying a counterexample on concrete values, and writing down every step of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product

import numpy as np

from ..rules.pattern import Constant, Expression, Node, Variable, expressions, nodes
from ..semantics.guarantees import float_nodes
from ..semantics.instances import Instance
from ..semantics.lowering import Side
from ..semantics.narrowing import adds_no_freedom
from ..semantics.obligation import Obligation
from ..semantics.operation import Value
from ..solve import sampling
from ..solve.bits import stages
from ..solve.budget import Budget
from ..solve.outcome import Model
from ..solve.reals import extended
from ..solve.reals.values import Real, nearest_bits, real_values
from ..solve.shrinking import shrink, shrink_bits
from ..terms.evaluate import value_of, values_of
from ..terms.floats import FUNCTIONS
from ..terms.formats import FORMATS
from ..terms.graph import Term, all_of, const
from ..terms.integers import mask
from ..terms.specials import Specials
from ..terms.walk import rebuild, transform, variables
from .results import Counterexample

_REPLAY_SECONDS = 2.0


def decimal(bits: int, width: int) -> str:
    """The shortest decimal that reads back to the bits."""
    return str(np.dtype(f"f{width // 8}").type(FORMATS[width].decode(bits)))


def _shrunk_over_reals(obligation: Obligation, goal: Term, model: Model) -> Model:
    def fails(trial: Model) -> bool:
        return extended.falsifies(trial, goal)

    def fails_visibly(trial: Model) -> bool:
        """The two sides still differ when they are rounded for the report."""
        if not fails(trial):
            return False
        example = describe(obligation, trial)
        return example.search != example.replace

    visible = next(filter(fails_visibly, chain([model], sampling.models(goal, 64))), None)
    keeps = fails if visible is None else fails_visibly

    def first_failing(current: Model, variable: Term, values: Sequence[int]) -> int | None:
        return next((bits for bits in values if keeps({**current, variable.param: bits})), None)

    return shrink(goal, model if visible is None else visible, first_failing)


def shrunk(obligation: Obligation, goal: Term, model: Model) -> Model:
    if obligation.over_reals:
        return _shrunk_over_reals(obligation, goal, model)
    return shrink_bits(goal, model)


def _with_real_functions(term: Term, args: tuple[Term, ...]) -> Term:
    term = rebuild(term, args)
    return const(value_of(term, {}), term.width) if term.op in FUNCTIONS and not variables(term) else term


def _every_pick(claim: Term) -> Iterator[Model]:
    """Of one bit. The bits of a NaN are tried as the usual one."""
    names = [pick.param for pick in variables(claim) if pick.width == 1]
    return (dict(zip(names, bits, strict=True)) for bits in product((0, 1), repeat=len(names)))


def replays(obligation: Obligation, model: Model) -> bool:
    """Whether the rule, evaluated afresh on these inputs, fails whatever the search picks."""
    claim = (obligation if obligation.inputs is model else obligation.replayed(model)).refines
    if obligation.over_reals:
        return all(extended.falsifies(picks, claim) for picks in _every_pick(claim))
    if not variables(claim):
        return stages.falsifies({}, claim)
    return stages.decide(~transform(claim, _with_real_functions), Budget(_REPLAY_SECONDS)).proved


def floats_of_search(instance: Instance) -> set[Node]:
    """What only the replacement reads as a float may be any data in the program."""
    return float_nodes(replace(instance.rule, replace=instance.rule.search), instance.sizing)


class _Trace:
    """The values of a replayed obligation. The search's open choices take their first pick."""

    def __init__(self, replay: Obligation) -> None:
        self.replay, rule = replay, replay.instance.rule
        built = float_nodes(rule, replay.instance.sizing).intersection(nodes(rule.replace))
        self.floats = floats_of_search(replay.instance) | built
        self._specials = Specials(ordinary=False)

    def evaluate(self, value: Value) -> Real:
        terms = [value.poison, value.bits]
        if self.replay.over_reals:
            poison, result = real_values([*map(self._specials.bits, terms)], {})
        else:
            poison, result = values_of(terms, dict.fromkeys(variables(*terms), 0))
        return None if poison != 0 else result

    def lanes(self, side: Side, node: Node) -> list[Real]:
        found = sorted((lane, value) for (owner, lane), value in side.values.items() if owner is node)
        return [self.evaluate(value) for _, value in found]

    def bits(self, side: Side, node: Node) -> list[int] | None:
        lanes, width = self.lanes(side, node), side.instance.sizing[node]
        if any(lane is None for lane in lanes):
            return None
        return [lane if isinstance(lane, int) else nearest_bits(lane, width) for lane in lanes]

    def show(self, node: Node, lanes: list[Real], in_full: bool = False) -> str:
        width = self.replay.instance.sizing[node]

        def show_lane(value: Real) -> str:
            if value is None:
                return "undefined" if self.replay.over_reals else "poison"
            if not isinstance(value, int):
                return decimal(nearest_bits(value, 64), 64)
            if width == 1:
                return str(bool(value))
            if node not in self.floats:
                return f"{value:#x}"
            return (
                f"{value:#0{2 + width // 4}x} ({decimal(value, width)})" if in_full else decimal(value, width)
            )

        return show_lane(lanes[0]) if len(lanes) == 1 else f"[{', '.join(map(show_lane, lanes))}]"

    def steps(self, side: Side, node: Node, is_root: bool = True) -> str:
        if (
            isinstance(node, Constant)
            and not is_root
            and not (isinstance(node.value, float) and node.value == 0)
        ):
            return str(node)
        value = self.show(node, self.lanes(side, node), is_root)
        if not isinstance(node, Expression):
            return value
        operands = ", ".join(self.steps(side, operand, False) for operand in node.operands)
        suffix = node.head[node.head.rindex(".") :] if node.component is not None else ""
        return f"{node.opcode}({operands}){suffix} = {value}"


def _remark(replay: Obligation, trace: _Trace) -> str | None:
    instance, rule = replay.instance, replay.instance.rule
    if replay.lane_fault:
        return f"on {instance.lanes} lanes the replacement is not valid NIR: {replay.lane_fault}"
    for node in expressions(rule.replace):
        for index, operand in enumerate(node.operands):
            values = {*(trace.bits(replay.replace, operand) or ())}
            if instance.sizing.opcode(node).reads_boolean(index) and values - {
                0,
                mask(instance.sizing[operand]),
            }:
                return f"{node.opcode} needs a boolean that is 0 or all ones"
    free = all_of(adds_no_freedom(replay.search, replay.replace, lane) for lane in range(instance.lanes))
    if trace.evaluate(Value(free)) == 0:
        return "a later rule may drop the replacement's mediump narrowing, which the search did not allow"
    results = [*trace.lanes(replay.search, rule.search), *trace.lanes(replay.replace, rule.replace)]
    is_unrounded = any(not isinstance(lane, int | None) for lane in results)
    return "the two sides differ as real numbers" if is_unrounded else None


def describe(obligation: Obligation, model: Model) -> Counterexample:
    replay = obligation.replayed(model)
    rule, trace = replay.instance.rule, _Trace(replay)
    lane_counts: dict[str, tuple[Variable, int]] = {}
    for side in (replay.search, replay.replace):
        for node, lane in side.values:
            if isinstance(node, Variable):
                first, count = lane_counts.get(node.name, (node, 0))
                lane_counts[node.name] = first, max(count, 1 + max(node.swizzle, default=lane))
    inputs = {
        name: [model.get(f"{name}.{lane}", 0) for lane in range(count)]
        for name, (_, count) in sorted(lane_counts.items())
    }
    return Counterexample(
        inputs=inputs,
        search=trace.bits(replay.search, rule.search),
        replace=trace.bits(replay.replace, rule.replace),
        shown_inputs={name: trace.show(lane_counts[name][0], lanes, True) for name, lanes in inputs.items()},
        search_steps=trace.steps(replay.search, rule.search),
        replace_steps=trace.steps(replay.replace, rule.replace),
        mode_sizes=sorted(replay.mode.flush | replay.mode.toward_zero),
        remark=_remark(replay, trace),
    )
