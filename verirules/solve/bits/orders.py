"""One proof for every float size, where only the order of values matters.

Comparisons, minima, signs, flushing and the lemmas marked `by_order` see nothing of a float but its sign and
how its magnitude compares with other magnitudes and with a few constants. Any counterexample to such a goal
can be copied into half precision by keeping that order, provided that there is room between the constants. So
if the half-precision goal follows from the lemmas alone, the original one does. The tests prove each step.
"""

from itertools import pairwise

from ...terms.floats import FUNCTIONS
from ...terms.formats import FORMATS, NEAREST, TOWARD_ZERO
from ...terms.graph import CONSTRUCTORS, Term, const, node, sign_bit, var
from ...terms.walk import subterms, transform

_ROOM = 100
BY_ORDER = frozenset(
    {"var", "const", "ite", "eq", "canonical", "flush", "fneg", "fabs", "fmin", "fmax"}
    | {"flt", "feq", "is_nan", "is_inf", "is_denormal"}
)
BY_LEMMAS = FUNCTIONS | {"fadd", "fmul", "fdiv", "ffma", "fsqrt"}
_HALF = FORMATS[16]


def _landmarks(width: int) -> list[int]:
    """The magnitudes that definitions and lemmas mention."""
    form = FORMATS[width]
    return [0, form.smallest_normal, form.one, form.largest, form.infinity, form.nan, form.sign]


def _has_room(wide_gap: int, half_gap: int) -> bool:
    """Whether the values that a counterexample puts between two constants fit between their halves too."""
    return half_gap >= min(wide_gap, _ROOM)


def _half_constants(width: int, constants: set[int]) -> dict[int, int] | None:
    """Magnitudes in half precision, in the same order and with room between them."""
    halves = dict(zip(_landmarks(width), _landmarks(16), strict=True))
    for size in constants - halves.keys():
        halves[size] = _HALF.encode(FORMATS[width].decode(size))
    for low, high in pairwise(sorted(halves)):
        if not _has_room(high - low, halves[high] - halves[low]):
            return None
    return halves


def _is_sign(term: Term) -> bool:
    return term.op == "extract" and term.param == term.args[0].width - 1


def at_half_precision(goal: Term) -> Term | None:
    """The goal's counterpart, if it has one. Only `lemmas` may be used to prove it."""
    terms = subterms(goal)
    wide = [term for term in terms if term.width > 1]
    if len({term.width for term in wide}) != 1 or wide[0].width not in FORMATS:
        return None
    width, form = wide[0].width, FORMATS[wide[0].width]
    for term in terms:
        touches_floats = term.width > 1 or any(arg.width > 1 for arg in term.args)
        if touches_floats and not (term.op in BY_ORDER or term.op in BY_LEMMAS or _is_sign(term)):
            return None
    roundings = {term.param for term in wide if term.op in BY_LEMMAS}
    if sum(term.op == "var" or term.op in BY_LEMMAS for term in wide) >= _ROOM:
        return None
    halves = _half_constants(width, {term.value % form.sign for term in wide if term.value is not None})
    if halves is None or not roundings <= {NEAREST, TOWARD_ZERO}:
        return None

    def build(term: Term, args: tuple[Term, ...]) -> Term:
        if not args:
            if term.value is None:
                return var(term.param, min(term.width, 16))
            if term.width == 1:
                return term
            sign = _HALF.sign if term.value & form.sign else 0
            return const(sign | halves[term.value % form.sign], 16)
        if term.op in BY_LEMMAS:
            # Not simplified, since the constants only stand for others. No lemma depends on the rounding.
            if term.op in ("fadd", "fmul", "ffma"):
                args = (*sorted(args[:2], key=lambda arg: arg.order), *args[2:])
            return node(term.op, 16, args, NEAREST if len(roundings) == 1 else term.param)
        return sign_bit(args[0]) if _is_sign(term) else CONSTRUCTORS[term.op](term, *args)

    return transform(goal, build)
