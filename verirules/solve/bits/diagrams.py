"""Binary decision diagrams, one for each bit of each term.

With shift counts at the top of the order, chains of shifts and rotates and counts of bits stay small, where a
SAT solver would try each count in turn. Products do not, so they are left to others.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING

from ...terms.graph import Term, all_of, eq, implies, var
from ...terms.integers import OPERATIONS
from ...terms.walk import conjuncts, rebuild, substitute, subterms, variables
from ..budget import Budget, ExhaustedError
from ..outcome import UNKNOWN, Outcome

if TYPE_CHECKING:
    from oxidd.bdd import BDDFunction as Bit
    from oxidd.bdd import BDDManager

METHOD = "decision diagrams"
SHIFTS = ("shl", "lshr", "ashr")
# Far more than any limit on nodes, since the library is very slow to fail. Only what is used takes memory.
_CAPACITY = 1 << 24
_MAX_CACHE = 1 << 21
_COUNT_BITS = 6
_STACK_BYTES = 1 << 25
_MAX_KEPT_NODES = 1 << 15

# By process, since a fork does not copy a manager's thread, and by the limit on nodes.
_idle_managers: dict[tuple[int, int], list[BDDManager]] = defaultdict(list)


def _is_supported(term: Term) -> bool:
    if term.op == "mul":
        return term.args[1].value is not None
    return not term.args or (term.op in OPERATIONS and term.op not in ("udiv", "urem"))


def _with_named_counts(goal: Term) -> Term:
    """A count that is found in a word, such as its lowest set bit, gets a variable to stand at the top."""
    names: dict[Term, Term] = {}
    for count in (term.args[1] for term in subterms(goal) if term.op in SHIFTS):
        count = count.args[1] if count.op == "concat" and count.args[0].value == 0 else count
        is_found = any(part.op == "extract" and part.param >= _COUNT_BITS for part in subterms(count))
        if is_found and count not in names:
            names[count] = var(f"?count{len(names)}", count.width)
    named = [
        eq(name, rebuild(x, tuple(substitute(arg, names) for arg in x.args))) for x, name in names.items()
    ]
    return implies(all_of(named), substitute(goal, names))


def _in_order(goal: Term) -> list[tuple[Term, int]]:
    """The bits of the variables: those of shift counts first, and bits of equal weight side by side."""
    counts = set(variables(*[term.args[1] for term in subterms(goal) if term.op in SHIFTS]))
    bits = [(variable, bit) for variable in variables(goal) for bit in range(variable.width)]
    return sorted(bits, key=lambda pair: (pair[0] not in counts or pair[1] >= _COUNT_BITS, -pair[1]))


def _turn(condition: Term) -> tuple[bool, int]:
    return condition.op == "not" and condition.args[0].op in ("eq", "and"), len(subterms(condition))


class _Diagrams:
    def __init__(
        self, manager: BDDManager, order: list[tuple[Term, int]], nodes: int, budget: Budget
    ) -> None:
        self.manager, self.nodes, self.budget = manager, nodes, budget
        self.true, self.false = manager.true(), manager.false()
        manager.add_vars(max(0, len(order) - manager.num_vars()))
        self._inputs = {bit: manager.var(number) for number, bit in enumerate(order)}
        self._words: dict[Term, list[Bit]] = {}  # lowest bit first

    def _pairs(self, a: list[Bit], b: list[Bit]) -> Iterator[tuple[Bit, Bit]]:
        """Every loop over bits passes here, since one step of the library cannot be interrupted."""
        for pair in zip(a, b, strict=True):
            if self.manager.num_inner_nodes() > self.nodes:
                raise ExhaustedError
            yield pair
        if self.budget.spent:
            raise ExhaustedError

    def _all(self, bits: list[Bit]) -> Bit:
        return reduce(and_, (bit for bit, _ in self._pairs(bits, bits)), self.true)

    def _chosen(self, condition: Bit, yes: list[Bit], no: list[Bit]) -> list[Bit]:
        # Two operands at a time: with three, one step can outgrow the library's cache, and then crawls.
        return [(condition & x) | (~condition & y) for x, y in self._pairs(yes, no)]

    def _sum(self, a: list[Bit], b: list[Bit]) -> list[Bit]:
        total, carry = [], self.false
        for x, y in self._pairs(a, b):
            differ = x ^ y
            total.append(differ ^ carry)
            if len(total) < len(a):
                carry = (differ & carry) | (x & y)
        return total

    def _less(self, a: list[Bit], b: list[Bit]) -> Bit:
        less = self.false
        for x, y in self._pairs(a, b):
            less = (~x & y) | (x.equiv(y) & less)
        return less

    def _moved(self, op: str, a: list[Bit], distance: int) -> list[Bit]:
        distance = min(distance, len(a))
        if op == "shl":
            return [self.false] * distance + a[: len(a) - distance]
        return a[distance:] + [a[-1] if op == "ashr" else self.false] * distance

    def _shifted(self, op: str, a: list[Bit], count: list[Bit]) -> list[Bit]:
        for place, bit in enumerate(count):
            if bit != self.false:
                a = self._chosen(bit, self._moved(op, a, 1 << place), a)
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
                return [x & y for x, y in self._pairs(a, b)]
            case "or":
                return [x | y for x, y in self._pairs(a, b)]
            case "xor":
                return [x ^ y for x, y in self._pairs(a, b)]
            case "neg":
                return self._sum([~x for x in a], [self.true] + [self.false] * (width - 1))
            case "add":
                return self._sum(a, b)
            case "mul":
                addends = [self._moved("shl", a, place) for place, bit in enumerate(b) if bit == self.true]
                return reduce(self._sum, addends, [self.false] * width)
            case "eq":
                return [self._all([x.equiv(y) for x, y in self._pairs(a, b)])]
            case "ult":
                return [self._less(a, b)]
            case "slt":
                return [self._less([*a[:-1], ~a[-1]], [*b[:-1], ~b[-1]])]
            case "ite":
                return self._chosen(a[0], operands[1], b)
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
                self._words[term] = self._build(term, *[self._words[arg] for arg in term.args])
        return self._words[root]

    def ways_to_meet(self, condition: Term, given: Bit) -> Iterator[Bit]:
        """Sets of inputs that together make up `given & condition`.

        That two words differ is asked bit by bit, since the diagram for all bits at once can be huge.
        """
        *others, last = sorted(conjuncts(condition), key=_turn) or [condition]
        given = self._all([given, *[self.word(part)[0] for part in others]])
        denied = last.args[0] if last.op == "not" else None
        if denied is not None and denied.op == "and":
            for part in conjuncts(denied):
                yield from self.ways_to_meet(~part, given)
        elif denied is not None and denied.op == "eq":
            for x, y in self._pairs(*map(self.word, denied.args)):
                yield given & (x ^ y)
        else:
            yield given & self.word(last)[0]


@contextmanager
def _empty_manager(nodes: int) -> Iterator[BDDManager]:
    """Starting one takes longer than most goals do, so small ones are used again."""
    # Not the kind with complement edges: there, one step on two counts of bits can take minutes.
    from oxidd.bdd import BDDManager

    os.environ.setdefault("OXIDD_STACK_SIZE", str(_STACK_BYTES))  # its thread would reserve a gibibyte
    idle = _idle_managers[os.getpid(), nodes]
    manager = idle.pop() if idle else BDDManager(_CAPACITY, min(2 * nodes, _MAX_CACHE), 1)
    yield manager
    if nodes <= _MAX_KEPT_NODES:
        manager.gc()
        if manager.num_inner_nodes() == 0:
            idle.append(manager)


def _search(goal: Term, manager: BDDManager, nodes: int, budget: Budget) -> Outcome:
    from oxidd.util import DDMemoryError

    order = _in_order(goal)
    try:
        diagrams = _Diagrams(manager, order, nodes, budget)
        for failures in diagrams.ways_to_meet(~goal, diagrams.true):
            if (cube := failures.pick_cube()) is not None:
                model = {variable.param: 0 for variable, _ in order}
                for (variable, bit), is_set in zip(order, cube, strict=False):
                    model[variable.param] |= bool(is_set) << bit
                return Outcome("refuted", METHOD, model)
    except (DDMemoryError, ExhaustedError):
        return UNKNOWN
    return Outcome("proved", METHOD)


def by_diagrams(goal: Term, nodes: int, budget: Budget) -> Outcome:
    """It gives up when the diagrams need more than that many nodes."""
    if goal.value is not None or not all(map(_is_supported, subterms(goal))):
        return UNKNOWN
    with _empty_manager(nodes) as manager:
        return _search(_with_named_counts(goal), manager, nodes, budget)
