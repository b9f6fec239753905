"""Saying what stopped a proof."""

from ..ir.flags import EXACT, GUARANTEES
from ..ir.program import UNDEFINED
from .claim import takes_liberties
from .graph import STATE, Scalar
from .meanings import names_of
from .results import Conclusion, Spot
from .sweep import Status, Sweep
from .unfolding import Unfolded
from .windows import AFTER, BEFORE, Window, window

_LOOKED_AT = 200


def _calls(part: Window, side: int) -> list[Scalar]:
    return [x for x, sides in part.sides.items() if sides == side and x.call and x not in part.cuts]


def _reason(part: Window, status: Status) -> str:
    old, new = _calls(part, BEFORE), _calls(part, AFTER)
    for own, other, verb in ((new, old, "new"), (old, new, "gone")):
        for scalar in own:
            assert scalar.call
            is_plain_input = scalar.call.behaviour.is_input and (own is old or not old)
            if all(x.call is not scalar.call for x in other) and scalar.size != STATE and not is_plain_input:
                return f"a use of {scalar.call.behaviour.name} is {verb}, and what that computes has no model"
    if status is Status.TIMED_OUT:
        return "the solvers ran out of time on these values"
    for scalar in old:
        assert scalar.call
        if scalar.call.is_convergent:
            return f"{scalar.call.behaviour.name} may run for other invocations, or see other values in them"
    if part.before.size == STATE:
        return "the effects differ in kind, order or condition, and no input showed that to matter"
    was_exact = part.withheld & EXACT or not part.before.freedoms & EXACT
    for scalar in part.only(AFTER):
        if was_exact and takes_liberties(scalar, part):
            return f"a new {scalar.op} is not exact, and what it replaces had to be"
        if lost := names_of(scalar.freedoms & part.withheld & GUARANTEES):
            return f"a new {scalar.op} has {' and '.join(sorted(lost))}, which what it replaces had not"
    if (old and new) or any(x.call and not x.call.behaviour.is_input for x in old + new):
        call = (old or new)[0].call
        assert call
        return f"{call.behaviour.name} has other operands, or comes after other effects"
    if any(x.op == UNDEFINED for x in part.sides):
        return "these values depend on an undefined one"
    if any(x.freedoms & EXACT and x.rounds for x in part.only(BEFORE)):
        return "these fast-math values were not shown to be equal over the real numbers"
    return "these values were not shown to be equal, and no input took a difference to an effect"


def described(sweep: Sweep, sides: tuple[Unfolded, Unfolded]) -> Conclusion:
    for is_after, side in enumerate(sides):
        for loop in side.unfinished.values():
            spots = tuple(Spot(bool(is_after), x, 0) for x in loop.header.instructions[:1])
            return Conclusion(
                "unknown", reason="a loop may run more often than it can be unrolled", spots=spots
            )
    assert sweep.obstacle
    before, after, status = sweep.obstacle
    written = [x for x, merged in sweep.image.items() if merged is after]
    origins = sides[0].origins.get(before), next(filter(None, map(sides[1].origins.get, written)), None)
    return Conclusion(
        "unknown",
        reason=_reason(window(before, after, sweep.is_common, 0, _LOOKED_AT), status),
        spots=tuple(Spot(bool(is_after), *origin) for is_after, origin in enumerate(origins) if origin),
    )
