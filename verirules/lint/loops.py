"""Searching for terms on which the rules of a pass never settle."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from ..ir.program import Instruction, constant
from ..optimizer.rulebook import Match
from ..rules.pattern import Constant, Rule, Variable
from ..semantics.enabling import enabling
from .fault import Fault, cited
from .patterns import Pattern
from .seeds import Seed, variants
from .switches import OptionSet, choices_enabling, is_on, spelled
from .terms import build
from .trial import Trial

_MAX_CHOICES = 4  # of the ways to enable one rule
_MAX_CITED = 8
_FOLDS_REPLACEMENTS = (26, 0)
_UNFOLDED_STEPS = 50


class RuleLoop(NamedTuple):
    rules: list[Rule]
    term: str
    choice: OptionSet
    is_unfolded: bool = False  # constant folding would end it

    @property
    def simplicity(self) -> tuple[int, int]:
        return len(self.choice), len(self.term)


def _from_seed(trial: Trial, rule: Rule, make: Callable[[], Seed]) -> Iterator[RuleLoop]:
    """Under the fewest options that enable the rule, and then with each other rule that came within reach."""
    for first in choices_enabling(rule.condition)[:_MAX_CHOICES]:
        outcome = trial.run(make(), first)
        if outcome.loop:
            yield RuleLoop(outcome.loop, make().text, first)
        else:
            # Where another rule takes the term first, this one gets it once that is switched off.
            unshadowing = [f"!({x.condition})" for x in outcome.fired[:1] if x.condition != "true"]
            wanted = sorted(outcome.missed) if rule in outcome.fired else unshadowing
            wider = (choices_enabling(condition, first)[:_MAX_CHOICES] for condition in wanted)
            for choice in dict.fromkeys(chain(*wider)):
                if is_on(rule.condition, choice) and (rules := trial.run(make(), choice).loop):
                    yield RuleLoop(rules, make().text, choice)


def _unfolded_replacement(match: Match) -> Instruction:
    form, rule = match.form, match.form.rule

    def leaf(node: Variable | Constant, lanes: int) -> Instruction:
        if isinstance(node, Constant):
            return constant(form.sizing[node], (form.constants[node],))
        return match.values[form.variables[node.name]]

    return build(rule.replace, rule, form.sizing, match.values[0].lanes, leaf)[rule.replace]


def _without_folding(trial: Trial, pattern: Pattern) -> Iterator[RuleLoop]:
    """Before 26.0, a pass did not fold what it built, so a rule could chase constants round for ever."""
    if pattern.rule.release.version >= _FOLDS_REPLACEMENTS or not pattern.constants:
        return
    sizing, lanes, _ = next(variants(pattern))
    for choice in choices_enabling(pattern.rule.condition)[:1]:
        seed = Seed(pattern, sizing, lanes, 0, constant_inputs=True)
        root = seed.root
        fired: list[Rule] = []
        while len(fired) < _UNFOLDED_STEPS and (match := trial.first_match(root, choice)):
            fired.append(match.form.rule)
            root = _unfolded_replacement(match)
        if len(fired) == _UNFOLDED_STEPS:
            yield RuleLoop(list(dict.fromkeys(fired[_UNFOLDED_STEPS // 2 :])), seed.text, choice, True)


def _fault(loop: RuleLoop, asked: Collection[Rule], repeats: bool) -> Fault:
    rules = sorted(loop.rules, key=lambda rule: rule.line)
    lowerings = [rule for rule in rules if enabling(rule.condition).is_lowering]
    others = [rule for rule in rules if rule not in lowerings]
    undoes = bool(lowerings and others)
    # Options that no single rule asks for together may never be set together.
    plausible = len(loop.choice) <= 1 or any(loop.choice in choices_enabling(x.condition) for x in rules)
    lines = [f"{'undoes a lowering' if undoes else 'loop'}: this term is rewritten for ever: {loop.term}"]
    if loop.choice:
        lines.append(f"with the options {spelled(loop.choice)}")
    if not plausible:
        lines.append("harmless if no back end sets these together")
    if loop.is_unfolded:
        lines.append("unless constants are folded between the steps, as from Mesa 26.0")
    if not repeats:
        lines.append("harmless if the driver runs this pass a fixed number of times")
    if len(rules) > 1:
        lines += map(cited, rules[:_MAX_CITED])
    blamed = max(rules, key=lambda rule: (rule in asked, rule in others, len(str(rule.search))))
    return Fault(
        "undoes-lowering" if undoes else "loop",
        "error" if plausible and repeats and not loop.is_unfolded else "note",
        blamed,
        tuple(lines),
        tuple(rule for rule in rules if rule is not blamed),
    )


def loop_faults(trial: Trial, patterns: Sequence[Pattern], repeats: bool) -> list[Fault]:
    """The loops that these rules lead into; of those through the same lines, the simplest.

    `repeats` says that the pass is known to be run until it changes nothing.
    """
    found: dict[frozenset[tuple[int, int]], RuleLoop] = {}
    for pattern in patterns:
        makers = [partial(Seed, pattern, *variant) for variant in variants(pattern)]
        loops = [loop for make in makers for loop in _from_seed(trial, pattern.rule, make)]
        for loop in loops or (_without_folding(trial, pattern) if makers else ()):
            places = frozenset((rule.line, rule.column) for rule in loop.rules)
            if places not in found or loop.simplicity < found[places].simplicity:
                found[places] = loop
    asked = {pattern.rule for pattern in patterns}
    smallest = (loop for places, loop in found.items() if not any(other < places for other in found))
    return [_fault(loop, asked, repeats) for loop in smallest]
