"""The workers' part of `reproduce`: the files for one rule."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from ..opcodes.context import Context
from ..opcodes.releases import DEFAULT_VERSION
from ..prove.harm import difference_of
from ..prove.results import RuleResult
from ..prove.steps import witness_lines
from ..prove.witness import describe
from .failures import FailingInput, failures_of
from .mesa_test import as_mesa_test, rounded_to_nearest_anyway
from .nir_text import as_nir
from .outcomes import ANY_NAN, folded, holds_nan
from .results import Reproducer
from .shader import ComputeShader, InexpressibleError, compute_shader
from .staging import StagedProgram, staged
from .switches import Rivals


@dataclass
class _Candidate:
    failure: FailingInput
    right: list[int | None]
    wrong: list[int | None]
    shader: ComputeShader | str  # or why there is none

    @property
    def shows(self) -> bool:
        """Whether the replacement has another value, and not only poison or other bits of a NaN."""
        size = self.failure.obligation.instance.sizing[self.failure.obligation.instance.rule.search]
        return any(
            wrong is not None and right is not None and wrong != right
            for right, wrong in zip(self.right, self.wrong, strict=True)
            if not (wrong == ANY_NAN and holds_nan(right or 0, size))
        )

    @property
    def flaws(self) -> tuple[bool, ...]:
        """The worst first."""
        shader = None if isinstance(self.shader, str) else self.shader
        return (
            self.failure.taken_at is not None,
            self.right == self.wrong,
            not self.shows,
            self.failure.obligation.instance.mode != "ieee",
            shader is None,
            shader is None or not shader.is_decisive,
            shader is None or any(mode == "DenormPreserve" for mode, _ in shader.needs.modes),
        )


def _candidate(failure: FailingInput) -> _Candidate:
    obligation, switches = failure.obligation, failure.switches
    rule = obligation.instance.rule
    context = Context(rule.release, obligation.mode)
    program = staged(failure, rule.search, in_memory=True)
    right = folded(program, context)
    wrong: list[int | None] = [None] * len(right[0])
    if not obligation.lane_fault:
        wrong = folded(staged(failure, rule.replace, in_memory=True), context)[0]
    try:
        shader = compute_shader(program, switches.controls, switches.enabled_under, right, wrong)
    except InexpressibleError as reason:
        return _Candidate(failure, right[0], wrong, str(reason))
    return _Candidate(failure, right[0], wrong, shader)


def _notes(chosen: _Candidate, program: StagedProgram) -> Iterator[str]:
    failure, rule = chosen.failure, chosen.failure.obligation.instance.rule
    if failure.taken_at is not None:
        yield f"line {failure.taken_at} takes these inputs first, so the test passes while that rule is there"
    if chosen.right == chosen.wrong:
        yield "the two sides differ only in a choice that NIR leaves open, which the test does not make"
    for op in rounded_to_nearest_anyway(program, failure.switches.controls):
        yield f"NIR's constant folder does not round {op} toward zero, so the test cannot judge the rule"
    if not failure.switches.suffice:
        yield f"the test does not turn the rule on; it needs {rule.condition}"
    for name in dict.fromkeys(program.unmet):
        yield f"nothing in the program makes {name} true, so the rule may not fire"
    if rule.release.version < DEFAULT_VERSION:
        yield f"the test and the NIR text use the names of Mesa 26.2, not those of {rule.release.name}"
    if isinstance(chosen.shader, str):
        yield f"no shader: {chosen.shader}"
    elif not chosen.shader.is_decisive:
        yield "Vulkan leaves enough open that the rule's result is allowed for this shader"


def reproducer_for(name: str, result: RuleResult, rivals: Rivals, timeout: float) -> Reproducer | None:
    """None if no failure is found again in time."""
    candidates = []
    for failure in failures_of(result, rivals, timeout):
        candidates.append(_candidate(failure))
        if not any(candidates[-1].flaws):
            break
    if not candidates:
        return None
    chosen = min(candidates, key=lambda candidate: candidate.flaws)
    failure, rule, switches = chosen.failure, result.rule, chosen.failure.switches
    example, program = (
        describe(failure.obligation, failure.model),
        staged(failure, rule.search, in_memory=False),
    )
    example.difference = difference_of(failure.obligation.instance, example)
    notes = list(_notes(chosen, program))
    comment = [f"{PurePath(rule.file).name}:{rule.line}: {rule.text}", "", *witness_lines(example)]
    results = list(zip(chosen.right, chosen.wrong, strict=True))
    contents = {
        f"{name}_test.cpp": as_mesa_test(name, rule, program, switches, results, comment).encode(),
        f"{name}_before.nir": as_nir(staged(failure, rule.search, in_memory=True), switches.controls),
    }
    if not failure.obligation.lane_fault:
        contents[f"{name}_after.nir"] = as_nir(
            staged(failure, rule.replace, in_memory=True), switches.controls
        )
    shader = None if isinstance(chosen.shader, str) else chosen.shader
    if shader:
        contents |= {
            f"{name}.spv": shader.code,
            f"{name}_input.bin": shader.given,
            f"{name}_expected.bin": shader.expected,
        }
    mode = failure.obligation.instance.mode
    return Reproducer(name, rule, example, mode, switches.options, notes, contents, shader, chosen.wrong)
