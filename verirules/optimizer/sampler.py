"""For what `--check` cannot prove: each value that changes is run before and after the change."""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from ..ir.facts import NOT_ZERO, ZERO_OR_ONE
from ..ir.flags import KEEPS_INF, KEEPS_NAN, KEEPS_ZERO_SIGN
from ..ir.interpret import Samples, Simulator
from ..ir.program import PHI, Function, Instruction
from ..semantics.conditions import Condition
from ..solve.sampling import sample_column
from ..terms.float_values import decode
from ..terms.formats import FORMATS
from .rewriter import RewriteError
from .rulebook import Match

SAMPLES = 256
_DISTINCT_INPUTS = 97
_MODERATE = 2.0**6  # a relaxed rule is judged on magnitudes within this factor of one
_ENOUGH_SAMPLES = 8

Mask = NDArray[np.bool_]


class MismatchError(RewriteError):
    pass


class Sampler:
    """An observer for the rewriter. Phis and opaque results take edge and random values."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._inputs = count()
        self._interpreter = Simulator(function.controls.mode, SAMPLES, self._sample)

    def _sample(self, value: Instruction) -> list[NDArray[np.uint64]]:
        is_float = value.size in FORMATS and any(
            user.opcode and user.opcode.inputs[user.operands.index(value)].is_float for user in value.users
        )
        picks = (next(self._inputs) % _DISTINCT_INPUTS for _ in range(value.lanes))
        columns = [sample_column(value.size, is_float, index, SAMPLES)[0] for index in picks]
        if value.facts & ZERO_OR_ONE:
            return [column & np.uint64(1) for column in columns]
        return [np.maximum(column, np.uint64(1)) for column in columns] if value.facts & NOT_ZERO else columns

    def __call__(self, old: Instruction, new: Instruction, match: Match | None) -> None:
        before, after = self._interpreter.read(old), self._interpreter.read(new)
        if old.op != PHI and not (match and match.form.reads_undefined):
            with np.errstate(all="ignore"):
                for lane, pair in enumerate(zip(before, after, strict=True)):
                    wrong = self._wrong(old, *pair, match, lane)
                    if wrong.any():
                        raise self._error(old, *pair, int(wrong.argmax()), match)
        self._interpreter.forget(old)

    def _error(
        self, old: Instruction, before: Samples, after: Samples, row: int, match: Match | None
    ) -> MismatchError:
        cause = f"{match.form.rule.location}: {match.form.rule.text}" if match else f"simplifying {old.op}"
        result = "poison" if after.poison[row] else f"{after.bits[row]:#x}"
        return MismatchError(
            f"--check: in {self._function.name}, {before.bits[row]:#x} became {result} by {cause}"
        )

    def _floats(self, match: Match, lane: int, results_only: bool = False) -> list[NDArray[np.float64]]:
        """The floats that the matched instructions read and compute for one lane of the root."""
        found = []
        for at in match.form.expressions:
            value, swizzle = match.values[at], match.swizzles[at]
            assert value.opcode
            read = (swizzle[lane],) if len(swizzle) == match.values[0].lanes else swizzle
            sources = [(value, read)] if value.opcode.output.is_float else []
            for operand, lanes, kind in zip(value.operands, value.swizzles, value.opcode.inputs, strict=True):
                if kind.is_float and not results_only:
                    sources.append((operand, lanes if kind.lanes else tuple(lanes[index] for index in read)))
            found += [
                decode(x.bits, source.size)
                for source, lanes in sources
                for x in self._interpreter.read(source, lanes)
            ]
        return found

    def _wrong(
        self, old: Instruction, before: Samples, after: Samples, match: Match | None, lane: int
    ) -> Mask:
        differs: Mask = ~before.poison & (after.poison | (before.bits != after.bits))
        if match is None or not differs.any():
            return differs
        form, users = match.form, match.form.users
        for value in (match.values[at] for at in form.expressions):
            if value.opcode and value.opcode.inputs[0].base == "bool":  # a wide one is all zeros or all ones
                for truth in self._interpreter.read(value.operands[0], value.swizzles[0]):
                    differs &= (truth.bits == 0) | (truth.bits == (1 << value.operands[0].size) - 1)
        if users.low_bits:
            differs &= after.poison | ((before.bits ^ after.bits) % (1 << users.low_bits) != 0)
        if form.relaxed or form.leaves_rounding_open:
            return self._far_apart(old, before, after, differs, self._floats(match, lane))
        given_up = KEEPS_ZERO_SIGN if users.hides_zero_sign else 0
        for _, flags in form.forbidden:
            given_up |= flags
        assert old.opcode
        sees_zero_sign = any(x.opcode and x.opcode.sees_zero_sign for x in match.values)
        is_float = old.opcode.output.is_float or users.hides_float_bits
        for number in self._floats(match, lane):
            differs &= ~(
                bool(given_up & KEEPS_NAN) & np.isnan(number) | bool(given_up & KEEPS_INF) & np.isinf(number)
            )
            if given_up & KEEPS_ZERO_SIGN and sees_zero_sign:
                differs &= np.abs(number) >= 2.0**-14
        if not is_float and old.size > 1:
            for number in self._floats(match, lane, results_only=not old.opcode.hidden_floats):
                differs &= ~np.isnan(number)  # its bits are open, and here they show
        if old.size in FORMATS and (is_float or given_up & KEEPS_ZERO_SIGN):
            differs &= after.poison | ~self._same_float(old.size, before, after, users, given_up)
        return differs

    def _same_float(
        self, size: int, before: Samples, after: Samples, users: Condition, given_up: int
    ) -> Mask:
        form, (a, b) = FORMATS[size], (decode(lane.bits, size) for lane in (before, after))
        if users.hides_float_bits and size in self._function.controls.flush:
            a, b = (np.where(np.abs(x) < form.decode(form.smallest_normal), x * 0, x) for x in (a, b))
        same_sign = bool(given_up & KEEPS_ZERO_SIGN) | (np.signbit(a) == np.signbit(b))
        return np.asarray(np.isnan(a) & np.isnan(b) | (a == b) & same_sign)

    def _far_apart(
        self,
        old: Instruction,
        before: Samples,
        after: Samples,
        differs: Mask,
        floats: list[NDArray[np.float64]],
    ) -> Mask:
        """Rounding can flip a comparison on any one input, but a wrong identity fails on most of them."""
        judged, scale = ~before.poison, np.ones(SAMPLES)
        for magnitude in map(np.abs, floats):
            if magnitude.min() != magnitude.max():  # a constant is what it is
                judged &= (magnitude <= _MODERATE) & (magnitude >= 1 / _MODERATE)
            scale = np.maximum(scale, magnitude)
        if old.opcode and old.opcode.output.is_float:
            a, b = decode(before.bits, old.size), decode(after.bits, old.size)
            differs &= np.isfinite(a) & ~(np.abs(a - b) <= scale * 2.0 ** -(old.size // 4))
        elif old.size > 1:  # a float may have been packed, or an integer passed through one
            differs &= before.bits < 1 << 8
        wrong: Mask = differs & judged
        return wrong & bool(judged.sum() >= _ENOUGH_SAMPLES and 2 * wrong.sum() > judged.sum())
