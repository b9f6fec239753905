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
from .module import Module

FAST_MATH_MODE, NO_CONTRACTION = 40, 42
FLOAT_CONTROLS_2 = 6029  # the capability
_DECORATION_FLAGS = {NO_CONTRACTION: GUARANTEES, 4469: NO_SIGNED_WRAP, 4470: NO_UNSIGNED_WRAP}
MODELLED_DECORATIONS = frozenset({FAST_MATH_MODE, *_DECORATION_FLAGS})

_CONTRACTION_OFF, _PRESERVE_SPECIAL_VALUES, _FAST_MATH_DEFAULT = 31, 4461, 6028
_MODES = (4460, 4459, 4463, 4462)  # in the order of the fields of FloatControls
# The bits of a fast-math mode that together give up each guarantee.
_GIVEN_UP_BY = {KEEPS_NAN: 1, KEEPS_INF: 2, KEEPS_ZERO_SIGN: 4, NO_CONTRACT: 0x10000, NO_TRANSFORM: 0x70000}
_FAST = 0x10


def guarantees_of(mode: int) -> int:
    return 0 if mode & _FAST else sum(flag for flag, bits in _GIVEN_UP_BY.items() if mode & bits != bits)


def fast_math_mode(flags: int) -> int:
    kept = flags | (NO_TRANSFORM if flags & NO_CONTRACT else 0)
    return reduce(or_, (bits for flag, bits in _GIVEN_UP_BY.items() if not kept & flag), 0)


class FloatRules:
    """A function may serve any entry point, so it gets the guarantees of all of them."""

    def __init__(self, module: Module, fast_math: bool) -> None:
        self._module = module
        self.by_size = dict.fromkeys(FORMATS, 0)
        # Finding what feeds an invariant output would mean following memory, so all floats are kept exact.
        self._always = GUARANTEES if module.has_invariant else 0
        modes: dict[int, list[tuple[int, ...]]] = defaultdict(list)
        for entry, *mode in module.execution_modes:
            modes[entry].append(tuple(mode))
        controls = {self._read_entry_point(modes[entry], fast_math) for entry in module.entry_points or [0]}
        self.controls = controls.pop() if len(controls) == 1 else FloatControls(known=False)
        self.least_flags = reduce(
            or_, (flags for size, flags in self.by_size.items() if module.supports("float", size))
        )

    def _read_entry_point(self, modes: list[tuple[int, ...]], fast_math: bool) -> FloatControls:
        module = self._module
        stated = {
            module.types[mode[1]].size: guarantees_of(module.constants.get(mode[2], (0,))[0])
            for mode in modes
            if mode[0] == _FAST_MATH_DEFAULT and mode[1] in module.types
        }
        unstated = 0 if fast_math else GUARANTEES & ~NO_CONTRACT
        if any(mode[0] in (_CONTRACTION_OFF, _FAST_MATH_DEFAULT) for mode in modes):
            unstated = GUARANTEES
        for size in FORMATS:
            preserved = KEEPS_SPECIAL_VALUES if (_PRESERVE_SPECIAL_VALUES, size) in modes else 0
            self.by_size[size] |= stated.get(size, unstated) | preserved | self._always
        return FloatControls(
            *(frozenset(size for size in FORMATS if (mode, size) in modes) for mode in _MODES)  # type: ignore[arg-type]
        )

    def flags(self, result: int, default: int) -> int:
        """The flags of a decorated instruction, given those that its float sizes have by default."""
        decorations = self._module.decorations[result]
        if FAST_MATH_MODE in decorations:
            default = guarantees_of(decorations[FAST_MATH_MODE][0]) | self._always
        return reduce(or_, (_DECORATION_FLAGS.get(decoration, 0) for decoration in decorations), default)
