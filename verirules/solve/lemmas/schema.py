"""What a lemma is: facts about terms of listed shapes, stated once on variables.

A lemma's function only ever sees variables, so it cannot treat one operand differently from another, and the
prover gets its facts by substitution. It gives none for shapes that it does not list. The tests prove every
listed case of every lemma (docs/trust.md), so the code that picks lemmas and their terms need not be trusted.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, NamedTuple, NewType

from ...terms.graph import CONSTRUCTORS, TRUE, Term, node, var
from ...terms.integers import OPERATIONS
from ...terms.rewriting import as_written, is_as_written
from ...terms.walk import subterms

# A term that is always true. Only this module makes one.
Fact = NewType("Fact", Term)
Facts = Iterator[Fact]
# What a lemma's function yields.
Claims = Iterator[Term]

# In place of an integer's width: all widths. Each one in a case varies alone, but within one operation.
ANY = 0
_REMEMBERED = 512


class Operand(NamedTuple):
    """Any term of this width."""

    width: int


class Operation(NamedTuple):
    """This operation, on any operands of these widths."""

    op: str
    width: int
    operands: tuple[int, ...]
    param: str | int = 0


# One entry for each argument. A rounding mode, a flag or a number stands for itself.
Case = tuple[Operand | Operation | str | int, ...]


class Statement(NamedTuple):
    arguments: list[Any]
    facts: list[Term]
    steps: list[Term]  # what substitution rebuilds, operands first


def general(shape: Operand | Operation | str | int, name: str) -> Any:
    """The most general argument of a shape."""
    if isinstance(shape, Operand):
        return var(name, shape.width)
    if isinstance(shape, Operation):
        operands = tuple(var(f"{name}.{index}", width) for index, width in enumerate(shape.operands))
        return node(shape.op, shape.width, operands, shape.param)
    return shape


def _at_any_width(shape: Operand | Operation | str | int) -> Operand | Operation | str | int:
    if isinstance(shape, Operand):
        return Operand(ANY)
    if isinstance(shape, Operation) and shape.op in OPERATIONS:
        return shape._replace(width=ANY, operands=(ANY,) * len(shape.operands))
    if isinstance(shape, Operation) and shape.op in ("from_int", "from_uint"):
        return shape._replace(operands=(ANY,))
    return shape


_only_by_order = ContextVar("only_by_order", default=False)


@contextmanager
def only_by_order(restricted: bool) -> Iterator[None]:
    """Silences the lemmas that `orders` cannot carry from one size to another."""
    token = _only_by_order.set(restricted)
    try:
        yield
    finally:
        _only_by_order.reset(token)


class Lemma:
    def __init__(
        self,
        state: Callable[..., Claims],
        cases: Iterable[Case],
        over_reals: bool = False,
        by_order: bool = False,
    ) -> None:
        self.state, self.over_reals, self.by_order = state, over_reals, by_order
        self.cases = dict.fromkeys(cases)
        self._kinds = [type(shape) for shape in next(iter(self.cases))]
        self._statements: dict[Case, Statement | None] = {}
        self._remembered = lru_cache(_REMEMBERED)(self._substituted)  # goals in each mode share terms

    def _case_of(self, arguments: tuple[Any, ...]) -> Case:
        shapes: list[Any] = []
        for kind, given in zip(self._kinds, arguments, strict=True):
            if kind is Operation:
                widths = tuple([arg.width for arg in given.args])
                shapes.append(Operation(given.op, given.width, widths, given.param))
            else:
                shapes.append(Operand(given.width) if kind is Operand else given)
        return tuple(shapes)

    def statement(self, case: Case) -> Statement:
        """The facts about the most general arguments, exactly as written."""
        arguments = [general(shape, f"x{index}") for index, shape in enumerate(case)]
        with as_written():
            facts = list(self.state(*arguments))
        return Statement(arguments, facts, [term for term in subterms(*facts) if term not in arguments])

    def __call__(self, *arguments: Any) -> list[Fact]:
        if _only_by_order.get() and not self.by_order:
            return []
        return self._substituted(*arguments) if is_as_written() else list(self._remembered(*arguments))

    def _substituted(self, *arguments: Any) -> list[Fact]:
        case = self._case_of(arguments)
        if case not in self._statements:
            is_listed = case in self.cases or tuple(map(_at_any_width, case)) in self.cases
            self._statements[case] = self.statement(case) if is_listed else None
        statement = self._statements[case]
        if statement is None:
            return []
        made: dict[Term, Term] = {}
        for stated, given in zip(statement.arguments, arguments, strict=True):
            if isinstance(stated, Term):
                made[stated] = given
                made.update(zip(stated.args, given.args, strict=False))  # an Operand's own parts are not read
        for term in statement.steps:
            if term.args:
                made[term] = CONSTRUCTORS[term.op](term, *[made[arg] for arg in term.args])
            else:
                made.setdefault(term, term)
        return [Fact(made[fact]) for fact in statement.facts if made[fact] is not TRUE]


LEMMAS: list[Lemma] = []


def lemma(
    cases: Iterable[Case], over_reals: bool = False, by_order: bool = False
) -> Callable[[Callable[..., Claims]], Lemma]:
    """Declares that what the function yields is true in each case.

    `over_reals` reads floats as real numbers. `by_order` says that it only compares signs and magnitudes, and
    is the same at each size and in each mode.
    """

    def declare(state: Callable[..., Claims]) -> Lemma:
        LEMMAS.append(Lemma(state, cases, over_reals, by_order))
        return LEMMAS[-1]

    return declare
