"""The order of integers, signed or unsigned."""

from .graph import Term, ite, sign_bit, slt, ult


def absolute(a: Term) -> Term:
    return ite(sign_bit(a), -a, a)


def less(a: Term, b: Term | int, signed: bool) -> Term:
    return slt(a, b) if signed else ult(a, b)


def minimum(a: Term, b: Term | int, signed: bool) -> Term:
    return ite(less(a, b, signed), a, b)


def maximum(a: Term, b: Term | int, signed: bool) -> Term:
    return ite(~less(a, b, signed), a, b)
