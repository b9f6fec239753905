"""Repairs that make a rule match less: flags, sizes, conditions, `~`, and staying out of a float mode."""

from collections.abc import Callable, Collection, Iterator

from ..opcodes.context import MODES
from ..prove.caveats import lost_accuracy
from ..rules.pattern import Rule, occurrences
from ..semantics.guarantees import shape_of
from ..solve.budget import Budget
from ..synthesis.conditions.weakest import weakest_conditions
from ..synthesis.holding import Judge
from ..synthesis.replacements import plainest_instance
from . import edits
from .draft import Draft
from .edits import applied, thinned
from .purpose import Sizes, is_needed_lowering, may_be_lowering, rebuilds_search
from .sizes import at_right_sizes, for_narrow_booleans

# The part of a rule's matches that each restriction leaves, roughly.
_FLAG, _OUTSIDE_MODE, _INEXACT, _OTHER_SEARCH = 0.92, 0.9, 0.55, 0.3
_SURE_CONDITION = 0.2  # below this, a condition is one guess among several


def _constants(rule: Rule) -> set[str]:
    return {node.name for node in occurrences(rule.search) if node.is_constant}


class Restricting:
    """For a rule that fails in `mode`, and in no mode before it."""

    def __init__(
        self, rule: Rule, mode: str, new_judge: Callable[[], Judge], elsewhere: Collection[Sizes]
    ) -> None:
        self._rule, self._shape, self._mode = rule, shape_of(rule), mode
        self._new_judge, self._elsewhere = new_judge, elsewhere
        self._judge, self._flags = new_judge(), edits.flags(rule, self._shape)

    def _for_mode(self, rule: Rule, mode: str) -> Iterator[Draft]:
        """Edits that help only where denormals are flushed, or only where rounding is toward zero."""
        shape = shape_of(rule)
        flushed = edits.canonicalized(rule, shape) if mode == "ftz" else None
        if flushed and not rebuilds_search(flushed) and self._judge.holds(flushed, [mode]):
            yield Draft((flushed,), ("replacement",), 0.99)
        if mode != "ieee" and (tests := thinned(rule, edits.outside(rule, shape, mode), self._judge, [mode])):
            clause = edits.outside_at_own_size(rule, shape, mode) if len(tests) > 1 else None
            if clause and self._judge.holds(clause, [mode]):
                yield Draft((clause,), ("mode",), _OUTSIDE_MODE)
                return
            # With several tests, the mode of one size switches the rule off for the others too.
            yield Draft((applied(rule, tests),), ("mode",), _OUTSIDE_MODE ** len(tests), len(tests) > 1)

    def _completed(self, draft: Draft) -> Draft | None:
        """With what the other float modes need."""
        for mode in MODES[1:]:
            (rule,) = draft.rules
            if not self._judge.holds(rule, [mode]):
                if (more := next(self._for_mode(rule, mode), None)) is None:
                    return None
                draft = draft.then(more)
        return draft if self._judge.holds(draft.rules[0]) else None

    def _with_flags(self, draft: Draft) -> Draft | None:
        """The draft's rule, with the fewest flags that make it hold."""
        (rule,) = draft.rules
        if (needed := thinned(rule, self._flags, self._judge, [self._mode])) is None:
            return None
        return draft.then(Draft((applied(rule, needed),), ("flag",), _FLAG ** len(needed)))

    def by_flags(self) -> Draft | None:
        """With nothing but flags, in every mode. A lowering gets none."""
        rule = self._rule
        if is_needed_lowering(rule) or may_be_lowering(rule):
            return None
        draft = self._with_flags(Draft((rule,), (), 1.0))
        return draft if draft and self._judge.holds(draft.rules[0]) else None

    def _inexact(self) -> Iterator[Draft]:
        judge = self._new_judge()  # many are undecided over the reals, which must not end the other searches
        for form in edits.inexact_forms(self._rule, self._shape):
            if judge.holds(form, [self._mode]):
                instance = plainest_instance(form)
                if instance and not lost_accuracy(instance, Budget(self._judge.seconds)):
                    yield Draft((form,), ("inexact",), _INEXACT)
                return

    def _conditions(self, rule: Rule) -> Iterator[Draft]:
        for found in weakest_conditions(rule, self._new_judge(), [self._mode]):
            is_guess = found.survives < _SURE_CONDITION or _constants(found.rule) != _constants(rule)
            yield Draft((found.rule,), ("condition",), found.survives, is_guess)

    def _conditions_with_flags(self) -> Iterator[Draft]:
        flagged = applied(self._rule, self._flags)
        # Flags make inputs undefined, so that a condition may seem to lose nothing and yet keep only zeros.
        for draft in [x for x in self._conditions(flagged) if x.survives >= _SURE_CONDITION * 0.6][:2]:
            bare = edits.with_flags_of(self._rule, draft.rules[0])
            if found := self._with_flags(draft._replace(rules=(bare,))):
                yield found

    def _in_own_mode(self) -> list[Draft]:
        rule = self._rule
        found = [
            *self._for_mode(rule, self._mode),
            *filter(None, [self._with_flags(Draft((rule,), (), 1.0))]),
        ]
        needs_flags = any("flag" in draft.kinds for draft in found)
        if needs_flags:  # a condition on the uses would say the same, and less often
            found += (x for x in self._conditions(rule) if x.rules[0].search.head == rule.search.head)
        else:
            found += [*self._conditions(rule), *self._inexact()]
        return found or (list(self._conditions_with_flags()) if self._flags else [])

    def drafts(self) -> list[Draft]:
        """A lowering that a back end needs may not match less, except at sizes that another rule takes."""
        rule = self._rule
        if rebuilds_search(rule) and not _constants(rule):
            return []  # it keeps the instruction, so it is there to change the result
        found = [
            at_right_sizes(rule, self._new_judge(), self._elsewhere),
            for_narrow_booleans(rule, self._judge),
        ]
        if is_needed_lowering(rule):
            return list(filter(None, found))
        found += map(self._completed, self._in_own_mode())
        if not any(draft and not draft.needs_review for draft in found):
            searches = (form for form in edits.other_searches(rule) if self._judge.holds(form, ["ieee"]))
            found += (self._completed(Draft((form,), ("search",), _OTHER_SEARCH)) for form in searches)
        if may_be_lowering(rule):
            return [draft._replace(needs_review=True) for draft in found if draft]
        return list(filter(None, found))
