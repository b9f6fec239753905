"""Trying many changes of a replacement at once, on a few inputs.

The part that changes becomes an unknown in the kernel's claim, which is then evaluated with the value of each
change in its place.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..opcodes.concrete import template
from ..opcodes.opcode import Opcode
from ..opcodes.table import OPCODES, UNSIZED_CONVERSIONS
from ..rules.pattern import Constant, Expression, Node, Variable, occurrences, signature_of
from ..semantics.guarantees import built_bits
from ..semantics.instances import Instance
from ..solve.outcome import Model
from ..synthesis.arrays import compiled, evaluated, spread
from ..synthesis.conditions.covering import Truths
from ..synthesis.conditions.evidence import Columns, owner
from ..synthesis.holes import OpenClaim
from ..terms.float_values import Bits
from ..terms.formats import FORMATS
from ..terms.graph import Term
from ..terms.integers import mask
from ..terms.walk import variables
from .corrections import Correction

_HOLE = "?part"
_POISON = 0x5A3C96E1B4D2785B  # unlikely to be the value that is wanted


class _MisfitError(Exception):
    """A node cannot have the size or the lane that its place asks for."""


class Scan:
    def __init__(self, instance: Instance, rows: Columns) -> None:
        """The instance's first way of being in its mode is the one that is tried."""
        self.instance, self._rows = instance, dict(rows)
        self._size_of = {node.name: instance.sizing[node] for node in occurrences(instance.rule.search)}
        self._values: dict[tuple[Node, int, int], Bits] = {}
        self._claims: dict[tuple[Node, ...], Term] = {}

    @property
    def count(self) -> int:
        return max(map(len, self._rows.values()), default=1)

    def learn(self, model: Model) -> None:
        self._rows = {
            name: np.append(bits, np.uint64(model.get(name, 0))) for name, bits in self._rows.items()
        }
        self._values.clear()

    def _own_size(self, node: Node) -> int | None:
        """None if the node takes its size from its user."""
        if isinstance(node, Variable):
            return self._size_of[node.name]
        if isinstance(node, Constant):
            return 1 if isinstance(node.value, bool) else None
        if node in self.instance.sizing.class_of:
            return self.instance.sizing[node]
        if node.opcode in UNSIZED_CONVERSIONS:
            return None
        return node.size or signature_of(node).output.size or self._operand_size(node, signature_of(node))

    def _operand_size(self, node: Expression, opcode: Opcode) -> int | None:
        unsized = (
            operand for operand, kind in zip(node.operands, opcode.inputs, strict=True) if not kind.size
        )
        return next(filter(None, map(self._own_size, unsized)), None)

    def _computed(self, node: Expression, lane: int, size: int) -> Bits:
        opcode = (
            OPCODES.get(f"{node.opcode}{size}") if node.opcode in UNSIZED_CONVERSIONS else signature_of(node)
        )
        lane = lane if node.component is None else node.component
        if opcode is None or opcode.output.size not in (0, size) or 0 < opcode.output.lanes <= lane:
            raise _MisfitError
        unsized = (self._operand_size(node, opcode) or 32) if opcode.output.size else size
        needs_float = any(kind.is_float and not kind.size for kind in (*opcode.inputs, opcode.output))
        if (needs_float and unsized not in FORMATS) or (opcode.sizes and unsized not in opcode.sizes):
            raise _MisfitError
        if unsized == 1 and not (
            opcode.logic or opcode.converts or opcode.moves or opcode.inputs[0].base == "bool"
        ):
            raise _MisfitError
        operands = [
            self._value(operand, at, kind.size or unsized)
            for operand, kind in zip(node.operands, opcode.inputs, strict=True)
            for at in (range(kind.lanes) if kind.lanes else [lane])
        ]
        names, results, poison = template(opcode, unsized, self.instance.ways[0], self.instance.rule.release)
        roots = results[lane if opcode.output.lanes else 0], poison
        value, is_poison = compiled(roots, tuple(name for lanes in names for name in lanes)).run(operands)
        if poison.value != 0:
            value = np.where(is_poison, np.uint64(_POISON & mask(size)), spread(value, (self.count,)))
        return spread(value, (self.count,))

    def _value(self, node: Node, lane: int, size: int) -> Bits:
        if isinstance(node, Constant):
            if self._own_size(node) not in (None, size) or (
                isinstance(node.value, float) and size not in FORMATS
            ):
                raise _MisfitError
            return np.full(self.count, built_bits(node, size), np.uint64)
        if isinstance(node, Variable):
            if node.swizzle:
                lane = node.swizzle[lane] if lane < len(node.swizzle) else 0
            if self._size_of[node.name] != size:
                raise _MisfitError
            return self._rows.get(f"{node.name}.{lane}", np.zeros(self.count, np.uint64))
        if (node, lane, size) not in self._values:
            self._values[node, lane, size] = self._computed(node, lane, size)
        return self._values[node, lane, size]

    def _claim(self, places: tuple[Node, ...]) -> Term:
        if places not in self._claims:
            instance, class_of = self.instance, dict(self.instance.shape.class_of)

            def with_holes(node: Node) -> Node:
                new = Variable(_HOLE) if node in places else node
                if isinstance(new, Expression):
                    new = replace(new, operands=tuple(map(with_holes, new.operands)))
                class_of[new] = class_of[node]
                return new

            guarantees = replace(
                instance.guarantees,
                rule=replace(instance.rule, replace=with_holes(instance.rule.replace)),
                shape=replace(instance.shape, class_of=class_of),
                sizing=replace(instance.sizing, class_of=class_of),
            )
            self._claims[places] = OpenClaim(replace(instance, guarantees=guarantees), ()).goal
        return self._claims[places]

    def right(self, places: tuple[Node, ...], changes: Sequence[Correction]) -> Mapping[Correction, Truths]:
        """For each change of these places that fits and changes a value: the rows on which it is right."""
        goal, size = self._claim(places), self.instance.sizing[places[0]]
        names = variables(goal)
        holes = [term for term in names if owner(term.param) == _HOLE]

        def lanes_of(node: Node) -> Bits | None:
            try:
                return np.array(
                    [self._value(node, int(hole.param.rpartition(".")[2]), size) for hole in holes]
                )
            except (_MisfitError, InputError):
                return None

        if not holes:
            return {}
        old, distinct, fitting = lanes_of(places[0]), dict[bytes, Bits](), {}
        for change in changes:
            if (lanes := lanes_of(change.new)) is not None:
                fitting[change] = lanes.tobytes()
                distinct[fitting[change]] = lanes
        if not distinct:
            return {}
        stacked = np.stack(list(distinct.values()), axis=1)
        columns = {term: self._rows[term.param] for term in names if term.param in self._rows}
        (holds,) = evaluated([goal], columns | dict(zip(holes, stacked, strict=True)), stacked.shape[1:])
        outcome = dict(zip(distinct, holds == 1, strict=True))
        return {
            change: outcome[key] for change, key in fitting.items() if old is None or key != old.tobytes()
        }
