"""Adopting the rules that make some shaders smaller and none larger."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from string import ascii_lowercase
from typing import NamedTuple

from ..opcodes.context import MODES
from ..optimizer.cost import Size
from ..optimizer.rewriter import CycleError
from ..rules.pattern import Expression, Rule, Variable, edited, expressions, occurrences
from ..semantics.guarantees import shape_of
from .corpus import Additions, Corpus, Lineup, Sample
from .generalize.uses import with_use_conditions

# A user often absorbs these, so to put another instruction in their place pays only if their operand goes.
_MODIFIERS = frozenset({"fneg", "fabs", "ineg", "inot"})


class Gain(NamedTuple):
    instructions: int
    cost: int


def is_hurt(before: Size, after: Size) -> bool:
    return after.instructions > before.instructions or after.cost > before.cost


def _on_trial(rule: Rule) -> Additions:
    """The search has proved it at every size. What is delivered goes through `verify` once more."""
    return {rule: frozenset((mode, x.sizes) for x in shape_of(rule).sizings() for mode in MODES)}


def _renamed(rule: Rule) -> Rule:
    """With the variables in alphabetical order. Generalizing leaves gaps."""
    names = dict(zip(dict.fromkeys(x.name for x in occurrences(rule.search)), ascii_lowercase, strict=False))
    if rule.when:
        return rule
    return edited(rule, lambda x: replace(x, name=names[x.name]) if isinstance(x, Variable) else x)


def _is_absorbed(root: Expression) -> bool:
    """Whether the root is often no instruction of its own: a modifier, or a sum that fuses with a product."""
    has_product = any(isinstance(x, Expression) and x.opcode == "fmul" for x in root.operands)
    return root.opcode in _MODIFIERS or (root.opcode == "fadd" and has_product)


def _use_variants(rule: Rule) -> Iterator[Rule]:
    """With the use conditions that its own cost needs, and then with one on each inner instruction."""
    least = with_use_conditions(rule)
    inner = expressions(least.search)[1:]
    texts = list(map(str, inner))
    free = [x for x in inner if x.condition is None and texts.count(str(x)) == 1]
    if not free or not _is_absorbed(rule.search):
        yield least
    if free:
        yield edited(
            least,
            lambda x: replace(x, condition="is_used_once") if isinstance(x, Expression) and x in free else x,
        )


class Selection:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._additions: Additions = {}
        self._tried: set[object] = set()
        self.gains: dict[Rule, Gain] = {}  # each on top of those before it
        self.changed: set[Sample] = set(corpus.samples)  # the caller clears it

    def _sizes_with(self, added: Additions) -> dict[Sample, Size] | None:
        """Of the shaders that the rule matches. None if it never settles."""
        optimizer = self._corpus.optimizer
        lineup = Lineup(optimizer, self._additions | added)
        matched = filter(Lineup(optimizer, added).matches, self._corpus.samples)
        try:
            return {sample: lineup.size_after(sample.settled) for sample in matched}
        except CycleError:
            return None

    def helps(self, rule: Rule) -> bool:
        """Whether it makes any shader smaller. To ask takes far less time than to generalize it."""
        sizes = self._sizes_with(_on_trial(next(_use_variants(rule)))) or {}
        return any(is_hurt(size, sample.size) for sample, size in sizes.items())

    def _adopt(self, rule: Rule) -> bool | None:
        """None if it hurts a shader, or never settles."""
        if rule.content in self._tried:
            return False
        self._tried.add(rule.content)
        added = _on_trial(rule)
        sizes = self._sizes_with(added)
        if sizes is None or any(is_hurt(sample.size, size) for sample, size in sizes.items()):
            return None
        gain = Gain(
            sum(sample.size.instructions - size.instructions for sample, size in sizes.items()),
            sum(sample.size.cost - size.cost for sample, size in sizes.items()),
        )
        if not any(gain):
            return False
        self._additions |= added
        lineup = Lineup(self._corpus.optimizer, self._additions)
        for sample, size in sizes.items():
            for function in sample.settled:
                lineup.rewrite(function, late=False)
            sample.size = size
            sample.index()
        self.changed.update(sizes)
        self.gains[rule] = gain
        return True

    def offer(self, general: Sequence[Rule], concrete: Rule) -> None:
        """The concrete rule is taken only if none of its general forms is."""
        adopted = False
        for form in (*general, concrete):
            if form is concrete and adopted:
                break
            outcomes = map(self._adopt, _use_variants(_renamed(form)))
            adopted |= next((outcome for outcome in outcomes if outcome is not None), False)
