"""Whether a tree's C for a condition says what its model says, or what an extension does."""

from collections.abc import Iterator

from ..opcodes.difference import OpcodeDifference, shown
from ..opcodes.opcode import Type
from ..opcodes.releases import Release
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from ..solve.outcome import Outcome
from ..terms.evaluate import value_of
from ..terms.formats import FORMATS
from ..terms.graph import TRUE, Term, all_of, eq, implies
from ..terms.walk import variables
from .conditions import Condition
from .read_conditions import KINDS, LANE_COUNTS, SECONDS, OperandKind, ReadCondition
from .site import OperandUse


class UndecidedError(Exception):
    """The solvers ran out of time."""


def _operand(kind: OperandKind, release: Release) -> OperandUse:
    return OperandUse(kind.base, release, kind.is_constant)


def _model_passes(model: Condition, kind: OperandKind, release: Release, lanes: list[Term]) -> Term:
    each = all_of(model.each_lane(v, _operand(kind, release)) for v in lanes) if model.each_lane else TRUE
    return each & model.whole_vector(lanes) if model.whole_vector and kind.size in FORMATS else each


def _failure(goal: Term) -> Outcome | None:
    if not (found := decide(goal, Budget(SECONDS))).decided:
        raise UndecidedError
    return found if found.refuted else None


def _difference(kind: OperandKind, lanes: list[Term], found: Outcome, in_model: Term) -> OpcodeDifference:
    passes = value_of(in_model, {v: found.model.get(v.param, 0) for v in variables(in_model)})
    operand = shown(Type(kind.base, 0, 0), kind.size, [found.model.get(v.param, 0) for v in lanes])
    tree, model = ("false", "true") if passes else ("true", "false")
    what = kind.base if kind.is_constant else f"{kind.base}, maybe not constant,"
    return OpcodeDifference(kind.size, "ieee", (f"{what} {operand}",), tree, model)


def _passed_wrongly(tree: ReadCondition, model: Condition, kind: OperandKind) -> OpcodeDifference | None:
    """An operand that the tree lets through, and the model does not."""
    for count in LANE_COUNTS:
        lanes = kind.lanes(count)
        in_model = _model_passes(model, kind, tree.release, lanes)
        if found := _failure(implies(tree.ever(kind, count), in_model | tree.waived(kind, lanes))):
            return _difference(kind, lanes, found, in_model)
    return None


def _differences(
    tree: ReadCondition, model: Condition, kind: OperandKind
) -> Iterator[OpcodeDifference | None]:
    """Compares what a proof would assume of one lane, and of a vector if the model speaks of those."""
    (v,) = lanes = kind.lanes(1)
    in_tree = tree.each_lane(v, _operand(kind, tree.release))
    in_model = model.each_lane(v, _operand(kind, tree.release)) if model.each_lane else TRUE
    # At one bit a model may admit more. Mesa counts a single trailing zero there, so 0 is no multiple of 4.
    if found := _failure(implies(in_tree, in_model) if kind.size == 1 else eq(in_tree, in_model)):
        yield _passed_wrongly(tree, model, kind)
        yield _difference(kind, lanes, found, in_model)
    if model.whole_vector and kind.base == "float" and kind.is_constant:
        for lanes in map(kind.lanes, LANE_COUNTS):
            if found := _failure(eq(tree.whole_vector(lanes), model.whole_vector(lanes))):
                yield _difference(kind, lanes, found, model.whole_vector(lanes))


def difference_from_model(tree: ReadCondition, model: Condition) -> OpcodeDifference | None:
    """Raises `UndecidedError` if neither a difference nor a proof is found."""
    # One that only judges profit may well refuse every constant.
    kinds = (kind for kind in KINDS if model.assumes_something or not kind.is_constant)
    kinds = (kind for kind in kinds if kind.size in FORMATS or not model.whole_vector)
    return next((found for kind in kinds for found in _differences(tree, model, kind) if found), None)


def difference_from_extension(tree: ReadCondition, own: Condition) -> OpcodeDifference | None:
    """An extension does not see the operand's type. It has to hold for every type, and be exact for one."""
    by_base: dict[str, OpcodeDifference | None] = {}
    for kind in KINDS:
        if found := _passed_wrongly(tree, own, kind):
            return found
        if kind.is_constant and own.assumes_something and not by_base.get(kind.base):
            by_base[kind.base] = next(filter(None, _differences(tree, own, kind)), None)
    return by_base["uint"] if by_base and all(by_base.values()) else None
