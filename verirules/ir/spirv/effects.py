"""What SPIR-V's instructions depend on. One that is not here is an effect."""

import re
from functools import cache

from ..behaviour import Kind
from .grammar import ARITHMETIC, GLSL, GLSL_SET, NAMES

NO_MEMORY = "no memory"  # no store changes what is read from here

_PURE = re.compile(
    r"Composite(?:Construct|Extract|Insert)|Vector(?:Shuffle|(?:Extract|Insert)Dynamic)|Copy(?:Object|Logical)"
    r"|Transpose|Select|(?:Untyped)?(?:InBounds)?(?:Ptr)?AccessChain(?:KHR)?|Ptr(?:Equal|NotEqual|Diff)"
    r"|ArrayLength|SampledImage|Image|ImageTexelPointer|ImageQuery(?:Format|Order|Size(?:Lod)?|Levels|Samples)"
    r"|Image(?:Sparse)?(?:Sample\w*ExplicitLod|Fetch)|ImageSparseTexelsResident|BufferPointerEXT"
)
_CONVERGENT = re.compile(
    r"Image(?:Sparse)?Sample\w*ImplicitLod|ImageQueryLod|(?:DPd[xy]|Fwidth)(?:Fine|Coarse)?|GroupNonUniform\w+"
    r"|Subgroup(?:Ballot|FirstInvocation|All|Any|AllEqual|ReadInvocation)KHR"
    r"|Cooperative\w+(?:MulAddKHR|TransposeNV|ConvertUseEXT)"
)
_GATHER = re.compile(r"Image(?:Sparse)?(?:Dref)?Gather")
_DEBUG_SETS = ("DebugInfo", "OpenCL.DebugInfo.", "NonSemantic.")
_ACTIVE_DEBUG_SETS = ("NonSemantic.DebugPrintf", "NonSemantic.DebugBreak")
GLSL_NAMES = {number: name for name, number in GLSL.items()}


@cache
def kind_of(opcode: int, gathers_with_bias: bool) -> tuple[Kind, str | None]:
    """With the memory that it reads or writes."""
    name = NAMES[opcode]
    if _CONVERGENT.fullmatch(name) or (gathers_with_bias and _GATHER.fullmatch(name)):
        return Kind.CONVERGENT, NO_MEMORY
    if opcode in ARITHMETIC or _PURE.fullmatch(name) or _GATHER.fullmatch(name):
        return Kind.PURE, None
    if name in ("ImageRead", "ImageSparseRead"):
        return Kind.READ, "buffer"
    if name == "IsHelperInvocationEXT" or name.startswith("RayQueryGet"):
        return Kind.READ, None
    if name in ("Line", "NoLine", "Nop", "SelectionMerge", "LoopMerge"):
        return Kind.INERT, None
    return Kind.EFFECT, "buffer" if name == "ImageWrite" else None


def kind_of_extended(imported: str, number: int, takes_pointer: bool) -> tuple[Kind, str | None]:
    if imported.startswith(_DEBUG_SETS) and not imported.startswith(_ACTIVE_DEBUG_SETS):
        return Kind.INERT, None
    if imported == GLSL_SET and GLSL_NAMES.get(number, "").startswith("InterpolateAt"):
        return Kind.CONVERGENT, NO_MEMORY
    if imported in (GLSL_SET, "OpenCL.std") and not takes_pointer:
        return Kind.PURE, None
    return Kind.EFFECT, None
