"""Interned terms, and bit-vector constructors that fold and simplify as they build.

Every term is a bit-vector: a truth value has one bit and a float is its bit pattern. Equal terms are one
object. Division and remainder by zero give zero; a shift by the width or more shifts everything out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, lru_cache, reduce
from typing import Any
from zlib import crc32

from .integers import OPERATIONS, mask
from .interning import Interned
from .rewriting import simplifies


class Term:
    __slots__ = ("__weakref__", "args", "op", "order", "param", "value", "width")
    op: str
    width: int
    args: tuple[Term, ...]
    param: Any
    value: int | None  # set on constants only
    order: int  # a structural hash, so that operand order is the same in every process

    def __repr__(self) -> str:
        if self.op in ("const", "var"):
            return f"{self.param}:{self.width}"
        detail = f"[{self.param}]" if self.param or self.op == "extract" else ""
        return f"{self.op}{self.width}{detail}({', '.join(map(repr, self.args))})"

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value; use ite()")

    def like(self, other: Term | int) -> Term:
        return other if isinstance(other, Term) else const(other, self.width)

    def __invert__(self) -> Term:
        return not_(self)

    def __neg__(self) -> Term:
        return neg(self)

    def __and__(self, other: Term | int) -> Term:
        return and_(self, self.like(other))

    def __or__(self, other: Term | int) -> Term:
        return or_(self, self.like(other))

    def __xor__(self, other: Term | int) -> Term:
        return xor(self, self.like(other))

    def __add__(self, other: Term | int) -> Term:
        return add(self, self.like(other))

    def __sub__(self, other: Term | int) -> Term:
        return add(self, neg(self.like(other)))

    def __rsub__(self, other: int) -> Term:
        return self.like(other) - self

    def __mul__(self, other: Term | int) -> Term:
        return mul(self, self.like(other))

    def __lshift__(self, count: Term | int) -> Term:
        return shl(self, self.like(count))

    def __rshift__(self, count: Term | int) -> Term:
        return lshr(self, self.like(count))


_INTERNED: Interned[Term] = Interned()


@cache
def _stable_hash(label: object) -> int:
    return crc32(repr(label).encode())


def node(op: str, width: int, args: tuple[Term, ...] = (), param: Any = 0) -> Term:
    """The term exactly as given, without simplification."""
    key = (op, width, args, param)
    term = _INTERNED.items.get(key)
    if term is None:
        term = Term()
        term.op, term.width, term.args, term.param = key
        term.value = param if op == "const" else None
        # Rounding modes are left out, so that a goal has the same shape in each of them.
        label = param if isinstance(param, int) else _stable_hash(param) if op == "var" else 0
        term.order = hash((_stable_hash(op), width, label, *[arg.order for arg in args]))
        _INTERNED.add(key, term)
    return term


@lru_cache(maxsize=4096)
def const(value: int, width: int) -> Term:
    return node("const", width, (), value & ((1 << width) - 1))


def var(name: str, width: int) -> Term:
    return node("var", width, (), name)


TRUE, FALSE = const(1, 1), const(0, 1)


def _fold(op: str, width: int, args: tuple[Term, ...], param: int = 0) -> Term:
    for arg in args:
        if arg.value is None:
            return node(op, width, args, param)
    return const(int(OPERATIONS[op](args[-1].width, width, param, *[arg.value for arg in args])), width)


def _plain(op: str, width: int | None = None) -> Callable[..., Term]:
    return lambda a, *others: _fold(op, width or a.width, (a, *map(a.like, others)))


def ordered(a: Term, b: Term) -> tuple[Term, Term]:
    """Commutative operands in their one order, with a constant last."""
    assert a.width == b.width, (a, b)
    if b.value is None and (a.value is not None or b.order < a.order):
        return b, a
    return a, b


def _exponent_of(value: int) -> int | None:
    """n, if the value is 2^n."""
    return value.bit_length() - 1 if value.bit_count() == 1 else None


def _opposite(a: Term, b: Term) -> bool:
    return (a.op == "not" and a.args[0] is b) or (b.op == "not" and b.args[0] is a)


def selects_constants(term: Term) -> bool:
    return term.op == "ite" and term.args[1].value is not None and term.args[2].value is not None


def _binary(op: str, width: int, a: Term, b: Term) -> Term:
    if b.value is not None and selects_constants(a):
        condition, yes, no = a.args
        return ite(condition, _fold(op, width, (yes, b)), _fold(op, width, (no, b)))
    return _fold(op, width, (a, b))


@simplifies(_plain("not"))
def not_(a: Term) -> Term:
    return a.args[0] if a.op == "not" else _fold("not", a.width, (a,))


@simplifies(_plain("neg"))
def neg(a: Term) -> Term:
    if a.width == 1:
        return a
    if selects_constants(a):
        return ite(a.args[0], neg(a.args[1]), neg(a.args[2]))
    return a.args[0] if a.op == "neg" else _fold("neg", a.width, (a,))


@simplifies(_plain("and"))
def and_(a: Term, b: Term) -> Term:
    a, b = ordered(a, b)
    if b.value == 0 or _opposite(a, b):
        return const(0, a.width)
    if a is b or b.value == mask(a.width):
        return a
    if b.value is not None and (kept := _exponent_of(b.value + 1)) is not None:
        return resize(extract(a, 0, kept), a.width)
    return _binary("and", a.width, a, b)


@simplifies(_plain("or"))
def or_(a: Term, b: Term) -> Term:
    a, b = ordered(a, b)
    if a is b or b.value == 0:
        return a
    if b.value == mask(a.width) or _opposite(a, b):
        return const(-1, a.width)
    return _binary("or", a.width, a, b)


@simplifies(_plain("xor"))
def xor(a: Term, b: Term) -> Term:
    a, b = ordered(a, b)
    if a is b:
        return const(0, a.width)
    if b.value == 0:
        return a
    return not_(a) if b.value == mask(a.width) else _binary("xor", a.width, a, b)


@simplifies(_plain("add"))
def add(a: Term, b: Term) -> Term:
    if a.width == 1:
        return xor(a, b)
    a, b = ordered(a, b)
    return a if b.value == 0 else _binary("add", a.width, a, b)


@simplifies(_plain("mul"))
def mul(a: Term, b: Term) -> Term:
    if a.width == 1:
        return and_(a, b)
    a, b = ordered(a, b)
    if b.value is not None and a.value is None:
        if b.value == 0:
            return b
        if (count := _exponent_of(b.value)) is not None:
            return a << count
        if b.value == mask(a.width):
            return neg(a)
    return _binary("mul", a.width, a, b)


@simplifies(_plain("udiv"))
def udiv(a: Term, b: Term) -> Term:
    if b.value is not None and (count := _exponent_of(b.value)) is not None:
        return a >> count
    return b if b.value == 0 else _fold("udiv", a.width, (a, b))


@simplifies(_plain("urem"))
def urem(a: Term, b: Term) -> Term:
    if b.value is not None and _exponent_of(b.value) is not None:
        return a & (b.value - 1)
    return b if b.value == 0 else _fold("urem", a.width, (a, b))


@simplifies(_plain("shl"))
def shl(a: Term, count: Term) -> Term:
    if a.value == 0 or count.value == 0:
        return a
    if count.value is not None:
        if count.value >= a.width:
            return const(0, a.width)
        if a.op == "shl" and (inner := a.args[1].value) is not None:
            return a.args[0] << min(inner + count.value, a.width)
    return _binary("shl", a.width, a, count)


@simplifies(_plain("lshr"))
def lshr(a: Term, count: Term) -> Term:
    if a.value == 0:
        return a
    if count.value is None:
        return node("lshr", a.width, (a, count))
    if count.value >= a.width:
        return const(0, a.width)
    return resize(extract(a, count.value, a.width - count.value), a.width)


@simplifies(_plain("ashr"))
def ashr(a: Term, count: Term) -> Term:
    if count.value is None:
        return node("ashr", a.width, (a, count))
    low = min(count.value, a.width - 1)
    return resize(extract(a, low, a.width - low), a.width, signed=True)


@simplifies(_plain("eq", 1))
def eq(a: Term, b: Term | int) -> Term:
    a, b = ordered(a, a.like(b))
    if a is b:
        return TRUE
    if a.width == 1:
        return not_(xor(a, b))
    for joined, other in ((a, b), (b, a)):
        if joined.op == "concat":
            high, low = joined.args
            return eq(high, extract(other, low.width, high.width)) & eq(low, extract(other, 0, low.width))
    return _binary("eq", 1, a, b)


@simplifies(_plain("ult", 1))
def ult(a: Term, b: Term | int) -> Term:
    b = a.like(b)
    return FALSE if a is b or b.value == 0 else _binary("ult", 1, a, b)


@simplifies(_plain("slt", 1))
def slt(a: Term, b: Term | int) -> Term:
    b = a.like(b)
    if b.value == 0:
        return sign_bit(a)
    return FALSE if a is b else _binary("slt", 1, a, b)


@simplifies(lambda condition, yes, no: _fold("ite", yes.width, (condition, yes, yes.like(no))))
def ite(condition: Term, yes: Term, no: Term | int) -> Term:
    no = yes.like(no)
    assert condition.width == 1 and yes.width == no.width, (condition, yes, no)
    if condition.value is not None:
        return yes if condition.value else no
    if condition.op == "not":
        return ite(condition.args[0], no, yes)
    if yes.op == "ite" and yes.args[0] is condition:
        yes = yes.args[1]
    if no.op == "ite" and no.args[0] is condition:
        no = no.args[2]
    if yes is no:
        return yes
    if yes.width == 1 and yes.value is not None:
        return condition | no if yes.value else ~condition & no
    if yes.width == 1 and no.value is not None:
        return ~condition | yes if no.value else condition & yes
    return node("ite", yes.width, (condition, yes, no))


@simplifies(lambda a, low, width: _fold("extract", width, (a,), low))
def extract(a: Term, low: int, width: int) -> Term:
    """`width` bits of `a`, from bit `low` upward."""
    assert width > 0 and low + width <= a.width, (a, low, width)
    if width == a.width:
        return a
    if a.op == "extract":
        return extract(a.args[0], a.param + low, width)
    if a.op == "concat":
        upper, lower = a.args
        if low >= lower.width:
            return extract(upper, low - lower.width, width)
        if low + width <= lower.width:
            return extract(lower, low, width)
        taken = lower.width - low
        return concat(extract(upper, 0, width - taken), extract(lower, low, taken))
    if a.op == "sext":
        inner = a.args[0]
        start = min(low, inner.width - 1)
        return resize(extract(inner, start, min(width, inner.width - start)), width, signed=True)
    if a.op == "shl" and (count := a.args[1].value) is not None and 0 < count < a.width:
        return extract(concat(extract(a.args[0], 0, a.width - count), const(0, count)), low, width)
    if selects_constants(a):
        return ite(a.args[0], extract(a.args[1], low, width), extract(a.args[2], low, width))
    if a.op in ("not", "and", "or", "xor") or (low == 0 and a.op in ("neg", "add", "mul")):
        return CONSTRUCTORS[a.op](a, *[extract(arg, low, width) for arg in a.args])
    return _fold("extract", width, (a,), low)


@simplifies(lambda high, low: _fold("concat", high.width + low.width, (high, low)))
def concat(high: Term, low: Term) -> Term:
    width = high.width + low.width
    of_one_term = high.op == "extract" and low.op == "extract" and high.args[0] is low.args[0]
    if of_one_term and high.param == low.param + low.width:
        return extract(low.args[0], low.param, width)
    if high.value is not None and low.op == "concat" and low.args[0].value is not None:
        return concat(concat(high, low.args[0]), low.args[1])
    if high.value is not None and selects_constants(low):
        return ite(low.args[0], concat(high, low.args[1]), concat(high, low.args[2]))
    return _fold("concat", width, (high, low))


def _plain_resize(a: Term, width: int, signed: bool = False) -> Term:
    if width <= a.width:
        return a if width == a.width else _fold("extract", width, (a,))
    return _fold("sext", width, (a,)) if signed else _fold("concat", width, (const(0, width - a.width), a))


@simplifies(_plain_resize)
def resize(a: Term, width: int, signed: bool = False) -> Term:
    """Cut `a` to `width` bits, or extend it with zeros or with its sign."""
    if width <= a.width:
        return extract(a, 0, width)
    if a.width == 1:
        return ite(a, const(-1 if signed else 1, width), 0)
    if not signed or (a.op == "concat" and a.args[0].value == 0):
        return concat(const(0, width - a.width), a)
    return _fold("sext", width, a.args if a.op == "sext" else (a,))


def sign_bit(a: Term) -> Term:
    return extract(a, a.width - 1, 1)


def all_of(conditions: Iterable[Term]) -> Term:
    return reduce(and_, conditions, TRUE)


def any_of(conditions: Iterable[Term]) -> Term:
    return reduce(or_, conditions, FALSE)


def implies(premise: Term, conclusion: Term) -> Term:
    return ~premise | conclusion


# How to build a term like the first argument from new operands.
CONSTRUCTORS: dict[str, Callable[..., Term]] = {
    "not": lambda _, a: not_(a),
    "neg": lambda _, a: neg(a),
    "and": lambda _, a, b: and_(a, b),
    "or": lambda _, a, b: or_(a, b),
    "xor": lambda _, a, b: xor(a, b),
    "add": lambda _, a, b: add(a, b),
    "mul": lambda _, a, b: mul(a, b),
    "udiv": lambda _, a, b: udiv(a, b),
    "urem": lambda _, a, b: urem(a, b),
    "shl": lambda _, a, b: shl(a, b),
    "lshr": lambda _, a, b: lshr(a, b),
    "ashr": lambda _, a, b: ashr(a, b),
    "eq": lambda _, a, b: eq(a, b),
    "ult": lambda _, a, b: ult(a, b),
    "slt": lambda _, a, b: slt(a, b),
    "ite": lambda _, c, a, b: ite(c, a, b),
    "extract": lambda like, a: extract(a, like.param, like.width),
    "concat": lambda _, a, b: concat(a, b),
    "sext": lambda like, a: resize(a, like.width, signed=True),
}
