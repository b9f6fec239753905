"""SPIR-V instructions and the opcodes that they mean."""

from functools import cache

from ...opcodes.table import UNSIZED_CONVERSIONS
from ..program import Instruction
from .grammar import GLSL, Op
from .module import ValueType


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


_CORE = _pairs(
    """SNegate=ineg IAdd=iadd ISub=isub IMul=imul UDiv=udiv SDiv=idiv UMod=umod SRem=irem SMod=imod
    FNegate=fneg FAdd=fadd FSub=fsub FMul=fmul FDiv=fdiv FRem=frem FMod=fmod Dot=fdot
    ShiftLeftLogical=ishl ShiftRightLogical=ushr ShiftRightArithmetic=ishr
    BitwiseAnd=iand BitwiseOr=ior BitwiseXor=ixor Not=inot BitReverse=bitfield_reverse BitCount=bit_count
    BitFieldInsert=bitfield_insert BitFieldSExtract=ibitfield_extract BitFieldUExtract=ubitfield_extract
    IEqual=ieq INotEqual=ine ULessThan=ult SLessThan=ilt UGreaterThanEqual=uge SGreaterThanEqual=ige
    FOrdEqual=feq FUnordEqual=fequ FOrdNotEqual=fneo FUnordNotEqual=fneu FOrdLessThan=flt FUnordLessThan=fltu
    FOrdGreaterThanEqual=fge FUnordGreaterThanEqual=fgeu Select=bcsel QuantizeToF16=fquantize2f16
    ConvertFToU=f2u ConvertFToS=f2i ConvertSToF=i2f ConvertUToF=u2f UConvert=u2u SConvert=i2i FConvert=f2f"""
)
_LOGICAL = _pairs("LogicalAnd=iand LogicalOr=ior LogicalNot=inot LogicalEqual=ieq LogicalNotEqual=ine")
_SWAPPED = _pairs(
    """UGreaterThan=ult SGreaterThan=ilt ULessThanEqual=uge SLessThanEqual=ige FOrdGreaterThan=flt
    FUnordGreaterThan=fltu FOrdLessThanEqual=fge FUnordLessThanEqual=fgeu"""
)
_EXTENDED = _pairs(
    """RoundEven=fround_even Trunc=ftrunc Floor=ffloor Ceil=fceil Fract=ffract FAbs=fabs SAbs=iabs SSign=isign
    Sin=fsin Cos=fcos Pow=fpow Exp2=fexp2 Log2=flog2 Sqrt=fsqrt InverseSqrt=frsq FMix=flrp Fma=ffma_weak
    NMin=fmin NMax=fmax NClamp=fsat UMin=umin UMax=umax SMin=imin SMax=imax
    FindILsb=find_lsb FindSMsb=ifind_msb FindUMsb=ufind_msb
    PackSnorm4x8=pack_snorm_4x8 PackUnorm4x8=pack_unorm_4x8 PackSnorm2x16=pack_snorm_2x16
    PackUnorm2x16=pack_unorm_2x16 PackHalf2x16=pack_half_2x16 UnpackHalf2x16=unpack_half_2x16
    UnpackSnorm4x8=unpack_snorm_4x8 UnpackUnorm4x8=unpack_unorm_4x8 UnpackSnorm2x16=unpack_snorm_2x16
    UnpackUnorm2x16=unpack_unorm_2x16"""
)
_LOOSE = _pairs("FMin=fmin FMax=fmax FClamp=fsat FSign=fsign")
_REPACKINGS = [
    f"{way}_{shape}" for way in ("pack", "unpack") for shape in ("64_2x32", "64_4x16", "32_2x16", "32_4x8")
]

READ_CORE = {getattr(Op, name): op for name, op in (_CORE | _LOGICAL | _SWAPPED).items()}
READ_CORE[Op.VectorTimesScalar] = "fmul"
SWAPPED = frozenset(getattr(Op, name) for name in _SWAPPED)
READ_EXTENDED = {GLSL[name]: op for name, op in (_EXTENDED | _LOOSE).items()}
LOOSE = frozenset(GLSL[name] for name in _LOOSE)

WRITE_CORE = {op: getattr(Op, name) for name, op in _CORE.items()}
WRITE_CORE |= dict.fromkeys(_REPACKINGS, Op.Bitcast) | {"b2i": Op.Select, "b2f": Op.Select, "frcp": Op.FDiv}
# These give both halves of the product, as a structure.
HIGH_PRODUCTS = {"umul_high": Op.UMulExtended, "imul_high": Op.SMulExtended}
WRITE_CORE |= HIGH_PRODUCTS
WRITE_LOGICAL = {op: getattr(Op, name) for name, op in _LOGICAL.items()} | {"ixor": Op.LogicalNotEqual}
WRITE_EXTENDED = {op: GLSL[name] for name, op in (_EXTENDED | _pairs("FSign=fsign Ldexp=ldexp")).items()}

UNSIGNED_RESULT = frozenset({"udiv", "umod", "u2u", "f2u", "umul_high"})
# These take integer operands of either signedness, whatever their result has.
EITHER_SIGN = frozenset(
    opcode
    for opcode, op in READ_CORE.items()
    if op not in ("udiv", "umod", "bcsel", "bit_count") and "bitfield" not in op and op[0] != "f"
)
# The only float instructions that Vulkan's SignedZeroInfNanPreserve binds; b2f is written as a select.
KEEP_SPECIAL_VALUES = frozenset(
    {"f2f", "fneg", "fadd", "fsub", "fmul", "fdiv", "frcp", "fdot", "b2f"}
    | {"feq", "fequ", "fneo", "fneu", "flt", "fltu", "fge", "fgeu"}
)
# They hold halves inside integers, which Vulkan flushes and NIR does not.
PACKED_HALVES = frozenset({"pack_half_2x16", "unpack_half_2x16"})


@cache
def family(op: str) -> str:
    """The opcode's name in the tables, which leave out a conversion's size and a dot product's length."""
    stem = op.rstrip("0123456789")
    return stem if stem in UNSIZED_CONVERSIONS or stem == "fdot" else op


def opcode_name(stem: str, result: ValueType, operand: ValueType) -> str:
    if stem == "fdot":
        return f"fdot{operand.lanes}"
    return stem + str(result.size) if stem in UNSIZED_CONVERSIONS else stem


def repacking(result: ValueType, operand: Instruction) -> str:
    """The opcode for a bitcast that changes the number of lanes. It need not exist."""
    if result.lanes == 1:
        return f"pack_{result.size}_{operand.lanes}x{operand.size}"
    return f"unpack_{operand.size}_{result.lanes}x{result.size}"
