"""Collecting the small expressions that remain in shaders, with how much each is worth a search."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cache
from math import isnan, sqrt
from typing import Any

from ..ir.flags import WRAP_FLAGS
from ..ir.program import COPIES, RELEASE, Function, Instruction
from ..opcodes.opcode import Opcode, Type
from ..optimizer.float_ranges import FloatRanges
from ..optimizer.known_bits import possible_bits
from ..optimizer.sites import site_test
from ..semantics.conditions import CONDITIONS
from ..semantics.site import OperandUse
from ..terms.formats import FORMATS

# Each list goes from the strongest condition to the weakest.
MULTIPLES = [f"is_unsigned_multiple_of_{factor}" for factor in (64, 32, 16, 8, 4, 2)]
RANGES = ["is_a_number_zero_to_one", "is_a_number_not_negative", "is_not_negative", "is_integral"]
# What an occurrence counts for if part of it has other users, and if it rests on a condition.
_SHARED, _CONDITIONAL = 0.25, 0.3
_NAMES = "abcdefghijklmnop"

Tree = Any  # as a rule file has it, but with each float as (text,), since Python equates 0.0, -0.0 and 0
Lane = tuple[Instruction, int]


@cache
def _is_lanewise(opcode: Opcode) -> bool:
    return opcode.name not in COPIES and not any(kind.lanes for kind in (opcode.output, *opcode.inputs))


def _is_operation(value: Instruction) -> bool:
    return value.lanes == 1 and value.opcode is not None and _is_lanewise(value.opcode)


def _cuts(root: Instruction, most: int) -> Iterator[frozenset[Instruction]]:
    """Each connected set of operations beneath the root."""
    level = [frozenset([root])]
    for _ in range(most - 1):
        yield from level
        larger = (
            cut | {x}
            for cut in level
            for user in cut
            for x in user.operands
            if x not in cut and _is_operation(x)
        )
        level = list(dict.fromkeys(larger))
    yield from level


def _literal(bits: int, size: int, kind: Type) -> Tree:
    if kind.is_float:
        number = FORMATS[size].decode(bits)
        return None if isnan(number) else (number.hex(),)
    is_negative = kind.base == "int" and size > 1 and bits >> size - 1
    return bits - (1 << size) if is_negative else bits


class _Facts:
    """The strongest of Mesa's conditions that is known of a value."""

    def __init__(self, function: Function) -> None:
        ranges, use = FloatRanges(function.controls.mode), OperandUse("float", RELEASE)
        self._tests = {name: site_test(CONDITIONS[name], use, ranges) for name in RANGES}
        self._known: dict[tuple[Lane, bool], str | None] = {}

    def of(self, lane: Lane, kind: Type) -> str | None:
        if (lane, kind.is_float) not in self._known:
            self._known[lane, kind.is_float] = self._find(*lane, kind.is_float)
        return self._known[lane, kind.is_float]

    def _find(self, value: Instruction, lane: int, is_float: bool) -> str | None:
        if value.opcode is None or value.size == 1:
            return None
        if is_float:
            return next((name for name, test in self._tests.items() if test(value, (lane,), value)), None)
        bits = possible_bits(value, (lane,))
        return next((name for name in MULTIPLES if not bits % int(name.rpartition("_")[2])), None)


def _tree(root: Instruction, cut: Container[Instruction], facts: _Facts | None) -> Tree:
    names: dict[Lane, str] = {}

    def variable(lane: Lane, kind: Type) -> str:
        if lane in names:
            return names[lane]
        name = names[lane] = _NAMES[len(names)]
        fact = facts and facts.of(lane, kind)
        return f"{name}@{lane[0].size}({fact})" if fact else f"{name}@{lane[0].size}"

    def operand(value: Instruction, lane: int, kind: Type) -> Tree:
        if value in cut:
            return expression(value)
        literal = _literal(value.value[lane], value.size, kind) if value.value else None
        return variable((value, lane), kind) if literal is None else literal

    def expression(value: Instruction) -> Tree:
        assert value.opcode
        reads = list(zip(value.operands, value.swizzles, value.opcode.inputs, strict=True))
        if value.opcode.commutative:
            reads[:2] = sorted(
                reads[:2], key=lambda x: x[0].op if x[0] in cut else "~~" if x[0].value else "~"
            )
        head = value.op
        if value.op == "bcsel" or reads[0][0].value:  # literals have no size to give it
            head += "" if value.opcode.output.size else f"@{value.size}"
        if facts and (wraps := [name for name, flag in WRAP_FLAGS.items() if value.flags & flag]):
            head += f"({wraps[-1]})"
        return head, *[operand(x, swizzle[0], kind) for x, swizzle, kind in reads]

    return expression(root)


def harvested(functions: Iterable[Function], most: int) -> dict[Tree, float]:
    """How often each expression of at most so many operations occurs. A shared one counts for less."""
    found: dict[Tree, float] = defaultdict(float)
    for function in functions:
        facts = _Facts(function)
        for root in (x for block in function.order for x in block.instructions if _is_operation(x)):
            for cut in _cuts(root, most):
                dies = all(x is root or (len(x.users) < len(cut) and cut.issuperset(x.users)) for x in cut)
                worth = 1 if dies else _SHARED
                plain = _tree(root, cut, None)
                found[plain] += worth
                if len(cut) < most and (informed := _tree(root, cut, facts)) != plain:
                    found[informed] += worth * _CONDITIONAL
    return found


def as_written(tree: Tree) -> Any:
    if not isinstance(tree, tuple):
        return tree
    return float.fromhex(tree[0]) if len(tree) == 1 else (tree[0], *map(as_written, tree[1:]))


def _outline(tree: Tree) -> Tree:
    """Without its literals."""
    if isinstance(tree, tuple) and len(tree) > 1:
        return tree[0], *map(_outline, tree[1:])
    return tree if isinstance(tree, str) else "#"


def _operations(tree: Tree) -> int:
    return 1 + sum(map(_operations, tree[1:])) if isinstance(tree, tuple) and len(tree) > 1 else 0


def _has_handle(outline: Tree) -> bool:
    """Without a literal, a condition or a repeated variable, few patterns have a cheaper form."""

    def leaves(tree: Tree) -> Iterator[str]:
        if isinstance(tree, str):
            yield tree
        else:
            for operand in tree[1:]:
                yield from leaves(operand)

    return any("@" not in leaf or "(" in leaf for leaf in leaves(outline))


def by_promise(harvests: Iterable[dict[Tree, float]]) -> list[Tree]:
    """The most promising first: small, and frequent in many shaders, if need be with other literals."""
    worth: dict[Tree, float] = defaultdict(float)
    for harvest in harvests:
        for tree, count in harvest.items():
            worth[tree] += sqrt(count) if count > 1 else count  # one unrolled loop must not decide
    outlines = {tree: _outline(tree) for tree in worth}
    together: dict[Tree, float] = defaultdict(float)
    for tree, outline in outlines.items():
        together[outline] += worth[tree]
    promise, earlier = {}, Counter[Tree]()
    for tree in sorted(worth, key=lambda tree: (-worth[tree], repr(tree))):
        outline = outlines[tree]
        earlier[outline] += 1
        odds = 0.4 ** max(_operations(tree), 2) * (1 if _has_handle(outline) else 0.2)
        promise[tree] = odds * sqrt(worth[tree] * together[outline]) / earlier[outline]
    return sorted(promise, key=lambda tree: -promise[tree])
