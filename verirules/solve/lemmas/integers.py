"""Facts about integer products, quotients and remainders. They hold at every width."""

from collections.abc import Iterator

from ...terms.counting import lowest_bit
from ...terms.graph import Term, all_of, eq, extract, implies, ite, node, resize, sign_bit, ult

Facts = Iterator[Term]
OPERATIONS = frozenset({"mul", "udiv", "urem"})


def _size(a: Term, signed: bool) -> Term:
    return ite(sign_bit(a), -a, a) if signed else a


def _halves(product: Term) -> Iterator[tuple[bool, list[Term]]]:
    """The factors at half width, if they were extended from it, and whether with their signs."""
    for signed in (False, True) if product.width % 2 == 0 else ():
        factors = [extract(arg, 0, product.width // 2) for arg in product.args]
        if all(resize(x, product.width, signed) is arg for x, arg in zip(factors, product.args, strict=True)):
            yield signed, factors


def facts_about(r: Term) -> Facts:
    a, b = r.args
    if r.op == "mul":
        for x, y in ((a, b), (b, a)):
            yield implies(eq(x, 0), eq(r, 0)) & implies(eq(x, 1), eq(r, y))
        for signed, (x, y) in _halves(r):
            yield eq(eq(r, 0), eq(x, 0) | eq(y, 0))
            if signed:
                yield eq(r, 0) | eq(sign_bit(r), sign_bit(x) ^ sign_bit(y))
        return
    yield implies(eq(b, 0), eq(r, 0)) & ~ult(a, r)
    yield implies(ult(a, b), eq(r, 0 if r.op == "udiv" else a))
    if r.op == "urem":
        yield eq(b, 0) | ult(r, b)
    if r.width.bit_count() == 1:
        by_power = a >> lowest_bit(b, b.width) if r.op == "udiv" else a & (b - 1)
        yield implies(~eq(b, 0) & eq(b & (b - 1), 0), eq(r, by_power))


def _dividing_a_product(r: Term, product: Term) -> Facts:
    for signed, factors in _halves(product):
        if 2 * r.width == product.width:
            is_dividend = eq(resize(r.args[0], product.width), _size(product, signed))
            for x, y in (factors, factors[::-1]):
                exact = is_dividend & eq(r.args[1], _size(y, signed)) & ~eq(y, 0)
                yield implies(exact, eq(r, _size(x, signed) if r.op == "udiv" else 0))


def facts_between(r: Term, s: Term) -> Facts:
    if r.op not in OPERATIONS or s.op not in OPERATIONS:
        return
    r, s = sorted((r, s), key=lambda term: (term.op == "mul", term.width))
    if r.op != s.op:
        yield from _dividing_a_product(r, s) if s.op == "mul" else ()
    elif r.op == "mul":  # the low bits of a product depend on the low bits of its factors only
        low = [resize(arg, r.width) for arg in s.args]
        alike = all_of(map(eq, r.args, low)) | all_of(map(eq, r.args, low[::-1]))
        yield implies(alike, eq(r, node("extract", r.width, (s,), 0) if r.width < s.width else s))
    else:
        widened = [resize(arg, s.width) for arg in r.args]
        yield implies(all_of(map(eq, widened, s.args)), eq(resize(r, s.width), s))
