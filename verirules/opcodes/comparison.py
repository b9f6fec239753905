"""Comparisons, selects and moves."""

from collections.abc import Callable
from functools import partial

from ..terms.floats import feq, fle, flt, is_denormal, is_finite, is_nan, is_zero, number
from ..terms.graph import Term, all_of, any_of, eq, ite, resize, slt, ult
from .context import Context
from .floating import NEVER_ROUNDS
from .opcode import SPECIAL_VALUES, define, same

Test = Callable[..., Term]

COMPARISONS: dict[str, tuple[str, Test, bool]] = {
    "flt": ("float", flt, False),
    "fge": ("float", lambda a, b: fle(b, a), False),
    "fltu": ("float", lambda a, b: ~fle(b, a), False),
    "fgeu": ("float", lambda a, b: ~flt(a, b), False),
    "feq": ("float", feq, True),
    "fneu": ("float", lambda a, b: ~feq(a, b), True),
    "fequ": ("float", lambda a, b: feq(a, b) | is_nan(a) | is_nan(b), True),
    "fneo": ("float", lambda a, b: ~(feq(a, b) | is_nan(a) | is_nan(b)), True),
    "funord": ("float", lambda a, b: is_nan(a) | is_nan(b), True),
    "ford": ("float", lambda a, b: ~(is_nan(a) | is_nan(b)), True),
    "ilt": ("int", slt, False),
    "ige": ("int", lambda a, b: ~slt(a, b), False),
    "ult": ("uint", ult, False),
    "uge": ("uint", lambda a, b: ~ult(a, b), False),
    "ieq": ("int", eq, True),
    "ine": ("int", lambda a, b: ~eq(a, b), True),
}


def as_boolean(size: int, test: Test, o: Context, *operands: Term) -> Term:
    """True is all ones."""
    return resize(test(*operands), size, signed=True)


def _as_float(test: Test, o: Context, a: Term, b: Term) -> Term:
    return ite(test(a, b), number(1, a.width), 0)


def _over_lanes(combine: Test, test: Test, a: list[Term], b: list[Term]) -> Term:
    return combine(map(test, a, b))


def define_comparisons(size: int) -> None:
    """Every comparison that gives a boolean of this size."""
    tag = "" if size == 1 else str(size)

    def define_test(name: str, like: str, operand: str, result: str, test: Test) -> None:
        kind, _, symmetric = COMPARISONS[like]
        define(
            name,
            f"{kind}{operand}, {kind}{operand} -> bool{size}{result}",
            partial(as_boolean, size, test),
            commutative=symmetric,
            logic=like in ("ieq", "ine"),
            carries=SPECIAL_VALUES if kind == "float" else (),
        )

    for name, (_, test, _) in COMPARISONS.items():
        define_test(name + tag, name, "", "", test)
    for name, like, combine in (
        ("all_fequal", "feq", all_of),
        ("any_fnequal", "fneu", any_of),
        ("all_iequal", "ieq", all_of),
        ("any_inequal", "ine", any_of),
    ):
        for lanes in (2, 3, 4, 5, 8, 16):
            test = partial(_over_lanes, combine, COMPARISONS[like][1])
            define_test(f"b{tag}{name}{lanes}", like, f"[{lanes}]", "[1]", test)


def define_select(name: str, signature: str, selector: Test, boolean_operands: tuple[int, ...] = ()) -> None:
    on_floats = "float" in signature
    define(
        name,
        signature,
        lambda o, condition, a, b: ite(selector(condition), a, b),
        selector=selector,
        boolean_operands=boolean_operands,
        moves=not on_floats,
        logic=signature.startswith("bool"),
        carries=NEVER_ROUNDS if on_floats else (),
    )


for _size in (1, 8, 16, 32):
    define_comparisons(_size)
for _name, _like in (("slt", "flt"), ("sge", "fge"), ("seq", "feq"), ("sne", "fneu")):
    _, _test, _symmetric = COMPARISONS[_like]
    define(_name, same("float", 2), partial(_as_float, _test), commutative=_symmetric, carries=NEVER_ROUNDS)

define("fisfinite", "float -> bool1", partial(as_boolean, 1, is_finite))
define("fisfinite32", "float -> bool32", partial(as_boolean, 32, is_finite))
define("fisnormal", "float -> bool1", lambda o, a: is_finite(a) & ~is_zero(a) & ~is_denormal(a))

define_select("bcsel", "bool1, uint, uint -> uint", lambda c: c)
for _size in (8, 16, 32):
    define_select(f"b{_size}csel", f"bool{_size}, uint, uint -> uint", lambda c: ~eq(c, 0))
define_select("icsel_eqz", same("int", 3), lambda c: eq(c, 0))
define_select("i32csel_gt", same("int32", 3), lambda c: slt(c.like(0), c))
define_select("i32csel_ge", same("int32", 3), lambda c: ~slt(c, 0))
define_select("fcsel", same("float32", 3), lambda c: ~is_zero(c))
define_select("fcsel_gt", same("float32", 3), lambda c: flt(c.like(0), c))
define_select("fcsel_ge", same("float32", 3), lambda c: fle(c.like(0), c))

define("mov", same("uint", 1), lambda o, a: a, moves=True, logic=True)
for _lanes in (2, 3, 4, 5, 8, 16):
    _signature = f"{', '.join(['uint[1]'] * _lanes)} -> uint[{_lanes}]"
    define(f"vec{_lanes}", _signature, lambda o, *lanes: list(lanes), moves=True, logic=True)
