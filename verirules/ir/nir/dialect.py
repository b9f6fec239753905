"""How Mesa releases differ in what they print, and what a shader's header says about floats."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from ...terms.formats import FORMATS
from ..flags import KEEPS_INF, KEEPS_NAN, KEEPS_SPECIAL_VALUES, KEEPS_ZERO_SIGN
from ..program import FloatControls, Instruction, Swizzle, Target
from .syntax import ANY_DEFINITION

PRESERVE_NAMES = {"sz": KEEPS_ZERO_SIGN, "inf": KEEPS_INF, "nan": KEEPS_NAN}
_SINCE_26 = re.compile(
    r"fcanonicalize|fmadz?|fmul_rtz|f2f16_r[ud]|f2[iu]\d+_(?:rtne|sat)|umul_16x16|f(?:ltu|geu|equ|neo|ord|unord)|.*_2_pi"
)
# The comment of an intrinsic or a deref names a variable, which could be called `exact`.
_FLAG_COMMENT = re.compile(
    r" = (?:(?:ffma_weak|fmad) |[a-z][\w.]* (?:%|ssa_)[^/\n]{0,2000}// "
    r"(?:exact|no-(?:contract|reassoc|transform)|preserve:))"
)
_EXACT_MARK = re.compile(r" = \w+!")
_FLOAT_CONTROLS = re.compile(r"float_controls_execution_mode:\s*(0x[0-9a-f]{1,8}\b)?", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect(Target):
    prefix: str  # of a value's name: "ssa_" or "%"
    has_old_syntax: bool  # as in "vec1 32 ssa_1", before 23.2; later ones print ssa_1 only for debuggers
    flags_in_comments: bool  # from 26.0; before it, only `!` is printed
    controls: FloatControls
    preserved: dict[int, int]  # for each float size, the guarantees that the whole shader asks for

    @property
    def promises_fusion(self) -> bool:  # type: ignore[override]
        return self.flags_in_comments

    def admits(self, new: Instruction, possible_bits: Callable[[Instruction, Swizzle], int]) -> bool:
        is_known = self.flags_in_comments or not _SINCE_26.fullmatch(new.op)
        return is_known and super().admits(new, possible_bits)


def _sizes(bits: int) -> frozenset[int]:
    return frozenset(size for index, size in enumerate(FORMATS) if bits >> index & 1)


def _modes(bits: int) -> FloatControls:
    keep, flush, nearest, toward_zero = (_sizes(bits >> shift) for shift in (0, 3, 6, 9))
    return FloatControls(flush, keep, toward_zero, nearest, known=bits < 1 << 12)


def prefix_of(text: str) -> str:
    first = ANY_DEFINITION.search(text)
    return "ssa_" if first and first["name"].startswith("ssa_") else "%"


def dialect_of(text: str, fast_math: bool, shows_controls: bool = True) -> Dialect:
    """`text` is one shader, or an excerpt, which may have left its float controls behind."""
    first, prefix = ANY_DEFINITION.search(text), prefix_of(text)
    stated = {int(digits or "-1", 16) for digits in _FLOAT_CONTROLS.findall(text)} or {0}
    bits = stated.pop() if len(stated) == 1 else -1
    if not (bits or shows_controls or fast_math):
        bits = -1
    nothing, unknown = dict.fromkeys(FORMATS, 0), FloatControls(known=False)
    if first and first["old_size"]:
        # Up to 22.3 the float controls are not printed, so the shader may have asked for any guarantee.
        unseen = dict.fromkeys(FORMATS, 0 if fast_math else KEEPS_SPECIAL_VALUES)
        return Dialect(prefix, True, False, unknown if bits else FloatControls(), unseen)
    if _FLAG_COMMENT.search(text):
        return Dialect(prefix, False, True, _modes(bits) if bits >= 0 else unknown, nothing)
    may_be_26 = "max_subgroup_size:" in text and not _EXACT_MARK.search(text)
    has_header = "shader: " in text
    if bits and (bits < 0 or may_be_26 or "source_sha1:" in text or not has_header):
        # The bits were renumbered in 2023, in 2024 and for Mesa 26, and nothing tells which these are.
        return Dialect(prefix, False, may_be_26, unknown, nothing)
    return _before_26(prefix, bits, may_be_26)


def _before_26(prefix: str, bits: int, flags_in_comments: bool) -> Dialect:
    preserved = {
        size: sum(
            flag for index, flag in enumerate(PRESERVE_NAMES.values()) if size in _sizes(bits >> 3 * index)
        )
        for size in FORMATS
    }
    return Dialect(prefix, False, flags_in_comments, _modes(bits >> 9), preserved)


def possible_dialects(text: str, fast_math: bool = False) -> list[Dialect]:
    """Each way to read dumps from one Mesa. There are two if only the release would tell the controls."""
    dialect = dialect_of(text, fast_math)
    stated = set(_FLOAT_CONTROLS.findall(text))
    if dialect.controls.known or not dialect.flags_in_comments or len(stated) != 1 or "" in stated:
        return [dialect]
    bits = int(stated.pop(), 16)
    since_26 = replace(dialect, controls=_modes(bits))
    if _FLAG_COMMENT.search(text) or any(map(_SINCE_26.fullmatch, re.findall(r" = (\w+) ", text))):
        return [since_26]
    before_26 = _before_26(dialect.prefix, bits, flags_in_comments=False)
    return [since_26, before_26] if since_26.controls.known else [before_26]
