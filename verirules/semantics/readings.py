"""Which nodes of a relaxed rule are read without their rounding.

In the search, those that a marker covers. In the replacement, those that stand in for them. If the whole
search is inexact, the whole replacement stands in for it. Otherwise a part of the replacement is paired with
a part of the search that looks like it, and both get one arbitrary error. The proof then shows that the rest
of the replacement uses its part just as the search does, so a wrong guess can only cost a proof.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from ..opcodes.opcode import INEXACT
from ..rules.pattern import Constant, Expression, Node, expressions, nodes
from .contraction import Contraction
from .instances import Instance
from .lowering import Error, Reading
from .unrounded import Unrounded

_COMPARE_TO_FLOAT = frozenset({"slt", "sge", "seq", "sne"})


class _Pair(NamedTuple):
    searched: list[Expression]
    built: Node


class _Pairing:
    def __init__(self, instance: Instance) -> None:
        self._instance, self._opcode = instance, instance.sizing.opcode
        self._search, self._covered = instance.rule.search, instance.guarantees.inexact
        self._regroupable = instance.guarantees.regroupable
        self._inexact: dict[Node, bool] = {}

    @cached_property
    def values(self) -> Unrounded:
        return Unrounded(self._instance)

    def _is_inexact(self, node: Node) -> bool:
        """Whether the node is covered, or adds no rounding and no exact value to covered ones.

        A comparison may add one: `a + b < c` says no more than `a < c - b`.
        """
        if not isinstance(node, Expression):
            return False
        if node not in self._inexact:
            opcode = self._opcode(node)
            compares = opcode.inputs[0].is_float and opcode.output.base == "bool"
            operands = map(self._is_inexact, opcode.arms(node.operands))
            self._inexact[node] = node in self._covered or (
                (any(operands) if compares else all(operands)) and not self.values.steps(node)
            )
        return self._inexact[node]

    def _numbers_of(self, node: Expression) -> list[Node]:
        """The operands that go into the node's value as floats, and do not only steer it."""
        opcode = self._opcode(node)
        if opcode.name in _COMPARE_TO_FLOAT:
            return []
        read = zip(opcode.arms(node.operands), opcode.arms(opcode.inputs), strict=True)
        return [operand for operand, kind in read if kind.is_float or opcode.moves]

    @cached_property
    def _candidates(self) -> list[Expression]:
        """The inexact nodes that are not just a step of a covered one."""
        inner = {x for node in self._covered for x in self._numbers_of(node)}
        return [node for node in expressions(self._search) if node not in inner and self._is_inexact(node)]

    def _twins_of(self, built: Expression, innermost: bool) -> list[Expression]:
        """Innermost: on both sides, a select or a negation gives way to an operand that looks the same."""
        alike = [node for node in self._candidates if self.values.look_alike(node, built)]
        if not innermost:
            return [node for node in alike if all(node not in expressions(outer)[1:] for outer in alike)]
        twins = [node for node in alike if all(inner not in alike for inner in expressions(node)[1:])]
        passes_on = not self.values.steps(built) and any(
            self.values.look_alike(twin, operand) for twin in twins for operand in self._numbers_of(built)
        )
        return [] if passes_on else twins

    def _reads_numbers(self, node: Expression) -> bool:
        """Whether it reads floats, or compares integers, which a replacement might do as floats."""
        opcode = self._opcode(node)
        compares = opcode.output.base == "bool" and opcode.inputs[0].base != "bool"
        return compares or any(kind.is_float for kind in opcode.inputs)

    def _reads_no_exact_number(self, searched: list[Expression]) -> bool:
        beneath = (node for top in searched for node in expressions(top))
        return all(map(self._is_inexact, filter(self._reads_numbers, beneath)))

    def _parts(self, pair: _Pair) -> tuple[list[Expression], list[Node]]:
        """The nodes that stand in for the searched ones, and the operands beneath them that do not."""
        if self._reads_no_exact_number(pair.searched):
            return expressions(pair.built), []
        inside, outside, stack = [], [], [pair.built]
        while stack:
            if isinstance(node := stack.pop(), Expression):
                inside.append(node)
                stack += self._numbers_of(node)
                outside += [x for x in node.operands if x not in self._numbers_of(node)]
        return inside, outside

    def pairs(self, node: Node, innermost: bool) -> Iterator[_Pair]:
        """From this node of the replacement down."""
        if node is self._instance.rule.replace and self._is_inexact(self._search):
            twins = [self._search]
        elif not isinstance(node, Expression) or not self._can_differ(node):
            return
        else:
            twins = self._twins_of(node, innermost)
        if twins:
            yield (pair := _Pair(twins, node))
        for rest in self._parts(pair)[1] if twins else getattr(node, "operands", ()):
            yield from self.pairs(rest, innermost)

    def _can_differ(self, node: Expression) -> bool:
        """Whether rounding, or a rounded constant, bears on the node."""
        beneath = expressions(node)
        has_constant = any(isinstance(x, Constant) for part in beneath for x in part.operands)
        return has_constant or any(map(self.values.steps, beneath))

    def under_tilde(self, pair: _Pair) -> list[_Pair]:
        """The pair itself if `~` covers all of it. Where `contract` does the rest, pairs within it."""
        covered = [node for top in pair.searched for node in expressions(top) if node in self._covered]
        if self._regroupable.issuperset(covered):
            return [pair]
        inner = {x for node in self._regroupable for x in self._numbers_of(node)}
        found = []
        for top in (node for node in covered if node in self._regroupable and node not in inner):
            alike = [node for node in self.inside(pair) if self.values.look_alike(top, node)]
            found += [_Pair([top], x) for x in alike if all(y not in alike for y in expressions(x)[1:])]
        return found

    def inside(self, pair: _Pair) -> list[Expression]:
        return self._parts(pair)[0]

    def under_contract(self, pair: _Pair, regrouped: list[Expression]) -> list[Expression]:
        """The other nodes whose rounding `contract` accounts for."""
        others = [node for node in self.inside(pair) if node not in regrouped]
        return (
            list(filter(Contraction(self.values, pair.searched, pair.built).allows, others)) if others else []
        )

    def errors(self, pairs: list[_Pair]) -> dict[Node, Error]:
        errors: dict[Node, Error] = {}
        for searched, built in pairs:
            if searched != [self._search] or built is not self._instance.rule.replace:
                is_boolean = self._opcode(searched[0]).output.base == "bool"
                new = Error(f"?error{len(errors)}", self.values.holds_floats(built), is_boolean)
                errors |= dict.fromkeys([*searched, built], errors.get(searched[0], new))
        return errors


def _paired(instance: Instance, pairing: _Pairing, pairs: list[_Pair]) -> Iterator[Reading]:
    """There are several, since the replacement may repeat what the search keeps rounded."""
    covered, opcode = instance.guarantees.inexact, instance.sizing.opcode
    under_tilde = [inner for pair in pairs for inner in pairing.under_tilde(pair)]
    regrouped = [node for pair in under_tilde for node in pairing.inside(pair)]
    free = [node for pair in pairs for node in pairing.under_contract(pair, regrouped)] + regrouped
    loose: set[Node] = {operand for node in regrouped for operand in node.operands}
    if (
        isinstance(instance.rule.replace, Constant)
        and instance.rule.search in instance.guarantees.regroupable
    ):
        loose.add(instance.rule.replace)
    constants = [x for x in nodes(instance.rule.replace) if isinstance(x, Constant) and x in loose]
    errors = pairing.errors(pairs + [pair for pair in under_tilde if pair not in pairs])
    kept = {
        opcode(x) for pair in pairs for top in pair.searched for x in expressions(top) if x not in covered
    }
    repeats = [node for node in free if INEXACT in opcode(node).carries and opcode(node) in kept]
    for count in range(len(repeats), -1, -1):
        for rounded in combinations(repeats, count):
            yield Reading(covered.union(free).difference(rounded), errors, dict.fromkeys(constants))
    if errors:  # the parts may be the same after all, and related to the rest in a way that errors would hide
        yield Reading(covered)


def readings(instance: Instance) -> Iterator[Reading]:
    """Any one of them may prove the rule."""
    pairing, root = _Pairing(instance), instance.rule.replace
    inner = list(pairing.pairs(root, innermost=True))
    yield from _paired(instance, pairing, inner)
    outer = list(pairing.pairs(root, innermost=False))
    if outer != inner:
        yield from _paired(instance, pairing, outer)
