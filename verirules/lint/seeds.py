"""Small concrete programs that a rule matches, from which to look for loops."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, islice

from ..ir.dominance import order_blocks
from ..ir.flags import GUARANTEES, WRAP_FLAGS
from ..ir.program import IDENTITY, OPAQUE, Block, Function, Instruction, constant
from ..opcodes.context import FloatMode
from ..opcodes.table import OPCODES
from ..optimizer.float_ranges import FloatRanges
from ..optimizer.sites import can_test, site_test
from ..rules.pattern import Constant, Expression, Variable, expressions
from ..rules.sizes import Sizing
from ..semantics.guarantees import assumed
from ..semantics.site import OperandUse
from ..terms.formats import FORMATS
from .patterns import Pattern
from .terms import build, literal, shown

# Ordinary values come first: a special one is likely to meet a rule of its own.
_FLOATS = (3.0, 5.0, 7.0, 0.75, 0.25, -3.0, -5.0, 1.0, 0.0, float("nan"))
_PRODUCERS = ("fabs", "fsat", "fabs fneg", "fsat fneg", "ffloor", "fsat ffloor", "fmul")  # innermost first
_USERS = ("fadd", "iadd", "iand", "ior", "u2u8")


@cache
def _constants(size: int, is_float: bool) -> list[int]:
    if is_float and size in FORMATS:
        return list(map(FORMATS[size].encode, _FLOATS))
    half = size // 2
    numbers = [5, 6, 7, 3, 4, 2, 8, 64, -4, -8, 12, 5 << half, -5, (6 << half) - 1, 1, 0, -1]
    return list(dict.fromkeys(number % (1 << size) for number in numbers))


def _applied(op: str, value: Instruction) -> Instruction:
    """The opcode on the value, and on fresh inputs for any other operands."""
    opcode = OPCODES[op]
    operands = [value, *(Instruction(OPAQUE, value.size, value.lanes, []) for _ in opcode.inputs[1:])]
    swizzles = [IDENTITY[value.lanes]] * len(operands)
    return Instruction(op, opcode.output.size or value.size, value.lanes, operands, swizzles)


class Seed:
    """A search with values for its variables. Rewriting uses it up."""

    def __init__(
        self, pattern: Pattern, sizing: Sizing, lanes: int, flags: int, constant_inputs: bool = False
    ) -> None:
        self.rule, self.sizing, self.lanes, self.flags = pattern.rule, sizing, lanes, flags
        self._pattern, self._constant_inputs = pattern, constant_inputs
        self._inputs: dict[str, Instruction] = {}
        self._names: dict[Instruction, str] = {}
        self._block = Block()
        values = build(self.rule.search, self.rule, sizing, lanes, self._leaf)
        for node, value in values.items():
            if isinstance(node, Expression):
                value.flags = WRAP_FLAGS.get(
                    node.condition or "", flags if sizing.opcode(node).carries else 0
                )
        self.root = values[self.rule.search]
        self._append(self.root)
        self.result = self._append(Instruction(OPAQUE, 0, 0, [self._used(self.root)]))
        self.function = Function("the term", [self._block])
        order_blocks(self.function)

    def _append(self, value: Instruction) -> Instruction:
        if value.block is None:
            for operand in value.operands:
                self._append(operand)
            self._block.append(value)
        return value

    def _used(self, root: Instruction) -> Instruction:
        """The root, or a user of it if its condition asks for one."""
        condition = assumed(self.rule, self.rule.search)
        if not can_test(condition) or "only" not in str(self.rule.search.condition):
            return root
        test = site_test(condition, None, FloatRanges(FloatMode()))
        for op in _USERS:
            if op[0] != "f" or root.size in FORMATS:
                user = _applied(op, root)
                user.attach(self._block)
                fits = test(root, IDENTITY[root.lanes], root)
                user.detach()
                if fits:
                    return user
        return root

    def _candidates(self, node: Variable, lanes: int, is_float: bool) -> Iterator[Instruction]:
        size = self.sizing[node]
        if node.name not in self._pattern.constants and not self._constant_inputs:
            source = Instruction(OPAQUE, size, lanes, [])
            self._names[source] = node.name
            yield source
            for ops in _PRODUCERS if size in FORMATS else ():
                value = source
                for op in ops.split():
                    value = _applied(op, value)
                yield value
        pool = _constants(size, is_float)
        used = {value.value[0] for value in self._inputs.values() if value.value}
        for index in sorted(range(len(pool)), key=lambda index: pool[index] in used):
            yield constant(size, tuple(pool[(index + lane) % len(pool)] for lane in range(lanes)))
        yield from (constant(size, (bits,) * lanes) for bits in pool)

    def _leaf(self, node: Variable | Constant, lanes: int) -> Instruction:
        if isinstance(node, Constant):
            return literal(node, self.sizing[node], 1, self.rule)
        if node.name not in self._inputs:
            uses = list(self._uses(node.name))
            ranges, user = FloatRanges(FloatMode()), Instruction(OPAQUE, 0, 0, [])
            tests = [
                site_test(assumed(self.rule, use), OperandUse(base, self.rule.release), ranges)
                for use, base in uses
                if can_test(assumed(self.rule, use))
            ]
            candidates = self._candidates(node, lanes, any(base == "float" for _, base in uses))
            first = next(candidates)
            every = chain([first], candidates)
            fitting = (x for x in every if all(test(x, IDENTITY[lanes], user) for test in tests))
            self._inputs[node.name] = next(fitting, first)
        return self._inputs[node.name]

    def _uses(self, name: str) -> Iterator[tuple[Variable, str]]:
        for _, operand, kind in self._pattern.guarantees(self.sizing).operands():
            if isinstance(operand, Variable) and operand.name == name:
                yield operand, kind.base

    @property
    def text(self) -> str:
        inputs = [x for x in self._block.instructions if x.op == OPAQUE and x is not self.result]
        names = {value: self._names.get(value, f"x{index}") for index, value in enumerate(inputs)}
        return shown(self.result.operands[0], names) + (", all of it exact" if self.flags else "")


def variants(pattern: Pattern) -> Iterator[tuple[Sizing, int, int]]:
    """The sizings, lane counts and float guarantees that are worth a seed."""
    shape, search = pattern.proved_shape, expressions(pattern.rule.search)
    sizings = sorted(filter(pattern.can_match, shape.sizings()), key=lambda x: sum(s != 32 for s in x.sizes))
    yield from ((sizing, shape.lanes, 0) for sizing in islice(sizings, 6))
    for sizing in sizings[:1]:
        if pattern.constants and shape.any_lane_count:
            yield sizing, 2, 0  # lanes that differ get past the rules for particular constants
        if any(sizing.opcode(node).carries for node in search) and not any(node.flags for node in search):
            yield sizing, shape.lanes, GUARANTEES  # exact code gets past the relaxed rules
