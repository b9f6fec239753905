"""The operations that a search may build with, and how likely each is beside a given pattern.

A likelihood is kept as a rarity: about the number of bits that it takes to name the thing.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from ..errors import InputError
from ..opcodes.concrete import template
from ..opcodes.context import FloatMode
from ..opcodes.forms import opcode_of, undeclared_form
from ..opcodes.opcode import Opcode, Type
from ..opcodes.releases import Release, release_named
from ..opcodes.table import OPCODES, UNSIZED_CONVERSIONS
from ..rules.pattern import Node, Rule, expressions, nodes
from ..rules.sizes import Shape, Sizing
from ..semantics.guarantees import float_nodes
from ..terms.float_values import Bits
from ..terms.formats import FORMATS
from ..terms.graph import const, ite
from .arrays import Compiled, compiled, spread
from .cost import weight

# A pattern that has one opcode of a family makes the others likelier.
_FAMILIES = [
    family.split()
    for family in (
        "inot iand ior ixor bcsel",
        "iadd ineg isub imul ishl",
        "ishl ishr ushr iand extract_u8 extract_i8 extract_u16 extract_i16 u2u i2i",
        "ieq ine ilt ige ult uge inot iand ior",
        "imin imax umin umax iabs ineg",
        "udiv umod idiv irem imod ushr iand",
        "b2i b2f bcsel",
        "u2u i2i unpack_64_2x32_split_x unpack_64_2x32_split_y pack_64_2x32_split",
        "unpack_32_2x16_split_x unpack_32_2x16_split_y pack_32_2x16_split",
        "fadd fneg fmul fabs fcanonicalize",
        "flt fge feq fneu inot iand ior",
        "fmin fmax fsat fneg fabs",
        "ffloor fceil ftrunc fround_even ffract",
        "frcp frsq fsqrt fdiv fmul",
        "fexp2 flog2 fpow fmul fadd",
        "f2f i2f u2f f2i f2u",
        "find_lsb ufind_msb bit_count",
    )
]
_COMMON = {name for family in _FAMILIES for name in family}
# Opcodes that a back end gets only if it asks, each with the option that Mesa's own rules test.
OPTIONAL = {
    name: f"options->{option}"
    for names, option in (
        ("ubfe ibfe", "has_bfe"),
        ("bfm", "has_bfm"),
        ("bfi", "has_bfi"),
        ("bitfield_select", "has_bitfield_select"),
        ("bitz bitnz", "has_bit_test"),
        ("ufind_msb_rev ifind_msb_rev", "has_find_msb_rev"),
        ("uclz", "has_uclz"),
        ("urol uror", "has_rotate{size}"),
        ("shfr", "has_shfr32"),
        ("iadd3", "has_iadd3"),
        ("imad", "has_imad32"),
        ("icsel_eqz", "has_icsel_eqz{size}"),
        ("i32csel_gt i32csel_ge fcsel_gt fcsel_ge", "has_fused_comp_and_csel"),
        ("fmulz ffmaz fmadz", "has_fmulz"),
        ("fneo fequ fltu fgeu", "has_fneo_fcmpu"),
        ("ford funord", "has_ford_funord"),
        ("f2i8_sat f2i16_sat f2i32_sat", "has_f2i_sat"),
        ("f2u8_sat f2u16_sat f2u32_sat", "has_f2u_sat"),
        ("f2i32_rtne", "has_f2i32_rtne"),
        ("f2e4m3fn_satfn", "has_f2e4m3fn_satfn"),
        ("ldexp", "has_ldexp"),
        ("msad_4x8", "has_msad"),
        ("pack_half_2x16_rtz_split", "has_pack_half_2x16_rtz"),
    )
    for name in names.split()
}
MULTIPLY_ADDS = ("ffma", "fmad")  # where `ffma` is fused, a back end has to ask for these too
# The sizes for which such an option exists, where that is not all of them.
_OPTION_SIZES = {"urol": (8, 16, 32), "uror": (8, 16, 32), "icsel_eqz": (16, 32, 64), "imad": (32,)}
_OPTION_SIZES |= dict.fromkeys(MULTIPLY_ADDS, (16, 32, 64))
_RARE = {
    *("isign", "uadd_sat", "usub_sat", "iadd_sat", "isub_sat", "uadd_carry", "usub_borrow", "umul_high"),
    *("imul_high", "uhadd", "ihadd", "urhadd", "irhadd", "insert_u8", "insert_u16", "ifind_msb"),
    *(
        "bitfield_reverse",
        "fsub",
        "fsign",
        "flrp",
        "ffma",
        "fmad",
        "fsin",
        "fcos",
        "slt",
        "sge",
        "seq",
        "sne",
    ),
}
_REDUCTIONS = {
    f"{name}{lanes}"
    for name in ("ball_iequal", "ball_fequal", "bany_inequal", "bany_fnequal")
    for lanes in (2, 3, 4, 5, 8, 16)
}
PORTABLE = frozenset(_COMMON | _RARE | _REDUCTIONS)
NEEDS_NO_OPTION = PORTABLE.difference(MULTIPLY_ADDS)
EVERY_OPCODE = PORTABLE | frozenset(OPTIONAL)
# Their operands after the first are counts of bits.
SHIFTS = ("ishl", "ishr", "ushr", "urol", "uror", "ubfe", "ibfe", "bfm", "bitz", "bitnz")
IN_PATTERN, RELATED, COMMON, RARE = 1, 3, 4, 6
_POISON = 0x5A3C96E1B4D2785A  # stands for a poisoned result, and is unlikely to be a wanted one


class SizeKind(NamedTuple):
    """Values of one kind can be operands of one instruction, however the rule is sized."""

    size: int  # at the sizing that is searched
    free: int = -1  # the rule's size class, if the rule leaves that size free


BOOLEAN, WORD = SizeKind(1), SizeKind(32)


def kind_of(node: Node, shape: Shape, sizing: Sizing) -> SizeKind:
    group = shape.class_of[node]
    return SizeKind(sizing[node], group if len(shape.choices[group]) > 1 else -1)


def stem_of(name: str) -> str:
    """For a sized conversion, the unsized one. Any other name stays."""
    stem = name.rstrip("0123456789")
    return stem if stem in UNSIZED_CONVERSIONS and name != stem + "1" else name


@dataclass(frozen=True, eq=False)
class SizedOpcode:
    """An opcode at one size."""

    opcode: Opcode
    inputs: tuple[SizeKind, ...]
    output: SizeKind
    cost: int
    rarity: int
    only_folds: bool  # it may be applied to constants only
    meaning: Compiled

    @property
    def name(self) -> str:
        return self.opcode.name

    @property
    def is_guard(self) -> bool:
        """It folds away if either operand is a constant."""
        return self.name in ("iand", "ior") and self.output == BOOLEAN

    def __call__(self, *operands: Bits) -> Bits:
        return spread(self.meaning.run(operands)[0], operands[0].shape)


@lru_cache(maxsize=4096)
def _meaning(opcode: Opcode, size: int, mode: FloatMode, release: Release) -> Compiled:
    operands, (result,), poison = template(opcode, size, mode, release)
    return compiled((ite(poison, const(_POISON, result.width), result),), tuple(x for (x,) in operands))


@cache
def _in_release(name: str, release: Release) -> Opcode | None:
    form = undeclared_form(name, release if release.named else release_named(release.name), in_tree=False)
    try:
        return opcode_of(form) if form else OPCODES.get(name)
    except InputError:
        return None


@cache
def _relatives(names: frozenset[str]) -> frozenset[str]:
    return frozenset(name for family in _FAMILIES if not names.isdisjoint(family[:5]) for name in family)


class Vocabulary:
    """For one rule at one sizing. Only the sizes that the rule has are used, with booleans and words."""

    def __init__(self, rule: Rule, shape: Shape, sizing: Sizing, mode: FloatMode) -> None:
        self._release, self._mode = rule.release, mode
        every = [*nodes(rule.search), *nodes(rule.replace)]
        self.kinds = list(dict.fromkeys([*(kind_of(node, shape, sizing) for node in every), BOOLEAN, WORD]))
        floats = {node for node in float_nodes(rule, sizing) if sizing[node] in FORMATS}
        self.floats = {kind_of(node, shape, sizing) for node in floats}
        written = expressions(rule.search) + expressions(rule.replace)
        self._own = {opcode.name: opcode for opcode in map(sizing.opcode, written)}
        counted = {x for x in written if not (sizing.opcode(x).output.is_float or sizing.opcode(x).moves)}
        self.integers = {kind_of(x, shape, sizing) for x in every if x in counted or x not in floats}
        self._wide_booleans = {
            kind_of(x.operands[0], shape, sizing) for x in written if sizing.opcode(x).reads_boolean(0)
        }
        self._stems = frozenset(map(stem_of, self._own))

    def _rarity(self, name: str) -> int:
        if name in self._stems:
            return IN_PATTERN
        if name in _relatives(self._stems):
            return RELATED
        return COMMON if name in _COMMON else RARE

    def _fits(self, opcode: Opcode, written: Type, kind: SizeKind) -> bool:
        if written.base == "bool":
            return kind == BOOLEAN or (not written.size and kind in self._wide_booleans)
        if written.is_float:
            return kind in self.floats
        if kind == BOOLEAN:
            return opcode.name in ("inot", "iand", "ior", "ixor", "ieq", "bcsel") or (
                kind in self.integers and opcode.name in self._own and opcode.converts
            )
        return bool(written.size) or opcode.sizes is None or kind.size in opcode.sizes

    def _signatures(self, opcode: Opcode, result: SizeKind | None) -> Iterator[tuple[int, list[SizeKind]]]:
        """The instruction's size, and the kinds of its operands and result."""
        types = (*opcode.inputs, opcode.output)
        for own in self.kinds if any(not written.size for written in types) else [WORD]:
            kinds = [SizeKind(written.size) if written.size else own for written in types]
            kinds[-1] = result or kinds[-1]
            sizes = _OPTION_SIZES.get(opcode.name)
            if sizes and opcode.name not in self._own and (own.size not in sizes or own.free >= 0):
                continue
            if all(x in self.kinds and self._fits(opcode, t, x) for t, x in zip(types, kinds, strict=True)):
                yield own.size, kinds

    def _opcodes(self, name: str) -> Iterator[tuple[Opcode, SizeKind | None]]:
        """An unsized conversion stands for one to each kind."""
        results = self.kinds if name in UNSIZED_CONVERSIONS else [None]
        for result in results:
            sized = f"{name}{result.size}" if result else name
            opcode = self._own.get(sized) or (_in_release(sized, self._release) if sized in OPCODES else None)
            if opcode and all(written.lanes <= 1 for written in (*opcode.inputs, opcode.output)):
                yield opcode, result

    def operations(self, allowed: Collection[str]) -> list[SizedOpcode]:
        """The rule's own opcodes are always allowed, and the common ones are allowed on constants."""
        found = []
        for name in sorted({*allowed, *_COMMON, *self._stems} - {"mov"} - _REDUCTIONS):
            for opcode, result in self._opcodes(name):
                for size, (*inputs, output) in self._signatures(opcode, result):
                    if name in ("i2i", "u2u", "f2f") and inputs[0] == output:
                        continue
                    rarity = self._rarity(name)
                    reads_integers = not (opcode.inputs[0].is_float or opcode.moves or inputs[0] == BOOLEAN)
                    if reads_integers and inputs[0] not in self.integers and name not in self._stems:
                        rarity += 3
                    cost = weight(opcode, max(output.size, inputs[0].size))
                    only_folds = name not in allowed and name not in self._stems
                    meaning = _meaning(opcode, size, self._mode, self._release)
                    found.append(
                        SizedOpcode(opcode, tuple(inputs), output, cost, rarity, only_folds, meaning)
                    )
        return found
