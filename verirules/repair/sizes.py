"""A rule kept to the sizes at which it holds: all of them, as one rule for each or by a `when` clause."""

from collections.abc import Collection
from itertools import combinations
from math import prod

from ..rules.pattern import Rule, occurrences
from ..rules.sizes import Shape, Sizing
from ..semantics.guarantees import shape_of
from ..synthesis.conditions.relations import bit_size_of, with_clause, writes_clauses
from ..synthesis.holding import Judge, counted_instances
from ..synthesis.writing import with_sizes
from .draft import Draft
from .purpose import Sizes, is_needed_lowering, sizes_of

_SHARE = {1: 0.2, 8: 0.04, 16: 0.14, 32: 0.74, 64: 0.08}  # of the values in shaders, roughly
_MAX_SIZINGS, _MAX_COPIES = 64, 8


def _as_clause(rule: Rule, shape: Shape, group: int, sizes: list[int]) -> Rule | None:
    sized = next((node for node in occurrences(rule.search) if shape.class_of[node] == group), None)
    if sized is None or not writes_clauses(rule):
        return None
    bits, every = bit_size_of(sized.name, rule), shape.choices[group]
    tests = [f"{bits} >= {sizes[0]}"] if any(1 < size < sizes[0] for size in every) else []
    tests += [f"{bits} != {size}" for size in every if sizes[0] < size < sizes[-1] and size not in sizes]
    tests += [f"{bits} <= {sizes[-1]}"] if sizes[-1] < max(every) else []
    return with_clause(rule, " && ".join(tests)) if tests else None


def _forms(rule: Rule, shape: Shape, free: list[int], right: list[Sizing], judge: Judge) -> tuple[Rule, ...]:
    """Rules that match just the right sizings, with as few of the free classes fixed as can be."""
    every = [instance.sizing.sizes for instance in counted_instances(rule)]
    wanted = {sizing.sizes for sizing in right}
    for groups in (x for count in range(1, len(free) + 1) for x in combinations(free, count)):
        chosen = sorted({tuple(sizes[group] for group in groups) for sizes in wanted})
        if all(sizes in wanted for sizes in every if tuple(sizes[group] for group in groups) in chosen):
            break
    columns = {group: sorted({sizes[group] for sizes in wanted}) for group in groups}
    if len(varying := [group for group in groups if len(columns[group]) > 1]) == 1:
        partly = with_sizes(rule, shape, {x: columns[x][0] for x in groups if x not in varying})
        clause = _as_clause(partly, shape_of(partly), varying[0], columns[varying[0]])
        if clause and judge.holds(clause):
            return (clause,)
    return tuple(with_sizes(rule, shape, dict(zip(groups, sizes, strict=True))) for sizes in chosen)


def at_right_sizes(rule: Rule, judge: Judge, lowered_elsewhere: Collection[Sizes]) -> Draft | None:
    shape = shape_of(rule)
    free = [group for group, sizes in enumerate(shape.choices) if len(sizes) > 1]
    sizings = list({x.sizing.sizes: x.sizing for x in counted_instances(rule)}.values())
    if not free or len(sizings) > _MAX_SIZINGS:
        return None

    def weight(sizing: Sizing) -> float:
        return prod(_SHARE[sizing.sizes[group]] for group in free)

    right = [
        x for x in sizings if judge.holds(with_sizes(rule, shape, {group: x.sizes[group] for group in free}))
    ]
    lost = [x for x in sizings if x not in right and sizes_of(rule, x) not in lowered_elsewhere]
    if not right or (lost and is_needed_lowering(rule)):
        return None
    forms = _forms(rule, shape, free, right, judge)
    if not all(map(judge.holds, forms)):
        return None
    survives = 1 - sum(map(weight, lost)) / sum(map(weight, sizings))
    return Draft(forms, ("size",), 0.93 * survives, needs_review=survives < 0.5 or len(forms) > _MAX_COPIES)


def for_narrow_booleans(rule: Rule, judge: Judge) -> Draft | None:
    """For a rule that is wrong only for booleans of more than one bit."""
    shape = shape_of(rule)
    narrow = with_sizes(rule, shape, {group: 1 for group, _ in shape.wide_booleans})
    return Draft((narrow,), ("size",), 0.93) if shape.wide_booleans and judge.holds(narrow) else None
