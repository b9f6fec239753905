"""The repairs of a refuted rule, ranked by how much of the rule survives. This runs in a worker."""

from collections.abc import Callable, Collection
from functools import partial

from ..opcodes.context import MODES
from ..prove.refinement import Answer
from ..prove.results import Repair
from ..rules.pattern import Rule, expressions
from ..rules.python_text import as_python
from ..semantics.instances import SCALARS
from ..synthesis.holding import Judge
from .draft import Draft
from .mending import Mending
from .purpose import Sizes, paid_steps
from .restricting import Restricting

MAX_REPAIRS = 4
_CONVINCING = 0.55  # if this much survives a restriction, the rule is not taken to have two faults
_WORTH_SHOWING = 0.1  # beside a repair that keeps more, as a part of what that one keeps


def _first_failure(rule: Rule, judge: Judge, modes: Collection[str] = MODES) -> Answer | None:
    return next(filter(None, (judge.rule_on(rule, [mode]).failure for mode in modes)), None)


def _is_no_longer(form: Rule, rule: Rule) -> bool:
    return len(expressions(form.replace)) <= len(expressions(rule.replace))


def _drafts(
    rule: Rule, mode: str, new_judge: Callable[[], Judge], elsewhere: Collection[Sizes]
) -> list[Draft]:
    failure = _first_failure(rule, new_judge(), [mode])
    if failure is None or failure.holds_for == SCALARS:  # a rule cannot say that it is for scalars
        return []
    mending = Mending(rule, failure, new_judge())
    mended = mending.by_one_token() or mending.by_solving_a_constant()
    mended = mended or mending.by_one_change() or mending.by_solving_more()
    restricting = Restricting(rule, mode, new_judge, elsewhere)
    is_dearer = mended and paid_steps(mended.rules[0].replace) > paid_steps(rule.replace)
    if mended and is_dearer and (flagged := restricting.by_flags()):
        # Most instructions have the flags, and all would pay for the extra step.
        return [flagged, mended._replace(survives=mended.survives * flagged.survives)]
    if mended and not mended.needs_review and _is_no_longer(mended.rules[0], rule):
        return [mended]  # a slip of the pen
    found = restricting.drafts()
    if not mended and all(draft.survives < _CONVINCING for draft in found):
        mended = mending.by_two_tokens() or (None if found else mending.anew())
    if mended:
        return [mended, *found]
    if any(draft.survives >= _CONVINCING for draft in found):
        return found
    for closer, is_nearly_right in mending.closer():
        if (is_nearly_right or not found) and (failure := _first_failure(closer, new_judge())):
            first = Draft((closer,), ("replacement",), 0.9, needs_review=not is_nearly_right)
            drafts = Restricting(closer, failure.obligation.instance.mode, new_judge, elsewhere).drafts()
            if rest := [draft for draft in drafts if not draft.needs_review]:
                return found + [first.then(draft) for draft in rest]
    return found


def find_repairs(
    rule: Rule,
    mode: str,
    seconds: float,
    on_step: Callable[[], None],
    lowered_elsewhere: Collection[Sizes] = (),
) -> list[Repair]:
    """Forms of a rule that fails in `mode`, each proved at every size and mode, the best first."""
    drafts = _drafts(rule, mode, partial(Judge, seconds, on_step), lowered_elsewhere)
    drafts.sort(key=lambda draft: -draft.survives)
    shown = (draft for draft in drafts if draft.survives >= _WORTH_SHOWING * drafts[0].survives)
    distinct: dict[str, Repair] = {}
    for draft in shown:
        distinct.setdefault(as_python(*draft.rules), Repair(draft.rules, draft.kinds, not draft.needs_review))
    return list(distinct.values())[:MAX_REPAIRS]
