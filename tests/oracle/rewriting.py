"""Matching and replacing, after nir_search.c."""

import math
from dataclasses import dataclass, field

from verirules.rules.pattern import Constant, Expression, Variable, expressions

from . import helpers
from .bits import as_floats, float_bits, ones
from .program import (
    EVERYTHING,
    EXACT,
    FLOAT_SIZES,
    IDENTITY,
    INFINITY,
    NAN,
    ROUNDING,
    WAIVED_BY,
    ZERO_SIGN,
    Instruction,
    Literal,
    Source,
    can_keep,
    is_constant,
    with_uses_rewritten,
)
from .sizes import SizeClasses, opcode_for, written_sizes

ADDED_BY = {
    "!": EXACT,
    "preserve_sz": {ZERO_SIGN},
    "preserve_nan_inf": {NAN, INFINITY},
    "preserve_nan_inf_sz": {NAN, INFINITY, ZERO_SIGN},
}


def excluded_flags(node, inherited=frozenset(), found=None):
    """For each expression of a search, what an instruction must not keep if it is to match.

    In Mesa `~` tests only exactness. verirules reads it as giving up NaN, infinity and zero signs as well,
    provided that it covers something that can be exact: otherwise it lets every instruction through.
    """
    found = {} if found is None else found
    if isinstance(node, Expression):
        if "~" in node.flags and any(EXACT & can_keep(opcode_for(x.opcode)) for x in expressions(node)):
            inherited = EVERYTHING
        elif "contract" in node.flags:
            inherited = inherited | {ROUNDING}
        found[node] = inherited.union(*(WAIVED_BY[x] for x in node.flags & {"nsz", "nnan", "ninf"}))
        for operand in node.operands:
            excluded_flags(operand, inherited, found)
    return found


def matching_bits(constant, size):
    """The one bit pattern that a constant in a search matches, or None."""
    if not isinstance(constant.value, float):
        return constant.value & ones(size)
    if size not in FLOAT_SIZES:
        return None
    bits = float_bits(constant.value, size)
    return int(bits) if as_floats(bits, size) == constant.value else None


def built_bits(constant, size):
    if not isinstance(constant.value, float):
        return int(bool(constant.value)) if size == 1 else constant.value & ones(size)
    number = float(as_floats(float_bits(constant.value, 32), 32)) if size == 16 else constant.value
    return int(float_bits(math.nan if math.isnan(number) else number, size))


def _padded(swizzle):
    return (*swizzle, *[0] * (16 - len(swizzle)))


@dataclass
class Match:
    rule: object
    program: Instruction
    root: Instruction
    excluded: dict
    swapped: set
    variables: dict = field(default_factory=dict)
    guards: list = field(default_factory=list)
    keeps: frozenset = frozenset()  # by some matched instruction
    waives: frozenset = frozenset()

    def expression(self, node, instruction, swizzle):
        opcode = instruction.opcode
        if opcode is not opcode_for(node.opcode, instruction.size) or node.size not in (
            None,
            instruction.size,
        ):
            return False
        if self.excluded[node] & instruction.keeps:
            return False
        if node.condition and not helpers.instruction_meets(node.condition, instruction, self.program):
            return False
        if node.component is not None:
            if swizzle != (node.component,):
                return False
        elif opcode.output.lanes and swizzle != IDENTITY[: len(swizzle)]:
            return False
        self.keeps |= instruction.keeps
        self.waives |= instruction.waives
        order = [1, 0, 2, 3] if node in self.swapped else [0, 1, 2, 3]
        return all(
            self.operand(operand, instruction, index, swizzle)
            for operand, index in zip(node.operands, order, strict=False)
        )

    def operand(self, node, user, index, swizzle):
        kind, value = user.opcode.inputs[index], user.sources[index].value
        swizzle = tuple(user.sources[index].swizzle[lane] for lane in IDENTITY[: kind.lanes] or swizzle)
        if isinstance(node, Expression):
            return isinstance(value, Instruction) and self.expression(node, value, swizzle)
        if isinstance(node, Constant):
            if isinstance(node.value, bool) and value.size != 1:
                return False
            return isinstance(value, Literal) and value.bits == matching_bits(node, value.size)
        if (node.is_constant and not is_constant(value)) or not helpers.may_hold(node.condition, value):
            return False
        source = Source(value, _padded(swizzle))
        if node.condition in helpers.ON_VALUES:
            if isinstance(value, Instruction):
                return False  # the analysis of a computed value may always give up
            self.guards.append(helpers.Guard(node.condition, source, len(swizzle), kind.base, user.waives))
        first = self.variables.setdefault(node.name, source)
        return first.value is value and first.swizzle[: len(swizzle)] == swizzle

    @property
    def sizes(self):
        return {name: source.value.size for name, source in self.variables.items()}

    def rewritten(self, also_keep=frozenset()):
        """The program after the rule. It may be invalid."""
        replacement = self.rule.replace
        classes = SizeClasses(replacement)
        sizes = {
            classes.of(replacement): self.root.size,
            **{classes.of(Variable(name)): size for name, size in self.sizes.items()},
            **classes.fixed(),
        }

        def construct(node, lanes):
            if isinstance(node, Variable):
                value, swizzle = self.variables[node.name]
                return Source(value, tuple(swizzle[lane] for lane in _padded(node.swizzle or IDENTITY)))
            size = sizes.get(classes.of(node))
            if isinstance(node, Constant):
                if size is None or (isinstance(node.value, float) and size not in FLOAT_SIZES):
                    return Source(Literal(0, None), _padded(()))
                return Source(Literal(built_bits(node, size), size, new=True), _padded(()))
            opcode = opcode_for(node.opcode, size) or opcode_for(node.opcode)
            keeps = self.keeps.union(also_keep, *(ADDED_BY.get(flag, ()) for flag in node.flags))
            lanes = opcode.output.lanes or lanes
            instruction = Instruction(opcode, size, lanes, [], keeps & can_keep(opcode), new=True)
            for operand, kind in zip(node.operands, opcode.inputs, strict=True):
                lanes = kind.lanes or lanes
                instruction.sources.append(construct(operand, lanes))
            return Source(instruction, IDENTITY if node.component is None else (node.component,) * 16)

        return with_uses_rewritten(self.program, self.root, construct(replacement, self.root.lanes))


def match(rule, instruction, program):
    """The first way in which the rule matches at the instruction, or None."""
    if instruction.opcode is not opcode_for(rule.search.opcode, instruction.size):
        return None
    excluded, written = excluded_flags(rule.search), written_sizes(rule)
    commutative = [node for node in excluded if opcode_for(node.opcode).commutative][:8]
    for directions in range(1 << len(commutative)):
        swapped = {node for place, node in enumerate(commutative) if directions >> place & 1}
        found = Match(rule, program, instruction, excluded, swapped)
        if found.expression(rule.search, instruction, IDENTITY[: instruction.lanes]):
            return found if written.items() <= found.sizes.items() else None
    return None
