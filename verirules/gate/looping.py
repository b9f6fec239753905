"""Repairs that would make a pass loop. A repair is proved alone, but it is pasted among other rules."""

from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest

from ..lint.passes import Passes, place_of
from ..prove.results import RuleResult
from ..rules.pattern import Rule
from .linting import loops_from


def _in_loops(context: Sequence[Rule], forms: Mapping[Rule, Sequence[Rule]]) -> set[Rule]:
    """The rules that are part of a loop once each has given way to its forms."""
    by_place = {place_of(rule): new for rule, new in forms.items()}
    pasted = [new for rule in context for new in by_place.get(place_of(rule), [rule])]
    asked = {new for each in forms.values() for new in each}
    faults = (x for x in loops_from(Passes(pasted), asked.__contains__) if x.severity == "error")
    found = {rule for fault in faults for rule in (fault.rule, *fault.others)}
    return {rule for rule, new in forms.items() if not found.isdisjoint(new)}


def looping_repairs(results: Collection[RuleResult], context: Sequence[Rule]) -> list[list[int]]:
    """For each result, the numbers of its proposals in which `lint` would find a loop that is an error."""
    rules = [result.rule for result in results]
    numbers: dict[Rule, list[int]] = {rule: [] for rule in rules}
    for number, repairs in enumerate(zip_longest(*(result.proposals for result in results))):
        forms = {rule: repair.rules for rule, repair in zip(rules, repairs, strict=True) if repair}
        for rule in _in_loops(context, forms):
            numbers[rule].append(number)
    return [numbers[rule] for rule in rules]
