"""Bit sizes, as nir_algebraic.py links them."""

from collections import defaultdict

from verirules.opcodes.table import OPCODES
from verirules.rules.pattern import Constant, Expression, Variable, nodes

from .program import FLOAT_SIZES

SIZES = (1, 8, 16, 32, 64)
CONVERSIONS = {
    **dict.fromkeys(("i2f", "u2f", "f2f", "b2f"), FLOAT_SIZES),
    **dict.fromkeys(("f2i", "f2u", "i2i", "u2u", "b2i"), SIZES[1:]),
}


def opcode_for(name, size=32):
    """None if there is no such opcode."""
    return OPCODES.get(f"{name}{size}" if name in CONVERSIONS else name)


class SizeClasses:
    """The nodes of a pattern that must have one size, and the sizes that each class can have."""

    def __init__(self, pattern):
        self._parents, self._limits = {}, []
        for node in nodes(pattern):
            if isinstance(node, Constant):
                if isinstance(node.value, bool):
                    self.limit(node, [1])
                continue
            if node.size:
                self.limit(node, [node.size])
            if isinstance(node, Expression):
                self._link(node)

    def _link(self, node):
        opcode = opcode_for(node.opcode)
        typed = list(zip(node.operands, opcode.inputs, strict=True))
        if node.opcode in CONVERSIONS:
            self.limit(node, CONVERSIONS[node.opcode])
        else:
            typed.append((node, opcode.output))
        unsized = [part for part, kind in typed if not kind.size]
        for part, kind in typed:
            if kind.size:
                self.limit(part, [kind.size])
                continue
            self._parents[self.of(part)] = self.of(unsized[0])
            if kind.base in ("float", "bool"):
                self.limit(part, FLOAT_SIZES if kind.is_float else SIZES[:-1])

    def of(self, node):
        key = node.name if isinstance(node, Variable) else node
        while self._parents.get(key, key) != key:
            key = self._parents[key]
        return key

    def limit(self, node, sizes):
        self._limits.append((node, set(sizes)))

    def choices(self):
        allowed = defaultdict(lambda: set(SIZES))
        for node, sizes in self._limits:
            allowed[self.of(node)] &= sizes
        return allowed

    def fixed(self):
        """The first size that was demanded of each class. Validation shows a clash."""
        return {self.of(node): min(sizes) for node, sizes in reversed(self._limits) if len(sizes) == 1}


def written_sizes(rule):
    """A size on a variable filters the search, on whichever side it is written."""
    parts = (*nodes(rule.search), *nodes(rule.replace))
    return {node.name: node.size for node in parts if isinstance(node, Variable) and node.size}
