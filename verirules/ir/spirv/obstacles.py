"""What a module may say that the reader does not understand, and how much of the module that could affect.

The lists cover the revision of the grammar that grammar.json names. A number outside it could mean anything.
"""

from collections.abc import Iterator

from ..program import NotUnderstoodError
from .grammar import CAPABILITIES, DECORATIONS, EXECUTION_MODES, NAMES, Op
from .module import FunctionWords, Module

_NEWEST_VERSION = 0x10600
# With these, an instruction's presence depends on a constant, or values that were arbitrary are poison.
_CHANGE_ALL_CODE = frozenset(
    {"SpecConditionalINTEL", "FunctionVariantsINTEL", "PoisonFreezeKHR", "ArithmeticPoisonKHR"}
)
_CHANGE_FLOATS = frozenset(
    {
        "RoundingModeRTPINTEL",
        "RoundingModeRTNINTEL",
        "FloatingPointModeALTINTEL",
        "FloatingPointModeIEEEINTEL",
    }
)
_HARMLESS_ON_A_FUNCTION = frozenset(
    {"RelaxedPrecision", "LinkageAttributes", "FuncParamAttr", "UserSemantic"}
)
_HINTS = 0xF  # of a function's control mask: Inline, DontInline, Pure and Const
_OPT_NONE = 0x10000


def module_obstacles(module: Module) -> Iterator[str]:
    """Why nothing in the module may change."""
    version = module.header[1]
    if version > _NEWEST_VERSION:
        yield f"SPIR-V 1.{version >> 8 & 0xFF} is unknown"
    outside = module.declarations + module.trailer + [x for each in module.functions for x in each.head]
    for kind, used, names in (
        ("opcode", {words[0] & 0xFFFF for words in outside}, NAMES),
        ("capability", set(module.declared_capabilities), CAPABILITIES),
        ("execution mode", {mode[1] for mode in module.execution_modes}, EXECUTION_MODES),
        ("decoration", _far_reaching_decorations(module), DECORATIONS),
    ):
        for number in sorted(used):
            if number not in names:
                yield f"{kind} {number} is unknown"
            elif names[number] in _CHANGE_ALL_CODE:
                yield f"{kind} {names[number]} has no model"
    if not module.decorations.keys().isdisjoint(module.types):
        yield "a decoration on a scalar or vector type has no model"


def _far_reaching_decorations(module: Module) -> set[int]:
    """All but those on a value that a function computes, which only keep that instruction as it is."""
    found = set(module.member_decorations)
    for target, decorations in module.decorations.items():
        if target in module.shared_ids or module.type_of.get(target) not in module.types:
            found.update(decorations)
    return found


def float_obstacles(module: Module) -> Iterator[str]:
    """Why the module's float modes are not known. A function's modes also hold in those that it calls."""
    if not module.entry_points:
        yield "a library takes the float modes of whatever it is linked with"
    for mode in module.execution_modes:
        if EXECUTION_MODES[mode[1]] in _CHANGE_FLOATS:
            yield f"execution mode {EXECUTION_MODES[mode[1]]} has no model"
    for function in module.functions:
        for decoration in module.decorations.get(function.id, ()):
            if DECORATIONS[decoration] not in _HARMLESS_ON_A_FUNCTION:
                yield f"decoration {DECORATIONS[decoration]} on a function has no model"


def check_control(function: FunctionWords) -> None:
    control = next(words[3] for words in function.head if words[0] & 0xFFFF == Op.Function)
    if control & _OPT_NONE:
        raise NotUnderstoodError("it is marked OptNone")
    if control & ~_HINTS:
        raise NotUnderstoodError(f"function control {control & ~_HINTS:#x} is unknown")
