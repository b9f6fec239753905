"""The formula that says: within a window, the later root refines the earlier one.

The later shader's picks are variables. The earlier one's are terms that are likely to match them, and any
choice of those is sound.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable
from typing import NamedTuple

from ..ir.flags import KEEPS_ZERO_SIGN
from ..ir.program import CONSTANT, UNDEFINED
from ..opcodes.context import FloatMode
from ..semantics.operation import Place, Value, select
from ..solve import sampling
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from ..solve.outcome import UNKNOWN, Model, Outcome
from ..terms.evaluate import value_of
from ..terms.floats import canonical, fconvert, feq, is_nan
from ..terms.formats import NEAREST
from ..terms.graph import FALSE, TRUE, Term, all_of, const, eq, ite, ult, var
from .graph import SELECT, STATE, Scalar
from .meanings import ShaderOperations, has_no_exact_value, names_of, read_as_floats
from .windows import AFTER, BEFORE, Window

_SMALL, _SAMPLES = 8, 256


class _Lowered(NamedTuple):
    value: Value
    is_undefined: Term = FALSE  # it passes on an undefined value, which may be whatever suits
    has_free_sign: Term = FALSE  # if it is a zero


def refines(before: _Lowered, after: Value, as_float: bool) -> Term:
    wanted = before.value
    agrees = eq(wanted.number, after.bits) if not as_float and wanted.computed is not TRUE else FALSE
    if as_float or wanted.computed is not FALSE:
        same_float = eq(canonical(wanted.number), canonical(after.number))
        same_float |= before.has_free_sign & feq(wanted.number, after.number)
        agrees = same_float if as_float else ite(wanted.computed, same_float, agrees)
    return before.is_undefined | wanted.poison | (~after.poison & agrees)


def _has_free_sign(scalar: Scalar) -> bool:
    return bool(scalar.opcode and scalar.opcode.output.is_float and scalar.freedoms & KEEPS_ZERO_SIGN)


def takes_liberties(scalar: Scalar, window: Window) -> bool:
    """Whether an operation of the later root may round or narrow in ways that the model leaves out."""
    assert scalar.opcode
    return bool(scalar.opcode.unnarrowed) or window.rounds_too_freely(scalar)


class Claim(ShaderOperations[Scalar]):
    def __init__(self, window: Window, mode: FloatMode, as_float: bool) -> None:
        super().__init__(mode)
        self.window = window
        self.variables: dict[Scalar, Term] = {}  # of what has no model, or lies below the window
        self._count = 0
        self._picks: dict[Hashable, Term] = {}
        self._offers: dict[Hashable, list[Term]] = defaultdict(list)  # the later shader's picks, by kind
        self._lowered: dict[Scalar, _Lowered] = {}
        self._shared: dict[Scalar, Value] = {}  # as the later shader sees what both compute
        self._calls: dict[Hashable, list[Scalar]] = defaultdict(list)
        self._sign_is_seen = self._signs_seen()
        for scalar, side in window.sides.items():
            if side & AFTER:
                self._lowered[scalar] = self._lower(scalar)
        after = self._as_after(window.after)
        for scalar, side in window.sides.items():
            if side == BEFORE:
                self._lowered[scalar] = self._lower(scalar)
        self.goal = refines(self._lowered[window.before], after, as_float)
        self.is_equation = not as_float and not any(map(self._has_freedom, window.sides))
        self.roots = self._lowered[window.before].value.number, after.number

    def _has_freedom(self, scalar: Scalar) -> bool:
        value, is_undefined, _ = self._lowered[scalar]
        is_open = any(term is not FALSE for term in (value.poison, value.computed, is_undefined))
        return bool(self.window.sides[scalar] & BEFORE) and (is_open or bool(scalar.freedoms))

    def decided(self, budget: Budget) -> Outcome:
        """Most claims that are tried in passing are false, and samples show that soonest."""
        outcome = sampling.test(self.goal, _SAMPLES) if len(self.window.sides) > _SMALL else UNKNOWN
        return outcome if outcome.refuted else decide(self.goal, budget)

    def inputs(self, model: Model) -> dict[Scalar, int]:
        return {scalar: model.get(name.param, 0) for scalar, name in self.variables.items()}

    def _unknown(self, size: int) -> Term:
        self._count += 1  # windows of one shape get the same goal, which is then solved once
        return var(f"v{self._count}", size)

    def _signs_seen(self) -> set[Scalar]:
        """The scalars whose zero has a sign that a user neither ignores nor picks again."""
        window = self.window
        is_ignored = _has_free_sign(window.before) and window.before not in window.cuts
        seen = set() if is_ignored else {window.after}
        for scalar in reversed(window.sides):
            opcode = scalar.opcode
            if scalar in window.cuts:
                continue
            if opcode is None:
                seen.update(scalar.operands)
                continue
            passes_on = (scalar in seen or window.sides[scalar] == BEFORE) and opcode.output.is_float
            shows = (opcode.sees_zero_sign or passes_on) and not scalar.freedoms & KEEPS_ZERO_SIGN
            read = zip(scalar.operands, read_as_floats(opcode), strict=True)
            seen.update(x for x, as_float in read if shows or not as_float)
        return seen

    def flags_of(self, node: Scalar) -> Collection[str]:
        return names_of(node.freedoms)

    def may_flip_result(self, node: Scalar) -> bool:
        return self.may_flip_operands(node) and node in self._sign_is_seen

    def choose(self, key: Hashable, width: int = 1, nan_of: Term | None = None) -> Term:
        if key not in self._picks:
            assert isinstance(key, tuple)
            scalar = key[0]
            kind = (scalar.op, key.what) if isinstance(key, Place) else nan_of
            offers = self._offers[kind]
            if self.window.sides[scalar] & AFTER:
                offers.append(self._unknown(width))
                self._picks[key] = offers[-1]
            else:
                self._picks[key] = offers.pop(0) if offers else const(0, width)
        return self._picks[key]

    def _as_after(self, scalar: Scalar) -> Value:
        """What the earlier shader left undefined too is no new fault, but no value can be counted on."""
        if scalar.op == UNDEFINED:
            return Value(self._unknown(scalar.size))
        value = self._lowered[scalar].value
        if self.window.sides[scalar] == AFTER or value.poison is FALSE:
            return value
        if scalar not in self._shared:
            anything = self._unknown(scalar.size)
            self._shared[scalar] = Value(
                ite(value.poison, anything, value.number),
                FALSE,
                value.computed,
                value.settle and (lambda: ite(value.poison, anything, value.bits)),
            )
        return self._shared[scalar]

    def _operands(self, scalar: Scalar) -> list[Value]:
        if self.window.sides[scalar] == AFTER:
            return list(map(self._as_after, scalar.operands))
        is_shared = self.window.sides[scalar] != BEFORE
        return [
            self._as_after(x) if is_shared and x.op == UNDEFINED else self._lowered[x].value
            for x in scalar.operands
        ]

    def _lower(self, scalar: Scalar) -> _Lowered:
        if scalar.op == CONSTANT:
            return _Lowered(Value(const(scalar.param, scalar.size)))
        if scalar.op == UNDEFINED:
            return _Lowered(Value(const(0, scalar.size)), TRUE)
        if scalar in self.window.cuts or not scalar.operands:
            return _Lowered(Value(self._any_result(scalar)))
        if scalar.opcode is None:
            return _Lowered(Value(self._unmodelled(scalar)))
        side = self.window.sides[scalar]
        operands = self._operands(scalar)
        is_constant = all(x.number.value is not None for x in operands)
        if side & AFTER and not is_constant and takes_liberties(scalar, self.window):
            return _Lowered(self._with_liberties(scalar, operands))
        if scalar.op == SELECT:
            return self._select(scalar, operands)
        value = self.result(scalar, scalar.opcode, scalar.param, scalar.freedoms, operands)
        if side == BEFORE and is_constant and has_no_exact_value(scalar.opcode, scalar.sizes):
            value = self._evaluated(scalar, value)
        return _Lowered(value, FALSE, TRUE if _has_free_sign(scalar) else FALSE)

    def _with_liberties(self, scalar: Scalar, operands: list[Value]) -> Value:
        """Any value, unless it narrows a float that needs no rounding."""
        assert scalar.opcode
        anything = Value(self._unknown(scalar.size))
        if scalar.op not in ("f2f16", "f2f32"):
            return anything
        value, wide = self.result(scalar, scalar.opcode, 0, scalar.freedoms, operands), operands[0].number
        is_exact = is_nan(wide) | feq(fconvert(value.number, wide.width, NEAREST), wide)
        return select(is_exact, value, anything)

    def _evaluated(self, scalar: Scalar, value: Value) -> Value:
        """A function of constants may have the correctly rounded value, which a constant folder gives it."""
        zeros = dict.fromkeys(self._picks.values(), 0)
        poison, number = (value_of(term, zeros) for term in (value.poison, value.number))
        return Value(const(number, scalar.size), const(poison, 1), TRUE)

    def _select(self, scalar: Scalar, operands: list[Value]) -> _Lowered:
        assert scalar.opcode
        condition = operands[0]
        if scalar.size == STATE and condition.poison is not FALSE:  # a branch on poison goes one of its ways
            is_after = self.window.sides[scalar] & AFTER
            way = ite(condition.poison, self._unknown(1), condition.bits) if is_after else condition.bits
            operands[0] = condition = Value(way)
        yes, no = (self._lowered[x] for x in scalar.operands[1:])
        return _Lowered(
            self.result(scalar, scalar.opcode, 0, 0, operands),
            ite(condition.bits, yes.is_undefined, no.is_undefined),
            ite(condition.bits, yes.has_free_sign, no.has_free_sign),
        )

    def _any_result(self, scalar: Scalar) -> Term:
        result = self.variables[scalar] = self._unknown(scalar.size)
        bound = scalar.greatest
        return (
            result
            if bound is None
            else ite(ult(const(bound, scalar.size), result), const(0, scalar.size), result)
        )

    def _unmodelled(self, scalar: Scalar) -> Term:
        """Any result, but that of an earlier call of the later shader if the operands are its operands."""
        assert scalar.call
        result, alike = (
            self._any_result(scalar),
            self._calls[scalar.call, scalar.param, scalar.size, scalar.sizes],
        )
        for other in reversed(alike):
            result = ite(self._is_same_call(scalar, other), self._lowered[other].value.bits, result)
        if self.window.sides[scalar] & AFTER:
            alike.append(scalar)
        return result

    def _is_same_call(self, scalar: Scalar, other: Scalar) -> Term:
        assert scalar.call
        same = []
        for position, (mine, theirs) in enumerate(zip(scalar.operands, other.operands, strict=True)):
            if mine is theirs:
                continue
            if mine.op == theirs.op == CONSTANT:
                return FALSE
            if scalar.call.is_convergent:
                return FALSE  # what holds for this invocation may not hold for the others
            given = self._as_after(theirs)
            if self.window.sides[scalar] == BEFORE:
                same.append(refines(self._lowered[mine], given, scalar.call.reads_float(position)))
            else:
                own = self._as_after(mine)
                same.append(~own.poison & ~given.poison & eq(own.bits, given.bits))
        return all_of(same)
