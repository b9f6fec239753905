"""Goals that are equivalent to a given one but have fewer input bits."""

from collections.abc import Callable
from typing import NamedTuple

from ...terms.evaluate import value_of
from ...terms.graph import Term, concat, const, resize, var
from ...terms.walk import substitute, subterms, variables
from ..outcome import Outcome


class Reduced(NamedTuple):
    goal: Term
    steps: tuple[dict[Term, Term], ...] = ()  # what each variable was replaced by

    def then(self, replacements: dict[Term, Term]) -> "Reduced":
        if not replacements:
            return self
        return Reduced(substitute(self.goal, replacements), (*self.steps, replacements))

    def lift(self, outcome: Outcome) -> Outcome:
        """The outcome, with a model in terms of the original variables."""
        model = dict(outcome.model)
        for step in reversed(self.steps) if outcome.refuted else ():
            for old, new in step.items():
                model[old.param] = value_of(new, {part: model.get(part.param, 0) for part in variables(new)})
        return outcome._replace(model=model)


def without_unread_bits(reduced: Reduced) -> Reduced:
    """Narrow each variable that is read only through extracts, such as a shift count."""
    spans: dict[Term, tuple[int, int]] = {}
    for term in subterms(reduced.goal):
        for arg in term.args:
            if arg.op == "var":
                low, high = (term.param, term.param + term.width) if term.op == "extract" else (0, arg.width)
                least, greatest = spans.get(arg, (low, high))
                spans[arg] = min(least, low), max(greatest, high)
    replacements = {}
    for variable, (low, high) in spans.items():
        if high - low < variable.width:
            kept = var(variable.param + "'", high - low)
            replacements[variable] = resize(concat(kept, const(0, low)) if low else kept, variable.width)
    return reduced.then(replacements)


# Given a term and which of its operands depend on the variable (affinely): is the term affine in it too?
Affinity = Callable[[Term, list[bool]], bool]


def _affine_in_ring(term: Term, depends: list[bool]) -> bool:
    """Of the form x * variable + y, modulo 2^n."""
    if term.op in ("shl", "ite"):
        return not depends[term.op == "shl"]
    return term.op in ("add", "neg", "not") or (term.op == "mul" and not all(depends))


def _affine_in_bits(term: Term, depends: list[bool]) -> bool:
    """Each bit is an exclusive or of some of the variable's bits, and perhaps 1."""
    if term.op in ("shl", "lshr", "ashr", "ite"):
        return not depends[term.op != "ite"]
    return term.op in ("xor", "not", "extract", "concat", "sext") or (
        term.op in ("and", "or") and not all(depends)
    )


def _is_affine_system(goal: Term, variable: Term, affine: Affinity) -> bool:
    """Whether, for fixed values of the other variables, the goal is a set of affine equations in this one."""
    dependent, values = {variable}, {variable}  # `values` are the affine ones
    holds: set[Term] = set()  # one-bit terms that are true on an affine subspace
    fails: set[Term] = set()  # and those that are false on one
    for term in subterms(goal):
        if not any(depends := [arg in dependent for arg in term.args]):
            continue
        dependent.add(term)
        parts = [arg for arg in term.args if arg in dependent]
        if all(part in values for part in parts):
            if term.op == "eq":
                holds.add(term)
            elif affine(term, depends):
                values.add(term)
                if term.width == 1:
                    holds.add(term)
                    fails.add(term)
        for same, other, meet in ((holds, fails, "and"), (fails, holds, "or")):
            if term.op == "not" and parts[0] in other:
                same.add(term)
            elif term.width == 1 and all(part in same for part in parts):
                one_of_two = term.op in ("and", "or") and len(parts) == 1
                if term.op == meet or one_of_two or (term.op == "ite" and not depends[0]):
                    same.add(term)
    return goal in holds


def _on_basis(reduced: Reduced, affine: Affinity, basis: Callable[[Term], Term]) -> Reduced:
    for variable in variables(reduced.goal):
        if variable.width > 4 and _is_affine_system(reduced.goal, variable, affine):
            reduced = reduced.then({variable: basis(variable)})
    return reduced


def on_zero_and_one(reduced: Reduced) -> Reduced:
    """Equations that are linear in a variable hold everywhere if they hold at 0 and 1."""
    return _on_basis(reduced, _affine_in_ring, lambda x: resize(var(x.param + "'", 1), x.width))


def on_single_bits(reduced: Reduced) -> Reduced:
    """Equations that only move and mask a variable's bits always hold if they do at 0 and each one bit."""

    def single_bit(x: Term) -> Term:
        return const(1, x.width) << resize(var(x.param + "'", x.width.bit_length()), x.width)

    return _on_basis(reduced, _affine_in_bits, single_bit)
