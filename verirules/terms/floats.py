"""Float constructors that fold and simplify as they build.

No float operation looks at the sign or payload of a NaN operand, and each returns the one canonical NaN.
The tests prove every rewrite here, for IEEE 754 and over the reals (docs/trust.md).
"""

from collections.abc import Callable
from functools import lru_cache

from .evaluate import value_of
from .formats import DOWN, FORMATS, NEAREST, REAL, TOWARD_ZERO, UP
from .graph import CONSTRUCTORS, FALSE, Term, const, ite, node, ordered, selects_constants, sign_bit
from .rewriting import simplifies

# Operations that round; the parameter is the rounding mode.
ROUNDING = frozenset({"fadd", "fmul", "fdiv", "ffma", "fsqrt", "fconvert", "from_int", "from_uint", "fscale"})
# Functions with no exact definition; the parameter is again the rounding mode.
FUNCTIONS = frozenset({"sin", "cos", "tanh", "exp2", "log2", "pow"})
FLOAT_RESULT = ROUNDING | FUNCTIONS | {"fneg", "fabs", "canonical", "flush", "fmin", "fmax", "fround"}
FLOAT_TESTS = frozenset({"flt", "feq", "is_nan", "is_inf", "is_denormal", "fits_int", "fits_uint"})
FLOAT_OPERATIONS = FLOAT_RESULT | FLOAT_TESTS | {"to_int", "to_uint"}

_MAY_ROUND = ROUNDING | FUNCTIONS
_MIRRORED = {UP: DOWN, DOWN: UP}


def number(value: float, width: int) -> Term:
    return const(FORMATS[width].encode(float(value)), width)


def literal(term: Term) -> float | None:
    return None if term.value is None else FORMATS[term.width].decode(term.value)


def float_operands(term: Term) -> tuple[Term, ...]:
    if term.op not in FLOAT_OPERATIONS or term.op in ("from_int", "from_uint"):
        return ()
    return term.args[:1] if term.op == "fscale" else term.args


def is_rounded(term: Term) -> bool:
    """Whether the operation's result can differ from the real one."""
    if term.op not in _MAY_ROUND or term.param == REAL:
        return False
    if term.op in ("from_int", "from_uint"):
        return term.args[0].width > FORMATS[term.width].fraction_bits
    return term.op != "fconvert" or term.width < term.args[0].width


def _read(a: Term) -> Term:
    return a.args[0] if a.op == "canonical" else a


def _plain(op: str, width: int | None = None) -> Callable[..., Term]:
    return lambda *args: node(op, width or args[0].width, args)


def _plain_rounding(op: str) -> Callable[..., Term]:
    return lambda *args: node(op, args[0].width, args[:-1], args[-1])


@lru_cache(maxsize=4096)
def _evaluated(term: Term) -> Term:
    return const(value_of(term, {}), term.width)


def _fold(op: str, width: int, args: tuple[Term, ...], param: str | int = 0) -> Term:
    if param == REAL:
        return node(op, width, args, param)
    varying = [arg for arg in args if arg.value is None]
    if not varying:
        return _evaluated(node(op, width, args, param))
    if len(varying) == 1 and selects_constants(choice := varying[0]):
        yes, no = (
            _fold(op, width, tuple(arm if arg.value is None else arg for arg in args), param)
            for arm in choice.args[1:]
        )
        return ite(choice.args[0], yes, no)
    return node(op, width, args, param)


@simplifies(_plain("canonical"))
def canonical(a: Term) -> Term:
    """`a`, with any NaN replaced by the canonical one."""
    if a.op == "ite":
        return ite(a.args[0], canonical(a.args[1]), canonical(a.args[2]))
    return a if a.op in FLOAT_RESULT else _fold("canonical", a.width, (a,))


def _is_widened(a: Term) -> bool:
    return a.op == "fconvert" and a.args[0].width < a.width and a.param != REAL


def _never_denormal(a: Term) -> bool:
    return a.op in ("flush", "fround", "from_int", "from_uint") or _is_widened(a)


@simplifies(_plain("flush"))
def flush(a: Term) -> Term:
    """`a`, with a denormal replaced by the zero of its sign."""
    a = _read(a)
    if a.op == "ite":
        return ite(a.args[0], flush(a.args[1]), flush(a.args[2]))
    if a.op in ("fneg", "fabs", "fmin", "fmax"):
        return CONSTRUCTORS[a.op](a, *map(flush, a.args))
    return a if _never_denormal(a) else _fold("flush", a.width, (a,))


@simplifies(_plain("fneg"))
def fneg(a: Term) -> Term:
    a = _read(a)
    return canonical(a.args[0]) if a.op == "fneg" else _fold("fneg", a.width, (a,))


@simplifies(_plain("fabs"))
def fabs(a: Term) -> Term:
    a = _read(a)
    return fabs(a.args[0]) if a.op in ("fneg", "fabs") else _fold("fabs", a.width, (a,))


@simplifies(_plain("fmin"))
def fmin(a: Term, b: Term) -> Term:
    """The lesser number: a NaN is ignored and -0.0 is below +0.0."""
    a, b = ordered(_read(a), _read(b))
    return canonical(a) if a is b else _fold("fmin", a.width, (a, b))


@simplifies(_plain("fmax"))
def fmax(a: Term, b: Term) -> Term:
    a, b = ordered(_read(a), _read(b))
    return canonical(a) if a is b else _fold("fmax", a.width, (a, b))


@simplifies(_plain_rounding("fadd"))
def fadd(a: Term, b: Term, rounding: str) -> Term:
    a, b = ordered(_read(a), _read(b))
    assert rounding != DOWN, "the sign of an exact zero sum is modelled for the other modes only"
    if b.value == FORMATS[a.width].sign:
        return canonical(a)
    if b.value == 0:
        return ite(is_zero(a), b, canonical(a))
    if a is b:
        return fmul(a, number(2, a.width), rounding)
    return _fold("fadd", a.width, (a, b), rounding)


def _without_negation(a: Term) -> tuple[bool, Term]:
    a = _read(a)
    if a.op == "fneg":
        return True, a.args[0]
    if a.value is not None and sign_bit(a).value == 1:
        return True, fneg(a)
    return False, a


@simplifies(_plain_rounding("fmul"))
def fmul(a: Term, b: Term, rounding: str) -> Term:
    (a_negated, a), (b_negated, b) = _without_negation(a), _without_negation(b)
    if a_negated != b_negated:
        return fneg(fmul(a, b, _MIRRORED.get(rounding, rounding)))
    a, b = ordered(a, b)
    return canonical(a) if b.value == FORMATS[b.width].one else _fold("fmul", a.width, (a, b), rounding)


def _exact_reciprocal(a: Term) -> Term | None:
    bits = None if a.value is None else FORMATS[a.width].reciprocals.get(a.value)
    return None if bits is None else const(bits, a.width)


@simplifies(_plain_rounding("fdiv"))
def fdiv(a: Term, b: Term, rounding: str) -> Term:
    if (reciprocal := _exact_reciprocal(b)) is not None:
        return fmul(a, reciprocal, rounding)
    return _fold("fdiv", a.width, (_read(a), _read(b)), rounding)


@simplifies(_plain_rounding("ffma"))
def ffma(a: Term, b: Term, c: Term, rounding: str) -> Term:
    assert rounding != DOWN, "as for a sum"
    (a_negated, a), (b_negated, b) = _without_negation(a), _without_negation(b)
    a, b = ordered(a, b)
    if a_negated != b_negated:
        a = fneg(a)
    if b.value == FORMATS[b.width].one:
        return fadd(a, c, rounding)
    if c.value == FORMATS[c.width].sign:
        return fmul(a, b, rounding)
    return _fold("ffma", a.width, (a, b, _read(c)), rounding)


@simplifies(_plain_rounding("fsqrt"))
def fsqrt(a: Term, rounding: str) -> Term:
    return _fold("fsqrt", a.width, (_read(a),), rounding)


@simplifies(_plain_rounding("fscale"))
def fscale(a: Term, exponent: Term, rounding: str) -> Term:
    """`a` times two to the signed 32-bit `exponent`, rounded once."""
    return _fold("fscale", a.width, (_read(a), exponent), rounding)


@simplifies(_plain_rounding("fround"))
def fround(a: Term, direction: str) -> Term:
    """`a` rounded to a whole number."""
    a = _read(a)
    return a if a.op == "fround" else _fold("fround", a.width, (a,), direction)


def _narrow(a: Term) -> Term:
    """What `a` was exactly widened from, or `a` itself."""
    a = _read(a)
    return a.args[0] if _is_widened(a) else a


@simplifies(lambda a, width, rounding: node("fconvert", width, (a,), rounding))
def fconvert(a: Term, width: int, rounding: str) -> Term:
    a = _narrow(a)
    if width == a.width:
        return canonical(a)
    if width > a.width and rounding != REAL:
        rounding = NEAREST
    if a.op == "fneg":
        return fneg(
            fconvert(a.args[0], width, _MIRRORED.get(rounding, rounding) if width < a.width else rounding)
        )
    if a.op in ("fmin", "fmax"):  # rounding keeps order
        return CONSTRUCTORS[a.op](a, *[fconvert(arg, width, rounding) for arg in a.args])
    if a.op == "flush" and width < a.width and rounding in (NEAREST, TOWARD_ZERO):
        return fconvert(a.args[0], width, rounding)  # a wider format's denormal becomes zero anyway
    return _fold("fconvert", width, (a,), rounding)


def _typed(verb: str, signed: bool) -> str:
    return f"{verb}_int" if signed else f"{verb}_uint"


@simplifies(lambda a, width, signed, rounding: node(_typed("from", signed), width, (a,), rounding))
def from_integer(a: Term, width: int, signed: bool, rounding: str) -> Term:
    if a.op == "sext" and signed:
        return from_integer(a.args[0], width, True, rounding)
    if a.op == "concat" and a.args[0].value == 0:
        return from_integer(a.args[1], width, False, rounding)
    if a.width <= FORMATS[width].fraction_bits and rounding != REAL:
        rounding = NEAREST  # exact either way
    return _fold(_typed("from", signed), width, (a,), rounding)


@simplifies(lambda a, width, signed: node(_typed("to", signed), width, (a,)))
def to_integer(a: Term, width: int, signed: bool) -> Term:
    """`a` rounded toward zero. Nothing may depend on the value where that does not fit."""
    a = _narrow(a)
    if a.op == "fround" and a.param == TOWARD_ZERO:
        a = a.args[0]
    return _fold(_typed("to", signed), width, (a,))


@simplifies(lambda a, width, signed: node(_typed("fits", signed), 1, (a,), width))
def fits_integer(a: Term, width: int, signed: bool) -> Term:
    """Whether `a` is at least the least integer of that type, and below the greatest plus one."""
    return _fold(_typed("fits", signed), 1, (_narrow(a),), width)


@simplifies(lambda name, *args, rounding: node(name, args[0].width, args, rounding))
def function(name: str, *args: Term, rounding: str) -> Term:
    return node(name, args[0].width, tuple(map(_read, args)), rounding)


def _compared(a: Term, b: Term) -> list[Term]:
    """Operands that compare as these do."""
    narrow_a, narrow_b = _narrow(a), _narrow(b)
    width = max(narrow_a.width, narrow_b.width)
    if width < a.width:
        a, b = fconvert(narrow_a, width, NEAREST), fconvert(narrow_b, width, NEAREST)
    return [const(0, width) if x.value == FORMATS[width].sign else _read(x) for x in (a, b)]


@simplifies(_plain("flt", 1))
def flt(a: Term, b: Term) -> Term:
    a, b = _compared(a, b)
    if a.op == "fneg" and b.op == "fneg":
        return flt(b.args[0], a.args[0])
    return FALSE if a is b else _fold("flt", 1, (a, b))


@simplifies(_plain("feq", 1))
def feq(a: Term, b: Term) -> Term:
    a, b = ordered(*_compared(a, b))
    if a.op == "fneg" and b.op == "fneg":
        return feq(a.args[0], b.args[0])
    return ~is_nan(a) if a is b else _fold("feq", 1, (a, b))


def fle(a: Term, b: Term) -> Term:
    return ~(flt(b, a) | is_nan(a) | is_nan(b))


@simplifies(_plain("is_nan", 1))
def is_nan(a: Term) -> Term:
    if a.op in ("canonical", "flush", "fneg", "fabs", "fround", "fconvert"):
        return is_nan(a.args[0])
    if a.op == "ite":
        return ite(a.args[0], is_nan(a.args[1]), is_nan(a.args[2]))
    if a.op in ("fmin", "fmax"):
        return is_nan(a.args[0]) & is_nan(a.args[1])
    return FALSE if a.op in ("from_int", "from_uint") else _fold("is_nan", 1, (a,))


@simplifies(_plain("is_inf", 1))
def is_inf(a: Term) -> Term:
    a = _narrow(a)
    if a.op in ("canonical", "flush", "fneg", "fabs", "fround"):
        return is_inf(a.args[0])
    if a.op == "ite":
        return ite(a.args[0], is_inf(a.args[1]), is_inf(a.args[2]))
    return _fold("is_inf", 1, (a,))


@simplifies(_plain("is_denormal", 1))
def is_denormal(a: Term) -> Term:
    if a.op in ("canonical", "fneg", "fabs"):
        return is_denormal(a.args[0])
    if a.op == "ite":
        return ite(a.args[0], is_denormal(a.args[1]), is_denormal(a.args[2]))
    return FALSE if _never_denormal(a) else _fold("is_denormal", 1, (a,))


def is_finite(a: Term) -> Term:
    return ~(is_nan(a) | is_inf(a))


def is_zero(a: Term) -> Term:
    return feq(a, const(0, a.width))


CONSTRUCTORS.update(
    canonical=lambda _, a: canonical(a),
    flush=lambda _, a: flush(a),
    fneg=lambda _, a: fneg(a),
    fabs=lambda _, a: fabs(a),
    fmin=lambda _, a, b: fmin(a, b),
    fmax=lambda _, a, b: fmax(a, b),
    flt=lambda _, a, b: flt(a, b),
    feq=lambda _, a, b: feq(a, b),
    is_nan=lambda _, a: is_nan(a),
    is_inf=lambda _, a: is_inf(a),
    is_denormal=lambda _, a: is_denormal(a),
    fadd=lambda like, a, b: fadd(a, b, like.param),
    fmul=lambda like, a, b: fmul(a, b, like.param),
    fdiv=lambda like, a, b: fdiv(a, b, like.param),
    ffma=lambda like, a, b, c: ffma(a, b, c, like.param),
    fsqrt=lambda like, a: fsqrt(a, like.param),
    fscale=lambda like, a, b: fscale(a, b, like.param),
    fround=lambda like, a: fround(a, like.param),
    fconvert=lambda like, a: fconvert(a, like.width, like.param),
    from_int=lambda like, a: from_integer(a, like.width, True, like.param),
    from_uint=lambda like, a: from_integer(a, like.width, False, like.param),
    to_int=lambda like, a: to_integer(a, like.width, True),
    to_uint=lambda like, a: to_integer(a, like.width, False),
    fits_int=lambda like, a: fits_integer(a, like.param, True),
    fits_uint=lambda like, a: fits_integer(a, like.param, False),
    **dict.fromkeys(FUNCTIONS, lambda like, *args: function(like.op, *args, rounding=like.param)),
)
