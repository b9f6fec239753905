"""A window as a rewrite rule: for the kernel's relaxed readings, and for showing a change."""

import math
from collections.abc import Collection
from itertools import count
from string import ascii_lowercase
from typing import NamedTuple

from ..errors import InputError
from ..ir import flags
from ..ir.program import CONSTANT, RELEASE, UNDEFINED
from ..opcodes.context import FloatMode
from ..opcodes.opcode import CONTRACT, FLOAT_FLAGS, INEXACT
from ..opcodes.wrapping import NSW, NUW
from ..prove.refinement import check_alone, settle
from ..rules.pattern import Constant, Expression, Node, Rule, Variable, occurrences
from ..semantics.guarantees import Guarantees, shape_of
from ..semantics.instances import Instance
from ..semantics.obligation import Obligation
from ..solve.budget import Budget
from ..solve.outcome import Outcome
from ..terms.formats import FORMATS
from .graph import Scalar
from .meanings import WRAPS, grouped, names_of
from .windows import AFTER, BEFORE, Window


class WindowRule(NamedTuple):
    rule: Rule
    new_flags: dict[Expression, Collection[str]]  # those of the later shader's instructions


class _TooLargeError(Exception):
    pass


class _Writer:
    def __init__(self, window: Window, most: int) -> None:
        self._window, self._most, self._written = window, most, count(1)
        self._names: dict[Scalar, str] = {}
        self._widest_marker: dict[Scalar, int] = {}
        self.new_flags: dict[Expression, Collection[str]] = {}
        # An exact operation must round what it is given, so nothing may be fused into it.
        self._read_exactly: set[Scalar] = set()
        for scalar in reversed(window.opened(BEFORE)):
            if scalar in self._read_exactly or (scalar.rounds and not scalar.freedoms & flags.NO_CONTRACT):
                self._read_exactly.update(scalar.operands)

    def _is_open(self, scalar: Scalar) -> bool:
        return scalar.opcode is not None and scalar not in self._window.cuts

    def _inexactness(self, scalar: Scalar) -> int:
        """The exactness bits that a marker here may give up: it covers all beneath it too."""
        if scalar not in self._widest_marker:
            allowed = flags.EXACT
            if self._is_open(scalar):
                assert scalar.opcode
                kept = flags.carried_by(scalar.opcode) & ~scalar.freedoms
                if INEXACT in scalar.opcode.carries:
                    # `~` also gives up NaN, infinity and zero signs.
                    allowed &= ~kept & ~(flags.NO_TRANSFORM if kept else 0)
                for operand in scalar.operands:
                    allowed &= self._inexactness(operand)
            self._widest_marker[scalar] = allowed
        return self._widest_marker[scalar]

    def _variable(self, scalar: Scalar) -> Variable:
        number = len(self._names)
        name = ascii_lowercase[number] if number < len(ascii_lowercase) else f"v{number}"
        return Variable(self._names.setdefault(scalar, name), size=scalar.size)

    def _markers(self, scalar: Scalar, covered: int) -> tuple[frozenset[str], int]:
        assert scalar.opcode
        markers = set(names_of(scalar.freedoms).intersection(FLOAT_FLAGS))
        if INEXACT not in scalar.opcode.carries or scalar in self._read_exactly:
            return frozenset(markers), covered
        allowed = self._inexactness(scalar)
        if allowed == flags.EXACT:
            return frozenset(() if covered == allowed else [INEXACT]), allowed
        if allowed & flags.NO_CONTRACT and not covered:
            return frozenset([*markers, CONTRACT]), flags.NO_CONTRACT
        return frozenset(markers), covered

    def node(self, scalar: Scalar, in_search: bool, as_float: bool = False, covered: int = 0) -> Node:
        if next(self._written) > self._most:
            raise _TooLargeError
        if scalar.op == CONSTANT:
            return _literal(scalar, as_float)
        if not self._is_open(scalar):
            return self._variable(scalar)
        opcode, names = scalar.opcode, names_of(scalar.freedoms)
        assert opcode
        markers, covered = self._markers(scalar, covered) if in_search else (frozenset(), 0)
        operands: list[Node] = []
        for kind, lanes in zip(opcode.inputs, grouped(opcode, scalar.operands), strict=True):
            is_float = kind.is_float or (opcode.moves and as_float)
            parts = tuple([self.node(x, in_search, is_float, covered) for x in lanes])
            operands.append(parts[0] if len(parts) == 1 else Expression(f"vec{len(parts)}", parts))
        is_sized = opcode.output.size or any(
            not kind.size and not isinstance(x, Constant)
            for kind, x in zip(opcode.inputs, operands, strict=True)
        )
        result = Expression(
            opcode.name,
            tuple(operands),
            markers,
            None if is_sized else scalar.size,
            next((name for name in (NUW, NSW) if in_search and name in names), None),
            scalar.param if opcode.output.lanes > 1 else None,
        )
        if not in_search:
            self.new_flags[result] = names
        return result


def _literal(scalar: Scalar, as_float: bool) -> Constant:
    if scalar.size == 1:
        return Constant(bool(scalar.param))
    if (
        as_float
        and scalar.size in FORMATS
        and not math.isnan(value := FORMATS[scalar.size].decode(scalar.param))
    ):
        return Constant(value)
    is_small_negative = (1 << scalar.size) - scalar.param <= 64
    return Constant(scalar.param - (1 << scalar.size) if is_small_negative else scalar.param)


def as_rule(window: Window, most: int) -> WindowRule | None:
    """None if no valid rule of at `most` nodes says what the window does."""
    writer = _Writer(window, most)
    if len(window.sides) > most:
        return None
    try:
        search = writer.node(window.before, in_search=True)
        built = writer.node(window.after, in_search=False, as_float=window.before.is_float)
    except _TooLargeError:
        return None
    if not isinstance(search, Expression) or search.component is not None:
        search = Expression("mov", (search,))
    if not {x.name for x in occurrences(search)}.issuperset(x.name for x in occurrences(built)):
        return None
    return WindowRule(Rule(search, built, RELEASE), writer.new_flags)


def _instance(rule: Rule, size: int, mode: FloatMode) -> Instance | None:
    """None unless the rule has just the sizes of the window that it was written from."""
    try:
        shape = shape_of(rule)
    except InputError:
        return None
    sizings = list(shape.sizings())
    if len(sizings) != 1 or sizings[0][rule.search] != size:
        return None
    return Instance(Guarantees(rule, shape, sizings[0]), "ieee", (mode,), False, 1)


def _loses_precision(window: Window) -> bool:
    """Over the real numbers every size is as good, but no licence allows halves in place of singles."""
    sizes = [x.size for x in window.opened(BEFORE) if x.opcode and x.opcode.output.is_float]
    return any(x.rounds and x.size in FORMATS and x.size < min(sizes, default=0) for x in window.only(AFTER))


def decide_as_rule(window: Window, mode: FloatMode, most: int, budget: Budget) -> Outcome:
    written = as_rule(window, most)
    instance = written and _instance(written.rule, window.before.size, mode)
    new = window.opened(AFTER)
    if not written or not instance or any(x.freedoms & flags.PARTIAL for x in new):
        return Outcome("refuted")
    if any(x.op == UNDEFINED and side & AFTER for x, side in window.sides.items()):  # each use may differ
        return Outcome("refuted")
    if any(map(window.rounds_too_freely, new)) or _loses_precision(window):
        return Outcome("refuted")
    # As in Mesa, a relaxed rule's new instructions may have the freedoms that all matched ones had.
    if instance.guarantees.inexact and not any(
        x.freedoms & (window.withheld | WRAPS) & ~flags.EXACT for x in new
    ):
        return check_alone(instance, budget).outcome
    return settle(Obligation(instance.as_exact(), mode, None, written.new_flags), budget).outcome


def wrong_rule(window: Window, mode: FloatMode, most: int, budget: Budget) -> Rule | None:
    """The window's rule, unless `verify` would prove it, as where only the flags changed."""
    written = as_rule(window, most)
    instance = written and _instance(written.rule, window.before.size, mode)
    return instance.rule if instance and not check_alone(instance, budget).outcome.proved else None
