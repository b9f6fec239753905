"""Goals that are equivalent to a given one but have fewer input bits."""

from typing import NamedTuple

from ...terms.evaluate import value_of
from ...terms.graph import Term, concat, const, resize, var
from ...terms.integers import signed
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


def without_inverses(reduced: Reduced) -> Reduced:
    """Where a variable is multiplied by the inverse of a small number, the product is made the variable."""
    replacements = {}
    for term in subterms(reduced.goal):
        if term.op == "mul" and term.args[0].op == "var" and (factor := term.args[1].value or 0) % 2:
            inverse = signed(pow(factor, -1, 1 << term.width), term.width)
            if inverse**2 < abs(signed(factor, term.width)):
                replacements[term.args[0]] = var(term.args[0].param + "'", term.width) * inverse
    return reduced.then(replacements)


def _is_affine(term: Term, depends: list[bool]) -> bool:
    """Whether it is x * variable + y modulo 2^n, given that the operands which depend on the variable are."""
    if term.op == "shl":
        return not depends[1]
    if term.op == "ite":
        return not depends[0]
    return term.op in ("add", "neg", "not") or (term.op == "mul" and not all(depends))


def _is_affine_system(goal: Term, variable: Term) -> bool:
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
            elif _is_affine(term, depends):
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


def on_zero_and_one(reduced: Reduced) -> Reduced:
    """Equations that are linear in a variable hold everywhere if they hold at 0 and 1."""
    for variable in variables(reduced.goal):
        if variable.width > 4 and _is_affine_system(reduced.goal, variable):
            reduced = reduced.then({variable: resize(var(variable.param + "'", 1), variable.width)})
    return reduced
