"""Where the difference that a counterexample shows starts, and the smallest rule that makes it."""

from collections.abc import Mapping
from itertools import islice

from ..ir.program import CONSTANT
from ..opcodes.context import FloatMode
from ..rules.python_text import as_python
from ..solve.budget import Budget
from .as_rule import wrong_rule
from .graph import SELECT, STATE, Scalar, by_index, cone
from .replay import Replay
from .simulation import Simulation
from .sweep import Sweep
from .traces import Difference
from .windows import AFTER, BEFORE, window

_RULE_NODES, _RULE_SECONDS = 400, 0.2
_MENDING_WORK = 3000  # in scalars simulated


def first_difference(replay: Replay, difference: Difference, sweep: Sweep) -> tuple[Scalar, Scalar] | None:
    """`sweep` has merged what the shaders have in common, so that the rest shows."""
    start = difference.operands or _first_other_branch(replay, difference, sweep.image)
    return start and _mended_by(replay, *_origin(replay, *start, sweep.image), sweep)


def _differ(replay: Replay, before: Scalar, after: Scalar) -> bool:
    is_changed = not replay.is_defined(after) or replay[before].bits[0] != replay[after].bits[0]
    return before.size == after.size and replay.is_defined(before) and bool(is_changed)


def _first_other_branch(
    replay: Replay, difference: Difference, image: Mapping[Scalar, Scalar]
) -> tuple[Scalar, Scalar] | None:
    old, new = (sorted(set(conditions), key=by_index) for conditions in difference.conditions)
    kept = {image[x] for x in new}.intersection(old)
    pairs = zip((x for x in old if x not in kept), (x for x in new if image[x] not in kept), strict=False)
    return next((pair for pair in pairs if _differ(replay, *pair)), None)


def _origin(
    replay: Replay, before: Scalar, after: Scalar, image: Mapping[Scalar, Scalar]
) -> tuple[Scalar, Scalar]:
    """Goes down from two values that differ, while one operation only passes the difference on."""
    while before.operands and before.is_like(after):
        orders = (zip(before.operands, order, strict=True) for order in after.operand_orders())
        changed = min(([(b, a) for b, a in pairs if image[a] is not b] for pairs in orders), key=len)
        if before.op == SELECT and not _differ(replay, before.operands[0], after.operands[0]):
            arm = 1 if replay[before.operands[0]].bits[0] else 2
            changed = [(before.operands[arm], after.operands[arm])]
        differing = [(b, a) for b, a in changed if b.size != STATE and _differ(replay, b, a)]
        if not differing or (not differing[0][0].opcode and not before.call):
            break
        if len(changed) > 1 and not differing[0][0].is_like(differing[0][1]) and before.op != SELECT:
            break
        before, after = differing[0]
    return before, after


def _mended_by(replay: Replay, before: Scalar, after: Scalar, sweep: Sweep) -> tuple[Scalar, Scalar]:
    """Among several changes, the first pair such that the samples agree if one takes the other's values."""
    if not _varies(sweep.simulation, before):
        return before, after
    part = window(before, sweep.image[after], sweep.is_common, 0, _RULE_NODES)
    changed, samples = set(part.only(AFTER)), sweep.simulation
    new = [x for x in cone([after]) if sweep.image[x] in changed]
    known = {x: samples[x] for user in new for x in user.operands if sweep.image[x] not in changed}
    pairs = ((b, a) for b in part.only(BEFORE)[:-1] for a in new[:-1] if b.size > 1 and _differ(replay, b, a))
    for old, wrong in islice(pairs, _MENDING_WORK // (len(new) + 1)):
        mended = Simulation(samples.mode, samples.count)
        mended.columns = {x: samples[x] for x in new if x.index < wrong.index} | known | {wrong: samples[old]}
        if mended[after].bits.tobytes() == samples[before].bits.tobytes():
            return old, wrong
    return before, after


def _varies(samples: Simulation, result: Scalar) -> bool:
    """A result that hardly depends on the samples would agree after any exchange."""
    return len(set(samples[result].bits.tolist())) > samples.count // 8


def smallest_rule(before: Scalar, after: Scalar, sweep: Sweep, mode: FloatMode) -> str | None:
    if before.op == CONSTANT:
        return None
    for layers in (0, 1, 2, 4, 8):
        part = window(before, sweep.image[after], sweep.is_common, layers, _RULE_NODES)
        if rule := wrong_rule(part, mode, _RULE_NODES, Budget(_RULE_SECONDS)):
            return as_python(rule)
    return None
