"""Running the optimizer's rewriter with one pass, under a choice of options.

Whether rules settle does not depend on their being right, so here, and only here, they run without proofs.
The terms are thrown away.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..ir.program import FloatControls, Instruction
from ..optimizer.float_ranges import FloatRanges
from ..optimizer.options import Options
from ..optimizer.rewriter import CycleError, Rewriter
from ..optimizer.rulebook import Match, Pass, Rewrite, Rulebook
from ..rules.pattern import Rule
from ..run.ledger import Proofs
from .patterns import Pattern
from .seeds import Seed
from .switches import OptionSet, is_on

_RECOGNITION_STEPS = 100


class _EveryOption(Options):
    def enable(self, condition: str, controls: FloatControls) -> bool:
        return True


class _SwitchedPass(Pass):
    """Holds every rule, and offers those that the current choice enables."""

    def __init__(self, whole: Pass) -> None:
        super().__init__([])
        self.by_op = whole.by_op
        self.choice: OptionSet = frozenset()
        self.missed: set[str] = set()  # the conditions of rules that would have matched

    def candidates(self, root: Instruction) -> list[Rewrite]:
        offered = []
        for entry in super().candidates(root):
            condition = entry.rule.condition
            if is_on(condition, self.choice):
                offered.append(entry)
            elif condition not in self.missed and entry.matcher(root, entry.accept):
                self.missed.add(condition)
        return offered


class _KnownLoopError(Exception):
    pass


@dataclass
class TrialRun:
    fired: list[Rule] = field(default_factory=list)
    loop: list[Rule] = field(default_factory=list)  # the rules that keep firing, if it did not settle
    missed: set[str] = field(default_factory=set)  # conditions that would have let another rule fire


class Trial:
    def __init__(self, patterns: Sequence[Pattern], ranges: FloatRanges | None = None) -> None:
        self.patterns = {pattern.rule: pattern for pattern in patterns}
        options = _EveryOption({}, ())
        self._book = Rulebook(list(self.patterns), options, FloatControls(), False, self._every_size)
        self._book.ranges = ranges or self._book.ranges
        self._pass = _SwitchedPass(self._book.passes[0] if self._book.passes else Pass([]))
        self._book.passes = [self._pass]
        self._known: set[tuple[frozenset[Rule], OptionSet]] = set()

    def _every_size(self, rules: Sequence[Rule], modes: Sequence[str]) -> list[tuple[Proofs, str]]:
        shapes = (self.patterns[rule].proved_shape for rule in rules)
        return [(frozenset(("ieee", x.sizes) for x in shape.sizings()), "proved") for shape in shapes]

    def first_match(self, root: Instruction, choice: OptionSet) -> Match | None:
        self._pass.choice = choice
        entries = self._pass.candidates(root) if root.op in self._pass.by_op else []
        return next(filter(None, (entry.matcher(root, entry.accept) for entry in entries)), None)

    def run(self, seed: Seed, choice: OptionSet) -> TrialRun:
        """A loop that was found before under these options is cut short, and not returned again."""
        outcome = TrialRun()
        self._pass.choice, self._pass.missed = choice, outcome.missed
        self._book.ranges.remembered.clear()

        def observe(old: Instruction, new: Instruction, match: Match | None) -> None:
            if match:
                if not outcome.fired:
                    outcome.missed.clear()  # those would only have changed the term beforehand
                outcome.fired.append(match.form.rule)
                recent = outcome.fired[-_RECOGNITION_STEPS // 2 :]
                if len(outcome.fired) == _RECOGNITION_STEPS and (frozenset(recent), choice) in self._known:
                    raise _KnownLoopError

        try:
            Rewriter(seed.function, self._book, [observe]).run(endless_rounds=True)
        except CycleError as error:
            outcome.loop = error.rules
            self._known.add((frozenset(error.rules), choice))
        except _KnownLoopError:
            outcome.missed.clear()
        return outcome
