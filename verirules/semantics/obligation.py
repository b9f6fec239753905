"""The formula that says: the replacement refines the search."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from ..opcodes.context import FloatMode
from ..rules.lanes import lane_fault
from ..rules.pattern import Expression
from ..solve.outcome import Model
from ..terms.floats import canonical, feq, flush, is_nan
from ..terms.graph import FALSE, TRUE, Term, all_of, any_of, eq, implies, ite, resize
from ..terms.walk import substitute
from . import picks
from .instances import Instance
from .lowering import Reading, Side
from .narrowing import adds_no_freedom
from .operation import Value
from .search import SearchSide


@dataclass(eq=False)
class Obligation:
    """For one instance in one float mode. With `inputs`, everything but the search's picks is concrete."""

    instance: Instance
    mode: FloatMode
    reading: Reading | None = None  # with one, floats are real numbers with signed zeros, infinities and NaN
    new_flags: Mapping[Expression, Collection[str]] = field(default_factory=dict)  # of the replacement
    inputs: Model | None = None

    def __post_init__(self) -> None:
        instance, rule, reading = self.instance, self.instance.rule, self.reading or Reading()
        self.search = SearchSide(instance, self.mode, self.inputs, reading)
        self.replace = Side(instance, self.mode, self.inputs, reading, self.new_flags)
        self.lanes = [
            (self.search.value(rule.search, lane), self.replace.value(rule.replace, lane))
            for lane in range(instance.lanes)
        ]

    @property
    def over_reals(self) -> bool:
        return self.reading is not None

    def replayed(self, inputs: Model | None) -> Self:
        return replace(self, inputs=inputs)

    @property
    def matchable(self) -> Term:
        return all_of(self.search.matchable)

    def assuming(self, claim: Term) -> Term:
        return implies(all_of(self.search.assumptions), claim)

    @property
    def never_defined(self) -> Term:
        """Valid if no input meets the conditions with a defined search."""
        return self.assuming(all_of(search.poison for search, _ in self.lanes))

    def agrees(self, search: Value, replace: Value) -> Term:
        """Whether the root's users cannot tell the replacement's value from one that the search may have."""
        users, size = self.instance.guarantees.users, search.number.width
        if users.low_bits:
            used = min(users.low_bits, size)
            return eq(resize(search.bits, used), resize(replace.bits, used))
        as_floats = TRUE if users.hides_float_bits else search.computed
        if as_floats is FALSE:
            return eq(search.number, replace.bits)
        read = flush if users.hides_float_bits and size in self.mode.flush else canonical
        wanted, got = read(search.number), read(replace.number)
        same_float = eq(wanted, got)
        if self.search.root_sign_is_free:
            same_float |= feq(wanted, got)
        return (
            same_float if as_floats is TRUE else ite(as_floats, same_float, eq(search.number, replace.bits))
        )

    def holds(self, lane: int) -> Term:
        s, r = self.lanes[lane]
        return s.poison | (~r.poison & self.agrees(s, r) & adds_no_freedom(self.search, self.replace, lane))

    @cached_property
    def lane_fault(self) -> str | None:
        """Why the replacement is not a valid program at this lane count."""
        return lane_fault(self.instance.rule.replace, self.instance.lanes)

    @cached_property
    def refines(self) -> Term:
        """The claim for one set of the search's picks, which are its `?search` variables."""
        if self.lane_fault:
            return self.assuming(FALSE)
        every_lane = all_of([self.holds(lane) for lane in range(self.instance.lanes)])
        return self.assuming(every_lane & picks.consistent(self.search))

    @cached_property
    def goal(self) -> Term:
        """Valid only if, for every input and pick of the replacement, some pick of the search matches."""
        claim = self.refines
        if not self.search.choices:
            return claim
        goal = FALSE
        for picked in picks.worth_trying(claim, self.search, self.replace):
            goal |= substitute(claim, picked)
            if goal is TRUE:
                break
        return goal

    @property
    def goal_without_nan_choices(self) -> Term:
        """Weaker than `goal`: it leaves out the inputs on which an untried pick might match."""
        choices = self.search.choices.values()
        defaults = {choice.pick: choice.pick.like(0) for choice in choices}
        open_choices = [is_nan(choice.nan_of) for choice in choices if choice.nan_of is not None]
        return self.goal | substitute(any_of(open_choices), defaults)
