"""What a module's execution modes and decorations allow a float instruction."""

from collections import defaultdict
from functools import reduce
from operator import or_

from ...terms.formats import FORMATS
from ..flags import (
    GUARANTEES,
    KEEPS_INF,
    KEEPS_NAN,
    KEEPS_SPECIAL_VALUES,
    KEEPS_ZERO_SIGN,
    NO_CONTRACT,
    NO_SIGNED_WRAP,
    NO_TRANSFORM,
    NO_UNSIGNED_WRAP,
)
from ..program import FloatControls
from .grammar import EXECUTION_MODES, Decoration
from .module import Module
from .obstacles import float_obstacles

Mode = tuple[str, tuple[int, ...]]  # an execution mode and its operands

_DECORATION_FLAGS = {
    Decoration.NoContraction: GUARANTEES,
    Decoration.NoSignedWrap: NO_SIGNED_WRAP,
    Decoration.NoUnsignedWrap: NO_UNSIGNED_WRAP,
}
_MODES = ("DenormFlushToZero", "DenormPreserve", "RoundingModeRTZ", "RoundingModeRTE")  # as in FloatControls
# The bits of a fast-math mode that together give up each guarantee.
_GIVEN_UP_BY = {KEEPS_NAN: 1, KEEPS_INF: 2, KEEPS_ZERO_SIGN: 4, NO_CONTRACT: 0x10000, NO_TRANSFORM: 0x70000}
_FAST = 0x10
_KNOWN_BITS = 0x7001F


def guarantees_of(mode: int) -> int:
    if mode & ~_KNOWN_BITS:
        return GUARANTEES
    return 0 if mode & _FAST else sum(flag for flag, bits in _GIVEN_UP_BY.items() if mode & bits != bits)


def fast_math_mode(flags: int) -> int:
    kept = flags | (NO_TRANSFORM if flags & NO_CONTRACT else 0)
    return reduce(or_, (bits for flag, bits in _GIVEN_UP_BY.items() if not kept & flag), 0)


class FloatRules:
    """A function may serve any entry point, so it gets the guarantees of all of them."""

    def __init__(self, module: Module, fast_math: bool) -> None:
        self._module = module
        self.by_size = dict.fromkeys(FORMATS, 0)
        self.preserved_sizes: set[int] = set()  # those under SignedZeroInfNanPreserve
        # Finding what feeds an invariant output would mean following memory, so all floats are kept exact.
        self._always = GUARANTEES if Decoration.Invariant in module.all_decorations else 0
        modes: dict[int, list[Mode]] = defaultdict(list)
        for entry, mode, *operands in module.execution_modes:
            modes[entry].append((EXECUTION_MODES[mode], tuple(operands)))
        controls = {self._read_entry_point(modes[entry], fast_math) for entry in module.entry_points}
        self.obstacle = next(float_obstacles(module), None)  # why floats are left alone
        if len(controls) > 1:
            self.obstacle = "the entry points have different float modes"
        self.controls = FloatControls(known=False) if self.obstacle else controls.pop()
        self.least_flags = reduce(
            or_, (flags for size, flags in self.by_size.items() if module.supports("float", size))
        )

    def _read_entry_point(self, modes: list[Mode], fast_math: bool) -> FloatControls:
        module, names = self._module, {name for name, _ in modes}
        stated = {
            module.types[operands[0]].size: guarantees_of(module.constants.get(operands[1], (0,))[0])
            for name, operands in modes
            if name == "FPFastMathDefault" and operands[0] in module.types
        }
        unstated = 0 if fast_math else GUARANTEES & ~NO_CONTRACT
        if names & {"ContractionOff", "FPFastMathDefault"}:
            unstated = GUARANTEES
        for size in FORMATS:
            self.by_size[size] |= stated.get(size, unstated) | self._always
            if ("SignedZeroInfNanPreserve", (size,)) in modes:
                self.by_size[size] |= KEEPS_SPECIAL_VALUES
                self.preserved_sizes.add(size)
        flush, keep, toward_zero, to_nearest = (
            frozenset(size for size in FORMATS if (name, (size,)) in modes) for name in _MODES
        )
        return FloatControls(flush, keep, toward_zero, to_nearest)

    def understands(self, result: int, is_float_arithmetic: bool) -> bool:
        """Whether flags can say all that a decorated instruction's decorations do."""
        decorations = self._module.decorations[result]
        if Decoration.FPFastMathMode not in decorations:
            return decorations.keys() <= _DECORATION_FLAGS.keys()
        return (
            is_float_arithmetic
            and not decorations[Decoration.FPFastMathMode][0] & ~_KNOWN_BITS
            and decorations.keys() <= {Decoration.FPFastMathMode, *_DECORATION_FLAGS}
        )

    def flags(self, result: int, default: int) -> int:
        """The flags of a decorated instruction, given those that it would have without decorations."""
        decorations = self._module.decorations[result]
        if Decoration.FPFastMathMode in decorations:
            default = guarantees_of(decorations[Decoration.FPFastMathMode][0]) | self._always
        return reduce(or_, (_DECORATION_FLAGS.get(decoration, 0) for decoration in decorations), default)
