"""What an extension file needs to define an opcode or a condition."""

from .opcodes.extensions import condition, float_condition, opcode, structural
from .terms.floats import fabs, feq, flt, fmax, fmin, fneg, is_finite, is_inf, is_nan, is_zero, number
from .terms.graph import ashr, concat, const, eq, extract, ite, resize, sign_bit, slt, udiv, ult, urem

__all__ = [
    "ashr",
    "concat",
    "condition",
    "const",
    "eq",
    "extract",
    "fabs",
    "feq",
    "float_condition",
    "flt",
    "fmax",
    "fmin",
    "fneg",
    "is_finite",
    "is_inf",
    "is_nan",
    "is_zero",
    "ite",
    "number",
    "opcode",
    "resize",
    "sign_bit",
    "slt",
    "structural",
    "udiv",
    "ult",
    "urem",
]
