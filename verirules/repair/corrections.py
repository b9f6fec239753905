"""What a part of a replacement may have been meant to be. Most of these will not fit, or not be right."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import combinations, permutations, product
from typing import NamedTuple

from ..opcodes.history import why_absent
from ..opcodes.releases import Release, release_named
from ..opcodes.scalar import SCALAR
from ..opcodes.table import OPCODES, UNSIZED_CONVERSIONS
from ..rules.pattern import (
    Constant,
    Expression,
    Node,
    Rule,
    Variable,
    expressions,
    nodes,
    occurrences,
    signature_of,
)
from ..rules.sizes import Sizing
from ..semantics.guarantees import float_nodes
from ..synthesis.roles import count_operands, counts_in
from ..synthesis.vocabulary import PORTABLE, stem_of
from ..synthesis.writing import instruction

# How far each kind of change strays from what was written.
SLIP, OTHER_TOKEN, ONE_STEP, RARE_TOKEN, ANOTHER_OPERAND, GUARD = 1.0, 1.5, 2.0, 2.5, 3.0, 4.0
_PER_SIZE = 0.4  # for a constant that makes the rule one for each size
_FLOAT_STEPS = ("fcanonicalize", "fneg", "fabs", "fsat")
_INTEGER_STEPS = ("inot", "ineg", "iabs")
# Without their first letter.
_CONFUSED = [
    ("and", "or", "xor"),
    ("min", "max"),
    ("add", "sub"),
    ("shl", "shr"),
    ("lt", "ge"),
    ("eq", "ne", "neu"),
]
_DIVISIONS = ("idiv", "udiv", "imod", "umod", "irem")
_MASKS = (1, 3, 7, 15, 31, 63, 0xFF, 0xFFFF, 0xFFFFFF, 0xFFFFFFFF)


class Correction(NamedTuple):
    distance: float
    places: tuple[Node, ...]  # one node of the replacement, or all that are written alike
    new: Node


@cache
def _opcodes_with(operand_count: int, release: Release) -> list[str]:
    release = release if release.named else release_named(release.name)
    sized = (name for name, opcode in OPCODES.items() if len(opcode.inputs) == operand_count)
    return [name for name in sized if why_absent(name, release) is None]


@cache
def are_similar(name: str, other: str) -> bool:
    if any(
        name[1:] in group and other[1:] in group and (name[0] == "f") == (other[0] == "f")
        for group in _CONFUSED
    ):
        return True
    return SequenceMatcher(None, name, other).ratio() >= 0.65


def _with_opcode(rule: Rule, node: Expression, name: str) -> Expression:
    own = (other.form for other in expressions(rule.replace) if other.opcode == name)
    return replace(node, opcode=name, form=next(own, instruction(rule, name).form))


def _literal_counts(side: Node) -> list[Constant]:
    return [x for node in expressions(side) for x in count_operands(node) if isinstance(x, Constant)]


class Corrections:
    """For one rule at one sizing."""

    def __init__(self, rule: Rule, sizing: Sizing, bits: int | None) -> None:
        """`bits` is the size that the rule leaves free, if it leaves just one."""
        self._rule, self._sizing, self._bits = rule, sizing, bits
        self._floats = float_nodes(rule, sizing)
        self._variables = [Variable(name) for name in dict.fromkeys(x.name for x in occurrences(rule.search))]
        self._constants = {node.name for node in occurrences(rule.search) if node.is_constant}
        self._written = {x.opcode for x in expressions(rule.search) + expressions(rule.replace)}
        literals = (x.value for x in (*nodes(rule.search), *nodes(rule.replace)) if isinstance(x, Constant))
        self._literals = list({repr(value): value for value in literals}.values())
        self._literal_counts = _literal_counts(rule.replace)
        # The constants that stand for the size plus some number.
        self.per_size: dict[Node, int] = {}

    def _op(self, name: str, *operands: Node | int | float) -> Expression:
        return instruction(
            self._rule, name, *(Constant(x) if isinstance(x, int | float) else x for x in operands)
        )

    def _size_plus(self, number: int, size: int) -> Constant:
        node = Constant((self._bits or size) + number)
        if self._bits:
            self.per_size[node] = number
        return node

    def _opcode_distance(self, node: Expression, name: str) -> float:
        computed = (x for x in node.operands if isinstance(x, Expression) and signature_of(x).output.is_float)
        other = OPCODES[f"{name}32" if name in UNSIZED_CONVERSIONS else name]
        if any(computed) and not (other.moves or other.inputs[0].is_float) and name not in self._written:
            return ANOTHER_OPERAND  # a trick with a float's bits
        if name in self._written:
            return SLIP
        if are_similar(name, node.opcode):
            return SLIP + (0.1 if stem_of(name) in PORTABLE else 0.4)
        if stem_of(name) not in PORTABLE:
            return RARE_TOKEN
        return OTHER_TOKEN + (0.1 if other.converts and not signature_of(node).converts else 0)

    def _other_opcodes(self, node: Expression) -> Iterator[tuple[float, Node]]:
        is_scalar = not self._written.isdisjoint(SCALAR)
        names = _opcodes_with(len(node.operands), self._rule.release)
        swizzled = [len(x.swizzle) for x in node.operands if isinstance(x, Variable) and x.swizzle]
        if len(node.operands) == 1:  # a conversion keeps its way of giving a size
            is_sized = node.opcode not in UNSIZED_CONVERSIONS and signature_of(node).output.size
            names = names if is_sized else [*UNSIZED_CONVERSIONS, *names]
        for name in names:
            # Mesa fills up a short swizzle with x, which nobody means.
            lanes = 0 if name in UNSIZED_CONVERSIONS else OPCODES[name].inputs[0].lanes
            if (
                name != node.opcode
                and (name in SCALAR) == is_scalar
                and lanes <= min(swizzled, default=lanes)
            ):
                distance, other = self._opcode_distance(node, name), _with_opcode(self._rule, node, name)
                yield distance, replace(other, size=None) if name in UNSIZED_CONVERSIONS else other
                if distance < OTHER_TOKEN and len(node.operands) == 2 and not OPCODES[name].commutative:
                    yield distance + SLIP, replace(other, operands=node.operands[::-1])

    def _of_expression(self, node: Expression) -> Iterator[tuple[float, Node]]:
        yield from self._other_opcodes(node)
        for order in list(permutations(node.operands))[1:]:
            moved = sum(x is not y for x, y in zip(order, node.operands, strict=True))
            yield SLIP if moved == 2 else OTHER_TOKEN, replace(node, operands=order)
        if signature_of(node).output.lanes > 1:
            lanes = range(min(signature_of(node).output.lanes, 4))
            yield from ((SLIP, replace(node, component=lane)) for lane in lanes if lane != node.component)
        yield from ((ONE_STEP - 0.2, operand) for operand in node.operands)

    def _of_variable(self, node: Variable) -> Iterator[tuple[float, Node]]:
        for other in self._variables:
            if other.name != node.name:
                yield SLIP, replace(node, name=other.name, size=None)
        for index, lane in product(range(len(node.swizzle)), range(4)):
            yield SLIP, replace(node, swizzle=(*node.swizzle[:index], lane, *node.swizzle[index + 1 :]))

    def _numbers(self, node: Node) -> tuple[list[int | float], list[int | float]]:
        """Values that the node could have: the likely ones, and others."""
        size = self._sizing[node]
        if size == 1:
            return [False, True], []
        value = node.value if isinstance(node, Constant) else 0
        near = [value + 1, value - 1, -value]
        if node in self._floats and (isinstance(value, float) or value == 0):
            near = [*map(float, near), value * 2.0, value / 2, 0.0, -0.0, 1.0, -1.0]
            own: list[int | float] = [x for x in self._literals if isinstance(x, float)]
            reciprocals = [1 / x for x in own if x]
            return near + own + reciprocals, [2.0, 0.5, -0.5, -2.0, math.inf, -math.inf, math.nan]
        own = [x for x in self._literals if type(x) is int]
        powers = [(1 << n) - less for n in range(7, size) for less in (0, 1)]
        wide = (x for x in (*near, value * 2, value // 2, 0, -1, 1, *own) if -(1 << 63) <= x < 1 << 64)
        return list(wide), [*range(65), *range(-2, -65, -1), *powers, *(-x for x in powers[::2])]

    def _constants_for(self, node: Node) -> Iterator[tuple[float, Node]]:
        likely, others = self._numbers(node)
        if not isinstance(node, Constant):
            distance = ONE_STEP if isinstance(node, Variable) else ANOTHER_OPERAND
            yield from ((distance, Constant(value)) for value in likely)
            if isinstance(node, Variable):
                yield from ((ANOTHER_OPERAND + 0.6, Constant(value)) for value in others)
            return
        if node in self._literal_counts:  # Mesa wraps a count round, but nobody writes one that way
            likely, others = ([x for x in values if x >= 0] for values in (likely, others))
        yield from ((SLIP, Constant(value)) for value in likely)
        yield from ((RARE_TOKEN, Constant(value)) for value in others)
        if self._bits and node not in self._floats:
            yield from ((RARE_TOKEN + _PER_SIZE, self._size_plus(x, self._bits)) for x in (0, -1, -8, -16))

    def _with_step(self, node: Node) -> Iterator[tuple[float, Node]]:
        for name in _FLOAT_STEPS if node in self._floats else _INTEGER_STEPS:
            yield ONE_STEP, self._op(name, node)

    def _with_rarer_step(self, node: Node) -> Iterator[tuple[float, Node]]:
        for name in _opcodes_with(1, self._rule.release):
            if name not in (*_FLOAT_STEPS, *_INTEGER_STEPS, *SCALAR):
                is_likely = name in self._written or name in PORTABLE
                yield ANOTHER_OPERAND + (0.1 if is_likely else 0.8), self._op(name, node)

    def _with_operand(self, node: Node) -> Iterator[tuple[float, Node]]:
        """A mask, a clamp or a term that was left out."""
        size, further = self._sizing[node], ANOTHER_OPERAND + 0.5
        if node in self._floats:
            numbers = [0.0, 1.0, -1.0, 2.0, 0.5, *(x for x in self._literals if isinstance(x, float))]
            operands: list[Node | float] = [*numbers, *self._variables]
            for name, operand in product(("fadd", "fmul", "fmax", "fmin"), operands):
                yield ANOTHER_OPERAND, self._op(name, node, operand)
            return
        own = [x for x in self._literals if type(x) is int]
        if size > 1:
            yield from ((ANOTHER_OPERAND, self._op("iand", node, mask)) for mask in (*_MASKS, *own))
            for name in ("iand", "umin"):
                yield ANOTHER_OPERAND + _PER_SIZE, self._op(name, node, self._size_plus(-1, size))
            for name, number in product(("iadd", "umin", "imin", "imax", "ior"), (1, -1, 0, *own)):
                yield further, self._op(name, node, number)
            for name, number in product(("ishl", "ushr"), (1, 2, 3, 4)):
                yield further, self._op(name, node, number)
            yield from ((further, self._op(name, node, 0)) for name in ("extract_i8", "extract_i16"))
            yield further, self._op("ibitfield_extract", node, 0, 24)
        for name, other in product(
            ("iand", "ior", "ixor", "iadd", "isub", "imul", "ishl", "ushr"), self._variables
        ):
            yield further, self._op(name, node, other)
        counts: list[Node] = [*self._counts, *_literal_counts(self._rule.search)]
        for count in counts if size > 1 else ():
            yield from ((further, self._op("iand", node, self._op(x, -1, count))) for x in ("ushr", "ishl"))

    @cached_property
    def _counts(self) -> list[Variable]:
        names = counts_in(self._rule.search)[0] & self._constants
        return [variable for variable in self._variables if variable.name in names]

    @cached_property
    def _guards(self) -> list[Node]:
        """Tests on constants, which Mesa folds as it builds the replacement."""
        op, size = self._op, max(self._sizing[node] for node in occurrences(self._rule.search))
        size = self._sizing[self._rule.search] if self._sizing[self._rule.search] > 1 else size
        shifts: list[Node] = [op("iand", count, self._size_plus(-1, size)) for count in self._counts]
        values: list[Node] = [
            x for x in self._variables if x.name in self._constants and x not in self._counts
        ]
        guards: list[Node] = []
        if any(node.name in self._constants for node in self._floats if isinstance(node, Variable)):
            pairs = permutations([*values, Constant(0.0), Constant(1.0)], 2)
            return [op(name, x, y) for x, y in pairs for name in ("flt", "fge", "fneu") if {x, y} & {*values}]
        for counts in (shifts, self._counts):
            amounts = [*counts, *(op("iadd", x, y) for x, y in combinations(counts, 2))]
            guards += [op("ult", x, self._size_plus(more, size)) for x in amounts for more in (0, 1)]
            guards += [op("uge", x, y) for x, y in permutations(counts, 2)]
        sizes = sorted({self._sizing[node] for node in nodes(self._rule.search)} - {1})
        for count, (narrow, wide) in product(self._counts, combinations(sizes, 2)):
            guards.append(op("ult", op("iand", count, wide - 1), narrow))
        guards += [op("ine", x, number) for x in shifts + values for number in (0, 1, -1)]
        guards += [op(name, x, 0) for x in values for name in ("ige", "ilt")]
        for x, y in permutations(values, 2):
            guards += [op(name, x, y) for name in ("ieq", "ine", "ult", "uge", "ilt", "ige")]
            guards += [op("ieq", op(name, x, y), 0) for name in ("umul_high", "uadd_carry", "iand", "umod")]
            guards.append(op("ieq", op("iand", x, y), y))
        return guards

    def _guarded_against_zero(self, node: Node) -> Iterator[tuple[float, Node]]:
        """A division by zero gives zero, and a test for that costs less than the division."""
        search = self._rule.search
        divisor = search.operands[1] if search.opcode in _DIVISIONS else None
        if node is self._rule.replace and isinstance(divisor, Variable):
            yield GUARD, self._op("bcsel", self._op("ine", Variable(divisor.name), 0), node, 0)

    def _guarded(self, node: Node) -> Iterator[tuple[float, Node]]:
        """The part as it is where the constants allow it, and something plain where they do not."""
        is_root = node is self._rule.replace
        if not (is_root or all(x.name in self._constants for x in occurrences(node))):
            return
        others: list[Node] = [Constant(value) for value in self._numbers(node)[0] if value in (0, 1, -1)]
        others = list({str(other): other for other in others}.values())
        last_bit = self._size_plus(-1, self._sizing[self._rule.search])
        others = [*others, *self._variables] if is_root else [last_bit, *others]
        for guard, other in product(self._guards, others):
            yield GUARD + len(expressions(guard)) / 10, self._op("bcsel", guard, node, other)

    def of(self, places: tuple[Node, ...], farthest: float) -> list[Correction]:
        node = places[0]
        found: list[Iterable[tuple[float, Node]]] = [self._constants_for(node)]
        if isinstance(node, Expression):
            found.append(self._of_expression(node))
        if isinstance(node, Variable):
            found.append(self._of_variable(node))
        else:
            distance = OTHER_TOKEN if isinstance(node, Constant) else ANOTHER_OPERAND
            found.append((distance, variable) for variable in self._variables)
        if not isinstance(node, Constant):
            found.append(self._with_step(node))
            if farthest >= ANOTHER_OPERAND:
                found += [self._with_rarer_step(node), self._with_operand(node), self._guarded(node)]
                found.append(self._guarded_against_zero(node))
        return [
            Correction(distance, places, new)
            for part in found
            for distance, new in part
            if distance <= farthest
        ]

    def resized(self, places: tuple[Node, ...]) -> Iterator[Correction]:
        """Changes that give other nodes another size too."""
        node = places[0]
        if isinstance(node, Expression) and (stem := stem_of(node.opcode)) in UNSIZED_CONVERSIONS:
            for name in (stem, *(f"{stem}{size}" for size in UNSIZED_CONVERSIONS[stem])):
                if name != node.opcode:
                    yield Correction(OTHER_TOKEN, places, _with_opcode(self._rule, node, name))
        elif isinstance(node, Expression) and node.size:
            yield from (Correction(OTHER_TOKEN, places, replace(node, size=x)) for x in (None, 32, 16, 64, 8))
        if isinstance(node, Variable):
            sizes = {other.name: self._sizing.class_of[other] for other in occurrences(self._rule.search)}
            others = (other for other in self._variables if sizes[other.name] != sizes[node.name])
            yield from (Correction(SLIP, places, other) for other in others)
        if isinstance(node, Variable) and self._sizing[node] > 1:
            for stem, size in product(("f2f",) if node in self._floats else ("u2u", "i2i"), (32, 16, 64)):
                yield Correction(ONE_STEP, places, self._op(f"{stem}{size}", node))
