"""Case splits on the conditions of selects. The result is equivalent to the goal."""

from collections.abc import Callable

from ...terms.graph import FALSE, TRUE, Term, ite, selects_constants
from ...terms.walk import substitute, subterms

_MAX_SPLITS = 3


def _split(goal: Term, choose: Callable[[Term], Term | None], depth: int = _MAX_SPLITS) -> Term:
    condition = choose(goal) if depth and goal.value is None else None
    if condition is None:
        return goal
    return ite(
        condition, *[_split(substitute(goal, {condition: case}), choose, depth - 1) for case in (TRUE, FALSE)]
    )


def on_boolean_inputs(goal: Term) -> Term:
    def choose(goal: Term) -> Term | None:
        return next((t.args[0] for t in subterms(goal) if t.op == "ite" and t.args[0].op == "var"), None)

    return _split(goal, choose)


def _combines_choices(term: Term) -> bool:
    """Whether it has only a few values, as a difference of two booleans has."""
    return term.op == "add" and all(map(selects_constants, term.args))


def on_selected_operands(goal: Term, is_costly: Callable[[Term], bool]) -> Term:
    """Lets the simplifier see constants, and equal operands, beneath costly operations."""

    def choose(goal: Term) -> Term | None:
        for term in filter(is_costly, subterms(goal)):
            for arg in term.args:
                while arg.op in ("fneg", "fabs", "flush", "neg") or _combines_choices(arg):
                    arg = arg.args[0]
                if arg.op == "ite":
                    return arg.args[0]
        return None

    return _split(goal, choose)
