"""Evaluating a rule's `when(...)` clause on a match."""

from collections.abc import Mapping
from functools import lru_cache

from ..ir.program import Instruction, Swizzle
from ..opcodes.context import FloatMode
from ..semantics.instances import Instance, float_sizes_of
from ..semantics.when import Clause, constant_types, open_value
from ..terms.graph import Term, const
from .known_bits import possible_bits


def _unknown(label: str, width: int) -> Term:
    # No cap on the trailing zeros that are known. Anything else that is open keeps the rule from firing.
    return const(-1, width) if label.startswith("zeros of") else open_value(label, width)


class ClauseTest:
    def __init__(self, instance: Instance, mode: FloatMode, variables: Mapping[str, int]) -> None:
        self._text = str(instance.rule.when)
        self._types = constant_types(instance.rule, instance.sizing)
        self._float_sizes = float_sizes_of(instance.rule, instance.sizing)
        self._mode = mode
        self._variables = variables
        self._holds = lru_cache(maxsize=1024)(self._evaluate)

    def _evaluate(self, *lanes: Term) -> bool:
        named = dict(zip(self._variables, lanes, strict=True))
        clause = Clause(named, self._types, self._mode, self._float_sizes, _unknown)
        return clause.may_hold(self._text).value == 1

    def __call__(self, values: tuple[Instruction, ...], swizzles: tuple[Swizzle, ...]) -> bool:
        """A clause reads only the size and trailing zeros of a non-constant, which its possible bits give."""
        read = [(values[at], swizzles[at]) for at in self._variables.values()]
        return all(
            self._holds(
                *(const(possible_bits(x, lanes[lane : lane + 1] or lanes), x.size) for x, lanes in read)
            )
            for lane in range(max((len(lanes) for _, lanes in read), default=1))
        )
