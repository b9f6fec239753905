"""Polynomials with exact coefficients, over atoms that are numbered."""

from collections.abc import Container, Iterator, Mapping
from fractions import Fraction
from typing import TypeVar

Coefficient = TypeVar("Coefficient", int, Fraction)
# The atoms of a product in ascending order, each as often as its power says.
Monomial = tuple[int, ...]
# No coefficient is zero, so equal polynomials are equal dictionaries. None is changed once it is made.
Polynomial = dict[Monomial, int]

ONE: Monomial = ()
MAX_PRODUCT_SIZE = 4096


class TooLargeError(Exception):
    pass


def constant(value: Coefficient) -> dict[Monomial, Coefficient]:
    return {ONE: value} if value else {}


def constant_of(p: Polynomial) -> int | None:
    return p.get(ONE, 0) if p.keys() <= {ONE} else None


def atoms_of(p: Polynomial) -> Iterator[int]:
    return (atom for monomial in p for atom in monomial)


def scaled(p: Mapping[Monomial, Coefficient], factor: int) -> dict[Monomial, Coefficient]:
    return {monomial: coefficient * factor for monomial, coefficient in p.items()} if factor else {}


def add(
    p: Mapping[Monomial, Coefficient], q: Mapping[Monomial, Coefficient], factor: int = 1
) -> dict[Monomial, Coefficient]:
    """p + factor * q"""
    total = dict(p)
    for monomial, coefficient in q.items():
        if value := total.get(monomial, 0) + factor * coefficient:
            total[monomial] = value
        else:
            total.pop(monomial, None)
    return total


def plus(p: Polynomial, amount: int) -> Polynomial:
    return add(p, {ONE: amount})


def _product(left: Monomial, right: Monomial, bits: Container[int]) -> Monomial:
    return tuple(sorted([*left, *[atom for atom in right if atom not in left or atom not in bits]]))


def multiply(
    p: Mapping[Monomial, Coefficient], q: Mapping[Monomial, Coefficient], bits: Container[int] = ()
) -> dict[Monomial, Coefficient]:
    """`bits` are the atoms that are 0 or 1, and so their own squares."""
    if len(p) * len(q) > MAX_PRODUCT_SIZE:
        raise TooLargeError
    product: dict[Monomial, Coefficient] = {}
    for left, left_coefficient in p.items():
        for right, right_coefficient in q.items():
            monomial = _product(left, right, bits)
            product[monomial] = product.get(monomial, 0) + left_coefficient * right_coefficient
    return {monomial: coefficient for monomial, coefficient in product.items() if coefficient}


def substitute(p: Polynomial, values: Mapping[int, Polynomial], bits: Container[int] = ()) -> Polynomial:
    total = {monomial: factor for monomial, factor in p.items() if values.keys().isdisjoint(monomial)}
    for monomial in p.keys() - total.keys():
        product = constant(p[monomial])
        for atom in monomial:
            product = multiply(product, values.get(atom, {(atom,): 1}), bits)
        total = add(total, product)
    return total


def _rank(monomial: Monomial) -> tuple[int, Monomial]:
    return len(monomial), monomial[::-1]


def _without(monomial: Monomial, factor: Monomial) -> Monomial | None:
    rest = list(monomial)
    for atom in factor:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def divide(p: Polynomial, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
    """A quotient and a rest for which p = quotient * divisor + rest, by long division."""
    leading = max(divisor, key=_rank)
    quotient: Polynomial = {}
    done: set[Monomial] = set()
    while pending := p.keys() - done:
        done.add(monomial := max(pending, key=_rank))
        if (other := _without(monomial, leading)) is not None and (times := p[monomial] // divisor[leading]):
            quotient = add(quotient, {other: times})
            p = add(p, multiply({other: times}, divisor), -1)
    return quotient, p
