"""Does a candidate rule hold at every size and mode, and is it of any use? The prover answers."""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from ..errors import InputError
from ..opcodes.context import MODES
from ..prove.licences import fails_at_a_glance
from ..prove.refinement import Answer, check
from ..rules.pattern import Rule
from ..semantics.guarantees import shape_of
from ..semantics.instances import Instance, instances_of
from ..semantics.obligation import Obligation
from ..solve.bits.stages import decide
from ..solve.budget import Budget

# A search counts candidates and has no clock of its own, so that it ends alike on every run.
MAX_CANDIDATES, MAX_UNDECIDED = 1000, 3


class Judgment(NamedTuple):
    # "useless": it is proved, but no input matches it and has a defined result.
    status: Literal["holds", "refuted", "useless", "ill-formed", "undecided"]
    failure: Answer | None = None  # if refuted: `outcome.model` breaks `obligation.instance`

    @property
    def holds(self) -> bool:
        return self.status == "holds"


def counted_instances(rule: Rule, modes: Collection[str] = MODES) -> list[Instance]:
    """Those that bear on the verdict. Raises InputError for an ill-formed rule."""
    return [instance for instance in instances_of(rule, shape_of(rule), modes) if not instance.advisory]


def _is_useful(instance: Instance, budget: Budget) -> bool:
    """Whether some input matches and has a defined result. A rule that has none is proved for nothing."""
    obligations = (Obligation(instance, way) for way in instance.ways)
    return any(decide(~each.matchable | each.never_defined, budget).refuted for each in obligations)


class Judge:
    """Rules on the candidates of one search. After too many, or too many hard ones, all are undecided."""

    def __init__(self, seconds: float, on_step: Callable[[], None] = lambda: None) -> None:
        """`seconds` is for one instance. `on_step` is called before each, to tell a watchdog."""
        self.seconds, self.on_step = seconds, on_step
        self._tried = self._undecided = 0
        self._last_failure: tuple[tuple[int, ...], str] | None = None

    @property
    def is_spent(self) -> bool:
        return self._tried == MAX_CANDIDATES or self._undecided == MAX_UNDECIDED

    def holds(self, rule: Rule, modes: Collection[str] = MODES) -> bool:
        return self.rule_on(rule, modes).holds

    def _refuted(self, failure: Answer) -> Judgment:
        instance = failure.obligation.instance
        self._last_failure = instance.sizing.sizes, instance.mode
        return Judgment("refuted", failure)

    def rule_on(self, rule: Rule, modes: Collection[str] = MODES) -> Judgment:
        if self.is_spent:
            return Judgment("undecided")
        self._tried += 1
        self.on_step()
        try:
            instances = counted_instances(rule, modes)
        except InputError:
            return Judgment("ill-formed")
        # The candidates of one search tend to fail alike.
        instances.sort(key=lambda instance: (instance.sizing.sizes, instance.mode) != self._last_failure)
        # A glance at every instance finds most counterexamples before any time goes into a proof.
        for instance in instances:
            if failure := fails_at_a_glance(instance):
                return self._refuted(failure)
        for instance in instances:
            self.on_step()
            answer = check(instance, Budget(self.seconds))
            if answer.outcome.refuted:
                return self._refuted(answer)
            if not answer.outcome.proved:
                self._undecided += 1
                return Judgment("undecided")
        if not instances:  # the rule is switched off in these modes
            return Judgment("useless" if modes == MODES else "holds")
        is_useful = any(_is_useful(instance, Budget(self.seconds)) for instance in instances)
        return Judgment("holds" if is_useful else "useless")
