"""Guessing which scalar of the earlier shader one of the later stands for. A wrong guess only costs time."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set

import numpy as np

from ..terms.float_values import decode
from ..terms.formats import FORMATS
from .graph import STATE, Scalar, by_index
from .simulation import ORDINARY_ROWS, Simulation, is_loose
from .windows import AFTER, BEFORE, Window, window

_CANDIDATES, _PROBED = 24, 8
_NEAR_SCALARS = 24


class Partners:
    def __init__(self, simulation: Simulation, before: Sequence[Scalar], common: Set[Scalar]) -> None:
        """`common` grows while the shaders are merged."""
        self._simulation, self._before, self._common = simulation, set(before), common
        self._places: dict[Scalar, int] = {}  # where in the earlier shader to look for a scalar's partner
        self._classes: dict[Hashable, list[Scalar]] = defaultdict(list)
        simulation.evaluate(before)
        for scalar in before:
            for key in self._keys(scalar) if scalar.operands else ():
                self._classes[key].append(scalar)

    def of(self, new: Scalar) -> Iterator[Scalar]:
        """The likeliest first."""
        places = (self._places.get(x, x.index if x in self._before else 0) for x in new.operands)
        place = self._places[new] = max(places)
        near: dict[Scalar, None] = {}
        for key in self._keys(new):
            members = self._classes.get(key, [])
            at = bisect(members, place, key=by_index)
            near.update(dict.fromkeys(members[max(0, at - _CANDIDATES // 4) : at + _CANDIDATES]))
        says_little = new.size != STATE and _is_constant(self._simulation, new)
        if new.size != STATE and (says_little or len(near) > 1):
            ahead = sorted((x for x in near if x.index > place and x not in self._common), key=by_index)
            if match := next((x for x in ahead[:_PROBED] if self._agree_nearby(x, new)), None):
                del near[match]
                yield match
        # What the later shader already has is no partner for what it computes from that.
        for scalar in sorted(near, key=lambda x: (x.index <= place, not x.is_like(new), x in self._common)):
            if (not says_little or _differ_in_one_operand(scalar, new)) and self._may_refine(scalar, new):
                yield scalar

    def _keys(self, scalar: Scalar) -> list[Hashable]:
        """Scalars that share a key are worth comparing."""
        bits = self._simulation[scalar].bits[:ORDINARY_ROWS]
        keys: list[Hashable] = [(scalar.size, bits.tobytes())]
        if scalar.is_float and scalar.opcode and scalar.size in FORMATS:  # the same but for rounding
            with np.errstate(all="ignore"):
                rough = (decode(bits[:6], scalar.size) + 0.0).astype(np.float32).view(np.uint32)
            rough = (rough + np.uint32(0x15555)) >> np.uint32(18)
            keys += [(scalar.size, half, rough[half::2].tobytes()) for half in (0, 1)]
        return keys

    def _difference(self, before: Scalar, after: Scalar) -> Window:
        return window(before, after, self._common.__contains__, 0, _NEAR_SCALARS)

    def _agree_nearby(self, before: Scalar, after: Scalar) -> bool:
        """Far from the inputs, most samples may have become zero. So this one samples what both read."""
        part = self._difference(before, after)
        if any(part.sides[x] == AFTER for x in part.cuts):
            return False
        local = Simulation(self._simulation.mode, 2 * ORDINARY_ROWS)
        local.columns = {x: local.arbitrary(x) for x in part.cuts}
        is_rounded = any(map(is_loose, part.only(BEFORE)))
        return local.may_refine(before, after, loosely=is_rounded) and not _is_constant(local, after)

    def _may_refine(self, before: Scalar, after: Scalar) -> bool:
        if self._simulation.may_refine(before, after, loosely=False):
            return True
        return before.opcode is not None and (
            any(map(is_loose, self._difference(before, after).only(BEFORE)))
            and self._simulation.may_refine(before, after, loosely=True)
        )


def _is_constant(simulation: Simulation, scalar: Scalar) -> bool:
    bits = simulation[scalar].bits
    return bool((bits == bits[0]).all())


def _differ_in_one_operand(before: Scalar, after: Scalar) -> bool:
    return before.is_like(after) and len(set(after.operands) - set(before.operands)) <= 1
