"""Whether a tree's C for a condition on a result's uses still guarantees what its model assumes."""

from ..c.nir_uses import InstructionHandle, UsesInterpreter
from ..c.search_helpers import BASE_TYPES
from ..c.values import NoModel
from ..rules.condition_text import ConditionText
from ..solve.bits.stages import decide
from ..solve.budget import Budget
from ..terms.graph import FALSE, TRUE, Term, any_of, eq, implies, ult
from .conditions import Condition
from .read_conditions import SECONDS

_DERIVATIVES = [f"nir_intrinsic_dd{axis}{kind}" for axis in "xy" for kind in ("", "_fine", "_coarse")]


def _read_as_float(c: UsesInterpreter, made: InstructionHandle, any_zero_sign: bool) -> Term:
    """Every user reads a float, or only passes the value on to users that do."""
    if not made.uses_were_walked or made.use.following is None:
        return FALSE
    user = made.use.user

    def is_one_of(term: Term, *names: str) -> Term:
        return any_of(eq(term, c.enumerator(name)) for name in names)

    takes_float = eq(user.unknown("source type"), BASE_TYPES["float"])
    selects = is_one_of(user.unknown("op"), "nir_op_bcsel") & ~eq(user.unknown("position"), 0)
    passes_on = (selects | user.unknown("moves", 1)) & _read_as_float(c, user, any_zero_sign)
    computes = takes_float & (~user.unknown("keeps zero signs", 1) if any_zero_sign else TRUE)
    is_untyped = is_one_of(user.unknown("texture source"), "nir_tex_src_backend1", "nir_tex_src_backend2")
    by_kind = {
        "alu": computes | passes_on,
        "intrinsic": FALSE if any_zero_sign else is_one_of(user.unknown("intrinsic"), *_DERIVATIVES),
        "tex": takes_float & ~is_untyped,
    }
    is_fine = any_of(is_one_of(user.kind, f"nir_instr_type_{kind}") & test for kind, test in by_kind.items())
    return is_fine & ~made.use.following.exists


def require_guarantee(text: ConditionText, model: Condition | None) -> None:
    """Raises `NoModel` unless that is proved. The C may well ask for more."""
    if model is None or not (model.low_bits or model.hides_float_bits):
        raise NoModel("a test of an instruction or its uses, which is recognised by its text only")
    c, root = UsesInterpreter(text.definitions), InstructionHandle("the root")
    passes = c.may_pass(text.name, root)
    if model.low_bits:
        assumed = ult(root.unknown("lanes", 8), 2) & ult(root.unknown("bits used", 64), 1 << model.low_bits)
    else:
        assumed = _read_as_float(c, root, model.hides_zero_sign)
    if not decide(implies(passes, assumed), Budget(SECONDS)).proved:
        raise NoModel("a test of uses that is not proved to guarantee what its model assumes")
