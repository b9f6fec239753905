"""Binary decision diagrams, one for each bit of each term.

With shift counts at the top of the order, chains of shifts and rotates and counts of bits stay small, where a
SAT solver would try each count in turn. Products do not, so they are left to others.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING

from ...terms.graph import Term
from ...terms.integers import OPERATIONS
from ...terms.walk import conjuncts, subterms, variables
from ..budget import Budget, ExhaustedError
from ..outcome import UNKNOWN, Outcome

if TYPE_CHECKING:
    from oxidd.bcdd import BCDDFunction as Bit
    from oxidd.bcdd import BCDDManager

METHOD = "decision diagrams"
SHIFTS = ("shl", "lshr", "ashr")
_COUNT_BITS = 6
_STACK_BYTES = 1 << 25


def _is_supported(term: Term) -> bool:
    if term.op == "mul":
        return term.args[1].value is not None
    return not term.args or (term.op in OPERATIONS and term.op not in ("udiv", "urem"))


def _in_order(goal: Term) -> list[tuple[Term, int]]:
    """The bits of the variables: those of shift counts first, and bits of equal weight side by side."""
    counts = set(variables(*[term.args[1] for term in subterms(goal) if term.op in SHIFTS]))
    bits = [(variable, bit) for variable in variables(goal) for bit in range(variable.width)]
    return sorted(bits, key=lambda pair: (pair[0] not in counts or pair[1] >= _COUNT_BITS, -pair[1]))


class _Diagrams:
    def __init__(
        self, manager: BCDDManager, order: list[tuple[Term, int]], nodes: int, budget: Budget
    ) -> None:
        self.manager, self.nodes, self.budget = manager, nodes, budget
        self.true, self.false = manager.true(), manager.false()
        self._inputs = dict(zip(order, map(manager.var, manager.add_vars(len(order))), strict=True))
        self._words: dict[Term, list[Bit]] = {}  # lowest bit first

    def _check_size(self) -> None:
        if self.budget.spent or self.manager.num_inner_nodes() > self.nodes:
            raise ExhaustedError

    def _sum(self, a: list[Bit], b: list[Bit]) -> list[Bit]:
        total, carry = [], self.false
        for x, y in zip(a, b, strict=True):
            self._check_size()
            differ = x ^ y
            total.append(differ ^ carry)
            if len(total) < len(a):
                carry = differ.ite(carry, x)
        return total

    def _less(self, a: list[Bit], b: list[Bit]) -> Bit:
        less = self.false
        for x, y in zip(a, b, strict=True):
            self._check_size()
            less = (x ^ y).ite(y, less)
        return less

    def _moved(self, op: str, a: list[Bit], distance: int) -> list[Bit]:
        distance = min(distance, len(a))
        if op == "shl":
            return [self.false] * distance + a[: len(a) - distance]
        return a[distance:] + [a[-1] if op == "ashr" else self.false] * distance

    def _shifted(self, op: str, a: list[Bit], count: list[Bit]) -> list[Bit]:
        for place, bit in enumerate(count):
            if bit != self.false:
                a = [bit.ite(x, y) for x, y in zip(self._moved(op, a, 1 << place), a, strict=True)]
        return a

    def _build(self, term: Term, *operands: list[Bit]) -> list[Bit]:
        width = term.width
        if term.value is not None:
            return [self.true if term.value >> bit & 1 else self.false for bit in range(width)]
        if term.op == "var":
            return [self._inputs[term, bit] for bit in range(width)]
        a, b = operands[0], operands[-1]
        match term.op:
            case "not":
                return [~x for x in a]
            case "and":
                return [x & y for x, y in zip(a, b, strict=True)]
            case "or":
                return [x | y for x, y in zip(a, b, strict=True)]
            case "xor":
                return [x ^ y for x, y in zip(a, b, strict=True)]
            case "neg":
                return self._sum([~x for x in a], [self.true] + [self.false] * (width - 1))
            case "add":
                return self._sum(a, b)
            case "mul":
                addends = [self._moved("shl", a, place) for place, bit in enumerate(b) if bit == self.true]
                return reduce(self._sum, addends, [self.false] * width)
            case "eq":
                return [reduce(and_, [x.equiv(y) for x, y in zip(a, b, strict=True)])]
            case "ult":
                return [self._less(a, b)]
            case "slt":
                return [self._less([*a[:-1], ~a[-1]], [*b[:-1], ~b[-1]])]
            case "ite":
                return [a[0].ite(x, y) for x, y in zip(operands[1], b, strict=True)]
            case "extract":
                return a[term.param : term.param + width]
            case "concat":
                return b + a
            case "sext":
                return a + [a[-1]] * (width - len(a))
        assert term.op in SHIFTS, term.op
        return self._shifted(term.op, a, b)

    def word(self, root: Term) -> list[Bit]:
        for term in () if root in self._words else subterms(root):
            if term not in self._words:
                self._check_size()
                self._words[term] = self._build(term, *[self._words[arg] for arg in term.args])
        return self._words[root]

    def ways_to_meet(self, condition: Term, given: Bit) -> Iterator[Bit]:
        """Sets of inputs that together make up `given & condition`.

        That two words differ is asked bit by bit, since the diagram for all bits at once can be huge.
        """
        *others, last = sorted(conjuncts(condition), key=lambda part: len(subterms(part)))
        given = reduce(and_, [self.word(part)[0] for part in others], given)
        denied = last.args[0] if last.op == "not" else None
        if denied is not None and denied.op == "and":
            for part in conjuncts(denied):
                yield from self.ways_to_meet(~part, given)
        elif denied is not None and denied.op == "eq":
            for x, y in zip(*map(self.word, denied.args), strict=True):
                yield given & (x ^ y)
        else:
            yield given & self.word(last)[0]


def by_diagrams(goal: Term, nodes: int, budget: Budget) -> Outcome:
    """It gives up when the diagrams need more than that many nodes."""
    if goal.value is not None or not all(map(_is_supported, subterms(goal))):
        return UNKNOWN
    from oxidd.bcdd import BCDDManager
    from oxidd.util import DDMemoryError

    os.environ.setdefault("OXIDD_STACK_SIZE", str(_STACK_BYTES))  # its thread would reserve a gibibyte
    order = _in_order(goal)
    try:
        diagrams = _Diagrams(BCDDManager(2 * nodes, nodes, 1), order, nodes, budget)
        for failures in diagrams.ways_to_meet(~goal, diagrams.true):
            if (cube := failures.pick_cube()) is not None:
                model = {variable.param: 0 for variable, _ in order}
                for (variable, bit), is_set in zip(order, cube, strict=True):
                    model[variable.param] |= bool(is_set) << bit
                return Outcome("refuted", METHOD, model)
    except (DDMemoryError, ExhaustedError):
        return UNKNOWN
    return Outcome("proved", METHOD)
