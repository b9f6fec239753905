"""The kernel's meaning of an opcode, under the freedoms that an instruction's flags leave."""

from collections.abc import Collection, Hashable, Sequence
from functools import cache
from typing import NamedTuple

from ..ir import flags
from ..ir.program import RELEASE
from ..opcodes.bitwise import SHIFTS
from ..opcodes.context import FloatMode
from ..opcodes.opcode import NINF, NNAN, NSZ, Opcode
from ..opcodes.releases import Release
from ..opcodes.wrapping import NSW, NUW, can_wrap
from ..semantics.operation import Operations, Site, Value
from ..terms.floats import FUNCTIONS, is_rounded
from ..terms.graph import FALSE, Term, const, eq, ult, var
from ..terms.walk import subterms

# A freedom has the bit of the guarantee that the instruction lacks, or of the promise that it makes.
_NAMES = {
    flags.KEEPS_ZERO_SIGN: NSZ,
    flags.KEEPS_INF: NINF,
    flags.KEEPS_NAN: NNAN,
    flags.NO_SIGNED_WRAP: NSW,
    flags.NO_UNSIGNED_WRAP: NUW,
}
WRAPS = flags.NO_SIGNED_WRAP | flags.NO_UNSIGNED_WRAP
_SIGNED_DIVISIONS = ("idiv", "irem", "imod")


@cache
def freedoms_of(opcode: Opcode, given: int) -> int:
    if given & flags.LOOSE_ON_NAN:
        given &= ~(flags.KEEPS_NAN | flags.KEEPS_ZERO_SIGN)
    promises = flags.PARTIAL | WRAPS if can_wrap(opcode.name) else flags.PARTIAL
    return flags.carried_by(opcode) & ~given | given & promises


@cache
def names_of(freedoms: int) -> frozenset[str]:
    return frozenset(name for bit, name in _NAMES.items() if freedoms & bit)


def _left_undefined(opcode: Opcode, operands: Sequence[Value]) -> Term:
    """Where a format with the flag PARTIAL gives no result."""
    a, b = operands[0].bits, operands[-1].bits
    if opcode.name in SHIFTS:
        return ~ult(b, a.width)
    if opcode.name in _SIGNED_DIVISIONS:
        return eq(b, 0) | (eq(a, 1 << (a.width - 1)) & eq(b, -1))
    return eq(b, 0) if opcode.name in ("udiv", "umod") else FALSE


def is_always_defined(opcode: Opcode, size: int, last: int) -> bool:
    """Whether the flag PARTIAL says nothing of an instruction whose last operand is this constant."""
    return last < size if opcode.name in SHIFTS else 0 < last < (1 << size) - 1


class ShaderOperations(Operations[Site]):
    def __init__(self, mode: FloatMode) -> None:
        self.mode = mode

    @property
    def release(self) -> Release:
        return RELEASE

    def mode_of(self, opcode: Opcode) -> FloatMode:
        return self.mode

    def result(self, site: Site, opcode: Opcode, lane: int, freedoms: int, operands: list[Value]) -> Value:
        """`operands` has every lane that is read, in one list."""
        value = self.apply(site, opcode, lane, grouped(opcode, operands))
        if freedoms & flags.PARTIAL:
            return value._replace(poison=value.poison | _left_undefined(opcode, operands))
        return value


def grouped(opcode: Opcode, lanes: Sequence[Site]) -> list[list[Site]]:
    """The lanes of each operand."""
    rest = iter(lanes)
    return [[next(rest) for _ in range(kind.lanes or 1)] for kind in opcode.inputs]


@cache
def read_as_floats(opcode: Opcode) -> tuple[bool, ...]:
    """For each lane that the opcode reads."""
    return tuple(kind.is_float for kind in opcode.inputs for _ in range(kind.lanes or 1))


class Meaning(NamedTuple):
    """One lane of a result, over variables."""

    operands: list[Term]
    inherited: list[Term]  # whether each operand is poison
    picks: list[Term]
    bits: Term
    poison: Term


class _OnVariables(ShaderOperations[int]):
    """An instruction is known here by its freedoms."""

    def __init__(self, mode: FloatMode, with_picks: bool) -> None:
        super().__init__(mode)
        self._with_picks = with_picks
        self.picks: dict[Hashable, Term] = {}

    def flags_of(self, node: int) -> Collection[str]:
        return names_of(node)

    def choose(self, key: Hashable, width: int = 1, nan_of: Term | None = None) -> Term:
        if not self._with_picks:
            return const(0, width)
        return self.picks.setdefault(key, var(f"pick{len(self.picks)}", width))


@cache
def meaning_of(
    opcode: Opcode,
    lane: int,
    freedoms: int,
    sizes: tuple[int, ...],
    mode: FloatMode,
    inherits: bool = False,
    with_picks: bool = False,
) -> Meaning:
    """Without picks, each goes the way of Mesa's constant folder."""
    lowering = _OnVariables(mode, with_picks)
    operands = [var(f"x{index}", size) for index, size in enumerate(sizes)]
    inherited = [var(f"p{index}", 1) if inherits else FALSE for index in range(len(sizes))]
    value = lowering.result(freedoms, opcode, lane, freedoms, [*map(Value, operands, inherited)])
    bits = value.bits if with_picks else value.number
    return Meaning(operands, inherited, list(lowering.picks.values()), bits, value.poison)


@cache
def operations_in(opcode: Opcode, sizes: tuple[int, ...]) -> frozenset[str]:
    """Those of the opcode's steps that round."""
    steps = subterms(meaning_of(opcode, 0, 0, sizes, FloatMode()).bits)
    return frozenset(step.op for step in steps if is_rounded(step))


def has_no_exact_value(opcode: Opcode, sizes: tuple[int, ...]) -> bool:
    return not FUNCTIONS.isdisjoint(operations_in(opcode, sizes))
