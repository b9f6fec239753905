"""Evaluating a function's values on many inputs at once, with the meanings of the opcode table."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..opcodes.concrete import template
from ..opcodes.context import FloatMode
from ..opcodes.opcode import Opcode
from ..opcodes.wrapping import wraps
from ..terms.evaluate import arrays_of
from ..terms.graph import Term
from .flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP, WRAP_FLAGS
from .program import CONSTANT, RELEASE, Instruction, Swizzle


class Samples(NamedTuple):
    """One component of a value, on every input."""

    bits: NDArray[np.uint64]
    poison: NDArray[np.bool_]


@cache
def _terms(opcode: Opcode, size: int, mode: FloatMode, wrap_flags: int) -> tuple[list[Term], list[Term]]:
    """The variables for the operands' lanes; and when the result is poison, followed by its lanes."""
    operands, results, poison = template(opcode, size, mode, RELEASE)
    names = [name for lanes in operands for name in lanes]
    for flag, bit in WRAP_FLAGS.items():
        if wrap_flags & bit:
            poison |= wraps(opcode.name, flag, names)
    return names, [
        poison,
        results[0],
        *results[1:],
        *([opcode.selector(names[0])] if opcode.selector else []),
    ]


class Simulator:
    """`source` gives the lanes of what is not computed: phis, undefined values and opaque results."""

    def __init__(
        self, mode: FloatMode, count: int, source: Callable[[Instruction], list[NDArray[np.uint64]]]
    ) -> None:
        self.mode = mode
        self.count = count
        self._source = source
        self._never = np.zeros(count, np.bool_)
        self._values: dict[Instruction, list[Samples]] = {}

    def read(self, value: Instruction, swizzle: Swizzle | None = None) -> list[Samples]:
        stack = [value]
        while stack:
            top = stack[-1]
            if top in self._values:
                stack.pop()
            elif missing := top.opcode and [x for x in top.operands if x not in self._values]:
                stack += missing
            else:
                self._values[top] = self._compute(top)
        lanes = self._values[value]
        return lanes if swizzle is None else [lanes[lane] for lane in swizzle]

    def forget(self, value: Instruction) -> None:
        """Drop the value and all that was computed from it."""
        stack = [value]
        while stack:
            top = stack.pop()
            if self._values.pop(top, None):
                stack += (user for user in top.users if user.opcode)

    def _compute(self, instruction: Instruction) -> list[Samples]:
        opcode = instruction.opcode
        if instruction.op == CONSTANT:
            return [Samples(np.full(self.count, bits, np.uint64), self._never) for bits in instruction.value]
        if opcode is None:
            return [Samples(bits, self._never) for bits in self._source(instruction)]
        operands = [
            [self._values[operand][lane] for lane in swizzle]
            for operand, swizzle in zip(instruction.operands, instruction.swizzles, strict=True)
        ]
        if opcode.moves and not opcode.selector:
            return [lane for lanes in operands for lane in lanes]
        results: list[Samples] = []
        for index in range(1 if opcode.output.lanes else instruction.lanes):
            pairs = zip(opcode.inputs, operands, strict=True)
            read = [lane for kind, lanes in pairs for lane in (lanes if kind.lanes else [lanes[index]])]
            results += self._apply(opcode, instruction, read)
        return results

    def _apply(self, opcode: Opcode, instruction: Instruction, read: list[Samples]) -> list[Samples]:
        wrap_flags = instruction.flags & (NO_SIGNED_WRAP | NO_UNSIGNED_WRAP)
        names, terms = _terms(opcode, instruction.working_size, self.mode, wrap_flags)
        inputs = {name: lane.bits for name, lane in zip(names, read, strict=True)}
        undefined, *results = arrays_of(terms, inputs, self.count)
        inherited = [lane.poison for lane in read]
        if opcode.selector:
            inherited[1:] = [np.where(results.pop(), inherited[1], inherited[2])]
        poison = np.logical_or.reduce([undefined != 0, *inherited])
        return [Samples(bits, poison) for bits in results]
