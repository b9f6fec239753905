"""The weakest conditions that make a rule right: guessed from samples and counterexamples, then proved."""

from collections.abc import Callable, Collection, Container, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ...errors import InputError
from ...opcodes.context import MODES
from ...opcodes.wrapping import NSW, NUW, can_wrap
from ...rules.pattern import Expression, Rule, edited, expressions
from ...rules.vocabulary import ready_for_clause
from ...semantics.conditions import CONDITIONS
from ...semantics.guarantees import float_nodes, shape_of
from ..holding import Judge
from .evidence import ROWS, Evidence
from .named import named_offers
from .offer import Conditioned
from .relations import kinds_of_clause

Offers = Callable[[Container[object]], Iterator[Conditioned]]
_MAX_ROUNDS, _MAX_NAMED = 10, 3
# The chance that a program has each. Of one list, the first that is enough is the weakest.
_FLOAT_USES = {"is_only_used_as_float": 0.7, "is_only_used_as_float_nsz": 0.62}
_LOW_BIT_USES = {"only_lower_16_bits_used": 0.1, "only_lower_8_bits_used": 0.08}
_NO_WRAP = 0.3
_COMMON_FAULT = 0.1  # of the samples
_LEAST_KEPT = 0.15  # of those on which the rule is right


def _evidence(rule: Rule, modes: Collection[str]) -> Evidence | None:
    try:
        evidence = Evidence(rule, modes)
    except InputError:
        return None
    return evidence if evidence.probes else None


def _share_wrong(evidence: Evidence) -> float:
    return max(float(np.mean(probe.labels_of_rows().bad[:ROWS])) for probe in evidence.probes)


def _right_samples(evidence: Evidence) -> int:
    probe = evidence.probes[0]
    return int((probe.labels_of_rows().good & probe.ordinary(probe.rows)).sum())


class _Weakening:
    def __init__(self, evidence: Evidence, judge: Judge, modes: Collection[str]) -> None:
        self._judge, self._modes, self._right = judge, modes, _right_samples(evidence)

    def _proved(self, evidence: Evidence, offers: Offers, limit: int) -> list[Conditioned]:
        """Each counterexample changes what the samples say, so the offers start again after it."""
        proved: dict[object, Conditioned] = {}
        refused: set[object] = set()
        for _ in range(_MAX_ROUNDS):
            for offer in offers(refused):
                if offer.rule.content in proved:
                    continue
                ruling = self._judge.rule_on(offer.rule, self._modes)
                if ruling.status == "undecided":
                    return list(proved.values())
                if not ruling.holds:
                    refused.add(offer.rule.content)
                    if ruling.failure:
                        evidence.learn(ruling.failure)
                    break
                proved[offer.rule.content] = offer
                if len(proved) == limit:
                    return list(proved.values())
            else:
                break
        return list(proved.values())

    def _has_fault(self, evidence: Evidence) -> bool | None:
        """None if it is not known. If so, the evidence now shows one."""
        if _share_wrong(evidence) and not evidence.probes[0].instance.guarantees.inexact:
            return True
        ruling = self._judge.rule_on(evidence.rule, self._modes)
        if ruling.failure:
            evidence.learn(ruling.failure)
            return True
        return False if ruling.holds else None

    def on_values(self, evidence: Evidence, around: Mapping[str, int] | None = None) -> list[Conditioned]:
        if not self._has_fault(evidence):
            return []
        return self._proved(evidence, partial(named_offers, evidence, around=around), _MAX_NAMED)

    def clauses(self, rule: Rule) -> list[Conditioned]:
        evidence = _evidence(ready_for_clause(rule), self._modes)
        kinds = kinds_of_clause(evidence) if evidence else []
        if not (evidence and kinds and self._has_fault(evidence)):
            return []
        found = [each for kind in kinds for each in self._proved(evidence, kind.offers, 1)]
        return sorted(found, key=lambda each: -each.survives)[:1]

    def on_instructions(self, forms: list[Conditioned], wrong: float = 0.0) -> list[Conditioned]:
        """The first form that holds. Else those that are wrong less than `wrong`, with value conditions."""
        helpful = []
        for form in forms:
            evidence = _evidence(form.rule, self._modes)
            if evidence and _right_samples(evidence) >= self._right * _LEAST_KEPT:
                if self._has_fault(evidence) is False:
                    return [form]
                if _share_wrong(evidence) < wrong:
                    helpful.append((form, evidence))
        return [
            each._replace(chance=each.chance * form.chance)
            for form, evidence in helpful
            for each in self.on_values(evidence)[:1]
        ]


def _with_condition(rule: Rule, places: Collection[Expression], name: str) -> Rule:
    return edited(
        rule, lambda x: replace(x, condition=name) if isinstance(x, Expression) and x in places else x
    )


def _uses(rule: Rule, uses: dict[str, float]) -> list[Conditioned]:
    return [
        Conditioned(_with_condition(rule, [rule.search], name), chance)
        for name, chance in uses.items()
        if rule.release.has_reached(CONDITIONS[name].since) and not rule.search.condition
    ]


def _without_wrapping(rule: Rule) -> list[Conditioned]:
    """The flag on one instruction, or on all that can have it."""
    places = [node for node in expressions(rule.search) if can_wrap(node.opcode) and not node.condition]
    groups = [[node] for node in places] + ([places] if len(places) > 1 else [])
    return [
        Conditioned(_with_condition(rule, group, name), _NO_WRAP ** len(group))
        for group in groups
        for name in (NSW, NUW)
    ]


def weakest_conditions(rule: Rule, judge: Judge, modes: Collection[str] = MODES) -> list[Conditioned]:
    """Forms of a wrong rule with more conditions, proved in `modes`. The one that keeps most comes first.

    The conditions are named ones, on values, uses or wrapping, and a `when` clause if the release has those.
    None is given that turns away much more than the fault, or that leaves only inputs that make NaN.
    """
    if (evidence := _evidence(rule, modes)) is None:
        return []
    search, widest = _Weakening(evidence, judge, modes), shape_of(rule).widest
    found, wrong = search.on_values(evidence), _share_wrong(evidence)
    if rule.search in float_nodes(rule, widest):
        found += search.on_instructions(_uses(rule, _FLOAT_USES), wrong)
    elif wrong >= _COMMON_FAULT and evidence.probes[0].instance.sizing[rule.search] <= 32:
        # That only low bits are read would excuse almost any rare fault, and any in the upper half.
        found += search.on_instructions(_uses(rule, _LOW_BIT_USES))
    found += search.on_instructions(_without_wrapping(rule))
    if rule.release.when_clauses:
        found += search.clauses(rule)
        for form in [] if found else _without_wrapping(rule)[:2]:
            found += [each._replace(chance=each.chance * form.chance) for each in search.clauses(form.rule)]
    found = found or search.on_instructions(_without_wrapping(rule), wrong)
    return sorted(found, key=lambda each: -each.survives)


def conditions_around(rule: Rule, values: Mapping[str, int], judge: Judge) -> list[Conditioned]:
    """Proved forms of a rule that is right where these `#` variables have these values. The weakest is first.

    Named conditions are on those variables, and admit the values. A clause may do neither.
    """
    if (evidence := _evidence(rule, MODES)) is None:
        return []
    search = _Weakening(evidence, judge, MODES)
    found = search.on_values(evidence, values)
    if rule.release.has_reached((26, 3)):  # with no release named, a clause can be read but not used
        found += search.clauses(rule)
    return sorted(found, key=lambda each: -each.survives)
