"""Whether two meanings of an opcode agree on all inputs, at every size and in every float mode."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ..solve.budget import Budget
from ..solve.outcome import UNKNOWN, Outcome
from ..solve.sampling import test
from ..solve.sweeping import decide_by_parts
from ..terms.graph import TRUE, Term, all_of, any_of, eq
from .concrete import Template, template
from .context import Context, FloatMode
from .difference import OpcodeDifference, shown
from .faults import SIGNED_OVERFLOW, faulty_forms
from .opcode import Opcode
from .reading import cases_of, read_opcode
from .releases import Release
from .text import OpcodeText

_SAMPLES = 2048
_POISON_IS_MARKED = (26, 1)


class Agreement(NamedTuple):
    differences: tuple[OpcodeDifference, ...] = ()
    is_complete: bool = True  # everything else is proved equal, or equal but for a known fault

    @property
    def unexplained(self) -> OpcodeDifference | None:
        return next((x for x in self.differences if x.fault is None), None)

    @property
    def model_holds(self) -> bool:
        return self.is_complete and self.unexplained is None


def _agree(a: Template, b: Template) -> Term:
    return eq(a.poison, b.poison) & (a.poison | all_of(map(eq, a.results, b.results)))


@lru_cache(maxsize=256)
def _quickly(goal: Term) -> Outcome:
    if goal.value is not None:
        return Outcome("proved" if goal.value else "refuted")
    return test(goal, _SAMPLES)


class _Case(NamedTuple):
    size: int
    mode: FloatMode
    release: Release

    def of(self, opcode: Opcode) -> Template:
        return template(opcode, self.size, self.mode, self.release)

    def agree(self, tree: Opcode, model: Opcode) -> Term:
        same = _agree(self.of(tree), self.of(model))
        # Until then, the folder gave some value where NIR's documentation leaves a result undefined.
        return same if self.release.has_reached(_POISON_IS_MARKED) else same | self.of(model).poison

    def difference(
        self, tree: Opcode, model: Opcode, found: Outcome, fault: str | None = None
    ) -> OpcodeDifference:
        inputs = [[found.model.get(x.param, 0) for x in lanes] for lanes in self.of(tree).operands]
        results = self.of(tree).run(inputs), self.of(model).run(inputs)
        assert results[0] != results[1], "a witness is replayed on both meanings"
        mode = "ftz" if self.mode.flush else "rtz" if self.mode.toward_zero else "ieee"
        operands = tuple(
            shown(kind, self.size, lanes) for kind, lanes in zip(tree.inputs, inputs, strict=True)
        )
        in_tree, in_model = (shown(tree.output, self.size, lanes) for lanes in results)
        return OpcodeDifference(self.size, mode, operands, in_tree, in_model, fault)


def _cases(tree: Opcode, model: Opcode, release: Release) -> Iterator[_Case]:
    """The usual size first, so that it gives the witness."""
    every = sorted(cases_of(tree, release, model), key=lambda case: (case[1] != FloatMode(), case[0] != 32))
    return (_Case(size, mode, release) for size, mode in every if size in (model.sizes or [size]))


def _first_difference(goals: list[Term], seconds: float) -> Outcome:
    """Proved if one of the goals always holds. A refutation fails all of them, or at least the first."""
    if any(goal is TRUE for goal in goals):
        return Outcome("proved")
    outcomes = []
    for goal in goals:
        sampled = _quickly(goal)
        outcomes.append(sampled if sampled.decided else decide_by_parts(goal, Budget(seconds)))
        if outcomes[-1].proved:
            return outcomes[-1]
    if not all(outcome.refuted for outcome in outcomes):
        return UNKNOWN
    clearest = _quickly(any_of(goals))
    return clearest if clearest.refuted else outcomes[0]


@lru_cache(maxsize=256)
def _keeping_nans(model: Opcode) -> Opcode:
    """A model leaves the bits of a NaN open, so C may pass on those of its operand."""

    def meaning(o: Context, *operands: Term | list[Term]) -> Term | list[Term]:
        keeping = replace(o, bits_of=lambda a: a if a.op == "var" else o.bits_of(a))
        result = model.meaning(keeping, *operands)
        o.undefined_if(keeping.poison)
        return result

    return replace(model, meaning=meaning)


def compare(tree: Opcode, model: Opcode, release: Release, seconds: float, *also: Opcode) -> Agreement:
    """Whether the tree's meaning is the model's, or the model's with a known fault. The first case that is
    none of these, nor one of `also`, gives the one difference. `seconds` is for each size and mode."""
    forms = [model, _keeping_nans(model), *also, *(form for _, form in faulty_forms(model, release))]
    cases = _cases(tree, model, release)
    goals = {case: list(dict.fromkeys(case.agree(tree, x) for x in forms)) for case in cases}
    is_complete = True
    # Samples refute most changes, so no solver starts before they have seen every case.
    for case in sorted(goals, key=lambda case: not _quickly(any_of(goals[case])).refuted):
        found = _first_difference(goals[case], seconds)
        if found.refuted:
            return Agreement((case.difference(tree, model, found),))
        if not found.decided:
            is_complete, seconds = False, seconds / 4  # all that is left to find is a difference
    return Agreement((), is_complete)


def _showing(
    fault: str, tree: Opcode, form: Opcode, model: Opcode, release: Release, seconds: float
) -> Agreement:
    """An input on which the tree has the fault."""
    goals = {case: case.agree(tree, model) | ~case.agree(tree, form) for case in _cases(tree, model, release)}
    is_complete = True
    for case in sorted(goals, key=lambda case: not _quickly(goals[case]).refuted):
        if _agree(case.of(form), case.of(model)) is not TRUE:
            found = decide_by_parts(goals[case], Budget(seconds))
            if found.refuted:
                return Agreement((case.difference(tree, model, found, fault),))
            is_complete &= found.decided
    return Agreement((), is_complete)


def compare_in_full(text: OpcodeText, model: Opcode, release: Release, seconds: float) -> Agreement:
    """Like `compare`, and with an input for each known fault that the text has."""
    wrapping, strict = read_opcode(text, wraps=True), read_opcode(text)
    found = compare(wrapping, model, release, seconds)
    if found.differences:
        return found
    parts = [_showing(x, wrapping, form, model, release, seconds) for x, form in faulty_forms(model, release)]
    for case in _cases(strict, model, release):
        never_overflows = eq(case.of(strict).poison, case.of(wrapping).poison) | case.of(model).poison
        overflow = decide_by_parts(never_overflows, Budget(seconds))
        if overflow.refuted:
            parts.append(Agreement((case.difference(strict, model, overflow, SIGNED_OVERFLOW),)))
            break
        parts.append(Agreement((), overflow.decided))
    differences = tuple(difference for part in parts for difference in part.differences)
    return Agreement(
        differences, found.is_complete and (bool(differences) or all(x.is_complete for x in parts))
    )


def commutes(opcode: Opcode, release: Release, seconds: float) -> bool:
    """Whether it is proved that the order of the first two operands does not matter."""
    swapped = replace(opcode, meaning=lambda o, a, b, *others: opcode.meaning(o, b, a, *others))
    goals = (_agree(case.of(opcode), case.of(swapped)) for case in _cases(opcode, opcode, release))
    return all(_first_difference([goal], seconds).proved for goal in goals)
