"""Z3 and Bitwuzla behind one function. Z3 alone is enough; Bitwuzla is preferred where it is installed."""

import itertools
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cache
from importlib.util import find_spec
from typing import Any

from ...terms.formats import FORMATS
from ...terms.graph import Term
from ..budget import Budget
from ..outcome import UNKNOWN, Outcome
from .bits import Query

MEMORY_MEGABYTES = 1500
_POLL_SECONDS = 0.01
_POLLS_PER_READING = 16
_EFFORT_OF_A_FLOAT_POLL = 4
_Z3_STEPS_PER_EFFORT = 30
_EFFORT_OF_A_BRIEF_TRY = 2_000

_idle_solvers: list[Any] = []  # each has no assertions


@cache
def installed() -> tuple[str, ...]:
    return ("bitwuzla", "z3") if find_spec("bitwuzla") else ("z3",)


def _answers_to_polls(polls: float, budget: Budget) -> Iterator[bool]:
    """Whether to stop. Bitwuzla asks every few microseconds, so the clock is not read each time."""
    while polls > 0 and not budget.spent:
        polls -= _POLLS_PER_READING
        yield from itertools.repeat(False, _POLLS_PER_READING)
    yield from itertools.repeat(True)


def _bitwuzla(query: Query, budget: Budget) -> Outcome:
    import bitwuzla

    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    polls = math.inf
    if budget.effort is not None:  # these passes cost more than a short search gains from them
        polls = budget.effort // (_EFFORT_OF_A_FLOAT_POLL if query.logic == "QF_BVFP" else 1)
        options.set(bitwuzla.Option.PP_SKELETON_PREPROC, False)
        options.set(bitwuzla.Option.PP_NORMALIZE, False)
        options.set(bitwuzla.Option.ABSTRACTION, query.logic == "QF_BV")
    if query.is_plain:
        options.set(bitwuzla.Option.REWRITE_LEVEL, 0)
        options.set(bitwuzla.Option.PREPROCESS, False)
        options.set(bitwuzla.Option.ABSTRACTION, False)
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    parser.parse(query.script, True, False)
    solver = parser.bitwuzla()
    solver.configure_terminator(_answers_to_polls(polls, budget).__next__)
    answer = solver.check_sat()
    if answer != bitwuzla.Result.SAT:
        return Outcome("proved", "bitwuzla") if answer == bitwuzla.Result.UNSAT else UNKNOWN
    values = {
        term: solver.get_value(parser.parse_term(name)).value(2) for name, term in query.symbols.items()
    }
    model = {term.param: int(value, 2) if term.width > 1 else int(value) for term, value in values.items()}
    return Outcome("refuted", "bitwuzla", model)


def _z3_bits(value: Any, variable: Term) -> int:
    import z3

    if z3.is_bool(value):
        return int(z3.is_true(value))
    if z3.is_bv_value(value) or z3.is_int_value(value):
        return int(value.as_long())
    ratio = value.approx(30) if z3.is_algebraic_value(value) else value
    # A value that Z3 leaves as an expression becomes zero; the replay tells whether that will do.
    return FORMATS[variable.width].encode(Fraction(ratio.as_string())) if z3.is_rational_value(ratio) else 0


@contextmanager
def _watched(context: Any, budget: Budget) -> Iterator[None]:
    import z3

    z3.set_param("memory_max_size", MEMORY_MEGABYTES)
    finished = threading.Event()

    def interrupt_when_spent() -> None:  # Z3's own time-out counts wall time
        while not finished.wait(_POLL_SECONDS):
            if budget.spent:
                context.interrupt()

    watcher = threading.Thread(target=interrupt_when_spent, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def _z3_solver(logic: str, effort: int | None) -> Any:
    """In a context of its own, so that no earlier query bears on its model."""
    import z3

    context = z3.Context()
    if logic != "ALL":
        solver = z3.SolverFor(logic, context)
    else:  # the plain one is quicker at easy queries, and the other is stronger at products
        solver = z3.Solver(ctx=context) if effort is None else z3.SimpleSolver(context)
    solver.set(ctrl_c=False, rlimit=(effort or 0) * _Z3_STEPS_PER_EFFORT)  # zero sets no limit
    return solver


@contextmanager
def _unless_z3_gives_up() -> Iterator[None]:
    import z3

    try:
        yield
    except z3.Z3Exception as error:
        if not any(
            word in str(error) for word in ("memory", "cancel", "resource limit", "model is not available")
        ):
            raise


def _z3(query: Query, budget: Budget) -> Outcome:
    with _unless_z3_gives_up():
        solver = _z3_solver(query.logic, budget.effort)
        solver.from_string(query.text)
        with _watched(solver.ctx, budget):
            answer = str(solver.check())
        if answer != "sat":
            return Outcome("proved", "z3") if answer == "unsat" else UNKNOWN
        found = solver.model()
        values = {x.name(): found.eval(x(), model_completion=True) for x in found.decls() if not x.arity()}
        model = {x.param: _z3_bits(values[name], x) for name, x in query.symbols.items() if name in values}
        return Outcome("refuted", "z3", model)
    return UNKNOWN


def is_plainly_valid(query: Query, budget: Budget) -> bool:
    """A brief try at a query in arithmetic. Starting Z3 would take longer than most of them do."""
    import z3

    with _unless_z3_gives_up():
        solver = _idle_solvers.pop() if _idle_solvers else _z3_solver("ALL", _EFFORT_OF_A_BRIEF_TRY)
        solver.push()
        solver.add(z3.parse_smt2_string(query.text, ctx=solver.ctx))
        with _watched(solver.ctx, budget):
            answer = str(solver.check())
        if answer != "unknown" and not budget.spent:  # else it may have been stopped halfway, and is dropped
            solver.pop()
            _idle_solvers.append(solver)
        return answer == "unsat"
    return False


def solve(query: Query, budget: Budget, solver: str | None = None) -> Outcome:
    """A refutation here is only a model of the query. The caller checks it against the goal."""
    if budget.spent:
        return UNKNOWN
    chosen = "z3" if query.logic == "ALL" else solver or installed()[0]
    return _z3(query, budget) if chosen == "z3" else _bitwuzla(query, budget)
