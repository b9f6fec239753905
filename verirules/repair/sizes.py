"""A rule kept to the sizes at which it holds: all of them, as one rule for each or by a `when` clause."""

from collections.abc import Collection, Iterator
from itertools import permutations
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
_MAX_SIZINGS = 64


def _as_clause(rule: Rule, shape: Shape, group: int, sizes: list[int]) -> Rule | None:
    sized = next((node for node in occurrences(rule.search) if shape.class_of[node] == group), None)
    if sized is None or not writes_clauses(rule):
        return None
    bits, every = bit_size_of(sized.name, rule), shape.choices[group]
    tests = [f"{bits} >= {sizes[0]}"] if any(1 < size < sizes[0] for size in every) else []
    tests += [f"{bits} != {size}" for size in every if sizes[0] < size < sizes[-1] and size not in sizes]
    tests += [f"{bits} <= {sizes[-1]}"] if sizes[-1] < max(every) else []
    return with_clause(rule, " && ".join(tests)) if tests else None


def _choices(shape: Shape, free: list[int]) -> Iterator[tuple[int, dict[int, int]]]:
    """One class to keep several sizes of, with no other class fixed, or one, or all."""
    yield from ((group, {}) for group in free)
    for group, other in permutations(free, 2):
        yield from ((group, {other: size}) for size in shape.choices[other])
    if len(free) > 2:
        yield from ((group, {other: 32 for other in free if other != group}) for group in free)


def at_right_sizes(rule: Rule, judge: Judge, lowered_elsewhere: Collection[Sizes]) -> Draft | None:
    shape = shape_of(rule)
    free = [group for group, sizes in enumerate(shape.choices) if len(sizes) > 1]
    sizings = list({x.sizing.sizes: x.sizing for x in counted_instances(rule)}.values())
    if not free or len(sizings) > _MAX_SIZINGS:
        return None

    def weight(sizing: Sizing) -> float:
        return prod(_SHARE[sizing.sizes[group]] for group in free)

    def is_needed(sizing: Sizing) -> bool:
        return sizes_of(rule, sizing) not in lowered_elsewhere

    right = [
        x for x in sizings if judge.holds(with_sizes(rule, shape, {group: x.sizes[group] for group in free}))
    ]
    best: tuple[float, int, dict[int, int], list[int], list[Sizing]] | None = None
    for group, fixed in _choices(shape, free):
        matched = [x for x in sizings if all(x.sizes[other] == size for other, size in fixed.items())]
        wrong = {x.sizes[group] for x in matched if x not in right}
        kept = [x for x in matched if x.sizes[group] not in wrong]
        if kept and (best is None or sum(map(weight, kept)) > best[0]):
            best = sum(map(weight, kept)), group, fixed, sorted({x.sizes[group] for x in kept}), kept
    if best is None:
        return None
    _, group, fixed, sizes, kept = best
    lost = [sizing for sizing in sizings if sizing not in kept and is_needed(sizing)]
    if lost and is_needed_lowering(rule):
        return None
    forms = tuple(with_sizes(rule, shape, fixed | {group: size}) for size in sizes)
    if len(sizes) > 1:
        partly = with_sizes(rule, shape, fixed)
        clause = _as_clause(partly, shape_of(partly), group, sizes)
        forms = (clause,) if clause and judge.holds(clause) else forms
    survives = 1 - sum(map(weight, lost)) / sum(map(weight, sizings))
    if not all(map(judge.holds, forms)):
        return None
    return Draft(forms, ("size",), 0.93 * survives, needs_review=survives < 0.5)


def for_narrow_booleans(rule: Rule, judge: Judge) -> Draft | None:
    """For a rule that is wrong only for booleans of more than one bit."""
    shape = shape_of(rule)
    narrow = with_sizes(rule, shape, {group: 1 for group, _ in shape.wide_booleans})
    return Draft((narrow,), ("size",), 0.93) if shape.wide_booleans and judge.holds(narrow) else None
