"""What each case of a lemma claims."""

import pkgutil
from importlib import import_module

import verirules.solve
from verirules.solve.lemmas.schema import ANY, LEMMAS, Operand, Operation
from verirules.terms import floats as f
from verirules.terms.formats import DOWN, NEAREST
from verirules.terms.graph import eq, implies
from verirules.terms.rewriting import as_written

from .claims import Claim, all_hold
from .symbolic import explore


def every_lemma():
    for module in pkgutil.walk_packages(verirules.solve.__path__, "verirules.solve."):
        import_module(module.name)
    return {f"{lemma.state.__module__}.{lemma.state.__name__}": lemma for lemma in LEMMAS}


def _has_any_width(shape):
    return isinstance(shape, Operand | Operation) and ANY in (shape.width, *getattr(shape, "operands", ()))


def _unknown(twin, path, shape):
    if not isinstance(shape, Operand | Operation):
        return shape
    any_width = path.number(1) if _has_any_width(shape) else None
    width, *operands = (
        any_width if size == ANY else size for size in (shape.width, *getattr(shape, "operands", ()))
    )
    if isinstance(shape, Operand):
        return twin.term(width)
    return twin.node(shape.op, width, tuple(map(twin.term, operands)), shape.param)


def _about_the_fraction(u, v, x):
    floor = f.fround(x, DOWN)
    fraction = f.fadd(x, f.fneg(floor), NEAREST)
    yield implies(f.is_finite(x), f.feq(f.fadd(x, f.fneg(fraction), NEAREST), floor))


def _about_the_root_of_a_half(narrow, wide):
    """A single has too few digits for the general argument, by one. But halves are few."""
    if (narrow.op, narrow.width, wide.width) == ("fsqrt", 16, 32) and NEAREST in (narrow.param, wide.param):
        root = f.fsqrt(f.fconvert(narrow.args[0], 32, NEAREST), wide.param)
        yield eq(f.fconvert(root, 16, narrow.param), narrow)


# Claims with fewer variables that are proved first, and then help to prove a lemma.
_STEPPING_STONES = {"_without_fraction": _about_the_fraction, "_through_wider": _about_the_root_of_a_half}


def _stated_claims(lemma, case):
    statement, stones = lemma.statement(case), []
    if lemma.state.__name__ in _STEPPING_STONES:
        with as_written():
            stones = list(_STEPPING_STONES[lemma.state.__name__](*statement.arguments))
    return [*map(Claim, stones), *(Claim(fact, stones) for fact in statement.facts)]


def claims_of(lemma, case, twin):
    """Pairs of what the widths must meet, and a claim. At given widths, those are the prover's own terms."""
    if not any(map(_has_any_width, case)):
        yield from ((None, claim) for claim in _stated_claims(lemma, case))
        return
    state = getattr(twin[lemma.state.__module__], lemma.state.__name__).state
    for path, facts in explore(lambda path: list(state(*[_unknown(twin, path, shape) for shape in case]))):
        yield from ((all_hold(path.required), path.claim(fact.node)) for fact in facts)
