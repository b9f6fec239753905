"""Which new instructions SPIR-V can express with all that their opcodes promise.

Reading defines what SPIR-V leaves open, such as a division by zero. Writing must not undo that. The float
rules are those of "Precision and Operation of SPIR-V Instructions" in the Vulkan specification.
"""

from collections.abc import Callable, Sequence

from ...opcodes.bitwise import SHIFTS
from ...terms.formats import FORMATS
from ..flags import NO_CONTRACT, NO_TRANSFORM
from ..program import COPIES, Instruction, Swizzle, Target, pick
from .float_rules import FloatRules
from .module import Module
from .operations import KEEP_SPECIAL_VALUES, PACKED_HALVES, WRITE_CORE, WRITE_EXTENDED, WRITE_LOGICAL, family

# Vulkan leaves these undefined on some operands, or asks only for the precision of a formula.
_NEVER_WRITTEN = frozenset({"irem", "imod", "frem", "fmod", "fpow", "fsign", "ldexp"})
_WIDEST = {"fsin": 32, "fcos": 32, "fexp2": 32, "flog2": 32, "fpow": 32}
_ONLY_32_BITS = ("bit_count", "bitfield", "find_", "pack_snorm", "pack_unorm")
_NEED_SHADER = frozenset(
    {"fquantize2f16", "bitfield_reverse", "bitfield_insert", "ubitfield_extract", "ibitfield_extract"}
) | frozenset(WRITE_EXTENDED)
# NIR rounds these correctly, and a device need not.
_APPROXIMATED = frozenset({"fdiv", "frcp", "fsqrt", "frsq", "fdot", "flrp", "pack_half_2x16"})
# Those that DenormPreserve binds, and those that read or give no float that could be denormal.
_KEEP_DENORMALS = (
    (KEEP_SPECIAL_VALUES - {"fdiv", "frcp"})
    | PACKED_HALVES
    | frozenset({"fabs", "fmin", "fmax", "fsat", "flrp", "ffma_weak", "i2f", "u2f", "f2i", "f2u"})
)
_DEPTH = 4


def _constant(new: Instruction, index: int) -> tuple[int, ...]:
    value = new.operands[index].value
    return pick(value, new.swizzles[index]) if value else ()


def _is_flushed(value: Instruction, depth: int = _DEPTH) -> bool:
    """Whether a value of a size that is flushed cannot be denormal."""
    if value.value:
        form = FORMATS[value.size]
        return not any(0 < bits & ~form.sign < form.smallest_normal for bits in value.value)
    if value.opcode is None or not value.opcode.moves:
        return value.opcode is not None and value.opcode.output.is_float
    sources = value.operands[1:] if value.opcode.selector else value.operands
    return depth > 0 and all(_is_flushed(source, depth - 1) for source in sources)


def has_shader_form(new: Instruction) -> bool:
    """Whether a shader with every capability can hold the instruction, whatever SPIR-V leaves open of it."""
    assert new.opcode
    op, operands = family(new.op), new.operands
    if max(new.lanes, *map(len, new.swizzles)) > 4:
        return False
    if op in COPIES or op == "bcsel":
        return True
    typed = zip((new.opcode.output, *new.opcode.inputs), (new, *operands), strict=True)
    if any(value.size == 1 and kind.base != "bool" for kind, value in typed):
        return op in WRITE_LOGICAL
    if not (op in WRITE_CORE or op in WRITE_EXTENDED):
        return False
    if new.size > _WIDEST.get(op, 64) or (operands[0].size != 32 and any(s in op for s in _ONLY_32_BITS)):
        return False
    return op not in ("u2u", "i2i", "f2f") or new.size != operands[0].size


class SpirvTarget(Target):
    promises_fusion = False

    def __init__(self, module: Module, float_rules: FloatRules) -> None:
        self._module = module
        self._is_shader = "Shader" in module.capabilities and "Kernel" not in module.capabilities
        self._controls = float_rules.controls
        # With FloatControls2, a decoration on each new instruction binds it.
        has_decoration = "FloatControls2" in module.capabilities
        self._preserved_sizes = set() if has_decoration else float_rules.preserved_sizes

    def admits(self, new: Instruction, possible_bits: Callable[[Instruction, Swizzle], int]) -> bool:
        assert new.opcode
        op, operands = family(new.op), new.operands
        if op in _NEVER_WRITTEN or not has_shader_form(new):
            return False
        if op in COPIES or op == "bcsel":
            return new.size == 1 or any(self._module.supports(base, new.size) for base in ("int", "float"))
        typed = zip((new.opcode.output, *new.opcode.inputs), (new, *operands), strict=True)
        if not all(value.size == 1 or self._module.supports(kind.base, value.size) for kind, value in typed):
            return False
        if (op in _NEED_SHADER and not self._is_shader) or (op in PACKED_HALVES and self._controls.flush):
            return False
        if op in SHIFTS:
            return possible_bits(operands[1], new.swizzles[1]) < new.size
        if op in ("udiv", "umod", "idiv"):
            return all(0 < divisor < (1 << new.size) - 1 for divisor in _constant(new, 1) or [0])
        if op in ("ubitfield_extract", "ibitfield_extract", "bitfield_insert"):
            offset, bits = {*_constant(new, -2)}, {*_constant(new, -1)}
            return len(offset) == len(bits) == 1 and max(offset) + max(bits) <= new.size
        return op != "ffma_weak" or not new.flags & NO_CONTRACT

    def upholds(self, matched: Sequence[Instruction], value: Instruction, new: Sequence[Instruction]) -> bool:
        root = matched[0]
        if self._controls.flush and not self._flushes_as_proved(matched, value, new):
            return False
        # One that takes the place of its like promises no less than that did.
        added = [x for x in new if x.opcode and not (x is value and x.op == root.op)]
        return all(map(self._promises_enough, added))

    def _promises_enough(self, new: Instruction) -> bool:
        assert new.opcode
        op, sizes = family(new.op), new.opcode.float_sizes(new.working_size)
        if op in _APPROXIMATED and new.flags & NO_TRANSFORM:
            return False
        if sizes & self._preserved_sizes and op not in KEEP_SPECIAL_VALUES:
            return False
        return op in _KEEP_DENORMALS or not sizes & self._controls.keep_denormals

    def _flushes_as_proved(
        self, matched: Sequence[Instruction], value: Instruction, new: Sequence[Instruction]
    ) -> bool:
        """A proof takes operands to be flushed, and DenormFlushToZero promises that only of results."""
        flush, root = self._controls.flush, matched[0]
        for instruction in new:
            kinds = instruction.opcode.inputs if instruction.opcode else ()
            for kind, operand in zip(kinds, instruction.operands, strict=True):
                if kind.is_float and operand.size in flush and not _is_flushed(operand):
                    return False
        # Nor may the root's users be left to flush what the matched instructions did.
        assert root.opcode
        may_be_float = root.size in flush and (root.opcode.output.is_float or root.opcode.moves)
        if may_be_float and any(x.opcode and x.opcode.output.is_float for x in matched):
            return _is_flushed(value)
        return True
