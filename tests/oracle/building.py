"""Programs that a pattern matches, with the strictest flags that still let it."""

from typing import NamedTuple

from verirules.rules.pattern import Constant, Variable, nodes, occurrences

from . import helpers
from .bits import ones
from .program import (
    FLOAT_SIZES,
    IDENTITY,
    INFINITY,
    NAN,
    Input,
    Instruction,
    Literal,
    Source,
    can_keep,
    instructions_in,
    reading,
    why_invalid,
)
from .rewriting import excluded_flags, matching_bits
from .sizes import SizeClasses, opcode_for


class Layout(NamedTuple):
    """What a pattern leaves open about a program, besides its sizes."""

    lanes: int = 1
    shared: bool = False  # equal subpatterns are one instruction
    aliased: bool = False  # two variables are one value, which can make more of them equal
    waived: bool = False  # an instruction gives up NaN and infinity, so that a range test lets them through


class Sizing(NamedTuple):
    classes: SizeClasses
    sizes: dict  # of each class
    free: frozenset[int]  # the sizes that were chosen

    def of(self, node):
        return self.sizes[self.classes.of(node)]


def size_choices(pattern, written):
    classes = SizeClasses(pattern)
    for name, size in written.items():
        classes.limit(Variable(name), [size])
    allowed = classes.choices()
    return classes, {key: sorted(allowed[key]) for key in map(classes.of, nodes(pattern))}


def random_sizing(classes, choices, random):
    """None if some class can have no size."""
    if not all(choices.values()):
        return None
    sizes = {key: int(random.choice(allowed)) for key, allowed in choices.items()}
    return Sizing(classes, sizes, frozenset(sizes[key] for key in choices if len(choices[key]) > 1))


class _Builder:
    def __init__(self, pattern, sizing, layout, random):
        self.sizing, self.layout, self.random = sizing, layout, random
        self.excluded = excluded_flags(pattern)
        self.variables, self.made, self.literals = {}, {}, {}
        self.occurrences = occurrences(pattern)
        self.names = {node.name: node.name for node in self.occurrences}
        if layout.aliased:
            first, second = random.choice(len(self.occurrences), 2)
            first, second = self.occurrences[first], self.occurrences[second]
            if sizing.of(first) == sizing.of(second):
                self.names[second.name] = first.name

    def input(self, node, lanes):
        name = self.names[node.name]
        if name not in self.variables:
            written = [other for other in self.occurrences if self.names[other.name] == name]
            conditions = {other.condition for other in written}
            constant = any(other.is_constant for other in written) or bool(
                conditions & helpers.NEED_A_CONSTANT
            )
            width = max(4, lanes)
            value = Input(name, self.sizing.of(node), width, constant, "is_undef" in conditions)
            swizzle = self.random.permutation(width)[:lanes].tolist()
            self.variables[name] = Source(value, (*swizzle, *[0] * (16 - lanes)))
        return self.variables[name]

    def source(self, node, lanes):
        size = self.sizing.of(node)
        if isinstance(node, Variable):
            return self.input(node, lanes)
        if isinstance(node, Constant):
            bits = matching_bits(node, size) or 0
            return Source(self.literals.setdefault((bits, size), Literal(bits, size)), (0,) * 16)
        opcode = opcode_for(node.opcode, size)
        sources = [
            self.source(operand, kind.lanes or lanes)
            for operand, kind in zip(node.operands, opcode.inputs, strict=True)
        ]
        if node.component is not None and not opcode.output.lanes:
            lanes = node.component + 1
            sources = [Source(value, swizzle[:1] * 16) for value, swizzle in sources]
        instruction = Instruction(opcode, size, opcode.output.lanes or lanes, sources, can_keep(opcode))
        if self.layout.shared:
            operands = (frozenset(sources[:2]), *sources[2:]) if opcode.commutative else tuple(sources)
            instruction = self.made.setdefault((opcode, instruction.lanes, operands), instruction)
        instruction.keeps -= self.excluded[node]
        if self.layout.waived and any(map(has_range_test, node.operands)):
            instruction.keeps -= {NAN, INFINITY}
        if node.condition in helpers.WRAP_FLAGS:
            instruction.no_wrap |= {node.condition}
        return Source(instruction, IDENTITY if node.component is None else (node.component,) * 16)


def has_range_test(node):
    return isinstance(node, Variable) and node.condition in helpers.EXCLUDED_CLASSES


def _with_user(root, condition):
    """The user that a condition on uses asks for, and that sees the most."""
    if condition in helpers.FLOAT_USES and root.size in FLOAT_SIZES:
        return reading("fcanonicalize", root, waives=helpers.FLOAT_USES[condition])
    if root.size > helpers.LOW_BITS_USED.get(condition, 64):
        return reading("iand", root, others=[Literal(ones(helpers.LOW_BITS_USED[condition]), root.size)])
    return root


def build(pattern, sizing, layout, random, widening=None):
    """A valid program and the instruction that stands for the pattern's root, or None.

    `widening` is a conversion that reads a 16-bit result, and so may drop a mediump narrowing there.
    """
    lanes = opcode_for(pattern.opcode).output.lanes or layout.lanes
    root = _Builder(pattern, sizing, layout, random).source(pattern, lanes).value
    last = _with_user(root, pattern.condition)
    # Any rule that returns a variable can bring a narrowing from deeper down to its user.
    narrows_within = any(x.opcode.unnarrowed for x in instructions_in(root)) and not root.opcode.unnarrowed
    if widening and last is root and root.size == 16 and not narrows_within:
        last = reading(widening, root, 32)
    program = reading("mov", last)
    return None if why_invalid(program) else (program, root)
