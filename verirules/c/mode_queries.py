"""Mesa's questions about a shader's float modes, such as `nir_is_denorm_preserve(mode, 32)`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..terms.graph import FALSE, Term
from .handles import Fields, Handle, Value, fixed
from .values import CValue, NoModel

# A size is in at most one state of each pair.
FLUSH, KEEP = "ftz", "keep"
TOWARD_ZERO, TO_NEAREST = "rtz", "rtne"
# Before 24.2, the shader said whether zero signs, NaN and infinity are preserved: all, or one by its flag.
PRESERVE = "preserve"

_QUERY_OF = {
    FLUSH: "nir_is_denorm_flush_to_zero",
    KEEP: "nir_is_denorm_preserve",
    TOWARD_ZERO: "nir_is_rounding_mode_rtz",
    TO_NEAREST: "nir_is_rounding_mode_rtne",
    PRESERVE: "nir_is_float_control_signed_zero_inf_nan_preserve",
    f"{PRESERVE} nsz": "nir_is_float_control_signed_zero_preserve",
    f"{PRESERVE} nnan": "nir_is_float_control_nan_preserve",
    f"{PRESERVE} ninf": "nir_is_float_control_inf_preserve",
}


@dataclass
class ExecutionMode(Handle):
    """The shader's own float controls. A query of anything else says nothing about them."""

    is_in: Callable[[str, int], Term]  # takes a state and a size


def _query(state: str, mode: Value, size: Value) -> CValue:
    if isinstance(mode, ExecutionMode):
        return CValue(mode.is_in(state, fixed(size, "a float size")), "bool")
    if fixed(mode, "an execution mode") != 0:
        raise NoModel("an execution mode that is not the shader's")
    return CValue(FALSE, "bool")


MODE_QUERIES = {name: partial(_query, state) for state, name in _QUERY_OF.items()}


def shader_names(mode: ExecutionMode) -> dict[str, Value]:
    """The names through which a rule's C reaches the mode."""
    info = Fields({"float_controls_execution_mode": mode})
    return {"info": info, "shader": Fields({"info": info})}


def outside_mode(mode: str, size: int | str) -> str:
    """C for a rule's condition: floats of this size are not in the mode ftz, or rtz."""
    return f"!{_QUERY_OF[mode]}(info->float_controls_execution_mode, {size})"
