"""How new rules get on with the given ones: what those lower, what they derive, and loops."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from math import inf

from ..c.syntax import as_conjunct
from ..ir.program import FloatControls, Instruction
from ..lint.loops import loop_faults
from ..lint.passes import Passes
from ..lint.patterns import Pattern
from ..lint.relowering import takes_every_use
from ..lint.seeds import Seed, variants
from ..lint.switches import implies_one_of
from ..lint.trial import Trial
from ..opcodes.context import FloatMode
from ..optimizer.api import Optimizer
from ..optimizer.cost import measure
from ..optimizer.float_ranges import DEPTH, NAN, FloatRanges, class_of
from ..optimizer.pass_order import PassOrder, is_late
from ..rules.pattern import Rule, expressions, occurrences
from ..semantics.enabling import enabling
from ..synthesis.cost import Prices
from ..synthesis.vocabulary import EVERY_OPCODE, PORTABLE, stem_of
from ..terms.formats import FORMATS
from .generalize.parts import prices_of

_FUSED = frozenset({"ffma", "ffma_weak", "fmad", "flrp"})  # whether to fuse is a back end's choice
_MOST_GUARDS = 3
# The `lower_*` options that are not named after their opcode.
_LOWERED_BY = {
    op: f"lower_{option}"
    for ops, option in (
        ("extract_u8 extract_i8", "extract_byte"),
        ("extract_u16 extract_i16", "extract_word"),
        ("insert_u8", "insert_byte"),
        ("insert_u16", "insert_word"),
        ("flrp", "flrp32"),
        ("umul_high imul_high", "mul_high"),
        ("ihadd uhadd irhadd urhadd", "hadd"),
        ("slt sge seq sne", "scmp"),
        ("fsin fcos", "sincos"),
    )
    for op in ops.split()
}


def _negated(condition: str) -> str:
    if re.fullmatch(r"!?[\w>.-]+|!\([^()]*\)", condition):
        return condition[1:] if condition.startswith("!") else f"!{condition}"
    return f"!({condition})"


def _guarded(rule: Rule, against: str) -> Rule:
    own = [] if rule.condition == "true" else [as_conjunct(rule.condition)]
    return replace(rule, condition=" && ".join([*own, _negated(against)]))


class _FastMathRanges(FloatRanges):
    """Mesa takes an operand to be finite if its reader's flags say that it need not be handled otherwise."""

    def classes(self, value: Instruction, lane: int, depth: int = DEPTH) -> int:
        found, form = super().classes(value, lane, depth), FORMATS[value.size]
        special = [NAN, *(class_of(form.encode(end), value.size) for end in (-inf, inf))]
        return found if value.value else found & ~sum(1 << index for index in special)


def _lowers_usual_size(rule: Rule) -> bool:
    """Whether it takes every use of a whole opcode, or for an option's sake every use at 32 bits."""
    opcode, operands = rule.search.opcode, occurrences(rule.search)
    if not takes_every_use(rule) or stem_of(opcode) != opcode or any(x.kind for x in operands):
        return False
    sizes = {rule.search.size, *(x.size for x in operands)} - {None}
    return not sizes or (sizes == {32} and opcode in PORTABLE and enabling(rule.condition).is_lowering)


def _well_formed(rules: Sequence[Rule]) -> list[Pattern]:
    passes = Passes(rules)
    return [pattern for key in passes.rules for pattern in passes.patterns(key)]


class GivenRules:
    """The passes, with those rules too that the optimizer skips: Mesa applies them, proved or not."""

    def __init__(self, optimizer: Optimizer, options: Mapping[str, str | int]) -> None:
        self._optimizer = optimizer
        self._choice = frozenset(
            (name, part.strip()) for name, value in options.items() for part in str(value).split("|")
        )
        order = PassOrder(optimizer.rules)
        main = order.main(map(order.name_of, optimizer.rules))
        self._rules = [replace(x, pass_name="") for x in optimizer.rules if order.name_of(x) == main]
        self._late = [replace(x, pass_name="") for x in optimizer.rules if is_late(x.pass_name)]

    def _is_on(self, rule: Rule) -> bool:
        return bool(self._optimizer.options.enable(rule.condition, FloatControls()))

    @cached_property
    def _patterns(self) -> list[Pattern]:
        return _well_formed(self._rules)

    @cached_property
    def _trial(self) -> Trial:
        return Trial(self._patterns, _FastMathRanges(FloatMode()))

    @cached_property
    def _late_trial(self) -> Trial:
        return Trial(_well_formed(self._late), _FastMathRanges(FloatMode()))

    @cached_property
    def lowered(self) -> frozenset[str]:
        """The opcodes that they replace wherever those occur, or that a `lower_*` option names."""
        options = self._optimizer.options
        named = {op for op in EVERY_OPCODE if options.is_set(_LOWERED_BY.get(op, f"lower_{op}"))}
        return frozenset(
            named | {x.search.opcode for x in self._rules if _lowers_usual_size(x) and self._is_on(x)}
        )

    @property
    def usable_opcodes(self) -> frozenset[str]:
        """Those that a replacement may bring into a shader."""
        return PORTABLE - _FUSED - self.lowered

    def admit(self, rule: Rule) -> bool:
        """Whether the replacement neither fuses nor brings in an opcode that they lower."""
        prices = prices_of(rule)
        searched, built = (
            Counter(stem_of(x.opcode) for x in expressions(side) if not prices.folds(x))
            for side in (rule.search, rule.replace)
        )
        return all(op in self.usable_opcodes for op in built - searched)

    def derive(self, rule: Rule) -> bool:
        """Whether they save as much on the search alone, given every float licence."""
        pattern = Pattern(rule)
        for sizing, lanes, flags in islice(variants(pattern), 1):
            seed, prices = Seed(pattern, sizing, lanes, flags), Prices(rule, sizing)
            before = measure([seed.function])
            if [fired for x in (self._trial, self._late_trial) for fired in x.run(seed, self._choice).fired]:
                saved = before.cost - measure([seed.function]).cost
                return saved >= prices[rule.search].cost - prices[rule.replace].cost
        return False

    def _loops(self, patterns: Sequence[Pattern]) -> Iterator[Sequence[Rule]]:
        """Those that `lint` minds, and those under the given options, however unlikely `lint` finds them."""
        every = [*self._patterns, *patterns]
        faults = loop_faults(Trial(every), patterns, repeats=True)
        yield from ((fault.rule, *fault.others) for fault in faults if fault.severity != "note")
        if self._choice:
            trial = Trial(every)  # a used one would skip the loops that it knows
            yield from (trial.run(Seed(p, *x), self._choice).loop for p in patterns for x in variants(p))

    def without_loops(self, rules: Sequence[Rule]) -> dict[Rule, Rule]:
        """For each rule that can stay, itself, or a form that is off under the options that make it loop."""
        kept = {rule: replace(rule, pass_name="", line=line) for line, rule in enumerate(rules, 1)}
        guards = dict.fromkeys(rules, 0)
        while kept:
            original = {now: rule for rule, now in kept.items()}
            changed = False
            for loop in self._loops([Pattern(rule) for rule in kept.values()]):
                new = [x for x in loop if x in original]
                if not new or any(kept.get(original[x]) is not x for x in new):
                    continue
                changed, last = True, max(new, key=lambda x: x.line)
                conditions = (x.condition for x in loop if not self._is_on(x))
                off = [x for x in conditions if not implies_one_of(last.condition, [x])]
                guards[original[last]] += 1
                if off and guards[original[last]] <= _MOST_GUARDS:
                    kept[original[last]] = _guarded(last, min(off, key=len))
                else:
                    del kept[original[last]]
            if not changed:
                break
        return kept
