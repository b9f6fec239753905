"""The small edits that may repair a rule, using only what its release has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

from ..c.mode_queries import outside_mode
from ..opcodes.conversion import UNSIZED_CONVERSIONS
from ..opcodes.forms import undeclared_form
from ..opcodes.opcode import FLOAT_FLAGS, INEXACT, Type
from ..opcodes.wrapping import NSW, NUW, can_wrap
from ..rules.pattern import Expression, Node, Rule, Variable, edited, expressions, nodes, occurrences
from ..rules.sizes import Shape
from ..semantics.conditions import CONDITIONS
from ..semantics.guarantees import Guarantees, checked_occurrences, float_nodes
from ..semantics.instances import float_sizes_of

# Each list runs from the condition that admits most to the one that admits least.
_ON_FLOATS = """is_created_as_float is_a_number is_not_zero is_finite is_a_number_not_zero is_finite_not_zero
is_not_negative is_not_positive is_a_number_not_negative is_a_number_not_positive is_gt_zero is_lt_zero
is_integral""".split()  # noqa: SIM905
_ON_INTEGERS = """is_not_uint_zero is_not_int_min is_not_uint_max is_not_const_zero is_5lsb_not_zero
is_first_5_bits_uge_2 is_unsigned_multiple_of_2 is_odd is_upper_half_zero is_ult_32
is_pos_power_of_two is_neg_power_of_two""".split()  # noqa: SIM905
_FLOAT_USES = ["is_only_used_as_float", "is_only_used_as_float_nsz"]
_LOW_BIT_USES = ["only_lower_16_bits_used", "only_lower_8_bits_used"]
_SIGNS = ["is_not_zero", "is_not_negative", "is_not_positive"]

# How much each kind of edit takes away, roughly.
_FLUSH, _FLAG, _MODE, _SIZE, _CONDITION, _USE, _INEXACT, _CONSTANT = 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 6.0, 6.5
_COMMON_SIZES = (32, 16, 64, 8)


@dataclass(frozen=True, eq=False)
class Edit:
    cost: float
    apply: Callable[[Rule], Rule]


# Edits that are tried together, and then thinned out from the front.
Bundle = tuple[Edit, ...]


def applied(rule: Rule, edits: Bundle) -> Rule:
    for edit in edits:
        rule = edit.apply(rule)
    return rule


def change(rule: Rule, node: Node, cost: float, fields: Callable[[Any], dict[str, Any]]) -> Edit:
    """An edit of a node of the search. It goes by position, so it also applies after other edits."""
    position = list(nodes(rule.search)).index(node)

    def apply(target: Rule) -> Rule:
        positions = count()
        return edited(target, lambda x: replace(x, **fields(x)) if next(positions) == position else x)

    return Edit(cost, apply)


def _marked(rule: Rule, node: Expression, flag: str, cost: float) -> Edit:
    return change(rule, node, cost, lambda x: {"flags": x.flags | {flag}})


def _conditioned(rule: Rule, node: Node, condition: str, cost: float, **more: bool) -> Edit:
    return change(rule, node, cost, lambda _: {"condition": condition, **more})


def flags(rule: Rule, shape: Shape) -> Bundle:
    """Every flag that would count, with those on the root last."""
    if not rule.release.float_flags:
        return ()
    has, could = (Guarantees(rule, shape, shape.widest, extra).flags for extra in ((), FLOAT_FLAGS))
    return tuple(
        _marked(rule, node, flag, _FLAG)
        for flag in reversed(FLOAT_FLAGS)
        for node in reversed(expressions(rule.search))
        if flag in could[node] - has[node] and shape.widest.opcode(node).carries
    )


def _inexact(rule: Rule, shape: Shape) -> Iterator[Bundle]:
    places = expressions(rule.search) if rule.release.markers_are_scoped else [rule.search]
    for node in sorted(places, key=lambda node: len(expressions(node))):
        if not node.flags & {INEXACT, "!"} and any(shape.widest.opcode(x).carries for x in expressions(node)):
            yield (_marked(rule, node, INEXACT, _INEXACT),)


def _sizes(rule: Rule, shape: Shape) -> Iterator[Bundle]:
    variables_first: list[Node] = [*occurrences(rule.search), *expressions(rule.search)]
    for index, node in {shape.class_of[node]: node for node in reversed(variables_first)}.items():
        for rank, size in enumerate(_COMMON_SIZES):
            if size in shape.choices[index] and len(shape.choices[index]) > 1:
                yield (change(rule, node, _SIZE + rank / 10, partial(_sized, size)),)


def _sized(size: int, node: Variable | Expression) -> dict[str, Any]:
    if isinstance(node, Expression) and node.opcode in UNSIZED_CONVERSIONS:
        return {"opcode": f"{node.opcode}{size}"}
    return {"size": size}


def _typed_variables(rule: Rule, shape: Shape) -> dict[Variable, Type]:
    """For each variable, the first place where a condition on it is checked and its type is known."""
    kinds = {
        operand: kind
        for node in expressions(rule.search)
        for operand, kind in zip(node.operands, shape.widest.opcode(node).inputs, strict=True)
        if not shape.widest.opcode(node).moves and shape.widest[operand] > 1
    }
    return {
        node: kinds[node] for node in _first_of_each([x for x in checked_occurrences(rule) if x in kinds])
    }


def _first_of_each(variables: list[Variable]) -> list[Variable]:
    return list({node.name: node for node in reversed(variables)}.values())[::-1]


def _constants(rule: Rule) -> set[str]:
    return {node.name for node in checked_occurrences(rule) if node.is_constant}


def _conditions(rule: Rule, node: Variable, kind: Type) -> dict[str, Edit]:
    if node.condition:  # there is room for one, so it can only be made stricter
        names = [node.condition.replace("is_", "is_a_number_", 1)] if kind.is_float else []
    elif kind.is_float:
        names = _ON_FLOATS
    else:
        signs = _SIGNS if kind.base == "int" else _SIGNS[:1]
        names = signs + _ON_INTEGERS if rule.release.integer_sign_conditions else _ON_INTEGERS
    # With no variable left that is not a constant, the constant folder would take every match.
    is_last = {x.name for x in occurrences(rule.search)} - _constants(rule) == {node.name}
    edits = {}
    for rank, name in enumerate(names):
        if name in CONDITIONS and rule.release.has_reached(CONDITIONS[name].since):
            constant = node.is_constant or CONDITIONS[name].needs_constant or name == "is_not_const_zero"
            if constant and is_last:
                continue
            cost = (_CONSTANT if constant and not node.is_constant else _CONDITION) + rank * 0.4
            edits[name] = _conditioned(rule, node, name, cost, is_constant=constant)
    return edits


def _value_conditions(rule: Rule, shape: Shape) -> Iterator[list[Bundle]]:
    offers = [_conditions(rule, node, kind) for node, kind in _typed_variables(rule, shape).items()]
    for edits in offers:
        yield [(edit,) for edit in edits.values()]
    if len(offers) > 1:
        yield [
            tuple(
                edit for edits in offers for name, edit in edits.items() if name == shared or len(edits) == 1
            )
            for shared in ("is_a_number", "is_finite", "is_not_negative", "is_ult_32")
        ]


def _uses(rule: Rule, names: list[str]) -> list[Bundle]:
    if rule.search.condition:
        return []
    known = [name for name in names if rule.release.has_reached(CONDITIONS[name].since)]
    return [(_conditioned(rule, rule.search, name, _USE + rank / 5),) for rank, name in enumerate(known)]


def _no_wrap(rule: Rule) -> list[Bundle]:
    places = [node for node in expressions(rule.search) if can_wrap(node.opcode) and not node.condition]
    return [tuple(_conditioned(rule, node, name, _USE) for node in places) for name in (NSW, NUW)]


def _gives_float(rule: Rule, shape: Shape) -> bool:
    return rule.search in float_nodes(rule, shape.widest)


def _canonicalized(rule: Rule, shape: Shape) -> list[Bundle]:
    """Flush each variable that the replacement would pass on as it is."""

    def flushed(node: Node) -> Node:
        if isinstance(node, Variable):
            return Expression("fcanonicalize", (node,))
        if not isinstance(node, Expression) or not (opcode := shape.widest.opcode(node)).moves:
            return node
        kept = bool(opcode.selector)
        return replace(node, operands=(*node.operands[:kept], *map(flushed, node.operands[kept:])))

    if not _gives_float(rule, shape):
        return []
    if undeclared_form("fcanonicalize", rule.release, False) or str(result := flushed(rule.replace)) == str(
        rule.replace
    ):
        return []
    return [(Edit(_FLUSH, lambda target: replace(target, replace=result)),)]


def _outside_mode(rule: Rule, shape: Shape, mode: str) -> Bundle:
    def exclude(size: int, target: Rule) -> Rule:
        test = outside_mode(mode, size)
        old = f"({target.condition})" if {*target.condition} & {*"|?"} else target.condition
        return replace(target, condition=test if old == "true" else f"{old} && {test}")

    sizes = sorted({size for sizing in shape.sizings() for size in float_sizes_of(rule, sizing)})
    return tuple(Edit(_MODE / len(sizes), partial(exclude, size)) for size in sizes)


def for_mode(rule: Rule, shape: Shape, mode: str) -> list[Bundle]:
    """Edits that help only where denormals are flushed, or only where rounding is toward zero."""
    if mode == "ieee":
        return []
    return [*(_canonicalized(rule, shape) if mode == "ftz" else []), _outside_mode(rule, shape, mode)]


def helpers(rule: Rule, shape: Shape) -> list[Bundle]:
    """Edits to combine with each candidate, if none is enough alone."""
    uses = _uses(rule, _FLOAT_USES[:1]) if _gives_float(rule, shape) else []
    marked = flags(rule, shape)
    return [bundle for bundle in (marked, *(marked + use for use in uses)) if bundle]


def families(rule: Rule, shape: Shape, mode: str) -> list[list[Bundle]]:
    """Candidates for a rule that fails in `mode`. Within a family, only the first that works is of use."""
    found = [
        *([bundle] for bundle in for_mode(rule, shape, mode)),
        [flags(rule, shape)],
        *([bundle] for bundle in _sizes(rule, shape)),
        list(_inexact(rule, shape)),
        *_value_conditions(rule, shape),
        _uses(rule, _FLOAT_USES if _gives_float(rule, shape) else _LOW_BIT_USES),
        _no_wrap(rule),
    ]
    return [list(filter(None, family)) for family in found]
